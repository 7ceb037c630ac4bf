import type { Router } from "zeromq";
import { hasFreeDescriptors, isOutOfDescriptors, outOfDescriptors } from "../../../base/descriptors.js";
import { formatLocator, ZMQ } from "../../../base/locator.js";
import type { CancelTimer } from "../../../base/real-timers.js";
import type { Flush } from "../../exit.js";
import { startRunningTimeout } from "../../running-timeout.js";
import { type Acceptor, LINGER_MS, PROBE, type ZmqStream } from "../zmq-sockets.js";
import { AcceptGuard } from "./accept-guard.js";
import { COMMON_OPTIONS, closeAtExit, monitor, receiveAll, retryIfInterrupted, type Zmq } from "./library.js";
import type { ZapContext } from "./zap-context.js";

/** Binding takes one. The rest is a margin for other threads, since libzmq aborts the process if it finds none. */
const DESCRIPTORS_TO_BIND = 4;
/** Ended connections are looked for after this many new ones, or after half as many as there are if that is more. */
const MIN_CONNECTIONS_PER_SWEEP = 64;
/** It spans several turns of the event loop, in each of which every connection is read. */
const DRAIN_MS = 300;

/** The ROUTER socket on which a participant accepts the connections of one IP version. */
export class LibzmqRouter {
  readonly #socket: Router;
  readonly #ended: Promise<void>;
  readonly #guard: AcceptGuard;
  /** For each bound address, libzmq's name of the endpoint. */
  readonly #endpoints = new Map<string, string>();
  /** By routing id. */
  readonly #streams = new Map<string, ZmqStream>();
  /** The streams whose connection has ended. Each is closed once it has been silent for `DRAIN_MS`. */
  readonly #draining = new Map<ZmqStream, CancelTimer>();
  #streamsSinceSweep = 0;

  constructor(
    { library, context }: Zmq,
    family: 4 | 6,
    private readonly zap: ZapContext | undefined,
    private readonly accept: Acceptor,
  ) {
    this.#socket = new library.Router({
      ...COMMON_OPTIONS,
      ...zap?.serverOptions(),
      context,
      ipv6: family === 6,
      // A failed send is the only sign of which connection has ended.
      mandatory: true,
      // Refuses the oldest ZeroMQ protocol, under which even an HTTP request passes for a peer.
      zapDomain: "dcps",
      linger: LINGER_MS,
    });
    this.#ended = monitor(this.#socket, (event) => {
      if (event.type === "accept:error" && isOutOfDescriptors(event.error)) this.#guard.noteFailure();
    });
    this.#guard = new AcceptGuard(() => this.#unbindAll());
    void receiveAll(
      this.#socket,
      (parts) => this.#onMessage(parts.shift() as Buffer, parts),
      () => this.#streams.size,
    );
  }

  /** Gives the port that it has bound. Port 0 asks for any free one. */
  bind(address: string, port: number): number {
    if (this.#endpoints.has(address)) return port;
    if (this.#guard.isFailing || !hasFreeDescriptors(DESCRIPTORS_TO_BIND)) throw outOfDescriptors();
    // The asynchronous form would refuse every send until it was done.
    this.#socket.bindSync(`tcp://${formatLocator({ kind: ZMQ, address, port })}`);
    const endpoint = this.#socket.lastEndpoint as string;
    this.#endpoints.set(address, endpoint);
    return Number(endpoint.split(":").at(-1));
  }

  flushAtExit(): Flush {
    if (this.#socket.closed) return () => true;
    this.#guard.close();
    return closeAtExit(this.#socket);
  }

  close(): Promise<void> {
    if (!this.#socket.closed) this.#guard.close();
    for (const cancel of this.#draining.values()) cancel();
    this.#socket.close();
    return this.#ended;
  }

  #unbindAll(): void {
    // In libzmq `disconnect` and `unbind` are the same call, and the addon's `unbindSync` binds by mistake.
    for (const endpoint of this.#endpoints.values()) retryIfInterrupted(() => this.#socket.disconnect(endpoint));
    this.#endpoints.clear();
  }

  #onMessage(envelope: Buffer, parts: Buffer[]): void {
    const routingId = envelope.toString("latin1");
    const stream = this.#streams.get(routingId) ?? this.#add(routingId);
    if (this.#draining.has(stream)) this.#endOnceRead(stream);
    stream.listener?.onMessage(parts);
  }

  /** A send fails as soon as the peer has gone, while its last messages may still be waiting in the socket. */
  #endOnceRead(stream: ZmqStream): void {
    const end = () => {
      const { listener } = stream;
      stream.close();
      listener?.onEnded();
    };
    this.#draining.get(stream)?.();
    this.#draining.set(stream, startRunningTimeout(end, DRAIN_MS));
  }

  /** A stream that we have closed comes back as a new one if more arrives on it, and then fails its handshake. */
  #add(routingId: string): ZmqStream {
    if (++this.#streamsSinceSweep > Math.max(MIN_CONNECTIONS_PER_SWEEP, this.#streams.size / 2)) this.#sweep();
    const envelope = Buffer.from(routingId, "latin1");
    // Past the high-water mark a send fails with EAGAIN, and the message is dropped for that connection alone.
    const onFailure = ({ code }: NodeJS.ErrnoException) => {
      if (code === "EHOSTUNREACH" && this.#streams.get(routingId) === stream && !this.#draining.has(stream))
        this.#endOnceRead(stream);
    };
    const stream: ZmqStream = {
      listener: undefined,
      isAccepted: true,
      send: (parts) => {
        if (!this.#socket.closed) this.#socket.send([envelope, ...parts]).catch(onFailure);
      },
      close: () => {
        stream.listener = undefined;
        this.#draining.get(stream)?.();
        this.#draining.delete(stream);
        if (this.#streams.get(routingId) === stream) this.#streams.delete(routingId);
      },
    };
    this.#streams.set(routingId, stream);
    this.accept(stream, this.zap?.recentSources ?? []);
    return stream;
  }

  /** Finds the connections that ended after the last send to them. */
  #sweep(): void {
    this.#streamsSinceSweep = 0;
    for (const stream of this.#streams.values()) stream.send(PROBE);
  }
}
