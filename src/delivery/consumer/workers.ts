import { inspect } from "node:util";
import { Timer } from "../../base/timers.js";
import { isOrdered } from "../assignment.js";
import type { Delivery } from "../generated/delivery.js";
import type { Host } from "../host.js";
import type { ConsumerSettings } from "../options.js";
import type { Credit } from "./credit.js";
import type { Feed } from "./feed.js";

/** Where a message comes from. `producer`, `partition` and `offset` together name it for good. */
export interface MessageInfo {
  /** The producer's `id`. */
  readonly producer: string;
  readonly partition: number;
  /** Counts from 0, for each producer and partition. */
  readonly offset: number;
  /** 1 at first, and more after a failure or the loss of a consumer. */
  readonly attempt: number;
}

/** Returning, or resolving, acknowledges the message. Throwing, or rejecting, has it tried again. */
export type Handler<T> = (data: T, info: MessageInfo) => unknown;

/** The messages of one parcel for one lane. */
interface Run {
  readonly feed: Feed;
  readonly lane: number;
  readonly messages: readonly Delivery.Message[];
  readonly arrivedAt: number;
  next: number;
}

interface Job {
  readonly run: Run;
  readonly message: Delivery.Message;
  readonly startedAt: number;
}

export interface WorkersListener {
  /** Whether a message of this lane that has waited long would be better off at another consumer. */
  shouldGiveBack(lane: number): boolean;
  onProgress(): void;
  /** A handler has timed out. `ended` resolves if it returns after all. */
  onStall(ended: Promise<unknown>): void;
}

/** Handlers that never wait must leave time for receipts and leases. */
const TURN_MS = 5;
/** Far more than credit allows for, so the handlers have become slow or stuck. */
const LONGEST_WAIT_MS = 1000;
const INSPECTION_MS = 250;
const MAX_REASON_LENGTH = 1000;

/** Runs the handler on the messages that a consumer has accepted. */
export class Workers<T> {
  /** Those with messages yet to start, oldest first. */
  readonly #runs = new Set<Run>();
  /** Each with what its handler returned. */
  readonly #pending = new Map<Job, Promise<unknown>>();
  readonly #busyLanes = new Set<number>();
  readonly #inspection: Timer;
  readonly #isOrdered: boolean;
  #isResting = false;
  #turnEndsAt = 0;

  constructor(
    private readonly host: Host<T>,
    private readonly settings: ConsumerSettings,
    private readonly handler: Handler<T>,
    private readonly credit: Credit,
    private readonly listener: WorkersListener,
  ) {
    this.#isOrdered = isOrdered(settings.mode);
    this.#inspection = new Timer(host.reactor, () => this.#inspect());
  }

  add(feed: Feed, lane: number, messages: readonly Delivery.Message[]): void {
    this.#runs.add({ feed, lane, messages, arrivedAt: this.host.reactor.clock.now(), next: 0 });
    this.#watch();
    // Outside the listener, so that a handler finds the participant between turns, as the rest of a program does.
    queueMicrotask(this.#work);
  }

  hasWork(isIncluded: (lane: number) => boolean): boolean {
    for (const { lane } of this.#runs) if (isIncluded(lane)) return true;
    for (const { run } of this.#pending.keys()) if (isIncluded(run.lane)) return true;
    return false;
  }

  /** Forgets what has not started. The producer delivers it again. */
  drop(feed: Feed): void {
    for (const run of this.#runs) if (run.feed === feed) this.#runs.delete(run);
    this.listener.onProgress();
  }

  close(): void {
    this.#runs.clear();
    this.#pending.clear();
    this.#inspection.cancel();
  }

  readonly #work = () => {
    const { clock } = this.host.reactor;
    while (!this.#isResting && this.#pending.size < this.settings.concurrency) {
      const run = this.#nextRun();
      if (!run) break;
      const startedAt = clock.now();
      if (startedAt > this.#turnEndsAt) this.#rest();
      else this.#start(run, startedAt);
    }
    this.listener.onProgress();
  };

  #rest(): void {
    const { clock } = this.host.reactor;
    this.#isResting = true;
    void clock.nextTurn().then(() => {
      this.#isResting = false;
      this.#turnEndsAt = clock.now() + TURN_MS;
      this.#work();
    });
  }

  #nextRun(): Run | undefined {
    for (const run of this.#runs) if (!this.#busyLanes.has(run.lane)) return run;
    return undefined;
  }

  #start(run: Run, startedAt: number): void {
    const message = run.messages[run.next++] as Delivery.Message;
    const { partition, offset, attempt, payload } = message;
    const info = { producer: run.feed.producer, partition, offset: Number(offset), attempt };
    const job = { run, message, startedAt };
    const outcome = this.#call(payload, info);
    if (run.next === run.messages.length) this.#runs.delete(run);
    if (this.#isOrdered) this.#busyLanes.add(run.lane);
    this.#pending.set(job, outcome);
    void outcome.then((failure) => {
      this.#finish(job, failure);
      this.#work();
    });
  }

  /** Gives the reason, if the handler fails. */
  async #call(payload: Uint8Array, info: MessageInfo): Promise<string | undefined> {
    const { handler, host } = this;
    try {
      await handler(host.type.deserialize(payload), info);
      return undefined;
    } catch (error) {
      return describe(error);
    }
  }

  #finish(job: Job, failure: string | undefined): void {
    if (!this.#pending.delete(job)) return;
    const { run, message, startedAt } = job;
    this.#busyLanes.delete(run.lane);
    if (failure === undefined) {
      this.credit.onHandled(this.host.reactor.clock.now() - startedAt);
      run.feed.handled(message.tag);
      return;
    }
    // A consumer that fails at once must not pass for a quick one.
    this.credit.halve();
    run.feed.failed(message.tag, failure);
    if (this.#isOrdered) this.#giveBack(run);
  }

  #giveBack(run: Run): void {
    if (this.#runs.delete(run)) run.feed.giveBack(run.messages.slice(run.next));
  }

  #watch(): void {
    const period = Math.min(INSPECTION_MS, this.settings.timeoutMs / 4);
    if (!this.#inspection.isSet) this.#inspection.set(this.host.reactor.clock.now() + period);
  }

  #inspect(): void {
    const { now } = this.host.reactor;
    const { timeoutMs } = this.settings;
    const overdue = [...this.#pending].filter(([job]) => now - job.startedAt >= timeoutMs);
    for (const [job, outcome] of overdue) {
      this.#finish(job, `The handler did not return within handlerTimeout (${timeoutMs} ms).`);
      this.listener.onStall(outcome);
    }
    for (const run of this.#runs) {
      const isStale = overdue.length > 0 || now - run.arrivedAt >= LONGEST_WAIT_MS;
      if (!isStale || !this.listener.shouldGiveBack(run.lane)) continue;
      this.credit.reset();
      this.#giveBack(run);
    }
    if (this.#runs.size + this.#pending.size > 0) this.#watch();
    queueMicrotask(this.#work);
  }
}

/** Made fit for an IDL string, which holds no NUL and no half of a surrogate pair. */
function describe(error: unknown): string {
  const text = error instanceof Error ? `${error.name}: ${error.message}` : inspect(error);
  return Buffer.from(text.slice(0, MAX_REASON_LENGTH).replaceAll("\0", "")).toString();
}
