import { BoundedMap, DiscoveryView, type EndpointInfo } from "../../dcps/extension.js";
import { type DataReader, type DomainParticipant, KEEP_ALL_HISTORY_QOS } from "../../index.js";
import { rosQos } from "../profiles.js";
import { hasUserDataKey, userDataWithHash } from "../user-data.js";
import { GRAPH_TOPIC, graphType, graphTypeHash, type NodeEntities, type ParticipantEntities } from "./graph-type.js";

/** The key in the USER_DATA of the writer that a `dcps` node has for Humble's readers alone. */
export const HUMBLE_WRITER_KEY = "gidsize";

const LOST_PARTICIPANTS_REMEMBERED = 256;

/** Keeps what each other participant last wrote on `ros_discovery_info`. */
export class GraphReader {
  readonly #view: DiscoveryView;
  /** By GUID prefix. */
  readonly #messages = new Map<string, ParticipantEntities>();
  /** A participant that returns after its lease ran out does not repeat a message that had arrived. */
  readonly #lost = new BoundedMap<string, ParticipantEntities>(LOST_PARTICIPANTS_REMEMBERED);
  #endpoints: readonly EndpointInfo[] = [];

  /** `onChange` is called after each message, and each change that discovery finds. */
  constructor(
    participant: DomainParticipant,
    private readonly onChange: () => void,
  ) {
    this.#view = new DiscoveryView(participant);
    this.#view.restrictMatches(
      GRAPH_TOPIC,
      "reader",
      (_, writer) => !writer.isLocal && !hasUserDataKey(writer.userData, HUMBLE_WRITER_KEY),
    );
    const qos = {
      ...rosQos("transient_local"),
      history: { kind: KEEP_ALL_HISTORY_QOS },
      user_data: userDataWithHash(graphTypeHash()),
    } as const;
    const topic = participant.create_topic(GRAPH_TOPIC, graphType());
    participant
      .create_subscriber()
      .create_datareader(topic, qos, { on_data_available: (reader) => this.#take(reader) });
    this.#followEndpoints();
    this.#view.onChange(() => {
      this.#followEndpoints();
      onChange();
    });
  }

  /** The other participants' writers and readers of the graph. */
  get endpoints(): readonly EndpointInfo[] {
    return this.#endpoints;
  }

  /** The last message of each participant, by its GUID prefix. */
  get messages(): ReadonlyMap<string, ParticipantEntities> {
    return this.#messages;
  }

  get nodes(): NodeEntities[] {
    return [...this.#messages.values()].flatMap(({ nodes }) => nodes);
  }

  /** Whether each participant that was found to take part in the graph has told of its nodes. */
  get isComplete(): boolean {
    const isOfNode = ({ role, isObserver, userData }: EndpointInfo) =>
      role === "writer" || (!isObserver && hasUserDataKey(userData, "typehash"));
    return this.#endpoints.filter(isOfNode).every(({ prefix }) => this.#messages.has(prefix));
  }

  #take(reader: DataReader<ParticipantEntities>): void {
    this.#followEndpoints();
    for (const { data, info } of reader.take()) {
      const writer = this.#endpoints.find(({ handle }) => handle === info.publication_handle);
      if (data && writer) this.#messages.set(writer.prefix, data);
    }
    this.onChange();
  }

  #followEndpoints(): void {
    this.#endpoints = this.#view.remoteEndpointsOn(GRAPH_TOPIC);
    const present = new Set(this.#endpoints.filter(({ role }) => role === "writer").map(({ prefix }) => prefix));
    for (const prefix of present) move(prefix, this.#lost, this.#messages);
    for (const prefix of this.#messages.keys()) if (!present.has(prefix)) move(prefix, this.#messages, this.#lost);
  }
}

function move<Value>(key: string, from: Map<string, Value>, to: Map<string, Value>): void {
  const value = from.get(key);
  if (from.delete(key)) to.set(key, value as Value);
}
