import type { Msg, MsgHdrs } from "@nats-io/transport-node";
import { Queue, queueMicrotask, type RunningTimer, type Timer } from "../../dcps/extension.js";
import type { SampleHeaders } from "../../index.js";
import { Quota } from "../producer/quota.js";
import { checkRoomToWait, WAITING_BOUNDS } from "../producer/sends.js";
import type { RetrySettings } from "../retries.js";
import { setIdentity, setSettings } from "./envelope.js";
import type { StoredTopic } from "./stored-topic.js";

const MAX_BATCH_MESSAGES = 1024;
const MAX_BATCH_BYTES = 1024 * 1024;
/** A leader that has died answers nothing. */
const ANSWER_TIMEOUT_MS = 1000;
const RETRY_MS = 100;

interface PublishReply {
  readonly seq?: number;
  readonly error?: { readonly description: string };
}

/** While a stream has no leader, the server answers with a status alone. */
const NO_LEADER: PublishReply = { error: { description: "the stream has no leader" } };

interface Send {
  readonly number: number;
  readonly partition: number;
  readonly offset: number;
  readonly payload: Uint8Array;
  readonly trace: SampleHeaders | undefined;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

export interface SendListener {
  /** Whether another message may be stored. It is asked before each, and must count it if so. */
  admit(bytes: number): boolean;
  onStored(sequence: number, bytes: number): void;
  /** `count` sends have been rejected. Those that had been admitted have these sizes. */
  onRejected(count: number, admittedBytes: readonly number[]): void;
  /** Sends have been stored or rejected. */
  onProgress(): void;
}

/**
 * Stores one producer's messages, in order. They go in batches, each in one write and only once all of the previous one
 * is stored. With a sliding window, a later message could reach a new leader before one that the old leader has lost.
 *
 * After a failure, only the oldest message is repeated until it is stored. Otherwise a broker that recovered in the middle
 * of the batch would store the end of it first.
 */
export class SendQueue {
  /** The number of the latest send, counted from 1. */
  lastNumber = 0;
  readonly #waiting = new Queue<Send>();
  /** The messages of the batch under way that are not known to be stored, by number and in order. */
  readonly #batch = new Map<number, Send>();
  readonly #quota = new Quota(WAITING_BOUNDS);
  readonly #nextOffsets: number[] = [];
  readonly #inbox: string;
  /** All messages with no trace context share these. */
  readonly #headers: MsgHdrs;
  readonly #retryTimer: Timer;
  /** Runs while the broker stores nothing of a batch. */
  readonly #giveUpTimer: RunningTimer;
  #lastError: unknown;
  #isStartQueued = false;
  /** The message that is being repeated by itself. */
  #probe: Send | undefined;

