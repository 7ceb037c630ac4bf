import { familyOf, isLoopback, withoutZone } from "../../base/ip-address.js";
import { formatLocator, type Locator, UDP, udpLocator } from "../../base/locator.js";
import type { Link, LinkPeer, LinkTraits, Message, MulticastGroups } from "../../base/network.js";
import { sleep } from "../../base/real-timers.js";
import type { Flush } from "../exit.js";
import { type Interface, isWireless, mtuOf } from "../interfaces.js";
import type { Routes } from "../routes.js";
import { isOnSubnet } from "../subnets.js";
import type { Problem, SystemTransport, TransportContext } from "../system-transport.js";
import { bindSocket } from "./udp-binding.js";
import { UdpGroups } from "./udp-groups.js";
import { UdpPacer } from "./udp-pacer.js";
import type { UdpSocket } from "./udp-socket.js";
import { UdpSpdpChannel } from "./udp-spdp-channel.js";
import { udpTraits } from "./udp-traits.js";
import { UnicastBinder } from "./unicast-binder.js";

/** How long `close` waits for queued datagrams to reach the system. */
const CLOSE_WAIT_MS = 200;
/** An IPv6 header is this much longer than the IPv4 one that `udpTraits` allows for. */
const IPV6_EXTRA_HEADER_BYTES = 20;

/** The unicast socket on one interface. */
interface Attachment {
  readonly locator: Locator;
  readonly socket: UdpSocket;
  /** The interface's MTU, less what IPv6 takes beyond IPv4. */
  readonly mtu: number;
  readonly groups: UdpGroups | undefined;
}

/** RTPS over UDP. Each socket is bound to the address of one interface, so that nothing arrives by any other. */
export class UdpTransport implements SystemTransport {
  /** Enough for a worker's socket thread too. */
  static readonly DESCRIPTORS = 12;
  readonly kind = UDP;
  readonly spdp: UdpSpdpChannel;
  readonly #binder: UnicastBinder;
  /** By the address of the interface. */
  readonly #attachments = new Map<string, Attachment>();
  /** Sends beyond an IPv4 router when several interfaces might lead there, and lets the system choose among them. */
  #unboundSocket: UdpSocket | undefined;
  /** Set once the process is exiting. There is one for each destination. */
  #pacers: Map<string, UdpPacer> | undefined;

