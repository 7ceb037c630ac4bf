import { Queue } from "../../dcps/extension.js";
import type { SampleHeaders } from "../../index.js";
import { byNumber, type Message, newMessage } from "./message.js";
import { MissedMessages } from "./missed-messages.js";
import type { ProducerStore } from "./producer-store.js";
import { type Bounds, Quota } from "./quota.js";
import type { Retention } from "./retention.js";
import { checkRoomToWait, WAITING_BOUNDS } from "./sends.js";

interface WaitingSend {
  readonly message: Message;
  readonly resolve: (held: Promise<void> | undefined) => void;
  readonly reject: (error: unknown) => void;
}

/**
 * The messages of one producer. Each passes through these states, in order:
 *
 * 1. Waiting: the producer is at its bounds, and `send` has not resolved.
 * 2. Admitted: it counts against the bounds. With a `directory`, it is being written to disk.
 * 3. Held: `send` has resolved, and it is in the backlog of every known group.
 * 4. Released: the last backlog has finished with it, and it moves to `Retention`. `recall` can make it held again.
 *
 * Messages become held in the order of their numbers, and may be released in any order.
 */
export class MessageStore {
  /** By number, oldest first. */
  readonly held = new Map<number, Message>();
  lastNumber = 0;
  lastHeldNumber = 0;
  /** The highest number among the released messages. */
  lastReleasedNumber = 0;
  readonly missed = new MissedMessages();
  /**
   * Set while a group is reported to be running but is not yet heard. Sends then wait for room, rather than displace
   * messages from retention.
   */
  awaitsUnheardGroup = false;
  readonly #nextOffsets: Record<number, number>;
  readonly #quota: Quota;
  readonly #waiting = new Queue<WaitingSend>();
  readonly #waitingQuota = new Quota(WAITING_BOUNDS);

  constructor(
    bounds: Bounds,
    private readonly producerStore: ProducerStore | undefined,
    private readonly retention: Retention,
    private readonly onHeld: (message: Message) => void,
  ) {
    this.#quota = new Quota(bounds);
    this.#nextOffsets = { ...producerStore?.contents.state.nextOffsets };
    for (const message of producerStore?.contents.messages.splice(0) ?? []) {
      this.#quota.change(1, message.payload.length);
      this.held.set(message.number, message);
      this.lastNumber = message.number;
    }
    this.lastHeldNumber = this.lastNumber;
  }

  /** The number of messages that are waiting, admitted or held. */
  get size(): number {
    return this.held.size + this.lastNumber - this.lastHeldNumber;
  }

  /** Whether every message up to that number has been released, and none is retained for a group that is awaited. */
  isFinishedThrough(number: number): boolean {
    if (this.awaitsUnheardGroup && this.retention.bytes > 0) return false;
    return this.lastHeldNumber >= number && (this.held.keys().next().value ?? Infinity) > number;
  }

  /** Gives a promise that resolves when the message is held, or undefined if it is held at once. */
  add(partition: number, payload: Uint8Array, headers: SampleHeaders | undefined): Promise<void> | undefined {
    checkRoomToWait(this.#waitingQuota, this.#waiting.size);
    const offset = this.#nextOffsets[partition] ?? 0;
    this.#nextOffsets[partition] = offset + 1;
    const message = newMessage(++this.lastNumber, partition, offset, payload, headers);
    if (this.#waiting.size === 0 && this.#hasRoom) return this.#admit(message);
    this.#waitingQuota.change(1, payload.length);
    return new Promise((resolve, reject) => this.#waiting.push({ message, resolve, reject }));
  }

  /** Notes that one backlog has finished with the message, and releases it if that was the last. */
  release(message: Message, backlogId: number): void {
    if (--message.referenceCount > 0) {
      this.producerStore?.markDone(message, backlogId);
      return;
    }
    this.held.delete(message.number);
    this.#quota.change(-1, message.payload.length);
    this.producerStore?.removeMessage(message);
    this.lastReleasedNumber = Math.max(this.lastReleasedNumber, message.number);
    this.retention.add(message);
    this.#trimRetention();
  }

  /** Gives the wanted messages that are held or retained, oldest first. The retained ones become held again. */
  recall(isWanted: (message: Message) => boolean): Message[] {
    const recalled = this.retention.take(isWanted);
    const all = [...this.held.values(), ...recalled].sort(byNumber);
    for (const { payload } of recalled) this.#quota.change(1, payload.length);
    this.held.clear();
    for (const message of all) this.held.set(message.number, message);
    return all.filter(isWanted);
  }

  /** The number of messages after `number` that have been released. */
  countReleasedAfter(number: number): number {
    const isLater = (message: Message) => message.number > number && message.number <= this.lastReleasedNumber;
    return Math.max(this.lastReleasedNumber - number, 0) - [...this.held.values()].filter(isLater).length;
  }

  admitWaiting(ignoresBounds = false): void {
    while (ignoresBounds || this.#hasRoom) {
      const send = this.#waiting.shift();
      if (!send) return;
      this.#waitingQuota.change(-1, send.message.payload.length);
      send.resolve(this.#admit(send.message));
    }
  }

  get hasWaiting(): boolean {
    return this.#waiting.size > 0;
  }

  failWaiting(error: unknown): void {
    for (const { reject } of this.#waiting.drain()) reject(error);
  }

  get #hasRoom(): boolean {
    return !this.#quota.isFull && (!this.awaitsUnheardGroup || this.retention.bytes < this.#quota.spareBytes);
  }

  #trimRetention(): void {
    if (!this.awaitsUnheardGroup) this.retention.shrinkTo(this.#quota.spareBytes);
  }

  /** No consumer may see a message before it is on disk. Otherwise a crash could give its offset to another message. */
  #admit(message: Message): Promise<void> | undefined {
    this.#quota.change(1, message.payload.length);
    this.#trimRetention();
    if (this.producerStore) return this.producerStore.addMessage(message).then(() => this.#hold(message));
    this.#hold(message);
    return undefined;
  }

  #hold(message: Message): void {
    this.held.set(message.number, message);
    this.lastHeldNumber = message.number;
    this.onHeld(message);
  }
}
