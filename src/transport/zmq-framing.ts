// A ZeroMQ message is the destination's GUID prefix, then one RTPS message, cut into parts between submessages.
import type { Message } from "../base/network.js";

export const PREFIX_BYTES = 12;
const RTPS_HEADER_BYTES = 20;
/** Copying a piece of this size costs about as much as sending and receiving it as a part of its own. */
const OWN_PART_BYTES = 32 * 1024;

/** Joins runs of small pieces, and leaves large ones uncopied. */
export function toParts(destination: Buffer, message: Message): Buffer[] {
  const only = message.length === 1 ? message[0] : undefined;
  if (only && only.length < OWN_PART_BYTES) return [withPrefix(destination, only)];
  const parts: Buffer[] = [];
  let run = [destination];
  for (const [index, piece] of message.entries()) {
    if (piece.length < OWN_PART_BYTES) {
      run.push(piece);
      continue;
    }
    if (index === 0) run.push(piece.subarray(0, RTPS_HEADER_BYTES));
    if (run.length > 0) parts.push(Buffer.concat(run));
    parts.push(index === 0 ? piece.subarray(RTPS_HEADER_BYTES) : piece);
    run = [];
  }
  if (run.length > 0) parts.push(Buffer.concat(run));
  return parts;
}

function withPrefix(destination: Buffer, piece: Buffer): Buffer {
  const part = Buffer.allocUnsafe(PREFIX_BYTES + piece.length);
  part.set(destination);
  part.set(piece, PREFIX_BYTES);
  return part;
}

/** Takes over `parts`. The subscription has already checked the prefix. */
export function fromParts(parts: Buffer[]): Message {
  if (parts[0]) parts[0] = parts[0].subarray(PREFIX_BYTES);
  return parts;
}
