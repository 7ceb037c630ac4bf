import type { FlowController } from "./flow-controller.js";
import { type FragmentProbe, FragmentProbes } from "./fragment-probes.js";
import { ReorderingTolerance } from "./reordering-tolerance.js";
import type { Checkpoint } from "./send-window.js";

const MAX_EXPIRED_HEARTBEATS = 64;
/** Best-effort data flows on a silent link, and its HEARTBEATs keep putting off the timeout. */
const MAX_PENDING_HEARTBEATS = 4096;

/** A HEARTBEAT that awaits its ACKNACK. It covers what was sent to the reader since the HEARTBEAT before it. */
interface PendingHeartbeat extends Checkpoint {
  /** The HEARTBEAT's `count` field. */
  readonly count: number;
  /** What the data that it covers costs the link's buffers. */
  readonly cost: number;
  /** The highest change of which any part was sent before it. */
  readonly sentThrough: number;
  /** Its place among the HEARTBEATs to this reader. */
  readonly index: number;
  readonly coversRepair: boolean;
  readonly probe: FragmentProbe | undefined;
  /** The size of the PAD before it, if it measures the link's rate. Otherwise 0. */
  readonly paddingBytes: number;
}

/**
 * Accounts for the bytes that are on their way to one reader. An ACKNACK shows that everything sent before its
 * HEARTBEAT has left the buffers on the way, whether it arrived or was lost. Flow control therefore waits for ACKNACKs
 * but not for acknowledgement: a reader that is stuck on one change does not block the link.
 *
 * Bytes that have been sent pass through these states:
 * - uncovered: no HEARTBEAT has followed them yet (`noteSent`).
 * - pending: a HEARTBEAT has, and awaits its ACKNACK (`noteHeartbeat`).
 * - overdue: the ACKNACK did not come in time (`expire`). Any ACKNACK ends this state.
 * - drained: the ACKNACK to their HEARTBEAT, or to a later one, has come. They are no longer tracked.
 *
 * Invariants:
 * - `flow.inFlight` is the sum of the uncovered and pending bytes of all readers on the link. Overdue bytes are left
 *   out, so that one silent reader cannot hold up the others.
 * - `#expired` and `#pending` are each in the order of sending, and all of the first precede all of the second.
 *
 * A standard ACKNACK does not say which HEARTBEAT it replies to. A `dcps` reader echoes the HEARTBEAT's count
 * (`onEchoedCount`). For other readers it is inferred (`onStandardAckNack`), or learnt from a probe (`onNackFrag`).
 */
export class InFlightTracker {
  uncovered = 0;
  overdue = 0;
  /** The highest change that was sent before the HEARTBEAT that last drew an ACKNACK. */
  drainedThrough = 0;
  readonly reordering = new ReorderingTolerance();
  readonly #probes = new FragmentProbes();
  #pending: PendingHeartbeat[] = [];
  /** The HEARTBEATs that have timed out. On a slow link their ACKNACKs still come. */
  #expired: PendingHeartbeat[] = [];
  #heartbeatsSent = 0;
  /** The changes whose repair may be on its way, each with the `index` of the HEARTBEAT after it, in that order. */
  readonly #repairs = new Map<number, number>();
  #hasUncoveredRepair = false;
  /** The last expired HEARTBEAT that covered new data and no repair. Any repair clears it. */
  #lastExpired: PendingHeartbeat | undefined;
  #lastBase = 0;
  /** Whether there was a repair since the reader last had everything. A HEARTBEAT may then have been lost too. */
  #hasSeenLoss = false;

  constructor(
    private readonly flow: FlowController,
    private readonly isReliable: boolean,
  ) {}

  get awaitsAckNack(): boolean {
    return this.#pending.length > 0;
  }

  /** Whether the reader has replied to a HEARTBEAT that followed the last data. */
  get isDrained(): boolean {
    const coversData = ({ cost }: PendingHeartbeat) => cost > 0;
    return this.uncovered === 0 && !this.#pending.some(coversData) && !this.#expired.some(coversData);
  }

  get respondsToProbes(): boolean {
    return this.#probes.areRequested;
  }

