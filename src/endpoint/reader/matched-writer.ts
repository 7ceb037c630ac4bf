import { borrowedMemoryOf } from "../../base/borrowed-memory.js";
import { DdsError } from "../../base/errors.js";
import { HANDLE_NIL } from "../../base/handles.js";
import type { Lease } from "../../base/lease.js";
import type { Reactor } from "../../base/reactor.js";
import { toMilliseconds } from "../../base/time.js";
import { timeAfter } from "../../base/timers.js";
import type { PayloadCodec, PayloadFormat } from "../../cdr/payload-codec.js";
import { readInPlace } from "../../cdr/reader.js";
import type { Endpoint } from "../../discovery/endpoint.js";
import { writerLease } from "../../discovery/wlp/writer-lease.js";
import type { Filter } from "../../filter/index.js";
import { type CachedSample, newCachedSample, WriterInfo } from "../../history/reader/cached-sample.js";
import type { ReaderHistory } from "../../history/reader/reader-history.js";
import {
  NOT_REJECTED,
  REJECTED_BY_INSTANCES_LIMIT,
  type SampleRejectedStatusKind,
} from "../../history/reader/states.js";
import { metadataOf } from "../../rtps/messages/sample-metadata.js";
import type { ReceivedChange } from "../../rtps/messages/submessages.js";
import type { MatchedWriterAttributes, StatefulReader } from "../../rtps/reader/stateful-reader.js";
import type { ChangeSink, WriterProxy } from "../../rtps/reader/writer-proxy.js";
import type { PeerTraits } from "../../rtps/vendors/peer-traits.js";
import type { EndpointOwner, ParticipantContext } from "../context.js";
import type { ReaderCounters } from "../statistics.js";
import type { ReaderStatusSinks } from "../status-sinks.js";
import { countLost } from "../status-sinks.js";
import type { SubscriberPresentation } from "./subscriber-presentation.js";
import { WriterKeyHashes } from "./writer-key-hashes.js";

/** A data listener is called after this many samples of a large message, while they are still in the CPU's cache. */
const SAMPLES_PER_CALL = 512;
/**
 * Decoding a sample without its arrays first makes it cheaper to filter out, and dearer to accept. So that starts only
 * when this many in a row have failed the filter.
 */
const FILTERED_BEFORE_SKIMMING = 3;

/**
 * Whether the change had a parameter that must be understood and is unknown, so that it says nothing (RTPS 2.5
 * §9.6.2.2.1).
 */
export function isNotUnderstood({ payload, inline }: ReceivedChange): boolean {
  return payload === "none" && inline === undefined;
}

/** Reads payloads as the product of a peer serializes them. */
export function formatOf(codec: PayloadCodec<unknown, unknown>, traits: PeerTraits): PayloadFormat<unknown, unknown> {
  return (traits.product.release === "dcps" ? undefined : codec.inVariant?.(traits)) ?? codec;
}

/** The part of a reader that all its matched writers on one Topic share. */
export interface ReaderState {
  readonly owner: EndpointOwner;
  readonly context: ParticipantContext;
  readonly rtpsReader: StatefulReader;
  readonly codec: PayloadCodec<unknown, unknown>;
  readonly filter: Filter | undefined;
  readonly presentation: SubscriberPresentation | undefined;
  readonly history: ReaderHistory;
  readonly statuses: ReaderStatusSinks;
  readonly counters: ReaderCounters;
  /** Whether a change that finds no room stays unacknowledged, and so holds its writer back. */
  readonly holdsBack: boolean;
  /** Set while the reader of a MultiTopic is full. It then accepts no change on any of its Topics. */
  readonly isPaused: boolean;
  /** The writers whose next change found no room. */
  readonly refused: Set<MatchedWriter>;
  /** Calls the data listener if a call is due, and returns whether it did. */
  callDataListener(): boolean;
}

export type ChangeOutcome = "stored" | "unreadable" | "irrelevant";

/** Takes a writer's changes from its WriterProxy in place of the `MatchedWriter`, and decides when to pass each on. */
export interface MatchedWriterDecorator extends ChangeSink {
  /** Whether it only forwards other writers' changes, and so counts in neither liveliness nor `wait_for_matched`. */
  readonly isRelay: boolean;
  /** Asked before each change is decoded. If it is false, the change is acknowledged and skipped. */
  wants(change: ReceivedChange): boolean;
  /** The writer to which the change is attributed. For a relay, that is the original writer. */
  sourceOf(change: ReceivedChange): WriterInfo;
  /** That writer's number for the change. */
  originOf(change: ReceivedChange): { readonly sn: number };
  onHandled(change: ReceivedChange, outcome: ChangeOutcome): void;
  onQosChanged(): void;
  onClosed(): void;
}

