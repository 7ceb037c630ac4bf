import type { Slot } from "../base/heap.js";
import type { Reactor } from "../base/reactor.js";
import { Schedule } from "../base/timers.js";
import type { Change, Span } from "../rtps/change.js";
import { ChangeLog } from "../rtps/change-log.js";
import { UNREGISTERED } from "../rtps/protocol.js";
import type { CacheLimits } from "./limits.js";
import type { WriterInstance } from "./writer-instances.js";

export interface WrittenChange extends Change {
  bundled: number;
  /** Undefined for the end of a coherent set. */
  readonly instance: WriterInstance | undefined;
  /** `DISPOSED` and `UNREGISTERED` bits, or 0 for a sample. */
  readonly status: number;
  older: WrittenChange | undefined;
  newer: WrittenChange | undefined;
  expiry: Slot<WrittenChange> | undefined;
  /** The change that ends its coherent set. */
  setEnd: WrittenChange | undefined;
}

export interface HistorySettings {
  readonly limits: CacheLimits;
  readonly reliable: boolean;
  readonly durable: boolean;
  readonly windowBytes: number;
}

/** What stands in a change's way. Only `"window"` and `"samples"` pass by themselves, as readers acknowledge. */
export type Obstacle = "window" | "samples" | "samples for good" | "bytes";

/** Applies HISTORY, RESOURCE_LIMITS and LIFESPAN to the changes of one writer. */
export class WriterHistory {
  readonly log: ChangeLog<WrittenChange>;
  /** A greater depth, for a durability service that has yet to fetch the history. It holds up to one window. */
  spareDepth = 0;
  #sampleCount = 0;
  readonly #expiries: Schedule<WrittenChange>;
  /** With nothing to count or keep by instance, samples are bundled. */
  readonly #onlyForwards: boolean;

  constructor(
    private readonly settings: HistorySettings,
    reactor: Reactor,
    onExpired: () => void,
  ) {
    const { depth, samples, samplesPerInstance } = settings.limits;
    this.#onlyForwards = !settings.durable && Math.min(depth, samples, samplesPerInstance) === Infinity;
    this.log = new ChangeLog(settings.durable, settings.windowBytes, (change) => this.#unlink(change));
    this.#expiries = new Schedule(reactor, (change) => {
      this.log.drop(change);
      onExpired();
    });
  }

  /** Drops what may be dropped to let `change` in, and tells what still keeps it out. */
  makeRoomFor({ instance, status }: WrittenChange): Obstacle | undefined {
    const { limits, reliable, windowBytes } = this.settings;
    const { log } = this;
    if (!instance) return undefined;
    if (limits.depth === Infinity && log.unsettledBytes >= windowBytes && reliable) return "window";
    if (status !== 0 || instance.sampleCount >= limits.depth) return undefined;
    if (log.bytes >= limits.bytes) return "bytes";
    if (instance.sampleCount >= limits.samplesPerInstance) return this.#evict(instance.oldest);
    if (this.#sampleCount < limits.samples) return undefined;
    // The latest value of another instance is what KEEP_LAST promises a late joiner, so it is never given up.
    const keepsLatest = limits.depth < Infinity && log.durable;
    if (keepsLatest) return instance.sampleCount > 0 ? this.#evict(instance.oldest) : "samples for good";
    let oldest = log.from(0);
    while (oldest && !(oldest.inHistory && oldest.instance && oldest.status === 0)) oldest = log.from(oldest.sn + 1);
    return this.#evict(oldest);
  }

  add(change: WrittenChange, expiresAt: number): void {
    const { instance, status } = change;
    const { depth } = this.settings.limits;
    if (!this.settings.reliable && depth === Infinity) this.#dropBeyondWindow();
    if (this.#onlyForwards && change.inlineQosBytes === 0) {
      this.log.bundle(change);
      return;
    }
    this.log.add(change);
    if (!instance) {
      change.inHistory = true;
    } else if (status & UNREGISTERED) {
      // Late joiners get nothing of an unregistered instance, which is what bounds a durable writer's memory.
      while (instance.oldest) this.log.withdraw(this.#unlink(instance.oldest));
    } else if (status !== 0 && instance.newest?.status === status && depth < Infinity) {
      this.log.supersede(change);
    } else {
      this.#link(change, instance);
      const kept = this.spareDepth > depth && this.#hasSpareRoom() ? this.spareDepth : depth;
      while (instance.oldest && instance.sampleCount > kept) this.#supersedeThroughSample(instance.oldest);
      if (expiresAt < Infinity) change.expiry = this.#expiries.add(change, expiresAt);
    }
  }

  /** The short way in for a sample with no inline QoS that follows another such. False if it must be added. */
  extendBundle(sample: Span): boolean {
    const { log, settings } = this;
    return log.unsettledBytes < settings.windowBytes && log.bytes < settings.limits.bytes && log.extendBundle(sample);
  }

  close(): void {
    this.#expiries.close();
  }

  #hasSpareRoom(): boolean {
    const { limits, windowBytes } = this.settings;
    return limits.samples === Infinity && this.log.bytes < windowBytes;
  }

  /** RES-4: a best-effort writer never waits. */
  #dropBeyondWindow(): void {
    const { log } = this;
    for (let oldest = log.from(0); oldest && log.unsettledBytes >= this.settings.windowBytes; oldest = log.from(0)) {
      log.drop(oldest);
    }
  }

  /** Evicts the first sample from `from` on, unless a reliable reader may still need it. */
  #evict(from: WrittenChange | undefined): Obstacle | undefined {
    let sample = from;
    while (sample && sample.status !== 0) sample = sample.newer;
    if (!sample || (this.settings.reliable && !this.log.isSettled(sample))) return "samples";
    this.#supersedeThroughSample(sample.instance?.oldest ?? sample);
    return undefined;
  }

  /** Changes of state count against no limit, and leave with the sample that follows them. */
  #supersedeThroughSample(oldest: WrittenChange): void {
    for (let change: WrittenChange | undefined = oldest; change; change = change.instance?.oldest) {
      this.log.supersede(this.#unlink(change));
      if (change.status === 0) return;
    }
  }

  #link(change: WrittenChange, instance: WriterInstance): void {
    change.inHistory = true;
    change.older = instance.newest;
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
    if (change.status === 0) {
      instance.sampleCount--;
      this.#sampleCount--;
    }
    this.#expiries.remove(change.expiry);
    // A set that lacks a member is of no use to a late joiner (PRES-1), and so neither is its end.
    if (change.setEnd && this.log.durable) this.log.withdraw(change.setEnd);
    return change;
  }
}
