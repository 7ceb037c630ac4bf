import type { DomainView, EndpointState, EndpointView, TopicView } from "../protocol.js";
import { participantLink, topicLink } from "../route.js";
import { troublesOf } from "../topics.js";

const MAX_FOLDED_PAIRS = 12;

export interface GraphNode {
  /** The link that it leads to. */
  readonly id: string;
  readonly kind: "participant" | "topic";
  readonly name: string;
  /** What a search looks in, and a tooltip shows. */
  readonly description: string;
  readonly state: EndpointState;
}

/** From a participant to a topic that it writes, or from a topic to a participant that reads it. See also `foldTopics`. */
export interface GraphEdge {
  readonly source: string;
  readonly target: string;
  readonly state: EndpointState;
}

export interface Graph {
  readonly nodes: GraphNode[];
  readonly edges: GraphEdge[];
}

const worstOf = (endpoints: readonly EndpointView[]) => troublesOf(endpoints)[0] ?? "ok";

export function graphOf({ participants }: DomainView, topics: readonly TopicView[]): Graph {
  const nodes = participants.map(
    ({ id, name, label, isLost }): GraphNode => ({
      id: participantLink(id),
      kind: "participant",
      name,
      description: label,
      state: isLost ? "lost" : "ok",
    }),
  );
  const present = new Set(participants.map(({ id }) => id));
  const edges = new Map<string, GraphEdge>();
  for (const { id, name, typeNames, endpoints } of topics) {
    const description = `${name} (${typeNames.join(", ")})`;
    nodes.push({ id: topicLink(id), kind: "topic", name, description, state: worstOf(endpoints) });
    for (const { role, participant, state } of endpoints.filter((it) => present.has(it.participant))) {
      const [owner, topic] = [participantLink(participant), topicLink(id)];
      const [source, target] = role === "writer" ? [owner, topic] : [topic, owner];
      if (state !== "ok" || !edges.has(source + target)) edges.set(source + target, { source, target, state });
    }
  }
  return { nodes, edges: [...edges.values()] };
}

/** The node, and those that are up to `steps` edges upstream or downstream of it. */
export function surroundingsOf({ edges }: Graph, id: string, steps: number): Set<string> {
  const reached = new Set([id]);
  for (const [from, to] of [
    ["source", "target"],
    ["target", "source"],
  ] as const) {
    let front = new Set([id]);
    for (let step = 0; step < steps; step++) {
      front = new Set(edges.filter((edge) => front.has(edge[from])).map((edge) => edge[to]));
      for (const each of front) reached.add(each);
    }
  }
  return reached;
}

/** Replaces each healthy topic by edges from its writers to its readers, unless that would take many more edges. */
export function foldTopics({ nodes, edges }: Graph): Graph {
  const [into, outOf] = [Map.groupBy(edges, ({ target }) => target), Map.groupBy(edges, ({ source }) => source)];
  const folded = new Set<string>();
  const direct = new Map<string, GraphEdge>();
  for (const { id, kind, state } of nodes) {
    const [writes, reads] = [into.get(id) ?? [], outOf.get(id) ?? []];
    if (kind !== "topic" || state !== "ok" || writes.length * reads.length > MAX_FOLDED_PAIRS) continue;
    folded.add(id);
    for (const { source } of writes) {
      for (const { target } of reads) if (source !== target) direct.set(source + target, { source, target, state });
    }
  }
  return {
    nodes: nodes.filter(({ id }) => !folded.has(id)),
    edges: [...edges.filter(({ source, target }) => !folded.has(source) && !folded.has(target)), ...direct.values()],
  };
}

export function subgraphOf({ nodes, edges }: Graph, ids: ReadonlySet<string>): Graph {
  return {
    nodes: nodes.filter(({ id }) => ids.has(id)),
    edges: edges.filter(({ source, target }) => ids.has(source) && ids.has(target)),
  };
}
