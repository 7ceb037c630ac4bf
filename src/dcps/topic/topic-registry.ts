import { isDeepStrictEqual } from "node:util";
import { checkArgument, checkName, checkPrecondition } from "../../base/checks.js";
import type { InstanceHandle_t } from "../../base/handles.js";
import { inTime } from "../../base/in-time.js";
import type { Duration_t } from "../../base/time.js";
import type { TypeSupport } from "../../cdr/type-support.js";
import { type Endpoint, hasRole } from "../../discovery/endpoint.js";
import { compileFilter, compileJoin } from "../../filter/index.js";
import type { DomainParticipant } from "../domain/participant.js";
import { DefaultQos, type QosArgument } from "../infrastructure/default-qos.js";
import type { StatusMask } from "../infrastructure/statuses.js";
import type { TopicListener } from "../listeners.js";
import { ContentFilteredTopic, DerivedTopic, MultiTopic } from "./derived-topics.js";
import { Topic } from "./topic.js";
import { TopicDescription } from "./topic-description.js";

/** One participant's registered types, its topic descriptions, which share one name space, and its peers' topics. */
export class TopicRegistry {
  readonly defaults = new DefaultQos("Topic");
  readonly #types = new Map<string, TypeSupport>();
  readonly #descriptions = new Map<string, TopicDescription>();
  /** The topics that other participants have announced, by name. */
  readonly #remote = new Map<string, Set<Endpoint<"topic">>>();

  constructor(private readonly participant: DomainParticipant) {}

  /** Returns the name that the type is registered under. */
  registerType(type: TypeSupport, name?: string | null): string {
    checkArgument(type?.codec, "The type", type, "a TypeSupport from generated code, or the name of a registered type");
    const typeName = name === "" ? type.get_type_name() : (name ?? type.get_type_name());
    checkName(typeName, "The type's name");
    const known = this.#types.get(typeName) ?? type;
    const message = `Another type is registered as "${typeName}". Register this one under a different name.`;
    checkPrecondition(known === type || isDeepStrictEqual(known.model, type.model), message);
    if (this.isRegistered(typeName)) return typeName;
    this.#types.set(typeName, type);
    for (const topic of this.#descriptions.values()) {
      if (topic instanceof Topic && topic.typeName === typeName) topic.onTypeRegistered();
    }
    return typeName;
  }

