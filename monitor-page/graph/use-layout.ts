import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Graph } from "./graph.js";
import { type Layout, layOut, NO_LAYOUT } from "./layout.js";

/** Lets the overview be the same after a visit to another view. */
let overviewLayout = NO_LAYOUT;

/** Follows the graph. A layout that is under way is finished first, or a restless domain would never get one. */
export function useLayout(graph: Graph, isOverview: boolean): { layout: Layout; rearrange(): void } {
  const [done, setDone] = useState<{ layout: Layout; graph?: Graph }>({
    layout: isOverview ? overviewLayout : NO_LAYOUT,
  });
  const closed = useMemo(() => new AbortController(), []);
  const isBusy = useRef(false);
  const arrange = async (earlier: Layout) => {
    if (isBusy.current) return;
    isBusy.current = true;
    const layout = await layOut(graph, earlier, closed.signal);
    isBusy.current = false;
    if (!layout) return;
    if (isOverview) overviewLayout = layout;
    setDone({ layout, graph });
  };
  useEffect(() => {
    if (done.graph !== graph) void arrange(done.layout);
  }, [graph, done]);
  useEffect(() => () => closed.abort(), []);
  return { layout: done.layout, rearrange: () => arrange(NO_LAYOUT) };
}
