import { DURATION_INFINITE_NSEC, DURATION_INFINITE_SEC } from "../base/time.js";
import { BOOLEAN, choice, INT32, INT32_MAX, integer, list, NAME, record, type Schema } from "../config/schema.js";
import type { PolicyName } from "./entity-qos.js";
import * as policy from "./policies.js";

export const DURATION: Schema = {
  ...record({ sec: integer(0, INT32_MAX), nanosec: integer(0, INT32_MAX) }, ["sec", "nanosec"]),
  title:
    "a duration: seconds(n), milliseconds(n), DURATION_INFINITE, or { sec, nanosec } with nanosec under 1000000000",
  anyOf: [
    { properties: { nanosec: { maximum: 999_999_999 } } },
    { properties: { sec: { const: DURATION_INFINITE_SEC }, nanosec: { const: DURATION_INFINITE_NSEC } } },
  ],
};

export const LIMIT: Schema = {
  ...integer(policy.LENGTH_UNLIMITED, INT32_MAX),
  title: `a whole number from 1 to ${INT32_MAX}, or LENGTH_UNLIMITED (-1)`,
  not: { const: 0 },
};

export const OCTETS: Schema = {
  ...list(integer(0, 255)),
  title: "bytes: a Uint8Array, or a list of numbers from 0 to 255",
};

const ATTACHED_DATA = record({ value: OCTETS });
const LIMITS = { max_samples: LIMIT, max_instances: LIMIT, max_samples_per_instance: LIMIT };
const PARTITION_NAME: Schema = { title: "a string with no NUL character", type: "string", pattern: "^[^\\u0000]*$" };
const POSITIVE = integer(1, Number.MAX_SAFE_INTEGER);
const SECURITY = record(
  {
    secret_key_file: { title: 'the path of a file from "dcps keygen"', type: "string", not: { const: "" } },
    allowed_keys: {
      title: 'a list of one or more public keys, as "dcps keygen" printed them',
      type: "array",
      minItems: 1,
      items: {
        title: 'a public key, as "dcps keygen" printed it: 64 hexadecimal digits',
        type: "string",
        pattern: "^\\s*[0-9a-fA-F]{64}\\s*$",
      },
    },
  },
  ["secret_key_file", "allowed_keys"],
);

/**
 * What may be given for each policy: any of its fields. scripts/generate.js compiles these schemas to code that runs
 * without ajv, which rules out `minLength`, `maxLength`, and an object as `const`.
 */
export const POLICY_SCHEMAS: Readonly<Record<PolicyName, Schema>> = {
  user_data: ATTACHED_DATA,
  topic_data: ATTACHED_DATA,
  group_data: ATTACHED_DATA,
  durability: record({ kind: choice(policy.DURABILITY_KINDS) }),
  durability_service: record({
    service_cleanup_delay: DURATION,
    history_kind: choice(policy.HISTORY_KINDS),
    history_depth: INT32,
    ...LIMITS,
  }),
  presentation: record({
    access_scope: choice(policy.PRESENTATION_KINDS),
    coherent_access: BOOLEAN,
    ordered_access: BOOLEAN,
  }),
  deadline: record({ period: DURATION }),
  latency_budget: record({ duration: DURATION }),
  ownership: record({ kind: choice(policy.OWNERSHIP_KINDS) }),
  ownership_strength: record({ value: INT32 }),
  liveliness: record({ kind: choice(policy.LIVELINESS_KINDS), lease_duration: DURATION }),
  time_based_filter: record({ minimum_separation: DURATION }),
  partition: record({ name: list(PARTITION_NAME) }),
  reliability: record({ kind: choice(policy.RELIABILITY_KINDS), max_blocking_time: DURATION }),
  destination_order: record({ kind: choice(policy.DESTINATION_ORDER_KINDS) }),
  history: record({ kind: choice(policy.HISTORY_KINDS), depth: INT32 }),
  resource_limits: record(LIMITS),
  entity_factory: record({ autoenable_created_entities: BOOLEAN }),
  writer_data_lifecycle: record({ autodispose_unregistered_instances: BOOLEAN }),
  reader_data_lifecycle: record({
    autopurge_nowriter_samples_delay: DURATION,
    autopurge_disposed_samples_delay: DURATION,
  }),
  transport_priority: record({ value: INT32 }),
  lifespan: record({ duration: DURATION }),
  representation: record({ value: list(choice(policy.DATA_REPRESENTATION_KINDS)) }),
  type_consistency: record({
    kind: choice(policy.TYPE_CONSISTENCY_KINDS),
    ignore_sequence_bounds: BOOLEAN,
    ignore_string_bounds: BOOLEAN,
    ignore_member_names: BOOLEAN,
    prevent_type_widening: BOOLEAN,
    force_type_validation: BOOLEAN,
  }),
  network: record({
    name: NAME,
    interface: {
      title: '"loopback", "all", the name or address of an interface, or a list of those',
      type: ["string", "array"],
      not: { const: "" },
      minItems: 1,
      items: NAME,
    },
    multicast: BOOLEAN,
    multicast_data: BOOLEAN,
    peers: list({ ...NAME, title: "a host or host:port", pattern: "^\\S{1,256}$" }),
    port: { title: "a port from 1 to 65535", type: "integer", minimum: 1, maximum: 65535 },
    advertise: { ...NAME, title: "a host or host:port", pattern: "^\\S{1,256}$" },
    lease_duration: DURATION,
    transport: choice(["zmq", "udp", "shm"]),
    security: SECURITY,
    limits: record({
      max_sample_bytes: POSITIVE,
      send_window_bytes: POSITIVE,
      max_cache_bytes: POSITIVE,
      max_reassembly_bytes: POSITIVE,
      max_peers: POSITIVE,
      max_endpoints: POSITIVE,
    }),
  }),
};