  /** Frees the name of the topic's type, which the topic keeps. A tool meets many types that have one name. */
  releaseTypeName({ type, typeName }: Topic): void {
    if (this.#types.get(typeName) === type) this.#types.delete(typeName);
  }

  isRegistered(typeName: string): boolean {
    return this.#types.has(typeName);
  }

  typeNamed(name: string): TypeSupport {
    const type = this.#types.get(name);
    checkPrecondition(type, `No type is registered as ${JSON.stringify(name)}. Call register_type on its TypeSupport.`);
    return type;
  }

  lookup(name: string): TopicDescription | undefined {
    return this.#descriptions.get(name);
  }

  topicNamed(name: string): Topic | undefined {
    const description = this.lookup(name);
    return description instanceof Topic ? description : undefined;
  }

  topicWithHandle(handle: InstanceHandle_t): Topic | undefined {
    return [...this.#descriptions.values()]
      .filter((each) => each instanceof Topic)
      .find((topic) => topic.handle === handle);
  }

  /** Creating a Topic again, with the same type and QoS, returns the same one with one more reference. */
  createTopic(
    name: string,
    type: string | TypeSupport,
    qos: QosArgument<"Topic">,
    listener?: TopicListener | null,
    mask?: StatusMask,
  ): Topic {
    checkName(name, "The topic's name");
    const resolved = this.defaults.forNew(qos, `Topic ${JSON.stringify(name)}`);
    const typeName = this.#typeNameOf(type);
    const known = this.topicNamed(name);
    if (!known) {
      this.#checkFree(name);
      return this.#add(new Topic(this.participant, name, typeName, resolved, listener, mask));
    }
    const isSame = known.typeName === typeName && isDeepStrictEqual(known.qos, resolved);
    checkPrecondition(isSame, `${known.label} exists with another type or QoS. Use that topic, or another name.`);
    if (listener) known.set_listener(listener, mask);
    known.references++;
    return known;
  }

  async findTopic(name: string, maxWait: Duration_t, signal?: AbortSignal): Promise<Topic | undefined> {
    const { participant } = this;
    checkName(name, "The topic's name");
    const remote = () => (this.lookup(name) ? undefined : [...(this.#remote.get(name) ?? [])][0]?.data);
    const until = () => Boolean(this.topicNamed(name)?.isEnabled || remote());
    const explain = () => `topic ${name}`;
    await inTime(participant.waiters.wait(participant.context.reactor.clock, { until, maxWait, signal, explain }));
    participant.checkEnabled();
    const [known, found] = [this.topicNamed(name), remote()];
    if (!known?.isEnabled) return found && this.#add(new Topic(participant, name, found.typeName, found.qos));
    known.references++;
    return known;
  }

  deleteTopic(topic: Topic): void {
    this.participant.checkChild(topic, Topic);
    if (topic.references === 1) checkUnused(topic);
    if (--topic.references === 0) topic.destroy();
  }

  createFiltered(
    name: string,
    related: Topic,
    expression: string,
    parameters: readonly string[],
  ): ContentFilteredTopic {
    this.#checkFree(name);
    checkArgument(related instanceof Topic, "The related topic", related, "a Topic");
    this.checkOwn(related);
    const topic = new ContentFilteredTopic(name, related, compileFilter(related.type.model, expression, parameters));
    this.#descriptions.set(name, topic);
    return topic;
  }

  createMulti(name: string, type: string | TypeSupport, expression: string, parameters: readonly string[]): MultiTopic {
    this.#checkFree(name);
    const typeName = this.#typeNameOf(type);
    const plan = compileJoin(
      this.typeNamed(typeName).model,
      expression,
      parameters,
      (part) => this.topicNamed(part)?.type.model,
    );
    const parts = plan.topics.flatMap((part) => this.topicNamed(part) ?? []);
    const topic = new MultiTopic(this.participant, name, typeName, parts, plan);
    this.#descriptions.set(name, topic);
    return topic;
  }

  deleteDerived(topic: DerivedTopic, kind: typeof ContentFilteredTopic | typeof MultiTopic): void {
    checkArgument(topic instanceof kind, "The topic to delete", topic, `a ${kind.name}`);
    this.checkOwn(topic);
    checkUnused(topic);
    topic.destroy();
  }

  get derived(): DerivedTopic[] {
    return [...this.#descriptions.values()].filter((description) => description instanceof DerivedTopic);
  }

  /** Throws unless the description exists and belongs to this participant. */
  checkOwn(description: TopicDescription): void {
    checkArgument(description instanceof TopicDescription, "The topic", description, "what create_topic returned");
    description.checkExists();
    const message = `Topic ${JSON.stringify(description.name)} belongs to another participant. Create it on this one too.`;
    checkPrecondition(description.participant === this.participant, message);
  }

  forget({ name }: { readonly name: string }): void {
    this.#descriptions.delete(name);
  }

  onEnabled(topic: Topic): void {
    for (const remote of this.#remote.get(topic.name) ?? []) topic.compareWith(remote);
    this.participant.context.reactor.soon(this.participant.waiters.check);
  }

  onDiscovered(endpoint: Endpoint): void {
    this.participant.context.reactor.soon(this.participant.waiters.check);
    if (!hasRole(endpoint, "topic")) return;
    const { topicName } = endpoint.data;
    this.#remote.set(topicName, (this.#remote.get(topicName) ?? new Set<Endpoint<"topic">>()).add(endpoint));
    this.topicNamed(topicName)?.compareWith(endpoint);
  }

  onGone(endpoint: Endpoint): void {
    const topics = this.#remote.get(endpoint.data.topicName);
    if (hasRole(endpoint, "topic") && topics?.delete(endpoint) && topics.size === 0)
      this.#remote.delete(endpoint.data.topicName);
  }

  #typeNameOf(type: string | TypeSupport): string {
    if (typeof type !== "string") return this.registerType(type);
    this.typeNamed(type);
    return type;
  }

  #checkFree(name: string): void {
    checkName(name, "The topic's name");
    checkPrecondition(
      !this.lookup(name),
      `The name ${JSON.stringify(name)} is taken in this participant. Use another.`,
    );
  }

  #add(topic: Topic): Topic {
    this.#descriptions.set(topic.name, topic);
    return this.participant.adopt(topic);
  }
}

function checkUnused({ name, users }: TopicDescription): void {
  const [user] = users;
  checkPrecondition(!user, `Topic ${JSON.stringify(name)} is in use. Delete its ${user?.label} first.`);
}
