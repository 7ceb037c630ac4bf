import type { BatchObservableResult, Counter, Meter, MeterProvider, Observable } from "@opentelemetry/api";
import type { InstrumentedEndpoint } from "../dcps/extension.js";
import { SCOPE } from "./api.js";
import { METRIC_TABLE, type MetricRow } from "./metric-table.js";
import { SeriesTable } from "./series-table.js";

const ROLES = ["writer", "reader"] as const;

interface Instrument {
  readonly role: InstrumentedEndpoint["role"];
  readonly field: MetricRow["field"];
  readonly observable: Observable;
}

const instances = new WeakMap<MeterProvider, ProviderMetrics>();

/** The instruments on one MeterProvider. All participants share them, since two with equal attributes must be added up. */
export class ProviderMetrics {
  readonly series = { writer: new SeriesTable(), reader: new SeriesTable() };
  readonly messages: Readonly<Record<"sent" | "consumed", Counter>>;
  /** Each brings `series` up to date for one participant. */
  readonly updates = new Set<() => void>();
  readonly #meter: Meter;
  readonly #instruments: readonly Instrument[];
  #userCount = 0;

  static of(provider: MeterProvider): ProviderMetrics {
    const metrics = instances.get(provider) ?? new ProviderMetrics(provider);
    instances.set(provider, metrics);
    return metrics;
  }

  private constructor(readonly provider: MeterProvider) {
    this.#meter = provider.getMeter(SCOPE);
    this.#instruments = ROLES.flatMap((role) => METRIC_TABLE.map((row) => this.#createInstrument(role, row)));
    const counter = (name: string, description: string) =>
      this.#meter.createCounter(`messaging.client.${name}.messages`, { unit: "{message}", description });
    this.messages = {
      sent: counter("sent", "Messages that producers were given to send."),
      consumed: counter("consumed", "Messages given to the handlers of consumers, once for each attempt."),
    };
  }

  /** The series are reported from the first `retain` until the last `release`. */
  retain(): void {
    if (this.#userCount++ === 0) this.#meter.addBatchObservableCallback(this.#observe, this.#observables);
  }

  release(): void {
    if (--this.#userCount === 0) this.#meter.removeBatchObservableCallback(this.#observe, this.#observables);
  }

  get #observables(): Observable[] {
    return this.#instruments.map(({ observable }) => observable);
  }

  #createInstrument(role: Instrument["role"], row: MetricRow): Instrument {
    const [name, options] = [`dcps.${role}.${row.name}`, { unit: row.unit, description: row[role] }];
    const observable = row.isTotal
      ? this.#meter.createObservableCounter(name, options)
      : this.#meter.createObservableUpDownCounter(name, options);
    return { role, field: row.field, observable };
  }

  readonly #observe = (result: BatchObservableResult) => {
    for (const update of this.updates) update();
    for (const { role, field, observable } of this.#instruments) {
      for (const { values, attributes } of this.series[role].all)
        result.observe(observable, values[field] ?? 0, attributes);
    }
  };
}
