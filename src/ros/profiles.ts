import { inspect } from "node:util";
import { checkArgument, checkInteger, checkOptions } from "../dcps/extension.js";
import {
  BEST_EFFORT_RELIABILITY_QOS,
  type DataReaderQos,
  DdsError,
  KEEP_ALL_HISTORY_QOS,
  KEEP_LAST_HISTORY_QOS,
  type PartialQos,
  RELIABLE_RELIABILITY_QOS,
  RETCODE_BAD_PARAMETER,
  TRANSIENT_LOCAL_DURABILITY_QOS,
  VOLATILE_DURABILITY_QOS,
} from "../index.js";

/** A standard QoS profile of ROS 2, named as in `rmw_qos_profile_*`, or `transient_local` for latched topics. */
export type RosProfile =
  "default" | "sensor_data" | "parameters" | "parameter_events" | "services_default" | "transient_local";

/** Policies in ROS 2's words. Those left out are as in the `default` profile. */
export interface RosPolicies {
  /** How many messages are kept. `Infinity` keeps all. */
  readonly depth?: number | undefined;
  readonly reliability?: "reliable" | "best_effort" | undefined;
  readonly durability?: "volatile" | "transient_local" | undefined;
}

/** The options of a publisher or a subscription. */
export interface QosOptions {
  /** A profile's name, or policies. Default: reliable and volatile, with a depth of 10. */
  readonly qos?: RosProfile | RosPolicies | undefined;
}

/** What `rosQos` gives. */
export type EndpointQos = PartialQos<Pick<DataReaderQos, "reliability" | "history" | "durability">>;

const RELIABILITIES = { reliable: RELIABLE_RELIABILITY_QOS, best_effort: BEST_EFFORT_RELIABILITY_QOS } as const;
const DURABILITIES = { volatile: VOLATILE_DURABILITY_QOS, transient_local: TRANSIENT_LOCAL_DURABILITY_QOS } as const;

const PROFILES: Readonly<Record<RosProfile, RosPolicies>> = {
  default: {},
  sensor_data: { reliability: "best_effort", depth: 5 },
  parameters: { depth: 1000 },
  parameter_events: { depth: 1000 },
  services_default: {},
  transient_local: { durability: "transient_local", depth: 1 },
};

/** A profile of ROS 2, or its policies, as QoS for a writer or a reader. */
export function rosQos(qos: RosProfile | RosPolicies = "default"): EndpointQos {
  const policies = typeof qos === "object" ? checkOptions(qos, ["depth", "reliability", "durability"]) : profile(qos);
  const { depth = 10, reliability = "reliable", durability = "volatile" } = policies;
  checkArgument(Object.hasOwn(RELIABILITIES, reliability), "reliability", reliability, '"reliable" or "best_effort"');
  checkArgument(Object.hasOwn(DURABILITIES, durability), "durability", durability, '"volatile" or "transient_local"');
  return {
    reliability: { kind: RELIABILITIES[reliability] },
    history:
      depth === Infinity
        ? { kind: KEEP_ALL_HISTORY_QOS }
        : { kind: KEEP_LAST_HISTORY_QOS, depth: checkInteger(depth, "depth", 1) },
    durability: { kind: DURABILITIES[durability] },
  };
}

function profile(name: RosProfile): RosPolicies {
  if (Object.hasOwn(PROFILES, name)) return PROFILES[name];
  const remedy = `Give one of: ${Object.keys(PROFILES).join(", ")}; or policies, as in { depth: 10 }.`;
  throw new DdsError(RETCODE_BAD_PARAMETER, `${inspect(name)} is not a ROS 2 profile. ${remedy}`);
}
