import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { formatExactTime, formatTime } from "../format.js";
import type { PlotView } from "../protocol.js";
import { useSize } from "../use-size.js";

const HEIGHT = 230;
const MIN_SPAN_MS = 10_000;
/** Each has a contrast of 3 to 1 or more with both backgrounds. */
const COLORS = ["#3b82f6", "#d9730d", "#16a06a", "#d6558f", "#8b6cf0", "#0e9bb0", "#a38a00", "#7d8794"];

/** Long enough to tell neighbouring ticks apart, which the default of three decimals is not. */
const formatNumber = (value: number) => {
  const rounded = Number(value.toPrecision(12));
  return Math.abs(rounded) >= 1e12 ? rounded.toExponential() : String(rounded);
};

function optionsFor(element: HTMLElement, width: number, labels: string[]): uPlot.Options {
  const axis = {
    stroke: () => getComputedStyle(element).color,
    grid: { stroke: "#8883", width: 1 },
    ticks: { show: false },
  };
  return {
    width,
    height: HEIGHT,
    ms: 1,
    cursor: { drag: { x: false } },
    axes: [
      { ...axis, space: 90, size: 30, values: (_, times) => times.map(formatTime) },
      {
        ...axis,
        values: (_, values) => values.map(formatNumber),
        size: (_, texts) => 20 + 7 * Math.max(3, ...(texts ?? []).map(({ length }) => length)),
      },
    ],
    series: [
      { label: " ", value: (_, time) => (time === null ? "" : formatExactTime(time)) },
      ...labels.map(
        (label, index): uPlot.Series => ({
          label,
          stroke: COLORS[index],
          width: 1.75,
          points: { size: 4, fill: COLORS[index] },
          value: (_, value) => (typeof value === "number" ? formatNumber(value) : ""),
        }),
      ),
    ],
  };
}

/** The axis of time ends at `time`, so that a topic that has stopped is seen to have. */
export function Chart({ plot: { member, series }, time }: { plot: PlotView; time: number }) {
  const element = useRef<HTMLDivElement>(null);
  const chart = useRef<uPlot>();
  const { width } = useSize(element);
  const labels = series.map(({ label }) => label);
  useLayoutEffect(() => {
    if (!element.current || width === 0) return;
    chart.current = new uPlot(optionsFor(element.current, width, labels), undefined, element.current);
    return () => chart.current?.destroy();
  }, [width, JSON.stringify(labels)]);
  // This runs on every render, so that the axes of a paused plot also follow a change of theme.
  useLayoutEffect(() => {
    const data = uPlot.join(series.map(({ times, values }) => [times, values]));
    chart.current?.batch(() => {
      chart.current?.setData(data);
      chart.current?.setScale("x", { min: Math.min(data[0][0] ?? time, time - MIN_SPAN_MS), max: time });
    });
  });
  return <div class="chart" ref={element} role="img" aria-label={`Plot of ${member}`} />;
}
