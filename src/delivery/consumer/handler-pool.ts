import { inspect } from "node:util";
import { isNativeError } from "node:util/types";
import { callHandler, currentHandlerCall, queueMicrotask, type Timer } from "../../dcps/extension.js";
import { isOrdered } from "../assignment.js";
import type { Delivery } from "../generated/delivery.js";
import type { ConsumerSettings } from "../options.js";
import type { TopicContext } from "../topic-context.js";
import type { Credit } from "./credit.js";
import type { MessageSource, ReceivedMessage } from "./message-source.js";

/** Where a message comes from. Together, `producer`, `partition` and `offset` identify it permanently. */
export interface MessageInfo {
  /** The producer's `id`. */
  readonly producer: string;
  readonly partition: number;
  /** Counts from 0, for each producer and partition. */
  readonly offset: number;
  /** It is 1 at first, and rises with each failure or loss of a consumer. */
  readonly attempt: number;
}

/** Returning, or resolving, acknowledges the message. Throwing, or rejecting, has it tried again. */
export type Handler<T> = (data: T, info: MessageInfo) => unknown;

/** Messages that have arrived together, for one partition. */
interface Batch {
  readonly source: MessageSource;
  readonly partition: number;
  readonly messages: readonly ReceivedMessage[];
  readonly arrivedAt: number;
  /** The index of the first message that has not started. */
  next: number;
}

/** One call of the handler. */
interface Job {
  readonly batch: Batch;
  readonly message: ReceivedMessage;
  /** In running time, which leaves out the time in which the event loop was blocked. */
  readonly startedAt: number;
  /** The value of `#overlaps` before the job started. While that is unchanged, the job has run alone. */
  readonly overlapsBefore: number;
  /** The running time at which the handler called `close`, which it may be awaiting. */
  calledCloseAt?: number;
  /** Called when the job is no longer waited for. */
  readonly onEnd: (() => void) | undefined;
  /** Called if the handler returns after it has timed out. */
  onReturned?: () => void;
}

export interface HandlerPoolListener {
  /** Whether messages that have waited too long should go back, for another consumer to handle. */
  shouldReturn(partition: number, isIsolated: boolean): boolean;
  /** A job or a batch may have ended. */
  onProgress(): void;
  /** A handler has succeeded. */
  onHandled(): void;
  /** A handler has timed out. `ended` resolves if it returns after all. */
  onStall(ended: Promise<unknown>): void;
  /** A handler that called `close` has not returned, and is taken to be waiting for it. */
  onSuspended(): void;
}

/** After this long, handlers that never wait yield to the event loop, so that outcomes are sent and leases renewed. */
const TURN_MS = 5;
/**
 * Credit allows for far less work than this, so a batch that has waited this long shows that the handlers are slow or
 * stuck.
 */
const MAX_QUEUE_TIME_MS = 1000;
const INSPECTION_MS = 250;
/** If an inspection is later than this, the event loop is taken to have been blocked. */
const USUAL_LATENESS_MS = 100;
/** A handler that calls `close` has this long to return. After that, it is taken to be waiting for the close. */
const CALLER_GRACE_MS = 2000;

/**
 * Calls the handler for the messages that a consumer has accepted. A message is in one of these states:
 *
 * - queued in a batch. It starts when there is room, or returns to its source if it has waited too long;
 * - running. It ends when the handler returns, throws or exceeds `handlerTimeout`;
 * - suspended. The handler called `close` and has not returned, so it is taken to be awaiting the close, which must
 *   not wait for it in turn. It no longer counts against `concurrency`, but still occupies its partition.
 *
 * Invariants:
 * - At most `concurrency` messages are running. A handler that has timed out cannot be stopped, and is not counted.
 * - In the ordered modes a partition has at most one running or suspended message, and a failure returns the rest of
 *   its batch, so that no message overtakes another.
 * - An isolated message starts only when no other is running, and none starts until it has ended.
 *
 * One timer inspects all messages periodically, which costs less than a timer for each.
 */
export class HandlerPool<T> {
  /** The batches that have messages yet to start, oldest first. */
  readonly #batches = new Set<Batch>();
  readonly #running = new Set<Job>();
  readonly #suspended = new Set<Job>();
  readonly #busyPartitions = new Set<number>();
  readonly #inspectionTimer: Timer;
  readonly #isOrdered: boolean;
  #isYielding = false;
  #isIsolating = false;
  #turnEndsAt = 0;
  /** How often a job has started while another was running. */
  #overlaps = 0;
  #inspectionDueAt = 0;
  #blockedMs = 0;

