// Writes the submessages of the reliability protocol (RTPS 2.5 §8.3.8).
import { Flag, MAX_BITMAP_BITS, MAX_FURTHER_BITMAPS, Submessage } from "./constants.js";
import { type MessageBuilder, setSequenceNumber, setSubmessageHeader } from "./message-builder.js";
import type { Addressed, GroupSignal } from "./submessages.js";

/** Where the fields after the two entity ids and the first sequence number start. */
const COMMON_BYTES = 20;

/** Returns the HEARTBEAT's count. */
export function writeHeartbeat(
  out: MessageBuilder,
  ids: Addressed,
  first: number,
  last: number,
  flags: number,
): number {
  const at = begin(out, Submessage.HEARTBEAT, flags, ids, first, 12);
  setSequenceNumber(out.view, at, last);
  const count = out.nextCount();
  out.view.setInt32(at + 8, count, true);
  return count;
}

/** Tells the reader that the fragments of `sn` up to `lastFragment` are there to be asked for. */
export function writeHeartbeatFrag(out: MessageBuilder, ids: Addressed, sn: number, lastFragment: number): void {
  const at = begin(out, Submessage.HEARTBEAT_FRAG, 0, ids, sn, 8);
  out.view.setUint32(at, lastFragment, true);
  out.view.setInt32(at + 4, out.nextCount(), true);
}

/** Tells the reader that the changes from `start` up to `end` will not come. */
export function writeGap(
  out: MessageBuilder,
  ids: Addressed,
  start: number,
  end: number,
  filterVersion?: number,
): void {
  const isFiltered = filterVersion !== undefined;
  const at = begin(out, Submessage.GAP, isFiltered ? Flag.FILTERED : 0, ids, start, isFiltered ? 16 : 12);
  setSequenceNumber(out.view, at, end);
  out.view.setUint32(at + 8, 0);
  if (isFiltered) out.view.setInt32(at + 12, filterVersion, true);
}

/** Fills `bytes`, a multiple of four, with a submessage that the receiver skips. */
export function writePad(out: MessageBuilder, bytes: number): void {
  const at = out.reserve(bytes);
  out.bytes.fill(0, at, at + bytes);
  setSubmessageHeader(out.view, at, Submessage.PAD, 0, bytes);
}

/**
 * Acknowledges the changes below `base`, and NACKs those in `missing`. `heartbeatCount` is echoed if it is given. The
 * numbers that are out of the bitmap's reach then follow in further bitmaps, each after its distance from `base`.
 */
export function writeAckNack(
  out: MessageBuilder,
  ids: Addressed,
  base: number,
  missing: readonly number[],
  heartbeatCount: number | undefined,
): void {
  const flags = heartbeatCount === undefined ? Flag.FINAL : Flag.FINAL | Flag.ECHOES_COUNT;
  const near = missing.filter((sn) => sn < base + MAX_BITMAP_BITS);
  const further = inBitmaps(missing.slice(near.length)).slice(0, MAX_FURTHER_BITMAPS);
  const standardBytes = bitmapBytes(base, near) + 4;
  const size = further.reduce((sum, numbers) => sum + 4 + bitmapBytes(numbers[0], numbers), standardBytes);
  let at = begin(out, Submessage.ACKNACK, flags, ids, base, size);
  setBitmapAndCount(out, at, base, near, heartbeatCount);
  at += standardBytes;
  for (const numbers of further) {
    out.view.setUint32(at, numbers[0] - base, true);
    at = setBitmap(out.view, at + 4, numbers[0], numbers);
  }
}

/** The ACKNACK of a reader that has seen no HEARTBEAT yet. Its final flag is clear, which asks the writer for one. */
export function writePreemptiveAckNack(out: MessageBuilder, ids: Addressed, base: 0 | 1): void {
  setBitmapAndCount(out, begin(out, Submessage.ACKNACK, 0, ids, base, 8), base, []);
}

export function writeNackFrag(out: MessageBuilder, ids: Addressed, sn: number, missing: readonly number[]): void {
  const [base = 1] = missing;
  const at = begin(out, Submessage.NACK_FRAG, 0, ids, sn, 4 + bitmapBytes(base, missing) + 4);
  out.view.setUint32(at, base, true);
  setBitmapAndCount(out, at + 4, base, missing);
}

export function writeGroupSignal(out: MessageBuilder, signal: GroupSignal): void {
  const at = begin(out, signal.id, 0, signal, signal.number, 4);
  out.view.setInt32(at, signal.value, true);
}

/** Writes the fields that all these submessages start with. Returns the offset of the `rest` bytes that follow. */
function begin(out: MessageBuilder, id: number, flags: number, ids: Addressed, sn: number, rest: number): number {
  const at = out.reserve(COMMON_BYTES + rest);
  setSubmessageHeader(out.view, at, id, flags, COMMON_BYTES + rest);
  out.view.setUint32(at + 4, ids.readerId);
  out.view.setUint32(at + 8, ids.writerId);
  setSequenceNumber(out.view, at + 12, sn);
  return at + COMMON_BYTES;
}

function bitCount(base: number, ascending: readonly number[]): number {
  return (ascending.at(-1) ?? base - 1) - base + 1;
}

function bitmapBytes(base: number, ascending: readonly number[]): number {
  return 4 + 4 * Math.ceil(bitCount(base, ascending) / 32);
}

/** Divides numbers into groups that each fit one bitmap. */
function inBitmaps(ascending: readonly number[]): [number, ...number[]][] {
  const groups: [number, ...number[]][] = [];
  for (const number of ascending) {
    const group = groups.at(-1);
    if (group && number < group[0] + MAX_BITMAP_BITS) group.push(number);
    else groups.push([number]);
  }
  return groups;
}

/** Writes the `numBits` and bitmap of a SequenceNumberSet or FragmentNumberSet. Returns where they end. */
function setBitmap(view: DataView, at: number, base: number, ascending: readonly number[]): number {
  const end = at + bitmapBytes(base, ascending);
  view.setUint32(at, bitCount(base, ascending), true);
  for (let word = at + 4; word < end; word += 4) view.setUint32(word, 0);
  for (const number of ascending) {
    const word = at + 4 + 4 * ((number - base) >> 5);
    view.setUint32(word, view.getUint32(word, true) | (0x80000000 >>> (number - base)), true);
  }
  return end;
}

function setBitmapAndCount(
  out: MessageBuilder,
  at: number,
  base: number,
  ascending: readonly number[],
  count = out.nextCount(),
): void {
  out.view.setInt32(setBitmap(out.view, at, base, ascending), count, true);
}
