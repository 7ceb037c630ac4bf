import type { Message, MulticastGroups } from "../../base/network.js";
import type { Interface } from "../interfaces.js";
import { writerGroup } from "../ports.js";
import type { TransportContext } from "../system-transport.js";
import { joinGroup } from "./udp-binding.js";
import type { UdpSocket } from "./udp-socket.js";

/** The writers' multicast groups on one interface. */
export class UdpGroups implements MulticastGroups {
  readonly #memberships = new Set<() => void>();
  #isClosed = false;

  /** `sender` is the interface's unicast socket. */
  constructor(
    private readonly context: TransportContext,
    private readonly own: Interface,
    private readonly sender: UdpSocket,
  ) {}

  send(writer: string, message: Message): void {
    if (!this.#isClosed) this.sender.send(message, writerGroup(this.context.options.domainId, writer));
  }

  join(writer: string): () => void {
    if (this.#isClosed) return () => {};
    const { context, own } = this;
    const joined = joinGroup(writerGroup(context.options.domainId, writer), own, (datagram, source, sourcePort) => {
      if (context.routes.isSourceBehind(source, own)) context.listener?.onMessage([datagram], source, sourcePort);
      // If the group cannot be joined, the reader reports that it hears nothing, and is served by unicast.
    }).catch(() => undefined);
    const leave = () => {
      if (this.#memberships.delete(leave)) void joined.then((socket) => socket?.close());
    };
    this.#memberships.add(leave);
    return leave;
  }

  close(): void {
    this.#isClosed = true;
    for (const leave of this.#memberships) leave();
  }
}
