// How much memory a cached sample takes. A new sample holds its decoded data and the whole message that it came in.
// One that stays is made compact: it then holds only its own serialized bytes.
import { copyValue } from "../../base/copy-value.js";
import { detach } from "../../base/detach.js";
import { DdsError } from "../../base/errors.js";
import { readInPlace } from "../../cdr/reader.js";
import { memoryOfMetadata } from "../../rtps/messages/sample-metadata.js";
import type { CachedSample } from "./cached-sample.js";

/** A `CachedSample` and its entry in the LIFESPAN schedule, measured in Node 20. */
const BYTES_PER_CACHED_SAMPLE = 320;
/** The worst case: decoding makes an object for each struct, and a struct may take a single byte on the wire. */
const DECODED_BYTES_PER_BYTE = 40;
/** A short payload is kept as a string, which is several times cheaper to make and to keep than a buffer of its own. */
const LONGEST_STRING_PAYLOAD = 1024;

/** The memory that a sample takes once it is compact. */
export function compactSizeOf({ start, end, metadata }: CachedSample): number {
  return end - start + BYTES_PER_CACHED_SAMPLE + (metadata ? memoryOfMetadata(metadata) : 0);
}

/** About the most memory that its decoded data takes. */
export function decodedSizeOf({ start, end }: CachedSample): number {
  return (end - start) * DECODED_BYTES_PER_BYTE;
}

/** Releases the decoded data, and the message that the sample came in. The caller releases `memory`, if it holds that. */
export function compact(sample: CachedSample): void {
  const { bytes, start, end, data, memory } = sample;
  if (bytes === undefined) return;
  sample.data = sample.memory = undefined;
  sample.isInPlace = false;
  if (typeof bytes === "string") return;
  const length = end - start;
  const fillsItsBuffer = 8 * length >= 7 * bytes.buffer.byteLength;
  if (length <= LONGEST_STRING_PAYLOAD) sample.bytes = bytes.toString("latin1", start, end);
  else if (fillsItsBuffer && !memory) return;
  else sample.bytes = detach(bytes, start, end);
  sample.start = 0;
  sample.end = length;
  if (memory && !isReadable(sample)) Object.assign(sample, { data: copyValue(data), bytes: undefined });
}

/** Borrowed bytes were read once, but a faulty writer may have changed them since. */
function isReadable({ writer, bytes = "", start, end }: CachedSample): boolean {
  try {
    return writer.format !== undefined && readInPlace(writer.format, bufferOf(bytes), start, end) !== undefined;
  } catch (error) {
    if (error instanceof DdsError) return false;
    throw error;
  }
}

export function bufferOf(bytes: Buffer | string): Buffer {
  return typeof bytes === "string" ? Buffer.from(bytes, "latin1") : bytes;
}

/** About the memory that a value takes, for a sample that has no serialized form to measure. */
export function sizeOfValue(value: unknown): number {
  if (typeof value === "string") return 24 + value.length;
  if (typeof value !== "object" || value === null) return 16;
  if (ArrayBuffer.isView(value)) return 200 + value.byteLength;
  const members: unknown[] = value instanceof Map ? [...value] : Object.values(value);
  return members.reduce((sum: number, member) => sum + sizeOfValue(member), 48);
}
