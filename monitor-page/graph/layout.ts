import {
  forceCollide,
  forceLink,
  forceManyBody,
  forceSimulation,
  forceX,
  forceY,
  type SimulationNodeDatum,
} from "d3-force";
import type { Graph, GraphEdge } from "./graph.js";

const TICKS = 200;
/** The layout runs in slices of this length, between which the page answers its user. */
const SLICE_MS = 20;
const EDGE_LENGTH = 70;
/** When the graph has grown by this factor, or shrunk by its square, keeping its nodes in place would give a poor picture. */
const MAX_GROWTH = 1.6;

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Layout {
  /** A node that `isLoose` had no edge when it was placed, and moves when it gets one. */
  readonly positions: ReadonlyMap<string, Point & { readonly isLoose: boolean }>;
  /** How many nodes and edges there were when all were last placed. */
  readonly size: number;
}

export const NO_LAYOUT: Layout = { positions: new Map(), size: 0 };

/** Places the nodes that `earlier` lacks, and leaves the others where they are. Gives undefined if it is aborted. */
export async function layOut(graph: Graph, earlier: Layout, signal: AbortSignal): Promise<Layout | undefined> {
  const size = graph.nodes.length + graph.edges.length;
  const isAfresh = size > MAX_GROWTH * earlier.size || size < earlier.size / MAX_GROWTH ** 2;
  const flow = flowOf(graph);
  const nodes = graph.nodes.map(({ id }): SimulationNodeDatum & { id: string } => {
    const known = isAfresh ? undefined : earlier.positions.get(id);
    return known && !(known.isLoose && flow.has(id)) ? { id, fx: known.x, fy: known.y } : { id };
  });
  if (nodes.every(({ fx }) => fx !== undefined)) return earlier;
  const links = forceLink<(typeof nodes)[number], GraphEdge>(graph.edges.map((edge) => ({ ...edge })));
  const simulation = forceSimulation(nodes)
    .stop()
    .alphaDecay(1 - 0.001 ** (1 / TICKS))
    .force("link", links.id(({ id }) => id).distance(EDGE_LENGTH))
    .force("charge", forceManyBody().strength(-400))
    .force("collide", forceCollide(EDGE_LENGTH / 3))
    .force("x", forceX<(typeof nodes)[number]>(({ id }) => 3 * EDGE_LENGTH * (flow.get(id) ?? 0)).strength(0.12))
    .force("y", forceY().strength(0.12));
  for (let tick = 0; tick < TICKS; ) {
    await new Promise((resolve) => setTimeout(resolve));
    if (signal.aborted) return undefined;
    for (const end = performance.now() + SLICE_MS; tick < TICKS && performance.now() < end; tick++) simulation.tick();
  }
  const positions = new Map(nodes.map(({ id, x = 0, y = 0 }) => [id, { x, y, isLoose: !flow.has(id) }]));
  return { positions, size: isAfresh ? size : earlier.size };
}

/** From -1 for a node with only outgoing edges to 1 for one with only incoming ones, so that data flows to the right. */
function flowOf({ edges }: Graph): Map<string, number> {
  const counts = new Map<string, { sum: number; all: number }>();
  const count = (id: string, direction: number) => {
    const { sum, all } = counts.get(id) ?? { sum: 0, all: 0 };
    counts.set(id, { sum: sum + direction, all: all + 1 });
  };
  for (const { source, target } of edges) {
    count(source, -1);
    count(target, 1);
  }
  return new Map(Array.from(counts, ([id, { sum, all }]) => [id, sum / all]));
}
