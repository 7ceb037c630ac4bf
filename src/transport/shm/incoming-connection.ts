import type { Socket } from "node:net";
import type { GuidPrefix, Message } from "../../base/network.js";
import { type CancelTimer, nextTurn } from "../../base/real-timers.js";
import { trace } from "../../base/trace.js";
import { startRunningTimeout } from "../running-timeout.js";
import { systemClock } from "../system-clock.js";
import { ARENA_BYTES } from "./arena.js";
import { arenaNameOf, decodeOffer, MAX_OFFER_BYTES, type Offer, ringNameOf, SIGNAL } from "./offer.js";
import { RING_SEGMENT_BYTES, RingConsumer } from "./ring.js";
import { Segment } from "./segment.js";
import { ShmReceiver } from "./shm-receiver.js";

/** After a message, the ring is looked at in each turn of the event loop for this long. Being woken takes about as long. */
const POLL_MS = 0.1;
const OFFER_WAIT_MS = 10_000;

export interface IncomingListener {
  onMessage(message: Message, sender: GuidPrefix): void;
  /** No more is read. The socket may stay open, for samples that are still in use. */
  onEnded(): void;
}

/**
 * The receiving direction of a link. It takes one message in each turn of the event loop. Its socket stays open for as
 * long as any of the sender's memory is held, since the sender takes the socket's closing for the return of all.
 */
export class IncomingConnection {
  readonly #cancelOfferWait: CancelTimer;
  #offerText = "";
  #mapped:
    | { ring: RingConsumer; receiver: ShmReceiver; segments: Segment[]; deliver(message: Message): void }
    | undefined;
  #isPolling = false;
  #hasSenderEnded = false;
  #isEnded = false;
  #activeAt = 0;

  constructor(
    private readonly socket: Socket,
    private readonly own: GuidPrefix,
    private readonly listener: IncomingListener,
  ) {
    this.#cancelOfferWait = startRunningTimeout(() => this.close(), OFFER_WAIT_MS);
    socket.on("data", (bytes: Buffer) => (this.#mapped ? this.#wake() : this.#onOfferBytes(bytes)));
    socket.on("end", () => this.#onSenderEnded());
    socket.on("error", () => this.#onSenderEnded());
  }

  close(): void {
    if (this.#isEnded) return;
    this.#isEnded = true;
    this.#cancelOfferWait();
    this.listener.onEnded();
    this.#mapped?.receiver.dropMessage();
    // The sender stops at this, and goes on keeping what it has lent.
    if (this.#mapped && !this.#hasSenderEnded) this.socket.write(SIGNAL);
    this.socket.unref();
    this.#destroyIfUnused();
  }

  #onOfferBytes(bytes: Buffer): void {
    this.#offerText += bytes.toString("latin1", 0, MAX_OFFER_BYTES);
    const offer = decodeOffer(this.#offerText);
    if (offer && !this.#isEnded) this.#accept(offer);
    else if (this.#offerText.length >= MAX_OFFER_BYTES) this.close();
  }

  #accept(offer: Offer): void {
    const { sender, pid, ringFd, arenaFd } = offer;
    try {
      const ringSegment = Segment.open(pid, ringFd, ringNameOf(offer, this.own), RING_SEGMENT_BYTES);
      const arena = Segment.open(pid, arenaFd, arenaNameOf(sender), ARENA_BYTES);
      const ring = new RingConsumer(ringSegment);
      const receiver = new ShmReceiver(ring, arena, () => this.#destroyIfUnused());
      const deliver = (message: Message) => this.listener.onMessage(message, sender);
      this.#mapped = { ring, receiver, segments: [ringSegment, arena], deliver };
    } catch (error) {
      trace("no shared memory with %s: %s", sender, (error as Error).message);
      this.close();
      return;
    }
    this.#cancelOfferWait();
    this.socket.write(SIGNAL);
    this.#wake();
  }

  /** What the sender wrote before it ended, or died, is still read. */
  #onSenderEnded(): void {
    this.#hasSenderEnded = true;
    if (this.#mapped) this.#wake();
    else this.close();
  }

  #wake(): void {
    if (this.#isPolling || this.#isEnded) return;
    this.#isPolling = true;
    this.#activeAt = systemClock.now();
    this.#mapped?.ring.wake();
    this.#poll();
  }

  readonly #poll = () => {
    try {
      this.#isPolling = !this.#isEnded && this.#receiveOrRest();
    } catch (error) {
      // Bytes that change while they are read can fail any check, so whatever is thrown ends only this connection.
      trace("shared memory has failed: %s", (error as Error).stack);
      this.close();
    }
    if (this.#isPolling && !this.#isEnded) nextTurn().then(this.#poll);
  };

  /** Returns whether to look again. */
  #receiveOrRest(): boolean {
    if (!this.#mapped) return false;
    const { ring, receiver, deliver } = this.#mapped;
    const hasReceived = receiver.receive(deliver);
    const now = systemClock.now();
    if (hasReceived) this.#activeAt = now;
    else if (this.#hasSenderEnded) this.close();
    return now - this.#activeAt < POLL_MS || !ring.sleep();
  }

  #destroyIfUnused(): void {
    if (!this.#isEnded || (this.#mapped?.receiver.borrowedCount ?? 0) > 0) return;
    this.socket.destroy();
    for (const segment of this.#mapped?.segments.splice(0) ?? []) segment.detach();
  }
}
