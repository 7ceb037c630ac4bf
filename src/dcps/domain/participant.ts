import { isDeepStrictEqual } from "node:util";
import { checkPrecondition } from "../../base/checks.js";
import { DdsError, RETCODE_IMMUTABLE_POLICY } from "../../base/errors.js";
import type { InstanceHandle_t } from "../../base/handles.js";
import { DURATION_INFINITE, type Duration_t, type Time_t } from "../../base/time.js";
import type { TypeSupport } from "../../cdr/type-support.js";
import { type Mismatch, mismatchesOf } from "../../discovery/matching/mismatches.js";
import { detailsOf, type ParticipantDetails } from "../../discovery/spdp/participant-details.js";
import type { ParticipantStatistics } from "../../endpoint/statistics.js";
import type { DomainParticipantQos, PartialQos, PublisherQos, SubscriberQos, TopicQos } from "../../qos/entity-qos.js";
import { copyQos } from "../../qos/resolve.js";
import { guidOf, PARTICIPANT_ENTITY } from "../../rtps/messages/guid.js";
import { checkDelivered, maxWaitOf } from "../infrastructure/close-options.js";
import { DefaultQos } from "../infrastructure/default-qos.js";
import { Entity } from "../infrastructure/entity.js";
import { STATUS_OF_EVENT } from "../infrastructure/status-events.js";
import type { StatusMask } from "../infrastructure/statuses.js";
import type * as listeners from "../listeners.js";
import { Publisher } from "../publication/publisher.js";
import { Subscriber } from "../subscription/subscriber.js";
import {
  type ParticipantBuiltinTopicData,
  participantData,
  type TopicBuiltinTopicData,
  topicData,
} from "../topic/builtin-data.js";
import { ContentFilteredTopic, MultiTopic } from "../topic/derived-topics.js";
import { findType, settledTypeMismatch } from "../topic/remote-types.js";
import type { Topic } from "../topic/topic.js";
import type { TopicDescription } from "../topic/topic-description.js";
import { TopicRegistry } from "../topic/topic-registry.js";
import { BuiltinSubscriber } from "./builtin-subscriber.js";
import { DiscoveredEntities } from "./discovered-entities.js";
import { type CloseResult, ParticipantClosing } from "./participant-closing.js";
import type { ParticipantRuntime } from "./participant-runtime.js";

/** A domain's number, from 0 to 232. Participants see only those of their own domain. */
export type DomainId_t = number;

/** What a participant needs of the DomainParticipantFactory that created it. */
interface Factory {
  readonly defaults: DefaultQos<"DomainParticipant">;
  readonly participants: Set<DomainParticipant>;
}

/** A program's membership of a domain. It creates topics, publishers and subscribers (DDS 1.4 §2.2.2.2.1). */
export class DomainParticipant extends Entity<listeners.DomainParticipantEvents, listeners.DomainParticipantListener> {
  /** @internal */
  readonly topics: TopicRegistry = new TopicRegistry(this);
  /** @internal */
  readonly discovered = new DiscoveredEntities(this);
  /** @internal */
  readonly builtins: BuiltinSubscriber = new BuiltinSubscriber(this);
  /** @internal */
  readonly publisherDefaults = new DefaultQos("Publisher");
  /** @internal */
  readonly subscriberDefaults = new DefaultQos("Subscriber");
  /** @internal */
  readonly guidPrefix: string;
  readonly #factory: Factory;
  readonly #runtime: ParticipantRuntime;
  readonly #domainId: DomainId_t;
  #qos: DomainParticipantQos;
  #closing: ParticipantClosing | undefined;

  /** @internal */
  constructor(factory: Factory, runtime: ParticipantRuntime, domainId: DomainId_t, qos: DomainParticipantQos) {
    super(runtime, undefined, "DomainParticipant");
    this.#factory = factory;
    this.#runtime = runtime;
    this.#domainId = domainId;
    this.#qos = qos;
    this.guidPrefix = runtime.rtps.prefix;
  }

