import type { SharedMemory } from "../../base/network.js";
import type { Reactor } from "../../base/reactor.js";
import { type FlowController, PROTOCOL_PRIORITY } from "../flow/flow-controller.js";
import type { EntityId, Guid } from "../messages/guid.js";
import { DIRECTED_HEADER_BYTES } from "../messages/message-builder.js";
import type { GroupWriter } from "../multicast/group-member.js";
import { WriterGroups } from "../multicast/writer-groups.js";
import type { Reclaimable } from "./batch-pool.js";
import type { HistoryCache } from "./history-cache.js";
import { ObserverBacklog } from "./observer-backlog.js";
import { ReaderProxy, type ReaderProxyAttributes } from "./reader-proxy.js";
import type { RtpsWriter } from "./rtps-writer.js";

/** Whether the writer must keep each change until this reader has acknowledged it. */
export function isRequired({ attributes }: ReaderProxy): boolean {
  return attributes.reliable && !attributes.isObserver;
}

const isNotObserver = ({ attributes }: ReaderProxy) => !attributes.isObserver;
const isReliableObserver = ({ attributes }: Pick<ReaderProxy, "attributes">) =>
  attributes.reliable && attributes.isObserver === true;
const isAny = () => true;

/**
 * The RTPS StatefulWriter (RTPS 2.5 §8.4.7.4): a HistoryCache, and a `ReaderProxy` for each matched reader. The proxies
 * send the changes and answer ACKNACKs. This class releases the changes that no proxy needs any more.
 *
 * The owner makes each change (`new_change`), adds it to `cache`, and calls `releaseForSending` when a batch is ready.
 */
export class StatefulWriter<Cache extends HistoryCache = HistoryCache> implements RtpsWriter, GroupWriter {
  /** The last change that the proxies may send. */
  sendableSn = 0;
  readonly counters = { repairs: 0 };
  readonly matchedReaders = new Map<Guid, ReaderProxy>();
  /** Set once a reader is ignored. That reader still listens, and would take any DATA that has no reader id. */
  namesEveryReader = false;
  /** Set before the first change with an audience is added. */
  hasAudiences = false;
  /** Changes up to this may still be in a socket: a reader was unmatched before it acknowledged them. */
  #unreclaimableThroughSn = 0;
  /** Holds back the changes after the one that it gives, while the publisher is suspended or a change of QoS waits. */
  sendableThrough: () => number = () => Infinity;
  /** How many matched readers are on each link. */
  readonly #readerCounts = new Map<FlowController, number>();
  /** It exists while a reliable observer is matched. */
  #observerBacklog: ObserverBacklog | undefined;
  #groups: WriterGroups | undefined;

  constructor(
    readonly id: EntityId,
    readonly cache: Cache,
    public priority: number,
    private readonly reactor: Reactor,
    /** Called after readers have acknowledged or been sent more, or have been unmatched. */
    private readonly afterProgress?: () => void,
  ) {}

  /** The last change that every reliable reader has acknowledged, apart from observers. */
  get acknowledged(): number {
    return this.#neededFrom(isRequired, this.cache.lastSn + 1) - 1;
  }

