import { EventEmitter, once } from "node:events";
import { BoundedMap } from "../base/collections/bounded-map.js";
import type { Endpoint as DiscoveredEndpoint } from "../discovery/endpoint.js";
import { type UnacknowledgedMatch, unacknowledgedMatchesOf } from "../discovery/matching/unacknowledged-matches.js";
import { isObserver } from "../discovery/observers.js";
import type { Role } from "../discovery/sedp/endpoint-data.js";
import type { RemoteParticipantProxy } from "../discovery/spdp/participant-proxy.js";
import { outlivesWriter } from "../endpoint/transient/service-protocol.js";
import {
  ALIVE_INSTANCE_STATE,
  type BuiltinTopicKey_t,
  type DomainParticipant,
  type InstanceHandle_t,
  type ParticipantBuiltinTopicData,
  type PublicationBuiltinTopicData,
  type SubscriptionBuiltinTopicData,
  type TopicBuiltinTopicData,
} from "../index.js";
import { GRAPH_TOPIC } from "../ros/graph/graph-type.js";
import { infoOf, type ParticipantInfo } from "./participant-info.js";
import { RosGraph } from "./ros/ros-graph.js";

type WithHandle<Data> = Data & { readonly handle: InstanceHandle_t };
/** `discovered` has what the built-in topics leave out, such as the vendor and whether the endpoint is an observer. */
type SnapshotEndpoint<Data, R extends Role> = WithHandle<Data> & { readonly discovered: DiscoveredEndpoint<R> };
export type Writer = SnapshotEndpoint<PublicationBuiltinTopicData, "writer">;
export type Reader = SnapshotEndpoint<SubscriptionBuiltinTopicData, "reader">;
export type Endpoint = Writer | Reader;
type Participant = WithHandle<ParticipantBuiltinTopicData> & { readonly peer: RemoteParticipantProxy };

const MAX_REMOVED_PARTICIPANTS = 1024;

interface SnapshotEvents {
  change: [];
  /** A participant has joined, or is gone. */
  peer: [peer: RemoteParticipantProxy, isPresent: boolean];
  /** A writer, reader or topic has been created, or is gone. */
  endpoint: [endpoint: DiscoveredEndpoint, isPresent: boolean];
}

/** The other participants of the domain and their entities, kept up to date from the built-in topics. */
export class DomainSnapshot extends EventEmitter<SnapshotEvents> {
  readonly writers = new Map<InstanceHandle_t, Writer>();
  /** The readers of applications. */
  readonly readers = new Map<InstanceHandle_t, Reader>();
  /** The readers of tools that only watch. */
  readonly observers = new Map<InstanceHandle_t, Reader>();
  readonly topics = new Map<InstanceHandle_t, SnapshotEndpoint<TopicBuiltinTopicData, "topic">>();
  readonly participants = new Map<InstanceHandle_t, Participant>();
  /** It is empty unless `readsRosGraph` was given, since that takes a reader. */
  readonly rosGraph: RosGraph;
  readonly #details = new Map<string, ParticipantInfo>();
  readonly #removed = new BoundedMap<string, ParticipantInfo>(MAX_REMOVED_PARTICIPANTS);

