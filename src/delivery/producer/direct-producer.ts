import { checkDelivered, inTime, maxWaitOf, toMilliseconds, Waiters } from "../../dcps/extension.js";
import {
  type CloseResult,
  DdsError,
  DURATION_INFINITE,
  type Duration_t,
  type Input,
  RETCODE_OUT_OF_RESOURCES,
  RETCODE_PRECONDITION_NOT_MET,
  RETCODE_TIMEOUT,
  type SampleHeaders,
} from "../../index.js";
import { audienceHash, partitionOf } from "../assignment.js";
import { ABSENT_GROUP_MS, type DeliveryLimits, type LayerProducer } from "../delivery-layer.js";
import { GroupMembership, RESPONSE_TIMEOUT_MS, STALE_PRESENCE_MS } from "../group-membership.js";
import { DEFAULT_PARTITIONS, type ProducerSettings } from "../options.js";
import { PeerTypes } from "../peer-types.js";
import type { DeadLetter, Producer } from "../producer.js";
import { ENVELOPE_BYTES } from "../protocol-endpoints.js";
import type { TopicContext } from "../topic-context.js";
import { checkStoredType } from "./check-stored-type.js";
import { checkRoomForLetters, DeadLetters } from "./dead-letters.js";
import { Groups } from "./groups.js";
import { MessageStore } from "./message-store.js";
import { ProducerStore } from "./producer-store.js";
import { Retention } from "./retention.js";
import { SendTimes } from "./send-times.js";
import { closedError, payloadOf } from "./sends.js";
import { UnheardAudiences } from "./unheard-audiences.js";

const RESOLVED = Promise.resolve();
// An undiscovered consumer may stay silent for its lease, and then needs REDISCOVERY_MS to be found. Its lease is
// unknown, so the producer's own is used in its place, within these bounds.
const SHORTEST_LEASE_MS = 10_000;
const LONGEST_LEASE_MS = 120_000;
const REDISCOVERY_MS = 5000;
const UNHEARD_CAUSE = "others see a group that this producer has not heard";
const BYTES_PER_UNIT_OF_WORK = 4096;

/** A producer that holds each message itself, until every group has acknowledged it. */
export class DirectProducer<T> implements Producer<T> {
  readonly id: string;
  readonly partitions: number;
  readonly #context: TopicContext<T>;
  readonly #producerStore: ProducerStore | undefined;
  readonly #messageStore: MessageStore;
  readonly #deadLetters: DeadLetters;
  readonly #groups: Groups;
  readonly #groupMembership: GroupMembership;
  readonly #consumerTypes: PeerTypes;
  readonly #retention: Retention;
  readonly #unheard: UnheardAudiences;
  readonly #sendTimes: SendTimes;
  readonly #layerMember: LayerProducer;
  readonly #waiters = new Waiters();
  #hasJoined = false;
  /** The error with which `send` rejects, once the producer has stopped or disagrees with a senior peer. */
  #sendError: unknown;
  /** The error that says why the producer has stopped, once it has. */
  #stopReason: unknown;
  #closeCalls = 0;
  #hasCountedLosses = false;
  /** The last message for which a flush has failed because of an unheard group. */
  #unheardReportedThrough = 0;
  #releaseClock: (() => void) | undefined;

  static async create<T>(context: TopicContext<T>, settings: ProducerSettings): Promise<Producer<T>> {
    const { directory } = settings;
    if (directory === undefined) return new DirectProducer(context, settings, undefined).#join();
    const producerStore = await ProducerStore.open(directory, context, settings);
    try {
      checkStoredType(producerStore.contents, directory, context);
      return await new DirectProducer(context, settings, producerStore).#join();
    } catch (error) {
      await producerStore.close();
      throw error;
    }
  }

