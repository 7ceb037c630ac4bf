import type { DataReader } from "../../index.js";
import type { TopicObserver } from "../topic-observer.js";
import type { Rates } from "./protocol.js";

const WINDOW_MS = 5000;
const MIN_WINDOW_MS = 1000;
/** A writer's history arrives at once, and says nothing of its rate. */
const SETTLING_MS = 500;

/** Averages what a subscription receives over the last few seconds. */
export class RateMeter {
  /** The subscription counts its samples here. */
  samples = 0;
  /** When a writer first knew of the subscription. Until then, silence does not mean a rate of zero. */
  #startedAt: number | undefined;
  readonly #totals: (Rates & { readonly time: number; readonly received: number })[] = [];

  get rates(): Rates | undefined {
    const [first, last] = [this.#totals[0], this.#totals.at(-1)];
    if (!first || !last || last.time - first.time < MIN_WINDOW_MS) return undefined;
    const perSecond = (name: keyof typeof first) =>
      (Math.max(0, last[name] - first[name]) * 1000) / (last.time - first.time);
    // Two readers may both receive a sample, so their bytes give only its mean size.
    const meanSize = perSecond("received") && perSecond("bytes") / perSecond("received");
    return { samples: perSecond("samples"), bytes: perSecond("samples") * meanSize, missed: perSecond("missed") };
  }

  tick({ readers, lost }: TopicObserver): void {
    const time = performance.now();
    const isMatched = ({ impl }: DataReader) => [...(impl?.matchedWriters ?? [])].some(({ isMutual }) => isMutual);
    if (this.#startedAt === undefined && (this.samples > 0 || readers.some(isMatched))) this.#startedAt = time;
    if (time - (this.#startedAt ?? time) < SETTLING_MS) return;
    const statistics = readers.map((reader) => reader.get_statistics());
    const sumOf = (name: "samples" | "bytes") => statistics.reduce((sum, each) => sum + each[name], 0);
    this.#totals.push({ time, samples: this.samples, received: sumOf("samples"), bytes: sumOf("bytes"), missed: lost });
    while (time - (this.#totals[1]?.time ?? time) >= WINDOW_MS) this.#totals.shift();
  }
}