/**
 * One matched writer, as a reader sees it. It decodes and filters the changes that the RTPS WriterProxy has put in
 * order, offers them to the reader's history, and follows the writer's liveliness.
 */
export class MatchedWriter implements ChangeSink {
  readonly proxy: WriterProxy;
  readonly source: WriterInfo;
  /** What the WriterProxy delivers to: the decorator if there is one, and otherwise this. */
  readonly sink: ChangeSink;
  readonly isRelay: boolean;
  /** False where a change may wait on its way to the history. */
  readonly borrows: boolean;
  /** Reads payloads as the writer's product serializes them. */
  readonly format: PayloadFormat<unknown, unknown>;
  readonly #keyHashes: WriterKeyHashes | undefined;
  readonly #reactor: Reactor;
  readonly #lease: Lease | undefined;
  /**
   * The LIFESPAN of another vendor's writer. A `dcps` writer sends it with each sample, so that a change of the policy
   * affects only later writes.
   */
  #announcedLifespan = Infinity;
  readonly #matchedAt: number;
  #rejectedSn = 0;
  #unreadableSn = 0;
  #filteredInARow = 0;
  #hasHistory = false;
  #isClosed = false;

  constructor(
    readonly reader: ReaderState,
    readonly writer: Endpoint<"writer">,
    attributes: MatchedWriterAttributes,
    private readonly decorator?: MatchedWriterDecorator,
  ) {
    this.#reactor = reader.context.reactor;
    this.sink = decorator ?? this;
    this.borrows = !decorator && !reader.presentation;
    this.isRelay = decorator?.isRelay ?? false;
    this.source = new WriterInfo(writer.handle, writer.data.guid);
    this.format = formatOf(reader.codec, writer.peer.traits);
    this.source.format = this.format;
    if (writer.peer.traits.hasOwnKeyHashes) this.#keyHashes = new WriterKeyHashes(reader.history.instances);
    this.source.followsClockSteps = !writer.peer.traits.keepsTimestampsRising;
    this.#matchedAt = this.#reactor.clock.now();
    this.proxy = reader.rtpsReader.matchedWriterAdd(writer.data.guid, attributes, this.sink);
    this.#lease = this.#watchLiveliness();
    this.#applyQos();
    this.#countLiveliness(1, 0);
  }

  get filterVersion(): number | undefined {
    return this.reader.filter?.version;
  }

  get isAlive(): boolean {
    return this.#lease?.alive ?? true;
  }

  /** Whether the writer has matched the reader in turn. One that may send no initial HEARTBEAT is assumed to have. */
  get isMutual(): boolean {
    return !this.proxy.attributes.traits.sendsInitialHeartbeat || this.proxy.lastHistoricalSn !== undefined;
  }

  /** Called when the writer's announcement has changed. */
  onQosChanged(): void {
    this.#applyQos();
    this.decorator?.onQosChanged();
  }

  accept(change: ReceivedChange): boolean {
    const { presentation, isPaused } = this.reader;
    if (!isPaused) return presentation ? presentation.admit(this, change) : this.deliver(change);
    this.reader.refused.add(this);
    return false;
  }

