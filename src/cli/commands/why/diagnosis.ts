import { suggestion } from "../../../base/spelling.js";
import { GRAPH_TOPIC } from "../../../ros/graph/graph-type.js";
import type { DomainSnapshot, TopicMembers } from "../../domain-snapshot.js";
import { explainAbsence } from "../../explain-absence.js";
import { ownerLabelOf } from "../../labels.js";
import { matchedIn, type Pair, pairsOf } from "../../pairs.js";
import { isBuiltInRosTopic, rosNameOf } from "../../ros/ros-names.js";
import { type Service, servicesIn } from "../../services.js";
import { misspeltPairs } from "./misspellings.js";

export interface Diagnosis {
  /** How many pairs of a writer and a reader match. */
  matched: number;
  readonly mismatched: Pair[];
  /** Observations that may explain why no data flows, but need not be mistakes. */
  readonly notes: string[];
}

/**
 * Finds what keeps writers and readers from matching, on all topics or else on `only`. That is the name of a topic, or
 * of a service or action.
 */
export async function diagnose(snapshot: DomainSnapshot, only: string | undefined): Promise<Diagnosis> {
  const topics = snapshot.byTopic();
  const services = servicesIn(topics);
  const serviceTopics = new Set(services.flatMap((service) => service.topics));
  const chosen = only === undefined ? new Set(topics.keys()) : topicsNamed(only, topics, services);
  const diagnosis: Diagnosis = { matched: 0, mismatched: [], notes: [] };
  if (only !== undefined && chosen.size === 0 && snapshot.participants.size > 0)
    diagnosis.notes.push(explainAbsence(snapshot, "writer or reader", only));
  // A `dcps` node keeps each graph writer from the readers with another size of GID, which is no mistake.
  chosen.delete(GRAPH_TOPIC);
  for (const [name, members] of topics) {
    if (!chosen.has(name)) continue;
    await diagnoseTopic(snapshot, name, members, diagnosis);
    const mayBeUnused = serviceTopics.has(name) || (only === undefined && isOfferedInRos(name, members));
    if (!mayBeUnused) diagnosis.notes.push(...explainUnusedTopic(name, members));
  }
  for (const service of services) {
    if (service.topics.some((name) => chosen.has(name)))
      diagnosis.notes.push(...explainUnusedService(service, services, only !== undefined));
  }
  // The names of these topics come from a convention, under which many are alike.
  const freelyNamed = [...topics].filter(([name]) => !serviceTopics.has(name) && !isBuiltInRosTopic(name));
  diagnosis.mismatched.push(...(await misspeltPairs(snapshot, freelyNamed, (name) => chosen.has(name))));
  diagnosis.notes.push(...explainSilentStrangers(snapshot, chosen));
  return diagnosis;
}

function topicsNamed(name: string, topics: ReadonlyMap<string, TopicMembers>, services: readonly Service[]) {
  if (topics.has(name)) return new Set([name]);
  const ofServices = services.flatMap((service) => (service.name === name ? service.topics : []));
  return new Set([...ofServices, ...[...topics.keys()].filter((topic) => rosNameOf(topic)?.name === name)]);
}

/** A node of ROS 2 publishes whatever another might want, and has some topics that it did not ask for. */
function isOfferedInRos(name: string, { writers }: TopicMembers): boolean {
  return isBuiltInRosTopic(name) || (rosNameOf(name) !== undefined && writers.length > 0);
}

function explainUnusedTopic(name: string, { writers, readers }: TopicMembers): string[] {
  const lacking = [writers.length === 0 && "no writer", readers.length === 0 && "no reader"].filter(Boolean);
  const inRos = rosNameOf(name)?.name;
  const subject = JSON.stringify(name) + (inRos ? `, in ROS ${JSON.stringify(inRos)},` : "");
  return lacking.length > 0 ? [`${subject} has ${lacking.join(" and ")}.`] : [];
}

/** It is usual for a service to have no client, so that is said only on request. */
function explainUnusedService(
  { kind, name, servers, clients }: Service,
  all: readonly Service[],
  isAskedAbout: boolean,
): string[] {
  const subject = `The ${kind === "action" ? "action" : "service"} ${JSON.stringify(name)}`;
  if (clients.length === 0) return isAskedAbout ? [`${subject} has no client.`] : [];
  if (servers.length > 0) return [];
  const served = all.flatMap((other) => (other.kind === kind && other.servers.length > 0 ? other.name : []));
  return [`${subject} has no server.${suggestion(name, served)}`];
}

/** Describes the unacknowledged matches whose silent side we have not discovered, so that no pair shows them. */
function explainSilentStrangers(snapshot: DomainSnapshot, chosen: ReadonlySet<string>): string[] {
  const endpoints = [...snapshot.writers.values(), ...snapshot.readers.values()];
  const byGuid = new Map(endpoints.map((endpoint) => [endpoint.discovered.data.guid, endpoint]));
  return snapshot.unacknowledgedMatches.flatMap(({ own, silent }) => {
    const endpoint = byGuid.get(own);
    if (!endpoint || byGuid.has(silent) || !chosen.has(endpoint.topic_name)) return [];
    const { role } = endpoint.discovered;
    return (
      `The ${role} of ${JSON.stringify(endpoint.topic_name)} in ${ownerLabelOf(snapshot, endpoint)} has matched ` +
      `a ${role === "writer" ? "reader" : "writer"} that has not acknowledged the match, and that this command does ` +
      `not see. Its GUID is ${silent}.`
    );
  });
}

async function diagnoseTopic(
  snapshot: DomainSnapshot,
  name: string,
  { writers, readers }: TopicMembers,
  diagnosis: Diagnosis,
): Promise<void> {
  const pairs = await pairsOf(snapshot, writers, readers);
  const matched = matchedIn(pairs);
  const quoted = JSON.stringify(name);
  let isDivided = false;
  for (const pair of pairs) {
    const isPartitioned = pair.mismatches.some(({ cause }) => cause === "partition");
    if (pair.mismatches.length === 0) diagnosis.matched++;
    // If each has a match in its own partition, the partitions are doing what they are for.
    else if (isPartitioned && matched.has(pair.writer) && matched.has(pair.reader)) isDivided = true;
    else diagnosis.mismatched.push(pair);
  }
  if (isDivided) diagnosis.notes.push(`${quoted} is divided by partitions, each with writers and readers of its own.`);
}
