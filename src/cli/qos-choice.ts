import { compareDurations } from "../base/time.js";
import {
  type DataReaderQos,
  type DataWriterQos,
  DURATION_INFINITE,
  type Duration_t,
  KEEP_ALL_HISTORY_QOS,
  type PartialQos,
  type PublisherQos,
  RELIABLE_RELIABILITY_QOS,
  SHARED_OWNERSHIP_QOS,
  XCDR_DATA_REPRESENTATION,
  XCDR2_DATA_REPRESENTATION,
} from "../index.js";
import { DESTINATION_ORDER_KINDS, DURABILITY_KINDS, LIVELINESS_KINDS, PRESENTATION_KINDS } from "../qos/policies.js";
import type { Reader, Writer } from "./roster.js";

/** The QoS of a publisher or subscriber, and of its one endpoint. */
export interface Choice<Qos> {
  readonly group: PartialQos<PublisherQos>;
  readonly endpoint: PartialQos<Qos>;
}

/** What a reader holds while its output is blocked. Beyond that, a reliable writer has to wait. */
const MAX_WAITING_SAMPLES = 65_536;

/** Two patterns never match, so each also gives a plain name that it fits. */
function namesToMeet(partitions: readonly string[]): string[] {
  const plain = partitions.map((name) =>
    name
      .replaceAll("*", "")
      .replaceAll("?", "_")
      .replace(/\[(\w)[^\]]*\]/g, "$1"),
  );
  return [...new Set([...partitions, ...plain])];
}

/** Takes all the reliability and history that the writer offers, and asks for nothing else. */
export function qosToRead({ reliability, durability, ownership, partition }: Writer): Choice<DataReaderQos> {
  return {
    group: { partition: { name: namesToMeet(partition.name) } },
    endpoint: {
      reliability: { kind: reliability.kind },
      durability,
      ownership,
      latency_budget: { duration: DURATION_INFINITE },
      history: { kind: KEEP_ALL_HISTORY_QOS },
      resource_limits: { max_samples: MAX_WAITING_SAMPLES, max_samples_per_instance: MAX_WAITING_SAMPLES },
    },
  };
}

/** The readers' partition if they agree. Otherwise the default one: samples should not go where nobody meant them to. */
export function commonPartition(readers: readonly Reader[]): string[] {
  const lists = new Set(readers.map(({ partition }) => JSON.stringify(partition.name.toSorted())));
  return lists.size === 1 ? namesToMeet(readers[0]?.partition.name ?? []) : [];
}

/** Offers the most that any of the readers requests. Ownership must be equal, so there is a choice for each kind. */
export function qosToWrite(readers: readonly Reader[], partitions: readonly string[]): Choice<DataWriterQos>[] {
  const strongest = <Kind>(weakestFirst: readonly Kind[], of: (reader: Reader) => Kind) =>
    weakestFirst.findLast((kind) => readers.some((reader) => of(reader) === kind)) ?? weakestFirst[0];
  const shortest = (of: (reader: Reader) => Duration_t) =>
    readers.map(of).sort(compareDurations)[0] ?? DURATION_INFINITE;
  const isAccepted = (id: string) =>
    readers.every(({ representation: { value } }) =>
      value.length > 0 ? value.some((listed) => listed === id) : id === XCDR_DATA_REPRESENTATION,
    );
  const accepted = ([XCDR_DATA_REPRESENTATION, XCDR2_DATA_REPRESENTATION] as const).filter(isAccepted);
  const presentation = {
    access_scope: strongest(PRESENTATION_KINDS, (reader) => reader.presentation.access_scope),
    coherent_access: readers.some((reader) => reader.presentation.coherent_access),
    ordered_access: readers.some((reader) => reader.presentation.ordered_access),
  };
  const endpoint: PartialQos<DataWriterQos> = {
    reliability: { kind: RELIABLE_RELIABILITY_QOS, max_blocking_time: DURATION_INFINITE },
    history: { kind: KEEP_ALL_HISTORY_QOS },
    durability: { kind: strongest(DURABILITY_KINDS, (reader) => reader.durability.kind) },
    deadline: { period: shortest((reader) => reader.deadline.period) },
    liveliness: {
      kind: strongest(LIVELINESS_KINDS, (reader) => reader.liveliness.kind),
      lease_duration: shortest((reader) => reader.liveliness.lease_duration),
    },
    destination_order: { kind: strongest(DESTINATION_ORDER_KINDS, (reader) => reader.destination_order.kind) },
    representation: { value: accepted.length === 1 ? accepted : [] },
    // The end of the command must not dispose of what it has published.
    writer_data_lifecycle: { autodispose_unregistered_instances: false },
  };
  const ownerships = new Set(readers.map(({ ownership }) => ownership.kind));
  if (ownerships.size === 0) ownerships.add(SHARED_OWNERSHIP_QOS);
  const group = { presentation, partition: { name: partitions } };
  return Array.from(ownerships, (kind) => ({ group, endpoint: { ...endpoint, ownership: { kind } } }));
}
