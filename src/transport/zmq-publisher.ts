import type { XPublisher } from "zeromq";
import type { GuidPrefix, Message } from "../base/network.js";
import type { Curve } from "./curve.js";
import { PREFIX_BYTES, toParts } from "./zmq-framing.js";
import { COMMON_OPTIONS, receiveAll, whenEnded, type Zmq } from "./zmq-library.js";

const SUBSCRIBE = 1;
const LINGER_MS = 250;

/** The one XPUB socket on which a participant sends to all its peers. */
export class ZmqPublisher {
  /** The same on every host. Any free one, so that a restarted process inherits none of the old one's subscribers. */
  port: number | undefined;
  readonly #socket: XPublisher;
  readonly #ended: Promise<void>;
  readonly #hosts = new Set<string>();

  constructor({ library, context }: Zmq, onSubscribed: (peer: GuidPrefix) => void, curve?: Curve) {
    this.#socket = new library.XPublisher({
      ...COMMON_OPTIONS,
      ...curve?.serverOptions(),
      context,
      // Repeats matter: each is a peer that has reconnected.
      verbosity: "allSubsUnsubs",
      // A send then never waits. Past the mark it is dropped, for that subscriber alone.
      sendTimeout: 0,
      // ZeroMQ learns of progress only every half mark, so this is over twice what a link has in flight.
      sendHighWaterMark: 1000,
      // Refuses the oldest ZeroMQ protocol, under which even an HTTP request subscribes to everything.
      zapDomain: "dcps",
      maxMessageSize: 1024,
      linger: LINGER_MS,
    });
    this.#ended = whenEnded(this.#socket);
    void receiveAll(this.#socket, ([notice]) => {
      if (notice?.length === 1 + PREFIX_BYTES && notice[0] === SUBSCRIBE) onSubscribed(notice.toString("hex", 1));
    });
  }

  /** A host stays bound while its interface is away, so that connections outlive a short absence. */
  bind(host: string): void {
    if (this.#hosts.has(host)) return;
    // The asynchronous form would refuse every send until it was done.
    this.#socket.bindSync(`tcp://${host}:${this.port ?? "*"}`);
    this.#hosts.add(host);
    this.port ??= Number(this.#socket.lastEndpoint?.split(":").at(-1));
  }

  send(destination: Buffer, message: Message): void {
    if (!this.#socket.closed) this.#socket.send(toParts(destination, message)).catch(() => {});
  }

  close(): Promise<void> {
    this.#socket.close();
    return this.#ended;
  }
}
