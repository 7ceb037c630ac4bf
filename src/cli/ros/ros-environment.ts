import type { Environment } from "../../qos/network-variables.js";
import { rosDomain, rosNetwork } from "../../ros/environment.js";
import type { DomainFlags } from "../domain-options.js";
import { rosNameOf } from "./ros-names.js";

const NETWORK_VARIABLES = ["ROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_STATIC_PEERS"];

/**
 * Takes from ROS 2's variables what the options and the variables of `dcps` leave open. They do not apply to a topic
 * that is not of ROS 2, since every shell that has ROS 2 set up has some of them.
 */
export function withRosEnvironment(
  flags: DomainFlags,
  topic: string | undefined,
  environment: Environment = process.env,
): DomainFlags {
  if (topic !== undefined && !topic.startsWith("/") && !rosNameOf(topic)) return flags;
  const isSet = (name: string) => environment[name]?.trim();
  const hasOwnNetwork = flags.interface || flags.peer || ["DCPS_INTERFACE", "DCPS_PEERS"].some(isSet);
  return {
    ...flags,
    domain: flags.domain ?? rosDomain(environment),
    // With none of these variables, the command keeps to loopback, where a node would take every interface.
    network: !hasOwnNetwork && NETWORK_VARIABLES.some(isSet) ? rosNetwork(environment) : undefined,
  };
}
