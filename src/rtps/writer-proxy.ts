import type { Reactor } from "../base/reactor.js";
import { Timer } from "../base/timers.js";
import { writeAckNack, writeHeartbeatRequest, writeNackFrag } from "./control-submessages.js";
import type { MessageBuilder } from "./message-builder.js";
import type { ControlSender, Outbox } from "./outbox.js";
import { MAX_BITMAP_BITS } from "./protocol.js";
import { Reassembly } from "./reassembly.js";
import { ReorderBuffer } from "./reorder-buffer.js";
import type { Addressed, Fragments, Gap, Heartbeat, ReceivedChange } from "./submessages.js";
import type { WaitingRoom } from "./waiting-room.js";

/** One writer's share of the waiting room, for each of the two: whole changes, and those that lack fragments. */
const MAX_WAITING_BYTES = 64 * 1024 * 1024;
const FIRST_REQUEST_PERIOD_MS = 50;
const LONGEST_REQUEST_PERIOD_MS = 2000;
/** A writer that knows of us keeps greeting, so on a steady link a further request is only a last resort. */
const GREETING_PAUSES_PER_REQUEST = 5;

/** Takes one writer's changes, in order and once each. */
export interface ChangeSink {
  /** False leaves the change unacknowledged, to be offered again by `resume`. */
  accept(change: ReceivedChange): boolean;
  onLost(count: number): void;
  onTooLarge?(): void;
  /** The writer has written, or asserted its liveliness. */
  onSignOfLife?(): void;
  onRepairsRequested?(count: number): void;
  /** `next` has moved, or the writer's first heartbeat has come. */
  onProgress?(): void;
  /** The first accepted change that may not be acknowledged yet, as it is still on its way to a disk. */
  readonly unsavedFrom?: number;
}

/** Where a match stopped, so that the next one with the same writer repeats nothing. */
export interface ResumePoint {
  readonly next: number;
  /** Infinite if nothing that is written before the next match is owed. */
  readonly countsLossFrom: number;
}

export interface WriterTerms extends Addressed {
  readonly outbox: Outbox;
  readonly reliable: boolean;
  /** Whether the writer is one of ours, which names each reader's start in a heartbeat before it sends any data. */
  readonly greets: boolean;
  /** For a volatile reader of a writer that offers its history to every reader. */
  readonly skipsHistory: boolean;
  readonly maxSampleBytes: number;
  readonly resumeFrom?: ResumePoint;
}

/** A reader's side of one match (RTPS 2.5 §8.4.12): puts changes in order, and asks for those that are missing. */
export class WriterProxy implements ControlSender {
  /** Every change below this was delivered or given up. */
  next: number;
  /** The last change written before the match, once the writer has told. */
  joinedAfter: number | undefined;
  #lastAvailable = 0;
  /** The highest change that came too early, or in part. */
  #lastGlimpsed = 0;
  #countsLossFrom: number;
  #isRefused = false;
  #closed = false;
  #requestPeriod = FIRST_REQUEST_PERIOD_MS;
  readonly #reactor: Reactor;
  readonly #room: WaitingRoom;
  readonly #buffer: ReorderBuffer;
  readonly #reassembly: Reassembly;
  readonly #requestTimer: Timer;

  constructor(
    readonly terms: WriterTerms,
    private readonly sink: ChangeSink,
    { reactor, waitingRoom }: { readonly reactor: Reactor; readonly waitingRoom: WaitingRoom },
  ) {
    this.next = terms.resumeFrom?.next ?? 1;
    this.#countsLossFrom = terms.resumeFrom?.countsLossFrom ?? Infinity;
    this.#reactor = reactor;
    this.#room = waitingRoom;
    this.#buffer = new ReorderBuffer(waitingRoom, MAX_WAITING_BYTES);
    this.#reassembly = new Reassembly(waitingRoom, MAX_WAITING_BYTES, terms.reliable);
    this.#requestTimer = new Timer(reactor, () => this.#requestHeartbeat());
    this.#requestHeartbeat();
  }

