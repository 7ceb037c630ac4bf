import { readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";

const ETHERNET_MTU = 1500;

/** One IPv4 address of an interface that is up. */
export interface Interface {
  readonly name: string;
  readonly address: string;
  readonly netmask: string;
  readonly mac: string;
}

/** The interfaces that are up now. One with no carrier is not among them. */
export function scanInterfaces(): Interface[] {
  return Object.entries(networkInterfaces()).flatMap(([name, entries = []]) =>
    entries
      .filter(({ family }) => family === "IPv4")
      .map(({ address, netmask, mac }) => ({ name, address, netmask, mac })),
  );
}

/** Those that `wanted` names. Loopback comes last, because some peers keep only the first few addresses. */
export function selectInterfaces(present: readonly Interface[], wanted: readonly string[]): Interface[] {
  return present
    .filter((candidate) => wanted.some((name) => isNamed(candidate, name)))
    .sort((a, b) => Number(isLoopback(a.address)) - Number(isLoopback(b.address)));
}

export function checkInterfacesExist(present: readonly Interface[], wanted: readonly string[]): void {
  const missing = wanted.find((name) => !present.some((candidate) => isNamed(candidate, name)));
  if (missing === undefined && wanted.length > 0) return;
  const choices = present.map(({ name, address }) => `${name} (${address})`).join(", ") || "none";
  throw new DdsError(
    RETCODE_BAD_PARAMETER,
    `network.interface (or DCPS_INTERFACE) is ${JSON.stringify(missing ?? [])}, but no such interface is up with ` +
      `an IPv4 address. Give "loopback", "all", or one of these: ${choices}.`,
  );
}

function isNamed({ name, address }: Interface, wanted: string): boolean {
  const keyword = wanted.toLowerCase();
  return keyword === "all" || (keyword === "loopback" && isLoopback(address)) || wanted === name || wanted === address;
}

export function isLoopback(host: string): boolean {
  return host.startsWith("127.");
}

export function isOnSubnet(host: string, { address, netmask }: Interface): boolean {
  return ((toInteger(host) ^ toInteger(address)) & toInteger(netmask)) === 0;
}

export function isBroadcastOf(host: string, subnet: Interface): boolean {
  const hostBits = ~toInteger(subnet.netmask);
  // A /31 or /32 has no broadcast address (RFC 3021).
  return hostBits > 1 && isOnSubnet(host, subnet) && (toInteger(host) & hostBits) === hostBits;
}

function toInteger(host: string): number {
  return host.split(".").reduce((value, part) => (value << 8) | Number(part), 0);
}

/** Node has no call for this, and only Linux has the file. */
export function mtuOf({ name }: Interface): number {
  try {
    return Number(readFileSync(`/sys/class/net/${name}/mtu`, "latin1"));
  } catch {
    return ETHERNET_MTU;
  }
}
