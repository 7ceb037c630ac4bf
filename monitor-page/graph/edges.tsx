import { arrowPath } from "./drawing.js";
import type { GraphEdge } from "./graph.js";
import type { Point } from "./layout.js";

const EDGE_STATES = ["ok", "mismatch", "not alive", "lost"] as const;

interface Props {
  readonly edges: readonly GraphEdge[];
  /** Where each node is on the screen, by its id. */
  readonly positions: ReadonlyMap<string, Point>;
  /** How far from the centre of its target an arrow ends. */
  readonly gap: number;
  readonly pointedAt: string | undefined;
}

/** One path for all the edges in each state, and one that highlights those of the node that is pointed at. */
export function Edges({ edges, positions, gap, pointedAt }: Props) {
  const pathOf = (chosen: readonly GraphEdge[]) =>
    chosen
      .map(({ source, target }) => {
        const [from, to] = [positions.get(source), positions.get(target)];
        return from && to ? arrowPath(from, to, gap) : "";
      })
      .join("");
  return (
    <>
      {EDGE_STATES.map((state) => (
        <path key={state} class="edge" data-state={state} d={pathOf(edges.filter((it) => it.state === state))} />
      ))}
      <path
        class="edge near"
        d={pathOf(edges.filter((it) => it.state === "ok" && [it.source, it.target].includes(pointedAt ?? "")))}
      />
    </>
  );
}
