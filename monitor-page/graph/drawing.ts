// The geometry of the graph on the screen, in pixels.
import type { Size } from "../use-size.js";
import type { GraphNode } from "./graph.js";
import type { Layout, Point } from "./layout.js";

const MARGIN = { x: 90, y: 50 };
/** A few nodes are not spread over the whole screen. */
const MAX_SCALE = { x: 2.6, y: 1.5 };
const MAX_LABEL_LENGTH = 32;
const LABEL = { characterWidth: 7.4, height: 16 };

/** Maps positions to the screen so that all fit. The axes scale separately, since labels are wider than high. */
export function fitOf({ positions }: Layout, { width, height }: Size): (point: Point) => Point {
  const axis = (name: "x" | "y", length: number) => {
    const values = Array.from(positions.values(), (point) => point[name]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const scale = Math.min(MAX_SCALE[name], Math.max(length - 2 * MARGIN[name], length / 2) / (most - least));
    return (value: number) => length / 2 + (value - (least + most) / 2) * scale;
  };
  const [toX, toY] = [axis("x", width), axis("y", height)];
  return ({ x, y }) => ({ x: toX(x), y: toY(y) });
}

/** A line with an arrowhead, as SVG path data. It bends to its left, which keeps apart two that join the same nodes. */
export function arrowPath(from: Point, to: Point, gap: number): string {
  const bend = { x: (from.x + to.x) / 2 + (to.y - from.y) * 0.08, y: (from.y + to.y) / 2 - (to.x - from.x) * 0.08 };
  const angle = Math.atan2(bend.y - to.y, bend.x - to.x);
  const step = ({ x, y }: Point, turn: number, length: number) => ({
    x: x + Math.cos(angle + turn) * length,
    y: y + Math.sin(angle + turn) * length,
  });
  const tip = step(to, 0, gap);
  const text = ({ x, y }: Point) => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const barb = (turn: number) => `M${text(tip)}L${text(step(tip, turn, gap * 0.6))}`;
  return `M${text(from)}Q${text(bend)} ${text(tip)}${barb(0.45)}${barb(-0.45)}`;
}

/** The end of a long name usually tells more than its start. */
export function labelOf({ kind, name, state }: GraphNode): string {
  const short = name.length > MAX_LABEL_LENGTH ? `…${name.slice(1 - MAX_LABEL_LENGTH)}` : name;
  if (state === "ok") return short;
  return `${short} (${kind === "topic" && state === "lost" ? "lost an endpoint" : state})`;
}

/** The nodes whose labels overlap no earlier one's. */
export function withRoomForLabel(nodes: readonly (GraphNode & Point)[]): Set<string> {
  const placed: (Point & { id: string; width: number })[] = [];
  for (const node of nodes) {
    const width = labelOf(node).length * LABEL.characterWidth;
    const overlaps = (other: (typeof placed)[number]) =>
      Math.abs(other.y - node.y) < LABEL.height && Math.abs(other.x - node.x) < (other.width + width) / 2;
    if (!placed.some(overlaps)) placed.push({ id: node.id, x: node.x, y: node.y, width });
  }
  return new Set(placed.map(({ id }) => id));
}
