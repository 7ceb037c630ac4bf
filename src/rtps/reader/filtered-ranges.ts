import { Heap, HeapEntry } from "../../base/collections/heap.js";

const MAX_RANGES = 16_384;

/** The ranges of changes that a writer has left out because the reader's filter rejects them. Those are no loss. */
export class FilteredRanges {
  /** The end of each, ordered by its start. */
  readonly #ranges = new Heap<number>();

  /** Returns false if there is no room for it. */
  add(start: number, end: number): boolean {
    if (this.#ranges.size >= MAX_RANGES) return false;
    this.#ranges.place(new HeapEntry(end), start);
    return true;
  }

  /** How many numbers from `start` up to `end` are in a range. All that lies below `end` is then forgotten. */
  takeCount(start: number, end: number): number {
    let count = 0;
    let counted = start;
    for (let range = this.#ranges.first; range && range.at < end; range = this.#ranges.first) {
      const rangeEnd = Math.min(range.item, end);
      count += Math.max(0, rangeEnd - Math.max(range.at, counted));
      counted = Math.max(counted, rangeEnd);
      if (range.item > end) this.#ranges.place(range, end);
      else this.#ranges.remove(range);
    }
    return count;
  }
}
