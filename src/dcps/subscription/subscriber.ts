import { checkPrecondition } from "../../base/checks.js";
import { SubscriberPresentation } from "../../endpoint/reader/subscriber-presentation.js";
import type { DataReaderQos, PartialQos, SubscriberQos, TopicQos } from "../../qos/entity-qos.js";
import { GROUP_PRESENTATION_QOS } from "../../qos/policies.js";
import { copyQos } from "../../qos/resolve.js";
import type { DomainParticipant } from "../domain/participant.js";
import { DefaultQos } from "../infrastructure/default-qos.js";
import { withTopicQos } from "../infrastructure/endpoint-qos.js";
import { Entity } from "../infrastructure/entity.js";
import { READER_EVENTS } from "../infrastructure/status-events.js";
import { DATA_AVAILABLE_STATUS, DATA_ON_READERS_STATUS, type StatusMask } from "../infrastructure/statuses.js";
import type { DataReaderListener, SubscriberEvents, SubscriberListener } from "../listeners.js";
import type * as builtin from "../topic/builtin-data.js";
import type { TopicDescription } from "../topic/topic-description.js";
import { DataReader } from "./data-reader.js";
import { masksOf, type States } from "./state-masks.js";

/** The samples of each built-in topic, by its name. */
export interface BuiltinTopics {
  DCPSParticipant: builtin.ParticipantBuiltinTopicData;
  DCPSTopic: builtin.TopicBuiltinTopicData;
  DCPSPublication: builtin.PublicationBuiltinTopicData;
  DCPSSubscription: builtin.SubscriptionBuiltinTopicData;
}

/**
 * Creates readers, and holds the policies that they share: partition, presentation and group data (DDS 1.4 §2.2.2.5.2).
 */
export class Subscriber extends Entity<SubscriberEvents, SubscriberListener> {
  /** @internal */
  readonly participant: DomainParticipant;
  /** @internal */
  readonly defaults = new DefaultQos("DataReader");
  /** @internal */
  qos: SubscriberQos;
  /** @internal */
  presentation: SubscriberPresentation | undefined;
  /** @internal Whether data has come since `on_data_on_readers` was last called. */
  hasUnnotifiedData = false;
  #accessDepth = 0;
  #isInCallback = false;

  /** @internal */
  constructor(
    participant: DomainParticipant,
    qos: SubscriberQos,
    listener?: SubscriberListener | null,
    mask?: StatusMask,
  ) {
    super(participant.context, participant, "Subscriber", listener, mask);
    this.participant = participant;
    this.qos = qos;
  }

  /** Creates a reader. `qos` is any part of its QoS, merged over this subscriber's default (DDS 1.4 §2.2.2.5.2.5). */
  create_datareader<T, Key>(
    topic: TopicDescription<T, Key>,
    qos?: PartialQos<DataReaderQos> | null,
    listener?: NoInfer<DataReaderListener<T, Key>> | null,
    mask?: StatusMask,
  ): DataReader<T, Key> {
    this.checkExists();
    this.participant.topics.checkOwn(topic as TopicDescription);
    return this.adopt(new DataReader(this, topic, qos, listener, mask));
  }

  /** Deletes a reader, which must have no conditions or loans left (DDS 1.4 §2.2.2.5.2.6). */
  delete_datareader<T, Key>(reader: DataReader<T, Key>): void {
    this.checkChild(reader, DataReader);
    checkPrecondition(
      reader.conditions.size === 0,
      `${reader.label} has conditions. Call its delete_contained_entities first.`,
    );
    reader.checkNoLoans();
    reader.destroy();
  }

  /** Deletes all of this subscriber's readers, with their conditions (DDS 1.4 §2.2.2.5.2.14). */
  delete_contained_entities(): void {
    this.checkExists();
    this.checkNoLoans();
    this.destroyChildren();
  }

