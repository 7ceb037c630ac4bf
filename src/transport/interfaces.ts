import { existsSync, readFileSync } from "node:fs";
import { type NetworkInterfaceInfo, networkInterfaces } from "node:os";
import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";
import {
  addressFromBytes,
  canCrossRouter,
  familyOf,
  isLinkLocal,
  isLoopback,
  withoutZone,
} from "../base/ip-address.js";
import { parseIPv6 } from "./host-entry.js";
import { commonPrefixLength, type Subnet } from "./subnets.js";

const ETHERNET_MTU = 1500;
const ALL_IPV4_BITS = "255.255.255.255";
const ALL_IPV6_BITS = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff";
/**
 * Each address takes sockets, and room in an announcement. A host of containers has a link-local one for each of them.
 */
const MAX_IPV6_ADDRESSES = 8;
/** IFA_F_TEMPORARY of Linux. */
const TEMPORARY_FLAG = 0x01;

/** One IP address of an interface that is up. */
export interface Interface extends Subnet {
  readonly name: string;
  readonly mac: string;
  /** For IPv6, the zone that stands for the interface. */
  readonly zone?: string;
  /** For IPv6, the number of the interface. */
  readonly index?: number;
  /** Whether the address is of little use to peers, so that it is used only where the user gives it. */
  readonly isIncidental?: boolean;
}

/** The interfaces that are up now. One with no carrier is not among them. */
export function scanInterfaces(): Interface[] {
  const present = Object.entries(networkInterfaces()).flatMap(([name, entries = []]) =>
    entries.map((entry) => toInterface(name, entry, entries)),
  );
  if (!present.some(({ address }) => familyOf(address) === 6 && canCrossRouter(address))) return present;
  const temporary = temporaryAddresses();
  return present.map((own) => (temporary.has(own.address) ? { ...own, isIncidental: true } : own));
}

/**
 * Gives one name for each interface that the setting names, and throws if any is not up. An entry is one name if an
 * interface has it, as with "Ethernet 2" on Windows, and otherwise a list of words.
 */
export function parseInterfaceNames(present: readonly Interface[], entries: readonly string[]): string[] {
  const exists = (name: string) => present.some((candidate) => isNamed(candidate, name));
  const split = (entry: string) => (exists(entry) ? [entry] : entry.trim().split(/\s+/));
  const missing = entries.find((entry) => !split(entry).every(exists));
  if (missing === undefined && entries.length > 0) return entries.flatMap(split);
  const choices = selectInterfaces(present, ["all"]).map(({ name, address }) => `${name} (${withoutZone(address)})`);
  throw new DdsError(
    RETCODE_BAD_PARAMETER,
    `network.interface (or DCPS_INTERFACE) is ${JSON.stringify(missing ?? [])}, but no such interface is up with ` +
      `an address. Give "loopback", "all", or one of these: ${choices.join(", ") || "none"}.`,
  );
}

/** The addresses that `names` mean, in the order of `preferenceOf`, with the loopback last. */
export function selectInterfaces(present: readonly Interface[], names: readonly string[]): Interface[] {
  const named = present.filter((candidate) => names.some((name) => isNamed(candidate, name)));
  const ipv4 = named.filter(({ address }) => familyOf(address) === 4);
  const hasIPv4Loopback = ipv4.some(({ address }) => isLoopback(address));
  const isAlone = (own: Interface) => !named.some((other) => other !== own && other.name === own.name);
  const ipv6 = named
    .filter(({ address, isIncidental }) => familyOf(address) === 6 && !isIncidental)
    .filter(({ address }) => !(isLoopback(address) && hasIPv4Loopback))
    .sort((a, b) => preferenceOf(a) - preferenceOf(b) || Number(isAlone(a)) - Number(isAlone(b)))
    .slice(0, MAX_IPV6_ADDRESSES);
  const given = named.filter((candidate) => names.some((name) => hasAddress(candidate, name)));
  return [...new Set([...ipv4, ...ipv6, ...given])].sort(
    (a, b) => Number(isLoopback(a.address)) - Number(isLoopback(b.address)) || preferenceOf(a) - preferenceOf(b),
  );
}

/** The lowest is best: IPv4, which every product speaks, then IPv6 that crosses routers, then link-local IPv6. */
export function preferenceOf({ address }: Interface): number {
  if (familyOf(address) === 4) return 0;
  return isLinkLocal(address) ? 2 : 1;
}

/** Node has no call for the MTU. Only Linux has this file, so Ethernet's is assumed elsewhere. */
export function mtuOf({ name }: Interface): number {
  return Number(readIfPresent(`/sys/class/net/${name}/mtu`) ?? ETHERNET_MTU);
}

/** Only Linux tells. */
export function isWireless({ name }: Interface): boolean {
  return existsSync(`/sys/class/net/${name}/wireless`);
}

function toInterface(name: string, entry: NetworkInterfaceInfo, siblings: readonly NetworkInterfaceInfo[]): Interface {
  const { netmask, mac, internal } = entry;
  if (entry.family === "IPv4") {
    return { name, mac, address: entry.address, prefixLength: commonPrefixLength(netmask, ALL_IPV4_BITS) };
  }
  // Only a link-local address comes with the number of its interface.
  const index = siblings.find(({ scopeid }) => scopeid)?.scopeid ?? 0;
  // libuv takes a zone as that number on Windows, and as the name elsewhere.
  const zone = process.platform === "win32" ? String(index) : name;
  const address = parseIPv6(`${entry.address}%${zone}`) ?? entry.address;
  const prefixLength = commonPrefixLength(netmask, ALL_IPV6_BITS);
  // macOS gives its loopback a link-local address.
  return { name, mac, address, prefixLength, zone, index, isIncidental: internal && isLinkLocal(address) };
}

/** The addresses that the system replaces from time to time (RFC 8981). Only Linux tells which they are. */
function temporaryAddresses(): Set<string> {
  // A line has the address, the interface's number, the prefix length, the scope and the flags, all in hexadecimal.
  const lines = (readIfPresent("/proc/net/if_inet6") ?? "").split("\n").map((line) => line.split(" "));
  const temporary = lines.filter(([, , , , flags = "0"]) => Number.parseInt(flags, 16) & TEMPORARY_FLAG);
  return new Set(temporary.map(([digits = ""]) => addressFromBytes(Buffer.from(digits, "hex"))));
}

function isNamed(candidate: Interface, name: string): boolean {
  const keyword = name.toLowerCase();
  if (keyword === "loopback") return isLoopback(candidate.address);
  return keyword === "all" || name === candidate.name || hasAddress(candidate, name);
}

function hasAddress({ address }: Interface, text: string): boolean {
  const wanted = parseIPv6(text.replace(/^\[(.*)\]$/, "$1")) ?? text;
  return wanted === address || wanted === withoutZone(address);
}

function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return undefined;
  }
}
