import { Heap, Slot } from "../base/heap.js";
import type { ReceivedChange } from "./submessages.js";
import type { WaitingRoom } from "./waiting-room.js";

const BYTES_PER_HELD_CHANGE = 256;
const MAX_GAPS = 16_384;

/** One writer's changes that cannot be delivered yet, and the ranges of numbers that will never come. */
export class ReorderBuffer {
  readonly #numbers = new Set<number>();
  readonly #changes = new Heap<ReceivedChange>();
  /** The end of each range, by its start. */
  readonly #gaps = new Heap<number>();
  #bytes = 0;
  #goneBelow = 0;

  constructor(
    private readonly room: WaitingRoom,
    private readonly maxBytes: number,
  ) {}

  get first(): ReceivedChange | undefined {
    return this.#changes.first?.item;
  }

  get isFull(): boolean {
    return this.#bytes >= this.maxBytes || this.room.isFullOfWholeChanges;
  }

  /** Whether nothing here bears on the changes from `next` on. */
  isClearFrom(next: number): boolean {
    return this.#numbers.size === 0 && this.#gaps.size === 0 && this.#goneBelow <= next;
  }

  has(sn: number): boolean {
    return this.#numbers.has(sn);
  }

  hold(change: ReceivedChange): void {
    if (this.has(change.sn)) return;
    this.#numbers.add(change.sn);
    this.#changes.place(new Slot(detached(change)), change.sn);
    this.#charge(costOf(change));
  }

  dropFirst(): void {
    const change = this.#changes.takeUpTo(Infinity);
    if (!change) return;
    this.#numbers.delete(change.sn);
    this.#charge(-costOf(change));
  }

  clear(): void {
    while (this.first) this.dropFirst();
  }

  giveUpBelow(sn: number): void {
    this.#goneBelow = Math.max(this.#goneBelow, sn);
  }

  /** A range that is not kept is not lost: the writer repeats it when asked for its changes. */
  giveUp(start: number, end: number, next: number): void {
    if (start <= next) this.giveUpBelow(end);
    else if (start < end && this.#gaps.size < MAX_GAPS) this.#gaps.place(new Slot(end), start);
  }

  /** The first number from `next` on that is held or may still come. */
  firstExpectedFrom(next: number): number {
    for (;;) {
      const end = this.#gaps.takeUpTo(Math.max(next, this.#goneBelow));
      if (end === undefined) return Math.max(next, Math.min(this.#goneBelow, this.first?.sn ?? Infinity));
      this.giveUpBelow(end);
    }
  }

  #charge(bytes: number): void {
    this.#bytes += bytes;
    this.room.wholeBytes += bytes;
  }
}

/** A small change is copied, or it would keep its whole message in memory, uncounted. */
function detached(change: ReceivedChange): ReceivedChange {
  const { bytes, start, end } = change;
  if (2 * costOf(change) > bytes.length) return change;
  return { ...change, bytes: Buffer.from(bytes.subarray(start, end)), start: 0, end: end - start };
}

function costOf(change: ReceivedChange): number {
  return change.end - change.start + BYTES_PER_HELD_CHANGE;
}
