import {
  callHandler,
  currentHandlerCall,
  discardedBy,
  isThenable,
  type ParticipantServices,
  Queue,
  sendAckNacks,
  servicesOf,
  setUsage,
  Waiters,
} from "../dcps/extension.js";
import {
  type DataReader,
  DURATION_INFINITE,
  HANDLE_NIL,
  KEEP_ALL_HISTORY_QOS,
  NEW_VIEW_STATE,
  NOT_READ_SAMPLE_STATE,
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

/** Gives a TopicReceiver the function to call, and takes what that throws. */
export interface ReceiverHost {
  /** While there is none, messages wait. */
  readonly receiver: Receiver | undefined;
  onError(error: unknown): void;
}

/** The most messages that wait at one priority. Beyond this, a reliable topic holds its senders back. */
const MAX_WAITING = 1024;
/**
 * Beyond this, an unreliable topic drops the oldest. One turn of the event loop can bring thousands of small messages.
 */
const MAX_WAITING_UNRELIABLE = 16_384;
/**
 * The most messages taken from the reader at once. A slow receiver gets them singly, so that an urgent one is always
 * next.
 */
const MAX_BATCH = 64;
const QUICK_BATCH_MS = 1;
/** After this long, a synchronous receiver yields to the event loop, so that ACKNACKs are sent and leases renewed. */
const TURN_MS = 5;
/** A receiver that calls `close` has this long to return. After that, it is taken to be waiting for the close. */
const CALLER_GRACE_MS = 1000;

const RELIABLE_QOS = {
  reliability: { kind: RELIABLE_RELIABILITY_QOS },
  history: { kind: KEEP_ALL_HISTORY_QOS },
  resource_limits: { max_samples_per_instance: MAX_WAITING },
} as const;
const UNRELIABLE_QOS = { history: { depth: MAX_WAITING_UNRELIABLE } };

type Received = Extract<Sample<Sdds.Message, MessageKey>, { data: Sdds.Message }>;

/** One call of the receiver. */
interface Call {
  calledClose: boolean;
}

/**
 * The receiving end of one topic in one domain. Messages wait in the DataReader, whose RESOURCE_LIMITS hold the senders
 * back. Each priority is an instance there, with its own order and its own limit.
 */
export class TopicReceiver {
  readonly #services: ParticipantServices;
  readonly #settings: TopicSettings;
  readonly #reader: DataReader<Sdds.Message, MessageKey>;
  readonly #host: ReceiverHost;
  /** The priorities for which the reader has an instance, highest first. */
  #priorities: number[] = [];
  /** Messages that were taken from the reader, and have yet to be handed to the receiver. */
  readonly #taken = new Queue<Received>();
  readonly #waiters = new Waiters();
  /** The call of the receiver that is under way. */
  #call: Call | undefined;
  #isDraining = false;
  #isUnsubscribed = false;
  #batchSize = 1;
  #batchTakenAt = -Infinity;

  constructor(
    subscriber: Subscriber,
    topic: Topic<Sdds.Message, MessageKey>,
    settings: TopicSettings,
    host: ReceiverHost,
  ) {
    this.#services = servicesOf(subscriber.get_participant());
    this.#settings = settings;
    this.#host = host;
    this.#reader = subscriber.create_datareader(topic, settings.reliable ? RELIABLE_QOS : UNRELIABLE_QOS, {
      on_data_available: () => void this.drain(),
    });
    setUsage(this.#reader, { name: settings.name, isTraced: false });
  }

  get isReceiving(): boolean {
    return this.#call !== undefined;
  }

  /** Hands every waiting message to the receiver, one at a time. */
  async drain(): Promise<void> {
    if (this.#isDraining) return;
    this.#isDraining = true;
    const host = this.#host;
    const { clock } = this.#services;
    let turnStart = clock.now();
    while (host.receiver && (this.#taken.size > 0 || this.#takeBatch())) {
      const sample = this.#taken.shift() as Received;
      const call = { calledClose: false };
      this.#call = call;
      try {
        const result = this.#callReceiver(call, host.receiver, sample);
        if (isThenable(result)) await result;
      } catch (error) {
        host.onError(error);
      }
      // A close has stopped waiting for this call, and has started another loop.
      if (this.#call !== call) return;
      this.#call = undefined;
      if (!this.#waiters.isEmpty) this.#waiters.check();
      if (clock.now() - turnStart < TURN_MS) continue;
      await clock.nextTurn();
      turnStart = clock.now();
    }
    this.#isDraining = false;
    this.#waiters.check();
  }

  /**
   * Acknowledges what has arrived, without waiting for a HEARTBEAT. Once the reader is deleted, senders count the rest
   * as undelivered.
   */
  acknowledge(): void {
    sendAckNacks(this.#reader);
  }

  /** Notes whether the receiver is the caller. It must be called synchronously from `close`. */
  noteCaller(): void {
    if (!this.#call || this.#call !== currentHandlerCall()) return;
    this.#call.calledClose = true;
    this.#waiters.check();
  }

  /**
   * Unsubscribes, and hands over the messages that have arrived, for as long as each call of the receiver returns
   * within `maxWaitMs`. Gives the number of reliable messages that the receiver never got.
   */
  async close(maxWaitMs: number): Promise<number> {
    this.#unsubscribe();
    void this.drain();
    let graceMs = Math.min(CALLER_GRACE_MS, maxWaitMs);
    while (this.#isDraining) {
      const call = this.#call;
      const isCaller = call?.calledClose;
      if (isCaller && this.#taken.size === 0) break;
      const hasMovedOn = () => !this.#isDraining || this.#call !== call || call?.calledClose !== isCaller;
      if (await this.#wait(hasMovedOn, isCaller ? graceMs : maxWaitMs)) continue;
      if (!call || hasMovedOn()) continue;
      if (!isCaller) break;
      // The receiver is awaiting the close. Its later calls will do the same, so they get no time to return.
      graceMs = 0;
      this.#call = undefined;
      this.#isDraining = false;
      void this.drain();
    }
    const left = this.#taken.drain().length;
    // The reader acknowledges a message that it discards, so the sender cannot count that one.
    return this.#settings.reliable ? left + discardedBy(this.#reader) : 0;
  }

  #callReceiver(call: Call, receiver: Receiver, { data: { source, data }, info }: Received): unknown {
    const { name } = this.#settings;
    const traced = this.#services.instrumentation?.traceHandler(
      { kind: "message", name, headers: info.headers },
      receiver,
    );
    return callHandler(call, traced ?? receiver, name, source, data);
  }

  #wait(until: () => boolean, milliseconds: number): Promise<boolean> {
    const services = this.#services;
    const wait = { until, maxWait: DURATION_INFINITE, explain: () => "the receiver." };
    return services.within(milliseconds, (signal) => this.#waiters.wait(services.clock, { ...wait, signal }));
  }

  #unsubscribe(): void {
    const reader = this.#reader;
    const samples = reader.take().filter(hasMessage);
    for (const sample of samples.sort((a, b) => b.data.priority - a.data.priority)) this.#taken.push(sample);
    this.acknowledge();
    this.#isUnsubscribed = true;
    reader.get_subscriber().delete_datareader(reader);
  }

  #takeBatch(): boolean {
    if (this.#isUnsubscribed) return false;
    const now = this.#services.clock.now();
    if (this.#batchTakenAt > -Infinity) {
      this.#batchSize = now - this.#batchTakenAt < QUICK_BATCH_MS ? Math.min(2 * this.#batchSize, MAX_BATCH) : 1;
    }
    while (this.#taken.size === 0) {
      const samples = this.#takeMostUrgent();
      if (samples.length === 0) break;
      for (const sample of samples) if (hasMessage(sample)) this.#taken.push(sample);
    }
    this.#batchTakenAt = this.#taken.size > 0 ? now : -Infinity;
    return this.#taken.size > 0;
  }

  #takeMostUrgent(): Sample<Sdds.Message, MessageKey>[] {
    this.#noteNewPriorities();
    for (const priority of this.#priorities) {
      const instance = this.#reader.lookup_instance({ priority });
      const samples = instance === HANDLE_NIL ? [] : this.#reader.take_instance(this.#batchSize, instance);
      if (samples.length > 0) return samples;
    }
    return [];
  }

  #noteNewPriorities(): void {
    const reader = this.#reader;
    // Reading a sample ends its instance's NEW view state, so this finds each instance once, and again if it is reborn.
    for (;;) {
      const [sample] = reader.read(1, NOT_READ_SAMPLE_STATE, NEW_VIEW_STATE);
      if (!sample) return;
      const { priority } = reader.get_key_value(sample.info.instance_handle);
      const others = this.#priorities.filter(
        (other) => other !== priority && reader.lookup_instance({ priority: other }) !== HANDLE_NIL,
      );
      this.#priorities = [...others, priority].sort((a, b) => b - a);
    }
  }
}

function hasMessage(sample: Sample<Sdds.Message, MessageKey>): sample is Received {
  return sample.info.valid_data;
}
