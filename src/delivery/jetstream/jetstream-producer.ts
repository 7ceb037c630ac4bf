import { checkArgument, checkDelivered, inTime, maxWaitOf, Waiters } from "../../dcps/extension.js";
import {
  type CloseResult,
  DdsError,
  DURATION_INFINITE,
  type Duration_t,
  type Input,
  RETCODE_OUT_OF_RESOURCES,
  RETCODE_TIMEOUT,
  type SampleHeaders,
} from "../../index.js";
import { partitionOf } from "../assignment.js";
import type { BrokerSettings } from "../broker-options.js";
import type { LayerProducer } from "../delivery-layer.js";
import type { ProducerSettings } from "../options.js";
import { checkRoomForLetters } from "../producer/dead-letters.js";
import { closedError, payloadOf } from "../producer/sends.js";
import type { DeadLetter, Producer } from "../producer.js";
import type { TopicContext } from "../topic-context.js";
import { ENVELOPE_BYTES } from "./envelope.js";
import { ProducerProgress } from "./producer-progress.js";
import { SendQueue } from "./send-queue.js";
import { StoredTopic } from "./stored-topic.js";

/** A producer whose messages JetStream keeps. */
export class JetStreamProducer<T> implements Producer<T> {
  readonly id: string;
  readonly partitions: number;
  readonly #context: TopicContext<T>;
  readonly #topic: StoredTopic;
  readonly #progress: ProducerProgress;
  readonly #sends: SendQueue;
  readonly #layerMember: LayerProducer;
  readonly #waiters = new Waiters();
  /** How many requests of `removeGroup` and `takeDeadLetters` the broker has yet to carry out. */
  #pendingRequests = 0;
  #hasCloseCall = false;
  /** It is also set when the participant closes. */
  #isClosing = false;
  #stopReason: DdsError | undefined;
  #ended: Promise<void> | undefined;
  /** The sends that were rejected while the producer closed. */
  #droppedCount = 0;
  #reportedLosses = 0;

  static create<T>(context: TopicContext<T>, settings: ProducerSettings, broker: BrokerSettings): Promise<Producer<T>> {
    return StoredTopic.open(context, broker, async (topic) => {
      const { typeId, partitions } = await topic.addProducer(settings.partitions, settings.groups);
      const progress = await ProducerProgress.start(topic, settings);
      return new JetStreamProducer(context, settings, topic, progress, typeId, partitions);
    });
  }

  private constructor(
    context: TopicContext<T>,
    settings: ProducerSettings,
    topic: StoredTopic,
    progress: ProducerProgress,
    typeId: string,
    partitions: number,
  ) {
    context.layer.checkOpen();
    this.id = context.services.newId();
    this.partitions = partitions;
    this.#context = context;
    this.#topic = topic;
    this.#progress = progress;
    this.#sends = new SendQueue(topic, this.id, typeId, settings, {
      // The bounds spare the consumers, and nothing is gained by dropping a message at the end.
      admit: (bytes) => progress.admit(bytes, this.#isClosing),
      onStored: (sequence, bytes) => progress.noteStored(sequence, bytes),
      onRejected: (count, admittedBytes) => {
        if (this.#isClosing) this.#droppedCount += count;
        for (const bytes of admittedBytes) progress.release(bytes);
      },
      onProgress: () => {
        context.layer.onProgress();
        this.#waiters.check();
      },
    });
    topic.broker.onFailure = (error) => void this.#end(error);
    progress.follow({
      isAwaited: () => !this.#waiters.isEmpty || (progress.isFull && this.#sends.size > 0),
      onSurvey: () => {
        this.#sends.startSoon();
        this.#waiters.check();
      },
      onOutage: (error) => progress.isFull && this.#sends.giveUp(error),
      onFatal: (error) => void this.#end(error),
    });
    this.#layerMember = {
      id: this.id,
      topicName: context.topicName,
      deliver: ({ signal }) => this.#storeAll(signal),
      pollTransfers: () => false,
      end: () => this.#end(closedError()),
    };
    context.layer.addProducer(this.#layerMember);
  }