  /** Whether all that was written before the match has come, or been given up. */
  get hasHistory(): boolean {
    return this.joinedAfter !== undefined && this.next > this.joinedAfter;
  }

  /** Asks for a heartbeat, again and again, until the first one comes. */
  #requestHeartbeat(): void {
    if (this.joinedAfter !== undefined || !this.#answers()) return;
    const { outbox } = this.terms;
    outbox.offerControl(this);
    this.#requestTimer.set(
      this.#reactor.clock.now() + this.#requestPeriod + GREETING_PAUSES_PER_REQUEST * outbox.greetingPause,
    );
    this.#requestPeriod = Math.min(2 * this.#requestPeriod, LONGEST_REQUEST_PERIOD_MS);
  }

  /** What was last said may have been lost. */
  repeat(): void {
    if (this.#answers()) this.terms.outbox.offerControl(this);
  }

  onData(change: ReceivedChange): void {
    const { sn } = change;
    if (!this.#wants(sn)) return;
    this.sink.onSignOfLife?.();
    if (change.end - change.start > this.terms.maxSampleBytes) {
      this.#refuseTooLarge(sn);
      return;
    }
    if (sn === this.next && this.#buffer.isClearFrom(sn) && this.joinedAfter !== undefined) {
      this.#isRefused = !this.sink.accept(change);
      if (this.#isRefused) this.#hold(change);
      else this.#moveTo(sn + 1);
      return;
    }
    if (!this.terms.reliable) {
      this.#buffer.giveUpBelow(sn);
      this.#start(sn - 1);
    }
    const isItsTurn = !this.#isRefused && (sn === this.next || !this.terms.reliable);
    if (isItsTurn || !this.#buffer.isFull) this.#hold(change);
    this.#deliver();
  }

  onFragments(fragments: Fragments): void {
    const { change, sampleSize } = fragments;
    if (!this.#wants(change.sn) || this.#buffer.has(change.sn)) return;
    if (sampleSize > this.terms.maxSampleBytes) {
      this.#refuseTooLarge(change.sn);
      return;
    }
    this.#lastGlimpsed = Math.max(this.#lastGlimpsed, change.sn);
    if (change.sn > this.next && this.#isShortOfRoom() && !this.#reassembly.has(change.sn)) return;
    const whole = this.#reassembly.add(fragments, this.#reactor.now);
    if (whole) this.onData(whole);
  }

  onGap({ start, end, others }: Gap): void {
    if (this.joinedAfter === undefined && this.terms.greets) return;
    this.#buffer.giveUp(start, end, this.next);
    for (const sn of others) this.#buffer.giveUp(sn, sn + 1, this.next);
    this.#deliver();
  }

  onHeartbeat({ first, last, final, liveliness }: Heartbeat): void {
    if (liveliness) this.sink.onSignOfLife?.();
    if (!this.#answers() || this.#closed) return;
    const isFirst = this.joinedAfter === undefined;
    if (isFirst && this.terms.skipsHistory && this.#countsLossFrom === Infinity) {
      this.#buffer.giveUpBelow(Math.min(last + 1, this.#buffer.first?.sn ?? Infinity));
    }
    this.#start(last);
    this.#lastAvailable = this.terms.greets ? last : Math.max(this.#lastAvailable, last);
    this.#buffer.giveUpBelow(first);
    this.#deliver();
    if (isFirst) this.sink.onProgress?.();
    if (!final || (this.terms.reliable && this.next <= last)) this.terms.outbox.offerControl(this);
  }

  /** Offers again the change that the sink refused. */
  resume(): void {
    if (!this.#isRefused || this.#closed) return;
    const before = this.next;
    this.#isRefused = false;
    this.#deliver();
    if (this.next > before && this.terms.reliable) this.terms.outbox.offerControl(this);
  }

  /** May run once after `close`, so that the writer hears of what arrived last. */
  writeControl(out: MessageBuilder): void {
    if (this.joinedAfter === undefined) {
      writeHeartbeatRequest(out, this.terms);
      return;
    }
    const { unsavedFrom = Infinity } = this.sink;
    if (unsavedFrom < this.next) {
      writeAckNack(out, this.terms, unsavedFrom, []);
      return;
    }
    const missing = [];
    const partial = [];
    // A reader that is stuck would ask for the same changes in every answer, and each reply asks for an answer.
    const asks = this.terms.reliable && !this.#isRefused && !this.#closed;
    const last = asks ? Math.min(this.#lastAvailable, this.next + MAX_BITMAP_BITS - 1) : 0;
    for (let sn = this.next; sn <= last; sn++) {
      if (this.#reassembly.has(sn)) partial.push(sn);
      else if (!this.#buffer.has(sn) && (sn === this.next || !this.#isShortOfRoom())) missing.push(sn);
    }
    writeAckNack(out, this.terms, this.next, missing);
    this.sink.onRepairsRequested?.(missing.length + partial.length);
    for (const sn of partial) {
      for (const fragments of this.#reassembly.missingFrom(sn)) writeNackFrag(out, this.terms, sn, fragments);
    }
  }

  /** Reports as lost what is known to be written and has not been delivered. A later match may bring it after all. */
  abandon(): ResumePoint {
    const end = Math.max(this.#lastAvailable, this.#lastGlimpsed) + 1;
    const lost = end - Math.max(this.next, this.#countsLossFrom);
    if (lost > 0) this.sink.onLost(lost);
    return { next: this.next, countsLossFrom: Math.max(this.#countsLossFrom, end) };
  }

  close(): void {
    this.#closed = true;
    this.#buffer.clear();
    this.#reassembly.dropBelow(Infinity);
    this.#requestTimer.cancel();
  }

  #answers(): boolean {
    return this.terms.reliable || this.terms.greets;
  }

  #wants(sn: number): boolean {
    return sn >= this.next && !this.#closed && (this.joinedAfter !== undefined || !this.terms.greets);
  }

  /** A reliable reader then takes in only the change that it needs next, or later ones would keep that out. */
  #isShortOfRoom(): boolean {
    return this.terms.reliable && (this.#buffer.isFull || this.#room.isCrowded);
  }

  #hold(change: ReceivedChange): void {
    this.#lastGlimpsed = Math.max(this.#lastGlimpsed, change.sn);
    if (!this.#closed) this.#buffer.hold(change);
  }

  #start(joinedAfter: number): void {
    if (this.joinedAfter !== undefined) return;
    this.joinedAfter = joinedAfter;
    this.#countsLossFrom = Math.min(this.#countsLossFrom, joinedAfter + 1);
    this.#requestTimer.cancel();
  }

  #refuseTooLarge(sn: number): void {
    this.sink.onTooLarge?.();
    this.#buffer.giveUp(this.terms.reliable ? sn : 0, sn + 1, this.next);
    this.#deliver();
  }

  #deliver(): void {
    if (this.joinedAfter === undefined && this.terms.skipsHistory) return;
    while (!this.#isRefused && !this.#closed) {
      const expected = this.#buffer.firstExpectedFrom(this.next);
      const lost = expected - Math.max(this.next, this.#countsLossFrom);
      if (lost > 0) this.sink.onLost(lost);
      if (expected > this.next) this.#moveTo(expected);
      const change = this.#buffer.first;
      if (change?.sn !== expected) return;
      this.#isRefused = !this.sink.accept(change);
      if (this.#isRefused) return;
      this.#buffer.dropFirst();
      this.#moveTo(expected + 1);
    }
  }

  #moveTo(next: number): void {
    this.next = next;
    if (!this.#reassembly.isEmpty) this.#reassembly.dropBelow(next);
    this.sink.onProgress?.();
  }
}