  /** @internal */
  checkNoLoans(): void {
    for (const reader of this.#readers()) reader.checkNoLoans();
  }

  /** On the built-in subscriber, the reader of a built-in topic (DDS 1.4 §2.2.5). */
  lookup_datareader<Name extends keyof BuiltinTopics>(
    topic_name: Name,
  ): DataReader<BuiltinTopics[Name], { key: builtin.BuiltinTopicKey_t }> | undefined;
  /** One of this subscriber's readers of that topic, if it has any (DDS 1.4 §2.2.2.5.2.7). */
  lookup_datareader<T = unknown, Key = Partial<T>>(topic_name: string): DataReader<T, Key> | undefined;
  lookup_datareader(topic_name: string): unknown {
    this.checkExists();
    const known = this.#readers().find((reader) => reader.get_topicdescription().name === topic_name);
    return known ?? this.participant.builtins.createReader(this, topic_name);
  }

  /**
   * The readers that have samples in the given states (DDS 1.4 §2.2.2.5.2.10). Under GROUP scope with `ordered_access`
   * there is an entry for each sample, in order: read or take one sample from each.
   */
  get_datareaders(...states: States): DataReader[] {
    this.checkEnabled();
    const masks = masksOf(...states);
    if (this.limitAccess(Infinity) > 1) return this.#readers().filter((reader) => reader.impl?.selector.has(masks));
    return this.#readers()
      .flatMap((reader) => reader.impl?.selector.find(masks, Infinity).map(({ serial }) => ({ serial, reader })) ?? [])
      .sort((a, b) => a.serial - b.serial)
      .map(({ reader }) => reader);
  }

  /**
   * Calls `on_data_available` for each reader that has new data. It is for use in `on_data_on_readers`
   * (DDS 1.4 §2.2.2.5.2.11).
   */
  notify_datareaders(): void {
    this.checkEnabled();
    for (const reader of this.#readers()) {
      if (reader.isEnabled && reader.changes & DATA_AVAILABLE_STATUS) reader.notifier.callOnDataAvailable();
    }
  }

  /**
   * Under GROUP scope, samples may be read only between this and `end_access`, or in `on_data_on_readers`
   * (DDS 1.4 §2.2.2.5.2.8). Calls nest. Under the other scopes it does nothing.
   */
  begin_access(): void {
    this.checkEnabled();
    if (this.#hasGroupScope()) this.#accessDepth++;
  }

  /** Ends what `begin_access` began (DDS 1.4 §2.2.2.5.2.9). */
  end_access(): void {
    this.checkEnabled();
    if (!this.#hasGroupScope()) return;
    checkPrecondition(this.#accessDepth > 0, "No access is open. Call begin_access first.");
    this.#accessDepth--;
  }

  /** The participant that created it (DDS 1.4 §2.2.2.5.2.13). */
  get_participant(): DomainParticipant {
    this.checkExists();
    return this.participant;
  }

  /** A copy of the whole QoS (DDS 1.4 §2.2.2.5.2.4). */
  get_qos(): SubscriberQos {
    this.checkExists();
    return copyQos(this.qos);
  }

  /** Merges `qos` over the current QoS. If that fails, nothing changes (DDS 1.4 §2.2.2.5.2.3). */
  set_qos(qos: PartialQos<SubscriberQos>): void {
    this.qos = this.participant.subscriberDefaults.forChange(this, this.qos, qos);
    for (const reader of this.#readers()) reader.announce();
  }

  /** The QoS over which `create_datareader` merges its argument (DDS 1.4 §2.2.2.5.2.16). */
  get_default_datareader_qos(): DataReaderQos {
    this.checkExists();
    return this.defaults.get();
  }

  /** Merges `qos` over the default for new readers. DATAREADER_QOS_DEFAULT resets it (DDS 1.4 §2.2.2.5.2.15). */
  set_default_datareader_qos(qos: PartialQos<DataReaderQos>): void {
    this.checkExists();
    this.defaults.set(qos);
  }

  /** Returns `reader_qos` with the topic's value for each policy that both have (DDS 1.4 §2.2.2.5.2.17). */
  copy_from_topic_qos(reader_qos: PartialQos<DataReaderQos>, topic_qos: PartialQos<TopicQos>): DataReaderQos {
    this.checkExists();
    return withTopicQos(reader_qos, this.defaults, topic_qos);
  }

  /**
   * @internal Throws unless samples may be read now (DDS 1.4 §2.2.2.5.2.8), and returns how many of `max` one call may
   * give. Under GROUP scope with `ordered_access` that is one (DDS 1.4 §2.2.2.5.3.8).
   */
  limitAccess(max: number): number {
    if (!this.#hasGroupScope()) return max;
    const message = "Under GROUP presentation, read between begin_access and end_access, or in on_data_on_readers.";
    checkPrecondition(this.#accessDepth > 0 || this.#isInCallback, message);
    return this.qos.presentation.ordered_access ? Math.min(max, 1) : max;
  }

  /** @internal Returns whether there was a call to make. */
  callOnDataOnReaders(listening: Entity): boolean {
    if (!this.hasUnnotifiedData) return false;
    this.hasUnnotifiedData = false;
    this.changes &= ~DATA_ON_READERS_STATUS;
    this.#isInCallback = true;
    listening.call("data_on_readers", [this]);
    this.#isInCallback = false;
    return true;
  }

  /** @internal */
  override ownEvents(): readonly string[] {
    return ["data_on_readers", ...READER_EVENTS];
  }

  /** @internal */
  override onEnabled(): void {
    this.presentation = SubscriberPresentation.for(this.qos.presentation, this.context.reactor);
  }

  /** @internal */
  override autoenables(): boolean {
    return this.qos.entity_factory.autoenable_created_entities;
  }

  #hasGroupScope(): boolean {
    return this.qos.presentation.access_scope === GROUP_PRESENTATION_QOS;
  }

  #readers(): DataReader[] {
    return [...this.children].filter((child) => child instanceof DataReader);
  }
}
