import type { GuidPrefix, Link, Message } from "../base/network.js";
import type { Reactor } from "../base/reactor.js";
import { trace } from "../base/trace.js";
import { FlowController, PROTOCOL_PRIORITY } from "./flow/flow-controller.js";
import { MalformedError, Submessage } from "./messages/constants.js";
import {
  ENTITY_UNKNOWN,
  type EntityId,
  entityIdOf,
  type Guid,
  guidOf,
  INTRODUCTION_WRITER,
  PARTICIPANT_ANNOUNCER,
  prefixOf,
} from "./messages/guid.js";
import { MessageBuilder } from "./messages/message-builder.js";
import { MessageReceiver, type SubmessageHandler } from "./messages/message-receiver.js";
import type {
  AckNack,
  Addressed,
  Fragments,
  Gap,
  GroupSignal,
  Heartbeat,
  NackFrag,
  ReceivedChange,
} from "./messages/submessages.js";
import { GroupMemberships } from "./multicast/group-memberships.js";
import { owned } from "./reader/held-change.js";
import { NO_PROXIES, ProxySet } from "./reader/proxy-set.js";
import { ReceiveBudget } from "./reader/receive-budget.js";
import type { WriterProxy } from "./reader/writer-proxy.js";
import type { RtpsWriter } from "./writer/rtps-writer.js";

/** Who sent the submessage that is being handled. */
export interface MessageSource {
  prefix: GuidPrefix;
  vendorId: number;
  /** The minor version of RTPS that it speaks. */
  minorVersion: number;
  /** The IP address that a datagram came from. It is undefined on any other link. */
  address: string | undefined;
  /** The port that a datagram came from, if that is known. */
  port: number | undefined;
}

/** The SPDP reader. It has no writer proxies, since it must hear from participants that it does not know yet. */
export interface SpdpListener {
  /** Any message from a participant renews its lease. */
  onMessageFrom(prefix: GuidPrefix): void;
  onAnnouncement(change: ReceivedChange, source: Readonly<MessageSource>): void;
}

const NO_WRITER = -1;

/** The RTPS Participant. It owns the GUID prefix, and routes each submessage to a writer proxy or a reader proxy. */
export class RtpsParticipant implements SubmessageHandler {
  /** Set while the participant is in the domain: from its first announcement until it leaves. */
  listener: SpdpListener | undefined;
  /** Takes each DATA of a peer's introduction writer, which is stateless too. */
  onIntroduction: ((sender: GuidPrefix, change: ReceivedChange) => void) | undefined;
  malformedMessages = 0;
  readonly receiveBudget: ReceiveBudget;
  readonly #builder = new MessageBuilder();
  readonly #receiver: MessageReceiver;
  readonly #memberships: GroupMemberships;
  readonly #writers = new Map<EntityId, RtpsWriter>();
  /** The writer proxies of all our readers, by the participant and the entity id of the remote writer. */
  readonly #proxies = new Map<GuidPrefix, Map<EntityId, ProxySet>>();
  readonly #source: MessageSource = { prefix: "", vendorId: 0, minorVersion: 0, address: undefined, port: undefined };
  #authenticatedSource: GuidPrefix | undefined;
  #sourceProxies: ReadonlyMap<EntityId, ProxySet> | undefined;
  /** Changes come in runs from one writer, so its proxies are looked up once for each run. */
  #lastWriterId = NO_WRITER;
  #lastProxies: ProxySet | undefined;

  constructor(
    readonly prefix: GuidPrefix,
    readonly reactor: Reactor,
    maxWaitingBytes: number,
  ) {
    this.receiveBudget = new ReceiveBudget(maxWaitingBytes);
    this.#memberships = new GroupMemberships(reactor);
    this.#receiver = new MessageReceiver(prefix, this);
  }

