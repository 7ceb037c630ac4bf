import { inTime } from "../../base/in-time.js";
import { durationArgument } from "../../base/time.js";
import { Waiters } from "../../dcps/infrastructure/waiters.js";
import {
  type CloseResult,
  DdsError,
  DURATION_INFINITE,
  type Duration_t,
  type Input,
  RETCODE_ALREADY_DELETED,
  RETCODE_OUT_OF_RESOURCES,
  seconds,
  type Topic,
} from "../../index.js";
import { partitionOf } from "../assignment.js";
import { type Host, hostOf, ignoreDeleted } from "../host.js";
import {
  checkOptions,
  DEFAULT_PARTITIONS,
  type ProducerOptions,
  type ProducerSettings,
  producerSettings,
} from "../options.js";
import { ANSWER_TIME, Roster } from "../roster.js";
import { type DeadLetter, DeadLetters } from "./dead-letters.js";
import { Groups } from "./groups.js";
import { Journal } from "./journal.js";
import { Ledger } from "./ledger.js";
import { PARCEL_OVERHEAD_BYTES } from "./supply.js";

const RESOLVED = Promise.resolve();
/** How long `close` waits for a group that has no consumer. */
const PATIENCE = seconds(5);
const BYTES_PER_UNIT_OF_WORK = 4096;

/** Makes a producer on `topic`. Resolves once it knows the consumers that are already running. */
export async function createProducer<T, Key>(
  topic: Topic<T, Key>,
  options: ProducerOptions = {},
): Promise<Producer<T>> {
  const host = hostOf(topic);
  const settings = producerSettings(options);
  const journal = settings.directory === undefined ? undefined : await Journal.open(settings.directory, host, settings);
  try {
    return await new Producer(host, settings, journal).join();
  } catch (error) {
    await journal?.close();
    throw error;
  }
}

/** Holds each message that it is given until every group has acknowledged it. */
export class Producer<T = unknown> {
  /** What handlers see as `producer`. With `directory`, it stays the same across restarts. */
  readonly id: string;
  readonly partitions: number;
  readonly #host: Host<T>;
  readonly #journal: Journal | undefined;
  readonly #ledger: Ledger;
  readonly #deadLetters: DeadLetters;
  readonly #groups: Groups;
  readonly #roster: Roster;
  readonly #waiters = new Waiters();
  #hasJoined = false;
  /** Why it takes no more messages. */
  #refusal: unknown;
  /** Why it has stopped. */
  #end: unknown;
  #closing: Promise<CloseResult> | undefined;
  #stopWaitingForRoom: (() => void) | undefined;

