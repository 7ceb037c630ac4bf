import type { Environment } from "../../qos/network-variables.js";
import { rosDomain, rosNetwork } from "../../ros/environment.js";
import type { DomainFlags } from "../domain-options.js";
import { rosNameOf } from "./ros-names.js";

/** One of these shows that the shell is set up for ROS 2. */
const ROS_VARIABLES = [
  "ROS_DISTRO",
  "ROS_DOMAIN_ID",
  "ROS_LOCALHOST_ONLY",
  "ROS_AUTOMATIC_DISCOVERY_RANGE",
  "ROS_STATIC_PEERS",
];

/**
 * Has a command that is meant for ROS 2 join as a node does, where the options and the variables of `dcps` leave that
 * open. Loopback would not do: on a host with another interface, ROS 2 announces only that one.
 */
export function withRosEnvironment(
  flags: DomainFlags,
  topic: string | undefined,
  environment: Environment = process.env,
): DomainFlags {
  const isSet = (name: string) => environment[name]?.trim();
  const mayBeOfRos = topic === undefined || rosNameOf(topic) !== undefined;
  if (!topic?.startsWith("/") && !(mayBeOfRos && ROS_VARIABLES.some(isSet))) return flags;
  const hasOwnNetwork = flags.interface || flags.peer || ["DCPS_INTERFACE", "DCPS_PEERS"].some(isSet);
  return {
    ...flags,
    domain: flags.domain ?? rosDomain(environment),
    network: hasOwnNetwork ? undefined : rosNetwork(environment),
  };
}
