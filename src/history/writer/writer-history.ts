import type { HeapEntry } from "../../base/collections/heap.js";
import type { Reactor } from "../../base/reactor.js";
import { Schedule } from "../../base/timers.js";
import { UNREGISTERED } from "../../rtps/messages/constants.js";
import type { CacheChange, Span } from "../../rtps/writer/cache-change.js";
import { MemoryHistoryCache } from "../../rtps/writer/memory-history-cache.js";
import type { CacheLimits } from "../limits.js";
import type { WriterInstance } from "./writer-instances.js";

/** A CacheChange of a DataWriter, with what the HISTORY and LIFESPAN policies need to know of it. */
export interface WrittenChange extends CacheChange {
  coalescedCount: number;
  /** Undefined for the marker that ends a coherent set. */
  readonly instance: WriterInstance | undefined;
  /** `DISPOSED` and `UNREGISTERED` bits, or 0 for a sample. */
  readonly status: number;
  /** Its neighbours among the changes of its instance. */
  older: WrittenChange | undefined;
  newer: WrittenChange | undefined;
  expiry: HeapEntry<WrittenChange> | undefined;
  /** The change that ends its coherent set. */
  setEnd: WrittenChange | undefined;
}

export interface HistorySettings {
  readonly limits: CacheLimits;
  readonly reliable: boolean;
  /** Whether DURABILITY is TRANSIENT_LOCAL or more, so that acknowledged changes are kept for late-joining readers. */
  readonly durable: boolean;
  /** How many bytes may be unacknowledged before a reliable KEEP_ALL writer blocks. */
  readonly windowBytes: number;
  /** How many samples of an instance a durability service is to store. 0 if the data ends with its writer. */
  readonly storageDepth: number;
}

/**
 * Why the history cannot take a change.
 * - `"window"`: `windowBytes` are unacknowledged. Acknowledgements will make room.
 * - `"samples"`: RESOURCE_LIMITS are reached, and the sample to evict is unacknowledged. Its acknowledgement will do.
 * - `"storage"`: RESOURCE_LIMITS are reached until a durability service has stored more.
 * - `"max_samples_unrecoverable"`: `max_samples` is taken up by the latest samples of other instances.
 * - `"bytes"`: the history has reached `max_cache_bytes`.
 */
export type BlockReason = "window" | "samples" | "storage" | "max_samples_unrecoverable" | "bytes";

/** About what an instance's record, its key and its entries in the writer's tables take in memory. */
const BYTES_PER_INSTANCE = 350;

/**
 * Applies HISTORY, RESOURCE_LIMITS and LIFESPAN (DDS 1.4 §2.2.3.18, §2.2.3.19, §2.2.3.16) to one writer's changes.
 * `cache` is the RTPS HistoryCache, ordered by sequence number. This class adds the view by instance.
 *
 * A change in `cache` is in one of three states, and never returns to the first:
 * - In the history (`inHistory`). It is in its instance's list, counts against the limits, and is sent to late joiners.
 * - Withdrawn, because its instance was unregistered. Readers that are matched already still get it, with repairs.
 * - Superseded, because a newer sample has replaced it. It is sent once, and a NACK for it is answered with a GAP.
 * It leaves `cache` when every reader has acknowledged it, unless the writer is durable and it is still in the history.
 * It leaves sooner if its LIFESPAN ends, or if a window's worth of changes that need no repair has piled up.
 *
 * Invariants:
 * - Only samples count against the depth and RESOURCE_LIMITS. A dispose or an unregistration is never blocked by them.
 * - An instance exceeds its depth only while its oldest sample is pinned, or waits for a durability service.
 * - RESOURCE_LIMITS never evict a sample that a reliable writer's readers have not acknowledged. KEEP_LAST does.
 * - A volatile KEEP_ALL writer with no limit on samples needs no lists, so it coalesces its changes instead.
 *
 * The caller asks `makeRoomFor` first, and calls `add` only if nothing blocks the change.
 */
export class WriterHistory {
  readonly cache: MemoryHistoryCache<WrittenChange>;
  /** The last change that a durability service has stored. Later ones are kept for as long as it would keep them. */
  storedThrough: number;
  /**
   * Set once the writer is deleted. That unregisters every instance, but matched readers must still get the history.
   */
  keepsUnregistered = false;
  /**
   * False while changes are held back for readers that have yet to match. Coalesced changes are sized to fit the links
   * of the readers that are matched, and might not fit another's.
   */
  mayCoalesce = true;
  /**
   * The range of samples that KEEP_LAST must not replace. They were written before a change of QoS, for readers that
   * the change will unmatch and that no later sample will reach.
   */
  #pinned: readonly [after: number, through: number] = [0, 0];
  #sampleCount = 0;
  /** How many instances have a change in the history. */
  #instanceCount = 0;
  #lastUnregistrationSn = 0;
  readonly #expiries: Schedule<WrittenChange>;
  /** True if no policy needs to count or keep samples by instance. */
  readonly #isCoalescible: boolean;
  /** How many samples an instance may have, whatever its depth, while no durability service has stored them. */
  readonly #unstoredDepth: number;