  /** @internal */
  constructor(host: Host<T>, settings: ProducerSettings, journal: Journal | undefined) {
    const stored = journal?.contents.state.identity;
    this.id = stored?.producer ?? host.newId();
    this.partitions = settings.partitions ?? stored?.partitions ?? DEFAULT_PARTITIONS;
    this.#host = host;
    this.#journal = journal;
    const onChange = () => host.reactor.soon(this.#advance);
    const ledger = new Ledger(settings, journal, (message) => {
      for (const backlog of this.#groups.backlogs) backlog.add(message);
      onChange();
    });
    const deadLetters = new DeadLetters(settings, journal);
    this.#ledger = ledger;
    this.#deadLetters = deadLetters;
    this.#groups = new Groups({ host, producer: this.id, settings, ledger, deadLetters, onChange }, journal);
    this.#roster = new Roster(host, { partitions: this.partitions });
    if (journal) journal.onFailure = (error) => this.#stop(error);
  }

  /**
   * Resolves once the producer holds the message: on disk, with `directory`. At its bounds, it first waits for room.
   * The sample is captured at once, and calls keep their order whether or not they are awaited.
   */
  send(sample: Input<T>): Promise<void> {
    try {
      const { type, reactor } = this.#host;
      if (this.#refusal) throw this.#refusal;
      const payload = type.serialize(sample);
      this.#checkRoom(payload);
      const held = this.#ledger.add(
        this.partitions > 1 ? partitionOf(type.key_hash(sample), this.partitions) : 0,
        payload,
      );
      // The alarm never rings. It tells a virtual clock that a caller is waiting, so that time must go on.
      if (this.#ledger.hasWaiting) this.#stopWaitingForRoom ??= reactor.clock.setAlarm(Infinity, () => {}, true);
      return held ?? reactor.pace(1 + Math.floor(payload.length / BYTES_PER_UNIT_OF_WORK)) ?? RESOLVED;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Resolves once every group has acknowledged, or given up, all that was sent before the call. */
  async flush(max_wait: Duration_t = DURATION_INFINITE, signal?: AbortSignal): Promise<void> {
    const last = this.#ledger.lastNumber;
    await this.#wait(() => this.#ledger.isClearUpTo(last), max_wait, signal);
    this.#journal?.write();
  }

  /** For each known group, how many messages it has yet to acknowledge. */
  lag(): Record<string, number> {
    return this.#groups.lag;
  }

  /** Stops holding messages for the group, and lets go of those that only it needed. A new member brings it back. */
  removeGroup(name: string): void {
    if (this.#end) throw this.#end;
    this.#groups.remove(name);
  }

  /** The messages that were given up, oldest first. */
  deadLetters(): DeadLetter<T>[] {
    return this.#deadLetters.list(this.#host.type);
  }

  /** Gives the dead letters, and forgets them. */
  takeDeadLetters(): DeadLetter<T>[] {
    if (this.#end) throw this.#end;
    const letters = this.deadLetters();
    this.#deadLetters.clear();
    return letters;
  }

  /**
   * Takes no more messages, lets the consumers finish those that it holds, and leaves. It waits 5 s for a group with
   * no consumer, and in all no longer than `max_wait`. What is `undelivered` is lost, unless there is a `directory`.
   */
  async close(options: { max_wait?: Duration_t | undefined } = {}): Promise<CloseResult> {
    checkOptions(options, ["max_wait"]);
    if (options.max_wait !== undefined) durationArgument(options.max_wait, "max_wait");
    this.#closing ??= this.#leave(options.max_wait);
    return this.#closing;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  /** @internal */
  async join(): Promise<this> {
    const { topicName: topic, typeName: type } = this.#host;
    const isConnected = () => [...this.#groups.backlogs].every((backlog) => backlog.isConnected);
    try {
      await this.#roster.join({ onChange: () => this.#onRosterChange(), onEnd: () => this.#stop(closedError()) });
      await inTime(this.#wait(isConnected, ANSWER_TIME));
      this.#journal?.start({ producer: this.id, partitions: this.partitions, topic, type });
    } catch (error) {
      this.#stop(error);
      throw error;
    }
    this.#hasJoined = true;
    this.#host.reactor.soon(this.#advance);
    return this;
  }

  #onRosterChange(): void {
    if (this.#end) return;
    this.#groups.update(this.#roster.groups);
    // Two sides of a split may each have been in agreement.
    this.#refusal ??= this.#roster.disagreement();
  }

  readonly #advance = () => {
    if (this.#end) return;
    this.#ledger.admitWaiting();
    if (!this.#ledger.hasWaiting) this.#endWaitForRoom();
    if (this.#hasJoined) for (const backlog of this.#groups.backlogs) backlog.deal();
    this.#waiters.check();
  };

  #endWaitForRoom(): void {
    this.#stopWaitingForRoom?.();
    this.#stopWaitingForRoom = undefined;
  }

  #checkRoom({ length }: Uint8Array): void {
    const limit = this.#host.limits.max_sample_bytes - PARCEL_OVERHEAD_BYTES;
    if (length > limit) {
      const cause = `The message takes ${length} bytes, and the most is ${limit}.`;
      throw new DdsError(RETCODE_OUT_OF_RESOURCES, `${cause} Raise network.limits.max_sample_bytes at both ends.`);
    }
    if (this.#deadLetters.tally.isFull) {
      const cause = "The producer's dead letters have reached maxMessages or maxBytes.";
      throw new DdsError(RETCODE_OUT_OF_RESOURCES, `${cause} Deal with them, by takeDeadLetters().`);
    }
  }

  async #wait(until: () => boolean, maxWait: Duration_t, signal?: AbortSignal): Promise<void> {
    if (this.#end && !until()) throw this.#end;
    const explain = () => {
      const lag = this.#groups.backlogs.size > 0 ? `The lag is ${JSON.stringify(this.lag())}` : "No group is known yet";
      return `${this.#ledger.size} messages to be acknowledged. ${lag}.`;
    };
    await this.#waiters.wait(this.#host.reactor.clock, { until, maxWait, signal, explain });
  }

  async #leave(maxWait: Duration_t | undefined): Promise<CloseResult> {
    const isServed = () => [...this.#groups.backlogs].some(({ members, entries }) => members.length && entries.size);
    this.#refusal = closedError();
    try {
      await inTime(this.flush(maxWait ?? PATIENCE));
      if (!maxWait) await this.#wait(() => !isServed(), DURATION_INFINITE);
    } catch (error) {
      ignoreDeleted(error);
    } finally {
      this.#stop(this.#refusal);
      await this.#journal?.close();
    }
    return { undelivered: this.#ledger.size };
  }

  #stop(error: unknown): void {
    if (this.#end) return;
    this.#end = error;
    this.#refusal = error;
    this.#endWaitForRoom();
    this.#groups.close();
    this.#roster.close();
    this.#ledger.failWaiting(error);
    this.#waiters.failAll(error as DdsError);
    this.#journal?.close().catch(this.#host.reportError);
  }
}

function closedError(): DdsError {
  return new DdsError(RETCODE_ALREADY_DELETED, "The producer, or its participant, has been closed. Create a new one.");
}
