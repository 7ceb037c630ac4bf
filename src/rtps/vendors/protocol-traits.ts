import type { Product, Release } from "./products.js";

/** How a product runs discovery and the reliability protocol. */
export interface ProtocolTraits {
  /**
   * Its writers, even best-effort ones, send a HEARTBEAT that names a reader's first sequence number before any DATA.
   * They expect an ACKNACK to every HEARTBEAT, which echoes its count.
   */
  readonly sendsInitialHeartbeat: boolean;
  /** Its best-effort readers reply to HEARTBEATs too, so every one of its readers confirms a match. */
  readonly bestEffortSendsAckNacks: boolean;
  /** Its readers may accept an invitation to a writer's multicast group. */
  readonly joinsGroups: boolean;
  /** Its readers take the end of the history from the first HEARTBEAT, so later ones may name only what was sent. */
  readonly remembersEndOfHistory: boolean;
  /** Its readers report no progress within a fragmented sample unless a fragment is missing: see `FragmentProbes`. */
  readonly needsFragmentProbes: boolean;
  /** Its writers answer a preemptive ACKNACK at once only if its base is 0, which RTPS does not allow. */
  readonly needsPreemptiveBaseZero: boolean;
  /** Its durable writers offer their history to volatile readers too, which must skip it. */
  readonly sendsHistoryToVolatileReaders: boolean;
  /** Its writers end each coherent set with a marker. RTPS 2.5 §8.7.6 also lets any change outside the set end it. */
  readonly marksCoherentSetEnd: boolean;
  /** Under BY_SOURCE_TIMESTAMP, its writers' timestamps keep rising when its clock is set back. */
  readonly keepsTimestampsRising: boolean;

  /** Its SPDP announcements get a new sequence number with every change, and carry its time of day. */
  readonly numbersAnnouncements: boolean;
  /** It takes SPDP announcements only on the socket from which it sends its own, and not at its metatraffic locator. */
  readonly hasSeparateSpdpSocket: boolean;
  /** It may send user data to a multicast group, if our readers announce one. */
  readonly sendsDataByMulticast: boolean;
  /** Its UDP socket has asked for the same receive buffer as ours. */
  readonly hasLargeReceiveBuffer: boolean;
  /** It announces topics by SEDP, in the layout that `dcps` reads. */
  readonly announcesTopics: boolean;
  /**
   * Its SEDP writers send every change, so a GAP from one means a loss. After a preemptive ACKNACK they send their
   * whole history again.
   */
  readonly resendsAnnouncements: boolean;
  /** The durations in its endpoints' QoS count nanoseconds where RTPS has 2^-32 s, and it reads ours in that way. */
  readonly countsNanoseconds: boolean;

  /** Its writers hand their data to a durability service, and its readers drop a service's duplicates. */
  readonly knowsDurabilityService: boolean;
  /** Its writers neither wait for nor count a reader that is marked as an observer. */
  readonly knowsObservers: boolean;
}

const DCPS: ProtocolTraits = {
  sendsInitialHeartbeat: true,
  bestEffortSendsAckNacks: true,
  joinsGroups: true,
  remembersEndOfHistory: true,
  needsFragmentProbes: false,
  needsPreemptiveBaseZero: false,
  sendsHistoryToVolatileReaders: false,
  marksCoherentSetEnd: true,
  keepsTimestampsRising: true,
  numbersAnnouncements: true,
  hasSeparateSpdpSocket: false,
  sendsDataByMulticast: false,
  hasLargeReceiveBuffer: true,
  announcesTopics: true,
  resendsAnnouncements: true,
  countsNanoseconds: false,
  knowsDurabilityService: true,
  knowsObservers: true,
};

/** What can be assumed of a product that only follows the standard. */
const STANDARD: ProtocolTraits = {
  sendsInitialHeartbeat: false,
  bestEffortSendsAckNacks: false,
  joinsGroups: false,
  remembersEndOfHistory: false,
  needsFragmentProbes: true,
  needsPreemptiveBaseZero: false,
  sendsHistoryToVolatileReaders: false,
  marksCoherentSetEnd: false,
  keepsTimestampsRising: false,
  numbersAnnouncements: false,
  hasSeparateSpdpSocket: false,
  sendsDataByMulticast: true,
  hasLargeReceiveBuffer: false,
  announcesTopics: false,
  resendsAnnouncements: false,
  countsNanoseconds: false,
  knowsDurabilityService: false,
  knowsObservers: false,
};

const DIFFERENCES: Partial<Record<Release, Partial<ProtocolTraits>>> = {
  dcps: DCPS,
  "Cyclone DDS 0": { sendsHistoryToVolatileReaders: true },
  "Cyclone DDS 11": { sendsHistoryToVolatileReaders: true },
  "Fast DDS 2": { needsPreemptiveBaseZero: true },
  "Fast DDS 3": { needsPreemptiveBaseZero: true },
  // From the source of 3.34.
  OpenDDS: { countsNanoseconds: true, hasSeparateSpdpSocket: true },
};

export function protocolTraitsOf({ release, usesDurationFractions }: Product): ProtocolTraits {
  return { ...STANDARD, ...DIFFERENCES[release], ...(usesDurationFractions && { countsNanoseconds: false }) };
}
