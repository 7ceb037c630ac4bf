import type { LinkTraits } from "../../base/network.js";
import type { BlockedTime } from "./blocked-time.js";
import { BottleneckRate } from "./bottleneck-rate.js";
import { LossBasedWindow } from "./loss-based-window.js";
import { RoundTripEstimate } from "./round-trip-estimate.js";
import { SharedQueueProbe } from "./shared-queue-probe.js";

/** The payload of one UDP datagram on Ethernet. At 100 kbit/s it takes an eighth of a second. */
export const SMALLEST_MESSAGE_BYTES = 1472;
const SMALLEST_BYTES = 2 * SMALLEST_MESSAGE_BYTES;
const INITIAL_BYTES = 8 * 1024;
/** A link whose window has grown to this is fast enough for messages of any size. */
const FAST_LINK_BYTES = 1024 * 1024;
export const MAX_WINDOW_BYTES = 24 * 1024 * 1024;
/** How long data may queue on the way. A link with a round trip as long as this is allowed twice as much. */
const TOLERATED_DELAY_MS = 100;
const NEGLIGIBLE_DELAY_MS = 3;
/** The time constant with which `recentBytes` fades. */
const RECENT_MS = 500;
/** A window that is not used expires after this many round trips. Measuring it again takes only a few. */
const VALID_ROUND_TRIPS = 1000;
const MIN_VALID_MS = 2000;
/** Each step of growth takes a round trip, so a link with a longer round trip grows in larger steps. */
const MS_PER_GROWTH_FACTOR = 3;
const MIN_GROWTH = 2;
const MAX_GROWTH = 16;
/** The pace exceeds a window for each round trip, so that the window is what limits the rate, and can grow. */
const PACE_GAIN = 1.25;
const SLOW_START_PACE_GAIN = 2;

/** The state of a link when a HEARTBEAT was sent on it. */
export interface Checkpoint {
  readonly sentAt: number;
  /** All the bytes that were sent before it. */
  readonly offset: number;
  /** Those of them that were in flight. It is 0 for a HEARTBEAT that was sent on its own, later than the data. */
  readonly bytesAhead: number;
  /** How long it took to send those in flight. */
  readonly sendingTime: number;
  /** Those of them that were sent at the same moment as the HEARTBEAT. */
  readonly burstBytes: number;
  /** The reading of `BlockedTime`. */
  readonly blockedMs: number;
}

/**
 * Congestion control for one link: how many bytes may be in flight, and in one message, at the rate measured there.
 *
 * A link is first in, first out, so the ACKNACK to a HEARTBEAT shows that all bytes before it have left the link,
 * whichever reader they were for. Those bytes and the round trip give the rate. The window is what the link carries at
 * that rate in its shortest round trip plus the tolerated delay. It shrinks at once, but grows only to a
 * multiple of what was really carried, because a traffic shaper lets a first burst pass at full speed.
 *
 * That keeps a queue short, but not one that is too small to hold the tolerated delay. So where a full queue drops
 * messages, a `LossBasedWindow` limits the window too. Beneath a lossless link, TCP does the same.
 * Where the queue is mostly another sender's, `SharedQueueProbe` keeps the window from shrinking to nothing.
 */
export class SendWindow {
  /** The bytes sent so far. */
  sent = 0;
  /** How many of them are known to have left the link. */
  drained = 0;
  /** When `drained` last rose. */
  progressAt = -Infinity;
  /** When the HEARTBEAT that was last replied to was sent. */
  lastCheckpointSentAt = -Infinity;
  /** The bytes drained lately, with older ones counting exponentially less. */
  recentBytes = 0;
  /** When the link was last found to be full, and the bytes per millisecond that the window then allowed. */
  congestion: { readonly at: number; readonly rate: number } | undefined;
  /** The most bytes per millisecond that the link has carried over a round trip since then. */
  peakRate = 0;
  readonly roundTrip = new RoundTripEstimate();
  readonly bottleneck = new BottleneckRate(this.roundTrip);
  #sharedQueue = new SharedQueueProbe();
  readonly #lossBased: LossBasedWindow | undefined;
  #rateBasedBytes = INITIAL_BYTES;
  #lastSentAt = -Infinity;
  /** When a HEARTBEAT was last sent with none in flight before it. */
  #busySince = -Infinity;
  #lastCheckpointOffset = 0;
  #outageEndedAt = -Infinity;
  #burstBytes = 0;
  #confirmedAt = -Infinity;
  /** The largest window that measurements have supported since `#confirmedAt`. */
  #supportedBytes = 0;

