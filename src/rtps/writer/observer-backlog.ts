import { SequenceMap } from "../../base/collections/sequence-map.js";
import { type CacheChange, firstSnOf, sizeOf } from "./cache-change.js";
import type { HistoryCache } from "./history-cache.js";
import { BYTES_PER_RECORD } from "./memory-history-cache.js";

/** At 100 MB a second, the default window alone would cover a pause of only 40 ms. */
const WINDOWS = 8;

/**
 * A writer's cache as its reliable observers see it. It also has the changes that they still lack and that the cache
 * has let go. Those count against none of the writer's limits, so they never block it. The oldest are given up.
 */
export class ObserverBacklog implements HistoryCache {
  readonly #changes = new SequenceMap<CacheChange>();
  readonly #maxBytes: number;
  #bytes = 0;
  #keptThrough: number;

  constructor(
    private readonly cache: HistoryCache,
    windowBytes: number,
  ) {
    this.#maxBytes = WINDOWS * windowBytes;
    this.#keptThrough = cache.lastSn;
  }

  get firstSn(): number {
    const { first } = this.#changes;
    return Math.min(this.cache.firstSn, first ? firstSnOf(first) : Infinity);
  }

  get lastSn(): number {
    return this.cache.lastSn;
  }

  get(sn: number): CacheChange | undefined {
    const change = this.from(sn);
    return change && firstSnOf(change) <= sn ? change : undefined;
  }

  from(sn: number): CacheChange | undefined {
    const [cached, kept] = [this.cache.from(sn), this.#changes.from(sn)];
    return kept && (!cached || kept.sn < cached.sn) ? kept : cached;
  }

  /** Call when the changes up to `sn` become sendable, which is before the cache can release them. */
  keepThrough(sn: number): void {
    const { cache } = this;
    for (
      let change = cache.from(this.#keptThrough + 1);
      change && change.sn <= sn;
      change = cache.from(change.sn + 1)
    ) {
      this.#changes.add(change.sn, change);
      this.#bytes += sizeOf(change) + BYTES_PER_RECORD;
      this.#keptThrough = change.sn;
    }
    this.releaseBelow(0);
  }

  releaseBelow(sn: number): void {
    const changes = this.#changes;
    for (let first = changes.first; first && (first.sn < sn || this.#bytes > this.#maxBytes); first = changes.first) {
      changes.delete(first.sn);
      this.#bytes -= sizeOf(first) + BYTES_PER_RECORD;
    }
  }
}
