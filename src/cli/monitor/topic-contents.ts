import { toMilliseconds } from "../../base/time.js";
import type { InstanceKey } from "../../cdr/payload-codec.js";
import type { Sample, TypeSupport } from "../../index.js";
import type { DomainSnapshot } from "../domain-snapshot.js";
import { ownerLabelOf } from "../labels.js";
import { ExpiringMap } from "./expiring-map.js";
import { InstanceTable } from "./instance-table.js";
import { Plot } from "./plot.js";
import type { Query, SampleView, TopicData } from "./protocol.js";
import { formatSample, membersOf } from "./sample-text.js";

const MAX_SAMPLES = 20;

type DataSample = Extract<Sample<object>, { data: object }>;

/** What the page shows of a topic's data. Its size, and the work for each sample, do not depend on the traffic. */
export class TopicContents {
  readonly #instances: InstanceTable;
  readonly #wantedPlots = new ExpiringMap<string, Plot>();
  #plots: Plot[] = [];
  /** The samples since the last tick or view. Only those that are among the newest by the next are turned into text. */
  #arrived: DataSample[] = [];
  #samples: SampleView[] = [];
  #newest: DataSample | undefined;

  constructor(
    private readonly snapshot: DomainSnapshot,
    private readonly type: TypeSupport,
  ) {
    this.#instances = new InstanceTable(type);
  }

  lists(instanceKey: InstanceKey): boolean {
    return this.#instances.has(instanceKey);
  }

  add(sample: Sample<object>): void {
    const instance = this.#instances.add(sample);
    if (!sample.data) return;
    this.#newest = sample;
    if (this.#arrived.push(sample) === 2 * MAX_SAMPLES) this.#arrived = this.#arrived.slice(MAX_SAMPLES);
    if (instance) for (const plot of this.#plots) plot.add(instance, sample.data);
  }

  tick(): void {
    this.#describeArrived();
    this.#wantedPlots.tick();
    this.#plots = Array.from(this.#wantedPlots.entries(), ([, plot]) => plot);
  }

  view({ member, instance }: Query, mayShowWeakerWriters: boolean): TopicData {
    this.#describeArrived();
    const plot =
      member && this.#wantedPlots.renewOrCreate(`${instance} ${member}`, () => this.#startPlot(member, instance));
    return {
      instances: this.#instances.view(),
      hasMoreInstances: this.#instances.isPartial,
      mayShowWeakerWriters,
      samples: this.#samples,
      members: this.#newest ? membersOf(this.type.model, this.#newest.data) : [],
      plot: plot ? plot.view() : undefined,
    };
  }

  #startPlot(member: string, instanceId: string | undefined): Plot {
    const plot = new Plot(member, instanceId);
    const instance = this.#newest && this.#instances.of(this.#newest.data);
    if (this.#newest && instance) plot.add(instance, this.#newest.data);
    this.#plots.push(plot);
    return plot;
  }

  #describeArrived(): void {
    const arrived = this.#arrived.slice(-MAX_SAMPLES).map((sample) => this.#describe(sample));
    this.#samples = [...arrived.reverse(), ...this.#samples].slice(0, MAX_SAMPLES);
    this.#arrived = [];
  }

  #describe({ data, info }: DataSample): SampleView {
    const writer = this.snapshot.writers.get(info.publication_handle);
    return {
      time: toMilliseconds(info.reception_timestamp),
      writer: writer ? ownerLabelOf(this.snapshot, writer) : "a writer that has gone",
      text: formatSample(this.type.model, data),
    };
  }
}
