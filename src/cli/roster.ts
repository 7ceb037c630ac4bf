import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import {
  ALIVE_INSTANCE_STATE,
  type BuiltinTopicKey_t,
  DdsError,
  type DomainParticipant,
  type InstanceHandle_t,
  type ParticipantBuiltinTopicData,
  type ParticipantDetails,
  type PublicationBuiltinTopicData,
  type SubscriptionBuiltinTopicData,
  seconds,
  type TopicBuiltinTopicData,
} from "../index.js";
import { say } from "./output.js";

type Known<Data> = Data & { readonly handle: InstanceHandle_t };
export type Writer = Known<PublicationBuiltinTopicData>;
export type Reader = Known<SubscriptionBuiltinTopicData>;
export type Endpoint = Writer | Reader;

/** How long a participant that has been heard may take to tell of its endpoints. */
const CATCH_UP_TIME = seconds(3);

/** The other participants of the domain and what they have, kept up to date from the built-in topics. */
export class Roster extends EventEmitter<{ change: [] }> {
  readonly writers = new Map<InstanceHandle_t, Writer>();
  readonly readers = new Map<InstanceHandle_t, Reader>();
  readonly topics = new Map<InstanceHandle_t, Known<TopicBuiltinTopicData>>();
  readonly participants = new Map<InstanceHandle_t, Known<ParticipantBuiltinTopicData>>();
  readonly #details = new Map<string, ParticipantDetails>();

  constructor(readonly participant: DomainParticipant) {
    super();
    this.#follow("DCPSParticipant", this.participants, ({ handle, key }) => {
      this.#details.set(String(key.value), participant.get_discovered_participant_details(handle));
    });
    this.#follow("DCPSTopic", this.topics);
    this.#follow("DCPSPublication", this.writers);
    this.#follow("DCPSSubscription", this.readers);
  }

  /** Also of a participant that has just left. */
  detailsOf(participantKey: BuiltinTopicKey_t): ParticipantDetails {
    return this.#details.get(String(participantKey.value)) as ParticipantDetails;
  }

  writersOf(topic: string): Writer[] {
    return [...this.writers.values()].filter(({ topic_name }) => topic_name === topic);
  }

  readersOf(topic: string): Reader[] {
    return [...this.readers.values()].filter(({ topic_name }) => topic_name === topic);
  }

  /** Every topic that is in use or announced, in the order of their names. */
  byTopic(): Map<string, TopicMembers> {
    const topics = new Map<string, TopicMembers>();
    const membersOf = (name: string, typeName: string) => {
      const members = topics.get(name) ?? { typeNames: new Set(), writers: [], readers: [] };
      topics.set(name, members);
      members.typeNames.add(typeName);
      return members;
    };
    for (const { name, type_name } of this.topics.values()) membersOf(name, type_name);
    for (const writer of this.writers.values()) membersOf(writer.topic_name, writer.type_name).writers.push(writer);
    for (const reader of this.readers.values()) membersOf(reader.topic_name, reader.type_name).readers.push(reader);
    return new Map([...topics].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  /** Gives participants `waitSeconds` to answer, and those that did the time to finish. */
  async settle(waitSeconds: number, stop: AbortSignal): Promise<void> {
    await sleep(waitSeconds * 1000, undefined, { signal: stop });
    await this.participant.wait_for_discovery(CATCH_UP_TIME, stop).catch((error) => {
      if (!(error instanceof DdsError)) throw error;
      say("a participant is in sight but does not answer, so some writers or readers may be missing.");
    });
  }

  /** Whether `condition` came true within `waitSeconds`. */
  async until(condition: () => unknown, waitSeconds: number, stop: AbortSignal): Promise<boolean> {
    const deadline = performance.now() + waitSeconds * 1000;
    const wake = waitSeconds < Infinity ? setTimeout(() => this.emit("change"), waitSeconds * 1000 + 2) : undefined;
    try {
      while (!condition() && performance.now() < deadline) await once(this, "change", { signal: stop });
    } finally {
      clearTimeout(wake);
    }
    return Boolean(condition());
  }

  #follow<Data>(topic: string, known: Map<InstanceHandle_t, Known<Data>>, onNew?: (entry: Known<Data>) => void): void {
    const reader = this.participant.get_builtin_subscriber().lookup_datareader<Data>(topic);
    const update = () => {
      for (const { data, info } of reader?.take() ?? []) {
        if (info.instance_state !== ALIVE_INSTANCE_STATE) known.delete(info.instance_handle);
        else if (data) {
          const entry = { ...data, handle: info.instance_handle };
          known.set(entry.handle, entry);
          onNew?.(entry);
        }
      }
      this.emit("change");
    };
    reader?.on("data_available", update);
    update();
  }
}

export interface TopicMembers {
  readonly typeNames: Set<string>;
  readonly writers: Writer[];
  readonly readers: Reader[];
}

/** A participant in a few words. The end of its GUID prefix tells apart those with one name. */
export function labelOf({ name, host, guid_prefix }: ParticipantDetails): string {
  return `${name || "unnamed"}${host && `@${host}`} [${guid_prefix.slice(-8)}]`;
}
