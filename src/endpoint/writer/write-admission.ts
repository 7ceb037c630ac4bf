import { DdsError, RETCODE_OUT_OF_RESOURCES, RETCODE_TIMEOUT } from "../../base/errors.js";
import type { Reactor } from "../../base/reactor.js";
import { formatDuration, toMilliseconds } from "../../base/time.js";
import { Timer } from "../../base/timers.js";
import { cacheLimits } from "../../history/limits.js";
import { type BlockReason, WriterHistory, type WrittenChange } from "../../history/writer/writer-history.js";
import type { DataWriterQos } from "../../qos/entity-qos.js";
import { RELIABLE_RELIABILITY_QOS, VOLATILE_DURABILITY_QOS } from "../../qos/policies.js";
import type { EntityId } from "../../rtps/messages/guid.js";
import { CHANGE_HEADER_BYTES, type Span, sizeOf } from "../../rtps/writer/cache-change.js";
import { BATCH_BYTES } from "../../rtps/writer/change-encoder.js";
import type { MemoryHistoryCache } from "../../rtps/writer/memory-history-cache.js";
import { StatefulWriter } from "../../rtps/writer/stateful-writer.js";
import type { EndpointOwner } from "../context.js";
import type { Statistics } from "../statistics.js";
import { type BlockedWrite, BlockedWrites } from "./blocked-writes.js";
import { DirectedChanges } from "./directed-changes.js";
import type { PublisherPresentation } from "./publisher-presentation.js";

const RESOLVED = Promise.resolve();
/** Changes are held for half of the LATENCY_BUDGET, up to this. Holding them longer would save few messages. */
const MAX_HOLD_MS = 100;
/** How many send windows' worth of writes may be blocked at once. */
const MAX_BLOCKED_WINDOWS = 16;
/** For `Reactor.pace`, a sample is one unit of work, and one more for each this many bytes. */
const BYTES_PER_UNIT_OF_WORK = 4096;

/** What a writer keeps for its `AckBarrier`. */
export interface BarrierStorage {
  /** How many samples of each instance stay in the history until the barrier has acknowledged them. */
  readonly depth: number;
  /** How errors name what stores the samples, after the word "no". */
  readonly name: string;
}

export interface WriteAdmissionSettings {
  readonly id: EntityId;
  readonly qos: DataWriterQos;
  readonly presentation: PublisherPresentation;
  /** Undefined for a writer that has no `AckBarrier`. */
  readonly storage: BarrierStorage | undefined;
}

/**
 * Admits a writer's changes to its history, or blocks them until there is room, and has them sent in batches.
 *
 * A change goes through these states, and can skip the first:
 * - Blocked: the history has no room. It fails after `max_blocking_time`, or at once if waiting cannot help.
 * - Admitted: it is in the history, and its `write` has resolved. It waits for others to share its message.
 * - Sendable: `flush` has released it to the StatefulWriter. That happens at the end of the turn, after half of the
 *   LATENCY_BUDGET, or when a batch is full. A suspended publisher or `holdAfter` puts it off.
 *
 * Invariants:
 * - Changes are admitted in the order of their calls: while one is blocked, every later one is blocked too.
 * - A blocked change is already encoded with its sequence number, so `nextSn` counts the blocked ones.
 * - Blocked changes fail together, and their effects on the writer's instances are undone.
 * - Their sequence numbers are then used again, unless PRESENTATION lets other changes refer to them.
 */
export class WriteAdmission {
  readonly writer: StatefulWriter<MemoryHistoryCache<WrittenChange>>;
  readonly history: WriterHistory;
  readonly blocked: BlockedWrites;
  readonly reliable: boolean;
  /** Called after readers or blocked writes have made progress. */
  onProgress: () => void = () => {};
  /** Called after blocked writes have failed, which frees their sequence numbers. */
  onFailure: () => void = () => {};
  /** The publisher's, until the writer is deleted. */
  presentation: PublisherPresentation;
  readonly #label: string;
  readonly #storage: BarrierStorage | undefined;
  readonly #reactor: Reactor;
  readonly #holdTimer: Timer;
  #directed: DirectedChanges | undefined;
  #holdMs = 0;
  #heldAfter = Infinity;
  #unflushedBytes = 0;
  #samples = 0;
  #payloadBytes = 0;
  #blockReason: BlockReason = "window";

