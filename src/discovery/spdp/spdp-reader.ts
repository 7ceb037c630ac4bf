import { BoundedMap } from "../../base/collections/bounded-map.js";
import { withoutZone } from "../../base/ip-address.js";
import { Lease } from "../../base/lease.js";
import { formatLocator } from "../../base/locator.js";
import type { GuidPrefix, TransportSet } from "../../base/network.js";
import { toMilliseconds } from "../../base/time.js";
import { trace } from "../../base/trace.js";
import type { NetworkQosPolicy } from "../../qos/policies.js";
import { addressesOf, speaksOurWire } from "../../rtps/extensions.js";
import { ParameterList } from "../../rtps/messages/parameter-list.js";
import type { ReceivedChange } from "../../rtps/messages/submessages.js";
import type { MessageSource, RtpsParticipant, SpdpListener } from "../../rtps/participant.js";
import type { UnmatchReason } from "../endpoint.js";
import { NewPeerQueue } from "./new-peer-queue.js";
import { decodeParticipantData, type ParticipantData } from "./participant-data.js";
import { RemoteParticipantProxy } from "./participant-proxy.js";

/**
 * A dispose by UDP can overtake data on another link, so it takes effect only once the peer has been silent this long.
 */
const DISPOSE_GRACE_MS = 200;
const DISPOSES_REMEMBERED = 4096;
/**
 * No datagram travels for longer than this. If the peer still announces itself by then, the dispose was not its own.
 */
const DISPOSE_VALID_MS = 10_000;
/** A longer lease is cut to this, or to our own if that is longer. It exceeds the default of RTPS, which is 100 s. */
const MAX_TRUSTED_LEASE_MS = 120_000;

export interface PeerListener {
  onPeerAdded(peer: RemoteParticipantProxy): void;
  onPeerChanged(peer: RemoteParticipantProxy): void;
  onPeerRemoved(peer: RemoteParticipantProxy, reason: UnmatchReason): void;
  /** An announcement has no address that we can use. */
  onUnreachable(data: ParticipantData, source: string | undefined): void;
  onLimitReached(): void;
}

interface Entry {
  readonly peer: RemoteParticipantProxy;
  readonly lease: Lease;
  /** The payload and sequence number of the latest announcement, by which repeats are skipped without decoding. */
  payload: Buffer;
  sn: number;
}

/**
 * The SPDP built-in reader (RTPS 2.5 §8.5.3). It holds the other participants of the domain, each from its first
 * announcement until it is disposed or ignored, or its lease runs out.
 */
export class SpdpReader implements SpdpListener {
  readonly #entries = new Map<GuidPrefix, Entry>();
  readonly #ignored = new Set<GuidPrefix>();
  /** When each dispose arrived, so that an announcement which it overtook does not bring the participant back. */
  readonly #disposedAt = new BoundedMap<GuidPrefix, number>(DISPOSES_REMEMBERED);
  readonly #newPeers: NewPeerQueue;

  constructor(
    private readonly domainId: number,
    private readonly settings: NetworkQosPolicy,
    private readonly rtps: RtpsParticipant,
    private readonly network: TransportSet,
    private readonly listener: PeerListener,
  ) {
    this.#newPeers = new NewPeerQueue(rtps.reactor, settings.limits.max_peers);
  }

