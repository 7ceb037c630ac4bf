import { type Bait, Baits } from "./baits.js";
import type { Outbox } from "./outbox.js";

/** A heartbeat that awaits its answer, and what was sent between the one before and it. */
interface Mark {
  readonly sentAt: number;
  readonly cost: number;
  readonly sentThrough: number;
  readonly repairedThrough: number;
  readonly bait: Bait | undefined;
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
  readonly #baits = new Baits();
  #marks: Mark[] = [];
  #repairedThrough = 0;
  #lastExpired: Mark | undefined;
  #lastBase = 0;
  /** Since all was last answered for. Heartbeats may be lost too, and then an answer is timed against the wrong one. */
  #hasLost = false;

  constructor(private readonly outbox: Outbox) {}

  get awaitsAnswer(): boolean {
    return this.#marks.length > 0;
  }

  get takesBaits(): boolean {
    return this.#baits.areTaken;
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

  /** `baitFragment` is the fragment of `sentThrough` that was named with the heartbeat, if any. */
  mark(sentThrough: number, baitFragment: number | undefined, now: number): void {
    const bait = baitFragment === undefined ? undefined : this.#baits.offer(sentThrough, baitFragment, now);
    this.#marks.push({ sentAt: now, cost: this.unmarked, sentThrough, repairedThrough: this.#repairedThrough, bait });
    this.unmarked = this.#repairedThrough = 0;
  }

  /** An ACKNACK does not name its heartbeat. It answers the oldest, and any other that its base has passed. */
  answer(base: number, now: number): void {
    const { outbox } = this;
    this.overdue = 0;
    // A request for a bait is then about to say which heartbeat this answers.
    if (this.takesBaits && this.#marks[0]?.bait?.sn === base) return;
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

  /** Takes a request for a bait as the answer to its heartbeat. Gives the other fragments, which were lost. */
  answerBait(sn: number, missing: readonly number[], isNamed: boolean, now: number): readonly number[] {
    const bait = this.#baits.take(sn, missing, isNamed);
    if (!bait) return missing;
    if (missing.length === 1) this.outbox.noteRoundTrip(now - bait.offeredAt);
    const answered = this.#marks.findLastIndex((mark) => mark.bait === bait) + 1;
    for (const mark of this.#marks.splice(0, answered)) this.#release(mark);
    return missing.slice(0, -1);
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