  /** The participant's GUID, as 32 hexadecimal digits. Its endpoints' GUIDs share the first 24. Not in the standard. */
  get_guid(): string {
    this.checkExists();
    return guidOf(this.guidPrefix, PARTICIPANT_ENTITY);
  }

  /** Creates a publisher. `qos` is any part of its QoS, merged over the default (DDS 1.4 §2.2.2.2.1.1). */
  create_publisher(
    qos?: PartialQos<PublisherQos> | null,
    listener?: listeners.PublisherListener | null,
    mask?: StatusMask,
  ): Publisher {
    this.checkExists();
    return this.adopt(new Publisher(this, this.publisherDefaults.forNew(qos, "Publisher"), listener, mask));
  }

  /** Deletes a publisher, which must have no writers left (DDS 1.4 §2.2.2.2.1.2). */
  delete_publisher(publisher: Publisher): void {
    this.#deleteEmpty(publisher, Publisher);
  }

  /** Creates a subscriber. `qos` is any part of its QoS, merged over the default (DDS 1.4 §2.2.2.2.1.3). */
  create_subscriber(
    qos?: PartialQos<SubscriberQos> | null,
    listener?: listeners.SubscriberListener | null,
    mask?: StatusMask,
  ): Subscriber {
    this.checkExists();
    return this.adopt(new Subscriber(this, this.subscriberDefaults.forNew(qos, "Subscriber"), listener, mask));
  }

  /** Deletes a subscriber, which must have no readers left (DDS 1.4 §2.2.2.2.1.4). */
  delete_subscriber(subscriber: Subscriber): void {
    this.#deleteEmpty(subscriber, Subscriber);
  }

  /**
   * The subscriber of `DCPSParticipant`, `DCPSTopic`, `DCPSPublication` and `DCPSSubscription` (DDS 1.4 §2.2.2.2.1.13).
   */
  get_builtin_subscriber(): Subscriber {
    this.checkExists();
    return this.builtins.getSubscriber();
  }

  /** Registers a type under `name`, or under its own. `TypeSupport.register_type` calls this (DDS 1.4 §2.2.2.3.6.1). */
  register_type_support<T, Key>(type: TypeSupport<T, Key>, name?: string): void {
    this.checkExists();
    this.topics.registerType(type as TypeSupport, name);
  }

  /** Creates a topic. `type` is a TypeSupport, which it registers, or a registered name (DDS 1.4 §2.2.2.2.1.5). */
  create_topic<T = unknown, Key = Partial<T>>(
    topic_name: string,
    type: TypeSupport<T, Key> | string,
    qos?: PartialQos<TopicQos> | null,
    listener?: NoInfer<listeners.TopicListener<T, Key>> | null,
    mask?: StatusMask,
  ): Topic<T, Key> {
    this.checkExists();
    const untyped = listener as listeners.TopicListener;
    return this.topics.createTopic(topic_name, type as TypeSupport, qos, untyped, mask) as Topic<T, Key>;
  }

  /** Undoes one `create_topic` or `find_topic`. The last requires the topic to be unused (DDS 1.4 §2.2.2.2.1.6). */
  delete_topic<T, Key>(topic: Topic<T, Key>): void {
    this.topics.deleteTopic(topic as Topic);
  }

  /** Waits for a topic of that name, here or elsewhere. Undefined if time runs out (DDS 1.4 §2.2.2.2.1.11). */
  async find_topic<T = unknown, Key = Partial<T>>(
    topic_name: string,
    timeout: Duration_t = DURATION_INFINITE,
    signal?: AbortSignal,
  ): Promise<Topic<T, Key> | undefined> {
    this.checkEnabled();
    return (await this.topics.findTopic(topic_name, timeout, signal)) as Topic<T, Key> | undefined;
  }