  /** The changes whose buffers may be reused. An acknowledgement over a socket shows that the bytes were copied. */
  get reclaimable(): Reclaimable {
    let memory: SharedMemory | undefined;
    for (const reader of this.matchedReaders.values()) {
      const { link } = reader.attributes.flow;
      const mayHold = !link.memory && (!isRequired(reader) || link.traits.isInProcess);
      if (mayHold) return { after: Infinity, through: this.cache.firstSn - 1, memory: undefined };
      memory ??= link.memory;
    }
    const through = this.#neededFrom(isAny, this.cache.firstSn) - 1;
    return { after: this.#unreclaimableThroughSn, through, memory };
  }

  /** Lets the changes that are now in the cache be sent. */
  releaseForSending(): void {
    this.cache.endCoalescing?.();
    this.sendableSn = Math.min(this.cache.lastSn, this.sendableThrough());
    this.#observerBacklog?.keepThrough(this.sendableSn);
    for (const reader of this.matchedReaders.values()) reader.wake();
    if (this.matchedReaders.size === 0) this.cache.releaseBelow?.(this.sendableSn + 1);
  }

  setPriority(priority: number): void {
    if (priority === this.priority) return;
    this.priority = priority;
    for (const reader of this.matchedReaders.values()) reader.onPriorityChanged();
  }

  requestAckNacks(): void {
    for (const reader of this.matchedReaders.values()) reader.requestAckNack();
  }

  /**
   * Releases the changes that only best-effort readers and observers still need. Returns how many of them the
   * best-effort readers lose.
   */
  skipSlowBestEffortReaders(): number {
    const sn = this.#neededFrom(isRequired, this.sendableSn + 1);
    const skipped = sn - this.#neededFrom(isNotObserver, sn);
    for (const reader of this.matchedReaders.values()) reader.skipBelow(sn);
    this.cache.releaseBelow?.(sn);
    return skipped;
  }

  matchedReaderAdd(guid: Guid, attributes: ReaderProxyAttributes): ReaderProxy {
    this.cache.endCoalescing?.(attributes.flow.link.traits.maxMessageBytes - DIRECTED_HEADER_BYTES);
    this.#readerCounts.set(attributes.flow, (this.#readerCounts.get(attributes.flow) ?? 0) + 1);
    const reader = new ReaderProxy(this, this.#cacheFor(attributes), guid, attributes, this.reactor);
    this.matchedReaders.set(guid, reader);
    return reader;
  }

  matchedReaderRemove(guid: Guid): void {
    const reader = this.matchedReaders.get(guid);
    if (!reader) return;
    const { flow } = reader.attributes;
    const others = (this.#readerCounts.get(flow) ?? 1) - 1;
    if (others > 0) this.#readerCounts.set(flow, others);
    else this.#readerCounts.delete(flow);
    this.matchedReaders.delete(guid);
    if (this.#observerBacklog && ![...this.matchedReaders.values()].some(isReliableObserver))
      this.#observerBacklog = undefined;
    this.#unreclaimableThroughSn = this.cache.lastSn;
    reader.close();
    this.onProgress();
  }

  isOnlyReaderOn(flow: FlowController): boolean {
    return !this.namesEveryReader && this.#readerCounts.get(flow) === 1;
  }

  onSentByUdp(wireBytes: number): void {
    if (this.#readerCounts.size < 2 || this.priority === PROTOCOL_PRIORITY) return;
    this.#groups ??= new WriterGroups(this, this.matchedReaders, this.reactor);
    this.#groups.noteSent(wireBytes);
  }

  onProgress(): void {
    this.reactor.soon(this.releaseAcknowledged);
  }

  /** Releases the changes that no reader needs. If the window is still full, observers are left to their backlog. */
  readonly releaseAcknowledged = () => {
    this.cache.releaseBelow?.(this.#neededFrom(isAny, this.sendableSn + 1));
    if (this.cache.isWindowFull) this.cache.releaseBelow?.(this.#neededFrom(isNotObserver, this.sendableSn + 1));
    this.#observerBacklog?.releaseBelow(this.#neededFrom(isReliableObserver, this.sendableSn + 1));
    this.afterProgress?.();
  };

  #cacheFor(attributes: ReaderProxyAttributes): HistoryCache {
    const { cache } = this;
    if (!cache.windowBytes || !isReliableObserver({ attributes })) return cache;
    this.#observerBacklog ??= new ObserverBacklog(cache, cache.windowBytes);
    return this.#observerBacklog;
  }

  /** The first change that is needed by any reader for which `counts` is true. */
  #neededFrom(counts: (reader: ReaderProxy) => boolean, atMost: number): number {
    let sn = atMost;
    for (const reader of this.matchedReaders.values()) {
      if (counts(reader)) sn = Math.min(sn, reader.neededFrom);
    }
    return sn;
  }
}
