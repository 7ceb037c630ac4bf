import { randomBytes } from "node:crypto";
import { closeSync } from "node:fs";
import { connect, type Socket } from "node:net";
import type { GuidPrefix, Message } from "../../base/network.js";
import { type CancelTimer, startTimer } from "../../base/real-timers.js";
import { trace } from "../../base/trace.js";
import type { Arena } from "./arena.js";
import { encodeOffer, ringNameOf, SIGNAL, socketPathOf } from "./offer.js";
import { CorruptRingError, RING_SEGMENT_BYTES, RingProducer } from "./ring.js";
import { Segment } from "./segment.js";
import { ShmSender } from "./shm-sender.js";

/** Nothing tells of room in a full ring, so it is tried again: soon at first, and less often while the peer reads none. */
const RETRY_MS = { first: 1, longest: 100 };

export interface OutgoingListener {
  /** The peer has mapped the segments. */
  onAccepted(): void;
  /** It was refused, or the peer has closed it or corrupted it. This is not called after `close`. */
  onBroken(): void;
  /** The peer holds none of the arena any more. This is called last. */
  onEnded(): void;
}

/**
 * The sending direction of a link. Its peer may be using samples in the arena long after the link has closed, as when
 * it was paused beyond its lease. So those blocks are kept until the peer returns them, or closes its socket.
 */
export class OutgoingConnection {
  /** Set once the peer has accepted. */
  #sender: ShmSender | undefined;
  readonly #socket: Socket;
  #ring: Segment | undefined;
  #ringFd: number | undefined;
  #cancelRetry: CancelTimer | undefined;
  #isOpen = true;

  constructor(
    own: GuidPrefix,
    peer: GuidPrefix,
    private readonly arena: Arena,
    private readonly listener: OutgoingListener,
  ) {
    this.#socket = connect(socketPathOf(peer));
    this.#socket.on("connect", () => this.#offer(own, peer));
    this.#socket.on("error", (error) => trace("no shared memory with %s: %s", peer, error.message));
    this.#socket.on("close", () => this.#onSocketClosed());
  }

  get hasBacklog(): boolean {
    return this.#isOpen && this.#sender?.hasBacklog === true;
  }

  send(message: Message): void {
    if (!this.#isOpen || !this.#sender) return;
    try {
      this.#sender.send(message);
    } catch (error) {
      this.#onCorrupt(error);
    }
    if (this.hasBacklog && !this.#cancelRetry) this.#retryAfter(RETRY_MS.first);
  }

  /** Returns whether it has written any of the backlog. */
  flush(): boolean {
    try {
      return this.hasBacklog && this.#sender?.flush() === true;
    } catch (error) {
      this.#onCorrupt(error);
      return false;
    }
  }

  collectLoans(): void {
    this.#sender?.collectLoans();
  }

  /** The peer still reads what is in the ring. */
  close(): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    this.#cancelRetry?.();
    if (this.#sender) this.#socket.end().unref();
    else this.#socket.destroy();
  }

  /** Call only if the arena is never written again. */
  destroy(): void {
    this.close();
    this.#socket.destroy();
  }

  #offer(sender: GuidPrefix, peer: GuidPrefix): void {
    const token = randomBytes(16).toString("hex");
    try {
      const { segment, fd } = Segment.create(ringNameOf({ sender, token }, peer), RING_SEGMENT_BYTES);
      [this.#ring, this.#ringFd] = [segment, fd];
      this.#socket.write(encodeOffer({ sender, pid: process.pid, arenaFd: this.arena.fd, ringFd: fd, token }));
      this.#socket.on("data", (bytes: Buffer) => this.#onAnswers(bytes.length, segment));
    } catch (error) {
      this.#socket.destroy(error as Error);
    }
  }

  /** The peer's first byte accepts the offer, and its second says that it reads no more. */
  #onAnswers(count: number, ring: Segment): void {
    if (!this.#sender && count === 1) this.#onAccepted(ring);
    else this.#break();
  }

  #onAccepted(ring: Segment): void {
    this.#closeRingFd();
    // One signal that is still unsent is enough, and a peer that reads none must not make them pile up.
    const wakePeer = () => this.#socket.writableLength === 0 && this.#socket.write(SIGNAL);
    this.#sender = new ShmSender(new RingProducer(ring), this.arena, wakePeer);
    this.listener.onAccepted();
  }

  #retryAfter(waitMs: number): void {
    this.#cancelRetry = startTimer(() => {
      const nextMs = this.flush() ? RETRY_MS.first : Math.min(2 * waitMs, RETRY_MS.longest);
      this.#cancelRetry = undefined;
      if (this.hasBacklog) this.#retryAfter(nextMs);
    }, waitMs);
  }

  #onCorrupt(error: unknown): void {
    if (!(error instanceof CorruptRingError)) throw error;
    this.#break();
  }

  #break(): void {
    if (!this.#isOpen) return;
    this.close();
    this.listener.onBroken();
  }

  #onSocketClosed(): void {
    const wasOpen = this.#isOpen;
    this.#isOpen = false;
    this.#cancelRetry?.();
    this.#closeRingFd();
    this.#sender?.endLoans();
    this.#ring?.detach();
    if (wasOpen) this.listener.onBroken();
    this.listener.onEnded();
  }

  #closeRingFd(): void {
    if (this.#ringFd !== undefined) closeSync(this.#ringFd);
    this.#ringFd = undefined;
  }
}
