import { nearestName } from "../base/spelling.js";
import type { DomainParticipant } from "../index.js";
import type { DomainSnapshot } from "./domain-snapshot.js";

/** The settings that decide which participants this one can discover. */
export function networkScopeOf(participant: DomainParticipant): {
  domain: number;
  interfaces: string[];
  peers: string[];
} {
  const { network } = participant.get_qos();
  return { domain: participant.get_domain_id(), interfaces: [network.interface].flat(), peers: network.peers };
}

export function describeNetworkScope(participant: DomainParticipant): string {
  const { domain, interfaces, peers } = networkScopeOf(participant);
  const unicast = peers.length > 0 ? `, peers ${peers.join(" and ")}` : "";
  return `domain ${domain}, interface ${interfaces.join(" and ")}${unicast}`;
}

/** Says where no participant was found, and then what to try. Each element is a sentence. */
export function explainEmptyDomain(participant: DomainParticipant): string[] {
  const isLoopbackOnly = networkScopeOf(participant).interfaces.every((name) => name === "loopback");
  return [
    `No participant is in sight on ${describeNetworkScope(participant)}.`,
    "Check that the programs are running, and give their domain with --domain.",
    isLoopbackOnly
      ? "Loopback reaches only this host: give --interface all, and set DCPS_INTERFACE for the programs too."
      : "A dcps program keeps to loopback until DCPS_INTERFACE or network.interface names another interface.",
    "Where multicast does not pass, name the other host with --peer, and let UDP and TCP through firewalls.",
    participant.get_qos().network.security
      ? "Each side must list the other's public key. NODE_DEBUG=dcps shows who is not admitted."
      : "Programs with network.security are seen only with --secret-key-file and --allowed-key, or their variables.",
  ];
}

/** Says in one line that the topic has no `what`, such as "writer", and suggests why. */
export function explainAbsence(snapshot: DomainSnapshot, what: string, topic: string): string {
  const absent = `There is no ${what} of ${JSON.stringify(topic)}`;
  const { participant } = snapshot;
  if (snapshot.participants.size === 0) {
    return [`${absent}.`, ...participant.context.discovery.problems.all, ...explainEmptyDomain(participant)].join(" ");
  }
  // A name with a leading slash is compared with the names that topics have in ROS 2.
  const asTyped = (name: string) => (topic.startsWith("/") && name.startsWith("rt/") ? name.slice("rt".length) : name);
  const others = Array.from(snapshot.byTopic().keys(), asTyped).filter((name) => name !== topic);
  const nearest = others.includes(`rt/${topic}`) ? `rt/${topic}` : nearestName(topic, others);
  const hint = nearest === undefined ? "dcps ls lists the topics." : `Did you mean ${JSON.stringify(nearest)}?`;
  return `${absent} on ${describeNetworkScope(participant)}. ${hint}`;
}
