import type { Msg } from "@nats-io/transport-node";
import { queueMicrotask, type Timer } from "../../dcps/extension.js";
import type { MessageSource, ReceivedMessage } from "../consumer/message-source.js";
import type { Delivery } from "../generated/delivery.js";
import { failureOf } from "../retries.js";
import type { Envelope } from "./envelope.js";
import { HeldMessage } from "./held-message.js";
import type { Outcomes } from "./outcomes.js";
import { PullRequests } from "./pull-requests.js";
import type { StoredTopic } from "./stored-topic.js";

/** The server cuts off a client to which it has 64 MiB waiting, so a request asks for less than this if it can tell. */
const MAX_REQUEST_BYTES = 16 * 1024 * 1024;
const KEEPS_PER_ACK_WAIT = 4;
/** A message that we cannot read goes back for a second for each of its deliveries, up to this. */
const LONGEST_REFUSAL_MS = 30_000;

export interface SourceListener {
  readonly concurrency: number;
  /** How many messages it may hold. */
  credit(): number;
  /** Whether the consumer may still work on them. */
  holdsLease(): boolean;
  onMessages(messages: readonly Delivery.Message[]): void;
  /** It has stopped, and has become quiet or idle. */
  onIdle(): void;
  /** A request was not answered, so the JetStream consumer may be gone. */
  onUnanswered(): void;
}

/** The messages of one JetStream consumer that are at this consumer. Each has its sequence number as its tag. */
export class JetStreamSource implements MessageSource {
  readonly #held = new Map<number, HeldMessage>();
  /** The messages that were given back, and so are not finished although they are not held. Only `broadcast` needs them. */
  readonly #givenBack = new Set<number>();
  readonly #pending = new Set<Promise<unknown>>();
  readonly #requests: PullRequests;
  readonly #keepTimer: Timer;
  #arrived: ReceivedMessage[] = [];
  /** How many messages wait for their type or their failures to be looked up. */
  #admittingCount = 0;
  #lastSequence = 0;
  #largestBytes = 1;
  #isStopping = false;
  #isClosed = false;

