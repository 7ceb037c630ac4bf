import { type Locator, ZMQ } from "../base/locator.js";
import {
  byteLength,
  type GuidPrefix,
  type Link,
  type LinkPeer,
  type Message,
  type Transport,
} from "../base/network.js";
import { timeAfter } from "../base/timers.js";
import { toParts } from "../transport/zmq/zmq-framing.js";
import { ZMQ_RECONNECT_MS, ZMQ_TRAITS, ZMQ_VERSION } from "../transport/zmq/zmq-traits.js";
import { VIRTUAL_ADDRESS, type VirtualSockets } from "./virtual-sockets.js";

/** A connection that this participant has made to a peer, and on which it receives. */
interface Dealer {
  readonly sender: VirtualZmqTransport;
  /** Whether the sender has learnt of the connection. Until then, what it sends is lost. */
  isEstablished: boolean;
  /** Whether a connection or a reconnection is under way. */
  isConnecting: boolean;
}

/**
 * Simulated ZeroMQ. Each direction has a connection of its own, which the receiver makes, so that a test can break one
 * direction alone.
 */
export class VirtualZmqTransport implements Transport {
  readonly kind = ZMQ;
  readonly version = ZMQ_VERSION;
  /** By the prefix of the sender. */
  readonly #dealers = new Map<GuidPrefix, Dealer>();

  /** `domain` holds the domain's open ZeroMQ transports, by port. */
  constructor(
    private readonly sockets: VirtualSockets,
    private readonly domain: Map<number, VirtualZmqTransport>,
  ) {
    domain.set(sockets.port, this);
  }

  listening(): readonly Locator[] {
    return [{ kind: ZMQ, address: VIRTUAL_ADDRESS, port: this.sockets.port }];
  }

  open({ prefix }: LinkPeer, locator: Locator): Link {
    const other = this.domain.get(locator.port);
    const dealer =
      other?.sockets.id === prefix ? { sender: other, isEstablished: false, isConnecting: false } : undefined;
    if (dealer) {
      this.#dealers.set(prefix, dealer);
      this.#connect(dealer);
    }
    return {
      locator,
      traits: ZMQ_TRAITS,
      send: (message) => {
        if (dealer && byteLength(message) <= ZMQ_TRAITS.maxMessageBytes) this.#send(message, dealer.sender);
      },
      close: () => {
        if (this.#dealers.get(prefix) === dealer) this.#dealers.delete(prefix);
      },
    };
  }

  async close(): Promise<void> {
    this.#dealers.clear();
    this.domain.delete(this.sockets.port);
  }

  /** Starts to reconnect what a split has broken. Call this just before the split ends. */
  reconnect(): void {
    for (const dealer of this.#dealers.values()) if (!this.#canConnect(dealer.sender)) this.#connect(dealer);
  }

  #send(message: Message, receiver: VirtualZmqTransport): void {
    const { medium, id, isOpen } = this.sockets;
    const dealer = receiver.#dealers.get(id);
    if (!isOpen || !dealer?.isEstablished) return;
    // The message is cut as the real transport cuts it, so that the receiver meets the same pieces.
    const isCarried = medium.carry(id, receiver.sockets.id, "zmq", toParts(message), (copy) => {
      if (receiver.#dealers.get(id) === dealer) receiver.sockets.receive(copy, undefined);
    });
    // TCP loses a message only when it loses the connection.
    if (!isCarried && !dealer.isConnecting) receiver.#connect(dealer, ZMQ_RECONNECT_MS);
  }

  #connect(dealer: Dealer, delay = 0): void {
    const { sender } = dealer;
    const { clock, conditions } = this.sockets.medium;
    dealer.isConnecting = true;
    clock.setAlarm(timeAfter(clock.now(), delay + conditions.latency), () => {
      dealer.isConnecting = false;
      if (this.#dealers.get(sender.sockets.id) !== dealer || !this.#canConnect(sender)) return;
      dealer.isEstablished = true;
      sender.sockets.reportLinkUp(this.sockets.id);
    });
  }

  #canConnect({ sockets: other }: VirtualZmqTransport): boolean {
    const { medium, id } = this.sockets;
    return other.isOpen && medium.reaches(id, other.id) && medium.reaches(other.id, id);
  }
}
