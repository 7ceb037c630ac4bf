// ROS 2's environment variables, which are read as rcl reads them.
import { checkArgument, type Environment, LAST_DOMAIN_ID } from "../dcps/extension.js";
import type { NetworkQosPolicy, PartialQos } from "../index.js";

type Network = PartialQos<NetworkQosPolicy>;

const RANGES = ["SUBNET", "LOCALHOST", "OFF", "SYSTEM_DEFAULT"];

/** The domain that ROS_DOMAIN_ID names, or 0. As in rcl, `0x` starts a hexadecimal number and `0` an octal one. */
export function rosDomain(environment: Environment): number {
  const text = environment.ROS_DOMAIN_ID?.trim() || "0";
  const domain = /^(\d+|0x[\da-f]+)$/i.test(text) ? Number(text.replace(/^0(?=\d)/, "0o")) : Number.NaN;
  const wanted = `a whole number from 0 to ${LAST_DOMAIN_ID}, with no leading zero`;
  checkArgument(domain <= LAST_DOMAIN_ID, "ROS_DOMAIN_ID", text, wanted);
  return domain;
}

/**
 * The fields of the `network` policy that ROS 2's variables set. Like ROS 2, and unlike a plain participant, it takes
 * every interface by default. A variable that confines the node wins over those of `dcps`, and a default does not.
 */
export function rosNetwork(environment: Environment): Network {
  if (isLocalhostOnly(environment)) return localhostNetwork(environment);
  const range = discoveryRange(environment);
  if (range === "OFF") return { interface: "loopback", multicast: false, peers: [] };
  const peers: string[] = range === "SYSTEM_DEFAULT" ? [] : (environment.ROS_STATIC_PEERS?.match(/[^;\s]+/g) ?? []);
  const isLocal = range === "LOCALHOST";
  if (isLocal) peers.push("127.0.0.1");
  return {
    ...(!environment.DCPS_INTERFACE?.trim() && { interface: "all" }),
    ...(isLocal && { multicast: false }),
    ...(peers.length > 0 && !environment.DCPS_PEERS?.trim() && { peers }),
  };
}

/**
 * Up to Humble, a localhost-only node has only the loopback. From Iron on, it has the discovery range LOCALHOST: under
 * rmw_cyclonedds it then announces only its address on a real interface, which the loopback does not reach.
 */
function localhostNetwork(environment: Environment): Network {
  // The names of the releases are in alphabetical order.
  const isIronOrLater = (environment.ROS_DISTRO?.trim().toLowerCase() ?? "") >= "iron";
  if (!isIronOrLater || environment.DCPS_INTERFACE?.trim()) return { interface: "loopback", peers: [] };
  return { interface: "all", multicast: false, peers: ["127.0.0.1"] };
}

/** rcl takes anything but `1` for no. Whoever wrote `true` did not mean the node to reach the network. */
function isLocalhostOnly(environment: Environment): boolean {
  const text = environment.ROS_LOCALHOST_ONLY?.trim() || "0";
  const isOn = /^(1|true|yes|on)$/i.test(text);
  checkArgument(isOn || /^(0|false|no|off)$/i.test(text), "ROS_LOCALHOST_ONLY", text, "1 or 0");
  return isOn;
}

function discoveryRange(environment: Environment): string {
  const text = environment.ROS_AUTOMATIC_DISCOVERY_RANGE?.trim() || "SUBNET";
  const range = text.toUpperCase();
  checkArgument(RANGES.includes(range), "ROS_AUTOMATIC_DISCOVERY_RANGE", text, `one of ${RANGES.join(", ")}`);
  return range;
}
