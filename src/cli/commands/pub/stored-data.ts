// What the announcements of writers and durability services tell about a topic's stored data.

import { isServiceWriter, outlivesWriter } from "../../../endpoint/transient/service-protocol.js";
import type { TypeSupport } from "../../../index.js";
import type { OfferedQos } from "../../../qos/matching.js";
import { XCDR_DATA_REPRESENTATION } from "../../../qos/policies.js";
import { shortKindName } from "../../../qos/short-kind-name.js";
import { explainTopicTypes } from "../../../xtypes/mismatch.js";
import type { DomainSnapshot, Writer } from "../../domain-snapshot.js";

type StorageQos = Pick<OfferedQos, "durability" | "ownership" | "representation" | "partition">;

/** Lists that differ only in order or in repeated names give the same text, so the text can be compared. */
export function describePartitions(names: readonly string[]): string {
  const distinct = [...new Set(names.length > 0 ? names : [""])].sort();
  return distinct.map((name) => JSON.stringify(name)).join(" and ");
}

/** A sample replaces a stored one only if their writers have the same type and the same such description. */
export function describeStorage({ durability, ownership, representation, partition }: StorageQos): string {
  const kinds = [durability.kind, ownership.kind, shortKindName(representation.value[0] ?? XCDR_DATA_REPRESENTATION)];
  return `${kinds.map(shortKindName).join(", ")}, in partition ${describePartitions(partition.name)}`;
}

/** The TRANSIENT and PERSISTENT writers of the topic, including those of durability services. */
export function storedWritersOf(snapshot: DomainSnapshot, topic: string): Writer[] {
  return snapshot.writersOf(topic).filter(outlivesWriter);
}

/** Why samples of `type` cannot replace those of the writer. Undefined if they can, or its type is not known. */
export function explainOtherType(
  snapshot: DomainSnapshot,
  writer: Writer,
  type: TypeSupport,
  typeName: string,
): string | undefined {
  if (writer.type_name !== typeName) return `Its type is named ${writer.type_name}, not ${typeName}.`;
  const knowledge = snapshot.participant.context.discovery.types.knowledgeOf(writer.discovered);
  return knowledge.state === "known" ? explainTopicTypes(knowledge.model, type.model) : undefined;
}

/**
 * One writer to imitate for each separately stored set of data. An application's writer is preferred to a service's.
 * The DURABILITY_SERVICE limits are still the service's, since lower ones would erase samples that it holds.
 */
export function distinctStorage(writers: readonly Writer[]): Writer[] {
  const isService = ({ discovered }: Writer) => isServiceWriter(discovered.data);
  const models = new Map<string, Writer>();
  for (const writer of writers.toSorted((a, b) => Number(isService(a)) - Number(isService(b)))) {
    const model = models.get(describeStorage(writer)) ?? writer;
    const { durability_service } = isService(writer) ? writer : model;
    models.set(describeStorage(writer), { ...model, durability_service });
  }
  return [...models.values()];
}
