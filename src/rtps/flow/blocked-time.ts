import type { Reactor } from "../../base/reactor.js";
import { Timer } from "../../base/timers.js";

const STEP_MS = 25;
/** A timer may be this late on any busy machine. */
const USUAL_DELAY_MS = 50;
/** No ACKNACK is waited for longer. */
const WATCH_MS = 4000;

/**
 * Measures how long this process's event loop has been blocked, by how late a timer is. An ACKNACK that waited for the
 * loop says nothing of the link, though its round trip looks like that of a long queue.
 */
export class BlockedTime {
  readonly #timer: Timer;
  #dueAt = Infinity;
  #watchUntil = 0;
  #earlierMs = 0;

  constructor(
    private readonly reactor: Reactor,
    private readonly isNeeded: () => boolean,
  ) {
    this.#timer = new Timer(reactor, () => this.#step());
  }

  /** The total so far. Only the difference between two readings means anything. */
  get ms(): number {
    const delay = this.reactor.now - this.#dueAt;
    return this.#earlierMs + (delay > USUAL_DELAY_MS ? delay : 0);
  }

  /** Measures from now on, for as long as that is needed. */
  watch(): void {
    this.#watchUntil = this.reactor.now + WATCH_MS;
    if (this.#dueAt === Infinity) this.#setTimer(this.reactor.now + STEP_MS);
  }

  #step(): void {
    const { now } = this.reactor;
    this.#earlierMs = this.ms;
    this.#setTimer(now < this.#watchUntil && this.isNeeded() ? now + STEP_MS : Infinity);
  }

  #setTimer(at: number): void {
    this.#dueAt = at;
    this.#timer.set(at);
  }
}
