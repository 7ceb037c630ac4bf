import { Queue } from "../../base/collections/queue.js";
import { SequenceMap } from "../../base/collections/sequence-map.js";
import { detach } from "../../base/detach.js";
import { type CacheChange, firstSnOf, type Span, sizeOf } from "./cache-change.js";
import type { HistoryCache } from "./history-cache.js";

/** Coalesced changes are repaired together, so a larger record would cost more than it saves. */
const MAX_COALESCED_BYTES = 16 * 1024;
/** About what a change's record and the object for its bytes take in memory. */
export const BYTES_PER_RECORD = 350;

/**
 * The HistoryCache of a DataWriter or a built-in writer. A change is released once no matched reader needs it.
 * It is then removed, unless the cache is durable and the change is still in the history.
 */
export class MemoryHistoryCache<C extends CacheChange = CacheChange> implements HistoryCache<C> {
  lastSn = 0;
  /** The size of the changes that are not yet released. */
  unacknowledgedBytes = 0;
  /** The memory that the changes take, with their records. */
  bytes = 0;
  /** How many changes were removed before every reader had them. */
  dropped = 0;
  readonly #changes = new SequenceMap<C>();
  /** The superseded changes that are not yet released, oldest first. They may take up to `windowBytes`. */
  readonly #superseded = new Queue<C>();
  #supersededBytes = 0;
  #releasedBelow = 1;
  #detachedBelow = 1;
  /** The last record, while further changes may be coalesced with it. */
  #openRecord: C | undefined;
  #maxCoalescedBytes = MAX_COALESCED_BYTES;

  constructor(
    readonly durable: boolean,
    readonly windowBytes: number,
    /** Called for a change that is removed while it is still in the history. */
    private readonly onRemoved?: (change: C) => void,
  ) {}

  get firstSn(): number {
    const { first } = this.#changes;
    return first ? firstSnOf(first) : this.lastSn + 1;
  }

  get isWindowFull(): boolean {
    return this.unacknowledgedBytes >= this.windowBytes;
  }

  get(sn: number): C | undefined {
    const change = this.from(sn);
    return change && firstSnOf(change) <= sn ? change : undefined;
  }

  from(sn: number): C | undefined {
    return this.#changes.from(sn);
  }

  /**
   * The standard's `is_acked_by_all`. For a best-effort reader, having been sent the change counts as acknowledging it.
   */
  isAckedByAll(change: C): boolean {
    return change.sn < this.#releasedBelow;
  }

  add(change: C): void {
    const size = sizeOf(change);
    this.lastSn = change.sn;
    this.#changes.add(change.sn, change);
    this.bytes += size + BYTES_PER_RECORD;
    this.unacknowledgedBytes += size;
    this.#openRecord = undefined;
  }

  /**
   * Adds a change that no policy needs to tell from its neighbours, in one record with them if possible. A window of
   * small samples then takes far fewer records, each of which the garbage collector would have to copy.
   */
  coalesce(change: C): void {
    if (this.extendCoalesced(change)) return;
    this.add(change);
    this.#openRecord = change;
  }

  /** Adds the next change to the open record. Returns false if there is none, or the change does not fit it. */
  extendCoalesced({ bytes, start, end }: Span): boolean {
    const open = this.#openRecord;
    const isAdjacent = open !== undefined && open.bytes === bytes && open.end === start;
    if (!isAdjacent || end - open.start > this.#maxCoalescedBytes) return false;
    open.coalescedCount = (open.coalescedCount ?? 0) + 1;
    open.end = end;
    open.sn = ++this.lastSn;
    this.#changes.renumberLast(open.sn);
    this.bytes += end - start;
    this.unacknowledgedBytes += end - start;
    return true;
  }

  /** Call before anything comes to depend on `lastSn` being the end of a record. */
  endCoalescing(maxBytes = Infinity): void {
    this.#openRecord = undefined;
    this.#maxCoalescedBytes = Math.min(this.#maxCoalescedBytes, maxBytes);
  }

  releaseBelow(sn: number): void {
    if (sn <= this.#releasedBelow) return;
    for (let change = this.from(this.#releasedBelow); change && change.sn < sn; change = this.from(change.sn + 1)) {
      if (this.durable && change.inHistory) this.unacknowledgedBytes -= sizeOf(change);
      else this.remove(change);
    }
    this.#releasedBelow = sn;
    while (this.#superseded.first && this.#superseded.first.sn < sn) this.#dropOldestSuperseded();
    if (this.durable) this.#detachBelow(sn);
  }

  /** Takes a change out of the history. Readers that are matched already are still sent it, with repairs. */
  withdraw(change: C): void {
    change.inHistory = false;
    if (this.isAckedByAll(change)) this.remove(change);
  }

  /** Takes a change out of the history, and stops repairing it. */
  supersede(change: C): void {
    this.withdraw(change);
    if (this.isAckedByAll(change)) return;
    change.superseded = true;
    this.#superseded.push(change);
    this.#supersededBytes += sizeOf(change);
    while (this.#supersededBytes > this.windowBytes) {
      this.#detachBelow(this.#dropOldestSuperseded());
      this.dropped++;
    }
  }

  /** Removes a change even if readers still need it, and counts it in `dropped` if they do. */
  drop(change: C): void {
    if (!this.isAckedByAll(change)) this.dropped += 1 + (change.coalescedCount ?? 0);
    this.remove(change);
  }

  remove(change: C): void {
    if (this.get(change.sn) !== change) return;
    const size = sizeOf(change);
    this.#changes.delete(change.sn);
    if (change === this.#openRecord) this.endCoalescing();
    this.bytes -= size + BYTES_PER_RECORD;
    if (!this.isAckedByAll(change)) this.unacknowledgedBytes -= size;
    if (!change.inHistory) return;
    change.inHistory = false;
    this.onRemoved?.(change);
  }

  #dropOldestSuperseded(): number {
    const change = this.#superseded.shift();
    if (!change) return 0;
    this.#supersededBytes -= sizeOf(change);
    this.remove(change);
    return change.sn;
  }

  /** Copies the changes that stay out of their batches, so that none of them keeps a whole batch in memory. */
  #detachBelow(sn: number): void {
    for (let change = this.from(this.#detachedBelow); change && change.sn < sn; change = this.from(change.sn + 1)) {
      const fillsItsBatch = 2 * sizeOf(change) > change.bytes.length;
      if (change.superseded || fillsItsBatch) continue;
      change.bytes = detach(change.bytes, change.start, change.end);
      change.start = 0;
      change.end = change.bytes.length;
    }
    this.#detachedBelow = Math.max(this.#detachedBelow, sn);
  }
}
