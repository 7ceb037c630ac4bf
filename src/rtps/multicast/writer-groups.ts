import type { MulticastGroups } from "../../base/network.js";
import type { Reactor } from "../../base/reactor.js";
import { Timer } from "../../base/timers.js";
import { type Guid, guidOf } from "../messages/guid.js";
import type { ReaderProxy } from "../writer/reader-proxy.js";
import { GroupLink } from "./group-link.js";
import { GroupMember, type GroupWriter, isEligible } from "./group-member.js";
import { GROUP_SLOTS } from "./group-messages.js";
import { GroupSender } from "./group-sender.js";

/** A writer has a stream once it sends this much in a second, to all its readers together. Less is not worth the probes. */
const STREAM_BYTES_PER_SECOND = 128 * 1024;
/** A stream has ended once there has been no such second for this long. */
const STREAM_END_MS = 10_000;
const PERIOD_MS = 100;
const QUICK_PERIOD_MS = 5;
const FEWEST_MEMBERS = 2;

interface Group {
  readonly sender: GroupSender;
  /** Slots are given out in rotation, so that a reader which has missed its dismissal is not soon named again. */
  lastSlot: number;
  /** How far the group had got at a recent time, and at the one before that. */
  progress: { readonly sn: number; readonly at: number; readonly earlierSn: number };
}

/**
 * Decides which of a writer's readers get its changes by multicast. While the writer has a stream, it has a group on
 * each interface that leads to several eligible readers. It probes those readers, and admits the ones that hear it.
 */
export class WriterGroups {
  readonly #groups = new Map<MulticastGroups, Group>();
  #second = { startedAt: -Infinity, bytes: 0 };
  #streamEndsAt = -Infinity;
  readonly #timer: Timer;

  constructor(
    private readonly writer: GroupWriter,
    private readonly readers: ReadonlyMap<Guid, ReaderProxy>,
    private readonly reactor: Reactor,
  ) {
    this.#timer = new Timer(reactor, () => this.#review());
  }

  /** Call with what each reader on a link with multicast is sent, by either path. */
  noteSent(wireBytes: number): void {
    const { now } = this.reactor;
    if (now - this.#second.startedAt >= 1000) this.#second = { startedAt: now, bytes: 0 };
    this.#second.bytes += wireBytes;
    if (this.#second.bytes < STREAM_BYTES_PER_SECOND) return;
    this.#streamEndsAt = now + STREAM_END_MS;
    if (!this.#timer.isSet) this.#timer.set(now);
  }

  #review(): void {
    const { now } = this.reactor;
    const isStreaming = now < this.#streamEndsAt;
    const byGroup = new Map<Group, GroupMember[]>();
    for (const reader of this.readers.values()) {
      const group = reader.member || isEligible(reader, this.writer) ? this.#groupOf(reader) : undefined;
      if (!group) continue;
      reader.member ??= new GroupMember(reader, this.writer, group.sender, this.reactor);
      byGroup.set(group, [...(byGroup.get(group) ?? []), reader.member]);
    }
    for (const [group, members] of byGroup) this.#reviewGroup(group, members, isStreaming);
    const members = [...byGroup.values()].flat();
    for (const member of members) member.signal();
    if (members.some(({ needsQuickSignal }) => needsQuickSignal)) this.#timer.set(now + QUICK_PERIOD_MS);
    else if (members.some(({ needsSignal }) => needsSignal)) this.#timer.set(now + PERIOD_MS);
    else if (isStreaming && this.readers.size >= FEWEST_MEMBERS) this.#timer.set(now + PERIOD_MS);
  }

  #reviewGroup(group: Group, members: readonly GroupMember[], isStreaming: boolean): void {
    const { now } = this.reactor;
    const { sn, at } = group.progress;
    if (now - at >= PERIOD_MS) group.progress = { sn: group.sender.sentThrough, at: now, earlierSn: sn };
    // An invited reader receives the group's data beside its own, which would swamp a link that is full already.
    const { earlierSn } = group.progress;
    const keepsUp = (member: GroupMember) => earlierSn === 0 || member.keepsUpWith(earlierSn);
    for (const member of members) {
      if (!isStreaming || !member.isEligible || (member.state === "invited" && !keepsUp(member))) member.leave();
    }
    const inside = members.filter(({ state }) => state !== "outside" && state !== "leaving");
    const candidates = isStreaming ? members.filter((member) => member.mayBeInvited && keepsUp(member)) : [];
    if (inside.length + candidates.length < FEWEST_MEMBERS) {
      for (const member of inside) member.leave();
      return;
    }
    for (const member of candidates) this.#invite(group, member, members);
    const hearing = inside.filter(({ hearsGroup }) => hearsGroup);
    const admitted = hearing.length < FEWEST_MEMBERS ? [] : hearing.filter(({ state }) => state === "invited");
    group.sender.startJoining(admitted);
    for (const member of admitted) member.state = "joining";
    for (const member of admitted) member.onProgress();
  }

  #invite(group: Group, member: GroupMember, members: readonly GroupMember[]): void {
    const taken = new Set(members.map(({ slot }) => slot));
    const inTurn = Array.from({ length: GROUP_SLOTS }, (_, index) => (group.lastSlot + 1 + index) % GROUP_SLOTS);
    const slot = inTurn.find((next) => !taken.has(next));
    if (slot === undefined) return;
    group.lastSlot = slot;
    member.invite(slot);
  }

  #groupOf({ attributes: { flow } }: ReaderProxy): Group | undefined {
    const { multicast, traits } = flow.link;
    if (!multicast) return undefined;
    if (!this.#groups.has(multicast)) {
      const link = new GroupLink(multicast, guidOf(flow.source, this.writer.id), traits.maxMessageBytes, this.reactor);
      const sender = new GroupSender(this.writer, link, this.reactor);
      this.#groups.set(multicast, { sender, lastSlot: -1, progress: { sn: 0, at: -Infinity, earlierSn: 0 } });
    }
    return this.#groups.get(multicast);
  }
}
