import type { Reactor } from "../../base/reactor.js";
import { Timer } from "../../base/timers.js";
import { ENTITY_UNKNOWN, GUID_UNKNOWN } from "../messages/guid.js";
import type { MessageBuilder, Route } from "../messages/message-builder.js";
import { ChangeSender } from "../writer/change-sender.js";
import type { GroupLink } from "./group-link.js";
import type { GroupMember, GroupWriter } from "./group-member.js";
import { groupHeader } from "./group-messages.js";

/** How often the sender looks for members that keep others waiting. */
const CHECK_PERIOD_MS = 10;
const MAX_DELAY_MS = 50;
/** A writer whose window is full waits for its slowest reader in any case, and its samples are late already. */
const MAX_DELAY_WHILE_FULL_MS = 500;

/**
 * Sends a writer's new changes once for all the active members of its group, at the pace of the slowest.
 *
 * Each member keeps the flow control of its own link. The first whose link has room sends a burst to the group. Each of
 * the others then takes that burst into its own accounts when its link has room, as if it had sent it. The next burst
 * waits until all have done so. No link therefore carries more than one burst beyond its limits.
 *
 * A member that keeps the others waiting is dismissed, and is served by unicast at its own pace.
 *
 * Invariants:
 * - The group sends nothing beyond the last change that a joining member gets by unicast.
 * - An active member's `nextUnsent` is at least the group's, unless it has yet to account for the last burst.
 */
export class GroupSender {
  readonly #active = new Set<GroupMember>();
  /** The active members that have yet to account for the last burst. */
  readonly #behind = new Set<GroupMember>();
  /** For each member that is joining, the last change that it gets by unicast. */
  readonly #joining = new Map<GroupMember, number>();
  #sender: ChangeSender | undefined;
  #route: Route | undefined;
  #burst = { cost: 0, wireBytes: 0 };
  readonly #checkTimer: Timer;

  constructor(
    private readonly writer: GroupWriter,
    readonly link: GroupLink,
    private readonly reactor: Reactor,
  ) {
    this.#checkTimer = new Timer(reactor, () => this.#dismissSlowMembers());
  }

  /** The last change that the group has sent whole, or 0 while it has no member. */
  get sentThrough(): number {
    return (this.#sender?.nextUnsent ?? 1) - 1;
  }

  /** The members go on by unicast to the same change, after which the group takes over. */
  startJoining(members: readonly GroupMember[]): void {
    const positions = members.map(({ reader }) => reader.sender.startedThrough);
    const through = Math.max(this.#sender?.startedThrough ?? 0, ...positions);
    for (const member of members) {
      const ids = { readerId: ENTITY_UNKNOWN, writerId: this.writer.id };
      const attributes = { reliable: true, durable: false, lastHistoricalSn: through };
      this.#sender ??= new ChangeSender(this.writer.cache, member.flow, GUID_UNKNOWN, ids, attributes);
      this.#joining.set(member, through);
    }
    this.#checkSoon();
  }

  activate(member: GroupMember): void {
    this.#joining.delete(member);
    this.#active.add(member);
    this.#onMembersChanged();
  }

  remove(member: GroupMember): void {
    if (!this.#joining.delete(member) && !this.#active.delete(member)) return;
    this.#behind.delete(member);
    if (this.#active.size + this.#joining.size === 0) this.#sender = undefined;
    this.#onMembersChanged();
  }

  isBehind(member: GroupMember): boolean {
    return this.#behind.has(member);
  }

  /** The last change that a joining or an active member may send now. */
  sendableFor(member: GroupMember): number {
    const own = this.#joining.get(member);
    if (own !== undefined) return own;
    return this.#behind.size > 0 ? 0 : Math.min(this.writer.sendableSn, ...this.#joining.values());
  }

  /** Takes the turn of an active member, whose link has room until `out.cost` reaches `limit`. */
  writeNew(member: GroupMember, out: MessageBuilder, limit: number): void {
    if (this.#behind.delete(member)) out.charge(this.#burst);
    else if (!this.#writeBurst(member, out, limit)) return;
    if (this.#sender) member.reader.sender.follow(this.#sender);
    if (this.#behind.size === 0) this.#wakeAll(member);
  }

  /** Returns whether it has written anything. */
  #writeBurst(leader: GroupMember, out: MessageBuilder, limit: number): boolean {
    for (const member of this.#active) if (!member.isEligible) member.leave();
    const sender = this.#sender;
    const through = this.sendableFor(leader);
    if (!sender || !this.#active.has(leader) || out.cost >= limit) return false;
    if (leader.reader.sender.nextUnsent > through) return false;
    const members = [...this.#active];
    // Members may have joined ahead of the group, or have been made to skip what the cache had no room for.
    sender.skipBelow(Math.min(...members.map(({ reader }) => reader.sender.nextUnsent)));

    const slots = members.map(({ slot }) => slot);
    this.#route ??= { link: this.link, header: groupHeader(leader.flow.route.header, this.writer.id, slots) };
    const { cost, wireBytes } = out;
    out.switchTo(this.#route);
    sender.writeNew(out, limit, through, true, false);
    out.switchTo(leader.groupRoute);
    this.#burst = { cost: out.cost - cost, wireBytes: out.wireBytes - wireBytes };
    for (const member of members) if (member !== leader) this.#behind.add(member);
    this.#wakeAll(leader);
    this.#checkSoon();
    return true;
  }

  #onMembersChanged(): void {
    this.#route = undefined;
    this.#wakeAll();
  }

  #wakeAll(except?: GroupMember): void {
    for (const member of this.#active) if (member !== except) member.reader.wake();
  }

  #checkSoon(): void {
    if (this.#behind.size + this.#joining.size > 0) this.#checkTimer.setNoLaterThan(this.reactor.now + CHECK_PERIOD_MS);
  }

  /**
   * A member is at fault only while another has received all that it was sent, and waits for more. Where the writer's
   * own link is the limit, every member has data in its queue, and none is dismissed.
   */
  #dismissSlowMembers(): void {
    const { sendableSn, cache } = this.writer;
    const isWaiting = (member: GroupMember) =>
      !this.#behind.has(member) && member.reader.isDrained && member.reader.sender.nextUnsent <= sendableSn;
    if ([...this.#active].some(isWaiting)) {
      const maxDelay = cache.isWindowFull ? MAX_DELAY_WHILE_FULL_MS : MAX_DELAY_MS;
      for (const member of [...this.#behind, ...this.#joining.keys()]) {
        if (member.addDelay(CHECK_PERIOD_MS) >= maxDelay) member.leave();
      }
    }
    this.#checkSoon();
  }
}
