import type { Reactor } from "../../base/reactor.js";
import { Timer } from "../../base/timers.js";
import type { ControlSender, DataSender, FlowController } from "../flow/flow-controller.js";
import { InFlightTracker } from "../flow/in-flight-tracker.js";
import { Flag } from "../messages/constants.js";
import { writeHeartbeat, writeHeartbeatFrag, writePad } from "../messages/control-submessages.js";
import { type EntityId, entityIdOf, type Guid } from "../messages/guid.js";
import type { MessageBuilder, Route } from "../messages/message-builder.js";
import type { AckNack, Addressed, NackFrag } from "../messages/submessages.js";
import type { GroupMember } from "../multicast/group-member.js";
import type { PeerTraits } from "../vendors/peer-traits.js";
import { ChangeSender, type SenderAttributes } from "./change-sender.js";
import { FragmentProgress } from "./fragment-progress.js";
import { HeartbeatSchedule } from "./heartbeat-schedule.js";
import type { HistoryCache } from "./history-cache.js";

/** A reader that sends no ACKNACKs is assumed to empty its socket in this time. */
const PACING_PERIOD_MS = 1;
/** Even a slow link brings an ACKNACK within this time. */
const SILENT_LINK_MS = 1000;
/** A best-effort reader is not sent a sample that has been replaced, once it has waited for one or two times this. */
const STALE_MS = 500;

export interface ReaderProxyAttributes extends SenderAttributes {
  readonly flow: FlowController;
  readonly traits: PeerTraits;
  /** Whether the reader only watches. The writer repairs its losses while it can, and never waits for it. */
  readonly isObserver?: boolean;
}

/** A `StatefulWriter`, as its proxies see it. */
export interface ProxiedWriter {
  readonly id: EntityId;
  readonly priority: number;
  /** The last change that may be sent. */
  readonly sendableSn: number;
  readonly counters: { repairs: number };
  isOnlyReaderOn(flow: FlowController): boolean;
  /** A reader that multicast may reach has been sent this much. */
  onSentByUdp(wireBytes: number): void;
  /** The reader may have acknowledged or been sent more. */
  onProgress(): void;
}

/**
 * A writer's state for one matched reader (RTPS 2.5 §8.4.7.5), and its behaviour towards it (§8.4.9). NACKs are
 * answered from `onAckNack` and `onNackFrag`, with no `nackResponseDelay`. Data is written only when the link's
 * `FlowController` calls `writeData`. There is no status for each change:
 * - `acked_changes` are those up to `#acknowledged`.
 * - `unsent_changes` are those from `ChangeSender.nextUnsent` on, and `requested_changes` are in `ChangeSender` too.
 * - The locators are replaced by `attributes.flow`, and `nackSuppressionDuration` by `InFlightTracker.isRepairing`.
 *
 * While `member` is active in the writer's multicast group, new changes are sent by the group, and all else through it.
 *
 * States:
 * - Not ready. The reader has sent no ACKNACK, so it may not know the writer yet. It is sent only initial HEARTBEATs. A
 *   preemptive ACKNACK returns the proxy to this state. A reader that never sends ACKNACKs skips it.
 * - Active. Repairs are sent first, then new changes. A HEARTBEAT follows the data, and is said to cover it. It is
 *   repeated with backoff.
 * - Stalled (`InFlightTracker.isStalled`). The reader is silent, so it is sent only HEARTBEATs until it replies.
 * - Idle (`isIdle`). Everything is sent and acknowledged, and no HEARTBEAT is sent.
 *
 * Invariants:
 * - `#acknowledged < nextUnsent`, and neither goes back except in `#restart`.
 * - The reader may need any change from `neededFrom` on. If the writer removes one, a reliable reader gets a GAP.
 * - A HEARTBEAT follows every repair, and further NACKs for that change are ignored until the reader has seen it.
 */
