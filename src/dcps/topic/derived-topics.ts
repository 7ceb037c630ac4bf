import { DdsError, RETCODE_ALREADY_DELETED } from "../../base/errors.js";
import type { TypeSupport } from "../../cdr/type-support.js";
import type { ReaderInput } from "../../endpoint/reader/data-reader-impl.js";
import type { Filter, JoinPlan } from "../../filter/index.js";
import type { DomainParticipant } from "../domain/participant.js";
import type { Topic } from "./topic.js";
import { TopicDescription, type TopicUser } from "./topic-description.js";

type Expression = Pick<Filter, "parameters" | "setParameters">;

/** What ContentFilteredTopic and MultiTopic share: each is built on Topics, by an expression with parameters. */
export abstract class DerivedTopic<T = unknown, Key = Partial<T>> extends TopicDescription<T, Key> {
  /** @internal */
  readonly participant: DomainParticipant;
  /** @internal */
  readonly name: string;
  /** @internal */
  readonly label: string;
  /** @internal */
  readonly typeName: string;
  /** @internal */
  readonly type: TypeSupport<T, Key>;
  /** @internal */
  readonly users = new Set<TopicUser>();
  /** @internal */
  readonly parts: readonly Topic[];
  readonly #expression: Expression;
  #isDeleted = false;

  /** @internal */
  constructor(
    kind: string,
    participant: DomainParticipant,
    name: string,
    typeName: string,
    parts: readonly Topic[],
    expression: Expression,
  ) {
    super();
    this.participant = participant;
    this.name = name;
    this.label = `${kind} ${JSON.stringify(name)}`;
    this.typeName = typeName;
    this.type = participant.topics.typeNamed(typeName) as TypeSupport<T, Key>;
    this.parts = parts;
    this.#expression = expression;
    for (const part of parts) part.users.add(this);
  }

  /** The values of `%0`, `%1` and so on (DDS 1.4 §2.2.2.3.3.3, §2.2.2.3.4.2). */
  get_expression_parameters(): string[] {
    this.checkExists();
    return [...this.#expression.parameters];
  }

  /**
   * Replaces the values of `%0`, `%1` and so on, for the samples that arrive from now on (DDS 1.4 §2.2.2.3.3.4,
   * DDS 1.4 §2.2.2.3.4.3).
   */
  set_expression_parameters(parameters: readonly string[]): void {
    this.checkExists();
    this.#expression.setParameters(parameters);
    if (this.relatedTopic) this.announce();
  }

  /** @internal */
  announce(): void {
    for (const user of this.users) user.announce?.();
  }

  /** @internal */
  checkExists(): void {
    if (this.#isDeleted)
      throw new DdsError(RETCODE_ALREADY_DELETED, `${this.label} has been deleted. Create a new one.`);
  }

  /** @internal */
  destroy(): void {
    this.#isDeleted = true;
    for (const part of this.parts) part.users.delete(this);
    this.participant.topics.forget(this);
  }
}

/** The samples of a Topic that pass a filter (DDS 1.4 §2.2.2.3.3). */
export class ContentFilteredTopic<T = unknown, Key = Partial<T>> extends DerivedTopic<T, Key> {
  /** @internal */
  readonly relatedTopic: Topic<T, Key>;
  /** @internal */
  readonly filter: Filter;
  /** @internal */
  readonly input: ReaderInput;

  /** @internal */
  constructor(name: string, related: Topic<T, Key>, filter: Filter) {
    super("ContentFilteredTopic", related.participant, name, related.typeName, [related as Topic], filter);
    this.relatedTopic = related;
    this.filter = filter;
    this.input = { kind: "topic", topic: related as Topic, filter };
  }

  /** The filter, as it was given (DDS 1.4 §2.2.2.3.3.2). */
  get_filter_expression(): string {
    this.checkExists();
    return this.filter.expression;
  }

  /** The Topic that it filters (DDS 1.4 §2.2.2.3.3.1). */
  get_related_topic(): Topic<T, Key> {
    this.checkExists();
    return this.relatedTopic;
  }
}

/** Samples that are made by joining several Topics (DDS 1.4 §2.2.2.3.4). */
export class MultiTopic<T = unknown, Key = Partial<T>> extends DerivedTopic<T, Key> {
  /** @internal */
  readonly relatedTopic = undefined;
  /** @internal */
  readonly plan: JoinPlan;
  /** @internal */
  readonly input: ReaderInput;

  /** @internal */
  constructor(participant: DomainParticipant, name: string, typeName: string, parts: readonly Topic[], plan: JoinPlan) {
    super("MultiTopic", participant, name, typeName, parts, plan);
    this.plan = plan;
    this.input = { kind: "join", parts, plan };
  }

  /** The SELECT statement, as it was given (DDS 1.4 §2.2.2.3.4.1). */
  get_subscription_expression(): string {
    this.checkExists();
    return this.plan.expression;
  }
}
