import type { Reactor } from "../../base/reactor.js";
import type { ControlSender, FlowController } from "../flow/flow-controller.js";
import { Submessage } from "../messages/constants.js";
import { writeGroupSignal } from "../messages/control-submessages.js";
import type { MessageBuilder, Route } from "../messages/message-builder.js";
import type { GroupSignal } from "../messages/submessages.js";
import type { HistoryCache } from "../writer/history-cache.js";
import type { ProxiedWriter, ReaderProxy } from "../writer/reader-proxy.js";
import { NO_SLOT, Reception } from "./group-messages.js";
import type { GroupSender } from "./group-sender.js";

/** This many invitations, or dismissals, follow each other closely at first. */
const QUICK_SIGNALS = 8;
/** A dismissal is not acknowledged, and the group's data may be overflowing the link that it has to pass. */
const DISMISSALS = 16;
/** A reader that has not heard the group after this many probes is given up for a while. */
const MAX_UNHEARD_PROBES = 16;
/** How long a reader stays out of the group after it has left. The wait doubles while it keeps leaving. */
const WAIT_MS = { first: 1000, afterBadReception: 5000, longest: 60_000 };
/** A round trip that is this much longer than the shortest shows a link that is full. */
const MAX_QUEUE_MS = 50;
/** After this long in the group, the wait starts afresh. */
const SETTLED_MS = 10_000;

/** A `StatefulWriter`, as its group sees it. */
export interface GroupWriter extends ProxiedWriter {
  readonly cache: HistoryCache;
  /** Whether some changes are for certain readers only. */
  readonly hasAudiences: boolean;
}

/** Whether the reader needs exactly the writer's new changes, on a link that no other of its readers uses. */
export function isEligible(reader: ReaderProxy, writer: GroupWriter): boolean {
  const { flow, traits, isObserver, isRelevant, rewriter, filter } = reader.attributes;
  const needsAll = !isObserver && !isRelevant && !rewriter && !filter && !writer.hasAudiences;
  const { startedThrough, nextUnsent, lastHistoricalSn } = reader.sender;
  const hasHistory = reader.isReady && nextUnsent > lastHistoricalSn && startedThrough <= writer.sendableSn;
  // A burst that another member's link has room for would delay the data of a higher priority on this one.
  const mayShare = writer.isOnlyReaderOn(flow) && !flow.isOutranked(writer.priority);
  return traits.joinsGroups && needsAll && hasHistory && mayShare;
}

/**
 * A writer's state for one reader that could get its changes through the writer's multicast group.
 *
 * States:
 * - Outside. The reader is served by unicast, and may be invited once its wait is over.
 * - Invited. It is still served by unicast, and reports whether it hears the probes.
 * - Joining. It hears them. It gets by unicast the changes that the group has had, and no more.
 * - Active. All that its proxy sends goes through the group, so that no HEARTBEAT overtakes the data before it.
 * - Leaving. A best-effort reader is sent nothing new until it has read what the group has brought it.
 *
 * A best-effort reader gives up a change when a later one comes first. So it changes its path only when nothing is in
 * flight, unless the group's datagrams fail to arrive.
 */
export class GroupMember {
  state: "outside" | "invited" | "joining" | "active" | "leaving" = "outside";
  slot = NO_SLOT;
  hearsGroup = false;
  readonly flow: FlowController;
  /** The way through the group to this reader alone. */
  readonly groupRoute: Route;
  #probes = 0;
  /** The number of the first probe since the invitation. */
  #firstProbe = 0;
  #invitedAt = 0;
  #dismissals = DISMISSALS;
  #wait = { ms: 0, until: -Infinity };
  #delay = { ms: 0, at: -Infinity };
  readonly #probe: ControlSender;

  constructor(
    readonly reader: ReaderProxy,
    private readonly writer: GroupWriter,
    private readonly group: GroupSender,
    private readonly reactor: Reactor,
  ) {
    this.flow = reader.attributes.flow;
    this.groupRoute = { link: group.link, header: this.flow.route.header };
    this.#probe = { route: this.groupRoute, writeControl: (out) => this.#write(out, Submessage.GROUP_PROBE) };
  }

  get isEligible(): boolean {
    return isEligible(this.reader, this.writer);
  }

  get mayBeInvited(): boolean {
    return this.state === "outside" && this.reactor.now >= this.#wait.until && this.isEligible;
  }

  get needsSignal(): boolean {
    return this.state !== "outside" || this.#dismissals < DISMISSALS;
  }

  get needsQuickSignal(): boolean {
    if (this.state === "outside") return this.#dismissals < QUICK_SIGNALS;
    return this.state === "invited" && this.#probes - this.#firstProbe < QUICK_SIGNALS;
  }