  constructor(
    readonly participant: DomainParticipant,
    { readsRosGraph = false } = {},
  ) {
    super();
    const emitChange = () => this.emit("change");
    this.rosGraph = new RosGraph(participant, emitChange);
    if (readsRosGraph) this.on("change", this.#openRosGraph);
    this.#follow<ParticipantBuiltinTopicData>("DCPSParticipant", (handle, data) => this.#onParticipant(handle, data));
    this.#followEndpoints("DCPSTopic", "topic", this.topics);
    this.#followEndpoints("DCPSPublication", "writer", this.writers);
    this.#followEndpoints("DCPSSubscription", "reader", this.readers, this.observers);
    // No built-in topic tells of problems and unacknowledged matches.
    const { discovery, reactor } = participant.context;
    discovery.observers.add(() => reactor.soon(emitChange));
  }

  /** This works for a participant that has just left too, so that a message can still name it. */
  detailsOf(participantKey: BuiltinTopicKey_t): ParticipantInfo {
    const key = String(participantKey.value);
    return (this.#details.get(key) ?? this.#removed.get(key)) as ParticipantInfo;
  }

  writersOf(topic: string): Writer[] {
    return [...this.writers.values()].filter(({ topic_name }) => topic_name === topic);
  }

  readersOf(topic: string): Reader[] {
    return [...this.readers.values()].filter(({ topic_name }) => topic_name === topic);
  }

  /** The writers, and then the readers of applications. */
  endpointsOf(topic: string): Endpoint[] {
    return [...this.writersOf(topic), ...this.readersOf(topic)];
  }

  observersOf(topic: string): Reader[] {
    return [...this.observers.values()].filter(({ topic_name }) => topic_name === topic);
  }

  /** The matches in which, by the word of one side, the other has never answered. */
  get unacknowledgedMatches(): UnacknowledgedMatch[] {
    return this.participant.context.discovery.peers.all.flatMap(unacknowledgedMatchesOf);
  }

  /** Every topic that is in use or announced, in the order of their names. */
  byTopic(): Map<string, TopicMembers> {
    const topics = new Map<string, TopicMembers>();
    const membersOf = ({ data }: DiscoveredEndpoint) => {
      const members = topics.get(data.topicName) ?? { typeNames: new Set(), writers: [], readers: [], observers: [] };
      topics.set(data.topicName, members);
      if (!isObserver(data) || members.typeNames.size === 0) members.typeNames.add(data.typeName);
      return members;
    };
    // The order of these loops is the order of `typeNames`.
    for (const writer of this.writers.values()) if (outlivesWriter(writer)) membersOf(writer.discovered);
    for (const writer of this.writers.values()) membersOf(writer.discovered).writers.push(writer);
    for (const reader of this.readers.values()) membersOf(reader.discovered).readers.push(reader);
    for (const { discovered } of this.topics.values()) if (!isObserver(discovered.data)) membersOf(discovered);
    for (const { discovered } of this.topics.values()) membersOf(discovered);
    for (const observer of this.observers.values()) membersOf(observer.discovered).observers.push(observer);
    return new Map([...topics].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  /** Waits until `condition` holds, and tells whether it did within `waitSeconds`. */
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

  /** A domain with no ROS 2 in it gets no reader. */
  readonly #openRosGraph = () => {
    if (this.endpointsOf(GRAPH_TOPIC).length === 0) return;
    this.off("change", this.#openRosGraph);
    this.rosGraph.open();
  };

  #onParticipant(handle: InstanceHandle_t, data: ParticipantBuiltinTopicData | undefined): void {
    const known = this.participants.get(handle);
    if (data) {
      const peer = this.participant.discovered.requirePeer(handle);
      this.participants.set(handle, { ...data, handle, peer });
      this.#details.set(String(data.key.value), infoOf(peer));
      if (!known) this.emit("peer", peer, true);
    } else if (known) {
      this.participants.delete(handle);
      this.#removed.set(String(known.key.value), this.detailsOf(known.key));
      this.#details.delete(String(known.key.value));
      this.emit("peer", known.peer, false);
    }
  }

  #followEndpoints<Data, R extends Role>(
    topic: string,
    role: R,
    ofApplications: Map<InstanceHandle_t, SnapshotEndpoint<Data, R>>,
    ofObservers = ofApplications,
  ): void {
    this.#follow<Data>(topic, (handle, data) => {
      const discovered = this.participant.builtins.endpoint(role, handle);
      const known = ofApplications.get(handle) ?? ofObservers.get(handle);
      if (data && discovered) {
        (isObserver(discovered.data) ? ofObservers : ofApplications).set(handle, { ...data, handle, discovered });
        if (!known) this.emit("endpoint", discovered, true);
      } else if (known) {
        ofApplications.delete(handle);
        ofObservers.delete(handle);
        this.emit("endpoint", known.discovered, false);
      }
    });
  }

  /** `onChange` gets no data for an entity that is gone. */
  #follow<Data>(topic: string, onChange: (handle: InstanceHandle_t, data: Data | undefined) => void): void {
    const reader = this.participant.get_builtin_subscriber().lookup_datareader<Data>(topic);
    const update = () => {
      for (const { data, info } of reader?.take() ?? []) {
        if (info.instance_state !== ALIVE_INSTANCE_STATE) onChange(info.instance_handle, undefined);
        else if (data) onChange(info.instance_handle, data);
      }
      this.emit("change");
    };
    reader?.on("data_available", update);
    update();
  }
}

export interface TopicMembers {
  /** The type name of stored data comes first. An observer's is listed only if the topic has no other. */
  readonly typeNames: Set<string>;
  readonly writers: Writer[];
  readonly readers: Reader[];
  readonly observers: Reader[];
}
