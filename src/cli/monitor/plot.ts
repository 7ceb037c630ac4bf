import type { Instance } from "./instance-table.js";
import type { PlotView } from "./protocol.js";

const MAX_SERIES = 8;
const INTERVAL_MS = 200;
/** A minute of a topic that has a sample in every interval, and more of a slower one. */
const MAX_INTERVALS = 300;
/** A member's name, or what stands in brackets: an index, or the key of a map, which may be a quoted string. */
const PATH_STEP = /\[("(?:[^"\\]|\\.)*"|[^\]]*)\]|[^.[\]\s]+/g;

interface Point {
  readonly time: number;
  readonly value: number;
}

/** Only the extremes of an interval are kept, so that a fast topic fits and a spike still shows. */
interface Interval {
  readonly index: number;
  least: Point;
  most: Point;
}

/** `step` is as `membersOf` writes it. */
function partAt(value: unknown, step: string): unknown {
  if (!(value instanceof Map))
    return typeof value === "object" && value && Object.hasOwn(value, step) ? Reflect.get(value, step) : undefined;
  for (const [key, element] of value)
    if ((typeof key === "string" ? JSON.stringify(key) : String(key)) === step) return element;
  return undefined;
}

/** The recent values of one member, for each of the first few instances or for a chosen one. */
export class Plot {
  readonly #steps: string[];
  readonly #series = new Map<Instance, Interval[]>();
  #hasMoreSeries = false;

  constructor(
    private readonly member: string,
    private readonly onlyInstance: string | undefined,
  ) {
    this.#steps = Array.from(member.matchAll(PATH_STEP), ([name, inBrackets]) => inBrackets?.trim() ?? name);
  }

  add(instance: Instance, data: object): void {
    if (this.onlyInstance !== undefined && instance.id() !== this.onlyInstance) return;
    const intervals = this.#series.get(instance) ?? (this.#makeRoom() ? [] : undefined);
    const value = intervals && this.#numberIn(data);
    if (!intervals || value === undefined) return;
    this.#series.set(instance, intervals);
    const point = { time: instance.time, value };
    const index = Math.floor(point.time / INTERVAL_MS);
    const last = intervals.at(-1);
    if (!last || index > last.index) {
      if (intervals.push({ index, least: point, most: point }) > MAX_INTERVALS) intervals.shift();
      return;
    }
    if (value < last.least.value || Number.isNaN(last.least.value)) last.least = point;
    if (value > last.most.value || Number.isNaN(last.most.value)) last.most = point;
  }

  view(): PlotView {
    const series = Array.from(this.#series, ([instance, intervals]) => {
      const points = intervals.flatMap(({ least, most }) => {
        if (least === most) return [least];
        // Samples of one message share a time, which a plot cannot have twice.
        if (least.time === most.time) return [least, { time: most.time + 0.001, value: most.value }];
        return least.time < most.time ? [least, most] : [most, least];
      });
      return {
        label: instance.key() || this.member,
        times: points.map(({ time }) => time),
        values: points.map(({ value }) => (Number.isNaN(value) ? null : value)),
      };
    });
    return { member: this.member, series, hasMoreSeries: this.#hasMoreSeries };
  }

  /** An instance that has ended gives up its line to a new one. */
  #makeRoom(): boolean {
    if (this.#series.size < MAX_SERIES) return true;
    this.#hasMoreSeries = true;
    for (const instance of this.#series.keys()) if (instance.state !== "alive") return this.#series.delete(instance);
    return false;
  }

  /** NaN for a value that is not finite, and undefined if the sample has no number there. */
  #numberIn(data: object): number | undefined {
    const value = this.#steps.reduce<unknown>(partAt, data);
    // A `fixed` is held as text.
    if (typeof value === "string") return /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : undefined;
    if (typeof value === "object" || value === undefined) return undefined;
    return Number.isFinite(Number(value)) ? Number(value) : Number.NaN;
  }
}
