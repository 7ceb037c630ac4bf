/** An item's place in a {@link Heap}. It is in at most one heap, and may be moved or removed in logarithmic time. */
export class HeapEntry<T> {
  at = Infinity;
  index = -1;
  constructor(readonly item: T) {}
}

/** A binary heap with the lowest `at` first. */
export class Heap<T> {
  readonly #entries: HeapEntry<T>[] = [];
  /** The `at` of each entry, in the same order. In a large heap, reading it from the entries would miss the cache. */
  readonly #keys: number[] = [];

  get size(): number {
    return this.#entries.length;
  }

  get first(): HeapEntry<T> | undefined {
    return this.#entries[0];
  }

  /** Adds the entry, or moves it if it is in the heap already. */
  place(entry: HeapEntry<T>, at: number): void {
    entry.at = at;
    this.#sift(entry, entry.index < 0 ? this.#entries.length : entry.index);
  }

  remove(entry: HeapEntry<T>): void {
    if (entry.index < 0) return;
    const last = this.#entries.pop();
    this.#keys.pop();
    if (last && last !== entry) this.#sift(last, entry.index);
    entry.index = -1;
    entry.at = Infinity;
  }

  /** Removes and returns the first item, if its `at` is no greater than `limit`. */
  takeUpTo(limit: number): T | undefined {
    const first = this.#entries[0];
    if (!first || first.at > limit) return undefined;
    this.remove(first);
    return first.item;
  }

  /** Moves the entry up or down from the index `from`, until the heap is in order. */
  #sift(entry: HeapEntry<T>, from: number): void {
    let index = from;
    for (;;) {
      const next = this.#neighbourOutOfOrder(entry.at, index);
      if (next < 0) break;
      this.#put(this.#entries[next] as HeapEntry<T>, this.#keyAt(next), index);
      index = next;
    }
    this.#put(entry, entry.at, index);
  }

  /** The index of the parent or child that must change places with a key `at` at `index`, or -1. */
  #neighbourOutOfOrder(at: number, index: number): number {
    const parent = (index - 1) >> 1;
    if (index > 0 && this.#keyAt(parent) > at) return parent;
    const left = 2 * index + 1;
    const child = this.#keyAt(left + 1) < this.#keyAt(left) ? left + 1 : left;
    return this.#keyAt(child) < at ? child : -1;
  }

  #keyAt(index: number): number {
    return index < this.#keys.length ? (this.#keys[index] as number) : Infinity;
  }

  #put(entry: HeapEntry<T>, key: number, index: number): void {
    this.#entries[index] = entry;
    this.#keys[index] = key;
    entry.index = index;
  }
}
