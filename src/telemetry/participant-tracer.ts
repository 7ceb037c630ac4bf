import { isAsyncFunction } from "node:util/types";
import type { Attributes, Context } from "@opentelemetry/api";
import {
  type IncomingOperation,
  type InstrumentedEndpoint,
  MAX_TRACE_BYTES,
  type OperationKind,
  type ParticipantServices,
} from "../dcps/extension.js";
import { NOT_READ_SAMPLE_STATE, type SampleHeaders, type SampleInfo } from "../index.js";
import { type Api, destinationAttributes, SCOPE } from "./api.js";
import { OpenSpan } from "./open-span.js";
import { contextIn, withContext } from "./trace-headers.js";
import { sampleRunners } from "./trace-sample.js";

/** Outside any span, a writer starts at most one trace in this time. Even a span that is not sampled costs more than a write. */
const NEW_TRACE_INTERVAL_MS = 1000;

/** The kind of span for each operation of OpenTelemetry's messaging conventions. */
const MESSAGING_KINDS = { send: "PRODUCER", receive: "CONSUMER", process: "CONSUMER" } as const;

/** Makes the spans of one participant. */
export class ParticipantTracer {
  readonly #lastNewTraceAt = new WeakMap<InstrumentedEndpoint, number>();

  constructor(
    private readonly api: Api,
    private readonly services: ParticipantServices,
    private readonly domain: number,
  ) {}

  startWrite(writer: InstrumentedEndpoint, headers: SampleHeaders | undefined): OpenSpan | undefined {
    if (writer.usage?.isTraced === false) return undefined;
    if (!this.api.trace.getActiveSpan() && !this.#mayStartTrace(writer)) return undefined;
    return this.startSend("message", writer.usage?.name ?? writer.topicName, headers);
  }

  startSend(kind: OperationKind, name: string, headers: SampleHeaders | undefined): OpenSpan {
    const parent = this.#traceIn(headers) ?? this.api.context.active();
    const span =
      kind === "message" ? this.#startMessaging("send", name, parent) : this.#startCall("CLIENT", name, parent);
    span.headers = withContext(this.api, span.context, headers, this.#warnOfLeftOut);
    return span;
  }

  onAccess(reader: InstrumentedEndpoint, samples: readonly { readonly info: SampleInfo }[]): void {
    if (reader.usage?.isTraced === false) return;
    for (const { info } of samples) {
      const parent = this.#traceIn(info.headers);
      if (!parent) continue;
      const { writer_guid, sequence_number } = info.sample_identity;
      const start = (operation: "receive" | "process") =>
        this.#startMessaging(operation, reader.topicName, parent, {
          "messaging.message.id": `${writer_guid}:${sequence_number}`,
        });
      if (info.sample_state === NOT_READ_SAMPLE_STATE) start("receive").end();
      sampleRunners.set(info, (task) => start("process").runToEnd(task));
    }
  }

  traceHandler<Args extends unknown[]>(
    { kind, name, headers, delivery }: IncomingOperation,
    handler: (...args: Args) => unknown,
  ): (...args: Args) => unknown {
    // A topic's handler starts no trace, since it may be called as often as a writer writes.
    if (kind === "message" && !delivery && !this.#traceIn(headers)) return handler;
    const parent = kind === "goal" ? this.api.context.active() : contextIn(this.api, headers);
    const start = () =>
      kind === "message"
        ? this.#startMessaging("process", name, parent, delivery && deliveryAttributes(delivery))
        : this.#startCall("SERVER", name, parent);
    const traced = (...args: Args) => start().runToEnd(() => handler(...args));
    // `callHandler` treats an async function differently, so the wrapper must be one too.
    return isAsyncFunction(handler) ? async (...args) => traced(...args) : traced;
  }

  #mayStartTrace(writer: InstrumentedEndpoint): boolean {
    const now = this.services.clock.now();
    if (now - (this.#lastNewTraceAt.get(writer) ?? -Infinity) < NEW_TRACE_INTERVAL_MS) return false;
    this.#lastNewTraceAt.set(writer, now);
    return true;
  }

  /** Undefined unless the headers name a span. Most samples have none, and skip the propagator. */
  #traceIn(headers: SampleHeaders | undefined): Context | undefined {
    if (!headers || Object.keys(headers).length === 0) return undefined;
    const context = contextIn(this.api, headers);
    return this.api.trace.getSpanContext(context) && context;
  }

  #startMessaging(operation: keyof typeof MESSAGING_KINDS, name: string, parent: Context, more?: Attributes): OpenSpan {
    return this.#start(`${operation} ${name}`, MESSAGING_KINDS[operation], parent, {
      ...destinationAttributes(this.domain, name),
      "messaging.operation.name": operation,
      "messaging.operation.type": operation,
      ...more,
    });
  }

  #startCall(kind: "CLIENT" | "SERVER", name: string, parent: Context): OpenSpan {
    return this.#start(name, kind, parent, {
      "rpc.system.name": "dds",
      "rpc.method": name,
      "dds.domain.id": this.domain,
    });
  }

  /** The tracer is looked up each time, so that it is always that of the present provider. */
  #start(name: string, kind: keyof Api["SpanKind"], parent: Context, attributes: Attributes): OpenSpan {
    const { api } = this;
    const span = api.trace.getTracer(SCOPE).startSpan(name, { kind: api.SpanKind[kind], attributes }, parent);
    return new OpenSpan(api, span, parent);
  }

  readonly #warnOfLeftOut = (name: string) =>
    this.services.warn(
      `The trace header ${JSON.stringify(name)} was not sent. A trace context must be printable ASCII, take at most ` +
        `${MAX_TRACE_BYTES} bytes, and fit beside your own headers. Put less in the baggage.`,
    );
}

function deliveryAttributes({ group, partition, attempt }: NonNullable<IncomingOperation["delivery"]>): Attributes {
  return {
    "messaging.consumer.group.name": group,
    "messaging.destination.partition.id": String(partition),
    "dcps.delivery.attempt": attempt,
  };
}
