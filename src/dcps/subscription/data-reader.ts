import { checkArgument, checkPrecondition } from "../../base/checks.js";
import { HANDLE_NIL, type InstanceHandle_t } from "../../base/handles.js";
import { DURATION_INFINITE, type Duration_t } from "../../base/time.js";
import type { Pairing } from "../../endpoint/context.js";
import type { EndpointCounts, EndpointUsage } from "../../endpoint/instrumentation.js";
import { type DataReaderHost, DataReaderImpl } from "../../endpoint/reader/data-reader-impl.js";
import type { ReaderCounters, Statistics } from "../../endpoint/statistics.js";
import { compileQuery } from "../../filter/index.js";
import type { CachedSample, ReaderInstance } from "../../history/reader/cached-sample.js";
import type { Sample } from "../../history/reader/sample.js";
import type { Access, Criteria } from "../../history/reader/sample-selector.js";
import type { InstanceStateMask, MaxSamples, SampleStateMask, ViewStateMask } from "../../history/reader/states.js";
import type { DataReaderQos, PartialQos } from "../../qos/entity-qos.js";
import { INSTANCE_PRESENTATION_QOS } from "../../qos/policies.js";
import { copyQos } from "../../qos/resolve.js";
import { endpointCounts } from "../infrastructure/endpoint-counts.js";
import { announcedQos, expandTopicSentinel, withRepresentations } from "../infrastructure/endpoint-qos.js";
import { Entity } from "../infrastructure/entity.js";
import { READER_EVENTS } from "../infrastructure/status-events.js";
import type * as status from "../infrastructure/statuses.js";
import { waitForMatches } from "../infrastructure/wait-for-matched.js";
import type { DataReaderEvents, DataReaderListener } from "../listeners.js";
import type { KeyInput } from "../publication/data-writer.js";
import { type PublicationBuiltinTopicData, publicationData } from "../topic/builtin-data.js";
import type { TopicDescription } from "../topic/topic-description.js";
import { DataNotifier } from "./data-notifier.js";
import { type LoanedSamples, Loans } from "./loans.js";
import { checkNoCondition, QueryCondition, ReadCondition } from "./read-conditions.js";
import { readerStatuses } from "./reader-statuses.js";
import { ANY_STATE, masksOf, maxSamplesOf, type States, UNREAD } from "./state-masks.js";
import type { Subscriber } from "./subscriber.js";

const [READ, TAKE] = ["read", "take"] as const;

/**
 * Receives the samples of one topic into its history (DDS 1.4 §2.2.2.5.3). `read` leaves them there, and `take` removes
 * them. Call either from a listener or after a WaitSet, or iterate over the reader with `for await`.
 */
export class DataReader<T = unknown, Key = Partial<T>> extends Entity<
  DataReaderEvents<T, Key>,
  DataReaderListener<T, Key>
