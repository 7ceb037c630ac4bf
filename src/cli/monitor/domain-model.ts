import type { Endpoint as DiscoveredEndpoint } from "../../discovery/endpoint.js";
import type { RemoteParticipantProxy } from "../../discovery/spdp/participant-proxy.js";
import type { DomainSnapshot } from "../domain-snapshot.js";
import { describeNetworkScope, explainEmptyDomain } from "../explain-absence.js";
import { labelOf, ownerLabelOf } from "../labels.js";
import type { Pair } from "../pairs.js";
import { infoOf } from "../participant-info.js";
import { describeProblems } from "../problems.js";
import { isBuiltInRosTopic, rosNameOf, rosTypeNameOf } from "../ros/ros-names.js";
import { describeQos } from "./describe-qos.js";
import { type DomainLog, peerOf, topicLinkOf } from "./domain-log.js";
import { MismatchIndex } from "./mismatch-index.js";
import type * as Page from "./protocol.js";

const MAX_MISMATCHES = 50;
const MAX_ENDPOINTS = 50;

/** Puts Sensor2 before Sensor10. */
const compareNames = new Intl.Collator("en", { numeric: true }).compare;

interface ListedTopic {
  readonly name: string;
  readonly typeNames: Set<string>;
  /** Its writers and readers, the lost ones too. */
  readonly endpoints: DiscoveredEndpoint[];
}

/** The snapshot and the diagnosis of `why`, in the form that the page shows. It works only when a page asks. */
export class DomainModel {
  #view: Page.DomainView | undefined;
  #isViewStale = true;
  #topics = new Map<Page.TopicId, ListedTopic>();
  readonly #mismatches: MismatchIndex;

