import { BoundedMap } from "../../base/collections/bounded-map.js";
import type { TypeSupport } from "../../cdr/type-support.js";
import type { Endpoint } from "../../discovery/endpoint.js";
import { topicMismatch } from "../../discovery/matching/type-matching.js";
import { isObserver } from "../../discovery/observers.js";
import type { ParticipantProxy } from "../../discovery/spdp/participant-proxy.js";
import { localEndpoint } from "../../endpoint/context.js";
import type { ReaderInput } from "../../endpoint/reader/data-reader-impl.js";
import type { PartialQos, TopicQos } from "../../qos/entity-qos.js";
import { copyQos } from "../../qos/resolve.js";
import { EntityKind } from "../../rtps/messages/guid.js";
import { type LocalType, localTypeOf } from "../../xtypes/local-type.js";
import { idsOf } from "../../xtypes/type-information.js";
import type { DomainParticipant } from "../domain/participant.js";
import { Entity } from "../infrastructure/entity.js";
import { noCount, PlainStatus } from "../infrastructure/plain-status.js";
import type { InconsistentTopicStatus, StatusMask } from "../infrastructure/statuses.js";
import type { TopicEvents, TopicListener } from "../listeners.js";
import { TOPIC_BRAND, type TopicDescription, type TopicUser } from "./topic-description.js";

const CAUSES_REMEMBERED_PER_PEER = 64;

/** A name and a type, which a writer and a reader must share in order to match (DDS 1.4 §2.2.2.3.2). */
export class Topic<T = unknown, Key = Partial<T>>
  extends Entity<TopicEvents<T, Key>, TopicListener<T, Key>>
  implements TopicDescription<T, Key>
{
  /** Exists in types only, so that writers and readers take their type from the topic. */
  declare readonly sample_type?: { readonly data: T; readonly key: Key };
  /** @internal */
  readonly participant: DomainParticipant;
  /** @internal */
  readonly name: string;
  /** @internal */
  readonly typeName: string;
  /** @internal */
  readonly relatedTopic: Topic<T, Key> = this;
  /** @internal */
  readonly [TOPIC_BRAND] = true;
  /** @internal */
  readonly input: ReaderInput = { kind: "topic", topic: this as Topic };
  /** @internal */
  readonly users = new Set<TopicUser>();
  /**
   * @internal Each call of `create_topic` or `find_topic` needs a `delete_topic` of its own (DDS 1.4 §2.2.2.2.1.11).
   */
  references = 1;
  /** @internal */
  qos: TopicQos;
  readonly #inconsistent = new PlainStatus(this, "inconsistent_topic", { ...noCount(), explanation: "" });
  /** The types of each participant that were counted as inconsistent. */
  readonly #causes = new WeakMap<ParticipantProxy, BoundedMap<string, true>>();
  #endpoint: Endpoint<"topic"> | undefined;
  #type: TypeSupport<T, Key> | undefined;

  /** @internal */
  constructor(
    participant: DomainParticipant,
    name: string,
    typeName: string,
    qos: TopicQos,
    listener?: TopicListener<T, Key> | null,
    mask?: StatusMask,
  ) {
    super(participant.context, participant, `Topic ${JSON.stringify(name)}`, listener, mask);
    this.participant = participant;
    this.name = name;
    this.typeName = typeName;
    this.qos = qos;
  }

  /** @internal Looked up on first use: `find_topic` can give a topic whose type is not registered yet. */
  get type(): TypeSupport<T, Key> {
    return this.requireType();
  }

  /** @internal Throws if the type is not registered. */
  requireType(): TypeSupport<T, Key> {
    this.#type ??= this.participant.topics.typeNamed(this.typeName) as TypeSupport<T, Key>;
    return this.#type;
  }

  /** @internal */
  get localType(): LocalType | undefined {
    const hasType = this.#type !== undefined || this.participant.topics.isRegistered(this.typeName);
    return hasType && !this.type.codec.matchesByName ? localTypeOf(this.type as TypeSupport) : undefined;
  }

  /** The topic's name (DDS 1.4 §2.2.2.3.1.3). */
  get_name(): string {
    this.checkExists();
    return this.name;
  }

  /** The name that its type is registered under (DDS 1.4 §2.2.2.3.1.2). */
  get_type_name(): string {
    this.checkExists();
    return this.typeName;
  }

  /** The participant that created it (DDS 1.4 §2.2.2.3.1.1). */
  get_participant(): DomainParticipant {
    this.checkExists();
    return this.participant;
  }

  /** A copy of the whole QoS (DDS 1.4 §2.2.2.1.1.2). */
  get_qos(): TopicQos {
    this.checkExists();
    return copyQos(this.qos);
  }

  /** Merges `qos` over the current QoS. If that fails, nothing changes (DDS 1.4 §2.2.2.1.1.1). */
  set_qos(qos: PartialQos<TopicQos>): void {
    this.qos = this.participant.topics.defaults.forChange(this, this.qos, qos);
    if (this.#endpoint) {
      this.#endpoint.data = { ...this.#endpoint.data, qos: this.qos };
      this.context.discovery.announceEndpoint(this.#endpoint);
    }
    for (const user of this.users) user.announce?.();
  }

  /** Reads and resets the status of others that use this name with another type (DDS 1.4 §2.2.2.3.2.1). */
  get_inconsistent_topic_status(): InconsistentTopicStatus {
    return this.#inconsistent.take();
  }

  /** @internal */
  override ownEvents(): readonly string[] {
    return ["inconsistent_topic"];
  }

  /** @internal */
  override onEnabled(): void {
    this.#endpoint = localEndpoint(this, "topic", EntityKind.TOPIC, this, this.qos);
    this.context.discovery.announceEndpoint(this.#endpoint);
    this.participant.topics.onEnabled(this as Topic);
  }

  /** @internal */
  override onDeleted(): void {
    this.participant.topics.forget(this);
    if (this.#endpoint) this.context.discovery.disposeEndpoint(this.#endpoint);
  }

  /** @internal A topic from `find_topic` has no hash to announce until its type is registered. */
  onTypeRegistered(): void {
    const { localType } = this;
    if (!this.#endpoint || !localType) return;
    this.#endpoint.data = { ...this.#endpoint.data, localType, typeIds: idsOf(localType.objects) };
    this.context.discovery.announceEndpoint(this.#endpoint);
    this.participant.topics.onEnabled(this as Topic);
  }

  /**
   * @internal Raises INCONSISTENT_TOPIC if a discovered topic of the same name has a type that does not fit
   * (DDS 1.4 §2.2.4.1).
   */
  compareWith(remote: Endpoint): void {
    const mismatch = this.#endpoint && topicMismatch(remote, this.#endpoint, this.context.discovery.types);
    if (typeof mismatch === "string") this.onInconsistent(remote, mismatch);
  }

  /** @internal Counts each type of each participant once, however many of its endpoints have it. */
  onInconsistent({ peer, data }: Endpoint, explanation: string): void {
    if (isObserver(data)) return;
    const causes = this.#causes.get(peer) ?? new BoundedMap<string, true>(CAUSES_REMEMBERED_PER_PEER);
    const cause = data.typeIds?.minimal ?? data.typeName;
    if (causes.has(cause)) return;
    this.#causes.set(peer, causes.set(cause, true));
    this.#inconsistent.update({ total_count: 1 }, { explanation });
  }
}