  /** Whether the oldest pending HEARTBEAT may still be behind other data on the link. */
  get isQueued(): boolean {
    return (this.#pending[0]?.offset ?? 0) > (this.flow.window?.drained ?? 0);
  }

  /** Whether the reader has been silent for so long that more data would be wasted on it. */
  get isStalled(): boolean {
    if (this.overdue === 0) return false;
    const { maxBytesInFlight, window } = this.flow;
    const silentFrom = this.#expired[0]?.offset ?? Infinity;
    const othersGotAWindow = window !== undefined && window.drained - silentFrom >= window.bytes;
    const waitsForAckNacks = this.isReliable || this.flow.isLosslessWhileConnected;
    return (waitsForAckNacks && this.overdue >= maxBytesInFlight) || othersGotAWindow;
  }

  noteSent(cost: number, wireBytes: number, now: number): void {
    this.flow.window?.noteSent(wireBytes, now);
    this.uncovered += cost;
    this.flow.inFlight += cost;
  }

  noteRepair(sn: number): void {
    this.#repairs.delete(sn);
    this.#repairs.set(sn, this.#heartbeatsSent);
    this.#hasUncoveredRepair = this.#hasSeenLoss = true;
    this.#lastExpired = undefined;
  }

  /** Whether a repair of `sn` may be on its way, so that a NACK for it may have been sent before it arrived. */
  isRepairing(sn: number): boolean {
    return this.#repairs.has(sn);
  }

  /** `probedFragment` is the fragment of `sentThrough` that a HEARTBEAT_FRAG named along with the HEARTBEAT, if any. */
  noteHeartbeat(
    count: number,
    sentThrough: number,
    probedFragment: number | undefined,
    paddingBytes: number,
    now: number,
  ): void {
    if (this.#pending.length >= MAX_PENDING_HEARTBEATS && !this.flow.isLosslessWhileConnected) this.expire();
    const probe = probedFragment === undefined ? undefined : this.#probes.offer(sentThrough, probedFragment, now);
    const checkpoint = this.flow.window?.checkpoint(now) ?? {
      sentAt: now,
      offset: 0,
      bytesAhead: 0,
      sendingTime: 0,
      burstBytes: 0,
      blockedMs: 0,
    };
    this.#pending.push({
      count,
      cost: this.uncovered,
      sentThrough,
      index: this.#heartbeatsSent++,
      coversRepair: this.#hasUncoveredRepair,
      probe,
      paddingBytes,
      ...checkpoint,
    });
    this.uncovered = 0;
    this.#hasUncoveredRepair = false;
  }

  /** An ACKNACK replies to the HEARTBEAT with this count, and so to all before it. Counts wrap around at 32 bits. */
  onEchoedCount(count: number, now: number): void {
    const isRepliedTo = (heartbeat: PendingHeartbeat) => ((count - heartbeat.count) | 0) >= 0;
    const late = this.#expired.splice(0, this.#expired.findLastIndex(isRepliedTo) + 1);
    const timely = this.#pending.splice(0, this.#pending.findLastIndex(isRepliedTo) + 1);
    const last = timely.at(-1) ?? late.at(-1);
    this.overdue = 0;
    for (const heartbeat of timely) this.#release(heartbeat);
    if (!this.flow.isLosslessWhileConnected) this.reordering.noteAckNack(count, late.concat(timely), now);
    // A HEARTBEAT that was forgotten is replied to in the name of an older one, whose time would be too long.
    this.flow.noteEchoedCount(last?.count === count ? last : undefined, last?.paddingBytes ?? 0);
    if (!last) return;
    this.drainedThrough = last.sentThrough;
    this.#forgetRepairsThrough(last);
    // A longer time means that one side was paused, and says nothing about the next round trip.
    this.flow.noteRoundTrip(Math.min(now - last.sentAt, this.flow.maxAckNackTimeout));
    if (!this.isReliable && !this.reordering.isReordering) this.#noteUnanswered(late, timely, last, now);
  }

