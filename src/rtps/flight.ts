import type { Outbox } from "./outbox.js";

/** A heartbeat that awaits its answer, and what was sent between the one before and it. */
interface Mark {
  readonly sentAt: number;
  readonly cost: number;
  readonly sentThrough: number;
  readonly repairedThrough: number;
  /** The fragment of `sentThrough` that was named with the heartbeat, and had not left. */
  readonly bait: number | undefined;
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
  #lastAnswered: Mark | undefined;
  #lastExpired: Mark | undefined;
  #lastBase = 0;
  /** Since all was last answered for. Heartbeats may be lost too, and then an answer is timed against the wrong one. */
  #hasLost = false;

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
    this.#hasLost = true;
    this.#lastExpired = undefined;
  }

  /** Whether a request for `sn` may have crossed its repair on the way. */
  isRepairing(sn: number): boolean {
    return sn <= this.#repairedThrough || this.#marks.some((mark) => sn <= mark.repairedThrough);
  }

  mark(sentThrough: number, bait: number | undefined, now: number): void {
    this.#marks.push({ sentAt: now, cost: this.unmarked, sentThrough, repairedThrough: this.#repairedThrough, bait });
    this.unmarked = this.#repairedThrough = 0;
  }

  /** An ACKNACK does not name its heartbeat. It answers the oldest, and any other that its base has passed. */
  answer(base: number, now: number): void {
    const { outbox } = this;
    this.overdue = 0;
    const late = this.#expiredMarkAnsweredBy(base);
    let mark = late ? undefined : this.#marks.shift();
    const answered = late ?? mark;
    if (answered && !this.#hasLost) outbox.noteRoundTrip(now - answered.sentAt);
    while (mark) {
      this.#release(mark);
      mark = (this.#marks[0]?.sentThrough ?? Infinity) < base ? this.#marks.shift() : undefined;
    }
    if (!this.awaitsAnswer && base > this.answeredThrough) this.#hasLost = false;
  }

  /** A request for a bait, which follows an ACKNACK, does name its heartbeat. Tells whether this is one. */
  answerBait(sn: number, fragment: number | undefined): boolean {
    const isNamed = (mark?: Mark) => fragment !== undefined && mark?.sentThrough === sn && mark.bait === fragment;
    for (const mark of this.#marks.splice(0, this.#marks.findIndex(isNamed) + 1)) this.#release(mark);
    return isNamed(this.#lastAnswered);
  }

  /** Gives up waiting for the answers. */
  expire(): void {
    const cost = this.#marks.reduce((sum, mark) => sum + mark.cost, 0);
    this.#lastExpired =
      this.#marks.findLast((mark) => mark.cost > 0 && mark.repairedThrough === 0) ?? this.#lastExpired;
    this.#marks = [];
    this.overdue += cost;
    this.outbox.release(cost);
  }

  clear(): void {
    this.expire();
    this.outbox.release(this.unmarked);
    this.unmarked = this.overdue = this.#repairedThrough = 0;
    this.#lastExpired = undefined;
  }

  #release(mark: Mark): void {
    this.outbox.release(mark.cost);
    this.answeredThrough = mark.sentThrough;
    this.#lastAnswered = mark;
  }

  /** On a slow link, answers come after their marks have expired. Credited to newer marks, they would let a queue grow. */
  #expiredMarkAnsweredBy(base: number): Mark | undefined {
    const hasAdvanced = base > this.#lastBase;
    this.#lastBase = base;
    const expired = this.#lastExpired;
    const isShortOfNewer = base < (this.#marks[0]?.sentThrough ?? 0);
    return expired && hasAdvanced && isShortOfNewer && base <= expired.sentThrough + 1 ? expired : undefined;
  }
}
