import {
  BEST_EFFORT_RELIABILITY_QOS,
  type DataReaderQos,
  DURATION_INFINITE,
  KEEP_ALL_HISTORY_QOS,
  type PartialQos,
  RELIABLE_RELIABILITY_QOS,
  type ReliabilityQosPolicy,
  type SubscriberQos,
  TRANSIENT_LOCAL_DURABILITY_QOS,
  VOLATILE_DURABILITY_QOS,
} from "../index.js";
import type { OfferedQos } from "../qos/matching.js";
import { partitionsMatch } from "../qos/partition.js";

/** The policies of a writer that the choice depends on. */
type Writer = Pick<OfferedQos, "reliability" | "durability" | "ownership" | "partition">;

/**
 * A reader is kept after its writers have gone, so that it misses nothing of the next writer with the same QoS. This
 * many are kept at most on a topic.
 */
export const MAX_IDLE_READERS = 8;

/** The QoS for one reader of a tool, and for its Subscriber. */
export interface ReaderChoice {
  readonly group: Pick<SubscriberQos, "partition">;
  readonly endpoint: PartialQos<DataReaderQos> & { readonly reliability: Pick<ReliabilityQosPolicy, "kind"> };
}

/**
 * The partitions with which to match an endpoint that has these. Two patterns never match each other (DDS 1.4
 * §2.2.3.13), so for each pattern this adds a plain name that fits it.
 */
export function partitionsToMatch(partitions: readonly string[]): string[] {
  const plain = partitions.map((name) =>
    name
      .replaceAll("*", "")
      .replaceAll("?", "_")
      .replace(/\[(\w)[^\]]*\]/g, "$1"),
  );
  return [...new Set([...partitions, ...plain])];
}

export function offersHistory({ reliability, durability }: Writer): boolean {
  return reliability.kind === RELIABLE_RELIABILITY_QOS && durability.kind !== VOLATILE_DURABILITY_QOS;
}

/**
 * Whether the reader would needlessly block another vendor's writer, or be incompatible with it. Such a writer does not
 * know of observers, and waits for every RELIABLE reader. That is acceptable only to get its history.
 */
export function disturbs({ group, endpoint }: ReaderChoice, foreign: Writer): boolean {
  const isReliable = endpoint.reliability.kind === RELIABLE_RELIABILITY_QOS;
  return isReliable && !offersHistory(foreign) && partitionsMatch(group.partition.name, foreign.partition.name);
}

function choose(
  { partition, ownership }: Pick<Writer, "partition" | "ownership">,
  kind: ReliabilityQosPolicy["kind"],
  wantsHistory: boolean,
): ReaderChoice {
  return {
    group: { partition: { name: partitionsToMatch(partition.name) } },
    endpoint: {
      reliability: { kind },
      durability: { kind: wantsHistory ? TRANSIENT_LOCAL_DURABILITY_QOS : VOLATILE_DURABILITY_QOS },
      ownership,
      latency_budget: { duration: DURATION_INFINITE },
      history: { kind: KEEP_ALL_HISTORY_QOS },
    },
  };
}

/** Requests all the reliability and history that the writer offers, unless that disturbs a writer of another vendor. */
export function qosToRead(writer: Writer, foreign: readonly Writer[]): ReaderChoice {
  const strongest = choose(writer, writer.reliability.kind, offersHistory(writer));
  return foreign.some((other) => disturbs(strongest, other))
    ? choose(writer, BEST_EFFORT_RELIABILITY_QOS, false)
    : strongest;
}

/**
 * For a reader that matches every writer that this application's reader will, and disturbs none. It is in place before
 * such a writer starts, and so gets the first samples.
 */
export function qosToAwaitWriters(reader: Pick<Writer, "partition" | "ownership">): ReaderChoice {
  return choose(reader, BEST_EFFORT_RELIABILITY_QOS, false);
}