  /**
   * The type that other participants use on a topic, preferably a writer's, so that no IDL is needed. It rejects with
   * TIMEOUT if none describes it in time, and with UNSUPPORTED if it is malformed or too large. Not in the standard.
   */
  async find_type<T = unknown, Key = Partial<T>>(
    topic_name: string,
    max_wait: Duration_t = DURATION_INFINITE,
    signal?: AbortSignal,
  ): Promise<TypeSupport<T, Key>> {
    this.checkEnabled();
    return (await findType(this, topic_name, max_wait, signal)) as TypeSupport<T, Key>;
  }

  /** This participant's Topic, ContentFilteredTopic or MultiTopic of that name, if any (DDS 1.4 §2.2.2.2.1.12). */
  lookup_topicdescription<T = unknown, Key = Partial<T>>(name: string): TopicDescription<T, Key> | undefined {
    this.checkExists();
    return this.topics.lookup(name) as TopicDescription<T, Key> | undefined;
  }

  /**
   * Creates a view of the samples of `related_topic` that pass a filter (DDS 1.4 §2.2.2.2.1.7). The filter is like
   * SQL's WHERE clause, and its `%0`, `%1` and so on stand for `expression_parameters`.
   */
  create_contentfilteredtopic<T, Key>(
    name: string,
    related_topic: Topic<T, Key>,
    filter_expression: string,
    expression_parameters: readonly string[] = [],
  ): ContentFilteredTopic<T, Key> {
    this.checkExists();
    const topic = this.topics.createFiltered(name, related_topic as Topic, filter_expression, expression_parameters);
    return topic as ContentFilteredTopic<T, Key>;
  }

  /** Deletes a ContentFilteredTopic, which must have no readers left (DDS 1.4 §2.2.2.2.1.8). */
  delete_contentfilteredtopic<T, Key>(topic: ContentFilteredTopic<T, Key>): void {
    this.checkExists();
    this.topics.deleteDerived(topic as ContentFilteredTopic, ContentFilteredTopic);
  }

  /** Creates a join of topics, with samples of `type`: `SELECT ... FROM a NATURAL JOIN b` (DDS 1.4 §2.2.2.2.1.9). */
  create_multitopic<T = unknown, Key = Partial<T>>(
    name: string,
    type: TypeSupport<T, Key> | string,
    subscription_expression: string,
    expression_parameters: readonly string[] = [],
  ): MultiTopic<T, Key> {
    this.checkExists();
    const topic = this.topics.createMulti(name, type as TypeSupport, subscription_expression, expression_parameters);
    return topic as MultiTopic<T, Key>;
  }

  /** Deletes a MultiTopic, which must have no readers left (DDS 1.4 §2.2.2.2.1.10). */
  delete_multitopic<T, Key>(topic: MultiTopic<T, Key>): void {
    this.checkExists();
    this.topics.deleteDerived(topic as MultiTopic, MultiTopic);
  }

  /** Deletes all of its publishers, subscribers and topics, with what they contain (DDS 1.4 §2.2.2.2.1.18). */
  delete_contained_entities(): void {
    this.checkExists();
    for (const child of this.children) if (child instanceof Subscriber) child.checkNoLoans();
    this.destroyChildren();
  }

  /** From now on, acts as if that participant did not exist. It cannot be undone (DDS 1.4 §2.2.2.2.1.14). */
  ignore_participant(handle: InstanceHandle_t): void {
    this.discovered.ignorePeer(handle);
  }

  /** From now on, matches none of the other participants' endpoints on that topic (DDS 1.4 §2.2.2.2.1.15). */
  ignore_topic(handle: InstanceHandle_t): void {
    this.discovered.ignoreTopic(handle, this.topics.topicWithHandle(handle)?.name);
  }

  /** From now on, acts as if that writer of another participant did not exist (DDS 1.4 §2.2.2.2.1.16). */
  ignore_publication(handle: InstanceHandle_t): void {
    this.discovered.ignoreWriter(handle);
  }

  /** From now on, acts as if that reader of another participant did not exist (DDS 1.4 §2.2.2.2.1.17). */
  ignore_subscription(handle: InstanceHandle_t): void {
    this.discovered.ignoreReader(handle);
  }

