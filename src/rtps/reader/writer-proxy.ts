import type { Reactor } from "../../base/reactor.js";
import { Timer } from "../../base/timers.js";
import type { ControlSender, FlowController } from "../flow/flow-controller.js";
import { MAX_BITMAP_BITS, MAX_FURTHER_BITMAPS } from "../messages/constants.js";
import { writeAckNack, writeNackFrag, writePreemptiveAckNack } from "../messages/control-submessages.js";
import type { MessageBuilder } from "../messages/message-builder.js";
import type { Addressed, Fragments, Gap, Heartbeat, ReceivedChange } from "../messages/submessages.js";
import type { PeerTraits } from "../vendors/peer-traits.js";
import { Defragmenter, partialBytes } from "./defragmenter.js";
import { FilteredRanges } from "./filtered-ranges.js";
import { detached, heldBytes, owned, RECORD_BYTES } from "./held-change.js";
import { type ReceiveBudget, WriterQuota } from "./receive-budget.js";
import { ReorderBuffer } from "./reorder-buffer.js";

/** Replaces the payload of a change that is over `maxSampleBytes`, so that the change is reported once, in order. */
const TOO_LARGE = Buffer.alloc(0);
/** How far beyond the next change the reader looks for missing ones, where an ACKNACK has further bitmaps. */
const MAX_NACK_DISTANCE = 32_768;
const MAX_NACKED_CHANGES = (1 + MAX_FURTHER_BITMAPS) * MAX_BITMAP_BITS;
const FIRST_REQUEST_PERIOD_MS = 50;
const LONGEST_REQUEST_PERIOD_MS = 2000;
/**
 * A writer that has matched us repeats its initial HEARTBEAT, so on a lossless link another request is a last resort.
 */
const PAUSES_PER_REQUEST = 5;

/** Takes one writer's changes, in order and once each. */
export interface ChangeSink {
  /** Returns false if there is no room. The change stays unacknowledged, and `WriterProxy.resume` offers it again. */
  accept(change: ReceivedChange): boolean;
  /** Whether `accept` knows of `BorrowedMemory`. Any other sink may keep the bytes that it is given. */
  readonly borrows?: boolean;
  /** The version of the reader's content filter, if it has one. */
  readonly filterVersion?: number | undefined;
  onLost(count: number): void;
  /**
   * The change was over the size limit, and has no payload here. `onLost` follows. A sink without this method is not
   * told of such a change in the history.
   */
  onTooLarge?(change: ReceivedChange): void;
  /** The writer has written, or asserted its liveliness. */
  onLivelinessAsserted?(): void;
  onRepairsRequested?(count: number): void;
  /** `nextExpectedSn` has advanced, or the writer's first HEARTBEAT has come. */
  onProgress?(): void;
  /** The first accepted change that must not be acknowledged yet, because it is still on its way to a disk. */
  readonly unsavedFrom?: number;
}

/** Where a match stopped, so that the next one with the same writer repeats nothing. */
export interface ResumePoint {
  readonly nextExpectedSn: number;
  /**
   * The first change whose loss has yet to be counted. `Infinity` if the next match is to count only its own losses.
   */
  readonly countsLossFrom: number;
}

export interface WriterProxyAttributes extends Addressed {
  readonly flow: FlowController;
  readonly reliable: boolean;
  readonly traits: PeerTraits;
  /** For a volatile reader of a writer that offers its history to every reader. */
  readonly skipsHistory?: boolean;
  /** For a writer that does not say whether it is reliable. Until it sends a HEARTBEAT, no change is waited for. */
  readonly mayBeBestEffort?: boolean;
  readonly maxSampleBytes: number;
  readonly resumeFrom?: ResumePoint;
}

