import { DATA_HEADER_BYTES, INFO_TS_BYTES } from "../messages/constants.js";
import type { Guid } from "../messages/guid.js";

export const CHANGE_HEADER_BYTES = INFO_TS_BYTES + DATA_HEADER_BYTES;

/** The part of `bytes` from `start` up to `end`. */
export interface Span {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

/** An INFO_TS and a DATA submessage, ready to send. */
export interface EncodedChange extends Span {
  readonly sn: number;
  readonly inlineQosBytes: number;
}

/** The readers to which a change is relevant (RTPS 2.5 §8.4.7.5). The others are sent a GAP. */
export interface Audience {
  includes(reader: Guid): boolean;
}

/**
 * A CacheChange (RTPS 2.5 §8.2.3), already encoded as submessages. One record may stand for several consecutive changes
 * that were coalesced. Those are sent, repaired and released together.
 */
export interface CacheChange extends EncodedChange {
  /** The sequence number. Of coalesced changes, the last. */
  sn: number;
  /** How many changes come before `sn` in this record. */
  coalescedCount?: number;
  bytes: Buffer;
  start: number;
  end: number;
  /** Whether it is part of the writer's history, which a late joiner may be sent. */
  inHistory: boolean;
  /**
   * A newer change has replaced it. It is never repaired, but still sent once, as it would have been without batching.
   */
  superseded: boolean;
  /** Undefined for a change that is for every reader. One that has an audience is never coalesced. */
  readonly audience?: Audience | undefined;
}

export function firstSnOf(change: CacheChange): number {
  return change.sn - (change.coalescedCount ?? 0);
}

export function sizeOf(change: EncodedChange): number {
  return change.end - change.start;
}

/** Where the INFO_TS and DATA that start at `at` end. */
export function endOfChangeAt(bytes: Buffer, at: number): number {
  return at + INFO_TS_BYTES + 4 + bytes.readUInt16LE(at + INFO_TS_BYTES + 2);
}

/** The coalesced changes from `firstSn` on: as many as fit in `maxBytes`, and at least one. */
export function partOf(change: CacheChange, firstSn: number, maxBytes: number): CacheChange {
  if (!change.coalescedCount || (firstSn === firstSnOf(change) && sizeOf(change) <= maxBytes)) return change;
  const { bytes } = change;
  let { start } = change;
  for (let skipped = firstSnOf(change); skipped < firstSn; skipped++) start = endOfChangeAt(bytes, start);
  let sn = firstSn;
  let end = endOfChangeAt(bytes, start);
  for (; sn < change.sn && endOfChangeAt(bytes, end) - start <= maxBytes; sn++) end = endOfChangeAt(bytes, end);
  return { ...change, sn, coalescedCount: sn - firstSn, start, end };
}
