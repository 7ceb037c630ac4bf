import type { GuidPrefix } from "../../base/network.js";
import type { Reactor } from "../../base/reactor.js";
import { Submessage } from "../messages/constants.js";
import { writeGroupSignal } from "../messages/control-submessages.js";
import { type Guid, guidOf } from "../messages/guid.js";
import type { GroupSignal } from "../messages/submessages.js";
import type { WriterProxy } from "../reader/writer-proxy.js";
import { GROUP_SLOTS, namesSlot, Reception, writerIn } from "./group-messages.js";
import { ReceptionCheck } from "./reception-check.js";

/** Each takes a socket. */
const MAX_MEMBERSHIPS = 64;
/** A reader that has had no invitation for this long, while the group's data is for others, has missed its dismissal. */
const UNINVITED_MS = 1500;

interface Membership {
  readonly proxy: WriterProxy;
  readonly reception: ReceptionCheck;
  readonly leave: () => void;
  slot: number;
  invitedAt: number;
}

/** The writers' multicast groups that a participant has joined for its readers. Only a matched writer can invite it. */
export class GroupMemberships {
  readonly #byWriter = new Map<Guid, Membership>();

  constructor(private readonly reactor: Reactor) {}

  onInvitation(peer: GuidPrefix, proxy: WriterProxy, invitation: GroupSignal): void {
    const slot = invitation.value;
    if (slot < 0 || slot >= GROUP_SLOTS) {
      this.leave(peer, proxy);
      return;
    }
    const { now } = this.reactor;
    const membership = this.#join(guidOf(peer, invitation.writerId), proxy);
    if (membership) {
      membership.slot = slot;
      membership.invitedAt = now;
    }
    const value = membership?.reception.onInvitation(now) ?? Reception.BAD;
    const report = { ...invitation, id: Submessage.GROUP_REPORT, value };
    proxy.attributes.flow.offerControl({ writeControl: (out) => writeGroupSignal(out, report) });
  }

  onProbe(peer: GuidPrefix, { writerId, number }: GroupSignal): void {
    this.#byWriter.get(guidOf(peer, writerId))?.reception.onProbe(number);
  }

  /** Whether the destination of a message from `peer` is that of a group, and names this participant's slot. */
  isRecipient(peer: GuidPrefix, destination: string): boolean {
    const membership = this.#byWriter.get(peer + writerIn(destination));
    if (!membership) return false;
    membership.reception.onData();
    if (namesSlot(destination, membership.slot)) return true;
    if (this.reactor.now - membership.invitedAt > UNINVITED_MS) this.leave(peer, membership.proxy);
    return false;
  }

  /** Leaves the writer's group, if it was joined for this proxy. */
  leave(peer: GuidPrefix, proxy: WriterProxy): void {
    const writer = guidOf(peer, proxy.attributes.writerId);
    const membership = this.#byWriter.get(writer);
    if (membership?.proxy !== proxy) return;
    this.#byWriter.delete(writer);
    membership.leave();
  }

  #join(writer: Guid, proxy: WriterProxy): Membership | undefined {
    const { multicast } = proxy.attributes.flow.link;
    if (multicast && !this.#byWriter.has(writer) && this.#byWriter.size < MAX_MEMBERSHIPS) {
      const leave = multicast.join(writer);
      this.#byWriter.set(writer, { proxy, reception: new ReceptionCheck(), leave, slot: 0, invitedAt: 0 });
    }
    return this.#byWriter.get(writer);
  }
}