  constructor(
    private readonly topic: StoredTopic,
    private readonly producer: string,
    private readonly typeId: string,
    private readonly retrySettings: RetrySettings,
    private readonly listener: SendListener,
  ) {
    const { broker, context } = topic;
    this.#inbox = broker.newInbox();
    this.#headers = this.#newHeaders({});
    broker.connection.subscribe(`${this.#inbox}.*`, {
      callback: (error, reply) => void (error || this.#onReply(reply)),
    });
    broker.onReconnect.add(() => this.#repeatOldest());
    this.#retryTimer = context.services.createTimer(() => void this.#retry());
    this.#giveUpTimer = context.services.createRunningTimer(() => this.giveUp(this.#lastError));
  }

  get size(): number {
    return this.#waiting.size + this.#batch.size;
  }

  /** Whether every send up to that number has been stored or rejected. */
  isSettledThrough(number: number): boolean {
    const [oldest = this.#waiting.first?.number ?? Infinity] = this.#batch.keys();
    return oldest > number;
  }

  add(partition: number, payload: Uint8Array, trace: SampleHeaders | undefined): Promise<void> {
    checkRoomToWait(this.#quota, this.size);
    this.#quota.change(1, payload.length);
    const offset = this.#nextOffsets[partition] ?? 0;
    this.#nextOffsets[partition] = offset + 1;
    this.startSoon();
    return new Promise((resolve, reject) => {
      this.#waiting.push({ number: ++this.lastNumber, partition, offset, payload, trace, resolve, reject });
    });
  }

  /** Call when there may be room for messages that are waiting. */
  startSoon(): void {
    if (this.#isStartQueued || this.#batch.size > 0) return;
    this.#isStartQueued = true;
    queueMicrotask(this.#startBatch);
  }

  /** Rejects every send, since the broker has been down for `brokerTimeout`. None is left to follow a gap. */
  giveUp(cause: unknown): void {
    this.failAll(this.topic.broker.errors.timeout("store a message", cause ?? new Error("no answer")));
  }

  failAll(error: unknown): void {
    this.#retryTimer.cancel();
    this.#giveUpTimer.cancel();
    this.listener.onRejected(
      this.size,
      Array.from(this.#batch.values(), ({ payload }) => payload.length),
    );
    for (const { payload, reject } of [...this.#batch.values(), ...this.#waiting.drain()]) {
      this.#quota.change(-1, payload.length);
      reject(error);
    }
    this.#batch.clear();
    this.listener.onProgress();
  }

  readonly #startBatch = () => {
    this.#isStartQueued = false;
    // A stream that is nearly full may refuse one message and take the next.
    const maxMessages = this.topic.isBounded ? 1 : MAX_BATCH_MESSAGES;
    let bytes = 0;
    for (let send = this.#waiting.first; send; send = this.#waiting.first) {
      const isFull = this.#batch.size === maxMessages || bytes >= MAX_BATCH_BYTES;
      if (isFull || !this.listener.admit(send.payload.length)) break;
      this.#batch.set(send.number, send);
      this.#waiting.shift();
      bytes += send.payload.length;
    }
    if (this.#batch.size === 0) return;
    this.#lastError = undefined;
    this.#giveUpTimer.start(this.topic.broker.settings.timeoutMs);
    this.#publish(this.#batch.values());
  };

  #repeatOldest(): void {
    [this.#probe] = this.#batch.values();
    if (this.#probe) this.#publish([this.#probe]);
  }

  #publish(sends: Iterable<Send>): void {
    const { broker, names } = this.topic;
    if (!broker.isConnected || broker.isClosed) return;
    for (const { number, partition, offset, payload, trace } of sends) {
      const headers = trace ? this.#newHeaders(trace) : this.#headers;
      setIdentity(headers, this.producer, partition, offset);
      broker.connection.publish(names.subjectOf(partition), payload, { headers, reply: `${this.#inbox}.${number}` });
    }
    this.#retryWithin(ANSWER_TIMEOUT_MS);
  }

  #newHeaders(trace: SampleHeaders): MsgHdrs {
    const headers = this.topic.broker.client.core.headers();
    for (const [name, value] of Object.entries(trace)) headers.set(name, value);
    setSettings(headers, this.typeId, this.retrySettings);
    return headers;
  }

  /** On a slow link the batch may still be on its way, and another copy would only delay it. */
  async #retry(): Promise<void> {
    const [oldest] = this.#batch.keys();
    await this.topic.broker.flush();
    if (this.#batch.has(oldest ?? 0) && !this.#retryTimer.isSet) this.#repeatOldest();
    else if (this.#batch.size > 0) this.#retryWithin(ANSWER_TIMEOUT_MS);
  }

  #retryWithin(delayMs: number): void {
    this.#retryTimer.setNoLaterThan(this.topic.context.services.clock.now() + delayMs);
  }

  #onReply(reply: Msg): void {
    const send = this.#batch.get(Number(reply.subject.slice(this.#inbox.length + 1)));
    if (!send) return;
    const { seq = 0, error } = reply.headers?.code ? NO_LEADER : reply.json<PublishReply>();
    // A cluster may call a message a duplicate, with no sequence number, while its first copy is not yet stored.
    if (error || seq === 0) {
      this.#lastError = error && new Error(error.description);
      this.#retryWithin(RETRY_MS);
      return;
    }
    this.#batch.delete(send.number);
    this.#quota.change(-1, send.payload.length);
    this.listener.onStored(seq, send.payload.length);
    send.resolve();
    if (this.#batch.size > 0 && send !== this.#probe) return;
    this.#retryTimer.cancel();
    if (this.#batch.size > 0) this.#publish(this.#batch.values());
    else this.#endBatch();
  }

  #endBatch(): void {
    this.#giveUpTimer.cancel();
    this.listener.onProgress();
    this.startSoon();
  }
}