/**
 * A reader's state for one matched writer (RTPS 2.5 §8.4.10.4), and its behaviour towards it (§8.4.12). It puts changes
 * in order for its `ChangeSink`, and NACKs those that are missing in `writeControl`, with no `heartbeatResponseDelay`.
 * There is no status for each change:
 * - `available_changes_max` is `nextExpectedSn - 1`, and `missing_changes` is `#findMissing`.
 * - `lost_changes_update` and `not_available_change_set` are `giveUpBelow` and `giveUp` of the `ReorderBuffer`.
 * - The locators are replaced by `attributes.flow`.
 *
 * States:
 * - Starting, while `lastHistoricalSn` is undefined. Preemptive ACKNACKs ask for a HEARTBEAT. Until that comes, DATA is
 *   ignored if the writer sends an initial HEARTBEAT, and held if the reader must skip its history.
 * - Receiving. The next change goes straight to the sink. Later ones wait in the `ReorderBuffer` or `Defragmenter`.
 * - Refused (`#refused`). The sink has no room for the next change. Nothing is delivered or NACKed until `resume`.
 * - Closed. One last ACKNACK may be sent.
 *
 * Invariants:
 * - `nextExpectedSn` never goes back. Each number below it went to the sink once and in order, or was given up.
 * - An ACKNACK acknowledges only numbers below `nextExpectedSn`, so a buffered change may be dropped to save memory.
 * - A number that is given up counts as lost only from `#countsLossFrom` on.
 */
export class WriterProxy implements ControlSender {
  /** Every change below this was delivered or given up. */
  nextExpectedSn: number;
  /**
   * The last change that was written before the match. The first HEARTBEAT gives it, or a best-effort writer's DATA.
   */
  lastHistoricalSn: number | undefined;
  /** The `lastSN` of the writer's HEARTBEATs. Nothing above it is NACKed. */
  #lastAvailableSn = 0;
  /** The highest change that the writer has named or sent, other than those that were delivered as they came. */
  #highestKnownSn = 0;
  /** Numbers below this that never come are not a loss: they were written before the match. */
  #countsLossFrom: number;
  /** An earlier match has reported the changes below this. */
  readonly #reportedBelow: number;
  /** The change numbered `nextExpectedSn`, while the sink has no room. No memory limit drops it. */
  #refused: ReceivedChange | undefined;
  /** The size of the last change that came out of order, as an estimate for those that are missing. */
  #outOfOrderBytes = RECORD_BYTES;
  /** The base of the last ACKNACK. */
  #acknowledgedBelow = 0;
  /** The count of the last HEARTBEAT, which ACKNACKs to a `dcps` writer echo. */
  #heartbeatCount: number | undefined;
  #filtered: FilteredRanges | undefined;
  #closed = false;
  #requestPeriod = FIRST_REQUEST_PERIOD_MS;
  readonly #reactor: Reactor;
  readonly #quota: WriterQuota;
  readonly #buffer: ReorderBuffer;
  readonly #defragmenter: Defragmenter;
  readonly #requestTimer: Timer;

