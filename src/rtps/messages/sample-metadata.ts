// What an application attaches to one sample. It travels in the inline QoS.
import type { InlineQos } from "./inline-qos.js";
import type { Properties } from "./parameter-list.js";

/** Names one sample throughout its domain (DDS-RPC 1.0 §7.5.1.1.1). */
export interface SampleIdentity {
  /** What the writer's `get_guid()` gives. */
  writer_guid: string;
  /** The writer numbers its samples, disposals and unregistrations from 1. */
  sequence_number: number;
}

/** Names and values that go with a sample, outside its type. */
export type SampleHeaders = Readonly<Record<string, string>>;

export interface SampleMetadata {
  readonly related?: SampleIdentity | undefined;
  readonly headers?: SampleHeaders | undefined;
}

export const MAX_HEADER_BYTES = 16 * 1024;

/** Each header is an inline property, whose name starts with this. */
const HEADER_PREFIX = "dcps.h.";
/** The most that a header takes beside its text: the prefix, and for each string a length, a NUL and padding. */
const BYTES_PER_HEADER = 24;

/** The most that the headers take on the wire. */
export function sizeOfHeaders(headers: SampleHeaders): number {
  let bytes = 0;
  for (const [name, value] of Object.entries(headers)) {
    bytes += BYTES_PER_HEADER + Buffer.byteLength(name) + Buffer.byteLength(value);
  }
  return bytes;
}

/** About the memory that it takes, measured in Node 20. */
export function memoryOfMetadata({ headers }: SampleMetadata): number {
  return 150 + (headers ? 3 * sizeOfHeaders(headers) : 0);
}

export function withHeaders(
  properties: Properties | undefined,
  headers: SampleHeaders | undefined,
): Properties | undefined {
  if (!headers) return properties;
  const all = new Map(properties);
  for (const [name, value] of Object.entries(headers)) all.set(HEADER_PREFIX + name, value);
  return all;
}

/** Undefined if the writer attached nothing. */
export function metadataOf({ related, properties }: InlineQos): SampleMetadata | undefined {
  const headers = properties && headersIn(properties);
  return related || headers ? { related, headers } : undefined;
}

function headersIn(properties: Properties): SampleHeaders | undefined {
  const entries = [];
  for (const [name, value] of properties) {
    if (name.startsWith(HEADER_PREFIX)) entries.push([name.slice(HEADER_PREFIX.length), value]);
  }
  return entries.length > 0 ? Object.freeze(Object.fromEntries(entries)) : undefined;
}