  /** The number of its domain (DDS 1.4 §2.2.2.2.1.26). */
  get_domain_id(): DomainId_t {
    this.checkExists();
    return this.#domainId;
  }

  /** Renews the leases of this participant's MANUAL_BY_PARTICIPANT writers (DDS 1.4 §2.2.2.2.1.19). */
  assert_liveliness(): void {
    this.checkEnabled();
    this.context.discovery.liveliness.assert(this.context.reactor.clock.now());
  }

  /** The handles of the other participants that it has found and does not ignore (DDS 1.4 §2.2.2.2.1.27). */
  get_discovered_participants(): InstanceHandle_t[] {
    this.checkEnabled();
    return this.discovered.peers.map(({ handle }) => handle);
  }

  /** The key and `user_data` of a discovered participant (DDS 1.4 §2.2.2.2.1.28). */
  get_discovered_participant_data(handle: InstanceHandle_t): ParticipantBuiltinTopicData {
    return participantData(this.discovered.requirePeer(handle));
  }

  /** The name, host, vendor and address of a discovered participant. Not in the standard. */
  get_discovered_participant_details(handle: InstanceHandle_t): ParticipantDetails {
    return detailsOf(this.discovered.requirePeer(handle));
  }

  /** Resolves once every participant found so far has announced the entities that it had then. Not in the standard. */
  async wait_for_discovery(max_wait: Duration_t = DURATION_INFINITE, signal?: AbortSignal): Promise<void> {
    await this.discovered.waitUntilCaughtUp(max_wait, signal);
  }

  /**
   * Why a writer from DCPSPublication and a reader from DCPSSubscription do not match, or `[]`. Not in the standard.
   */
  async explain_mismatch(publication: InstanceHandle_t, subscription: InstanceHandle_t): Promise<Mismatch[]> {
    const writer = this.discovered.requireEndpoint("writer", publication, "DCPSPublication");
    const reader = this.discovered.requireEndpoint("reader", subscription, "DCPSSubscription");
    return mismatchesOf(writer, reader, await settledTypeMismatch(this, writer, reader));
  }

  /** The handles of the other participants' topics, except those that it ignores (DDS 1.4 §2.2.2.2.1.29). */
  get_discovered_topics(): InstanceHandle_t[] {
    this.checkEnabled();
    return this.discovered.endpoints("topic").map(({ handle }) => handle);
  }

  /** The name, type name and QoS of a discovered topic (DDS 1.4 §2.2.2.2.1.30). */
  get_discovered_topic_data(handle: InstanceHandle_t): TopicBuiltinTopicData {
    return topicData(this.discovered.requireTopic(handle));
  }

  /** Whether the entity was created under this participant, at any depth, and still exists (DDS 1.4 §2.2.2.2.1.31). */
  contains_entity(handle: InstanceHandle_t): boolean {
    this.checkExists();
    return [...this.children].flatMap((child) => [child, ...child.children]).some((entity) => entity.handle === handle);
  }

  /** The time on the clock that gives samples their source timestamps (DDS 1.4 §2.2.2.2.1.32). */
  get_current_time(): Time_t {
    this.checkEnabled();
    return this.context.reactor.clock.timestamp();
  }

  /** The participant's counters. Not in the standard. */
  get_statistics(): ParticipantStatistics {
    this.checkExists();
    return { malformed: this.context.rtps.malformedMessages };
  }

