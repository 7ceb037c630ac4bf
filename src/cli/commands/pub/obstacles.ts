// Explains, from discovery data, why the samples of `dcps pub` would not take effect.

import type { Endpoint } from "../../../discovery/endpoint.js";
import { mismatchesOf } from "../../../discovery/matching/mismatches.js";
import { typeMismatch } from "../../../discovery/matching/type-matching.js";
import { EXCLUSIVE_OWNERSHIP_QOS } from "../../../index.js";
import { partitionsMatch } from "../../../qos/partition.js";
import type { DomainSnapshot, Reader, Writer } from "../../domain-snapshot.js";
import { ownerLabelOf } from "../../labels.js";
import { competesForOwnership, MAX_STRENGTH } from "./ownership.js";
import { describePartitions, describeStorage } from "./stored-data.js";

type LocalWriter = Endpoint<"writer">;

export function sharesPartition({ partition }: Reader | Writer, { data }: LocalWriter): boolean {
  return partitionsMatch(partition.name, data.qos.partition.name);
}

/** Undefined if one of our writers is compatible with the reader, or may be once its type is known. */
export function explainMismatch(
  snapshot: DomainSnapshot,
  reader: Reader,
  ours: readonly LocalWriter[],
): string | undefined {
  const { types } = snapshot.participant.context.discovery;
  const [fewest = []] = ours
    .map((own) => {
      const verdict = typeMismatch(own, reader.discovered, types);
      return mismatchesOf(own, reader.discovered, typeof verdict === "string" ? verdict : undefined);
    })
    .sort((a, b) => a.length - b.length);
  if (fewest.length === 0) return undefined;
  return `not reaching the reader in ${ownerLabelOf(snapshot, reader)}. ${fewest.map(({ explanation }) => explanation).join(" ")}`;
}

/**
 * Describes each writer that may own an instance instead of ours. One in another partition counts too, if a reader is
 * in both.
 */
export function explainRivals(snapshot: DomainSnapshot, own: LocalWriter): string[] {
  const { topicName, qos } = own.data;
  if (qos.ownership.kind !== EXCLUSIVE_OWNERSHIP_QOS) return [];
  const ours = qos.ownership_strength.value;
  const readers = snapshot.readersOf(topicName).filter((reader) => sharesPartition(reader, own));
  const sharesReader = (rival: Writer) =>
    sharesPartition(rival, own) ||
    readers.some(({ partition }) => partitionsMatch(partition.name, rival.partition.name));
  return snapshot
    .writersOf(topicName)
    .filter((rival) => competesForOwnership(rival) && rival.ownership_strength.value >= ours && sharesReader(rival))
    .map((rival) => {
      const theirs = rival.ownership_strength.value;
      const remedy = theirs < MAX_STRENGTH ? `Give --strength ${theirs + 1}.` : "None is higher, so stop that writer.";
      return `strength ${ours} does not outrank the writer in ${ownerLabelOf(snapshot, rival)}, which has ${theirs} and keeps its instances. ${remedy}`;
    });
}

/** Describes the stored data that our readers would get, and that none of our writers replaces. */
export function explainUnreplaced(stored: readonly Writer[], ours: readonly LocalWriter[]): string[] {
  const offered = ours.map(({ data }) => describeStorage(data.qos));
  const overlapping = stored.filter((writer) => ours.some((own) => sharesPartition(writer, own)));
  const partitions = describePartitions(ours[0]?.data.qos.partition.name ?? []);
  const samePartitions = overlapping.filter(({ partition }) => describePartitions(partition.name) === partitions);
  return (samePartitions.length > 0 ? samePartitions : overlapping)
    .map(describeStorage)
    .filter((storage) => !offered.includes(storage))
    .map(
      (storage) =>
        `not replacing the stored data, which is ${storage}: these samples are ${offered.join("; and ")}. Publish with the same QoS.`,
    );
}
