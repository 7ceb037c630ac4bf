// The whole snapshot as plain data, which is what `dcps ls --json` prints.
import type { DomainSnapshot, Endpoint } from "./domain-snapshot.js";
import { networkScopeOf } from "./explain-absence.js";
import { labelOf } from "./labels.js";
import { problemsSeenBy } from "./problems.js";
import { announcedHashOf } from "./ros/announced-hash.js";
import { rosNameOf, rosTypeNameOf } from "./ros/ros-names.js";
import { servicesIn } from "./services.js";

export function participantsOf(snapshot: DomainSnapshot) {
  const details = Array.from(snapshot.participants.values(), ({ key }) => snapshot.detailsOf(key));
  return details.sort((a, b) => (labelOf(a) < labelOf(b) ? -1 : 1));
}

/** The GUIDs of the endpoints that have left some match unacknowledged. */
export function silentEndpointsOf(snapshot: DomainSnapshot): Set<string> {
  return new Set(snapshot.unacknowledgedMatches.map(({ silent }) => silent));
}

export function reportOf(snapshot: DomainSnapshot) {
  const silent = silentEndpointsOf(snapshot);
  const topics = snapshot.byTopic();
  const ownerOf = ({ participant_key, discovered }: Endpoint) => ({
    participant: snapshot.detailsOf(participant_key).guid_prefix,
    node: snapshot.rosGraph.nodeOf(discovered)?.name,
  });
  const describe = (endpoint: Endpoint) => {
    const { handle, discovered, key, participant_key, topic_name, type_name, ...qos } = endpoint;
    return {
      ...ownerOf(endpoint),
      type_name,
      type_hash: announcedHashOf(endpoint),
      qos,
      ...(silent.has(discovered.data.guid) && { has_unacknowledged_match: true }),
    };
  };
  const ownersOf = (endpoints: readonly Endpoint[]) => [
    ...new Map(endpoints.map(ownerOf).map((owner) => [JSON.stringify(owner), owner])).values(),
  ];
  return {
    ...networkScopeOf(snapshot.participant),
    participants: participantsOf(snapshot),
    nodes: snapshot.rosGraph.nodes.map(({ name, participant }) => ({ name, participant })),
    topics: Array.from(topics, ([name, { typeNames, writers, readers, observers }]) => ({
      name,
      type_names: [...typeNames],
      ros: describeInRos(name, typeNames),
      writers: writers.map(describe),
      readers: readers.map(describe),
      observers: observers.map(describe),
    })),
    services: servicesIn(topics).map(({ kind, name, typeNames, servers, clients }) => ({
      kind,
      name,
      type_names: [...typeNames],
      servers: ownersOf(servers),
      clients: ownersOf(clients),
    })),
    problems: problemsSeenBy(snapshot.participant),
  };
}

/** Undefined for a topic that is not of ROS 2. */
export function describeInRos(topicName: string, typeNames: Iterable<string>) {
  const rosName = rosNameOf(topicName);
  return rosName && { ...rosName, type_names: Array.from(typeNames, (name) => rosTypeNameOf(name) ?? name) };
}
