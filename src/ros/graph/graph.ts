import { DiscoveryView } from "../../dcps/extension.js";
import type { DomainParticipant } from "../../index.js";
import type { NodeName } from "../names.js";
import { NodeEndpoints } from "../node-endpoints.js";
import { GraphReader } from "./graph-reader.js";
import { GraphWriter } from "./graph-writer.js";
import type { GraphNode, NamedEndpoint } from "./listings.js";

/** One node's place in the graph: its endpoints, what it tells the others, and what it knows of them. */
export class Graph {
  readonly ownEndpoints: NodeEndpoints;
  readonly view: DiscoveryView;
  readonly reader: GraphReader;
  readonly writer: GraphWriter;

  constructor(
    participant: DomainParticipant,
    private readonly self: NodeName,
    onChange: () => void,
  ) {
    this.view = new DiscoveryView(participant);
    this.ownEndpoints = new NodeEndpoints(participant, () => {
      this.writer.update();
      onChange();
    });
    this.reader = new GraphReader(participant, () => {
      this.writer.followPeers();
      onChange();
    });
    this.writer = new GraphWriter(participant, this.reader, () => ({
      namespace: self.namespace,
      name: self.name,
      readers: Array.from(this.ownEndpoints.readers, (reader) => reader.get_guid()),
      writers: Array.from(this.ownEndpoints.writers, (writer) => writer.get_guid()),
    }));
    this.writer.followPeers();
  }

  /** This node and the others, by their full names. */
  get nodes(): GraphNode[] {
    return [this.self, ...this.reader.nodes]
      .map(({ name, namespace }) => ({ name, namespace, fullName: `${namespace.replace(/\/$/, "")}/${name}` }))
      .sort((a, b) => (a.fullName < b.fullName ? -1 : 1));
  }

  /** This node's and the others'. */
  get endpoints(): NamedEndpoint[] {
    const named = (role: NamedEndpoint["role"], topic: { get_name(): string; get_type_name(): string }) => ({
      role,
      topicName: topic.get_name(),
      typeName: topic.get_type_name(),
    });
    return [
      ...Array.from(this.ownEndpoints.writers, (writer) => named("writer", writer.get_topic())),
      ...Array.from(this.ownEndpoints.readers, (reader) => named("reader", reader.get_topicdescription())),
      ...this.view.remoteEndpoints,
    ];
  }
}
