// The real SDK, with exporters that stay in memory.
import { context, metrics, propagation, trace } from "@opentelemetry/api";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";

class ManualReader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

export function registerSdk(tracerOptions = {}) {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ ...tracerOptions, spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  const reader = new ManualReader();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  const collect = async () => {
    const { resourceMetrics, errors } = await reader.collect();
    if (errors.length > 0) throw errors[0];
    return resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
  };
  return {
    collect,
    /** The value of each metric, by its name, for the series that has this value of the attribute. */
    async valuesOf(wanted, attribute = "messaging.destination.name") {
      const entries = (await collect()).flatMap(({ descriptor, dataPoints }) =>
        dataPoints
          .filter(({ attributes }) => attributes[attribute] === wanted)
          .map(({ value }) => [descriptor.name, value]),
      );
      return Object.fromEntries(entries);
    },
    spans: () =>
      exporter.getFinishedSpans().map((span) => ({
        name: span.name,
        kind: span.kind,
        traceId: span.spanContext().traceId,
        id: span.spanContext().spanId,
        parent: span.parentSpanContext?.spanId,
        error: span.status.message,
        attributes: span.attributes,
      })),
  };
}

export function unregisterSdk() {
  for (const api of [context, metrics, propagation, trace]) api.disable();
}

/** Runs `task` in a span of the application's own. */
export function inSpan(name, task = () => {}) {
  return trace.getTracer("test").startActiveSpan(name, async (span) => {
    try {
      return await task();
    } finally {
      span.end();
    }
  });
}

/** For each span with that name, the names from the root of its trace down to it, as in "a > b > c". */
export function pathsTo(spans, name) {
  const pathOf = (span) => {
    if (!span.parent) return span.name;
    const parent = spans.find(({ id, traceId }) => id === span.parent && traceId === span.traceId);
    return `${parent ? pathOf(parent) : "?"} > ${span.name}`;
  };
  return spans.filter((span) => span.name === name).map(pathOf);
}
