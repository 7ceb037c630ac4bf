import { type CacheChange, endOfChangeAt, firstSnOf } from "./cache-change.js";

/**
 * A `dcps` reader's content filter, as its writer applies it (RTPS 2.5 §8.7.3). The reader applies it too.
 *
 * The reader may have changed the filter's parameters without the writer knowing yet. So the GAP for rejected changes names
 * the filter's version, and a reliable reader with another version takes those changes as missing.
 */
export interface ChangeFilter {
  /** Takes the reader's latest announcement, and returns its filter's version. Undefined if there is none to apply. */
  refresh(): number | undefined;
  /** Whether the reader wants the one change whose INFO_TS and DATA lie from `start` to `end` in `record`. */
  passes(record: CacheChange, start: number, end: number): boolean;
}

/** The first of a record's changes, with those after it that the filter decides in the same way. */
export function firstRunOf(record: CacheChange, filter: ChangeFilter): { run: CacheChange; passes: boolean } {
  const { bytes, start } = record;
  if (!record.coalescedCount) return { run: record, passes: filter.passes(record, start, record.end) };
  const firstSn = firstSnOf(record);
  let end = endOfChangeAt(bytes, start);
  const passes = filter.passes(record, start, end);
  let sn = firstSn;
  for (; sn < record.sn && filter.passes(record, end, endOfChangeAt(bytes, end)) === passes; sn++) {
    end = endOfChangeAt(bytes, end);
  }
  return { run: sn === record.sn ? record : { ...record, sn, coalescedCount: sn - firstSn, end }, passes };
}
