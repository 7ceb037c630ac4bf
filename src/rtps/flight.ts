import type { Outbox } from "./outbox.js";

/** A heartbeat that awaits its answer, and what was sent between the one before and it. */
interface Mark {
  readonly sentAt: number;
  readonly cost: number;
  readonly sentThrough: number;
  readonly repairedThrough: number;
}

/**
 * What one reader has been sent and has not answered for. An answer shows that the bytes before its heartbeat
 * have left the buffers on the way, whether or not they arrived, so flow control needs no acknowledgement.
 */
export class Flight {
  /** Sent since the last heartbeat. */
  unmarked = 0;
  /** Timed out. It no longer counts against the link, so that one silent reader cannot hold up the others. */
  overdue = 0;
  /** The highest change sent before the heartbeat that was answered last. */
  answeredThrough = 0;
  #marks: Mark[] = [];
  #repairedThrough = 0;

  constructor(private readonly outbox: Outbox) {}

  get awaitsAnswer(): boolean {
    return this.#marks.length > 0;
  }

  charge(cost: number): void {
    this.unmarked += cost;
    this.outbox.inFlight += cost;
  }

  noteRepair(sn: number): void {
    this.#repairedThrough = Math.max(this.#repairedThrough, sn);
  }

  /** Whether a request for `sn` may have crossed its repair on the way. */
  isRepairing(sn: number): boolean {
    return sn <= this.#repairedThrough || this.#marks.some((mark) => sn <= mark.repairedThrough);
  }

  mark(sentThrough: number, now: number): void {
    this.#marks.push({ sentAt: now, cost: this.unmarked, sentThrough, repairedThrough: this.#repairedThrough });
    this.unmarked = this.#repairedThrough = 0;
  }

  /** An ACKNACK does not name its heartbeat. It answers the oldest, and any other that its base has passed. */
  answer(base: number, now: number): void {
    const { outbox } = this;
    this.overdue = 0;
    let mark = this.#marks.shift();
    if (mark) outbox.roundTrip += (now - mark.sentAt - outbox.roundTrip) / 8;
    while (mark) {
      outbox.release(mark.cost);
      this.answeredThrough = mark.sentThrough;
      mark = (this.#marks[0]?.sentThrough ?? Infinity) < base ? this.#marks.shift() : undefined;
    }
  }

  /** Gives up waiting for the answers. */
  expire(): void {
    const cost = this.#marks.reduce((sum, mark) => sum + mark.cost, 0);
    this.#marks = [];
    this.overdue += cost;
    this.outbox.release(cost);
  }

  clear(): void {
    this.expire();
    this.outbox.release(this.unmarked);
    this.unmarked = this.overdue = this.#repairedThrough = 0;
  }
}
