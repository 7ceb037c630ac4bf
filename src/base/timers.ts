import type { Task } from "./agenda.js";
import { Heap, Slot } from "./heap.js";
import type { Reactor } from "./reactor.js";

/** `start + duration` in whole nanoseconds, so that sums which should be equal are. Never before `start`. */
export function timeAfter(start: number, duration: number): number {
  return Math.max(start, Math.round((start + duration) * 1e6) / 1e6);
}

export class Timer {
  readonly #slot: Slot<Task>;

  constructor(
    private readonly reactor: Reactor,
    callback: Task,
  ) {
    this.#slot = new Slot(callback);
  }

  get isSet(): boolean {
    return this.#slot.index >= 0;
  }

  set(at: number): void {
    this.reactor.setTimer(this.#slot, at);
  }

  setNoLaterThan(at: number): void {
    if (at < this.#slot.at) this.set(at);
  }

  cancel(): void {
    if (this.isSet) this.set(Infinity);
  }
}

/** Times at which something is due for each of many items, behind one timer. */
export class Schedule<T> {
  readonly #heap = new Heap<T>();
  readonly #timer: Timer;

  constructor(
    reactor: Reactor,
    private readonly onDue: (item: T, now: number) => void,
  ) {
    this.#timer = new Timer(reactor, () => this.runUntil(reactor.now));
  }

  get isEmpty(): boolean {
    return this.#heap.size === 0;
  }

  add(item: T, at: number): Slot<T> {
    const slot = new Slot(item);
    this.move(slot, at);
    return slot;
  }

  move(slot: Slot<T>, at: number): void {
    this.#heap.place(slot, at);
    this.#timer.setNoLaterThan(at);
  }

  remove(slot: Slot<T> | undefined): void {
    if (slot) this.#heap.remove(slot);
  }

  runUntil(now: number): void {
    for (let item = this.#heap.takeUpTo(now); item; item = this.#heap.takeUpTo(now)) this.onDue(item, now);
    this.#timer.set(this.#heap.first?.at ?? Infinity);
  }

  close(): void {
    this.#timer.cancel();
  }
}