  constructor({ context, label }: EndpointOwner, { id, qos, presentation, storage }: WriteAdmissionSettings) {
    const { reactor, limits } = context;
    const { kind, max_blocking_time } = qos.reliability;
    this.presentation = presentation;
    this.#label = label;
    this.#storage = storage;
    this.#reactor = reactor;
    this.reliable = kind === RELIABLE_RELIABILITY_QOS;
    const settings = {
      limits: cacheLimits(qos, limits.max_cache_bytes),
      reliable: this.reliable,
      // Only reliable readers get earlier changes. A best-effort writer has none, apart from its barrier's.
      durable: storage !== undefined || (this.reliable && qos.durability.kind !== VOLATILE_DURABILITY_QOS),
      storageDepth: storage?.depth ?? 0,
      windowBytes: limits.send_window_bytes,
    };
    this.history = new WriterHistory(settings, reactor, () => this.writer.onProgress());
    this.writer = new StatefulWriter(id, this.history.cache, 0, reactor, () => this.#admitBlocked());
    this.writer.sendableThrough = () => (this.presentation.suspensions > 0 ? this.writer.sendableSn : this.#heldAfter);
    this.#holdTimer = new Timer(reactor, this.flush);
    this.blocked = new BlockedWrites(
      reactor.clock,
      toMilliseconds(max_blocking_time),
      MAX_BLOCKED_WINDOWS * settings.windowBytes,
      () => {
        const cause = `${label} waited ${formatDuration(max_blocking_time)} for room: ${this.#explainBlock()}`;
        this.failBlocked(new DdsError(RETCODE_TIMEOUT, `${cause}, or raise reliability.max_blocking_time.`));
      },
    );
    this.setQos(qos);
  }

  /** The sequence number of the next change. */
  get nextSn(): number {
    return this.writer.cache.lastSn + this.blocked.size + 1;
  }

  /** The last sequence number that is historical data for a reader which matches now. */
  get lastHistoricalSn(): number {
    return Math.min(this.writer.cache.lastSn, this.#heldAfter);
  }

  get statistics(): Statistics {
    const { writer } = this;
    const backlog = writer.cache.lastSn - Math.min(writer.acknowledged, this.history.storedThrough) + this.blocked.size;
    return {
      samples: this.#samples,
      bytes: this.#payloadBytes,
      repairs: writer.counters.repairs,
      drops: writer.cache.dropped,
      backlog,
    };
  }

  setQos({ latency_budget, transport_priority }: DataWriterQos): void {
    this.#holdMs = Math.min(toMilliseconds(latency_budget.duration) / 2, MAX_HOLD_MS);
    this.writer.setPriority(transport_priority.value);
  }

  /** Resolves once the change is in the history. If it can never be, this calls `undo` and throws. */
  submit(change: WrittenChange, expiresAt: number, undo: (() => void) | undefined): Promise<void> {
    if (this.blocked.size > 0 || !this.#hasRoomFor(change)) return this.#block({ change, expiresAt, undo });
    this.add(change, expiresAt);
    return this.#reactor.pace(1 + Math.floor(sizeOf(change) / BYTES_PER_UNIT_OF_WORK)) ?? RESOLVED;
  }

  /** The fast path of `submit`, for a sample that can be coalesced with the last change. Undefined if it cannot be. */
  submitCoalesced(sample: Span): Promise<void> | undefined {
    if (this.blocked.size > 0 || !this.history.extendCoalesced(sample)) return undefined;
    const size = sample.end - sample.start;
    this.#unflushedBytes += size;
    this.#samples++;
    this.#payloadBytes += size - CHANGE_HEADER_BYTES;
    return this.#reactor.pace(1) ?? RESOLVED;
  }

  /** Adds a change whether or not there is room. No write may be blocked. */
  add(change: WrittenChange, expiresAt: number): void {
    const isFirstOfBatch = this.#unflushedBytes === 0;
    this.history.add(change, expiresAt);
    this.#unflushedBytes += sizeOf(change);
    if (change.status === 0 && change.instance) {
      this.#samples++;
      this.#payloadBytes += sizeOf(change) - CHANGE_HEADER_BYTES - change.inlineQosBytes;
    }
    if (this.#unflushedBytes >= BATCH_BYTES) this.sendNow();
    else if (isFirstOfBatch && this.#holdMs === 0) this.#reactor.soon(this.flush);
    else if (isFirstOfBatch) this.#holdTimer.set(this.#reactor.clock.now() + this.#holdMs);
  }

  /** Releases the admitted changes for sending at the end of the turn. */
  readonly flush = () => {
    if (this.presentation.suspensions > 0) return;
    this.#unflushedBytes = 0;
    this.#holdTimer.cancel();
    this.writer.releaseForSending();
  };

  /** Sends the changes up to `sn`, and holds later ones until this is called again. */
  holdAfter(sn: number): void {
    this.#heldAfter = sn;
    this.history.mayCoalesce = sn === Infinity;
    this.writer.cache.endCoalescing();
    this.flushAndHeartbeat();
  }

  sendNow(): void {
    this.flush();
    this.#reactor.sendNow();
  }

  /** Flushes, and sends a HEARTBEAT so that readers acknowledge without delay. */
  flushAndHeartbeat(): void {
    this.flush();
    this.writer.requestAckNacks();
  }

  /** Rejects every blocked write. Returns how many of them were samples. */
  failBlocked(error: DdsError): number {
    const failed = this.blocked.failAll(error);
    // Other changes may refer to these sequence numbers. Left unused they become a GAP, and no reader shows a coherent
    // set that has one.
    if (this.presentation.isPresenting) this.writer.cache.lastSn += failed.length;
    this.onFailure();
    this.flushAndHeartbeat();
    this.#reactor.soon(this.writer.releaseAcknowledged);
    return failed.filter(({ status, instance }) => status === 0 && instance).length;
  }

  /** Discards the changes that a suspended publisher still holds, when their writer is deleted. */
  dropUnsent(error: DdsError): void {
    const { cache, sendableSn } = this.writer;
    this.failBlocked(error);
    for (let change = cache.from(sendableSn + 1); change; change = cache.from(change.sn + 1)) cache.drop(change);
  }

  close(): void {
    this.history.close();
    this.#holdTimer.cancel();
  }

  #hasRoomFor(change: WrittenChange): boolean {
    if (change.audience) {
      this.writer.hasAudiences = true;
      this.#directed ??= new DirectedChanges(this.writer);
      this.#directed.sweepIfDue();
    }
    if (!this.history.makeRoomFor(change)) return true;
    this.sendNow();
    this.#directed?.sweep();
    this.writer.cache.dropped += this.writer.skipSlowBestEffortReaders();
    const reason = this.history.makeRoomFor(change);
    this.#blockReason = reason ?? this.#blockReason;
    return !reason;
  }

  #block(write: BlockedWrite): Promise<void> {
    try {
      if (write.change.instance) this.blocked.checkRoom(this.#label);
      if (this.blocked.size === 0 && this.#isWaitingUseless()) throw this.#outOfResources();
    } catch (error) {
      write.undo?.();
      throw error;
    }
    if (this.blocked.size === 0) this.flushAndHeartbeat();
    return this.blocked.add(write);
  }

  /** If acknowledgements would free nothing, a write fails at once with OUT_OF_RESOURCES (DDS 1.4 §2.2.2.4.2.11). */
  #isWaitingUseless(): boolean {
    return (
      this.#blockReason === "max_samples_unrecoverable" || (this.#blockReason === "bytes" && this.writer.cache.durable)
    );
  }

  #explainBlock(): string {
    const explanations: Record<BlockReason, string> = {
      window: "a reliable reader has not acknowledged a whole send window. Let readers take faster",
      samples: "resource_limits are reached, and a reliable reader has not acknowledged. Raise the limits",
      storage: `resource_limits are reached, and no ${this.#storage?.name} has stored the samples. Run one, raise the limits`,
      max_samples_unrecoverable:
        "resource_limits.max_samples is taken up by other instances. Unregister one, or raise the limit",
      bytes: "its history has reached network.limits.max_cache_bytes. Unregister instances, or raise the limit",
    };
    return explanations[this.#blockReason];
  }

  #outOfResources(): DdsError {
    const isUnstored = this.history.storedThrough < this.writer.cache.lastSn;
    const hint = isUnstored ? ` It also keeps what no ${this.#storage?.name} has stored yet.` : "";
    return new DdsError(RETCODE_OUT_OF_RESOURCES, `${this.#label} has no room: ${this.#explainBlock()}.${hint}`);
  }

  #admitBlocked(): void {
    const { size } = this.blocked;
    this.blocked.release(({ change, expiresAt }) => {
      const hasRoom = this.#hasRoomFor(change);
      if (hasRoom) this.add(change, expiresAt);
      return hasRoom;
    });
    if (this.blocked.size > 0 && this.#isWaitingUseless()) this.failBlocked(this.#outOfResources());
    else if (this.blocked.size > 0 && this.blocked.size < size) this.flushAndHeartbeat();
    this.onProgress();
  }
}