  constructor(
    private readonly settings: HistorySettings,
    reactor: Reactor,
    onExpired: () => void,
  ) {
    const { depth, samples, samplesPerInstance } = settings.limits;
    this.storedThrough = settings.storageDepth > 0 ? 0 : Infinity;
    this.#unstoredDepth = samples === Infinity ? Math.min(settings.storageDepth, samplesPerInstance) : 0;
    this.#isCoalescible = !settings.durable && Math.min(depth, samples, samplesPerInstance) === Infinity;
    this.cache = new MemoryHistoryCache(settings.durable, settings.windowBytes, (change) => this.#unlink(change));
    this.#expiries = new Schedule(reactor, (change) => {
      this.cache.drop(change);
      onExpired();
    });
  }

  /** Evicts what the policies allow in order to admit the change. Returns what still blocks it, if anything. */
  makeRoomFor({ instance, status, audience }: WrittenChange): BlockReason | undefined {
    const { limits, reliable } = this.settings;
    const { cache } = this;
    if (!instance) return undefined;
    // The window may be full of changes for another audience, whose readers must not hold this one back.
    if (limits.depth === Infinity && cache.isWindowFull && reliable && !audience) return "window";
    // Under KEEP_LAST, a sample for an instance that is at its depth takes the place of the oldest.
    if (status !== 0 || this.#exceedsDepth(instance, instance.sampleCount + 1)) return undefined;
    if (cache.bytes + this.#instanceCount * BYTES_PER_INSTANCE >= limits.bytes) return "bytes";
    if (instance.sampleCount >= limits.samplesPerInstance) return this.#evict(instance.oldest, instance);
    if (this.#sampleCount < limits.samples) return undefined;
    // A durable KEEP_LAST writer promises late joiners the latest sample of each instance, so it evicts no other's.
    const keepsLatest = limits.depth < Infinity && cache.durable;
    if (keepsLatest && instance.sampleCount > 0) return this.#evict(instance.oldest, instance);
    if (keepsLatest) return this.#lastUnregistrationSn > this.storedThrough ? "storage" : "max_samples_unrecoverable";
    return this.#evict(this.#oldestSample(), instance);
  }

  add(change: WrittenChange, expiresAt: number): void {
    const { instance, status } = change;
    const { reliable, durable, limits } = this.settings;
    if (!reliable && !durable && limits.depth === Infinity) this.#dropBeyondWindow();
    if (this.#isCoalescible && change.inlineQosBytes === 0 && !change.audience && this.mayCoalesce) {
      this.cache.coalesce(change);
      return;
    }
    this.cache.add(change);
    if (!instance) {
      change.inHistory = true;
    } else if (status & UNREGISTERED) {
      this.#lastUnregistrationSn = change.sn;
      if (change.sn > this.storedThrough || this.keepsUnregistered) this.#link(change, instance);
      else this.#withdrawInstance(instance);
    } else if (status !== 0 && instance.newest?.status === status && limits.depth < Infinity) {
      // A repeated dispose tells a late joiner nothing new, and would make the history grow without limit.
      this.cache.supersede(change);
    } else {
      this.#link(change, instance);
      this.#trimToDepth(instance);
      if (expiresAt < Infinity) change.expiry = this.#expiries.add(change, expiresAt);
    }
  }

  /** The fast path for a sample with no inline QoS that follows another. If it returns false, use `add` instead. */
  extendCoalesced(sample: Span): boolean {
    const { cache } = this;
    return !cache.isWindowFull && cache.bytes < this.settings.limits.bytes && cache.extendCoalesced(sample);
  }

  /** Releases what was kept only until a durability service had stored it. */
  noteStored(through: number): void {
    const { cache } = this;
    const from = this.storedThrough + 1;
    this.storedThrough = through;
    for (let change = cache.from(from); change && change.sn <= through; change = cache.from(change.sn + 1)) {
      if (!change.inHistory) continue;
      // Only reliable readers are sent the history, and a best-effort writer matches none.
      if (!this.settings.reliable) cache.withdraw(this.#unlink(change));
      else if (change.instance && change.status & UNREGISTERED) this.#withdrawInstance(change.instance);
      else if (change.instance) this.#trimToDepth(change.instance);
    }
  }

  /** Keeps later samples from replacing those up to `sn`. */
  pinThrough(sn: number): void {
    this.#pinned = [0, sn];
  }

  /**
   * Lets the samples after `sn`, up to `next`, replace those before them. What they do not replace stays pinned while
   * another change of QoS is pending, since the readers that it will unmatch may still lack it.
   */
  unpinThrough(sn: number, next: number): void {
    const { cache } = this;
    const [, through] = this.#pinned;
    this.#pinned = [sn, through];
    for (let change = cache.from(sn + 1); change && change.sn <= next; change = cache.from(change.sn + 1)) {
      if (change.inHistory && change.instance) this.#trimToDepth(change.instance);
    }
    this.#pinned = [0, next === Infinity ? 0 : through];
  }

  close(): void {
    this.#expiries.close();
  }

  /** Whether the instance's oldest sample must go if the instance is to have `count` samples. */
  #exceedsDepth(instance: WriterInstance, count: number): boolean {
    if (count <= this.settings.limits.depth) return false;
    const sn = firstSampleFrom(instance.oldest)?.sn ?? 0;
    const isPinned = sn > this.#pinned[0] && sn <= this.#pinned[1];
    const awaitsStorage = sn > this.storedThrough && count <= this.#unstoredDepth;
    return !isPinned && !awaitsStorage;
  }

  /** The oldest sample in the history, of any instance. */
  #oldestSample(): WrittenChange | undefined {
    const { cache } = this;
    let oldest = cache.from(0);
    while (oldest && !(oldest.inHistory && oldest.instance && oldest.status === 0)) oldest = cache.from(oldest.sn + 1);
    return oldest;
  }

  #trimToDepth(instance: WriterInstance): void {
    while (instance.oldest && this.#exceedsDepth(instance, instance.sampleCount)) {
      this.#supersedeThroughSample(instance.oldest);
    }
  }

  /** Late joiners get nothing of an unregistered instance, which is what bounds a durable writer's memory. */
  #withdrawInstance(instance: WriterInstance): void {
    while (instance.oldest) this.cache.withdraw(this.#unlink(instance.oldest));
  }

  /** A best-effort KEEP_ALL writer never blocks. When its window is full, it drops its oldest changes. */
  #dropBeyondWindow(): void {
    const { cache } = this;
    for (let oldest = cache.from(0); oldest && cache.isWindowFull; oldest = cache.from(0)) cache.drop(oldest);
  }

  /**
   * Evicts the first sample at or after `from`, to make room for a sample of the instance `written`. Refuses if a
   * reader or a durability service still needs that sample.
   */
  #evict(from: WrittenChange | undefined, written: WriterInstance): BlockReason | undefined {
    const sample = firstSampleFrom(from);
    if (!sample || (this.settings.reliable && !this.cache.isAckedByAll(sample))) return "samples";
    const count = (sample.instance?.sampleCount ?? 0) + (sample.instance === written ? 1 : 0);
    if (sample.sn > this.storedThrough && count <= this.settings.storageDepth) return "storage";
    this.#supersedeThroughSample(sample.instance?.oldest ?? sample);
    return undefined;
  }

  /** Supersedes an instance's oldest sample, along with any dispose or unregistration that comes before it. */
  #supersedeThroughSample(oldest: WrittenChange): void {
    for (let change: WrittenChange | undefined = oldest; change; change = change.instance?.oldest) {
      this.cache.supersede(this.#unlink(change));
      if (change.status === 0) return;
    }
  }

  #link(change: WrittenChange, instance: WriterInstance): void {
    change.inHistory = true;
    change.older = instance.newest;
    if (!instance.newest) this.#instanceCount++;
    if (instance.newest) instance.newest.newer = change;
    else instance.oldest = change;
    instance.newest = change;
    if (change.status !== 0) return;
    instance.sampleCount++;
    this.#sampleCount++;
  }

  #unlink(change: WrittenChange): WrittenChange {
    const { instance, older, newer } = change;
    if (!instance) return change;
    if (older) older.newer = newer;
    else instance.oldest = newer;
    if (newer) newer.older = older;
    else instance.newest = older;
    change.older = change.newer = undefined;
    if (!instance.newest) this.#instanceCount--;
    if (change.status === 0) {
      instance.sampleCount--;
      this.#sampleCount--;
    }
    this.#expiries.remove(change.expiry);
    // Readers discard a coherent set that lacks a member (DDS 1.4 §2.2.3.6), so late joiners must not get its end.
    if (change.setEnd && this.cache.durable) this.cache.withdraw(change.setEnd);
    return change;
  }
}

function firstSampleFrom(change: WrittenChange | undefined): WrittenChange | undefined {
  let sample = change;
  while (sample && sample.status !== 0) sample = sample.newer;
  return sample;
}