  /** A copy of the whole QoS (DDS 1.4 §2.2.2.1.1.2). */
  get_qos(): DomainParticipantQos {
    this.checkExists();
    return copyQos(this.#qos);
  }

  /** Merges `qos` over the current QoS. If that fails, nothing changes (DDS 1.4 §2.2.2.1.1.1). */
  set_qos(qos: PartialQos<DomainParticipantQos>): void {
    const next = this.#factory.defaults.forChange(this, this.#qos, qos);
    if (!isDeepStrictEqual(next.network, this.#qos.network)) {
      const message = "network is fixed once the sockets are open. Give it to create_participant.";
      throw new DdsError(RETCODE_IMMUTABLE_POLICY, message);
    }
    this.#qos = next;
    if (this.isEnabled) this.context.discovery.announce(next);
  }

  /** The QoS over which `create_publisher` merges its argument (DDS 1.4 §2.2.2.2.1.21). */
  get_default_publisher_qos(): PublisherQos {
    this.checkExists();
    return this.publisherDefaults.get();
  }

  /** Merges `qos` over the default for new publishers. PUBLISHER_QOS_DEFAULT resets it (DDS 1.4 §2.2.2.2.1.20). */
  set_default_publisher_qos(qos: PartialQos<PublisherQos>): void {
    this.checkExists();
    this.publisherDefaults.set(qos);
  }

  /** The QoS over which `create_subscriber` merges its argument (DDS 1.4 §2.2.2.2.1.23). */
  get_default_subscriber_qos(): SubscriberQos {
    this.checkExists();
    return this.subscriberDefaults.get();
  }

  /** Merges `qos` over the default for new subscribers. SUBSCRIBER_QOS_DEFAULT resets it (DDS 1.4 §2.2.2.2.1.22). */
  set_default_subscriber_qos(qos: PartialQos<SubscriberQos>): void {
    this.checkExists();
    this.subscriberDefaults.set(qos);
  }

  /** The QoS over which `create_topic` merges its argument (DDS 1.4 §2.2.2.2.1.25). */
  get_default_topic_qos(): TopicQos {
    this.checkExists();
    return this.topics.defaults.get();
  }

  /** Merges `qos` over the default for new topics. TOPIC_QOS_DEFAULT resets it (DDS 1.4 §2.2.2.2.1.24). */
  set_default_topic_qos(qos: PartialQos<TopicQos>): void {
    this.checkExists();
    this.topics.defaults.set(qos);
  }

  /**
   * Lets producers and consumers finish, deletes every entity, waits up to `max_wait` (5 s) for acknowledgements, and
   * leaves the domain. It is safe to call twice, and inside a listener. Not in the standard.
   */
  async close(options?: { max_wait?: Duration_t } | null): Promise<CloseResult> {
    const maxWaitMs = maxWaitOf(options);
    const layers = [...this.context.drainables];
    for (const layer of layers) layer.noteCaller();
    this.#closing ??= new ParticipantClosing(this, this.#runtime, maxWaitMs);
    const owesReply = layers.some(({ lastReplies }) => lastReplies?.isOwedByCaller());
    return owesReply ? this.#closing.untilOnlyRepliesRemain() : this.#closing.done;
  }

  /** Closes at the end of an `await using`. That has no result, so undelivered samples make it reject with TIMEOUT. */
  async [Symbol.asyncDispose](): Promise<void> {
    const wasClosed = this.#closing !== undefined;
    const result = await this.close();
    if (!wasClosed) checkDelivered(result, "The participant");
  }

  /** @internal */
  override ownEvents(): readonly string[] {
    return ["error", ...Object.keys(STATUS_OF_EVENT)];
  }

  /** @internal */
  override onEnabled(): void {
    const { discovery, durabilityServices, reactor } = this.context;
    discovery.observers.add(() => reactor.soon(this.waiters.check));
    discovery.announce(this.#qos);
    durabilityServices.startSearch();
    this.builtins.subscriber?.enable();
  }

  /** @internal */
  override onDeleted(): void {
    this.builtins.subscriber?.destroy();
    this.#factory.participants.delete(this);
  }

  /** @internal */
  override autoenables(): boolean {
    return this.#qos.entity_factory.autoenable_created_entities;
  }

  /** @internal */
  override destroyChildren(): void {
    super.destroyChildren();
    for (const topic of this.topics.derived) topic.destroy();
  }

  #deleteEmpty(child: Entity, kind: typeof Publisher | typeof Subscriber): void {
    this.checkChild(child, kind);
    const isEmpty = child.children.size === 0;
    checkPrecondition(isEmpty, `The ${child.label} has endpoints. Call its delete_contained_entities first.`);
    child.destroy();
  }
}
