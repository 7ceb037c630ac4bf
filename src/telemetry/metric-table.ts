import type { EndpointCounts, InstrumentedEndpoint } from "../dcps/extension.js";

/** One field of `EndpointCounts`, which gives a metric for writers and another for readers. */
export interface MetricRow extends Record<InstrumentedEndpoint["role"], string> {
  readonly field: keyof EndpointCounts;
  /** It follows `dcps.writer.` or `dcps.reader.`. */
  readonly name: string;
  readonly unit: string;
  /** Whether it only rises. Otherwise it is a present level. */
  readonly isTotal: boolean;
}

/** `writer` and `reader` are the descriptions. */
export const METRIC_TABLE: readonly MetricRow[] = [
  {
    field: "samples",
    name: "samples",
    unit: "{sample}",
    isTotal: true,
    writer: "Samples written.",
    reader: "Samples received.",
  },
  { field: "bytes", name: "bytes", unit: "By", isTotal: true, writer: "Payload written.", reader: "Payload received." },
  {
    field: "backlog",
    name: "backlog",
    unit: "{sample}",
    isTotal: false,
    writer: "Samples that are unacknowledged, or that wait for room.",
    reader: "Samples in the history.",
  },
  {
    field: "repairs",
    name: "repairs",
    unit: "{sample}",
    isTotal: true,
    writer: "Samples sent again.",
    reader: "Samples asked for again.",
  },
  {
    field: "drops",
    name: "losses",
    unit: "{sample}",
    isTotal: true,
    writer: "Samples given up before every reader had them.",
    reader: "Samples lost, rejected, or replaced before they were read.",
  },
  {
    field: "matches",
    name: "matches",
    unit: "{match}",
    isTotal: false,
    writer: "Matched readers.",
    reader: "Matched writers.",
  },
  {
    field: "mismatches",
    name: "mismatches",
    unit: "{mismatch}",
    isTotal: true,
    writer: "Readers found with incompatible QoS.",
    reader: "Writers found with incompatible QoS.",
  },
  {
    field: "missedDeadlines",
    name: "missed_deadlines",
    unit: "{deadline}",
    isTotal: true,
    writer: "Offered deadlines missed.",
    reader: "Requested deadlines missed.",
  },
];
