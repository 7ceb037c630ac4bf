import { byteLength, type Message } from "../../base/network.js";
import { type CancelTimer, startTimer } from "../../base/real-timers.js";
import { systemClock } from "../system-clock.js";
import { decodeControl, encodeControl, isRtps, type Origin } from "./control-messages.js";
import { toParts } from "./zmq-framing.js";
import { LINGER_MS, type StreamListener, type ZmqStream } from "./zmq-sockets.js";

/** TCP sends this much without waiting for the other side (RFC 6928). */
const INITIAL_WINDOW_BYTES = 14_600;
/** What was sent is assumed to leave at 1 Mbit/s or more, and within 2 s. */
const ASSUMED_BYTES_PER_MS = 125;
const MAX_ASSUMED_BACKLOG = 2000 * ASSUMED_BYTES_PER_MS;

export interface ConnectionListener {
  /** It is also called while the connection closes. */
  onMessage(message: Message): void;
  /** The peer has closed the connection, or it has broken. */
  onLost(): void;
  /** The stream is closed, whoever began that. */
  onClosed(): void;
}

/**
 * An open connection between two participants, which carries RTPS messages in both directions.
 *
 * A message that arrives at a closed socket makes the system reset the connection, and discard all that it has yet to
 * send. So a side that is about to close its socket first asks the other to send nothing more.
 */
export class ZmqConnection implements StreamListener {
  readonly openedAt = systemClock.now();
  /** For how many checks in a row nothing has arrived. Its owner counts them. */
  silentChecks = 0;
  #isOpen = true;
  #isPeerExiting = false;
  #cancelLinger: CancelTimer | undefined;
  #backlog = 0;
  #backlogAt = 0;

  constructor(
    private readonly stream: ZmqStream,
    readonly origin: Origin,
    readonly isOutgoing: boolean,
    private readonly listener: ConnectionListener,
  ) {
    stream.listener = this;
  }

  /** Whether so much was sent lately that some of it may still wait in the system. */
  get mayHaveBacklog(): boolean {
    return this.#updateBacklog(0) > INITIAL_WINDOW_BYTES;
  }

  send(message: Message): void {
    this.#updateBacklog(byteLength(message));
    this.#sendParts(toParts(message));
  }

  /** Call before the last messages of an exiting process, which cannot wait for an answer. */
  announceExit(): void {
    this.#sendParts(encodeControl({ type: "exiting" }));
  }

  /** The stream stays open until the peer has answered, or for a short time. */
  close(): void {
    if (!this.#isOpen) return;
    this.#sendParts(encodeControl({ type: "close" }));
    this.#isOpen = false;
    this.#cancelLinger = startTimer(() => this.onEnded(), LINGER_MS);
  }

  onMessage(parts: Buffer[]): void {
    this.silentChecks = 0;
    if (isRtps(parts)) {
      this.listener.onMessage(parts);
    } else if (decodeControl(parts)?.type === "exiting") {
      this.#isPeerExiting = true;
    } else {
      // That is a request to close, an answer to ours, or a breach of the protocol.
      this.#sendParts(encodeControl({ type: "close" }));
      this.onEnded();
    }
  }

  onEnded(): void {
    const wasOpen = this.#isOpen;
    this.#isOpen = false;
    this.#cancelLinger?.();
    this.stream.close();
    this.listener.onClosed();
    if (wasOpen) this.listener.onLost();
  }

  #sendParts(parts: Buffer[]): void {
    if (this.#isOpen && !this.#isPeerExiting) this.stream.send(parts);
  }

  #updateBacklog(addedBytes: number): number {
    const now = systemClock.now();
    const remaining = Math.max(0, this.#backlog - (now - this.#backlogAt) * ASSUMED_BYTES_PER_MS);
    this.#backlog = Math.min(remaining + addedBytes, MAX_ASSUMED_BACKLOG);
    this.#backlogAt = now;
    return this.#backlog;
  }
}