> {
  /** @internal Undefined unless the reader is enabled. */
  impl: DataReaderImpl<T, Key> | undefined;
  /** @internal */
  pairing: Pairing | undefined;
  /** @internal */
  usage: EndpointUsage | undefined;
  /** @internal */
  readonly role = "reader";
  /** @internal */
  readonly conditions = new Set<ReadCondition<T, Key>>();
  /** @internal */
  readonly notifier: DataNotifier;
  readonly #subscriber: Subscriber;
  readonly #statuses = readerStatuses(this);
  readonly #description: TopicDescription<T, Key>;
  readonly #counters: ReaderCounters = { samples: 0, bytes: 0, repairs: 0, drops: 0, discarded: 0 };
  readonly #loans = new Loans(this.label);
  #qos: DataReaderQos;

  /** @internal */
  constructor(
    subscriber: Subscriber,
    description: TopicDescription<T, Key>,
    qos: PartialQos<DataReaderQos> | null | undefined,
    listener?: DataReaderListener<T, Key> | null,
    mask?: status.StatusMask,
  ) {
    super(subscriber.context, subscriber, `DataReader on ${JSON.stringify(description.name)}`, listener, mask);
    const { defaults } = subscriber;
    const hasUnread = () => this.impl?.history.store.oldestUnread !== undefined;
    this.notifier = new DataNotifier(this, subscriber, hasUnread, () => this.#signalConditions());
    this.#subscriber = subscriber;
    this.#description = description;
    this.#qos = defaults.forNew(expandTopicSentinel(qos, defaults, description.relatedTopic?.qos), this.label);
    // This throws for a topic from `find_topic` whose type has not been registered.
    description.relatedTopic?.requireType();
    description.users.add(this);
  }

  /** Returns copies of the samples in the given states, or `[]`, and marks them READ (DDS 1.4 §2.2.2.5.3.8). */
  read(max_samples?: MaxSamples, ...states: States): Sample<T, Key>[] {
    return this.#select(READ, max_samples, masksOf(...states));
  }

  /** Removes the samples in the given states and returns them, or `[]` (DDS 1.4 §2.2.2.5.3.9). */
  take(max_samples?: MaxSamples, ...states: States): Sample<T, Key>[] {
    if (max_samples !== undefined || states.length > 0) return this.#select(TAKE, max_samples, masksOf(...states));
    const impl = this.#enabled();
    if (this.#subscriber.limitAccess(Infinity) < Infinity) return this.#select(TAKE, max_samples, ANY_STATE);
    return this.#afterAccess(impl, impl.selector.takeAll(), TAKE);
  }

  /** Reads the samples that a ReadCondition or QueryCondition of this reader selects (DDS 1.4 §2.2.2.5.3.10). */
  read_w_condition(max_samples: MaxSamples | undefined, condition: ReadCondition<T, Key>): Sample<T, Key>[] {
    return this.#select(READ, max_samples, this.#criteriaOf(condition));
  }

  /** Takes the samples that a ReadCondition or QueryCondition of this reader selects (DDS 1.4 §2.2.2.5.3.11). */
  take_w_condition(max_samples: MaxSamples | undefined, condition: ReadCondition<T, Key>): Sample<T, Key>[] {
    return this.#select(TAKE, max_samples, this.#criteriaOf(condition));
  }

  /** Reads the oldest sample that has not been read, if there is one (DDS 1.4 §2.2.2.5.3.12). */
  read_next_sample(): Sample<T, Key> | undefined;
  read_next_sample(unexpected?: unknown): Sample<T, Key> | undefined {
    checkNoCondition(unexpected, "read");
    return this.#select(READ, 1, UNREAD)[0];
  }

  /** Takes the oldest sample that has not been read, if there is one (DDS 1.4 §2.2.2.5.3.13). */
  take_next_sample(): Sample<T, Key> | undefined;
  take_next_sample(unexpected?: unknown): Sample<T, Key> | undefined {
    checkNoCondition(unexpected, "take");
    return this.#select(TAKE, 1, UNREAD)[0];
  }

  /** Reads the samples of one instance (DDS 1.4 §2.2.2.5.3.14). */
  read_instance(max_samples: MaxSamples | undefined, handle: InstanceHandle_t, ...states: States): Sample<T, Key>[] {
    return this.#select(READ, max_samples, masksOf(...states), this.#instance(handle));
  }

  /** Takes the samples of one instance (DDS 1.4 §2.2.2.5.3.15). */
  take_instance(max_samples: MaxSamples | undefined, handle: InstanceHandle_t, ...states: States): Sample<T, Key>[] {
    return this.#select(TAKE, max_samples, masksOf(...states), this.#instance(handle));
  }

  /** Reads the next instance that has samples, or the first after HANDLE_NIL (DDS 1.4 §2.2.2.5.3.16). */
  read_next_instance(
    max_samples?: MaxSamples,
    previous_handle?: InstanceHandle_t,
    ...states: States
  ): Sample<T, Key>[] {
    return this.#selectAfter(READ, max_samples, masksOf(...states), previous_handle);
  }

  /** Takes from the next instance that has samples, or the first after HANDLE_NIL (DDS 1.4 §2.2.2.5.3.17). */
  take_next_instance(
    max_samples?: MaxSamples,
    previous_handle?: InstanceHandle_t,
    ...states: States
  ): Sample<T, Key>[] {
    return this.#selectAfter(TAKE, max_samples, masksOf(...states), previous_handle);
  }

  /** Like `read_next_instance`, for the samples that a condition selects (DDS 1.4 §2.2.2.5.3.18). */
  read_next_instance_w_condition(
    max_samples: MaxSamples | undefined,
    previous_handle: InstanceHandle_t,
    condition: ReadCondition<T, Key>,
  ): Sample<T, Key>[] {
    return this.#selectAfter(READ, max_samples, this.#criteriaOf(condition), previous_handle);
  }

  /** Like `take_next_instance`, for the samples that a condition selects (DDS 1.4 §2.2.2.5.3.19). */
  take_next_instance_w_condition(
    max_samples: MaxSamples | undefined,
    previous_handle: InstanceHandle_t,
    condition: ReadCondition<T, Key>,
  ): Sample<T, Key>[] {
    return this.#selectAfter(TAKE, max_samples, this.#criteriaOf(condition), previous_handle);
  }

  /**
   * Like `take`, but long sequences and arrays of numbers are views of the library's memory, which must not be changed.
   * They are valid until `return_loan`, the end of a `using`, or the participant's `close`. Not in the standard.
   */
  take_loan(max_samples?: MaxSamples, ...states: States): LoanedSamples<T, Key> {
    const impl = this.#enabled();
    const criteria = masksOf(...states);
    const max = this.#subscriber.limitAccess(maxSamplesOf(max_samples));
    this.#loans.checkRoom();
    impl.history.lends = true;
    const found = impl.selector.find(criteria, max);
    return this.#loans.lend(found, () => this.#access(impl, found, "loan", criteria));
  }

  /** Ends a loan of `take_loan`. For any other samples it does nothing, as they are the caller's (DDS 1.4 §2.2.2.5.3.20). */
  return_loan(samples?: readonly Sample<T, Key>[]): void {
    this.checkEnabled();
    this.#loans.giveBack(samples);
  }

  /** The key members of an instance that the reader knows (DDS 1.4 §2.2.2.5.3.29). */
  get_key_value(handle: InstanceHandle_t): Key {
    const { deadlineMissed, rejected } = this.#statuses;
    const named = deadlineMissed.keyInCallback(handle) ?? rejected.keyInCallback(handle);
    return this.#enabled().codec.copyKey(named ?? this.#instance(handle).key);
  }

  /** The handle of the instance with this key, or HANDLE_NIL if the reader knows none (DDS 1.4 §2.2.2.5.3.30). */
  lookup_instance(instance: KeyInput<T, Key>): InstanceHandle_t {
    const { history, codec } = this.#enabled();
    return history.instances.withId(codec.instanceKey(codec.copyKey(instance)))?.handle ?? HANDLE_NIL;
  }

  /**
   * Takes samples one by one, oldest first, until the reader is deleted. A loop that keeps up sees every sample of a
   * burst, whatever the depth of the history. Under KEEP_LAST, a slow one gets the newest. Not in the standard.
   */
  async *[Symbol.asyncIterator](): AsyncGenerator<Sample<T, Key>, void, undefined> {
    const { deferredEvictions } = this.#enabled().history;
    deferredEvictions.onLoopStarted();
    try {
      while (this.impl) {
        const [sample] = this.#select(TAKE, 1, ANY_STATE);
        if (sample) {
          deferredEvictions.onLoopTook();
          yield sample;
        } else {
          deferredEvictions.onLoopWaiting();
          await this.notifier.nextData();
        }
      }
    } finally {
      deferredEvictions.onLoopEnded();
    }
  }

  /** Creates a condition that is true while the reader has a sample in the given states (DDS 1.4 §2.2.2.5.3.5). */
  create_readcondition(...states: States): ReadCondition<T, Key> {
    this.checkExists();
    return this.#addCondition(new ReadCondition(this, masksOf(...states)));
  }

  /** Creates a ReadCondition with a query: a filter, an `ORDER BY`, or both (DDS 1.4 §2.2.2.5.3.6). */
  create_querycondition(
    sample_states: SampleStateMask | undefined,
    view_states: ViewStateMask | undefined,
    instance_states: InstanceStateMask | undefined,
    query_expression: string,
    query_parameters: readonly string[] = [],
  ): QueryCondition<T, Key> {
    this.checkExists();
    const query = compileQuery(this.#description.type.model, query_expression, query_parameters);
    return this.#addCondition(new QueryCondition(this, masksOf(sample_states, view_states, instance_states), query));
  }

  /** Deletes a ReadCondition or QueryCondition of this reader (DDS 1.4 §2.2.2.5.3.7). */
  delete_readcondition(condition: ReadCondition<T, Key>): void {
    this.#criteriaOf(condition);
    this.conditions.delete(condition);
    condition.onDeleted();
  }

  /** Deletes all of this reader's conditions (DDS 1.4 §2.2.2.5.3.31). */
  delete_contained_entities(): void {
    this.checkExists();
    this.#deleteConditions();
  }

  /**
   * Resolves once the matched writers have sent what they held from before this reader joined (DDS 1.4 §2.2.2.5.3.32).
   * A TRANSIENT_LOCAL reader first allows up to a second for discovery. A TRANSIENT or PERSISTENT one also waits for
   * the domain's durability services to be found, and to send what they hold.
   */
  async wait_for_historical_data(max_wait: Duration_t = DURATION_INFINITE, signal?: AbortSignal): Promise<void> {
    await this.#enabled().historicalData.wait(max_wait, signal);
  }

  /**
   * Resolves once at least `count` writers are matched and, if they are `dcps` writers, have matched this reader too. A
   * durability service does not count. Not in the standard.
   */
  async wait_for_matched(count = 1, max_wait: Duration_t = DURATION_INFINITE, signal?: AbortSignal): Promise<void> {
    const impl = this.#enabled();
    await waitForMatches(this, count, () => impl.mutualCount, this.#statuses.incompatible.value, max_wait, signal);
  }

  /** The handles of the matched writers (DDS 1.4 §2.2.2.5.3.34). */
  get_matched_publications(): InstanceHandle_t[] {
    return this.#enabled().matchedWriters.map(({ writer }) => writer.handle);
  }

  /** The topic, type and QoS of a matched writer (DDS 1.4 §2.2.2.5.3.33). */
  get_matched_publication_data(handle: InstanceHandle_t): PublicationBuiltinTopicData {
    const match = this.#enabled().matchedWriters.find(({ writer }) => writer.handle === handle);
    checkArgument(match, "The handle", handle, "one from get_matched_publications()");
    return publicationData(match.writer);
  }

  /** Reads and resets the status of samples for which there was no room (DDS 1.4 §2.2.2.5.3.25). */
  get_sample_rejected_status(): status.SampleRejectedStatus {
    return this.#statuses.rejected.take();
  }

  /** Reads and resets the status that counts the writers which are alive, and not (DDS 1.4 §2.2.2.5.3.21). */
  get_liveliness_changed_status(): status.LivelinessChangedStatus {
    return this.#statuses.liveliness.take();
  }

  /** Reads and resets the status of instances that got no sample within the deadline (DDS 1.4 §2.2.2.5.3.22). */
  get_requested_deadline_missed_status(): status.RequestedDeadlineMissedStatus {
    return this.#statuses.deadlineMissed.take();
  }

  /** Reads and resets the status of writers that offer less than this reader requests (DDS 1.4 §2.2.2.5.3.23). */
  get_requested_incompatible_qos_status(): status.RequestedIncompatibleQosStatus {
    return this.#statuses.incompatible.take();
  }

  /** Reads and resets the status that counts the matched writers (DDS 1.4 §2.2.2.5.3.26). */
  get_subscription_matched_status(): status.SubscriptionMatchedStatus {
    return this.#statuses.matched.take();
  }

  /** Reads and resets the status of samples that the application will never get (DDS 1.4 §2.2.2.5.3.24). */
  get_sample_lost_status(): status.SampleLostStatus {
    return this.#statuses.lost.take();
  }

  /** The reader's counters. Not in the standard. */
  get_statistics(): Statistics {
    this.checkExists();
    return this.#statistics;
  }

  /** The reader's GUID, as 32 hexadecimal digits. Not in the standard. */
  get_guid(): string {
    return this.#enabled().guid;
  }

  /** The Topic, ContentFilteredTopic or MultiTopic that it reads (DDS 1.4 §2.2.2.5.3.27). */
  get_topicdescription(): TopicDescription<T, Key> {
    this.checkExists();
    return this.#description;
  }

  /** The subscriber that created it (DDS 1.4 §2.2.2.5.3.28). */
  get_subscriber(): Subscriber {
    this.checkExists();
    return this.#subscriber;
  }

  /** A copy of the whole QoS (DDS 1.4 §2.2.2.5.3.4). */
  get_qos(): DataReaderQos {
    this.checkExists();
    return copyQos(this.#qos);
  }

  /** Merges `qos` over the current QoS. If that fails, nothing changes (DDS 1.4 §2.2.2.5.3.3). */
  set_qos(qos: PartialQos<DataReaderQos>): void {
    const { defaults } = this.#subscriber;
    const topicQos = this.#description.relatedTopic?.qos;
    this.#qos = defaults.forChange(this, this.#qos, expandTopicSentinel(qos, defaults, topicQos));
    this.announce();
  }

  /** @internal */
  get topicName(): string {
    return (this.#description.relatedTopic ?? this.#description).name;
  }

  /** @internal */
  get counts(): EndpointCounts {
    return endpointCounts(this.#statistics, this.#statuses);
  }

  /** @internal How many changes it has acknowledged and then dropped, as unreadable or too large. */
  get discardedCount(): number {
    return this.#counters.discarded;
  }

  /** @internal Announces the reader again, after its QoS or that of its subscriber or topic has changed. */
  announce(): void {
    this.impl?.setQos(this.#qos);
  }

  /** @internal */
  override ownEvents(): readonly string[] {
    return READER_EVENTS;
  }

  /** @internal */
  override onEnabled(): void {
    const subscriber = this.#subscriber;
    const { access_scope, ordered_access } = subscriber.qos.presentation;
    const host: DataReaderHost = {
      owner: this,
      statuses: this.#statuses,
      counters: this.#counters,
      presentation: subscriber.presentation,
      keepsOrder: ordered_access && access_scope !== INSTANCE_PRESENTATION_QOS,
      qosFor: (topic) => announcedQos(withRepresentations(this.#qos, ["XCDR1", "XCDR2"]), subscriber.qos, topic.qos),
      callDataListener: this.notifier.callListener,
      onDataAvailable: this.notifier.onDataAvailable,
    };
    this.impl = new DataReaderImpl(host, this.#description.type.codec, this.#description.input, this.#qos);
  }

  /** @internal */
  checkNoLoans(): void {
    this.#loans.checkNone();
  }

  /** @internal */
  override onDeleted(): void {
    if (this.#description.input.kind !== "discovery") this.context.instrumentation?.onDeleted(this);
    this.#description.users.delete(this);
    this.#deleteConditions();
    this.#loans.endAll();
    this.impl?.close();
    this.impl = undefined;
    this.notifier.wake();
  }

  get #statistics(): Statistics {
    const { samples, bytes, repairs, drops } = this.#counters;
    return { samples, bytes, repairs, drops, backlog: this.impl?.history.store.sampleCount ?? 0 };
  }

  #addCondition<Condition extends ReadCondition<T, Key>>(condition: Condition): Condition {
    this.conditions.add(condition);
    return condition;
  }

  #deleteConditions(): void {
    for (const condition of this.conditions) condition.onDeleted();
    this.conditions.clear();
  }

  #enabled(): DataReaderImpl<T, Key> {
    if (this.impl) return this.impl;
    throw this.notEnabledError();
  }

  #criteriaOf(condition: ReadCondition<T, Key>): Criteria {
    this.checkExists();
    checkArgument(condition instanceof ReadCondition, "The condition", condition, "a ReadCondition or QueryCondition");
    condition.checkExists();
    checkPrecondition(this.conditions.has(condition), `The condition was not created by this ${this.label}.`);
    return condition.criteria;
  }

  #instance(handle: InstanceHandle_t): ReaderInstance {
    const instance = Number.isInteger(handle) && this.#enabled().history.instances.byHandle.get(handle);
    checkArgument(instance, "The handle", handle, `the handle of an instance that ${this.label} knows`);
    return instance;
  }

  #select(
    access: Access,
    max_samples: MaxSamples | undefined,
    criteria: Criteria,
    only?: ReaderInstance,
  ): Sample<T, Key>[] {
    const impl = this.#enabled();
    const max = this.#subscriber.limitAccess(maxSamplesOf(max_samples));
    return this.#access(impl, impl.selector.find(criteria, max, only), access, criteria);
  }

  #selectAfter(access: Access, max_samples: MaxSamples | undefined, criteria: Criteria, previous = HANDLE_NIL) {
    const impl = this.#enabled();
    const max = this.#subscriber.limitAccess(maxSamplesOf(max_samples));
    checkArgument(Number.isInteger(previous), "previous_handle", previous, "an instance handle, or HANDLE_NIL");
    return this.#access(impl, impl.selector.findAfter(criteria, max, previous), access, criteria);
  }

  #access(impl: DataReaderImpl<T, Key>, found: readonly CachedSample[], access: Access, { query }: Criteria) {
    return this.#afterAccess(impl, impl.selector.access(found, access, query?.compare !== undefined), access);
  }

  #afterAccess(impl: DataReaderImpl<T, Key>, samples: Sample<T, Key>[], access: Access): Sample<T, Key>[] {
    this.notifier.clearStatuses();
    if (access !== READ) impl.onRoom();
    // Reading changes states, which can make a condition true.
    this.#signalConditions();
    this.context.instrumentation?.onAccess(this, samples);
    return samples;
  }

  #signalConditions(): void {
    if (this.conditions.size > 0) for (const condition of this.conditions) condition.signal();
  }
}
