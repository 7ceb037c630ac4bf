// The memory of a received change that has to wait, in a reorder buffer or for room in a reader's history.
import { borrowedMemoryOf } from "../../base/borrowed-memory.js";
import { detach } from "../../base/detach.js";
import type { InlineQos } from "../messages/inline-qos.js";
import type { ReceivedChange } from "../messages/submessages.js";

/** The change's record, its Buffer and ArrayBuffer, and its places in a heap and a set. */
export const RECORD_BYTES = 640;
const INLINE_QOS_BYTES = 512;
const PROPERTY_BYTES = 128;
/** A shorter message may lie in a block of Node's or ZeroMQ's that is larger than it shows. */
const MIN_UNCOPIED_BYTES = 16 * 1024;

/** Returns a change that keeps little more than its own payload in memory, and not its whole message. */
export function detached(change: ReceivedChange): ReceivedChange {
  if (!needsCopy(change)) return change;
  const bytes = detach(change.bytes, change.start, change.end);
  return { ...change, bytes, start: 0, end: bytes.length };
}

/** Returns a change whose bytes may be kept. */
export function owned(change: ReceivedChange): ReceivedChange {
  return borrowedMemoryOf(change.bytes) ? detached(change) : change;
}

/** The memory that a change takes once it is `detached`. */
export function heldBytes(change: ReceivedChange): number {
  const payload = needsCopy(change) ? change.end - change.start : change.bytes.buffer.byteLength;
  return payload + RECORD_BYTES + inlineQosBytes(change.inline);
}

export function inlineQosBytes(inline: InlineQos | undefined): number {
  if (!inline) return 0;
  let bytes = INLINE_QOS_BYTES;
  for (const [name, value] of inline.properties ?? []) bytes += PROPERTY_BYTES + 2 * (name.length + value.length);
  return bytes;
}

function needsCopy({ bytes, start, end }: ReceivedChange): boolean {
  const size = end - start;
  const { byteLength } = bytes.buffer;
  if (borrowedMemoryOf(bytes)) return true;
  return size < byteLength && (size < MIN_UNCOPIED_BYTES || 4 * size < 3 * byteLength);
}
