// The default multicast group and port numbers of RTPS (RTPS 2.5 §9.6.2.3).
import { LAST_PORT, type Locator, udpLocator } from "../base/locator.js";

const GROUP_ADDRESS = "239.255.0.1";
/** RTPS has none for IPv6. This is ff02::ffff:239.255.0.1, which Cyclone DDS uses. */
const IPV6_GROUP_ADDRESS = "ff02::ffff:efff:1";
// The standard calls these PB, DG, PG, d1 and d2.
const PORT_BASE = 7400;
const PORTS_PER_DOMAIN = 250;
const PORTS_PER_PARTICIPANT = 2;
const METATRAFFIC_UNICAST_OFFSET = 10;
const USER_MULTICAST_OFFSET = 1;
const WRITER_GROUPS = 127 * 256;

/** The ports of any higher domain would exceed 65535. */
export const LAST_DOMAIN_ID = 232;

const firstPortOf = (domainId: number) => PORT_BASE + PORTS_PER_DOMAIN * domainId;

export function discoveryGroup(domainId: number, family: 4 | 6 = 4): Locator {
  return udpLocator(family === 4 ? GROUP_ADDRESS : IPV6_GROUP_ADDRESS, firstPortOf(domainId));
}

export function userDataGroup(domainId: number): Locator {
  return udpLocator(GROUP_ADDRESS, firstPortOf(domainId) + USER_MULTICAST_OFFSET);
}

/**
 * The group of one writer, from 239.255.128.0 to 239.255.254.255. Two writers may share one by chance, which only brings
 * their readers datagrams to skip. The port is that of `userDataGroup`, so a firewall needs no further rule.
 */
export function writerGroup(domainId: number, writer: string): Locator {
  let hash = 0;
  for (let index = 0; index < writer.length; index++) hash = (31 * hash + writer.charCodeAt(index)) % WRITER_GROUPS;
  return udpLocator(`239.255.${128 + (hash >> 8)}.${hash & 0xff}`, userDataGroup(domainId).port);
}

/** The metatraffic port of a participant index. We receive user data on it too. */
export function unicastPort(domainId: number, participantIndex: number): number {
  return firstPortOf(domainId) + METATRAFFIC_UNICAST_OFFSET + PORTS_PER_PARTICIPANT * participantIndex;
}

/** Those of all the indices that fit the domain's range of ports: 120 of them, and fewer in the last domain. */
export function unicastPorts(domainId: number): number[] {
  const end = Math.min(firstPortOf(domainId + 1), LAST_PORT);
  const ports = [];
  for (let port = unicastPort(domainId, 0); port < end; port += PORTS_PER_PARTICIPANT) ports.push(port);
  return ports;
}
