import { Queue } from "../../base/queue.js";
import { DdsError, RETCODE_OUT_OF_RESOURCES } from "../../index.js";
import type { Journal } from "./journal.js";

/** A message at its producer. It is stored once, however many groups wait for it. */
export interface Message {
  /** Its place among all of the producer's messages. */
  readonly number: number;
  readonly partition: number;
  readonly offset: number;
  readonly payload: Uint8Array;
  /** How many backlogs it is in. */
  owed: number;
}

export interface Bounds {
  readonly maxMessages: number;
  readonly maxBytes: number;
}

interface WaitingSend {
  readonly message: Message;
  readonly resolve: (held: Promise<void> | undefined) => void;
  readonly reject: (error: unknown) => void;
}

/** Sends that are not awaited may wait up to these bounds, however low the producer's own are. */
const WAITING_BOUNDS: Bounds = { maxMessages: 1_000_000, maxBytes: 256 * 2 ** 20 };

/** A count of messages and of their bytes, against bounds. */
export class Tally {
  #messages = 0;
  #bytes = 0;

  constructor(private readonly bounds: Bounds) {}

  get isFull(): boolean {
    return this.#messages >= this.bounds.maxMessages || this.#bytes >= this.bounds.maxBytes;
  }

  change(by: 1 | -1, payload: Uint8Array): void {
    this.#messages += by;
    this.#bytes += by * payload.length;
  }
}

/** The messages that a producer holds, and the sends that wait for room. */
export class Ledger {
  /** By number, oldest first. With a journal, only those that are on disk. */
  readonly held = new Map<number, Message>();
  lastNumber = 0;
  #lastHeldNumber = 0;
  readonly #nextOffsets: Record<number, number>;
  readonly #tally: Tally;
  readonly #waiting = new Queue<WaitingSend>();
  readonly #waitingTally = new Tally(WAITING_BOUNDS);

  constructor(
    bounds: Bounds,
    private readonly journal: Journal | undefined,
    private readonly onHeld: (message: Message) => void,
  ) {
    this.#tally = new Tally(bounds);
    this.#nextOffsets = { ...journal?.contents.state.nextOffsets };
    for (const message of journal?.contents.messages.splice(0) ?? []) {
      this.#tally.change(1, message.payload);
      this.held.set(message.number, message);
      this.lastNumber = message.number;
    }
    this.#lastHeldNumber = this.lastNumber;
  }

  /** How many messages are not done with, those of waiting sends included. */
  get size(): number {
    return this.held.size + this.lastNumber - this.#lastHeldNumber;
  }

  /** Whether every message up to that number is done with. */
  isClearUpTo(number: number): boolean {
    return this.#lastHeldNumber >= number && (this.held.keys().next().value ?? Infinity) > number;
  }

  /** Gives a promise, unless the message is held at once. */
  add(partition: number, payload: Uint8Array): Promise<void> | undefined {
    if (this.#waitingTally.isFull) {
      const cause = `The producer has ${this.#waiting.size} sends waiting for room, which is all that it holds.`;
      throw new DdsError(RETCODE_OUT_OF_RESOURCES, `${cause} Await each send.`);
    }
    const offset = this.#nextOffsets[partition] ?? 0;
    this.#nextOffsets[partition] = offset + 1;
    const message = { number: ++this.lastNumber, partition, offset, payload, owed: 0 };
    if (this.#waiting.size === 0 && !this.#tally.isFull) return this.#admit(message);
    this.#waitingTally.change(1, payload);
    return new Promise((resolve, reject) => this.#waiting.push({ message, resolve, reject }));
  }

  /** Takes the message out of one backlog, and lets it go if that was the last. */
  release(message: Message, backlogId: number): void {
    if (--message.owed > 0) {
      this.journal?.markDone(message, backlogId);
      return;
    }
    this.held.delete(message.number);
    this.#tally.change(-1, message.payload);
    this.journal?.removeMessage(message);
  }

  admitWaiting(): void {
    while (!this.#tally.isFull) {
      const send = this.#waiting.shift();
      if (!send) return;
      this.#waitingTally.change(-1, send.message.payload);
      send.resolve(this.#admit(send.message));
    }
  }

  get hasWaiting(): boolean {
    return this.#waiting.size > 0;
  }

  failWaiting(error: unknown): void {
    for (const { reject } of this.#waiting.drain()) reject(error);
  }

  /** No consumer sees a message before it is on disk, or after a crash its offset could name another. */
  #admit(message: Message): Promise<void> | undefined {
    this.#tally.change(1, message.payload);
    if (this.journal) return this.journal.addMessage(message).then(() => this.#hold(message));
    this.#hold(message);
    return undefined;
  }

  #hold(message: Message): void {
    this.held.set(message.number, message);
    this.#lastHeldNumber = message.number;
    this.onHeld(message);
  }
}
