import { useMemo, useRef, useState } from "preact/hooks";
import { useSize } from "../use-size.js";
import { fitOf, labelOf, withRoomForLabel } from "./drawing.js";
import { Edges } from "./edges.js";
import { type Graph, type GraphNode, surroundingsOf } from "./graph.js";
import { useLayout } from "./use-layout.js";
import { useZoom } from "./use-zoom.js";

const ARROW_KEYS: Record<string, number> = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
/** With more nodes than this on the screen, they are drawn small and a healthy topic gets no label. */
const MAX_UNCROWDED_NODES = 70;

/** `isOverview` is for the graph that is shown until the user chooses another. */
export function Diagram({ graph, isOverview }: { graph: Graph; isOverview: boolean }) {
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  const { layout, rearrange } = useLayout(graph, isOverview);
  const { transform, zoomBy, resetZoom } = useZoom(frame);
  const [pointedAt, setPointedAt] = useState<string>();
  const fit = useMemo(() => fitOf(layout, size), [layout, size]);
  const nodes = graph.nodes.flatMap((node) => {
    const position = size.width > 0 && layout.positions.get(node.id);
    if (!position) return [];
    const { x, y } = fit(position);
    return { ...node, x: transform.applyX(x), y: transform.applyY(y) };
  });
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const onScreen = nodes.filter(({ x, y }) => x > 0 && y > 0 && x < size.width && y < size.height);
  const isCrowded = onScreen.length > MAX_UNCROWDED_NODES;
  const radius = isCrowded ? 3.5 : 8;
  const near = pointedAt && byId.has(pointedAt) ? surroundingsOf(graph, pointedAt, 1) : undefined;
  const rankOf = ({ id, kind, state }: GraphNode) =>
    [id === pointedAt, near?.has(id), state !== "ok", kind === "participant", !isCrowded, true].findIndex(Boolean);
  const labelled = withRoomForLabel(onScreen.filter((node) => rankOf(node) < 5).sort((a, b) => rankOf(a) - rankOf(b)));
  /** The graph is one stop for the Tab key, and the arrow keys go from node to node. */
  const onKeyDown = (event: KeyboardEvent) => {
    const links = [...(frame.current?.querySelectorAll("a") ?? [])];
    const step = ARROW_KEYS[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    links.at((links.indexOf(event.target as HTMLAnchorElement) + step) % links.length)?.focus();
  };
  const tabStop = onScreen.find(({ id }) => id === pointedAt) ?? onScreen[0];

  return (
    <div class="card diagram">
      <div class="frame" ref={frame}>
        <svg class={isCrowded ? "crowded" : undefined} aria-label="Participants and topics" onKeyDown={onKeyDown}>
          <Edges edges={graph.edges} positions={byId} gap={radius * 1.6} pointedAt={pointedAt} />
          {onScreen.map((node) => (
            <a
              key={node.id}
              href={node.id}
              class={node.kind}
              data-state={node.state}
              aria-label={`${node.kind} ${node.description}, ${node.state}`}
              tabindex={node === tabStop ? 0 : -1}
              onPointerEnter={() => setPointedAt(node.id)}
              onPointerLeave={() => setPointedAt(undefined)}
              onFocus={() => setPointedAt(node.id)}
              onBlur={() => setPointedAt(undefined)}
            >
              <title>{node.description}</title>
              <Shape node={node} radius={node.state === "ok" ? radius : 8} />
              {labelled.has(node.id) && (
                <text x={node.x} y={node.y + (node.state === "ok" ? radius : 8) + 15}>
                  {labelOf(node)}
                </text>
              )}
            </a>
          ))}
        </svg>
        {nodes.length === 0 && <p class="note">{graph.nodes.length > 0 ? "Arranging…" : "Nothing fits the search."}</p>}
      </div>
      <footer>
        <span class="legend participant">participant</span>
        <span class="legend topic">topic</span>
        <span class="muted">
          {isCrowded ? "Zoom, search or choose a participant to see more names." : "Arrows follow the data."}
        </span>
        <button type="button" aria-label="Zoom in" onClick={() => zoomBy(1.5)}>
          +
        </button>
        <button type="button" aria-label="Zoom out" onClick={() => zoomBy(1 / 1.5)}>
          −
        </button>
        <button type="button" onClick={resetZoom}>
          Fit
        </button>
        <button type="button" onClick={rearrange}>
          Rearrange
        </button>
      </footer>
    </div>
  );
}

function Shape({ node: { kind, x, y }, radius }: { node: GraphNode & { x: number; y: number }; radius: number }) {
  if (kind === "topic") return <circle cx={x} cy={y} r={radius} />;
  const side = 2 * radius + 3;
  return <rect x={x - side / 2} y={y - side / 2} width={side} height={side} rx={radius / 2} />;
}
