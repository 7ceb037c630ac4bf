import type { Context, Readable, Socket } from "zeromq";
import { DdsError, RETCODE_UNSUPPORTED } from "../base/errors.js";
import { systemClock } from "./system-clock.js";

/** The default context stops at 1,023 sockets, and each peer takes three. */
const MAX_SOCKETS = 32_768;
/** A busy socket resolves each `receive()` at once, which would starve timers and every other socket. */
const TURN_BUDGET_MS = 2;
const MAX_ATTEMPTS = 100;

export interface Zmq {
  readonly library: typeof import("zeromq");
  readonly context: Context;
}

/** ZeroMQ's own heartbeats are no alternative to keepalive: with a full queue they abort the process. */
export const COMMON_OPTIONS = {
  tcpKeepalive: 1,
  tcpKeepaliveIdle: 5,
  tcpKeepaliveInterval: 1,
  tcpKeepaliveCount: 5,
  // Evicts a peer that has stopped reading, with all that is queued for it.
  tcpMaxRetransmitTimeout: 10_000,
  // A pending `receive()` can miss its wake-up. Asking again heals that.
  receiveTimeout: 1000,
} as const;

let loading: Promise<Zmq> | undefined;

/** Loads the addon when it is first needed, so that everything else works where it cannot load. */
export function loadZmq(): Promise<Zmq> {
  loading ??= import("zeromq").then(
    (library) => ({ library, context: newContext(library) }),
    (cause: Error) => {
      throw new DdsError(
        RETCODE_UNSUPPORTED,
        `The zeromq addon cannot load (${cause.message.split("\n")[0]}). ` +
          'Reinstall it, or create the participant with network: { transport: "udp" }, which does not need it.',
        { cause },
      );
    },
  );
  return loading;
}

export function newContext(library: Zmq["library"]): Context {
  return new library.Context({ maxSockets: MAX_SOCKETS, blocky: false });
}

/** The addon repeats most calls that a signal interrupts, but not `connect`, nor the first use of `events`. */
export function despiteSignals<T>(call: () => T): T {
  for (let attempt = 1; ; attempt++) {
    try {
      return call();
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      // An observer that was interrupted holds its address a moment longer.
      if ((code !== "EINTR" && code !== "EADDRINUSE") || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}

/** Resolves once a closed socket is gone: what it had queued has reached the system, or its linger is over. */
export function whenEnded(socket: Socket): Promise<void> {
  const events = despiteSignals(() => socket.events);
  return new Promise((resolve) => events.on("end", () => resolve()));
}

/** Keeps one `receive()` pending until the socket closes. */
export async function receiveAll(socket: Socket & Readable, onParts: (parts: Buffer[]) => void): Promise<void> {
  let turnEndsAt = 0;
  while (!socket.closed) {
    let parts: Buffer[] | undefined;
    try {
      parts = await socket.receive();
    } catch {
      // EAGAIN after the timeout; EAGAIN or ENOTSOCK on closing.
    }
    if (socket.closed) return;
    try {
      if (parts) onParts(parts);
    } catch (error) {
      // An uncaught exception, as from any other socket's handler, and the loop goes on.
      process.nextTick(() => {
        throw error;
      });
    }
    if (systemClock.now() < turnEndsAt) continue;
    await systemClock.nextTurn();
    turnEndsAt = systemClock.now() + TURN_BUDGET_MS;
  }
}
