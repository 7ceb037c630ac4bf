import type { Mismatch } from "../index.js";
import type { DomainSnapshot, Endpoint, Reader, Writer } from "./domain-snapshot.js";
import { withRosMismatches } from "./ros/ros-mismatches.js";

export interface Pair {
  readonly writer: Writer;
  readonly reader: Reader;
  /** Empty if they match. */
  readonly mismatches: Mismatch[];
}

/** Pairs each writer with each reader, leaving out any that has been deleted since it was listed. */
export function pairsOf(
  snapshot: DomainSnapshot,
  writers: readonly Writer[],
  readers: readonly Reader[],
): Promise<Pair[]> {
  const present = readers.filter(({ handle }) => snapshot.readers.has(handle));
  const pair = async (writer: Writer, reader: Reader) => ({
    writer,
    reader,
    mismatches: withRosMismatches(
      writer,
      reader,
      await snapshot.participant.explain_mismatch(writer.handle, reader.handle),
    ),
  });
  return Promise.all(
    writers.flatMap((writer) =>
      snapshot.writers.has(writer.handle) ? present.map((reader) => pair(writer, reader)) : [],
    ),
  );
}

/** The writers and readers that have at least one match. */
export function matchedIn(pairs: readonly Pair[]): Set<Endpoint> {
  return new Set(pairs.flatMap(({ writer, reader, mismatches }) => (mismatches.length === 0 ? [writer, reader] : [])));
}