  constructor(
    private readonly context: TopicContext<T>,
    private readonly settings: ConsumerSettings,
    private readonly handler: Handler<T>,
    private readonly credit: Credit,
    private readonly listener: HandlerPoolListener,
  ) {
    this.#isOrdered = isOrdered(settings.mode);
    this.#inspectionTimer = context.services.createTimer(() => this.#inspect());
  }

  add(source: MessageSource, partition: number, messages: readonly ReceivedMessage[]): void {
    this.#batches.add({ source, partition, messages, arrivedAt: this.#now(), next: 0 });
    this.#scheduleInspection();
    // The caller may be a DataReader listener. Handlers run outside it, so that they can use the participant as any other
    // code does.
    queueMicrotask(this.#startJobs);
  }

  get isHandling(): boolean {
    return this.#running.size > 0;
  }

  get isIdle(): boolean {
    return this.#batches.size + this.#running.size === 0;
  }

  suspendedFrom(producer: string): number {
    return [...this.#suspended].filter(({ batch, message }) => batch.source.producerOf(message) === producer).length;
  }

  /** Notes whether a handler is the caller. It must be called synchronously from `close`. */
  noteCaller(): void {
    const job = currentHandlerCall() as Job;
    if (this.#running.has(job)) job.calledCloseAt ??= this.#runningTime(this.#now());
  }

  hasWork(isIncluded: (partition: number) => boolean): boolean {
    for (const { partition } of this.#batches) if (isIncluded(partition)) return true;
    for (const { batch } of [...this.#running, ...this.#suspended]) if (isIncluded(batch.partition)) return true;
    return false;
  }

  /** Forgets the queued messages of a source that has ended. They are delivered again. */
  drop(source: MessageSource): void {
    for (const batch of this.#batches) if (batch.source === source) this.#batches.delete(batch);
    this.listener.onProgress();
  }

  /** Returns the queued messages to their sources, and fails the others. Gives the number of both. */
  abandon(): number {
    const unstarted = [...this.#batches].reduce((count, { messages, next }) => count + messages.length - next, 0);
    for (const batch of this.#batches) this.#returnBatch(batch);
    const jobs = [...this.#running, ...this.#suspended];
    for (const job of jobs) {
      this.#failUnfinished(job, "The consumer was closed before the handler returned.", !!job.message.isolated);
    }
    return unstarted + jobs.length;
  }

  close(): void {
    this.#inspectionTimer.cancel();
  }

  readonly #startJobs = () => {
    const { clock } = this.context.services;
    while (!this.#isYielding && !this.#isIsolating && this.#running.size < this.settings.concurrency) {
      const batch = this.#nextBatch();
      if (!batch) break;
      const now = clock.now();
      if (!batch.messages[batch.next]?.isolated) {
        if (now > this.#turnEndsAt) this.#yieldToEventLoop();
        else this.#start(batch, now);
      } else if (this.#running.size === 0) {
        this.#runIsolated(batch).catch(this.context.services.reportError);
      } else {
        break;
      }
    }
    this.listener.onProgress();
  };

  #yieldToEventLoop(): void {
    const { clock } = this.context.services;
    this.#isYielding = true;
    void clock.nextTurn().then(() => {
      this.#isYielding = false;
      this.#turnEndsAt = clock.now() + TURN_MS;
      this.#startJobs();
    });
  }

  #nextBatch(): Batch | undefined {
    for (const batch of this.#batches) {
      if (batch.source.isLost) this.#batches.delete(batch);
      else if (!this.#busyPartitions.has(batch.partition)) return batch;
    }
    return undefined;
  }

  /**
   * The source knows of it before the handler starts, and again after it ends. If this process dies in between, the
   * source knows which message was the cause.
   */
  async #runIsolated(batch: Batch): Promise<void> {
    const { source, messages } = batch;
    this.#isIsolating = true;
    await this.context.layer.isolate(async () => {
      if (!this.#batches.has(batch)) return;
      source.noteIsolated((messages[batch.next] as ReceivedMessage).tag);
      await source.flush();
      if (!this.#batches.has(batch)) return;
      await new Promise<void>((resolve) => this.#start(batch, this.#now(), resolve));
      await source.flush();
    });
    this.#isIsolating = false;
    this.#startJobs();
  }

  #start(batch: Batch, now: number, onEnd?: () => void): void {
    const message = batch.messages[batch.next++] as ReceivedMessage;
    const job: Job = { batch, message, startedAt: this.#runningTime(now), overlapsBefore: this.#overlaps, onEnd };
    if (this.#running.size > 0) this.#overlaps++;
    if (batch.next === batch.messages.length) this.#batches.delete(batch);
    if (this.#isOrdered) this.#busyPartitions.add(batch.partition);
    this.#running.add(job);
    void this.#call(job);
  }

  async #call(job: Job): Promise<void> {
    const { tag, partition, offset, attempt, payload } = job.message;
    const info = { producer: job.batch.source.producerOf(job.message), partition, offset: Number(offset), attempt };
    let failure: Delivery.Failure | undefined;
    try {
      await this.#callHandler(job, payload, info);
    } catch (error) {
      failure = { tag, reason: describeError(error), inconclusive: false };
    }
    this.#finish(job, failure);
    job.onReturned?.();
    this.#startJobs();
  }

  /** Turns a throw into a rejection, so that no job ends inside the call that started it. */
  #callHandler(job: Job, payload: Uint8Array, info: MessageInfo): unknown {
    const { services, type, topicName: name } = this.context;
    const traced = services.instrumentation?.traceHandler(
      { kind: "message", name, headers: job.message.headers, delivery: { ...info, group: this.settings.group } },
      this.handler,
    );
    try {
      return callHandler(job, traced ?? this.handler, type.deserialize(payload), info);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  #finish(job: Job, failure: Delivery.Failure | undefined): void {
    if (!this.#running.delete(job) && !this.#suspended.delete(job)) return;
    const { batch, message, startedAt } = job;
    this.credit.suspended = this.#suspended.size;
    this.#busyPartitions.delete(batch.partition);
    job.onEnd?.();
    if (failure === undefined) {
      this.credit.onHandled(Math.max(this.#runningTime(this.#now()) - startedAt, 0));
      batch.source.handled(message.tag);
      this.listener.onHandled();
      return;
    }
    // A consumer that fails quickly must not attract more messages, as a quick one does.
    this.credit.halve();
    batch.source.failed(failure);
    if (this.#isOrdered) this.#returnBatch(batch);
  }

  #failUnfinished(job: Job, reason: string, isConclusive: boolean): void {
    const unfinished_ms = this.#runningTime(this.#now()) - job.startedAt;
    this.#finish(job, { tag: job.message.tag, reason, unfinished_ms, inconclusive: !isConclusive });
  }

  #returnBatch(batch: Batch): void {
    if (this.#batches.delete(batch)) batch.source.returnMessages(batch.messages.slice(batch.next));
  }

  #now(): number {
    return this.context.services.clock.now();
  }

  #runningTime(now: number): number {
    return now - this.#blockedMs;
  }

  #scheduleInspection(): void {
    if (this.#inspectionTimer.isSet) return;
    this.#inspectionDueAt = this.#now() + Math.min(INSPECTION_MS, this.settings.timeoutMs / 4);
    this.#inspectionTimer.set(this.#inspectionDueAt);
  }

  #inspect(): void {
    const now = this.context.services.turnStartedAt;
    this.#blockedMs += Math.max(now - this.#inspectionDueAt - USUAL_LATENESS_MS, 0);
    const time = this.#runningTime(now);
    let hasTimedOut = false;
    for (const job of this.#running) {
      if (job.calledCloseAt !== undefined) {
        if (time - job.calledCloseAt >= CALLER_GRACE_MS) this.#suspend(job);
      } else if (time - job.startedAt >= this.settings.timeoutMs) {
        this.#timeOut(job);
        hasTimedOut = true;
      }
    }
    for (const batch of this.#batches) {
      const isStale = hasTimedOut || now - batch.arrivedAt >= MAX_QUEUE_TIME_MS;
      if (!isStale || !this.listener.shouldReturn(batch.partition, !!batch.messages[batch.next]?.isolated)) continue;
      this.credit.reset();
      this.#returnBatch(batch);
    }
    if (!this.isIdle) this.#scheduleInspection();
    queueMicrotask(this.#startJobs);
  }

  #timeOut(job: Job): void {
    const reason = `The handler did not return within handlerTimeout (${this.settings.timeoutMs} ms).`;
    this.#failUnfinished(job, reason, job.overlapsBefore === this.#overlaps);
    this.listener.onStall(new Promise<void>((resolve) => Object.assign(job, { onReturned: resolve })));
  }

  #suspend(job: Job): void {
    this.#running.delete(job);
    this.credit.suspended = this.#suspended.add(job).size;
    job.onEnd?.();
    job.batch.source.noteCredit();
    this.listener.onSuspended();
  }
}

function describeError(error: unknown): string {
  return error instanceof Error || isNativeError(error) ? `${error.name}: ${error.message}` : inspect(error);
}
