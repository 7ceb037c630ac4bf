import { checkArgument } from "../../base/checks.js";
import { DdsError, RETCODE_BAD_PARAMETER } from "../../base/errors.js";
import { HANDLE_NIL, type InstanceHandle_t } from "../../base/handles.js";
import { checkTimestamp, DURATION_INFINITE, type Duration_t, type Time_t } from "../../base/time.js";
import type { Input } from "../../cdr/type-support.js";
import type { Pairing } from "../../endpoint/context.js";
import type { EndpointCounts, EndpointUsage } from "../../endpoint/instrumentation.js";
import { NO_STATISTICS, type Statistics } from "../../endpoint/statistics.js";
import type { UndeliveredScope } from "../../endpoint/writer/acknowledgment-tracker.js";
import { DataWriterImpl } from "../../endpoint/writer/data-writer-impl.js";
import type { DataWriterQos, PartialQos } from "../../qos/entity-qos.js";
import type { OfferedQos } from "../../qos/matching.js";
import { copyQos } from "../../qos/resolve.js";
import type { SampleIdentity, SampleMetadata } from "../../rtps/messages/sample-metadata.js";
import { endpointCounts } from "../infrastructure/endpoint-counts.js";
import {
  announcedQos,
  expandTopicSentinel,
  withRepresentations,
  writerEncoding,
} from "../infrastructure/endpoint-qos.js";
import { Entity } from "../infrastructure/entity.js";
import { WRITER_EVENTS } from "../infrastructure/status-events.js";
import type * as status from "../infrastructure/statuses.js";
import { waitForMatches } from "../infrastructure/wait-for-matched.js";
import type { DataWriterEvents, DataWriterListener } from "../listeners.js";
import { type SubscriptionBuiltinTopicData, subscriptionData } from "../topic/builtin-data.js";
import type { Topic } from "../topic/topic.js";
import type { Publisher } from "./publisher.js";
import { checkWriteParams, type WriteParams } from "./write-params.js";
import { writerStatuses } from "./writer-statuses.js";

/** A sample, or only its key members. */
export type KeyInput<T, Key> = Input<Key> | Input<T>;

function isTime(value: unknown): boolean {
  return typeof value === "object" && value !== null && "sec" in value;
}

function misplacedTimestamp(operation: string): DdsError {
  return new DdsError(RETCODE_BAD_PARAMETER, `${operation} takes no timestamp. Call ${operation}_w_timestamp.`);
}

/**
 * Writes the samples of one topic (DDS 1.4 §2.2.2.4.2). Each is serialized when the call is made, and calls keep their
 * order whether or not they are awaited.
 */
export class DataWriter<T = unknown, Key = Partial<T>> extends Entity<
  DataWriterEvents<T, Key>,
  DataWriterListener<T, Key>
