import { BoundedMap } from "../../base/collections/bounded-map.js";
import { isOutOfDescriptors } from "../../base/descriptors.js";
import { DdsError, RETCODE_ERROR } from "../../base/errors.js";
import { familyOf, isLoopback } from "../../base/ip-address.js";
import { formatLocator, type Locator, UDP, udpLocator } from "../../base/locator.js";
import type { Message, SpdpChannel } from "../../base/network.js";
import { nextTick, nextTurn } from "../../base/real-timers.js";
import { type Interface, preferenceOf } from "../interfaces.js";
import { discoveryGroup, unicastPorts, userDataGroup } from "../ports.js";
import { systemClock } from "../system-clock.js";
import type { TransportContext } from "../system-transport.js";
import { MulticastSource } from "./multicast-source.js";
import { canMulticast, groupOn, joinGroup } from "./udp-binding.js";
import type { UdpSocket } from "./udp-socket.js";
import type { UnicastBinder } from "./unicast-binder.js";

/** An initial peer with no port is sent announcements at the ports of at least this many participant indices. */
const PEER_INDICES = 32;
/** On a loopback with no multicast flag, Cyclone DDS listens only on the unicast port of one of this many indices. */
const LOOPBACK_INDICES = 10;
/** How many of the first announcements go to all of those loopback ports, and out from secondary addresses. */
const FIRST_ANNOUNCEMENTS = 5;
/** The period of the later announcements from a secondary address. It is the default of RTPS. */
const SECONDARY_PERIOD_MS = 30_000;
const MULTICAST_SOURCES_REMEMBERED = 4096;

/** The participant's membership of the groups at one address of an interface. */
interface Membership {
  readonly own: Interface;
  /** The unicast socket of that address, which also sends to the group. */
  readonly sender: UdpSocket;
  /** The discovery group, unless this is a loopback that carries no multicast. */
  readonly group: Locator | undefined;
  readonly receivers: readonly UdpSocket[];
  /** How many announcements the participant has made since it joined. */
  announcements: number;
  lastSentAt: number;
  /** How many announcements have gone to the group since one of them last came back to us. */
  sentSinceEcho: number;
}

/** Joins the domain's multicast groups, and sends SPDP announcements to wherever unknown participants may listen. */
export class UdpSpdpChannel implements SpdpChannel {
  readonly metatrafficGroups: readonly Locator[];
  #userDataGroup: Locator | undefined;
  /** By the address of the interface. */
  readonly #memberships = new Map<string, Membership>();
  /** The addresses from which multicast has reached us. */
  readonly #multicastSources = new BoundedMap<string, MulticastSource>(MULTICAST_SOURCES_REMEMBERED);
  readonly #ports: readonly number[];

  constructor(
    private readonly context: TransportContext,
    private readonly binder: Pick<UnicastBinder, "participantIndex">,
    private readonly sendTo: (message: Message, locator: Locator) => void,
  ) {
    const { domainId, multicast, multicastData } = context.options;
    this.metatrafficGroups = multicast ? [discoveryGroup(domainId)] : [];
    this.#userDataGroup = multicastData ? userDataGroup(domainId) : undefined;
    this.#ports = unicastPorts(domainId);
  }