  constructor(
    readonly attributes: WriterProxyAttributes,
    private readonly sink: ChangeSink,
    { reactor, receiveBudget }: { readonly reactor: Reactor; readonly receiveBudget: ReceiveBudget },
  ) {
    this.nextExpectedSn = attributes.resumeFrom?.nextExpectedSn ?? 1;
    this.#countsLossFrom = attributes.resumeFrom?.countsLossFrom ?? Infinity;
    this.#reactor = reactor;
    this.#reportedBelow = this.#countsLossFrom === Infinity ? 0 : this.#countsLossFrom;
    this.#quota = new WriterQuota(receiveBudget, () => {
      this.#buffer.truncate(this.#buffer.size >> 1);
      this.#defragmenter.halve(this.nextExpectedSn);
    });
    this.#buffer = new ReorderBuffer(this.#quota);
    this.#defragmenter = new Defragmenter(receiveBudget, this.#quota, attributes.reliable);
    this.#requestTimer = new Timer(reactor, () => this.#requestHeartbeat());
    this.#requestHeartbeat();
  }

  /** Whether all that was written before the match has come, or been given up. */
  get hasHistory(): boolean {
    return this.lastHistoricalSn !== undefined && this.nextExpectedSn > this.lastHistoricalSn;
  }

  /** Whether the writer has sent neither a HEARTBEAT nor a change, although preemptive ACKNACKs have asked for one. */
  get isUnanswered(): boolean {
    return this.#sendsAckNacks() && this.lastHistoricalSn === undefined && this.#highestKnownSn === 0;
  }

  /** Sends preemptive ACKNACKs, at growing intervals, until the first HEARTBEAT comes. */
  #requestHeartbeat(): void {
    if (this.lastHistoricalSn !== undefined || !this.#sendsAckNacks()) return;
    const { flow } = this.attributes;
    const pause = PAUSES_PER_REQUEST * flow.initialHeartbeatPause;
    flow.offerControl(this);
    this.#requestTimer.set(this.#reactor.clock.now() + this.#requestPeriod + pause);
    this.#requestPeriod = Math.min(2 * this.#requestPeriod, LONGEST_REQUEST_PERIOD_MS);
  }

  /** Call if the last ACKNACK may have been lost. */
  resendAckNack(): void {
    if (this.#sendsAckNacks()) this.attributes.flow.offerControl(this);
  }

  onData(change: ReceivedChange): void {
    const { sn } = change;
    if (!this.#isAcceptable(sn)) return;
    this.sink.onLivelinessAsserted?.();
    if (change.end - change.start > this.attributes.maxSampleBytes) this.#skipTooLarge(change);
    else if (sn === this.nextExpectedSn && this.#canBypassBuffer()) this.#offer(change);
    else this.#enqueue(change);
  }

  onFragments(fragments: Fragments): void {
    const { change, sampleSize } = fragments;
    if (!this.#isAcceptable(change.sn)) return;
    // On a slow link a sample may take longer than its writer's lease.
    this.sink.onLivelinessAsserted?.();
    if (this.#has(change.sn)) return;
    if (sampleSize > this.attributes.maxSampleBytes) {
      this.#skipTooLarge(change);
      return;
    }
    this.#highestKnownSn = Math.max(this.#highestKnownSn, change.sn);
    if (change.sn > this.nextExpectedSn) this.#outOfOrderBytes = partialBytes(fragments);
    const whole = this.#defragmenter.add(fragments, this.nextExpectedSn, this.#reactor.now);
    if (whole) this.onData(whole);
  }

  onGap({ start, end, others, filterVersion }: Gap): void {
    const awaitsInitialHeartbeat = this.lastHistoricalSn === undefined && this.attributes.traits.sendsInitialHeartbeat;
    if (this.#closed || awaitsInitialHeartbeat) return;
    if (filterVersion !== undefined && !this.#takesFiltered(start, end, filterVersion)) return;
    const { now } = this.#reactor;
    if (start < end) this.#highestKnownSn = Math.max(this.#highestKnownSn, end - 1);
    this.#buffer.giveUp(start, end, this.nextExpectedSn, now);
    for (const sn of others) this.#buffer.giveUp(sn, sn + 1, this.nextExpectedSn, now);
    this.#deliver();
  }

  onHeartbeat({ first, last, final, liveliness, count }: Heartbeat): void {
    if (liveliness) this.sink.onLivelinessAsserted?.();
    if (!this.#sendsAckNacks() || this.#closed) return;
    if (this.attributes.traits.sendsInitialHeartbeat) this.#heartbeatCount = count;
    const isFirst = this.lastHistoricalSn === undefined;
    const isNewMatch = isFirst && this.#countsLossFrom === Infinity;
    if (isNewMatch && this.attributes.skipsHistory) {
      // Everything that the first HEARTBEAT names is history, apart from the changes that were sent ahead of it.
      this.#buffer.giveUpBelow(Math.min(last + 1, this.#buffer.first?.sn ?? Infinity));
    }
    this.#noteEndOfHistory(last);
    this.#highestKnownSn = Math.max(this.#highestKnownSn, last);
    this.#lastAvailableSn = this.attributes.traits.sendsInitialHeartbeat ? last : Math.max(this.#lastAvailableSn, last);
    this.#buffer.giveUpBelow(first);
    this.#deliver();
    if (isFirst) this.sink.onProgress?.();
    const hasMissing = this.attributes.reliable && this.nextExpectedSn <= last;
    if (!final || hasMissing) this.attributes.flow.offerControl(this);
  }

  /** Offers again the change that the sink refused. */
  resume(): void {
    const change = this.#refused;
    if (!change) return;
    this.#setRefused(undefined);
    this.#offer(change);
    this.#deliver();
    if (this.nextExpectedSn > change.sn && this.attributes.reliable) this.attributes.flow.offerControl(this);
  }

  /**
   * Writes the ACKNACK, and NACK_FRAGs for the changes that have partly arrived.
   * It may run once after `close`, so that the writer learns of what arrived last.
   */
  writeControl(out: MessageBuilder): void {
    if (this.lastHistoricalSn === undefined) {
      writePreemptiveAckNack(out, this.attributes, this.attributes.traits.needsPreemptiveBaseZero ? 0 : 1);
      return;
    }
    const base = Math.min(this.nextExpectedSn, this.sink.unsavedFrom ?? Infinity);
    // A reader that is stuck would NACK the same changes for ever, since a HEARTBEAT follows each repair.
    const isStuck = base !== this.nextExpectedSn || this.#refused !== undefined || this.#closed;
    const mayNack = this.attributes.reliable && !isStuck;
    const wanted = mayNack ? this.#findMissing() : [];
    const partial = wanted.filter((sn) => this.#defragmenter.has(sn));
    const missing = wanted.filter((sn) => !this.#defragmenter.has(sn));
    writeAckNack(out, this.attributes, base, missing, this.#heartbeatCount);
    this.#acknowledgedBelow = base;
    this.sink.onRepairsRequested?.(wanted.length);
    for (const sn of partial) {
      for (const fragments of this.#defragmenter.missingFrom(sn)) writeNackFrag(out, this.attributes, sn, fragments);
    }
    if (mayNack && this.#heartbeatCount !== undefined) this.#nackHoles(out, this.#lastAvailableSn + 1);
  }

  /**
   * Reports as lost the changes that are known to exist and were not delivered, although a later match may still bring
   * them. Only `close` may be called afterwards.
   */
  abandon(): ResumePoint {
    const end = this.#highestKnownSn + 1;
    const lost = Math.max(0, end - Math.max(this.nextExpectedSn, this.#countsLossFrom)) + this.#discardHistory(end);
    if (lost > 0) this.sink.onLost(lost);
    return { nextExpectedSn: this.nextExpectedSn, countsLossFrom: Math.max(this.#countsLossFrom, end) };
  }

  close(): void {
    this.#closed = true;
    this.#setRefused(undefined);
    this.#buffer.truncate(0);
    this.#defragmenter.dropBelow(Infinity);
    this.#requestTimer.cancel();
    // The writer would otherwise count as undelivered what has arrived since its last HEARTBEAT.
    const hasUnacknowledged = this.lastHistoricalSn !== undefined && this.nextExpectedSn > this.#acknowledgedBelow;
    if (hasUnacknowledged) this.resendAckNack();
  }

  /** The changes to NACK: only as many as there is room for, or the writer would send them again and again. */
  #findMissing(): number[] {
    const { nextExpectedSn: next } = this;
    const { now } = this.#reactor;
    const distance = this.#heartbeatCount === undefined ? MAX_BITMAP_BITS : MAX_NACK_DISTANCE;
    const last = Math.min(this.#lastAvailableSn, next + distance - 1);
    const wanted = next <= last && !this.#buffer.has(next) && this.#defragmenter.reserve(next, now) ? [next] : [];
    let requestedBytes = 0;
    let hasRoom = true;
    for (let sn = next + 1; sn <= last && wanted.length < MAX_NACKED_CHANGES; sn++) {
      if (this.#defragmenter.has(sn)) {
        wanted.push(sn);
      } else if (hasRoom && !this.#buffer.has(sn)) {
        requestedBytes += this.#outOfOrderBytes;
        hasRoom = this.#quota.makeRoomFor(requestedBytes, now);
        if (hasRoom) wanted.push(sn);
      }
    }
    return wanted;
  }

  /** A HEARTBEAT does not name a change that is partly sent, yet the writer must hear of losses while it sends one. */
  #nackHoles(out: MessageBuilder, sn: number): void {
    for (const fragments of this.#defragmenter.holesIn(sn)) writeNackFrag(out, this.attributes, sn, fragments);
  }

  /** Drops and counts the undelivered changes from before the match that were meant for this reader. */
  #discardHistory(end: number): number {
    const refused = this.#refused ? 1 : 0;
    // Without a HEARTBEAT, only the changes that have arrived are known to be meant for this reader.
    if (this.#countsLossFrom === Infinity) {
      return this.attributes.skipsHistory ? 0 : refused + this.#buffer.size + this.#defragmenter.size;
    }
    const historyEnd = Math.min(end, this.#countsLossFrom);
    const isNextCounted = this.nextExpectedSn >= this.#reportedBelow && this.nextExpectedSn < historyEnd;
    const others = this.#buffer.discard(Math.max(this.nextExpectedSn + refused, this.#reportedBelow), historyEnd);
    return others + (isNextCounted ? refused : 0);
  }

  #sendsAckNacks(): boolean {
    return this.attributes.reliable || this.attributes.traits.sendsInitialHeartbeat;
  }

  #isAcceptable(sn: number): boolean {
    return (
      sn >= this.nextExpectedSn &&
      !this.#closed &&
      (this.lastHistoricalSn !== undefined || !this.attributes.traits.sendsInitialHeartbeat)
    );
  }

  #has(sn: number): boolean {
    return sn === this.#refused?.sn || this.#buffer.has(sn);
  }

  /** Whether the change numbered `nextExpectedSn` may go straight to the sink. */
  #canBypassBuffer(): boolean {
    return (
      this.#refused === undefined &&
      this.lastHistoricalSn !== undefined &&
      this.#buffer.isClearFrom(this.nextExpectedSn)
    );
  }

  /** Buffers a change if there is room, and delivers what it can. A best-effort reader waits for no earlier change. */
  #enqueue(change: ReceivedChange): void {
    const { sn } = change;
    if (this.#has(sn)) return;
    this.#highestKnownSn = Math.max(this.#highestKnownSn, sn);
    const { reliable, mayBeBestEffort } = this.attributes;
    const skipsMissing = !reliable || (mayBeBestEffort === true && this.lastHistoricalSn === undefined);
    if (skipsMissing) this.#buffer.giveUpBelow(sn);
    if (!reliable) this.#noteEndOfHistory(sn - 1);
    const isNext = !this.#refused && (sn === this.nextExpectedSn || skipsMissing);
    if (!isNext) this.#outOfOrderBytes = heldBytes(change);
    if (isNext || this.#quota.makeRoomFor(this.#outOfOrderBytes, this.#reactor.now)) this.#buffer.hold(change);
    this.#deliver();
  }

  /** A reliable reader asks again for the changes that another version of the filter has rejected. */
  #takesFiltered(start: number, end: number, filterVersion: number): boolean {
    // Each of them was a write.
    this.sink.onLivelinessAsserted?.();
    const isOutdated = this.attributes.reliable && filterVersion !== this.sink.filterVersion;
    if (isOutdated || end <= this.nextExpectedSn) return false;
    this.#filtered ??= new FilteredRanges();
    return this.#filtered.add(start, end) || start <= this.nextExpectedSn;
  }

  #noteEndOfHistory(lastHistoricalSn: number): void {
    if (this.lastHistoricalSn !== undefined) return;
    this.lastHistoricalSn = lastHistoricalSn;
    this.#countsLossFrom = Math.min(this.#countsLossFrom, lastHistoricalSn + 1);
    this.#requestTimer.cancel();
  }

  #skipTooLarge(change: ReceivedChange): void {
    this.#enqueue({ ...change, bytes: TOO_LARGE, start: 0, end: 0 });
  }

  /** Hands buffered changes to the sink in order, and skips the numbers that will never come. */
  #deliver(): void {
    if (this.lastHistoricalSn === undefined && this.attributes.skipsHistory) return;
    while (!this.#refused && !this.#closed) {
      const expected = this.#buffer.firstExpectedFrom(this.nextExpectedSn);
      const from = Math.max(this.nextExpectedSn, this.#countsLossFrom);
      const lost = expected - from - (this.#filtered?.takeCount(from, expected) ?? 0);
      if (lost > 0) this.sink.onLost(lost);
      if (expected > this.nextExpectedSn) this.#advanceTo(expected);
      const change = this.#buffer.first;
      if (change?.sn !== expected) return;
      this.#buffer.takeFirst();
      this.#quota.progressAt = this.#reactor.now;
      if (change.bytes === TOO_LARGE) this.#reportTooLarge(change);
      else this.#offer(change);
    }
  }

  #offer(change: ReceivedChange): void {
    if (this.sink.accept(this.sink.borrows ? change : owned(change))) {
      this.#advanceTo(change.sn + 1);
    } else if (!this.#closed) {
      this.#highestKnownSn = Math.max(this.#highestKnownSn, change.sn);
      this.#setRefused(detached(change));
    }
  }

  #setRefused(change: ReceivedChange | undefined): void {
    this.#refused = change;
    this.#quota.isRefused = change !== undefined;
  }

  #reportTooLarge(change: ReceivedChange): void {
    const { sn } = change;
    const { sink } = this;
    sink.onTooLarge?.(change);
    if (sn >= this.#countsLossFrom || (sink.onTooLarge && sn >= this.#reportedBelow)) sink.onLost(1);
    this.#advanceTo(sn + 1);
  }

  #advanceTo(next: number): void {
    this.nextExpectedSn = next;
    if (this.#defragmenter.size > 0) this.#defragmenter.dropBelow(next);
    this.sink.onProgress?.();
  }
}
