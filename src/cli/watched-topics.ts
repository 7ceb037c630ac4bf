// `echo` and `record` create a reader only once they have seen a writer, since its QoS and type depend on the writer's.
// So they announce which topics they watch, and `pub` and `replay` hold their first sample until that reader is there.
// `monitor` announces none, since it shows the present and must not delay a replay that a page happens to look at.
import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Endpoint } from "../discovery/endpoint.js";
import { isObserver } from "../discovery/observers.js";
import type { DataWriterImpl } from "../endpoint/writer/data-writer-impl.js";
import { isMutual } from "../endpoint/writer/matched-readers.js";
import type { DataWriter, DomainParticipant } from "../index.js";
import { qosToRead, type ReaderChoice } from "./reader-choice.js";
import { isRecordedByDefault } from "./recording/topic-selection.js";
import { meaningsOf } from "./topic-name.js";

/** On a participant: `ALL`, or a hash of each topic's name, with commas between them. */
const WATCHED_TOPICS = "dcps.watches";
const ALL = "*";
/** This keeps the participant's announcement within one packet. Further topics are not waited for. */
const MAX_ANNOUNCED_TOPICS = 64;

const hashOf = (topicName: string) => hash("sha256", topicName, "base64").slice(0, 8);

/** With no names, the tool watches all that `record` takes by default. */
export function announceWatchedTopics({ context: { discovery } }: DomainParticipant, names: readonly string[]): void {
  const hashes = names.flatMap(meaningsOf).slice(0, MAX_ANNOUNCED_TOPICS).map(hashOf);
  discovery.extraProperties.set(WATCHED_TOPICS, hashes.join() || ALL);
  discovery.announce();
}

/** Whether each tool that watches the writer's topic has its reader for this writer, and would get a sample. */
export function areWatchersReady(writer: DataWriter): boolean {
  const { matcher, peers, types } = writer.context.discovery;
  const topicName = writer.get_topic().get_name();
  const entries = [hashOf(topicName), ...(isRecordedByDefault(topicName) ? [ALL] : [])];
  const watchers = peers.all.filter(({ data }) =>
    entries.some((entry) => data.properties.get(WATCHED_TOPICS)?.split(",").includes(entry)),
  );
  const writers = matcher.writersOn(topicName);
  const own = writers.find(({ handle }) => handle === writer.get_instance_handle());
  if (!own || watchers.length === 0) return true;

  const foreign = writers.filter(({ peer }) => !peer.traits.knowsObservers).map(({ data }) => data.qos);
  const choice = qosToRead(own.data.qos, foreign);
  const isSettled = ({ handle }: Endpoint<"reader">) => {
    const match = (writer.impl as DataWriterImpl).readers.get(handle);
    // With no lookup under way, a reader that has not matched has another type, and never will.
    return match ? isMutual(match) : !types.isWaiting;
  };
  const readers = matcher.readersOn(topicName).filter((reader) => isChosen(reader, choice));
  return watchers.every((watcher) => {
    const chosen = readers.filter(({ peer }) => peer === watcher);
    return chosen.length > 0 && chosen.every(isSettled);
  });
}

/** A tool's reader for an earlier writer may match too, but `echo` prints only what the chosen one gets. */
function isChosen({ data }: Endpoint<"reader">, { group, endpoint }: ReaderChoice): boolean {
  const policies = ["reliability", "durability", "ownership"] as const;
  return (
    isObserver(data) &&
    policies.every((policy) => data.qos[policy].kind === endpoint[policy]?.kind) &&
    isDeepStrictEqual(data.qos.partition.name, group.partition.name)
  );
}