  openFlow(link: Link, peer: GuidPrefix): FlowController {
    return new FlowController(link, this.prefix, peer, this.reactor, this.#builder);
  }

  addWriter(writer: RtpsWriter): void {
    this.#writers.set(writer.id, writer);
  }

  removeWriter(writer: RtpsWriter): void {
    for (const reader of writer.matchedReaders.values()) reader.close();
    writer.matchedReaders.clear();
    this.#writers.delete(writer.id);
  }

  addProxy(peer: GuidPrefix, proxy: WriterProxy): void {
    const byWriter = this.#proxies.get(peer) ?? new Map<EntityId, ProxySet>();
    const proxies = byWriter.get(proxy.attributes.writerId) ?? new ProxySet();
    proxies.add(proxy);
    this.#proxies.set(peer, byWriter.set(proxy.attributes.writerId, proxies));
    if (peer === this.#source.prefix) this.#sourceProxies = byWriter;
    this.#lastWriterId = NO_WRITER;
  }

  removeProxy(peer: GuidPrefix, proxy: WriterProxy): void {
    const { writerId } = proxy.attributes;
    const byWriter = this.#proxies.get(peer);
    this.#memberships.leave(peer, proxy);
    byWriter?.get(writerId)?.delete(proxy);
    if (byWriter?.get(writerId)?.size === 0) byWriter.delete(writerId);
    if (byWriter?.size === 0) this.#proxies.delete(peer);
  }

  /** Whether one of our writers has matched the reader, and waits for its first reply to a HEARTBEAT. */
  awaitsReader(writerId: EntityId, reader: Guid): boolean {
    return this.#writers.get(writerId)?.matchedReaders.get(reader)?.isReady === false;
  }

  /** Whether one of our readers has matched the writer, and has yet to get anything from it although it has asked. */
  awaitsWriter(readerId: EntityId, writer: Guid): boolean {
    const proxies = this.#proxies.get(prefixOf(writer))?.get(entityIdOf(writer));
    return proxies?.addressedBy(readerId).some((proxy) => proxy.isUnanswered) ?? false;
  }

  /**
   * What was sent before a link came up is lost, so this repeats ACKNACKs and HEARTBEATs without waiting for their
   * timers.
   */
  resendOnLinkUp(peer: GuidPrefix, flow: FlowController): void {
    this.#resendAckNacksTo(peer);
    for (const writer of this.#writers.values()) {
      for (const reader of writer.matchedReaders.values()) if (reader.attributes.flow === flow) reader.requestAckNack();
    }
  }

  /** For the process's exit: sends all that was written and acknowledges all that has arrived. It calls no listener. */
  sendBeforeExit(): void {
    for (const peer of this.#proxies.keys()) this.#resendAckNacksTo(peer);
    const readers = [...this.#writers.values()].flatMap((writer) => {
      writer.releaseForSending();
      return [...writer.matchedReaders.values()];
    });
    // The built-in writers go first, so that a reader has discovered a new writer before its HEARTBEAT and DATA arrive.
    for (const isBuiltin of [true, false]) {
      for (const reader of readers) if ((reader.priority === PROTOCOL_PRIORITY) === isBuiltin) reader.sendBeforeExit();
      this.reactor.sendNow();
    }
  }

  /**
   * Handles one message in a turn of the reactor. On a connection, it may name no source but `authenticatedSource`.
   */
  receive(message: Message, address: string | undefined, authenticatedSource?: GuidPrefix, port?: number): void {
    this.reactor.turn(() => {
      this.#source.address = address;
      this.#source.port = port;
      this.#authenticatedSource = authenticatedSource;
      this.dropIfMalformed(() => this.#receiver.parse(message));
    });
  }

  /** Counts a `MalformedError` from `read`, and does not pass it on. */
  dropIfMalformed(read: () => void): void {
    try {
      read();
    } catch (error) {
      if (!(error instanceof MalformedError)) throw error;
      this.malformedMessages++;
      trace("dropped malformed input: %s", error.message);
    }
  }

  onSource(prefix: GuidPrefix, vendorId: number, minorVersion: number): void {
    if (this.#authenticatedSource !== undefined && prefix !== this.#authenticatedSource) {
      throw new MalformedError("A message on one peer's link names another as its source");
    }
    this.#source.prefix = prefix;
    this.#source.vendorId = vendorId;
    this.#source.minorVersion = minorVersion;
    this.#sourceProxies = this.#proxies.get(prefix);
    this.#lastWriterId = NO_WRITER;
    this.listener?.onMessageFrom(prefix);
  }

  onData(readerId: EntityId, writerId: EntityId, change: ReceivedChange): void {
    if (writerId === PARTICIPANT_ANNOUNCER) this.listener?.onAnnouncement(owned(change), this.#source);
    else if (writerId === INTRODUCTION_WRITER) this.onIntroduction?.(this.#source.prefix, owned(change));
    if (writerId !== this.#lastWriterId) {
      this.#lastWriterId = writerId;
      this.#lastProxies = this.#sourceProxies?.get(writerId);
    }
    const proxies = this.#lastProxies?.addressedBy(readerId) ?? NO_PROXIES;
    for (const proxy of proxies) proxy.onData(change);
  }

  onFragments(fragments: Fragments): void {
    for (const proxy of this.#writerProxiesFor(fragments)) proxy.onFragments(fragments);
  }

  onHeartbeat(heartbeat: Heartbeat): void {
    for (const proxy of this.#writerProxiesFor(heartbeat)) proxy.onHeartbeat(heartbeat);
  }

  onGap(gap: Gap): void {
    for (const proxy of this.#writerProxiesFor(gap)) proxy.onGap(gap);
  }

  onAckNack(ackNack: AckNack): void {
    this.#readerProxyFor(ackNack)?.onAckNack(ackNack);
  }

  onNackFrag(nackFrag: NackFrag): void {
    this.#readerProxyFor(nackFrag)?.onNackFrag(nackFrag);
  }

  onGroupSignal(signal: GroupSignal): void {
    const { prefix } = this.#source;
    if (signal.id === Submessage.GROUP_REPORT) this.#readerProxyFor(signal)?.member?.onReport(signal);
    else if (signal.id === Submessage.GROUP_PROBE) this.#memberships.onProbe(prefix, signal);
    else for (const proxy of this.#writerProxiesFor(signal)) this.#memberships.onInvitation(prefix, proxy, signal);
  }

  isAmong(destination: GuidPrefix): boolean {
    return this.#memberships.isRecipient(this.#source.prefix, destination);
  }

  #resendAckNacksTo(peer: GuidPrefix): void {
    for (const proxies of this.#proxies.get(peer)?.values() ?? []) {
      for (const proxy of proxies.addressedBy(ENTITY_UNKNOWN)) proxy.resendAckNack();
    }
  }

  #writerProxiesFor({ readerId, writerId }: Addressed): readonly WriterProxy[] {
    return this.#sourceProxies?.get(writerId)?.addressedBy(readerId) ?? NO_PROXIES;
  }

  #readerProxyFor({ readerId, writerId }: Addressed) {
    return this.#writers.get(writerId)?.matchedReaders.get(guidOf(this.#source.prefix, readerId));
  }
}