  /** Joins the groups on the interface where `sender` is bound at `own`. */
  async join(own: Interface, sender: UdpSocket): Promise<void> {
    const { domainId, multicast } = this.context.options;
    if (!multicast) return;
    const discovery = discoveryGroup(domainId, familyOf(own.address));
    const receiver = canMulticast(own) ? await this.#joinDiscoveryGroup(discovery, own, sender) : undefined;
    const receivers = receiver ? [receiver] : [];
    try {
      const group = familyOf(own.address) === 4 && this.#userDataGroup;
      if (group) receivers.push(await this.#listenTo(group, own, sender));
    } catch {
      // Another program may hold the port. Unicast serves as well, so the group is no longer announced.
      this.#userDataGroup = undefined;
    }
    const group = receiver && groupOn(own, discovery);
    const history = { announcements: 0, lastSentAt: -Infinity, sentSinceEcho: Infinity };
    this.#memberships.set(own.address, { own, sender, group, receivers, ...history });
  }

  leave(address: string): void {
    for (const socket of this.#memberships.get(address)?.receivers ?? []) socket.close();
    this.#memberships.delete(address);
  }

  announce(messageFor: (address: string) => Buffer): void {
    for (const [address, membership] of this.#memberships) {
      membership.announcements++;
      if (!this.#isDue(membership)) continue;
      const message = messageFor(address);
      membership.lastSentAt = systemClock.now();
      membership.sentSinceEcho++;
      if (membership.group) membership.sender.send([message], membership.group);
      if (isLoopback(address)) this.#sendToPorts(message, address, this.#nextLoopbackPorts(membership));
    }
    // The members of a fleet tend to have the same fixed port.
    const usualPorts = new Set(this.#firstPorts(PEER_INDICES).concat(this.context.options.port ?? []));
    for (const { kind, address, port } of this.context.initialPeers) {
      if (kind === UDP) this.#sendToPorts(messageFor(address), address, port === undefined ? usualPorts : [port]);
    }
  }

  /** Multicast that comes back to us has reached every member on this machine. The latest may still be on its way. */
  reachesByMulticast(address: string): boolean {
    return (this.#memberships.get(address)?.sentSinceEcho ?? Infinity) <= 1;
  }

  /**
   * The announcement for our address on a real interface goes to the discovery group, and so to hosts whose own
   * multicast may not reach us. Nothing lies between two programs on the loopback.
   */
  userDataGroupsFor(address: string): readonly Locator[] {
    if (familyOf(address) === 6) return [];
    const isReached = this.#memberships.has(address)
      ? isLoopback(address)
      : this.#multicastSources.get(address)?.isHeard(systemClock.now());
    return isReached && this.#userDataGroup ? [this.#userDataGroup] : [];
  }

  async #joinDiscoveryGroup(group: Locator, own: Interface, sender: UdpSocket): Promise<UdpSocket | undefined> {
    try {
      return await this.#listenTo(group, own, sender);
    } catch (cause) {
      if (isOutOfDescriptors(cause)) throw cause;
      // A system may have no multicast on its loopback, or reserve the port. Unicast announcements are enough there.
      if (isLoopback(own.address) && (cause as NodeJS.ErrnoException).code !== "EADDRINUSE") return undefined;
      throw new DdsError(
        RETCODE_ERROR,
        `Cannot listen to the discovery group ${formatLocator(group)} on ${own.name}: ${(cause as Error).message}. ` +
          "Choose another network.interface or domain, or set network.multicast to false.",
        { cause },
      );
    }
  }

  #listenTo(group: Locator, own: Interface, sender: UdpSocket): Promise<UdpSocket> {
    return joinGroup(group, own, (datagram, source, sourcePort) => {
      if (!this.context.routes.isSourceBehind(source, own)) return;
      const known = this.#multicastSources.get(source);
      if (known) known.noteDatagram(systemClock.now());
      else this.#multicastSources.set(source, new MulticastSource(systemClock.now()));
      if (source === own.address && sourcePort === sender.port) {
        const membership = this.#memberships.get(own.address);
        if (membership) membership.sentSinceEcho = 0;
        return;
      }
      const deliver = () => this.context.listener?.onMessage([datagram], source, sourcePort);
      // A peer sends from its preferred address first, so that copy is waiting in another socket.
      if (this.context.listener && this.#isSecondary(own)) void afterNextPoll().then(() => nextTick(deliver));
      else deliver();
    });
  }

  /** An address is secondary if its interface has a preferred one too. It serves the peers that have no other kind. */
  #isSecondary(own: Interface): boolean {
    if (familyOf(own.address) === 4 || isLoopback(own.address)) return false;
    const others = Array.from(this.#memberships.values(), (membership) => membership.own);
    return others.some((other) => other.name === own.name && preferenceOf(other) < preferenceOf(own));
  }

  /**
   * A secondary address announces little, since the peers that need it announce themselves and get a reply. It leaves
   * out the first announcement, so that peers with both kinds meet at the preferred one. Its later ones are rare, so
   * that they do not keep alive a peer whose path to the preferred address has failed.
   */
  #isDue({ own, announcements, lastSentAt }: Membership): boolean {
    if (!this.#isSecondary(own)) return true;
    if (announcements <= FIRST_ANNOUNCEMENTS) return announcements > 1;
    return systemClock.now() - lastSentAt >= SECONDARY_PERIOD_MS;
  }

  /** After the first sweeps one port at a time is enough, provided that a new Cyclone DDS finds us by its own sweep. */
  #nextLoopbackPorts({ own, group, announcements }: Membership): readonly number[] {
    if (!group) return this.#firstPorts(LOOPBACK_INDICES);
    const isSwept = (this.binder.participantIndex ?? Infinity) < LOOPBACK_INDICES - 1;
    if (announcements <= FIRST_ANNOUNCEMENTS || !isSwept || !this.reachesByMulticast(own.address)) {
      return this.#ports.slice(0, LOOPBACK_INDICES);
    }
    const index = announcements % LOOPBACK_INDICES;
    return this.#ports.slice(index, index + 1);
  }

  /** At least `count`. Any number of participants on one host meet if each reaches all the indices below its own. */
  #firstPorts(count: number): number[] {
    return this.#ports.slice(0, Math.max(count, this.binder.participantIndex ?? 0));
  }

  #sendToPorts(message: Buffer, address: string, ports: Iterable<number>): void {
    for (const port of ports) this.sendTo([message], udpLocator(address, port));
  }
}

/** The first turn ends the event loop's present pass over the sockets, and the second follows a new one. */
function afterNextPoll(): Promise<void> {
  return nextTurn().then(nextTurn);
}
