// What `dcps/telemetry` plugs into a participant. Without it, each hook is one check of an undefined field.
import type { SampleInfo } from "../history/reader/sample.js";
import type { SampleHeaders } from "../rtps/messages/sample-metadata.js";
import type { Statistics } from "./statistics.js";

/** The most that a trace context adds to headers. With more, a sample would need IP fragments over UDP. */
export const MAX_TRACE_BYTES = 1024;

/** What is traced: a message of a topic, a request to a service, or the goal of a ROS 2 action. */
export type OperationKind = "message" | "request" | "goal";

/** How a layer uses one of its writers or readers. */
export interface EndpointUsage {
  /** What the application calls the topic or the service. */
  readonly name: string;
  /** False if the samples are the layer's own, or if the layer traces them itself. */
  readonly isTraced: boolean;
}

/** Counters that are read without resetting any status. */
export interface EndpointCounts extends Statistics {
  readonly matches: number;
  readonly mismatches: number;
  readonly missedDeadlines: number;
}

/** A DataWriter or a DataReader. */
export interface InstrumentedEndpoint {
  readonly role: "writer" | "reader";
  /** For the reader of a ContentFilteredTopic, that of the related topic. */
  readonly topicName: string;
  readonly usage: EndpointUsage | undefined;
  readonly counts: EndpointCounts;
}

/** The span of something that is being sent. */
export interface OutgoingSpan {
  /** The caller's headers, with the trace context. */
  readonly headers: SampleHeaders | undefined;
  /** Calls `task` with this span active. */
  run<Result>(task: () => Result): Result;
  end(): void;
  fail(error: unknown): void;
  /** Ends or fails as `outcome` settles. Gives a promise that settles alike, which takes its place. */
  follow<Value>(outcome: Promise<Value>): Promise<Value>;
}

/** What a handler is about to be called for. */
export interface IncomingOperation {
  readonly kind: OperationKind;
  readonly name: string;
  /** The headers that came with it. A goal has none, and continues the span of the request that brought it. */
  readonly headers?: SampleHeaders | undefined;
  /** Only for a message of `dcps/delivery`. */
  readonly delivery?: { readonly group: string; readonly partition: number; readonly attempt: number };
}

export interface Instrumentation {
  /** Gives undefined if this write is not traced. */
  startWrite(writer: InstrumentedEndpoint, headers: SampleHeaders | undefined): OutgoingSpan | undefined;
  startSend(kind: OperationKind, name: string, headers?: SampleHeaders): OutgoingSpan;
  /** The application is about to get these samples from `read` or `take`. */
  onAccess(reader: InstrumentedEndpoint, samples: readonly { readonly info: SampleInfo }[]): void;
  /** Gives a function to call in place of `handler`, which runs it in a span. */
  traceHandler<Args extends unknown[]>(
    operation: IncomingOperation,
    handler: (...args: Args) => unknown,
  ): (...args: Args) => unknown;
  /** The endpoint's counts are about to go. For an enabled writer, this is called again when its linger ends. */
  onDeleted(endpoint: InstrumentedEndpoint): void;
}