  send(sample: Input<T>): Promise<void> {
    const span = this.#context.services.instrumentation?.startSend("message", this.#context.topicName);
    return span ? span.follow(this.#send(sample, span.headers)) : this.#send(sample);
  }

  async flush(max_wait: Duration_t = DURATION_INFINITE, signal?: AbortSignal): Promise<void> {
    const progress = this.#progress;
    const [lastNumber, lossesBefore] = [this.#sends.lastNumber, this.#reportedLosses];
    let last: number | undefined;
    const isDone = () => {
      if (this.#sends.isSettledThrough(lastNumber)) last ??= progress.lastStored;
      return last !== undefined && this.#pendingRequests === 0 && progress.floor >= last;
    };
    const explain = () => `its messages to be acknowledged. ${this.#describeLag()}`;
    if (this.#stopReason && !isDone()) throw this.#stopReason;
    const waiting = this.#waiters.wait(this.#context.services.clock, {
      until: isDone,
      maxWait: max_wait,
      signal,
      explain,
    });
    progress.hurry();
    await waiting;
    this.#reportedLosses = progress.missedCount;
    if (progress.missedCount === lossesBefore) return;
    const loss = `A broadcast consumer was lost, and may have missed ${progress.missedCount - lossesBefore} messages.`;
    throw new DdsError(RETCODE_TIMEOUT, `${loss} Send them again if they still matter.`);
  }

  lag(): Record<string, number> {
    return this.#progress.lag;
  }

  removeGroup(name: string): void {
    if (this.#stopReason) throw this.#stopReason;
    const known = Object.keys(this.lag()).map((each) => JSON.stringify(each));
    const group = this.#progress.hide(name);
    checkArgument(group, "The group", name, `one that the producer knows: ${known.join(", ") || "none"}`);
    this.#request("remove a group", async () => {
      await this.#topic.removeGroup(group);
      await this.#progress.refresh();
    });
  }

  deadLetters(): DeadLetter<T>[] {
    return this.#progress.letters.list(this.#context.type);
  }

  takeDeadLetters(): DeadLetter<T>[] {
    if (this.#stopReason) throw this.#stopReason;
    const letters = this.deadLetters();
    if (letters.length > 0) this.#request("delete dead letters", this.#progress.letters.take());
    return letters;
  }

  async close(options?: { max_wait?: Duration_t | undefined }): Promise<CloseResult> {
    const maxWaitMs = maxWaitOf(options);
    const wasOpen = !this.#stopReason;
    this.#hasCloseCall = true;
    if (wasOpen) await this.#context.services.within(maxWaitMs ?? Infinity, (signal) => this.#storeAll(signal));
    await this.#end(closedError());
    if (wasOpen && maxWaitMs === undefined && this.#droppedCount > 0) {
      const cause = `The producer has closed, and the broker has not confirmed ${this.#droppedCount} of its messages.`;
      throw new DdsError(RETCODE_TIMEOUT, `${cause} Their sends have rejected with the cause.`);
    }
    return { undelivered: this.#lostCount };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const wasClosed = this.#stopReason !== undefined;
    const result = await this.close();
    if (!wasClosed) checkDelivered(result, "The producer");
  }

  #send(sample: Input<T>, headers?: SampleHeaders): Promise<void> {
    try {
      const { type, layer } = this.#context;
      if (this.#stopReason) throw this.#stopReason;
      if (this.#hasCloseCall || !layer.acceptsSends) throw closedError();
      const payload = payloadOf(type, sample);
      this.#checkSize(payload);
      checkRoomForLetters(this.#progress.letters.quota);
      return this.#sends.add(
        this.partitions > 1 ? partitionOf(type.key_hash(sample), this.partitions) : 0,
        payload,
        headers,
      );
    } catch (error) {
      return Promise.reject(error);
    }
  }

  get #lostCount(): number {
    return this.#droppedCount + this.#progress.missedCount;
  }

  #checkSize({ length }: Uint8Array): void {
    const limit = (this.#topic.broker.connection.info?.max_payload ?? Infinity) - ENVELOPE_BYTES;
    if (length <= limit) return;
    const cause = `The message takes ${length} bytes, and the broker allows ${limit}.`;
    throw new DdsError(RETCODE_OUT_OF_RESOURCES, `${cause} Raise max_payload in its configuration.`);
  }

  #describeLag(): string {
    const lag = this.lag();
    const unstored = this.#sends.size > 0 ? ` ${this.#sends.size} are not yet stored.` : "";
    return (Object.keys(lag).length > 0 ? `The lag is ${JSON.stringify(lag)}.` : "No group is known yet.") + unstored;
  }

  /** The caller cannot wait for the request, so `flush` and `close` do. */
  #request(purpose: string, attempt: () => Promise<void>): void {
    const { services } = this.#context;
    this.#pendingRequests++;
    void this.#topic.broker
      .retry(purpose, attempt)
      .catch((error: Error) => services.warn(`A producer's request was not carried out. ${error.message}`))
      .then(() => {
        this.#pendingRequests--;
        this.#waiters.check();
      });
  }

  /** Resolves to whether the broker took all that it was given before the signal aborted. */
  async #storeAll(signal: AbortSignal | undefined): Promise<boolean> {
    if (this.#stopReason) return false;
    this.#isClosing = true;
    this.#sends.startSoon();
    const until = () => this.#stopReason !== undefined || this.#sends.size + this.#pendingRequests === 0;
    const wait = { until, maxWait: DURATION_INFINITE, signal, explain: () => "the broker." };
    return inTime(this.#waiters.wait(this.#context.services.clock, wait));
  }

  #end(reason: DdsError): Promise<void> {
    if (this.#ended) return this.#ended;
    this.#stopReason = reason;
    this.#isClosing = true;
    this.#sends.failAll(reason);
    this.#waiters.failAll(reason);
    this.#progress.close();
    this.#context.layer.remove(this.#layerMember);
    this.#context.services.countUndelivered(this.#lostCount);
    this.#ended = this.#topic.broker.close();
    return this.#ended;
  }
}
