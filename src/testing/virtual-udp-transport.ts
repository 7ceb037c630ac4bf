import { type Locator, UDP, udpLocator } from "../base/locator.js";
import {
  byteLength,
  type Link,
  type LinkPeer,
  type Message,
  type MulticastGroups,
  type SpdpChannel,
  type Transport,
} from "../base/network.js";
import { MAX_HEADER_BYTES } from "../rtps/messages/sample-metadata.js";
import { parsePeers } from "../transport/host-entry.js";
import { discoveryGroup } from "../transport/ports.js";
import { udpTraits } from "../transport/udp/udp-traits.js";
import { VIRTUAL_ADDRESS, type VirtualSockets } from "./virtual-sockets.js";

/** As on Ethernet, so that tests meet fragmentation and full windows. */
const TRAITS = udpTraits(1500);
/** A message exceeds the MTU only by a sample's headers. IP would carry it in fragments. */
const MAX_DATAGRAM_BYTES = TRAITS.maxMessageBytes + MAX_HEADER_BYTES;

/** Simulated UDP, both unicast and multicast. */
export class VirtualUdpTransport implements Transport, SpdpChannel {
  readonly kind = UDP;
  readonly metatrafficGroups: readonly Locator[];
  /** The port of each entry in `network.peers`, whatever its host and scheme. */
  readonly #initialPorts: readonly (number | undefined)[];
  /** The writers whose groups it has joined. */
  readonly #joined = new Set<string>();

  /** `domain` holds the domain's open UDP transports, by port. */
  constructor(
    private readonly sockets: VirtualSockets,
    private readonly domain: Map<number, VirtualUdpTransport>,
  ) {
    const { multicast, domainId } = sockets.options;
    this.metatrafficGroups = multicast ? [discoveryGroup(domainId)] : [];
    this.#initialPorts = parsePeers(sockets.options).map(({ port }) => port);
    domain.set(sockets.port, this);
  }

  listening(): readonly Locator[] {
    return [udpLocator(VIRTUAL_ADDRESS, this.sockets.port)];
  }

  open(_peer: LinkPeer, locator: Locator): Link {
    const send = (message: Message) => {
      const receiver = this.domain.get(locator.port);
      if (receiver && byteLength(message) <= MAX_DATAGRAM_BYTES) this.#send(message, receiver.sockets);
    };
    const multicast = this.sockets.options.multicastData ? this.#groups : undefined;
    return { locator, traits: TRAITS, multicast, send, close() {} };
  }

  async close(): Promise<void> {
    this.domain.delete(this.sockets.port);
  }

  announce(messageFor: (address: string) => Buffer): void {
    const message = messageFor(VIRTUAL_ADDRESS);
    const { multicast } = this.sockets.options;
    for (const [port, { sockets: receiver }] of this.domain) {
      const isReached = this.isInitialPeer(port) || (multicast && receiver.options.multicast);
      if (isReached && receiver !== this.sockets)
        this.#send([message], receiver, multicast && receiver.options.multicast);
    }
  }

  /** `network.port` is a second name for a participant's port, so that those of different hosts can have the same. */
  isInitialPeer(port: number): boolean {
    const fixedPort = this.domain.get(port)?.sockets.options.port;
    return this.#initialPorts.some((listed) => listed === undefined || listed === port || listed === fixedPort);
  }

  /** Only other vendors send to the domain's group for user data, and a simulation has none. */
  userDataGroupsFor(): readonly Locator[] {
    return [];
  }

  /** The simulated multicast can lose messages, as between machines, so known peers get a copy by unicast too. */
  reachesByMulticast(): boolean {
    return false;
  }

  readonly #groups: MulticastGroups = {
    send: (writer, message) => {
      for (const receiver of this.domain.values())
        if (receiver.#joined.has(writer)) this.#send(message, receiver.sockets, true);
    },
    join: (writer) => {
      this.#joined.add(writer);
      return () => this.#joined.delete(writer);
    },
  };

  #send(message: Message, receiver: VirtualSockets, isMulticast = false): void {
    const { medium, id, isOpen } = this.sockets;
    const deliver = (copy: Message) => receiver.receive(copy, VIRTUAL_ADDRESS);
    if (isOpen) medium.carry(id, receiver.id, "udp", message, deliver, isMulticast);
  }
}
