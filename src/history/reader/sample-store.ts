import type { Reactor } from "../../base/reactor.js";
import { Schedule, Timer } from "../../base/timers.js";
import type { CachedSample, ReaderInstance } from "./cached-sample.js";
import { compact, compactSizeOf, decodedSizeOf } from "./sample-memory.js";
import {
  ALIVE_INSTANCE_STATE,
  type InstanceStateKind,
  NEW_VIEW_STATE,
  NOT_ALIVE_DISPOSED_INSTANCE_STATE,
  NOT_ALIVE_NO_WRITERS_INSTANCE_STATE,
  NOT_NEW_VIEW_STATE,
  NOT_READ_SAMPLE_STATE,
  READ_SAMPLE_STATE,
  type ViewStateKind,
} from "./states.js";

/** About the memory that a change takes beside its payload, while it waits outside a history, as in a coherent set. */
export const BYTES_PER_RECORD = 400;
/** A sample that stays this long is made compact. Most are taken sooner, and so decoded only once. */
const COMPACT_AFTER_MS = 500;

export interface StateMasks {
  readonly sample: number;
  readonly view: number;
  readonly instance: number;
}

const VIEWS = [NEW_VIEW_STATE, NOT_NEW_VIEW_STATE] as const;
const STATES = [ALIVE_INSTANCE_STATE, NOT_ALIVE_DISPOSED_INSTANCE_STATE, NOT_ALIVE_NO_WRITERS_INSTANCE_STATE] as const;

const CELLS = 10;

/** An index below `CELLS` for each pair of a view state and an instance state. */
function cellOf(view: ViewStateKind, state: InstanceStateKind): number {
  return 2 * state + view - 1;
}

let lastSerial = 0;

/**
 * A reader's samples, in two linked lists in order of arrival: one of all samples, and one for each instance.
 * It counts the samples in each combination of states, so that a ReadCondition is evaluated without a search.
 * It also removes samples whose LIFESPAN has ended (DDS 1.4 §2.2.3.16).
 */
export class SampleStore {
  oldest: CachedSample | undefined;
  oldestUnread: CachedSample | undefined;
  size = 0;
  /** How many samples carry data. */
  sampleCount = 0;
  /** The memory that all samples take once they are compact. */
  bytes = 0;
  /** An upper bound on what the samples that are not yet compact hold beyond that, in decoded data and messages. */
  #newBytes = 0;
  /** An upper bound on the data that queries have decoded again. */
  #queriedBytes = 0;
  #newest: CachedSample | undefined;
  /** While it is in the store, neither it nor any older sample carries data. */
  #noDataThrough: CachedSample | undefined;
  /** The samples up to this `serial` have been made compact. */
  #compactThrough = 0;
  readonly #readCounts = new Int32Array(CELLS);
  readonly #unreadCounts = new Int32Array(CELLS);
  readonly #expiries: Schedule<CachedSample>;
  readonly #compactTimer: Timer;

