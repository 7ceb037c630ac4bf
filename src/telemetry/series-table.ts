import type { Attributes } from "@opentelemetry/api";
import type { EndpointCounts, InstrumentedEndpoint } from "../dcps/extension.js";
import { destinationAttributes } from "./api.js";
import { METRIC_TABLE } from "./metric-table.js";

/** The SDK's own limit is 2000 for each metric, which this stays below. */
const MAX_SERIES = 1500;
const OVERFLOW: Attributes = { "otel.metric.overflow": true };

/** The sums over the endpoints that share a set of attributes. */
interface Series {
  readonly attributes: Attributes;
  readonly values: Partial<Record<keyof EndpointCounts, number>>;
}

/**
 * The series of all writers, or of all readers. Each endpoint adds what it has counted since it was last looked at, so
 * a total does not fall when an endpoint goes, or rise when a participant is instrumented again.
 */
export class SeriesTable {
  readonly #series = new Map<string, Series>();
  readonly #added = new WeakMap<InstrumentedEndpoint, EndpointCounts>();

  get all(): Iterable<Series> {
    return this.#series.values();
  }

  update(domain: number, endpoint: InstrumentedEndpoint): void {
    this.#add(domain, endpoint, endpoint.counts);
  }

  /** Keeps the endpoint's totals, and takes its levels out. */
  retire(domain: number, endpoint: InstrumentedEndpoint): void {
    this.#add(domain, endpoint, { ...endpoint.counts, backlog: 0, matches: 0 });
  }

  #add(domain: number, endpoint: InstrumentedEndpoint, counts: EndpointCounts): void {
    const { values } = this.#seriesOf(domain, endpoint);
    const added = this.#added.get(endpoint);
    for (const { field } of METRIC_TABLE) values[field] = (values[field] ?? 0) + counts[field] - (added?.[field] ?? 0);
    this.#added.set(endpoint, counts);
  }

  #seriesOf(domain: number, { topicName, usage }: InstrumentedEndpoint): Series {
    const own = { ...destinationAttributes(domain, usage?.name ?? topicName), "dds.topic.name": topicName };
    const attributes = this.#series.size < MAX_SERIES || this.#series.has(JSON.stringify(own)) ? own : OVERFLOW;
    const key = JSON.stringify(attributes);
    const series = this.#series.get(key) ?? { attributes, values: {} };
    this.#series.set(key, series);
    return series;
  }
}