  private constructor(context: TopicContext<T>, settings: ProducerSettings, producerStore: ProducerStore | undefined) {
    context.layer.checkOpen();
    const stored = producerStore?.contents.state.identity;
    this.id = stored?.producer ?? context.services.newId();
    this.partitions = settings.partitions ?? stored?.partitions ?? DEFAULT_PARTITIONS;
    this.#context = context;
    this.#producerStore = producerStore;
    const onChange = () => context.services.soon(this.#advance);
    const leaseMs = toMilliseconds(context.participant.get_qos().network.lease_duration);
    const silenceMs = Math.min(Math.max(leaseMs, SHORTEST_LEASE_MS), LONGEST_LEASE_MS) + REDISCOVERY_MS;
    this.#retention = new Retention(context.services, silenceMs, onChange);
    this.#unheard = new UnheardAudiences(context.services, silenceMs, () => {
      messageStore.awaitsUnheardGroup = this.#unheard.isAwaited;
      onChange();
    });
    const messageStore = new MessageStore(settings, producerStore, this.#retention, (message) => {
      for (const backlog of this.#groups.backlogs) backlog.add(message);
      onChange();
    });
    const deadLetters = new DeadLetters(settings, producerStore);
    this.#messageStore = messageStore;
    this.#deadLetters = deadLetters;
    this.#sendTimes = new SendTimes(messageStore.lastNumber);
    const consumerTypes = new PeerTypes(context, "reader", {
      onDecided: () => this.#onMembershipChange(),
      onRefused(reason) {
        const subject = `The producer on ${JSON.stringify(context.topicName)}`;
        context.services.warn(`${subject} sends a consumer nothing, and keeps its messages. ${reason}`);
      },
    });
    this.#consumerTypes = consumerTypes;
    this.#groupMembership = new GroupMembership(context, { partitions: this.partitions });
    const shared = {
      ...context,
      producer: this.id,
      settings,
      messageStore,
      deadLetters,
      consumerTypes,
      broadcastLosses: new WeakMap(),
      onChange,
    };
    this.#groups = new Groups(shared, producerStore, this.#groupMembership, this.#sendTimes);
    if (producerStore) producerStore.onFailure = (error) => this.#stop(error);
    this.#layerMember = {
      id: this.id,
      topicName: context.topicName,
      deliver: (limits) => this.#deliver(limits),
      pollTransfers: () =>
        !this.#stopReason && [...this.#groups.backlogs].filter((it) => it.pollTransfers()).length > 0,
      // If the store has failed, the sends that it could not write have rejected, and the others are on disk.
      end: () => this.#finish().catch(() => {}),
    };
    context.layer.addProducer(this.#layerMember);
  }

  send(sample: Input<T>): Promise<void> {
    const span = this.#context.services.instrumentation?.startSend("message", this.#context.topicName);
    return span ? span.follow(this.#send(sample, span.headers)) : this.#send(sample);
  }

  async flush(max_wait: Duration_t = DURATION_INFINITE, signal?: AbortSignal): Promise<void> {
    const last = this.#messageStore.lastNumber;
    const flush = this.#messageStore.missed.startFlush();
    await this.#wait(() => this.#messageStore.isFinishedThrough(last), signal, max_wait);
    this.#producerStore?.write();
    this.#failFlushForUnheard();
    const loss = this.#messageStore.missed.report(flush, last);
    if (loss) throw new DdsError(RETCODE_TIMEOUT, `${loss} Send them again if they still matter.`);
  }

  lag(): Record<string, number> {
    return this.#groups.lag;
  }

  removeGroup(name: string): void {
    if (this.#stopReason) throw this.#stopReason;
    this.#groups.remove(name);
  }

  deadLetters(): DeadLetter<T>[] {
    return this.#deadLetters.list(this.#context.type);
  }

  takeDeadLetters(): DeadLetter<T>[] {
    if (this.#stopReason) throw this.#stopReason;
    const letters = this.deadLetters();
    this.#deadLetters.clear();
    return letters;
  }

  async close(options?: { max_wait?: Duration_t | undefined }): Promise<CloseResult> {
    const maxWaitMs = maxWaitOf(options);
    this.#closeCalls++;
    try {
      if (maxWaitMs === undefined) await this.#deliverOrReject();
      else await this.#context.services.within(maxWaitMs, (signal) => this.#deliver({ signal, absenceMs: Infinity }));
      await this.#finish();
    } finally {
      this.#closeCalls--;
    }
    return { undelivered: this.#deadLetters.countUndelivered(this.#messageStore) };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const wasClosed = this.#stopReason !== undefined;
    await this.close();
    if (!wasClosed) checkDelivered({ undelivered: this.#lostCount }, "The producer");
  }

  #send(sample: Input<T>, headers?: SampleHeaders): Promise<void> {
    try {
      const { type, services, layer } = this.#context;
      if (this.#sendError) throw this.#sendError;
      if (this.#closeCalls > 0 || !layer.acceptsSends) throw closedError();
      const payload = payloadOf(type, sample);
      this.#checkRoom(payload);
      const held = this.#messageStore.add(
        this.partitions > 1 ? partitionOf(type.key_hash(sample), this.partitions) : 0,
        payload,
        headers,
      );
      // A simulated clock advances only while it knows that a caller is waiting.
      if (this.#messageStore.hasWaiting) this.#releaseClock ??= services.clock.hold();
      return held ?? services.pace(1 + Math.floor(payload.length / BYTES_PER_UNIT_OF_WORK)) ?? RESOLVED;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async #join(): Promise<this> {
    const { topicName: topic, typeName: type } = this.#context;
    const isConnected = () => [...this.#groups.backlogs].every((backlog) => backlog.isConnected);
    try {
      await this.#groupMembership.join({
        onChange: () => this.#onMembershipChange(),
        onReport: () => this.#onReport(),
        onEnd: () => this.#stop(closedError()),
      });
      await this.#context.services.within(RESPONSE_TIMEOUT_MS, (signal) => this.#wait(isConnected, signal));
      this.#context.layer.checkOpen();
      this.#producerStore?.start({ producer: this.id, partitions: this.partitions, topic, type });
    } catch (error) {
      this.#stop(error);
      this.#context.layer.remove(this.#layerMember);
      throw error;
    }
    this.#hasJoined = true;
    this.#context.services.soon(this.#advance);
    return this;
  }

  /** The number of messages that are neither delivered nor on disk. */
  get #lostCount(): number {
    return this.#producerStore
      ? this.#messageStore.missed.count
      : this.#deadLetters.countUndelivered(this.#messageStore);
  }

  #onMembershipChange(): void {
    if (this.#stopReason) return;
    this.#consumerTypes.setPeers([...this.#groupMembership.groups.values()].flat().map(({ id }) => id));
    this.#groups.update();
    this.#onReport();
    // A network split can hide a disagreement from `join`, until the two sides meet again.
    this.#sendError ??= this.#groupMembership.disagreement();
  }

  #onReport(): void {
    if (this.#stopReason) return;
    const known = Array.from(this.#groups.backlogs, ({ owner }) => audienceHash(owner.group, owner.member));
    this.#unheard.update([...known, ...this.#groupMembership.audiences], this.#groupMembership.reportedAudiences);
  }

  /** Gives the number of the last message that no unheard group is owed. */
  #lastBeforeUnheard(): number {
    const { since } = this.#unheard;
    return since === Infinity ? this.#messageStore.lastNumber : this.#sendTimes.lastBefore(since - STALE_PRESENCE_MS);
  }

  /** A flush that has waited for an unheard group in vain must not claim that the group has its messages. */
  #failFlushForUnheard(): void {
    if (this.#stopReason || this.#unheard.since === Infinity) return;
    const messageStore = this.#messageStore;
    const after = Math.max(this.#lastBeforeUnheard(), this.#unheardReportedThrough);
    messageStore.missed.failFlush(messageStore.countReleasedAfter(after), after + 1, UNHEARD_CAUSE);
    this.#unheardReportedThrough = messageStore.lastReleasedNumber;
  }

  /** Admits waiting sends, dispatches messages and ends waits. It runs once after any number of changes. */
  readonly #advance = () => {
    if (this.#stopReason) return;
    this.#messageStore.admitWaiting();
    this.#sendTimes.note(this.#messageStore.lastHeldNumber, this.#context.services.turnStartedAt);
    if (!this.#messageStore.hasWaiting) this.#endWaitForRoom();
    if (this.#hasJoined) for (const backlog of this.#groups.backlogs) backlog.dispatch();
    this.#waiters.check();
  };

  #endWaitForRoom(): void {
    this.#releaseClock?.();
    this.#releaseClock = undefined;
  }

  #checkRoom({ length }: Uint8Array): void {
    const limit = this.#context.services.limits.max_sample_bytes - ENVELOPE_BYTES;
    if (length > limit) {
      const cause = `The message takes ${length} bytes, and the most is ${limit}.`;
      throw new DdsError(RETCODE_OUT_OF_RESOURCES, `${cause} Raise network.limits.max_sample_bytes at both ends.`);
    }
    checkRoomForLetters(this.#deadLetters.quota);
  }

  async #wait(until: () => boolean, signal: AbortSignal | undefined, maxWait = DURATION_INFINITE): Promise<void> {
    if (this.#stopReason && !until()) throw this.#stopReason;
    const explain = () => `${this.#messageStore.size} messages to be acknowledged. ${this.#describeLag()}`;
    await this.#waiters.wait(this.#context.services.clock, { until, maxWait, signal, explain });
  }

  #describeLag(): string {
    const lag = this.#groups.backlogs.size > 0 ? `The lag is ${JSON.stringify(this.lag())}.` : "No group is known yet.";
    const unheard = this.#messageStore.awaitsUnheardGroup
      ? ["Others see a group that this producer has yet to hear."]
      : [];
    return [lag, ...unheard, ...this.#groups.typeObstacles].join(" ");
  }

  /** Resolves to whether every message that was sent before the call was acknowledged or given up within the limits. */
  async #deliver({ signal, absenceMs, exempt = () => 0 }: DeliveryLimits): Promise<boolean> {
    const messageStore = this.#messageStore;
    const last = messageStore.lastNumber;
    const isDone = () =>
      messageStore.isFinishedThrough(last) || (!messageStore.awaitsUnheardGroup && messageStore.size <= exempt());
    const isServed = () =>
      messageStore.awaitsUnheardGroup || [...this.#groups.backlogs].some((backlog) => backlog.isServed);
    const awaitConsumer = (absence: AbortSignal) =>
      this.#wait(() => isDone() || isServed(), signal ? AbortSignal.any([signal, absence]) : absence);
    try {
      while (!isDone()) {
        if (!(await this.#context.services.within(absenceMs, awaitConsumer))) return false;
        if (!(await inTime(this.#wait(() => isDone() || !isServed(), signal)))) return false;
      }
      return true;
    } catch (error) {
      if (error !== this.#stopReason) throw error;
      return false;
    }
  }

  async #deliverOrReject(): Promise<void> {
    await this.#deliver({ absenceMs: ABSENT_GROUP_MS });
    if (this.#stopReason || this.#producerStore) return;
    const ending = "or close it with { max_wait } to drop them.";
    if (this.#messageStore.size > 0) {
      const cause = `The producer stays open, as it holds ${this.#messageStore.size} messages that no consumer is taking.`;
      const remedy = `Start a consumer or call removeGroup, and close it again, ${ending}`;
      throw new DdsError(RETCODE_TIMEOUT, `${cause} ${this.#describeLag()} ${remedy}`);
    }
    if (this.#deadLetters.size > 0) {
      const cause = `The producer stays open, as it holds ${this.#deadLetters.size} dead letters.`;
      throw new DdsError(RETCODE_PRECONDITION_NOT_MET, `${cause} Call takeDeadLetters() and close it again, ${ending}`);
    }
  }

  /**
   * Stops the producer, and adds its losses to the participant's count. Rejects if its messages should be on disk and
   * are not.
   */
  async #finish(): Promise<void> {
    this.#stop(closedError());
    this.#context.layer.remove(this.#layerMember);
    if (!this.#hasCountedLosses) this.#context.services.countUndelivered(this.#lostCount);
    this.#hasCountedLosses = true;
    await this.#producerStore?.close();
    this.#producerStore?.write();
  }

  #stop(error: unknown): void {
    if (this.#stopReason) return;
    this.#stopReason = error;
    this.#sendError = error;
    this.#endWaitForRoom();
    this.#groups.close();
    this.#groupMembership.close();
    this.#consumerTypes.close();
    const after = this.#lastBeforeUnheard();
    this.#messageStore.missed.add(this.#messageStore.countReleasedAfter(after), after + 1, UNHEARD_CAUSE);
    this.#unheard.close();
    this.#retention.close();
    // The bounds limit only memory, so the disk can take the sends that were waiting for room.
    if (this.#producerStore) this.#messageStore.admitWaiting(true);
    this.#messageStore.failWaiting(error);
    this.#waiters.failAll(error as DdsError);
    this.#producerStore?.close().catch(this.#context.services.reportError);
  }
}