export class ReaderProxy implements DataSender {
  /**
   * Whether the reader has replied to a HEARTBEAT, which shows that it knows the writer. Until then no data is sent.
   */
  isReady: boolean;
  priority: number;
  readonly isBestEffort: boolean;
  readonly ids: Addressed;
  readonly sender: ChangeSender;
  /** Set once the reader could get the writer's changes by multicast. */
  member: GroupMember | undefined;
  #acknowledged: number;
  /** True of reliable readers, and of best-effort `dcps` readers, which thereby get a clean start and a pace. */
  readonly #sendsAckNacks: boolean;
  readonly #inFlight: InFlightTracker;
  readonly #schedule: HeartbeatSchedule;
  readonly #fragmentProgress: FragmentProgress;
  readonly #timer: Timer;
  /** Whether a HEARTBEAT is to follow the data that is waiting, however recent the last one was. */
  #wantsAckNack = false;
  /** The last change that was sendable at a recent time. */
  #ageMark = { sn: 0, at: -Infinity };
  #closed = false;

  constructor(
    private readonly writer: ProxiedWriter,
    private readonly cache: HistoryCache,
    reader: Guid,
    readonly attributes: ReaderProxyAttributes,
    private readonly reactor: Reactor,
  ) {
    this.ids = { readerId: entityIdOf(reader), writerId: writer.id };
    this.sender = new ChangeSender(cache, attributes.flow, reader, this.ids, attributes);
    this.#acknowledged = this.sender.nextUnsent - 1;
    this.#inFlight = new InFlightTracker(attributes.flow, attributes.reliable);
    this.isBestEffort = !attributes.reliable;
    this.#schedule = new HeartbeatSchedule(attributes.flow);
    this.#fragmentProgress = new FragmentProgress(this.sender);
    this.#timer = new Timer(reactor, () => this.#onTimer());
    this.#sendsAckNacks = attributes.reliable || attributes.traits.bestEffortSendsAckNacks;
    this.isReady = !this.#sendsAckNacks;
    this.priority = writer.priority;
    attributes.flow.countPriority(this.priority, 1);
    this.requestAckNack();
  }

  /** The first change that the writer must still hold for this reader. */
  get neededFrom(): number {
    return this.attributes.reliable ? this.#acknowledged + 1 : this.sender.nextUnsent;
  }

  /** A count that rises whenever the reader is heard to have advanced within a fragmented change. */
  get fragmentProgress(): number {
    return this.#fragmentProgress.count;
  }