  /** Decodes and stores a change. Returns false if the reader has no room, and wants the change again when it has. */
  deliver(change: ReceivedChange): boolean {
    const { reader } = this;
    const cached = this.decode(change);
    if (!cached) return true;
    let instance = reader.history.instances.withId(cached.id);
    // The listener gets its call before KEEP_LAST evicts an unread sample. It may take samples or delete the reader.
    const evictsUnread = instance && cached.status === 0 && reader.history.wouldEvictUnread(instance);
    const isLongRun = reader.history.store.sampleCount % SAMPLES_PER_CALL === SAMPLES_PER_CALL - 1;
    if ((evictsUnread || isLongRun) && reader.callDataListener()) {
      if (this.#isClosed) return true;
      instance = reader.history.instances.withId(cached.id);
    }
    const rejection = this.store(cached, change, instance);
    return rejection === NOT_REJECTED || !this.reject(change, cached, rejection, reader.holdsBack);
  }

  /** Returns undefined for a change that does not concern this reader, fails its filter, or cannot be read. */
  decode(change: ReceivedChange): CachedSample | undefined {
    const { codec } = this.reader;
    const { decorator } = this;
    if (decorator && !decorator.wants(change)) return undefined;
    const status = change.inline?.status ?? 0;
    const data = this.#read(change, status);
    if (data === undefined) return this.#skip(change);
    const id = codec.instanceKey(data);
    if (this.#keyHashes && change.inline?.keyHash) this.#keyHashes.note(change.inline.keyHash, id);
    const { timestamp } = this.#reactor;
    const source = decorator ? decorator.sourceOf(change) : this.source;
    const cached = newCachedSample(source, id, status, data, change.sec < 0 ? timestamp : change, timestamp);
    cached.sn = decorator ? decorator.originOf(change).sn : change.sn;
    if (change.inline) cached.metadata = metadataOf(change.inline);
    if (status === 0) {
      cached.bytes = change.bytes;
      cached.start = change.start;
      cached.end = change.end;
      cached.memory = borrowedMemoryOf(change.bytes);
      cached.isInPlace = this.#readsInPlace;
    }
    return cached;
  }

  /** Whether the last `decode` of `change` failed, and counted it in SAMPLE_LOST. */
  wasUnreadable({ sn }: ReceivedChange): boolean {
    return sn === this.#unreadableSn;
  }

  /** Adds a decoded change to the history, unless it has expired. Returns the reason if the history rejects it. */
  store(cached: CachedSample, change: ReceivedChange, instance = this.reader.history.instances.withId(cached.id)) {
    const { history, counters } = this.reader;
    const { now } = this.#reactor;
    const expiresAt = this.#expiryOf(cached, change);
    if (expiresAt <= now) countLost(this.reader, 1);
    const rejection = expiresAt <= now ? NOT_REJECTED : history.add(cached, instance, expiresAt, now);
    if (rejection === NOT_REJECTED && cached.status === 0) {
      counters.samples++;
      counters.bytes += change.end - change.start;
    }
    // A change that was held back may be stored after its writer has lost its liveliness.
    if (this.#lease?.alive === false) history.suspendWriter(this.source);
    if (rejection === NOT_REJECTED) this.decorator?.onHandled(change, "stored");
    return rejection;
  }

  /** Raises SAMPLE_REJECTED, once for each change however often it is offered. Returns `willRetry`. */
  reject({ sn }: ReceivedChange, cached: CachedSample, reason: SampleRejectedStatusKind, willRetry: boolean): boolean {
    const { statuses, history, counters } = this.reader;
    if (sn !== this.#rejectedSn) {
      const instance = history.instances.withId(cached.id);
      const latest = { last_reason: reason, last_instance_handle: instance?.handle ?? HANDLE_NIL };
      statuses.rejected.update({ total_count: 1 }, latest, instance);
    }
    if (reason === REJECTED_BY_INSTANCES_LIMIT && history.limits.instances === Infinity) this.#warnOfInstances();
    this.#rejectedSn = sn;
    if (willRetry) this.reader.refused.add(this);
    else counters.drops++;
    return willRetry;
  }

  onLost(count: number): void {
    countLost(this.reader, count);
    // What was written while the writer was unmatched may have ended any of its instances.
    if (!this.#hasHistory) this.reader.history.abandonWriter(this.source);
  }

  onTooLarge(): void {
    const { context, owner, counters } = this.reader;
    counters.discarded++;
    const limit = `network.limits.max_sample_bytes (${context.limits.max_sample_bytes})`;
    context.warn(`${owner.label} drops samples that are larger than ${limit}. Raise the limit.`);
  }

  onLivelinessAsserted(): void {
    this.#lease?.renew(this.#reactor.now);
  }

  onRepairsRequested(count: number): void {
    this.reader.counters.repairs += count;
  }

  onProgress(): void {
    this.reader.presentation?.onProgress();
    if (this.#hasHistory) return;
    this.#hasHistory = this.proxy.hasHistory;
    if (this.#hasHistory) this.source.writesSince = this.#matchedAt;
    if (this.#hasHistory && this.isAlive) this.reader.history.resumeWriter(this.source);
    this.#reactor.soon(this.reader.owner.waiters.check);
  }

  close(): void {
    const { isAlive } = this;
    this.#isClosed = true;
    this.#lease?.close();
    this.#countLiveliness(isAlive ? -1 : 0, isAlive ? 0 : -1);
    this.decorator?.onClosed();
  }

  #skip(change: ReceivedChange): undefined {
    this.decorator?.onHandled(change, this.wasUnreadable(change) ? "unreadable" : "irrelevant");
  }

  #warnOfInstances(): void {
    const { context, owner } = this.reader;
    const limit = `network.limits.max_cache_bytes (${context.limits.max_cache_bytes})`;
    context.warn(
      `${owner.label} rejects new instances, as those it has fill ${limit}. Unregister keys, or raise the limit.`,
    );
  }

  #applyQos(): void {
    const { ownership_strength, deadline, lifespan } = this.writer.data.qos;
    this.source.strength = ownership_strength.value;
    this.source.deadlinePeriod = toMilliseconds(deadline.period);
    if (!this.writer.peer.traits.sendsInlineLifespan) this.#announcedLifespan = toMilliseconds(lifespan.duration);
  }

  /** Returns the sample or, for a dispose or an unregistration, at least its key members. */
  #read(change: ReceivedChange, status: number): unknown {
    const { payload, bytes, start, end, inline } = change;
    const { codec, filter, history } = this.reader;
    try {
      if (payload === "sample" && filter && status === 0) return this.#readIfPasses(change, filter);
      if (payload === "sample") return this.#readSample(bytes, start, end);
      if (status === 0 && !isNotUnderstood(change)) return undefined;
      if (status === 0) return this.#unreadable(change, "It has a parameter that must be understood, and is unknown.");
      if (!codec.keyed) return {};
      if (payload === "key") return this.format.readKey(bytes, start, end);
      const keyHash = inline?.keyHash;
      if (keyHash) return (this.#keyHashes?.instanceWith(keyHash) ?? history.instances.withKeyHash(keyHash))?.key;
      return this.#unreadable(change, "A dispose or unregister has neither a key nor a key hash.");
    } catch (error) {
      if (!(error instanceof DdsError)) throw error;
      return this.#unreadable(change, error.message);
    }
  }

  get #readsInPlace(): boolean {
    return this.borrows && this.reader.history.lends;
  }

  #readSample(bytes: Buffer, start: number, end: number): unknown {
    return this.#readsInPlace ? readInPlace(this.format, bytes, start, end) : this.format.readSample(bytes, start, end);
  }

  #unreadable(change: ReceivedChange, reason: string): undefined {
    const { context, owner, counters } = this.reader;
    this.#unreadableSn = change.sn;
    counters.discarded++;
    countLost(this.reader, 1);
    context.warn(`${owner.label} drops samples that it cannot read. Check that both sides use the same IDL.`, reason);
  }

  #readIfPasses({ bytes, start, end }: ReceivedChange, filter: Filter): unknown {
    const { format } = this;
    const isUnlikely = this.#filteredInARow >= FILTERED_BEFORE_SKIMMING && !filter.readsElements;
    if (
      isUnlikely &&
      format.readSampleWithoutArrays &&
      !filter.matches(format.readSampleWithoutArrays(bytes, start, end))
    )
      return undefined;
    const data = this.#readSample(bytes, start, end);
    const passes = filter.matches(data);
    this.#filteredInARow = passes ? 0 : this.#filteredInARow + 1;
    return passes ? data : undefined;
  }

  #expiryOf(cached: CachedSample, { inline }: ReceivedChange): number {
    const lifespan = inline?.lifespan ? toMilliseconds(inline.lifespan) : this.#announcedLifespan;
    if (lifespan === Infinity || cached.status !== 0) return Infinity;
    const { now } = this.#reactor;
    return timeAfter(now, lifespan - this.reader.history.clockSteps.ageOf(toMilliseconds(cached), now));
  }

  #watchLiveliness(): Lease | undefined {
    if (this.isRelay) return undefined;
    return writerLease(this.writer, this.#reactor, (alive) => {
      this.#countLiveliness(alive ? 1 : -1, alive ? -1 : 1);
      if (!alive) this.reader.history.suspendWriter(this.source);
      else if (this.#hasHistory) this.reader.history.resumeWriter(this.source);
    });
  }

  #countLiveliness(alive_count: number, not_alive_count: number): void {
    if (this.isRelay) return;
    const last_publication_handle = this.writer.handle;
    this.reader.statuses.liveliness.update({ alive_count, not_alive_count }, { last_publication_handle });
  }
}
