import { setTimeout as sleep } from "node:timers/promises";
import { plural } from "../../base/plural.js";
import {
  BEST_EFFORT_RELIABILITY_QOS,
  type DataReader,
  type DataWriter,
  type DomainParticipant,
  DURATION_INFINITE,
  KEEP_ALL_HISTORY_QOS,
  RELIABLE_RELIABILITY_QOS,
  seconds,
} from "../../index.js";
import { CommandFailure } from "../command-failure.js";
import type { DomainFlags } from "../domain-options.js";
import { describeNetworkScope } from "../explain-absence.js";
import { Perf } from "../generated/perf.js";
import { print, printMessage } from "../output.js";

export interface PerfFlags extends DomainFlags {
  readonly size: number;
  readonly rate?: number;
  readonly duration?: number;
  readonly bestEffort?: boolean;
  readonly json?: boolean;
}

/** The bytes of a sample that `seq`, `key` and the length of `baggage` take. */
export const HEADER_BYTES = 12;
const REPORT_INTERVAL_MS = 1000;
const NOTICE_AFTER_MS = 2000;
/** A run with a `--duration` is meant to end by itself, also when the other side never comes. */
const MAX_MATCH_WAIT = seconds(30);

/** The measurements of one span of time. */
export interface Meter {
  /** The figures under their names in the JSON output, and as a line of text. */
  describe(elapsedSeconds: number): { figures: Record<string, number>; text: string };
  reset(): void;
}

/** What the four roles of `dcps perf` share: their endpoints, their pace, and their reports. */
export class PerfRun {
  /** Aborts on Ctrl-C, or when the time is up. */
  readonly end: AbortSignal;
  readonly #timeUp = new AbortController();
  readonly #qos;
  readonly #endpoints: Pick<DataWriter, "wait_for_matched">[] = [];
  #startedAt = 0;

  constructor(
    private readonly participant: DomainParticipant,
    readonly flags: PerfFlags,
    stop: AbortSignal,
  ) {
    const kind = flags.bestEffort ? BEST_EFFORT_RELIABILITY_QOS : RELIABLE_RELIABILITY_QOS;
    this.#qos = {
      reliability: { kind, max_blocking_time: seconds(15) },
      history: { kind: KEEP_ALL_HISTORY_QOS },
    } as const;
    this.end = AbortSignal.any([stop, this.#timeUp.signal]);
  }

  writer(topic: string): DataWriter<Perf.Sample> {
    const writer = this.participant.create_publisher().create_datawriter(this.#topic(topic), this.#qos);
    this.#endpoints.push(writer);
    return writer;
  }

  reader(topic: string, onSample: (sample: Perf.Sample) => void, afterBatch?: () => void): void {
    const on_data_available = (reader: DataReader<Perf.Sample>) => {
      const samples = reader.take();
      for (const { data } of samples) if (data) onSample(data);
      if (samples[0]?.data) afterBatch?.();
    };
    const subscriber = this.participant.create_subscriber();
    this.#endpoints.push(subscriber.create_datareader(this.#topic(topic), this.#qos, { on_data_available }));
  }

  /** Waits until every endpoint has a match, and starts the clock. */
  async waitForMatch(counterpart: string): Promise<void> {
    const { duration } = this.flags;
    const place = describeNetworkScope(this.participant);
    const reminder = setTimeout(
      () => printMessage(`waiting for dcps perf ${counterpart} on ${place}.`),
      NOTICE_AFTER_MS,
    );
    const maxWait = duration === undefined ? DURATION_INFINITE : MAX_MATCH_WAIT;
    try {
      for (const endpoint of this.#endpoints) await endpoint.wait_for_matched(1, maxWait, this.end);
    } finally {
      clearTimeout(reminder);
    }
    this.#startedAt = performance.now();
    if (duration !== undefined) setTimeout(() => this.#timeUp.abort(), duration * 1000).unref();
  }

  /** How long until the sample with this index is due, in milliseconds. */
  timeUntil(index: number): number {
    const { rate } = this.flags;
    return rate === undefined ? 0 : this.#startedAt + (index * 1000) / rate - performance.now();
  }

  pause(milliseconds: number): Promise<void> {
    return sleep(milliseconds, undefined, { signal: this.end }).catch(() => {});
  }

  /**
   * Prints `interval` every second while `work` runs, and `total` at the end. `work` returns the seconds that it
   * measured.
   */
  async measure(interval: Meter, total: Meter, work: () => Promise<number>): Promise<void> {
    let since = performance.now();
    const timer = setInterval(() => {
      const now = performance.now();
      this.#report("interval", interval, (now - since) / 1000);
      interval.reset();
      since = now;
    }, REPORT_INTERVAL_MS);
    const elapsed = await work().finally(() => clearInterval(timer));
    const { samples, lost } = total.describe(elapsed).figures;
    if (!samples) throw new CommandFailure("No sample got through in that time.");
    this.#report("total", total, elapsed);
    if (lost && !this.flags.bestEffort) {
      throw new CommandFailure(
        `The run was reliable, and yet lost ${plural(lost, "sample")}: the other side ended or was cut off.`,
      );
    }
  }

  #report(span: "interval" | "total", meter: Meter, elapsed: number): void {
    const { figures, text } = meter.describe(elapsed);
    const label = span === "total" ? "total" : `${Math.round((performance.now() - this.#startedAt) / 1000)} s`;
    print([this.flags.json ? JSON.stringify({ span, seconds: elapsed, ...figures }) : `${label.padStart(6)}  ${text}`]);
  }

  #topic(name: string) {
    return this.participant.create_topic(name, Perf.SampleTypeSupport);
  }
}