> {
  /** @internal */
  pairing: Pairing | undefined;
  /** @internal */
  usage: EndpointUsage | undefined;
  /** @internal */
  readonly role = "writer";
  readonly #publisher: Publisher;
  readonly #topic: Topic<T, Key>;
  readonly #statuses = writerStatuses(this);
  #qos: DataWriterQos;
  #impl: DataWriterImpl | undefined;
  /** A deleted writer still repairs changes and gives them up, until its linger ends. */
  #lingering: DataWriterImpl | undefined;

  /** @internal */
  constructor(
    publisher: Publisher,
    topic: Topic<T, Key>,
    qos: PartialQos<DataWriterQos> | null | undefined,
    listener?: DataWriterListener<T, Key> | null,
    mask?: status.StatusMask,
  ) {
    super(publisher.context, publisher, `DataWriter on ${JSON.stringify(topic.name)}`, listener, mask);
    this.#publisher = publisher;
    this.#topic = topic;
    this.#qos = publisher.defaults.forNew(expandTopicSentinel(qos, publisher.defaults, topic.qos), this.label);
    this.#encodingOf(this.#qos);
    topic.users.add(this);
  }

  /**
   * Publishes a sample, and resolves once it is in the writer's history (DDS 1.4 §2.2.2.4.2.11). A RELIABLE writer with
   * no room waits for up to `max_blocking_time`, and then rejects with TIMEOUT. A value that does not fit its type is
   * BAD_PARAMETER.
   */
  write(sample: Input<T>, handle?: InstanceHandle_t): Promise<void>;
  write(sample: Input<T>, handle: InstanceHandle_t = HANDLE_NIL, extra?: unknown): Promise<void> {
    if (isTime(extra)) return Promise.reject(misplacedTimestamp("write"));
    return this.#write(sample, handle, undefined);
  }

  /** Like `write`, with a source timestamp of the caller's choice (DDS 1.4 §2.2.2.4.2.12). */
  async write_w_timestamp(
    sample: Input<T>,
    handle: InstanceHandle_t | undefined,
    source_timestamp: Time_t,
  ): Promise<void> {
    checkTimestamp(source_timestamp);
    await this.#write(sample, handle ?? HANDLE_NIL, source_timestamp);
  }

  /**
   * Like `write`, with any of a timestamp, headers and the identity of a related sample. Resolves to the identity of
   * this one. Not in the standard.
   */
  async write_w_params(sample: Input<T>, params: WriteParams = {}): Promise<SampleIdentity> {
    checkWriteParams(params);
    const { handle = HANDLE_NIL, source_timestamp, related_sample_identity: related, headers } = params;
    const { guid, admission } = this.#enabled();
    const identity = { writer_guid: guid, sequence_number: admission.nextSn };
    await this.#write(sample, handle, source_timestamp, related || headers ? { related, headers } : undefined);
    return identity;
  }

  /** Registers an instance and returns its handle. Readers see nothing until it is written (DDS 1.4 §2.2.2.4.2.5). */
  async register_instance(instance: KeyInput<T, Key>): Promise<InstanceHandle_t> {
    return this.#enabled().changes.register(instance, this.context.reactor.clock.now());
  }

  /** Like `register_instance`. The timestamp is only checked, since nothing is sent (DDS 1.4 §2.2.2.4.2.6). */
  async register_instance_w_timestamp(instance: KeyInput<T, Key>, source_timestamp: Time_t): Promise<InstanceHandle_t> {
    checkTimestamp(source_timestamp);
    return this.register_instance(instance);
  }

  /**
   * Tells readers that this writer will no longer update the instance. By default that disposes it too
   * (DDS 1.4 §2.2.2.4.2.7).
   */
  unregister_instance(instance: KeyInput<T, Key>, handle?: InstanceHandle_t): Promise<void>;
  async unregister_instance(instance: KeyInput<T, Key>, handle?: InstanceHandle_t, extra?: unknown): Promise<void> {
    if (isTime(extra)) throw misplacedTimestamp("unregister_instance");
    await this.#changeState("unregister", instance, handle, undefined);
  }

  /** Like `unregister_instance`, with a source timestamp of the caller's choice (DDS 1.4 §2.2.2.4.2.8). */
  async unregister_instance_w_timestamp(
    instance: KeyInput<T, Key>,
    handle: InstanceHandle_t | undefined,
    source_timestamp: Time_t,
  ): Promise<void> {
    checkTimestamp(source_timestamp);
    await this.#changeState("unregister", instance, handle, source_timestamp);
  }

  /** Tells readers that the instance no longer exists. It stays registered (DDS 1.4 §2.2.2.4.2.13). */
  dispose(instance: KeyInput<T, Key>, handle?: InstanceHandle_t): Promise<void>;
  async dispose(instance: KeyInput<T, Key>, handle?: InstanceHandle_t, extra?: unknown): Promise<void> {
    if (isTime(extra)) throw misplacedTimestamp("dispose");
    await this.#changeState("dispose", instance, handle, undefined);
  }

  /** Like `dispose`, with a source timestamp of the caller's choice (DDS 1.4 §2.2.2.4.2.14). */
  async dispose_w_timestamp(
    instance: KeyInput<T, Key>,
    handle: InstanceHandle_t | undefined,
    source_timestamp: Time_t,
  ): Promise<void> {
    checkTimestamp(source_timestamp);
    await this.#changeState("dispose", instance, handle, source_timestamp);
  }

  /** The key members of a registered instance (DDS 1.4 §2.2.2.4.2.9). */
  get_key_value(handle: InstanceHandle_t): Key {
    const { changes } = this.#enabled();
    const key = this.#statuses.deadlineMissed.keyInCallback(handle) ?? changes.withHandle(handle).key;
    return this.#topic.type.codec.copyKey(key);
  }

  /** The handle of the instance with this key, or HANDLE_NIL if it is not registered (DDS 1.4 §2.2.2.4.2.10). */
  lookup_instance(instance: KeyInput<T, Key>): InstanceHandle_t {
    return this.#enabled().changes.lookup(instance)?.handle ?? HANDLE_NIL;
  }

  /**
   * Resolves once every matched RELIABLE reader has all that was written before the call and, for TRANSIENT and
   * PERSISTENT data, a durability service has stored it (DDS 1.4 §2.2.2.4.2.15). If samples were given up, as when a
   * reader is lost, it rejects once with TIMEOUT.
   */
  async wait_for_acknowledgments(max_wait: Duration_t = DURATION_INFINITE, signal?: AbortSignal): Promise<void> {
    await this.#enabled().acknowledgments.wait(this, max_wait, signal);
  }

  /**
   * Resolves once at least `count` readers are matched and, if they are `dcps` readers, have matched this writer too.
   * Not in the standard.
   */
  async wait_for_matched(count = 1, max_wait: Duration_t = DURATION_INFINITE, signal?: AbortSignal): Promise<void> {
    const impl = this.#enabled();
    const { value } = this.#statuses.incompatible;
    await waitForMatches(this, count, () => impl.mutualCount, value, max_wait, signal);
  }

  /** Renews the lease of a writer with MANUAL liveliness, without writing (DDS 1.4 §2.2.2.4.2.22). */
  assert_liveliness(): void {
    this.#enabled().assertLiveliness();
  }

  /** The handles of the matched readers (DDS 1.4 §2.2.2.4.2.24). */
  get_matched_subscriptions(): InstanceHandle_t[] {
    return this.#enabled().readers.ofApplications.map(({ reader }) => reader.handle);
  }

  /** The topic, type and QoS of a matched reader (DDS 1.4 §2.2.2.4.2.23). */
  get_matched_subscription_data(handle: InstanceHandle_t): SubscriptionBuiltinTopicData {
    const match = this.#enabled().readers.get(handle);
    checkArgument(match?.role === "application", "The handle", handle, "one from get_matched_subscriptions()");
    return subscriptionData(match.reader);
  }

  /** Reads and resets the status that counts how often the writer's lease ran out (DDS 1.4 §2.2.2.4.2.16). */
  get_liveliness_lost_status(): status.LivelinessLostStatus {
    return this.#statuses.livelinessLost.take();
  }

  /** Reads and resets the status of instances that were not written within the deadline (DDS 1.4 §2.2.2.4.2.17). */
  get_offered_deadline_missed_status(): status.OfferedDeadlineMissedStatus {
    return this.#statuses.deadlineMissed.take();
  }

  /** Reads and resets the status of readers that request more than this writer offers (DDS 1.4 §2.2.2.4.2.18). */
  get_offered_incompatible_qos_status(): status.OfferedIncompatibleQosStatus {
    return this.#statuses.incompatible.take();
  }

  /** Reads and resets the status that counts the matched readers (DDS 1.4 §2.2.2.4.2.19). */
  get_publication_matched_status(): status.PublicationMatchedStatus {
    return this.#statuses.matched.take();
  }

  /** The writer's counters. Not in the standard. */
  get_statistics(): Statistics {
    this.checkExists();
    return this.#statistics;
  }

  /** The writer's GUID, as 32 hexadecimal digits. Not in the standard. */
  get_guid(): string {
    return this.#enabled().guid;
  }

  /** The topic that it writes (DDS 1.4 §2.2.2.4.2.20). */
  get_topic(): Topic<T, Key> {
    this.checkExists();
    return this.#topic;
  }

  /** The publisher that created it (DDS 1.4 §2.2.2.4.2.21). */
  get_publisher(): Publisher {
    this.checkExists();
    return this.#publisher;
  }

  /** A copy of the whole QoS (DDS 1.4 §2.2.2.4.2.4). */
  get_qos(): DataWriterQos {
    this.checkExists();
    return copyQos(this.#qos);
  }

  /** Merges `qos` over the current QoS. If that fails, nothing changes (DDS 1.4 §2.2.2.4.2.3). */
  set_qos(qos: PartialQos<DataWriterQos>): void {
    const { defaults } = this.#publisher;
    const next = defaults.forChange(this, this.#qos, expandTopicSentinel(qos, defaults, this.#topic.qos));
    this.#encodingOf(next);
    this.#qos = next;
    this.announce();
  }

  /** @internal Undefined unless the writer is enabled. */
  get impl(): DataWriterImpl | undefined {
    return this.#impl;
  }

  /** @internal */
  get topicName(): string {
    return this.#topic.name;
  }

  /** @internal */
  get counts(): EndpointCounts {
    return endpointCounts(this.#statistics, this.#statuses);
  }

  /** @internal A number that rises whenever a reader gets further, even within one fragmented sample. */
  get progress(): number {
    return this.#impl?.progress ?? 0;
  }

  /** @internal Sets which unacknowledged changes count as undelivered. The writer must be enabled. */
  setUndeliveredScope(scope: UndeliveredScope): void {
    this.#enabled().acknowledgments.scope = scope;
  }

  /** @internal Announces the writer again, after its QoS or that of its publisher or topic has changed. */
  announce(): void {
    this.#impl?.setQos(this.#offeredQos());
  }

  /** @internal */
  override ownEvents(): readonly string[] {
    return WRITER_EVENTS;
  }

  /** @internal */
  override onEnabled(): void {
    const host = { owner: this, statuses: this.#statuses, presentation: this.#publisher.presentation };
    const hasDefaultRepresentation = this.#qos.representation.value.length === 0;
    this.#impl = new DataWriterImpl(host, this.#topic as Topic, this.#offeredQos(), hasDefaultRepresentation);
  }

  /** @internal */
  override onDeleted(): void {
    this.context.instrumentation?.onDeleted(this);
    this.#topic.users.delete(this);
    this.#lingering = this.#impl;
    this.#impl?.close(() => {
      this.context.instrumentation?.onDeleted(this);
      this.#lingering = undefined;
    });
    this.#impl = undefined;
  }

  get #statistics(): Statistics {
    return (this.#impl ?? this.#lingering)?.statistics ?? { ...NO_STATISTICS };
  }

  #write(
    sample: unknown,
    handle: InstanceHandle_t,
    time: Time_t | undefined,
    metadata?: SampleMetadata,
  ): Promise<void> {
    const span = this.context.instrumentation?.startWrite(this, metadata?.headers);
    if (span === undefined) return this.#addChange(sample, handle, time, metadata);
    return span.follow(
      this.#addChange(sample, handle, time, span.headers ? { ...metadata, headers: span.headers } : metadata),
    );
  }

  /** Not `async`, so that a write with room allocates no promise. */
  #addChange(
    sample: unknown,
    handle: InstanceHandle_t,
    time: Time_t | undefined,
    metadata?: SampleMetadata,
  ): Promise<void> {
    try {
      const impl = this.#enabled();
      const now = this.context.reactor.clock.now();
      const done = impl.changes.write(sample, handle, time, now, metadata);
      impl.noteActivity(now);
      return done;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  #changeState(
    operation: "dispose" | "unregister",
    instance: unknown,
    handle: InstanceHandle_t | undefined,
    time: Time_t | undefined,
  ) {
    const impl = this.#enabled();
    const now = this.context.reactor.clock.now();
    const done = impl.changes[operation](instance, handle ?? HANDLE_NIL, time, now);
    impl.noteActivity(now);
    return done;
  }

  #enabled(): DataWriterImpl {
    if (this.#impl) return this.#impl;
    throw this.notEnabledError();
  }

  /** Throws if the QoS asks for a representation that cannot be written, so it also serves as a check. */
  #encodingOf(qos: DataWriterQos) {
    return writerEncoding(qos, this.#topic.type.codec.defaultEncoding);
  }

  #offeredQos(): OfferedQos {
    const qos = withRepresentations(this.#qos, [this.#encodingOf(this.#qos)]);
    return announcedQos(qos, this.#publisher.qos, this.#topic.qos);
  }
}