  get all(): RemoteParticipantProxy[] {
    return [...this.#entries.values()].map(({ peer }) => peer);
  }

  get(prefix: GuidPrefix): RemoteParticipantProxy | undefined {
    return this.#entries.get(prefix)?.peer;
  }

  ignore(peer: RemoteParticipantProxy): void {
    this.#ignored.add(peer.prefix);
    this.#remove(peer.prefix, "ignored");
  }

  ignores(prefix: GuidPrefix): boolean {
    return this.#ignored.has(prefix);
  }

  /** Whether the participant would be new to us, and welcome. */
  awaits(prefix: GuidPrefix): boolean {
    return !this.#entries.has(prefix) && !this.#ignored.has(prefix) && !this.#isDisposed(prefix);
  }

  onMessageFrom(prefix: GuidPrefix): void {
    this.get(prefix)?.lastMessage.touch(this.rtps.reactor.now);
  }

  onAnnouncement(change: ReceivedChange, source: Readonly<MessageSource>): void {
    const { prefix } = source;
    if (prefix === this.rtps.prefix || this.#ignored.has(prefix)) return;
    if (change.inline?.status) this.#onDispose(source);
    if (change.payload !== "sample") return;
    // The receiver reuses both objects for its next submessage.
    const [announcement, sender, arrivedAt] = [{ ...change }, { ...source }, this.rtps.reactor.now];
    const read = () => this.rtps.dropIfMalformed(() => this.#read(announcement, sender, arrivedAt));
    if (this.#entries.has(prefix)) read();
    else this.#newPeers.offer(prefix, read);
  }

  #read(change: ReceivedChange, source: MessageSource, arrivedAt: number): void {
    const { prefix } = source;
    if (!this.rtps.listener || this.#isDisposed(prefix)) return;
    const payload = change.bytes.subarray(change.start, change.end);
    const known = this.#entries.get(prefix);
    if (known) this.#updateClockOffset(known.peer, change, arrivedAt);
    if (known && isRepeat(known, change.sn, payload)) return;
    const data = this.#decode(change, source);
    if (!data) return;
    // A move is handled as an expired lease, so that the peer's matches resume where they stopped.
    if (known && hasMoved(known.peer, data)) this.#remove(prefix, "lease_expired");
    const entry = this.#entries.get(prefix) ?? this.#add(data, source);
    if (!entry) return;
    entry.payload = Buffer.from(payload);
    entry.sn = change.sn;
    this.#updateClockOffset(entry.peer, change, arrivedAt);
    entry.peer.data = data;
    entry.lease.setDuration(this.#leaseOf(data));
    if (entry === known) this.listener.onPeerChanged(entry.peer);
    else this.listener.onPeerAdded(entry.peer);
  }

  /**
   * Gives undefined unless the announcement is for our domain id and tag (RTPS 2.5 §8.5.5.1), and about its own sender.
   */
  #decode({ bytes, start, end }: ReceivedChange, source: Readonly<MessageSource>): ParticipantData | undefined {
    const list = ParameterList.ofPayload(bytes, start, end);
    const data = decodeParticipantData(list, source);
    const isOurDomain = (data.domainId ?? this.domainId) === this.domainId && data.domainTag === "";
    return list.isUnderstood && isOurDomain && data.prefix === source.prefix ? data : undefined;
  }

  #add(data: ParticipantData, source: Readonly<MessageSource>): Entry | undefined {
    const { prefix, name } = data;
    if (this.#entries.size >= this.settings.limits.max_peers) {
      this.listener.onLimitReached();
      return undefined;
    }
    const peer = RemoteParticipantProxy.onConnection(data, this.network, this.rtps) ?? this.#connectByUdp(data, source);
    if (!peer) return undefined;
    const expire = () => this.#remove(prefix, this.#isDisposed(prefix) ? "deleted" : "lease_expired");
    const lease = new Lease(this.rtps.reactor, Infinity, peer.lastMessage, expire);
    const entry = { peer, lease, payload: Buffer.alloc(0), sn: 0 };
    this.#entries.set(prefix, entry);
    const { locator } = peer.metatrafficFlow.link;
    trace("participant %s %j found at %s, by %s", prefix, name, formatLocator(locator), locator.kind);
    return entry;
  }

  #connectByUdp(data: ParticipantData, source: Readonly<MessageSource>): RemoteParticipantProxy | undefined {
    const { prefix, name, metatrafficUnicastLocators: locators } = data;
    const locator = this.network.selector.select(locators, source.address, speaksOurWire(data.properties));
    if (!locator) {
      trace("participant %s %j has no address that our interfaces reach: %j", prefix, name, locators);
      this.listener.onUnreachable(data, source.address);
      return undefined;
    }
    const peer = RemoteParticipantProxy.connect(data, locator, this.network, this.rtps);
    peer?.noteSpdpSource(source);
    return peer;
  }

  #updateClockOffset(peer: RemoteParticipantProxy, announcement: ReceivedChange, arrivedAt: number): void {
    const { clock } = this.rtps.reactor;
    const hasTimestamp = peer.traits.numbersAnnouncements && announcement.sec >= 0;
    if (hasTimestamp) peer.clockOffset = toMilliseconds(announcement) - clock.wallTime(arrivedAt);
  }

  /** We send to a peer for as long as its lease lasts, so a single announcement must not make that last for ever. */
  #leaseOf({ lease }: ParticipantData): number {
    const longest = Math.max(MAX_TRUSTED_LEASE_MS, toMilliseconds(this.settings.lease_duration));
    return Math.min(toMilliseconds(lease), longest);
  }

  #isDisposed(prefix: GuidPrefix): boolean {
    return this.rtps.reactor.now - (this.#disposedAt.get(prefix) ?? -Infinity) < DISPOSE_VALID_MS;
  }

  #onDispose({ prefix, address }: Readonly<MessageSource>): void {
    this.#disposedAt.set(prefix, this.rtps.reactor.now);
    const entry = this.#entries.get(prefix);
    const mayHaveOvertakenData = address !== undefined && (entry?.peer.hasSeparateSpdpLink || entry?.peer.isTcpOnly);
    if (mayHaveOvertakenData) entry.lease.setDuration(DISPOSE_GRACE_MS);
    else this.#remove(prefix, "deleted");
  }

  #remove(prefix: GuidPrefix, reason: UnmatchReason): void {
    const entry = this.#entries.get(prefix);
    if (!entry) return;
    trace("participant %s %j is gone: %s", prefix, entry.peer.data.name, reason);
    this.#entries.delete(prefix);
    entry.lease.close();
    entry.peer.isLost = reason === "lease_expired";
    this.listener.onPeerRemoved(entry.peer, reason);
    entry.peer.close();
  }
}

/**
 * A `dcps` peer announces other locators on each interface, but takes a new sequence number for every real change.
 * Other vendors may change the content and keep the number.
 */
function isRepeat(known: Entry, sn: number, payload: Buffer): boolean {
  const isOld = known.peer.traits.numbersAnnouncements ? sn <= known.sn : sn < known.sn;
  return isOld || known.payload.equals(payload);
}

/**
 * Whether the peer has lost the address that we send to. Its announcements would otherwise keep that dead link for
 * ever.
 */
function hasMoved(peer: RemoteParticipantProxy, data: ParticipantData): boolean {
  if (peer.isTcpOnly) return false;
  const addresses = addressesOf(data.properties) ?? data.metatrafficUnicastLocators.map(({ address }) => address);
  return !addresses.includes(withoutZone(peer.spdpFlow.link.locator.address));
}
