import { OrderedList } from "../base/ordered-list.js";
import { Queue } from "../base/queue.js";
import { type Change, sizeOf } from "./change.js";

/**
 * A writer's changes by sequence number. A change is settled once no matched reader needs it.
 * It then leaves, unless the log is durable and the change is still in the history.
 */
export class ChangeLog<C extends Change = Change> {
  /** The highest number given out, whether or not its change is still here. */
  lastSn = 0;
  unsettledBytes = 0;
  bytes = 0;
  /** How many changes were given up before every reader had them. */
  dropped = 0;
  readonly #changes = new OrderedList<C>();
  readonly #superseded = new Queue<C>();
  #supersededBytes = 0;
  #settledBelow = 1;
  #detachedBelow = 1;

  constructor(
    readonly durable: boolean,
    private readonly maxSupersededBytes: number,
    /** Called for a change that leaves while it is still in the history. */
    private readonly onRemoved?: (change: C) => void,
  ) {}

  get firstSn(): number {
    return this.#changes.first?.sn ?? this.lastSn + 1;
  }

  get(sn: number): C | undefined {
    return this.#changes.get(sn);
  }

  /** The first change whose number is at least `sn`. */
  from(sn: number): C | undefined {
    return this.#changes.from(sn);
  }

  isSettled(change: C): boolean {
    return change.sn < this.#settledBelow;
  }

  add(change: C): void {
    const size = sizeOf(change);
    this.lastSn = change.sn;
    this.#changes.add(change.sn, change);
    this.bytes += size;
    this.unsettledBytes += size;
  }

  settleBelow(sn: number): void {
    if (sn <= this.#settledBelow) return;
    for (let change = this.from(this.#settledBelow); change && change.sn < sn; change = this.from(change.sn + 1)) {
      if (this.durable && change.inHistory) this.unsettledBytes -= sizeOf(change);
      else this.remove(change);
    }
    this.#settledBelow = sn;
    while (this.#superseded.first && this.#superseded.first.sn < sn) this.#dropOldestSuperseded();
    if (this.durable) this.#detachBelow(sn);
  }

  /** Takes a change out of the history. Readers that are owed it still get it. */
  withdraw(change: C): void {
    change.inHistory = false;
    if (this.isSettled(change)) this.remove(change);
  }

  /** Takes a change out of the history, and stops repairing it. */
  supersede(change: C): void {
    this.withdraw(change);
    if (this.isSettled(change)) return;
    change.superseded = true;
    this.#superseded.push(change);
    this.#supersededBytes += sizeOf(change);
    while (this.#supersededBytes > this.maxSupersededBytes) {
      this.#detachBelow(this.#dropOldestSuperseded());
      this.dropped++;
    }
  }

  /** Removes a change though readers may still be owed it. */
  drop(change: C): void {
    if (!this.isSettled(change)) this.dropped++;
    this.remove(change);
  }

  remove(change: C): void {
    if (this.get(change.sn) !== change) return;
    const size = sizeOf(change);
    this.#changes.delete(change.sn);
    this.bytes -= size;
    if (!this.isSettled(change)) this.unsettledBytes -= size;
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

  /** Copies out changes that are here to stay, so that none keeps a whole batch in memory. */
  #detachBelow(sn: number): void {
    for (let change = this.from(this.#detachedBelow); change && change.sn < sn; change = this.from(change.sn + 1)) {
      if (change.superseded || 2 * sizeOf(change) > change.bytes.length) continue;
      change.bytes = Buffer.from(change.bytes.subarray(change.start, change.end));
      change.start = 0;
      change.end = change.bytes.length;
    }
    this.#detachedBelow = Math.max(this.#detachedBelow, sn);
  }
}