  /** Whether every sendable change has been sent, and the reader has replied to the HEARTBEAT after it. */
  get isIdle(): boolean {
    const { sendableSn } = this.writer;
    // A best-effort reader must also hear of numbers that were skipped: under GROUP order, other changes wait for them.
    if (this.#sendsAckNacks && this.#acknowledged < sendableSn) return false;
    if (this.neededFrom <= sendableSn) return false;
    const { uncovered, overdue, awaitsAckNack } = this.#inFlight;
    return this.attributes.reliable || (uncovered === 0 && overdue === 0 && !awaitsAckNack);
  }

  get isDrained(): boolean {
    return this.#inFlight.isDrained;
  }

  get hasUncoveredData(): boolean {
    return this.#inFlight.uncovered > 0;
  }

  get route(): Route | undefined {
    return this.member?.route;
  }

  /** Call when there may be more to send. */
  wake(): void {
    const hasAll = this.isReady && this.#acknowledged === this.sender.nextUnsent - 1;
    if (hasAll && this.sender.skipChangesForOthers(this.writer.sendableSn)) {
      this.#acknowledged = this.writer.sendableSn;
      this.writer.onProgress();
    }
    if (this.#closed) return;
    if (this.#canWriteNow()) this.attributes.flow.offerData(this);
    else if (this.#inFlight.isStalled) this.#setTimer();
  }

  hasBacklogOf(bytes: number): boolean {
    return this.sender.hasBacklogOf(bytes);
  }

  probeWindow(): void {
    if (!this.#timer.isSet) this.attributes.flow.offerControl(this);
  }

  onPriorityChanged(): void {
    const { flow } = this.attributes;
    flow.withdrawData(this);
    flow.countPriority(this.priority, -1);
    this.priority = this.writer.priority;
    flow.countPriority(this.priority, 1);
    this.wake();
  }

  /** Sends a HEARTBEAT without waiting for the period, after any data that is about to be sent. */
  requestAckNack(): void {
    if (!this.#sendsAckNacks || (this.isReady && this.isIdle)) return;
    this.#wantsAckNack = true;
    if (!this.#canSend()) this.attributes.flow.offerControl(this);
  }

  /**
   * The process is exiting, so no ACKNACK can come. Sends an initial HEARTBEAT if need be, and the data right after.
   */
  sendBeforeExit(): void {
    this.member?.leaveNow();
    if (!this.sender.hasWork(this.writer.sendableSn)) return;
    const { flow } = this.attributes;
    if (!this.isReady) flow.offerControl(this);
    this.isReady = this.#wantsAckNack = true;
    this.#inFlight.clear();
    flow.liftLimit();
    this.wake();
  }

  assertLiveliness(): void {
    this.attributes.flow.offerControl(this.#livelinessAssertion);
  }

  /** A separate HEARTBEAT, because Fast DDS heeds the liveliness flag only if the final flag is set too. */
  readonly #livelinessAssertion: ControlSender = {
    writeControl: (out) => {
      if (!this.#closed) this.#writeHeartbeatSubmessage(out, Flag.FINAL | Flag.LIVELINESS);
    },
  };

  /** Lets a best-effort reader that has fallen behind skip the changes below `sn`. */
  skipBelow(sn: number): void {
    if (!this.attributes.reliable) this.sender.skipBelow(sn);
  }

  /**
   * Takes the acknowledgement, and queues a repair of each change that the reader has NACKed. `ChangeSender` sends
   * those, as DATA or GAP, in the next `writeData`.
   */
  onAckNack({ base, missing, final, heartbeatCount }: AckNack): void {
    if (!this.#sendsAckNacks) return;
    const isPreemptive = !final && missing.length === 0 && base <= 1;
    if (isPreemptive) {
      this.#restart();
      return;
    }
    const { now } = this.reactor;
    const acknowledged = Math.min(base - 1, this.cache.lastSn);
    const hasAdvanced = acknowledged > this.#acknowledged;
    if (heartbeatCount !== undefined) this.#inFlight.onEchoedCount(heartbeatCount, now);
    if (this.#repeatsInitialRequest(hasAdvanced, missing)) return;
    // Within a large sample no ACKNACK advances, so having more to send also ends the backoff.
    const needsMore = missing.length > 0 || this.sender.hasWork(this.writer.sendableSn);
    if (!this.isReady || hasAdvanced || needsMore) this.#schedule.resetBackoff();
    this.isReady = true;
    this.#schedule.noteAckNack(now);
    if (heartbeatCount === undefined) this.#inFlight.onStandardAckNack(base, now);
    if (hasAdvanced) {
      this.#acknowledged = acknowledged;
      this.sender.skipBelow(acknowledged + 1);
    }
    this.#queueRepairs(missing);
    this.#fragmentProgress.note(this.neededFrom);
    this.member?.onProgress();
    this.wake();
    if (this.#wantsAckNack) this.requestAckNack();
    const { flow } = this.attributes;
    if (this.isBestEffort && flow.needsRateProbe && !this.#inFlight.awaitsAckNack) flow.offerControl(this);
    this.#setTimer();
    this.writer.onProgress();
  }

  /** Queues a repair of the fragments that the reader has NACKed. */
  onNackFrag({ sn, missing }: NackFrag): void {
    this.#fragmentProgress.note(this.neededFrom, sn === this.neededFrom ? missing[0] : 0);
    const isAnnounced = sn < this.sender.nextUnsent || sn <= this.sender.lastHistoricalSn;
    const lost = this.#inFlight.onNackFrag(sn, missing, isAnnounced, this.reactor.now);
    if (!this.#shouldRepair(sn, true)) return;
    this.#schedule.resetBackoff();
    this.#noteLoss(this.sender.requestFragments(sn, lost));
    this.wake();
  }

  /** Writes repairs, then new changes, then a HEARTBEAT if one is due. */
  writeData(out: MessageBuilder, budget: number): boolean {
    if (!this.#canWriteNow()) return false;
    const { writer, attributes } = this;
    const { cost: before, wireBytes } = out;
    if (this.isBestEffort) this.#markStale();
    const { repairInProgress } = this.sender;
    if (repairInProgress !== undefined) this.#coverRepair(repairInProgress);
    this.sender.writeRepairs(out, before + budget, this.#noteRepair);
    this.#writeNew(out, before + budget);
    this.#inFlight.noteSent(out.cost - before, out.wireBytes - wireBytes, this.reactor.now);
    if (attributes.flow.link.multicast) writer.onSentByUdp(out.wireBytes - wireBytes);
    const hasMore = this.#canSend();
    const isDue = this.#schedule.isDue(this.reactor.now);
    if (isDue || (this.#wantsAckNack && !hasMore)) this.coverWithHeartbeat(out, hasMore);
    this.member?.onProgress();
    this.#setTimer();
    if (!attributes.reliable) writer.onProgress();
    return this.#canWriteNow();
  }

  coverWithHeartbeat(out: MessageBuilder, isEarly: boolean): void {
    // Fast DDS sends one ACKNACK for all the HEARTBEATs of 5 ms. Within a sample its base does not advance, so it would
    // release only the first of them. Such a reader gets one HEARTBEAT, when the link is full.
    const isWithinSample = this.#probedFragment() !== undefined;
    if (isEarly && isWithinSample && !this.#inFlight.respondsToProbes) return;
    const hasNews = this.#inFlight.uncovered > 0 || (this.#wantsAckNack && !this.sender.owedGap.isEmpty);
    if (this.#sendsAckNacks && hasNews) this.#writeHeartbeat(out);
  }

  writeControl(out: MessageBuilder): void {
    if (this.#closed) return;
    this.#writeHeartbeat(out);
    const paddingBytes = this.isBestEffort && this.#sendsAckNacks ? this.attributes.flow.takeRateProbe() : 0;
    if (paddingBytes === 0) return;
    out.send();
    writePad(out, paddingBytes);
    this.#writeHeartbeat(out, paddingBytes);
  }

  close(): void {
    this.#closed = true;
    this.member?.leaveNow();
    this.#timer.cancel();
    this.attributes.flow.withdrawData(this);
    this.attributes.flow.countPriority(this.priority, -1);
    this.#inFlight.clear();
  }

  #canSend(): boolean {
    return this.isReady && !this.#inFlight.isStalled && this.sender.hasWork(this.writer.sendableSn);
  }

  /** The member of a multicast group may have to wait for the others. */
  #canWriteNow(): boolean {
    return this.member ? this.isReady && !this.#inFlight.isStalled && this.member.hasWork : this.#canSend();
  }

  #writeNew(out: MessageBuilder, limit: number): void {
    const { writer, member } = this;
    const { flow } = this.attributes;
    const { sendableSn } = member ?? writer;
    if (member?.state === "active") member.writeNew(out, limit);
    else this.sender.writeNew(out, limit, sendableSn, writer.isOnlyReaderOn(flow), flow.isOutranked(this.priority));
  }

  /** A reader requests the whole history in reply to each initial HEARTBEAT. Only the first request may be served. */
  #repeatsInitialRequest(hasAdvanced: boolean, missing: readonly number[]): boolean {
    if (!this.isReady || missing.length === 0 || !this.attributes.flow.isLosslessWhileConnected) return false;
    return this.#schedule.consumeInitialHeartbeatReply(hasAdvanced);
  }

  #queueRepairs(missing: readonly number[]): void {
    // A `dcps` reader NACKs unsent changes only in reply to an initial HEARTBEAT, before any data. That shows no loss.
    const requestsUnsent = (missing.at(-1) ?? 0) >= this.sender.nextUnsent;
    if (requestsUnsent && this.attributes.traits.remembersEndOfHistory) return;
    let lostBytes = 0;
    for (const sn of missing) if (this.#shouldRepair(sn)) lostBytes += this.sender.request(sn);
    this.#noteLoss(lostBytes);
  }

  #noteLoss(bytes: number): void {
    const { window, link } = this.attributes.flow;
    if (bytes > 0) window?.noteLoss(bytes, Math.ceil(bytes / link.traits.maxMessageBytes), this.reactor.now);
  }

  #markStale(): void {
    const { now } = this.reactor;
    if (now - this.#ageMark.at < STALE_MS) return;
    this.sender.staleThrough = this.#ageMark.sn;
    this.#ageMark = { sn: this.writer.sendableSn, at: now };
  }

  /** Whether a NACK for `sn` shows a loss. It does not if the change, or its repair, may still be on its way. */
  #shouldRepair(sn: number, isForFragments = false): boolean {
    const { nextUnsent, startedThrough, lastHistoricalSn, repairInProgress } = this.sender;
    if (!this.attributes.reliable || this.#inFlight.isRepairing(sn) || sn === repairInProgress) return false;
    const { reordering } = this.#inFlight;
    if (reordering.isReordering && sn > Math.min(reordering.settledThrough, nextUnsent - 1)) return false;
    if (sn > lastHistoricalSn) return isForFragments ? sn <= startedThrough : sn < nextUnsent;
    // HEARTBEATs name the whole history before it is sent, so the reader also requests what is still in flight.
    const hasHadTimeToArrive = sn <= this.#inFlight.drainedThrough || !this.#inFlight.awaitsAckNack;
    return sn < nextUnsent && hasHadTimeToArrive;
  }

  readonly #noteRepair = (first: number, last: number) => {
    for (let sn = first; sn <= last; sn++) this.#coverRepair(sn);
    this.writer.counters.repairs++;
  };

  /** Has a HEARTBEAT follow the repair. A NACK for `sn` that comes before the reply to it has crossed the repair. */
  #coverRepair(sn: number): void {
    this.#inFlight.noteRepair(sn);
    this.#wantsAckNack = true;
  }

  /** The reader has seen no HEARTBEAT: it is new, or it had unmatched the writer and now starts again. */
  #restart(): void {
    const { sender } = this;
    if (this.isReady) sender.lastHistoricalSn = Math.max(sender.lastHistoricalSn, this.#acknowledged);
    if (this.isReady && this.attributes.durable) {
      sender.skipBelow(Infinity);
      sender.nextUnsent = 1;
      this.#acknowledged = 0;
    }
    if (this.isReady) {
      this.#inFlight.clear();
      this.#schedule.resetBackoff();
    }
    this.isReady = false;
    this.member?.leaveNow();
    this.requestAckNack();
  }

  /**
   * Names only the changes that are meant for this reader, because another vendor's volatile reader skips to the end of
   * the first range that it sees. Returns the HEARTBEAT's count.
   */
  #writeHeartbeatSubmessage(out: MessageBuilder, flags: number): number {
    const { reliable, durable, traits } = this.attributes;
    const { nextUnsent, lastHistoricalSn } = this.sender;
    this.sender.owedGap.write(out);
    // Once the reader knows where the history ends, naming all of it would only make it request what is in flight.
    const namesHistory = !(this.isReady && traits.remembersEndOfHistory);
    const last = Math.max(nextUnsent - 1, namesHistory ? lastHistoricalSn : 0);
    const first = reliable
      ? Math.max(this.cache.firstSn, durable ? 1 : lastHistoricalSn + 1)
      : this.#firstThatMayArrive();
    return writeHeartbeat(out, this.ids, Math.min(first, last + 1), last, flags);
  }

  /**
   * A best-effort reader gives up the changes before a HEARTBEAT's first. That HEARTBEAT may overtake a datagram, so a
   * change is left out only once an earlier HEARTBEAT after it has been answered.
   */
  #firstThatMayArrive(): number {
    const { nextUnsent, lastHistoricalSn } = this.sender;
    if (!this.isReady || !this.#sendsAckNacks || this.attributes.flow.isLosslessWhileConnected) return nextUnsent;
    return Math.min(nextUnsent, Math.max(this.#inFlight.drainedThrough, lastHistoricalSn) + 1);
  }

  /** Writes a HEARTBEAT that draws an ACKNACK, and starts waiting for that. */
  #writeHeartbeat(out: MessageBuilder, paddingBytes = 0): void {
    const probedFragment = this.#probedFragment();
    if (probedFragment !== undefined) writeHeartbeatFrag(out, this.ids, this.sender.nextUnsent, probedFragment);
    const count = this.#writeHeartbeatSubmessage(out, this.#sendsAckNacks ? 0 : Flag.FINAL);
    // If data is still waiting, another HEARTBEAT must follow the end of it.
    this.#wantsAckNack &&= this.#canSend();
    if (!this.#sendsAckNacks) return;
    this.#schedule.noteHeartbeat(!this.isReady, this.reactor.now);
    this.#inFlight.noteHeartbeat(count, this.sender.startedThrough, probedFragment, paddingBytes, this.reactor.now);
    this.#setTimer();
  }

  /** The unsent fragment to announce with the next HEARTBEAT, if the reader needs `FragmentProbes`. */
  #probedFragment(): number | undefined {
    return this.attributes.reliable && this.attributes.traits.needsFragmentProbes
      ? this.sender.nextFragment
      : undefined;
  }

  #setTimer(): void {
    if (!this.#sendsAckNacks) this.#timer.setNoLaterThan(this.reactor.now + PACING_PERIOD_MS);
    else if (!this.isReady || !this.isIdle || this.#inFlight.awaitsAckNack) {
      this.#timer.setNoLaterThan(this.#ackNackDueAt());
    }
  }

  #ackNackDueAt(): number {
    const isQueued = this.#inFlight.awaitsAckNack ? this.#inFlight.isQueued : this.#canSend();
    return this.#schedule.ackNackDueAt(!this.isReady, isQueued);
  }

  #onTimer(): void {
    if (!this.#sendsAckNacks) {
      this.#inFlight.clear();
      this.writer.onProgress();
    } else if (this.reactor.now < this.#ackNackDueAt()) {
      this.#setTimer();
    } else {
      this.#onTimeout();
    }
  }

  /** Whether the reader is stalled, or a lossless link is silent with more data waiting than its buffers would hold. */
  #isOutOfRoom(): boolean {
    const { link, window } = this.attributes.flow;
    if (!this.#canSend()) return true;
    if (!link.traits.isLosslessWhileConnected) return false;
    const isLinkSilent = window !== undefined && this.reactor.now - window.progressAt >= SILENT_LINK_MS;
    return isLinkSilent && this.sender.hasBacklogOf(link.traits.maxBytesInFlight);
  }

  /** No ACKNACK has come in time. Releases the link's room, and sends another HEARTBEAT. */
  #onTimeout(): void {
    const { isLongSilence } = this.#schedule;
    const wasHeartbeatPending = this.#inFlight.awaitsAckNack;
    this.#inFlight.expire();
    if (this.isReady && this.isIdle) {
      this.writer.onProgress();
      return;
    }
    if (wasHeartbeatPending || this.#inFlight.uncovered === 0) this.#schedule.backOff();
    // Best-effort data is not kept for a reader that has been out of reach for this long.
    const isUnreachable = isLongSilence && this.isReady && !this.attributes.reliable && this.#isOutOfRoom();
    if (isUnreachable) this.skipBelow(this.writer.sendableSn + 1);
    this.attributes.flow.offerControl(this);
    this.writer.onProgress();
  }
}