  constructor(
    private readonly snapshot: DomainSnapshot,
    private readonly log: DomainLog,
  ) {
    this.#mismatches = new MismatchIndex(snapshot, () => (this.#isViewStale = true));
    snapshot.on("change", this.#onChange);
    log.on("change", this.#onChange);
  }

  /** Mismatches come in a later version than their endpoints, since a diagnosis may wait for a type. */
  view(): Page.DomainView {
    this.#mismatches.diagnoseIfDue();
    if (this.#view && !this.#isViewStale) return this.#view;
    this.#isViewStale = false;
    const view = this.#buildView(this.#view?.version ?? 0);
    if (!this.#view || JSON.stringify(view) !== JSON.stringify(this.#view))
      this.#view = { ...view, version: view.version + 1 };
    return this.#view;
  }

  /** Undefined unless the last view had the topic. */
  nameOf(id: Page.TopicId): string | undefined {
    return this.#topics.get(id)?.name;
  }

  detailsOf(id: Page.TopicId) {
    const { name, endpoints = [] } = this.#topics.get(id) ?? {};
    const isOk = (endpoint: DiscoveredEndpoint) => Number(this.#stateOf(endpoint) === "ok");
    const shown = new Set(endpoints.toSorted((a, b) => isOk(a) - isOk(b)).slice(0, MAX_ENDPOINTS));
    const pairs = this.#mismatches.pairs.filter(({ writer, reader }) =>
      [writer.topic_name, reader.topic_name].some((it) => it === name),
    );
    return {
      endpoints: endpoints.filter((endpoint) => shown.has(endpoint)).map((endpoint) => this.#detailEndpoint(endpoint)),
      endpointCount: endpoints.length,
      ...this.#describeMismatches(pairs),
    };
  }

  close(): void {
    this.snapshot.off("change", this.#onChange);
  }

  readonly #onChange = () => {
    this.#isViewStale = true;
    this.#mismatches.markStale();
  };

  #buildView(version: number): Page.DomainView {
    const { participant, participants } = this.snapshot;
    this.#listTopics();
    this.#mismatches.reindex();
    const peers = [...participants.values(), ...this.log.lost.values()].map(({ peer }) => peer);
    return {
      version,
      scope: describeNetworkScope(participant),
      participants: peers.map((peer) => this.#describeParticipant(peer)).sort((a, b) => compareNames(a.label, b.label)),
      topics: Array.from(this.#topics.values(), (topic) => this.#describeTopic(topic)),
      ...this.#describeMismatches(this.#mismatches.pairs),
      problems: describeProblems(participant),
      advice: participants.size === 0 ? explainEmptyDomain(participant) : [],
    };
  }

  #listTopics(): void {
    const topics = new Map<string, ListedTopic>();
    for (const [name, { typeNames, writers, readers, observers }] of this.snapshot.byTopic()) {
      const endpoints = [...writers, ...readers].map(({ discovered }) => discovered);
      // Two monitors would keep each other subscribed to a topic that everyone else has left.
      if (endpoints.length > 0 || observers.length === 0) topics.set(name, { name, typeNames, endpoints });
    }
    for (const endpoint of [...this.log.lost.values()].flatMap(({ endpoints }) => endpoints)) {
      const { topicName: name, typeName } = endpoint.data;
      if (!topics.has(name)) topics.set(name, { name, typeNames: new Set([typeName]), endpoints: [] });
      topics.get(name)?.endpoints.push(endpoint);
    }
    const sorted = [...topics.values()].sort((a, b) => compareNames(a.name, b.name));
    this.#topics = new Map(sorted.map((topic) => [topicLinkOf(topic.name).id, topic]));
  }

  #describeParticipant(peer: RemoteParticipantProxy): Page.ParticipantView {
    const info = infoOf(peer);
    const nodes = this.snapshot.rosGraph.nodesOf(peer.prefix).map(({ name }) => name);
    const name = (nodes.length === 1 && nodes[0]) || info.name || "unnamed";
    return {
      id: peer.prefix,
      name,
      label: labelOf({ ...info, name }),
      vendor: `${info.vendor} ${info.version}`.trim(),
      address: `${info.link} ${info.address}`,
      nodes,
      isLost: peer.isLost,
    };
  }

  #describeTopic({ name, typeNames, endpoints }: ListedTopic): Page.TopicView {
    const ros = rosNameOf(name);
    return {
      ...topicLinkOf(name),
      rosName: ros?.name,
      typeNames: Array.from(typeNames, (typeName) => (ros && rosTypeNameOf(typeName)) || typeName),
      isInternal: isBuiltInRosTopic(name) || (ros !== undefined && ros.kind !== "topic"),
      endpoints: endpoints.map((endpoint) => this.#describeEndpoint(endpoint)),
    };
  }

  #describeEndpoint(endpoint: DiscoveredEndpoint): Page.EndpointView {
    const role = endpoint.role === "writer" ? "writer" : "reader";
    return { role, participant: endpoint.peer.prefix, state: this.#stateOf(endpoint) };
  }

  #detailEndpoint(endpoint: DiscoveredEndpoint): Page.EndpointDetails {
    const info = infoOf(peerOf(endpoint));
    return {
      ...this.#describeEndpoint(endpoint),
      label: labelOf({ ...info, name: this.snapshot.rosGraph.nodeOf(endpoint)?.name ?? info.name }),
      qos: describeQos(endpoint),
      causes: [...(this.#mismatches.causesOf(endpoint) ?? [])],
    };
  }

  #stateOf(endpoint: DiscoveredEndpoint): Page.EndpointState {
    if (endpoint.peer.isLost) return "lost";
    if (this.log.notAlive.has(endpoint.handle)) return "not alive";
    return this.#mismatches.causesOf(endpoint) ? "mismatch" : "ok";
  }

  #describeMismatches(pairs: readonly Pair[]) {
    const mismatches = pairs.slice(0, MAX_MISMATCHES).map(
      ({ writer, reader, mismatches: causes }): Page.MismatchView => ({
        topic: topicLinkOf(writer.topic_name),
        writer: ownerLabelOf(this.snapshot, writer),
        reader: ownerLabelOf(this.snapshot, reader),
        participants: [writer, reader].map(({ discovered }) => discovered.peer.prefix),
        causes,
      }),
    );
    return { mismatches, mismatchCount: pairs.length };
  }
}