  /** Takes an ACKNACK as the reply to the oldest pending HEARTBEAT, and to any other whose changes are below `base`. */
  onStandardAckNack(base: number, now: number): void {
    this.overdue = 0;
    this.#expired = [];
    // A NACK_FRAG for the probed fragment follows this ACKNACK, and identifies the HEARTBEAT.
    if (this.respondsToProbes && this.#pending[0]?.probe?.sn === base) return;
    const late = this.#expiredHeartbeatFor(base);
    let heartbeat = late ? undefined : this.#pending.shift();
    const repliedTo = late ?? heartbeat;
    // After a loss, the ACKNACK might be timed against a HEARTBEAT that never arrived.
    if (repliedTo && !this.#hasSeenLoss) this.flow.noteRoundTrip(now - repliedTo.sentAt);
    while (heartbeat) {
      this.#release(heartbeat);
      heartbeat = (this.#pending[0]?.sentThrough ?? Infinity) < base ? this.#pending.shift() : undefined;
    }
    if (!this.awaitsAckNack && base > this.drainedThrough) this.#hasSeenLoss = false;
  }

  /**
   * Takes a NACK_FRAG for a probed fragment as the reply to that probe's HEARTBEAT. Returns the fragments that were
   * really lost. `isAnnounced` says whether a HEARTBEAT may have named the whole change.
   */
  onNackFrag(sn: number, missing: readonly number[], isAnnounced: boolean, now: number): readonly number[] {
    const probe = this.#probes.take(sn, missing, isAnnounced);
    if (!probe) return missing;
    if (missing.length === 1) this.flow.noteRoundTrip(now - probe.offeredAt);
    const repliedTo = this.#pending.findLastIndex((heartbeat) => heartbeat.probe === probe) + 1;
    for (const heartbeat of this.#pending.splice(0, repliedTo)) this.#release(heartbeat);
    return missing.slice(0, -1);
  }

  /** Stops waiting for the pending HEARTBEATs. Their bytes become overdue. */
  expire(): void {
    const cost = this.#pending.reduce((sum, heartbeat) => sum + heartbeat.cost, 0);
    const coversOnlyNewData = (heartbeat: PendingHeartbeat) => heartbeat.cost > 0 && !heartbeat.coversRepair;
    this.#lastExpired = this.#pending.findLast(coversOnlyNewData) ?? this.#lastExpired;
    // There is a window only if counts are echoed. Without them, a late ACKNACK looks like one to a later HEARTBEAT.
    const last = this.#pending.at(-1);
    if (last && !this.flow.window) this.#forgetRepairsThrough(last);
    this.#expired.push(...this.#pending);
    // The first is always kept, as it tells `isStalled` where the silence began.
    this.#expired.splice(1, this.#expired.length - MAX_EXPIRED_HEARTBEATS);
    this.#pending = [];
    this.overdue += cost;
    this.flow.release(cost);
  }

  clear(): void {
    this.expire();
    this.flow.release(this.uncovered);
    this.uncovered = this.overdue = 0;
    this.#hasUncoveredRepair = false;
    this.#repairs.clear();
    this.#lastExpired = undefined;
    this.#expired = [];
  }

  #release(heartbeat: PendingHeartbeat): void {
    this.flow.release(heartbeat.cost);
    this.drainedThrough = heartbeat.sentThrough;
    this.#forgetRepairsThrough(heartbeat);
  }

  #forgetRepairsThrough({ index }: PendingHeartbeat): void {
    for (const [sn, coveredBy] of this.#repairs) {
      if (coveredBy > index) return;
      this.#repairs.delete(sn);
    }
  }

  /**
   * A best-effort reader NACKs nothing, but it replies to each message that has a HEARTBEAT. Those that get no reply
   * are a sample of what the link loses.
   */
  #noteUnanswered(late: PendingHeartbeat[], timely: PendingHeartbeat[], answered: PendingHeartbeat, now: number): void {
    const { window, link } = this.flow;
    if (!window) return;
    const isLost = ({ sentAt, offset, bytesAhead }: PendingHeartbeat) =>
      bytesAhead > 0 && (sentAt !== answered.sentAt || answered.offset - offset >= link.traits.maxMessageBytes);
    if (late.some(isLost) || timely.some(isLost)) window.bottleneck.lossAt = now;
    // The late ones may have been lost in an outage, which is no congestion.
    for (const { cost } of timely.filter(isLost)) window.noteLoss(cost / 2, 1, now);
  }

  /**
   * The expired HEARTBEAT that an ACKNACK with this base replies to, if it seems to. On a slow link ACKNACKs come
   * after their timeout. Taking them for replies to newer HEARTBEATs would release data that is still queued.
   */
  #expiredHeartbeatFor(base: number): PendingHeartbeat | undefined {
    const hasAdvanced = base > this.#lastBase;
    this.#lastBase = base;
    const expired = this.#lastExpired;
    const isShortOfPending = base < (this.#pending[0]?.sentThrough ?? 0);
    return expired && hasAdvanced && isShortOfPending && base <= expired.sentThrough + 1 ? expired : undefined;
  }
}
