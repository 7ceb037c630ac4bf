import { setImmediate as nextTurn } from "node:timers/promises";
import {
  ANY_SAMPLE_STATE,
  type DataReader,
  HANDLE_NIL,
  KEEP_ALL_HISTORY_QOS,
  NEW_VIEW_STATE,
  RELIABLE_RELIABILITY_QOS,
  type Sample,
  type Subscriber,
  type Topic,
} from "../index.js";
import type { TopicSettings } from "./config.js";
import type { Sdds } from "./generated/bus.js";

export type MessageKey = Pick<Sdds.Message, "priority">;

/** Called for each message. If it returns a promise, the topic's next message waits for it. */
export type Receiver = (topic: string, source: string, data: Uint8Array) => unknown;

/** Where an inbox hands its messages, and the receiver's failures. */
export interface Consumer {
  /** While there is none, messages wait. */
  readonly receiver: Receiver | undefined;
  onError(error: unknown): void;
}

/** At one priority. Past this, a reliable topic holds its senders back. */
const MAX_WAITING = 1024;
/** Past this, an unreliable topic drops the oldest. One turn of the event loop can bring thousands of small messages. */
const MAX_WAITING_UNRELIABLE = 16_384;
/** Taken at once for a quick receiver. A slow one gets single messages, so that an urgent one is always next. */
const MAX_BATCH = 64;
const QUICK_BATCH_MS = 1;
/** A receiver that is slow and synchronous must leave time for acknowledgements and leases. */
const TURN_MS = 5;

const RELIABLE_QOS = {
  reliability: { kind: RELIABLE_RELIABILITY_QOS },
  history: { kind: KEEP_ALL_HISTORY_QOS },
  resource_limits: { max_samples_per_instance: MAX_WAITING },
} as const;
const UNRELIABLE_QOS = { history: { depth: MAX_WAITING_UNRELIABLE } };

/** The receiving end of one topic in one domain. Messages wait in the reader, whose limit is the back-pressure. */
export class Inbox {
  readonly #name: string;
  readonly #reader: DataReader<Sdds.Message, MessageKey>;
  readonly #consumer: Consumer;
  /** Those that the reader has an instance for, highest first. */
  #priorities: number[] = [];
  #isDraining = false;
  #batch = 1;

  constructor(
    subscriber: Subscriber,
    topic: Topic<Sdds.Message, MessageKey>,
    { name, reliable }: TopicSettings,
    consumer: Consumer,
  ) {
    this.#name = name;
    this.#consumer = consumer;
    this.#reader = subscriber.create_datareader(topic, reliable ? RELIABLE_QOS : UNRELIABLE_QOS, {
      on_data_available: () => void this.drain(),
    });
  }

  /** Hands over all that waits, one message at a time. */
  async drain(): Promise<void> {
    if (this.#isDraining) return;
    this.#isDraining = true;
    const consumer = this.#consumer;
    let turnStart = performance.now();
    while (consumer.receiver) {
      const samples = this.#takeMostUrgent();
      if (samples.length === 0) break;
      const batchStart = performance.now();
      for (const { data: message } of samples) {
        const { receiver } = consumer;
        if (!message || !receiver) continue;
        try {
          const result = receiver(this.#name, message.source, message.data);
          if (isThenable(result)) await result;
        } catch (error) {
          consumer.onError(error);
        }
        if (performance.now() - turnStart < TURN_MS) continue;
        await nextTurn();
        turnStart = performance.now();
      }
      this.#batch = performance.now() - batchStart < QUICK_BATCH_MS ? Math.min(2 * this.#batch, MAX_BATCH) : 1;
    }
    this.#isDraining = false;
  }

  #takeMostUrgent(): Sample<Sdds.Message, MessageKey>[] {
    this.#noteNewPriorities();
    for (const priority of this.#priorities) {
      const instance = this.#reader.lookup_instance({ priority });
      const samples = instance === HANDLE_NIL ? [] : this.#reader.take_instance(this.#batch, instance);
      if (samples.length > 0) return samples;
    }
    return [];
  }

  #noteNewPriorities(): void {
    const reader = this.#reader;
    // Reading a sample of an instance ends its NEW state, so each turn finds another.
    for (;;) {
      const [sample] = reader.read(1, ANY_SAMPLE_STATE, NEW_VIEW_STATE);
      if (!sample) return;
      const { priority } = reader.get_key_value(sample.info.instance_handle);
      const others = this.#priorities.filter(
        (other) => other !== priority && reader.lookup_instance({ priority: other }) !== HANDLE_NIL,
      );
      this.#priorities = [...others, priority].sort((a, b) => b - a);
    }
  }
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}