  constructor(
    private readonly topic: StoredTopic,
    consumerName: string,
    private readonly ackWaitMs: number,
    private readonly isBroadcast: boolean,
    private readonly outcomes: Outcomes,
    private readonly listener: SourceListener,
  ) {
    this.#requests = new PullRequests(topic, consumerName, {
      wanted: () => this.#wanted(),
      onMessage: (message) => this.#onMessage(message),
      onEnded: (isAnswered) => {
        if (!isAnswered) listener.onUnanswered();
        if (this.isQuiet) listener.onIdle();
      },
    });
    this.#keepTimer = topic.context.services.createTimer(() => this.#keepAll());
    this.#requests.request();
  }

  get isLost(): boolean {
    return this.#isClosed || !this.listener.holdsLease();
  }

  get isStopping(): boolean {
    return this.#isStopping;
  }

  /** Whether it has stopped, and no more messages can arrive. */
  get isQuiet(): boolean {
    return this.#isStopping && this.#requests.outstanding + this.#arrived.length + this.#admittingCount === 0;
  }

  get isIdle(): boolean {
    return this.isQuiet && this.#held.size === 0;
  }

  /** For `broadcast`, the sequence number of the first message that it has not finished. It is undefined if none has come. */
  get resumeAt(): number | undefined {
    const unfinished = [...this.#held.keys(), ...this.#givenBack];
    return this.#lastSequence === 0 ? undefined : unfinished.reduce((a, b) => Math.min(a, b), this.#lastSequence + 1);
  }

  producerOf({ tag }: Delivery.Message): string {
    return this.#held.get(tag)?.envelope?.producer ?? "";
  }

  handled(tag: number): void {
    const message = this.#held.get(tag);
    if (message && !this.isLost) this.outcomes.acknowledge(message);
    this.#release(tag, false);
  }

  failed(failure: Delivery.Failure): void {
    this.#settle(failure.tag, (message) =>
      this.outcomes.fail(message, message.envelope as Envelope, failureOf(failure)),
    );
  }

  returnMessages(messages: readonly Delivery.Message[]): void {
    for (const { tag } of messages) this.#settle(tag, (message) => this.outcomes.giveBack(message, 0).then(() => true));
  }

  noteIsolated(tag: number): void {
    const message = this.#held.get(tag);
    if (message) this.#track(this.outcomes.noteIsolated(message));
  }

  noteCredit(): void {
    this.#requests.request();
  }

  async flush(): Promise<void> {
    await Promise.all(this.#pending);
    await this.topic.broker.flush();
  }

  /** Asks for no more messages. Those that it holds, or has asked for, are still handled. */
  stop(): void {
    this.#isStopping = true;
  }

  /** The broker gives what it still holds to another consumer, after its time for an acknowledgement. */
  close(): void {
    this.#isClosed = this.#isStopping = true;
    this.#keepTimer.cancel();
    this.#requests.close();
  }

  #wanted(): number {
    const credit = Math.min(this.listener.credit(), Math.ceil(MAX_REQUEST_BYTES / this.#largestBytes));
    if (this.#isStopping || this.isLost || credit === 0) return 0;
    const room = credit - this.#held.size;
    // Only a request keeps the broker from giving a `broadcast` consumer up.
    const isOverdue = this.isBroadcast && this.#now - this.#requests.lastRequestAt > this.ackWaitMs / 3;
    if (isOverdue) return Math.max(room, 1);
    // Requests are few and large, unless a handler would go without work.
    return room >= credit / 4 || this.#held.size <= this.listener.concurrency ? room : 0;
  }

  #onMessage(received: Msg): void {
    const message = new HeldMessage(this, received);
    const { sequence, envelope, deliveries, answerSubject } = message;
    const earlier = this.#held.get(sequence);
    if (earlier) {
      Object.assign(earlier, { deliveries, answerSubject });
      return;
    }
    this.#held.set(sequence, message);
    this.#lastSequence = Math.max(this.#lastSequence, sequence);
    this.#largestBytes = Math.max(message.payload.length, 0.999 * this.#largestBytes, 1);
    if (!this.#keepTimer.isSet) this.#keepTimer.set(this.#now + this.ackWaitMs / KEEPS_PER_ACK_WAIT);
    const { misreadings } = this.topic;
    const isPlain =
      envelope && deliveries === 1 && misreadings.has(envelope.typeId) && !misreadings.get(envelope.typeId);
    if (isPlain) this.#offer(message, envelope);
    else this.#track(this.#admit(message));
  }

  /** For a message that has been delivered before, or whose type is new to us. */
  async #admit(message: HeldMessage): Promise<void> {
    this.#admittingCount++;
    // If the broker is down, it delivers the message again when it is back.
    await this.#lookUp(message).catch(() => this.#release(message.sequence, true));
    this.#admittingCount--;
    if (this.isQuiet) this.listener.onIdle();
  }

  async #lookUp(message: HeldMessage): Promise<void> {
    const { envelope, sequence, deliveries } = message;
    const { broker, misreadings, context } = this.topic;
    const subject = `A consumer of ${JSON.stringify(context.topicName)}`;
    if (!envelope) {
      context.services.warn(
        `${subject} skips a message that no producer has sent. Something else publishes to its stream.`,
      );
      this.handled(sequence);
      return;
    }
    await broker.retry("describe a type", () => this.topic.learnType(envelope.typeId));
    const misreading = misreadings.get(envelope.typeId);
    if (deliveries > 1 && !(await this.outcomes.restore(message, envelope))) {
      this.#release(sequence, false);
    } else if (misreading === undefined) {
      this.#offer(message, envelope);
    } else {
      context.services.warn(`${subject} cannot read a producer's messages, and leaves them for another: ${misreading}`);
      await this.outcomes.giveBack(message, Math.min(1000 * deliveries, LONGEST_REFUSAL_MS));
      this.#release(sequence, true);
    }
  }

  /** Messages that arrive together go to the handlers as one batch. */
  #offer(held: HeldMessage, { partition, offset }: Envelope): void {
    const { sequence, payload, retries } = held;
    const attempt = (retries?.attempts ?? 0) + 1;
    const message = {
      tag: sequence,
      partition,
      offset: BigInt(offset),
      attempt,
      payload,
      isolated: retries?.isIsolated,
      headers: this.topic.context.services.instrumentation && held.headers,
    };
    if (this.#arrived.push(message) === 1) queueMicrotask(this.#handOver);
  }

  readonly #handOver = () => {
    const messages = this.#arrived;
    this.#arrived = [];
    if (!this.isLost) this.listener.onMessages(messages);
    if (this.isQuiet) this.listener.onIdle();
  };

  /** `report` resolves to whether the message will come again. It also does if the broker cannot be told. */
  #settle(tag: number, report: (message: HeldMessage) => Promise<boolean>): void {
    const message = this.#held.get(tag);
    if (!message || this.isLost) this.#release(tag, true);
    else
      this.#track(
        report(message)
          .catch(() => true)
          .then((comesAgain) => this.#release(tag, comesAgain)),
      );
  }

  #track(work: Promise<unknown>): void {
    const tracked: Promise<unknown> = work.catch(() => {}).then(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
  }

  #release(tag: number, comesAgain: boolean): void {
    this.#held.delete(tag);
    if (comesAgain && this.isBroadcast) this.#givenBack.add(tag);
    else if (this.#givenBack.size > 0) this.#givenBack.delete(tag);
    if (this.#isStopping && this.isIdle) this.listener.onIdle();
    else this.#requests.request();
  }

  #keepAll(): void {
    if (this.isLost || this.#held.size === 0) return;
    for (const message of this.#held.values()) this.outcomes.keep(message);
    this.#requests.request();
    this.#keepTimer.set(this.#now + this.ackWaitMs / KEEPS_PER_ACK_WAIT);
  }

  get #now(): number {
    return this.topic.context.services.clock.now();
  }
}
