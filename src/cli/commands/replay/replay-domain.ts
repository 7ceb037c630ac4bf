import { isDeepStrictEqual } from "node:util";
import { opaqueTypeSupport } from "../../../cdr/opaque-type-support.js";
import { type DomainParticipant, seconds, type Topic, type TypeSupport } from "../../../index.js";
import type { DomainFlags } from "../../domain-options.js";
import { DomainSnapshot } from "../../domain-snapshot.js";
import { joinDomain } from "../../join-domain.js";
import { printMessage } from "../../output.js";
import type { WriterDescription } from "../../recording/format.js";
import { waitForDiscovery } from "../../wait-for-discovery.js";
import { closeParticipant } from "../../with-participant.js";

/** Long enough for the participants that are running to answer. */
const DISCOVERY_SECONDS = 1;
/** How long the samples that are already written may take to arrive, after Ctrl-C. */
const CLOSE_WAIT = seconds(1);

/** One participant, with the type that it has for each topic's name and each type's name. */
interface Member {
  readonly participant: DomainParticipant;
  readonly topics: Map<string, Topic>;
  readonly types: Map<string, TypeSupport>;
}

/** The participants of a replay. There is more than one only if the file has several types under one name. */
export class ReplayDomain {
  readonly #members: Member[] = [];
  readonly #unstoredTopics = new Set<string>();

  constructor(
    private readonly first: DomainParticipant,
    private readonly flags: DomainFlags,
    private readonly stop: AbortSignal,
  ) {}

  async discover(participant = this.first): Promise<Member> {
    const member = { participant, topics: new Map(), types: new Map() };
    this.#members.push(member);
    // Only closing the participant ends a write that is blocked by a full reader.
    this.stop.addEventListener("abort", () => participant.close({ max_wait: CLOSE_WAIT }));
    await waitForDiscovery(new DomainSnapshot(participant), DISCOVERY_SECONDS, this.stop);
    return member;
  }

  async topicFor(writer: WriterDescription): Promise<Topic> {
    const { topicName, typeName, isKeyed, qos, type = opaqueTypeSupport(typeName, isKeyed) } = writer;
    const fits = ({ topics, types }: Member) =>
      (topics.get(topicName)?.get_type_name() ?? typeName) === typeName &&
      isDeepStrictEqual((types.get(typeName) ?? type).model, type.model);
    const { participant, topics, types } = this.#members.find(fits) ?? (await this.#addParticipant());
    type.register_type(participant, typeName);
    types.set(typeName, type);
    const known = topics.get(topicName);
    if (known) return known;
    const topic = participant.create_topic(topicName, typeName, { topic_data: qos.topic_data });
    topic.on("inconsistent_topic", (_, { explanation }) => {
      // If the file has several types for the topic, these participants disagree with each other by design.
      if (this.#members.filter((member) => member.topics.has(topicName)).length === 1)
        printMessage(`${JSON.stringify(topicName)} cannot match: ${explanation}`);
    });
    topics.set(topicName, topic);
    return topic;
  }

  /** Says so once, however many writers and passes the topic has. */
  reportUnstored(topicName: string): void {
    if (this.#unstoredTopics.has(topicName)) return;
    this.#unstoredTopics.add(topicName);
    printMessage(`no durability service is running, so ${JSON.stringify(topicName)} is not stored.`);
  }

  /** Closes the participants that were added to the first. */
  async close(): Promise<void> {
    for (const { participant } of this.#members.slice(1)) await closeParticipant(participant);
  }

  async #addParticipant(): Promise<Member> {
    const { port: _port, advertise: _advertise, ...flags } = this.flags;
    return this.discover(await joinDomain(flags, "dcps replay", {}));
  }
}