  constructor(
    private readonly reactor: Reactor,
    private readonly maxBytes: number,
    onExpired: (instance: ReaderInstance) => void,
  ) {
    this.#compactTimer = new Timer(reactor, () => this.#compactNew());
    this.#expiries = new Schedule(reactor, (sample) => {
      const { instance } = sample;
      this.remove(sample);
      if (instance) onExpired(instance);
    });
  }

  /** The most that `compactAll` would free. */
  get releasableBytes(): number {
    return this.#newBytes + this.#queriedBytes;
  }

  /** The oldest sample that carries data. */
  get oldestWithData(): CachedSample | undefined {
    let sample = this.#noDataThrough?.instance ? this.#noDataThrough : this.oldest;
    for (; sample && sample.status !== 0; sample = sample.newer) this.#noDataThrough = sample;
    return sample;
  }

  count(masks: StateMasks): number {
    let count = 0;
    for (const view of VIEWS) {
      for (const state of STATES) {
        if (!(masks.view & view && masks.instance & state)) continue;
        if (masks.sample & READ_SAMPLE_STATE) count += this.#readCounts[cellOf(view, state)] ?? 0;
        if (masks.sample & NOT_READ_SAMPLE_STATE) count += this.#unreadCounts[cellOf(view, state)] ?? 0;
      }
    }
    return count;
  }

  append(sample: CachedSample, instance: ReaderInstance, expiresAt: number): void {
    sample.instance = instance;
    sample.serial = ++lastSerial;
    sample.disposedGeneration = instance.disposedGeneration;
    sample.noWritersGeneration = instance.noWritersGeneration;
    sample.older = this.#newest;
    sample.memory?.retain();
    const { bytes } = sample;
    if (typeof bytes === "object") {
      this.#newBytes += decodedSizeOf(sample) + (bytes === this.#newest?.bytes ? 0 : bytes.buffer.byteLength);
    }
    if (this.#newest) this.#newest.newer = sample;
    else this.oldest = sample;
    this.#newest = sample;
    this.oldestUnread ??= sample;
    sample.olderOfInstance = instance.newest;
    if (instance.newest) instance.newest.newerOfInstance = sample;
    else instance.oldest = sample;
    instance.newest = sample;
    this.#account(sample, instance, 1);
    if (expiresAt < Infinity) sample.expiry = this.#expiries.add(sample, expiresAt);
    if (!this.#compactTimer.isSet) this.#compactTimer.set(this.reactor.now + COMPACT_AFTER_MS);
  }

  remove(sample: CachedSample): void {
    const { instance, older, newer, olderOfInstance, newerOfInstance } = sample;
    if (!instance) return;
    if (sample === this.oldestUnread) this.#findUnreadAfter(sample);
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.#newest = older;
    if (olderOfInstance) olderOfInstance.newerOfInstance = newerOfInstance;
    else instance.oldest = newerOfInstance;
    if (newerOfInstance) newerOfInstance.olderOfInstance = olderOfInstance;
    else instance.newest = olderOfInstance;
    this.#account(sample, instance, -1);
    this.release(sample);
    if (this.size === 0) this.#newBytes = this.#queriedBytes = 0;
  }

  /** Forgets every sample at once. The caller must first `release` each, and gives the instances that had any. */
  clear(instances: readonly ReaderInstance[]): void {
    for (const instance of instances) {
      instance.oldest = instance.newest = undefined;
      instance.readCount = instance.unreadCount = instance.sampleCount = 0;
    }
    this.oldest = this.oldestUnread = this.#newest = undefined;
    this.size = this.sampleCount = this.bytes = this.#newBytes = this.#queriedBytes = 0;
    for (let cell = 0; cell < CELLS; cell++) this.#readCounts[cell] = this.#unreadCounts[cell] = 0;
  }

  /** Cuts a removed sample's ties to the store. */
  release(sample: CachedSample): void {
    if (sample.expiry) this.#expiries.remove(sample.expiry);
    sample.memory?.release();
    // A removed sample in V8's old generation would otherwise keep all later samples from being collected.
    sample.instance = sample.newer = sample.newerOfInstance = undefined;
  }

  markRead(sample: CachedSample, instance: ReaderInstance): void {
    if (sample.isRead) return;
    if (sample === this.oldestUnread) this.#findUnreadAfter(sample);
    this.#account(sample, instance, -1);
    sample.isRead = true;
    this.#account(sample, instance, 1);
  }

  setStates(instance: ReaderInstance, view: ViewStateKind, state: InstanceStateKind): void {
    const [from, to] = [cellOf(instance.view, instance.state), cellOf(view, state)];
    add(this.#readCounts, from, -instance.readCount);
    add(this.#readCounts, to, instance.readCount);
    add(this.#unreadCounts, from, -instance.unreadCount);
    add(this.#unreadCounts, to, instance.unreadCount);
    instance.view = view;
    instance.state = state;
  }

  /** Call before reading. The timer may be late, and an expired sample must never be returned. */
  dropExpired(): void {
    if (!this.#expiries.isEmpty) this.#expiries.runUntil(this.reactor.clock.now());
  }

  /** Keeps the data that a query has decoded for the next query, unless the history would be over half full. */
  keepDecoded(sample: CachedSample, data: unknown): void {
    const size = decodedSizeOf(sample);
    if (2 * (this.bytes + this.releasableBytes + size) > this.maxBytes) return;
    this.#queriedBytes += size;
    sample.data = data;
  }

  compactAll(): void {
    if (this.#queriedBytes > 0) this.#compactThrough = this.#queriedBytes = 0;
    this.#compactNew();
  }

  close(): void {
    for (let sample = this.oldest; sample; sample = sample.newer) {
      sample.memory?.release();
      sample.memory = undefined;
    }
    this.#expiries.close();
    this.#compactTimer.cancel();
  }

  #account(sample: CachedSample, instance: ReaderInstance, change: number): void {
    add(sample.isRead ? this.#readCounts : this.#unreadCounts, cellOf(instance.view, instance.state), change);
    if (sample.isRead) instance.readCount += change;
    else instance.unreadCount += change;
    this.bytes += change * compactSizeOf(sample);
    this.size += change;
    if (sample.status !== 0) return;
    instance.sampleCount += change;
    this.sampleCount += change;
  }

  #findUnreadAfter(sample: CachedSample): void {
    let next = sample.newer;
    while (next?.isRead) next = next.newer;
    this.oldestUnread = next;
  }

  #compactNew(): void {
    for (let sample = this.#newest; sample && sample.serial > this.#compactThrough; sample = sample.older) {
      const { memory } = sample;
      compact(sample);
      memory?.release();
    }
    this.#compactThrough = lastSerial;
    this.#newBytes = 0;
  }
}

function add(counts: Int32Array, cell: number, change: number): void {
  counts[cell] = (counts[cell] ?? 0) + change;
}