  /** `usesLoopback` tells whether the loopback is among the chosen interfaces. */
  constructor(
    private readonly context: TransportContext,
    usesLoopback: boolean,
  ) {
    this.#binder = new UnicastBinder(context, usesLoopback);
    this.spdp = new UdpSpdpChannel(context, this.#binder, (message, locator) => this.#sendTo(message, locator));
  }

  async attach(networkInterface: Interface): Promise<void> {
    const { address } = networkInterface;
    if (this.#attachments.has(address)) return;
    if (isExternalIPv4(address) && [...this.#attachments.keys()].some(isExternalIPv4)) {
      this.#unboundSocket ??= await bindSocket({ address: "0.0.0.0", port: 0 }, () => {});
    }
    const socket = await this.#binder.bind(networkInterface);
    try {
      await this.spdp.join(networkInterface, socket);
    } catch (error) {
      socket.close();
      throw error;
    }
    const mtu = mtuOf(networkInterface) - (familyOf(address) === 6 ? IPV6_EXTRA_HEADER_BYTES : 0);
    // A wireless network sends multicast at its lowest rate, and repeats none that is lost.
    const hasGroups = this.context.options.multicastData && familyOf(address) === 4 && !isWireless(networkInterface);
    const groups = hasGroups ? new UdpGroups(this.context, networkInterface, socket) : undefined;
    this.#attachments.set(address, { locator: udpLocator(withoutZone(address), socket.port), socket, mtu, groups });
  }

  detach({ address }: Pick<Interface, "address">): void {
    this.spdp.leave(address);
    this.#attachments.get(address)?.groups?.close();
    this.#attachments.get(address)?.socket.close();
    this.#attachments.delete(address);
  }

  /**
   * A peer is told only of the interfaces that lead to it, because Cyclone DDS may pick a locator that it cannot reach.
   * The loopback is always added, so that a peer on this machine uses it however it first heard of us. It comes last,
   * because some peers keep only the first few locators. What `network.advertise` gives comes first.
   */
  listening(towards?: string): readonly Locator[] {
    const attached = [...this.#attachments.keys()];
    const leading =
      towards === undefined
        ? attached.filter((address) => !isLoopback(address))
        : this.context.routes.towards(towards).map(({ address }) => address);
    const addresses = new Set([...leading, ...attached.filter(isLoopback)]);
    const own = [...addresses].flatMap((address) => this.#attachments.get(address)?.locator ?? []);
    const ownPort = own[0]?.port;
    if (ownPort === undefined) return [];
    const advertised = this.context.advertised.map(({ address, port = ownPort }) => udpLocator(address, port));
    return [...new Map([...advertised, ...own].map((locator) => [formatLocator(locator), locator])).values()];
  }

  problems(): Iterable<Problem> {
    return this.#binder.problems();
  }

  open(peer: LinkPeer, locator: Locator): Link {
    let routes: Routes | undefined;
    let outgoing: readonly Interface[] = [];
    const send = (message: Message) => {
      if (routes !== this.context.routes) {
        routes = this.context.routes;
        outgoing = routes.towards(locator.address);
      }
      if (this.#pacers) this.#pacerFor(this.#pacers, locator).add(message);
      else this.#socketFor(outgoing)?.send(message, locator);
    };
    const traits = this.#traitsTowards(peer, locator.address);
    return { locator, traits, multicast: this.#groupsTowards(locator.address), send, close() {} };
  }

  /** From now on the links only queue their messages, which `flushAtExit` paces out. */
  prepareExit(): void {
    this.#pacers = new Map();
  }

  flushAtExit(): Flush {
    let pacers = [...(this.#pacers?.values() ?? [])];
    return () => {
      pacers = pacers.filter((pacer) => !pacer.flush());
      return pacers.length === 0 && !this.#isSending();
    };
  }

  async close(): Promise<void> {
    for (let waited = 0; waited < CLOSE_WAIT_MS && this.#isSending(); waited++) await sleep(1);
    for (const address of this.#attachments.keys()) this.detach({ address });
    this.#binder.close();
    this.#unboundSocket?.close();
    this.#unboundSocket = undefined;
  }

  /** Sends nothing if the locator is the participant's own. */
  #sendTo(message: Message, locator: Locator): void {
    const isOwn = this.#attachments.get(locator.address)?.locator.port === locator.port;
    if (!isOwn) this.#socketFor(this.context.routes.towards(locator.address))?.send(message, locator);
  }

  #traitsTowards({ hasLargeReceiveBuffer }: LinkPeer, address: string): LinkTraits {
    const { routes } = this.context;
    const outgoing = routes.towards(address).flatMap((own) => this.#attachments.get(own.address) ?? []);
    if (!routes.isThisMachine(address)) return udpTraits(Math.min(...outgoing.map(({ mtu }) => mtu)));
    const socket = outgoing[0]?.socket;
    // The system has granted a peer on this machine the same buffer as ours, if it asked for the same.
    return udpTraits(
      socket?.sendBufferBytes ?? Infinity,
      hasLargeReceiveBuffer ? socket?.receiveBufferBytes : undefined,
    );
  }

  /** Multicast crosses no router. To a peer on this machine it must take the loopback, or it would go out on the wire too. */
  #groupsTowards(address: string): MulticastGroups | undefined {
    const { routes } = this.context;
    const [own] = routes.towards(address);
    const isReached = own && isOnSubnet(address, own) && routes.isThisMachine(address) === isLoopback(address);
    return isReached ? this.#attachments.get(own.address)?.groups : undefined;
  }

  #socketFor(outgoing: readonly Interface[]): UdpSocket | undefined {
    if (outgoing.length > 1) return this.#unboundSocket;
    return outgoing[0] && this.#attachments.get(outgoing[0].address)?.socket;
  }

  #pacerFor(pacers: Map<string, UdpPacer>, locator: Locator): UdpPacer {
    const destination = formatLocator(locator);
    const pacer = pacers.get(destination) ?? new UdpPacer((message) => this.#sendTo(message, locator));
    pacers.set(destination, pacer);
    return pacer;
  }

  #isSending(): boolean {
    const sockets = [...this.#attachments.values()].map(({ socket }) => socket).concat(this.#unboundSocket ?? []);
    return sockets.some((socket) => socket.queuedBytes() > 0);
  }
}

function isExternalIPv4(address: string): boolean {
  return familyOf(address) === 4 && !isLoopback(address);
}
