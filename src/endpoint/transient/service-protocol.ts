// The SPDP and SEDP properties by which durability services, and the writers whose data they keep, describe themselves.

import { hash } from "node:crypto";
import type { MatchRule } from "../../discovery/matching/match-rule.js";
import type { EndpointData } from "../../discovery/sedp/endpoint-data.js";
import type { DataReaderQos } from "../../qos/entity-qos.js";
import { standardQos } from "../../qos/entity-qos.js";
import type { OfferedQos } from "../../qos/matching.js";
import * as policy from "../../qos/policies.js";
import type { Guid } from "../../rtps/messages/guid.js";
import type { Properties } from "../../rtps/messages/parameter-list.js";

/** On a participant: the most durable kind that its service keeps. On a writer: that it is a service's writer. */
export const SERVICE = "dcps.service";
/** On a service's reader: the one writer that it reads. */
const SOLE_WRITER = "dcps.keeps";
/** On a service's reader: a hash of the partitions for which it stores that writer's data. */
const PARTITIONS = "dcps.partitions";
/**
 * On a participant: the GUID of an empty writer, which its service announces after its stored data and disposes before
 * it. SPDP and SEDP are not ordered with each other, so only this tells a service that has nothing from one that has
 * closed.
 */
export const PRESENCE = "dcps.presence";
/**
 * On a writer or a service's reader: other writers that may have the same changes, so that a late reader can wait for
 * them all.
 */
const ALTERNATE_SOURCES = "dcps.holders";

/** On a service's reader: how many changes it has acknowledged without storing them or anything that replaces them. */
export const REFUSED = "dcps.refused";
/** On a service's reader: why it refuses changes or leaves them unacknowledged, as a sentence with the remedy. */
export const OBSTACLE = "dcps.obstacle";
const MAX_OBSTACLE_LENGTH = 500;

// On a service's writer: the fields of `StoreDescription`. The strings are fixed, as other releases read them.
const STORE_ID = "dcps.shelf";
const QOS_STAMP = "dcps.qos_stamp";
const CONTENT = "dcps.content";
const HAS_WRITERS = "dcps.has_writers";
const MISSES_REPLICA = "dcps.misses_replica";

/** Only a service's writer that has data is offered to applications. The others concern other services alone. */
export type StoreContent = "data" | "tombstones" | "nothing";

export interface StoreDescription {
  /** It stays the same when the service restarts. */
  readonly id: string;
  /** Of two services' QoS for the same data, the one with the higher stamp is newer. */
  readonly qosStamp: number;
  readonly content: StoreContent;
  /** Whether its history names live writers, which may have more changes. */
  readonly hasWriters: boolean;
  /** Whether another service that had the same data is unreachable, and may have newer changes. */
  readonly isAnyAbsent: boolean;
  /** The other services' writers that it catches up with before it serves a reader. */
  readonly sources: readonly Guid[];
  /** Why it lacks samples that another service has. */
  readonly obstacle: string | undefined;
}

/** Whether data of this durability is to outlive its writer. */
export function outlivesWriter({ durability }: { durability: policy.DurabilityQosPolicy }): boolean {
  return durability.kind === policy.TRANSIENT_DURABILITY_QOS || durability.kind === policy.PERSISTENT_DURABILITY_QOS;
}

export function keepsKind(participant: Properties, { kind }: policy.DurabilityQosPolicy): boolean {
  const kept = participant.get(SERVICE);
  return kept === policy.PERSISTENT_DURABILITY_QOS || kept === kind;
}

/** Only such readers are sent what was written before they matched (DDS 1.4 §2.2.3.4). */
export function wantsHistory({ reliability, durability }: DataReaderQos): boolean {
  return reliability.kind === policy.RELIABLE_RELIABILITY_QOS && durability.kind !== policy.VOLATILE_DURABILITY_QOS;
}

export function isServiceWriter({ properties }: EndpointData): boolean {
  return properties.has(SERVICE);
}

export function isServiceReader({ properties }: EndpointData): boolean {
  return properties.has(SOLE_WRITER);
}

export function partitionsOf({ partition }: OfferedQos): string[] {
  return [...new Set(partition.name.length > 0 ? partition.name : [""])].sort();
}

/** The properties of a service's reader of `writer`. */
export function describeServiceReader({ guid, qos }: EndpointData<"writer">): Properties {
  return new Map([
    [SOLE_WRITER, guid],
    [PARTITIONS, hashOfPartitions(qos)],
  ]);
}