  constructor(
    { isLosslessWhileConnected }: LinkTraits,
    private readonly blockedTime: BlockedTime,
  ) {
    if (!isLosslessWhileConnected) this.#lossBased = new LossBasedWindow(MAX_WINDOW_BYTES, this.roundTrip);
  }

  get bytes(): number {
    return Math.min(
      Math.max(this.#rateBasedBytes, this.#sharedQueue.floor),
      this.#lossBased?.bytes ?? MAX_WINDOW_BYTES,
    );
  }

  get inFlight(): number {
    return this.sent - this.drained;
  }

  /** How much one sender's turn may use. On a very long link, a quarter of the window would itself be a long queue. */
  get quantumBytes(): number {
    return (this.bytes / 4) * (this.roundTrip.isLong ? Math.min(TOLERATED_DELAY_MS / this.roundTrip.min, 1) : 1);
  }

  /** The bytes per millisecond that spread the window over most of a round trip. */
  get pace(): number {
    return ((this.#lossBased?.isInSlowStart ? SLOW_START_PACE_GAIN : PACE_GAIN) * this.bytes) / this.roundTrip.smoothed;
  }

  /** The bytes per millisecond that were draining when the last ACKNACK came. */
  get recentRate(): number {
    return this.recentBytes / RECENT_MS;
  }

  /** When the next ACKNACK would come, if the link had no queue. */
  get ackNackExpectedAt(): number {
    if (this.#lastCheckpointOffset <= this.drained) return Infinity;
    return Math.max(this.progressAt, this.#busySince + this.roundTrip.min);
  }

  /** Whether any data has drained since the link was last empty. */
  get hasPartlyDrained(): boolean {
    return this.progressAt > this.#busySince;
  }

  /**
   * The size limit of a message. A receiver hears nothing until a message is whole, so a long one on a slow link would
   * let leases expire.
   */
  get messageBytes(): number {
    if (4 * this.quantumBytes >= FAST_LINK_BYTES) return Infinity;
    const bytes = Math.min(2 * this.quantumBytes, Math.max(this.recentBytes / 4, INITIAL_BYTES / 2));
    return Math.floor(Math.max(bytes, SMALLEST_MESSAGE_BYTES));
  }

  /** Call before sending. Shrinks a window that has not been filled lately, as the link may have slowed since. */
  expire(now: number): void {
    if (now - this.#confirmedAt < Math.max(MIN_VALID_MS, VALID_ROUND_TRIPS * this.roundTrip.min)) return;
    const isIdle = now - this.progressAt >= MIN_VALID_MS;
    const supported = isIdle ? 0 : this.#supportedBytes;
    if (isIdle) this.#sharedQueue = new SharedQueueProbe();
    this.#confirm(Math.min(this.#rateBasedBytes, Math.max(supported, INITIAL_BYTES)), now);
  }

  noteSent(bytes: number, now: number): void {
    this.sent += bytes;
    this.blockedTime.watch();
    this.#burstBytes = (now === this.#lastSentAt ? this.#burstBytes : 0) + bytes;
    this.#lastSentAt = now;
  }

  checkpoint(now: number): Checkpoint {
    if (this.#lastCheckpointOffset <= this.drained) this.#busySince = now;
    this.#lastCheckpointOffset = this.sent;
    const followsData = now === this.#lastSentAt;
    return {
      sentAt: now,
      offset: this.sent,
      bytesAhead: followsData ? this.inFlight : 0,
      sendingTime: now - Math.max(this.lastCheckpointSentAt, this.#busySince),
      burstBytes: followsData ? this.#burstBytes : 0,
      blockedMs: this.blockedTime.ms,
    };
  }

  noteAckNack({ sentAt, offset, bytesAhead, sendingTime, burstBytes, blockedMs }: Checkpoint, now: number): void {
    const elapsed = now - sentAt;
    // The ACKNACK may have come at any time in a block, but not sooner than any before it.
    const roundTrip = Math.max(elapsed - (this.blockedTime.ms - blockedMs), Math.min(this.roundTrip.min, elapsed));
    // On a long link most of the round trip is distance. If a burst adds nothing to it, the rate is far higher.
    const isFarFromFull =
      burstBytes >= SMALLEST_BYTES && Math.abs(roundTrip - this.roundTrip.min) < NEGLIGIBLE_DELAY_MS;
    this.roundTrip.note(roundTrip);
    this.lastCheckpointSentAt = sentAt;
    if (offset <= this.drained) return;
    const drained = offset - this.drained;
    // Best-effort data goes on through an outage. The ACKNACK that ends it does not show that the link carried it all.
    const followsOutage = now - this.progressAt > elapsed + RECENT_MS && drained > this.bytes;
    this.recentBytes = this.recentBytes * Math.exp((this.progressAt - now) / RECENT_MS) + (followsOutage ? 0 : drained);
    this.drained = offset;
    this.progressAt = now;
    if (followsOutage) this.#outageEndedAt = now;
    if (bytesAhead === 0 || sentAt < this.#outageEndedAt) return;
    this.bottleneck.note({ offset, sentAt, at: now });
    // After a pause, data that has arrived still counts as in flight. The round trip alone would overstate the rate.
    const rate = bytesAhead / Math.max(elapsed, sendingTime);
    if (rate < Infinity) this.peakRate = Math.max(this.peakRate, rate);
    this.#lossBased?.noteDrained({ drained, bytesAhead, rate, sentAt }, now);
    this.#resize(bytesAhead, roundTrip, isFarFromFull, now);
  }

  /** So many `messages` that were sent before the last ACKNACK's HEARTBEAT did not arrive. They stand for `bytes`. */
  noteLoss(bytes: number, messages: number, now: number): void {
    if (this.#lossBased?.noteLoss(bytes, messages, now))
      this.#noteCongestion(this.bytes / this.roundTrip.smoothed, now);
  }

  #resize(bytesAhead: number, roundTrip: number, isFarFromFull: boolean, now: number): void {
    const { min } = this.roundTrip;
    const target = min + Math.min(min, TOLERATED_DELAY_MS) + TOLERATED_DELAY_MS;
    // Until a queue forms, the window at least doubles in a round trip, however long that is.
    const isDoubling = roundTrip < min + TOLERATED_DELAY_MS / 2;
    const atThisRate = bytesAhead * Math.max(target / roundTrip, isDoubling ? MIN_GROWTH : 0);
    this.#sharedQueue.note({ bytesAhead, roundTrip }, target, this.bytes, now);
    if (roundTrip > target) {
      this.#confirm(Math.min(this.#rateBasedBytes, atThisRate), now);
      this.#noteCongestion(Math.max(bytesAhead, SMALLEST_BYTES) / roundTrip, now);
      return;
    }
    const growth = Math.min(Math.max(min / MS_PER_GROWTH_FACTOR, MIN_GROWTH), MAX_GROWTH);
    const step = bytesAhead * growth;
    const supported = Math.max(Math.min(atThisRate, Math.max(step, this.recentBytes)), isFarFromFull ? step : 0);
    const wasInUse = 2 * supported >= this.#rateBasedBytes;
    if (wasInUse) this.#confirm(Math.max(this.#rateBasedBytes, supported), now);
    else this.#supportedBytes = Math.max(this.#supportedBytes, supported);
  }

  #noteCongestion(rate: number, now: number): void {
    this.congestion = { at: now, rate };
    this.peakRate = rate;
  }

  #confirm(bytes: number, now: number): void {
    this.#rateBasedBytes = Math.min(Math.max(bytes, SMALLEST_BYTES), MAX_WINDOW_BYTES);
    this.#confirmedAt = now;
    this.#supportedBytes = 0;
  }
}
