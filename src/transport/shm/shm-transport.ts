import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { isMainThread } from "node:worker_threads";
import { warnProcess } from "../../base/diagnostics.js";
import { type Locator, SHM } from "../../base/locator.js";
import type { GuidPrefix, Link, LinkPeer } from "../../base/network.js";
import { sleep } from "../../base/real-timers.js";
import { trace } from "../../base/trace.js";
import type { Flush } from "../exit.js";
import type { SystemTransport, TransportContext } from "../system-transport.js";
import { Arena } from "./arena.js";
import { IncomingConnection } from "./incoming-connection.js";
import { arenaNameOf, socketPathOf } from "./offer.js";
import { OutgoingConnection, type OutgoingListener } from "./outgoing-connection.js";
import { ShmLink } from "./shm-link.js";
import { SHM_VERSION } from "./shm-traits.js";

const MAX_CONNECTIONS = 2048;
/** How long closing waits for full rings. */
const LINGER_MS = 500;

/** RTPS through shared memory, between the processes of one user on one Linux host. Elsewhere it announces nothing. */
export class ShmTransport implements SystemTransport {
  static readonly DESCRIPTORS = 4;
  readonly kind = SHM;
  readonly version = SHM_VERSION;
  /** It has no port of its own. */
  readonly sharesUdpPort = true;
  readonly #prefix: GuidPrefix;
  readonly #incoming = new Set<IncomingConnection>();
  readonly #outgoing = new Set<OutgoingConnection>();
  #starting: Promise<void> | undefined;
  #running: { readonly server: Server; readonly arena: Arena } | undefined;

  constructor(private readonly context: TransportContext) {
    this.#prefix = context.options.guidPrefix;
  }

  attach(): Promise<void> {
    this.#starting ??= this.#start();
    return this.#starting;
  }

  listening(): readonly Locator[] {
    return this.#running ? [{ kind: SHM, address: "", port: 0 }] : [];
  }

  open({ prefix }: LinkPeer, locator: Locator, openFallback?: () => Link | undefined): Link | undefined {
    const arena = this.#running?.arena;
    if (!arena || !openFallback) return undefined;
    return new ShmLink(locator, {
      memory: arena,
      connect: (listener) => this.#connect(prefix, arena, listener),
      openFallback,
      onLinkUp: () => this.context.listener?.onLinkUp(prefix),
    });
  }

  flushAtExit(): Flush {
    return () => {
      for (const connection of this.#outgoing) connection.flush();
      return !this.#hasBacklog();
    };
  }

  async close(): Promise<void> {
    await this.#starting;
    const running = this.#running;
    this.#running = undefined;
    running?.server.close();
    for (const connection of this.#incoming) connection.close();
    for (let waited = 0; waited < LINGER_MS && this.#hasBacklog(); waited += 5) await sleep(5);
    running?.arena.close();
    for (const connection of this.#outgoing) connection.destroy();
  }

  /** A worker that is terminated would leave its mappings and descriptors behind. */
  async #start(): Promise<void> {
    if (process.platform !== "linux" || !isMainThread) return;
    const server = createServer({ allowHalfOpen: true }, (socket) => this.#accept(socket));
    server.maxConnections = MAX_CONNECTIONS;
    server.on("error", (error) => trace("the socket for shared memory has failed: %s", error.message));
    try {
      await once(server.listen({ path: socketPathOf(this.#prefix), exclusive: true }), "listening");
      this.#running = { server, arena: new Arena(arenaNameOf(this.#prefix), () => this.#collectLoans()) };
    } catch (error) {
      server.close();
      warnProcess(`Shared memory is not available, so ZeroMQ is used: ${(error as Error).message.split("\n")[0]}`);
    }
  }

  #accept(socket: Socket): void {
    const connection: IncomingConnection = new IncomingConnection(socket, this.#prefix, {
      onMessage: (message, sender) => this.context.listener?.onMessage(message, undefined, undefined, sender),
      onEnded: () => this.#incoming.delete(connection),
    });
    this.#incoming.add(connection);
  }

  #connect(peer: GuidPrefix, arena: Arena, listener: Omit<OutgoingListener, "onEnded">): OutgoingConnection {
    const onEnded = () => void this.#outgoing.delete(connection);
    const connection = new OutgoingConnection(this.#prefix, peer, arena, { ...listener, onEnded });
    this.#outgoing.add(connection);
    return connection;
  }

  #collectLoans(): void {
    for (const connection of this.#outgoing) connection.collectLoans();
  }

  #hasBacklog(): boolean {
    return [...this.#outgoing].some(({ hasBacklog }) => hasBacklog);
  }
}