function hashOfPartitions(qos: OfferedQos): string {
  return hash("sha256", JSON.stringify(partitionsOf(qos)), "base64");
}

export function describeStore({ kind }: policy.DurabilityQosPolicy, topicStore: StoreDescription): Properties {
  const properties = new Map([
    [SERVICE, kind],
    [STORE_ID, topicStore.id],
    [QOS_STAMP, String(topicStore.qosStamp)],
    [CONTENT, topicStore.content],
    [ALTERNATE_SOURCES, topicStore.sources.join()],
  ]);
  if (topicStore.hasWriters) properties.set(HAS_WRITERS, "");
  if (topicStore.isAnyAbsent) properties.set(MISSES_REPLICA, "");
  if (topicStore.obstacle) properties.set(OBSTACLE, topicStore.obstacle);
  return properties;
}

/** The writer that `PRESENCE` names. */
export function describePresence(guid: Guid): EndpointData<"writer"> {
  const qos = { ...standardQos("DataWriter"), ...standardQos("Publisher"), topic_data: { value: new Uint8Array(0) } };
  const properties = new Map([
    [SERVICE, qos.durability.kind],
    [CONTENT, "nothing"],
  ]);
  return { guid, topicName: PRESENCE, typeName: PRESENCE, qos, unicastLocators: [], properties };
}

export function storeIdOf({ guid, properties }: EndpointData): string {
  return /^[0-9a-f]{32}$/.exec(properties.get(STORE_ID) ?? "")?.[0] ?? guid;
}

export function qosStampOf(data: EndpointData): number {
  return numberIn(data, QOS_STAMP);
}

export function contentOf({ properties }: EndpointData): StoreContent {
  const content = properties.get(CONTENT);
  return content === "tombstones" || content === "nothing" ? content : "data";
}

export function isOffered(data: EndpointData): boolean {
  return contentOf(data) === "data";
}

export function hasLiveWriters({ properties }: EndpointData): boolean {
  return properties.has(HAS_WRITERS);
}

export function missesReplica({ properties }: EndpointData): boolean {
  return properties.has(MISSES_REPLICA);
}

function numberIn({ properties }: EndpointData, name: string): number {
  return Number(/^\d{1,15}$/.exec(properties.get(name) ?? "")?.[0] ?? 0);
}

/** The text is cut short, since a peer wrote it and it ends up in our errors. */
export function obstacleOf({ properties }: EndpointData): string | undefined {
  return properties.get(OBSTACLE)?.slice(0, MAX_OBSTACLE_LENGTH);
}

export function refusedCountOf(data: EndpointData): number {
  return numberIn(data, REFUSED);
}

export function alternateSourcesOf({ properties }: EndpointData): Guid[] {
  return properties.get(ALTERNATE_SOURCES)?.match(/[0-9a-f]{32}/g) ?? [];
}

export function withAlternateSources<Data extends EndpointData>(data: Data, sources: Iterable<Guid>): Data {
  return { ...data, properties: new Map(data.properties).set(ALTERNATE_SOURCES, [...sources].join()) };
}

/**
 * The verdict on a pair that QoS does not decide. A service's reader matches the one writer that it names, until that
 * writer moves to other partitions. A service's writer is unrelated to a reader that wants no history.
 */
function serviceVerdict(
  writer: EndpointData<"writer">,
  reader: EndpointData<"reader">,
): "matched" | "unrelated" | undefined {
  const kept = reader.properties.get(SOLE_WRITER);
  if (kept === undefined) {
    return isServiceWriter(writer) && !(wantsHistory(reader.qos) && isOffered(writer)) ? "unrelated" : undefined;
  }
  const partitions = reader.properties.get(PARTITIONS);
  return kept === writer.guid && (!partitions || partitions === hashOfPartitions(writer.qos)) ? "matched" : "unrelated";
}

export const SERVICE_MATCH_RULE: MatchRule = {
  // QoS does not decide the matches of a service's readers, so tools would misjudge them.
  isListed: (endpoint) => isOffered(endpoint) && !isServiceReader(endpoint),
  // With thousands of writers, comparing each with every one of the service's readers would take too long.
  soleWriterOf: ({ properties }) => properties.get(SOLE_WRITER),
  mayBeSoleWriter: ({ qos }) => outlivesWriter(qos),
  verdictOn: serviceVerdict,
};