  /** Undefined while the reader is served by unicast. */
  get route(): Route | undefined {
    return this.state === "active" || this.state === "leaving" ? this.groupRoute : undefined;
  }

  /** The last change that the reader's proxy may send now. */
  get sendableSn(): number {
    if (this.state === "joining" || this.state === "active") return this.group.sendableFor(this);
    return this.state === "leaving" ? 0 : this.writer.sendableSn;
  }

  get hasWork(): boolean {
    return this.group.isBehind(this) || this.reader.sender.hasWork(this.sendableSn);
  }

  /** Whether the reader has been sent the change `sn`, and its link has no long queue. */
  keepsUpWith(sn: number): boolean {
    const { latest = 0, min = 0 } = this.flow.window?.roundTrip ?? {};
    return this.reader.sender.nextUnsent > sn && latest - min < MAX_QUEUE_MS;
  }

  /** Writes the new changes of an active member. */
  writeNew(out: MessageBuilder, limit: number): void {
    this.group.writeNew(this, out, limit);
  }

  invite(slot: number): void {
    this.state = "invited";
    this.slot = slot;
    this.#firstProbe = this.#probes + 1;
    this.#invitedAt = this.reactor.now;
  }

  /** Repeats the invitation with a probe, or the dismissal. */
  signal(): void {
    if (this.state === "outside") {
      if (this.#dismissals++ < DISMISSALS) this.flow.offerControl(this.#invitation);
      return;
    }
    if (!this.hearsGroup && this.#probes - this.#firstProbe >= MAX_UNHEARD_PROBES) {
      this.leaveNow(WAIT_MS.afterBadReception);
      return;
    }
    this.#probes++;
    this.flow.offerControl(this.#probe);
    this.flow.offerControl(this.#invitation);
    // The reply that a change of path waits for may have been lost.
    if (this.state === "joining" || this.state === "leaving") this.flow.offerControl(this.reader);
  }

  onReport({ number, value }: GroupSignal): void {
    if (this.state === "outside" || number < this.#firstProbe) return;
    if (value === Reception.GOOD) this.hearsGroup = true;
    else if (value === Reception.BAD) this.leaveNow(WAIT_MS.afterBadReception);
    // The reader has left the group, and has joined it afresh.
    else if (this.state !== "invited") this.leaveNow();
  }

  /** Call when the reader has replied to a HEARTBEAT, or has been sent more. It may be ready to change its path. */
  onProgress(): void {
    const { reader, state } = this;
    const hasSentAll = state === "leaving" || (state === "joining" && !this.hasWork);
    if (!hasSentAll) return;
    if (!reader.isDrained) {
      if (reader.hasUncoveredData) this.flow.offerControl(reader);
    } else if (state === "leaving") {
      this.leaveNow();
    } else {
      this.state = "active";
      this.group.activate(this);
    }
  }

  /** Notes that the member has kept others waiting, and returns for how long lately. Other time is subtracted. */
  addDelay(ms: number): number {
    const { now } = this.reactor;
    const otherTime = Math.max(0, now - this.#delay.at - 2 * ms);
    this.#delay = { ms: Math.max(0, this.#delay.ms - otherTime) + ms, at: now };
    return this.#delay.ms;
  }

  /** Returns the reader to unicast, in order. */
  leave(): void {
    if (this.state === "active" && this.reader.isBestEffort) {
      this.state = "leaving";
      this.group.remove(this);
      this.flow.offerControl(this.reader);
    } else if (this.state !== "leaving") {
      this.leaveNow();
    }
  }

  /** Returns the reader to unicast, though that may overtake what the group still carries. */
  leaveNow(leastWaitMs = WAIT_MS.first): void {
    if (this.state === "outside") return;
    const { now } = this.reactor;
    const doubled = now - this.#invitedAt < SETTLED_MS ? 2 * this.#wait.ms : 0;
    const ms = Math.min(Math.max(leastWaitMs, doubled), WAIT_MS.longest);
    this.#wait = { ms, until: now + ms };
    // The reply to a HEARTBEAT by unicast tells what the group has failed to bring.
    if (this.route) this.flow.offerControl(this.reader);
    this.state = "outside";
    this.slot = NO_SLOT;
    this.hearsGroup = false;
    this.#delay.ms = this.#dismissals = 0;
    this.group.remove(this);
    this.flow.offerControl(this.#invitation);
    this.reader.wake();
  }

  readonly #invitation: ControlSender = { writeControl: (out) => this.#write(out, Submessage.GROUP_INVITATION) };

  #write(out: MessageBuilder, id: GroupSignal["id"]): void {
    writeGroupSignal(out, { ...this.reader.ids, id, number: this.#probes, value: this.slot });
  }
}
