// The environment variables that stand in for the fields of the `network` policy.
import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";
import { formatValue } from "../config/check.js";
import type { PartialQos } from "./entity-qos.js";
import type { NetworkQosPolicy, NetworkSecurity } from "./policies.js";
import * as format from "./variable-formats.js";

/** Environment variables by name, as in `process.env`. */
export type Environment = Readonly<Record<string, string | undefined>>;

type NetworkChanges = PartialQos<NetworkQosPolicy>;
type Variables<Fields> = {
  readonly [Field in keyof Fields]-?: readonly [name: string, format: format.Format<NonNullable<Fields[Field]>>];
};

const NETWORK_VARIABLES: Variables<Omit<NetworkQosPolicy, "limits" | "security">> = {
  name: ["DCPS_NAME", format.name],
  interface: ["DCPS_INTERFACE", format.interfaces],
  multicast: ["DCPS_MULTICAST", format.flag],
  multicast_data: ["DCPS_MULTICAST_DATA", format.flag],
  peers: ["DCPS_PEERS", format.hosts],
  port: ["DCPS_PORT", format.port],
  advertise: ["DCPS_ADVERTISE", format.host],
  lease_duration: ["DCPS_LEASE_DURATION", format.duration],
  transport: ["DCPS_TRANSPORT", format.transport],
};

const LIMIT_VARIABLES: Variables<NetworkQosPolicy["limits"]> = {
  max_sample_bytes: ["DCPS_MAX_SAMPLE_BYTES", format.size],
  send_window_bytes: ["DCPS_SEND_WINDOW_BYTES", format.size],
  max_cache_bytes: ["DCPS_MAX_CACHE_BYTES", format.size],
  max_reassembly_bytes: ["DCPS_MAX_REASSEMBLY_BYTES", format.size],
  max_peers: ["DCPS_MAX_PEERS", format.count],
  max_endpoints: ["DCPS_MAX_ENDPOINTS", format.count],
};

const SECURITY_VARIABLES: Variables<NetworkSecurity> = {
  secret_key_file: ["DCPS_SECRET_KEY_FILE", format.keyFile],
  allowed_keys: ["DCPS_ALLOWED_KEYS", format.publicKeys],
};

/**
 * The fields that the environment sets. The variable of a field that is `given` is not read, so a value in code wins
 * even over one that is wrong. `given` has not been checked yet.
 */
export function networkFromEnvironment(environment: Environment, given?: NetworkChanges): NetworkChanges {
  const security = given?.security ? undefined : securityFromEnvironment(environment);
  return {
    ...readVariables(NETWORK_VARIABLES, environment, given),
    limits: readVariables(LIMIT_VARIABLES, environment, given?.limits),
    ...(security && { security }),
  };
}

/** `given`, with what it lacks taken from the environment. The result may still lack either field. */
export function completeSecurity(
  environment: Environment,
  given: PartialQos<NetworkSecurity> = {},
): PartialQos<NetworkSecurity> {
  return { ...given, ...readVariables(SECURITY_VARIABLES, environment, given) };
}

/** Half a setting is refused, since to go on in cleartext is never what was meant. */
function securityFromEnvironment(environment: Environment): PartialQos<NetworkSecurity> | undefined {
  const security = completeSecurity(environment);
  if (!security.secret_key_file && !security.allowed_keys) return undefined;
  if (security.secret_key_file && security.allowed_keys) return security;
  const [[file], [keys]] = [SECURITY_VARIABLES.secret_key_file, SECURITY_VARIABLES.allowed_keys];
  const [present, missing] = security.allowed_keys ? [keys, file] : [file, keys];
  const message = `${present} is set, but ${missing} is empty or unset. Set both, or neither to go without security.`;
  throw new DdsError(RETCODE_BAD_PARAMETER, message);
}

function readVariables<Fields>(
  variables: Variables<Fields>,
  environment: Environment,
  given: { readonly [Field in keyof Fields]?: unknown } | undefined,
): Partial<Fields> {
  const fields: Partial<Fields> = {};
  for (const field of Object.keys(variables) as (keyof Fields)[]) {
    const [name, parse] = variables[field];
    const text = given?.[field] === undefined ? environment[name]?.trim() : undefined;
    const value = text ? parse(text, refusalOf(name, text)) : undefined;
    if (value !== undefined) fields[field] = value;
  }
  return fields;
}

function refusalOf(name: string, text: string): format.Refuse {
  return (remedy, fault = `is ${formatValue(text)}`) => {
    throw new DdsError(RETCODE_BAD_PARAMETER, `${name} ${fault}. ${remedy}`);
  };
}
