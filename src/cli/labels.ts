// The short names by which the commands refer to participants.
import type { DomainSnapshot, Endpoint } from "./domain-snapshot.js";
import type { ParticipantInfo } from "./participant-info.js";

/** A part of the GUID prefix tells apart participants that have the same name. */
export function labelOf({ name, host, pid, vendor, guid_prefix }: ParticipantInfo): string {
  // Fast DDS ends a prefix with a number that is the same in every process. Its random bytes lie just before that.
  const digits = vendor === "Fast DDS" ? guid_prefix.slice(10, 18) : guid_prefix.slice(-8);
  return `${name || "unnamed"}${host && `@${host}`}${pid === undefined ? "" : ` pid ${pid}`} [${digits}]`;
}

/** The label of the endpoint's participant, under the name of its ROS 2 node if it has one. */
export function ownerLabelOf(
  snapshot: DomainSnapshot,
  endpoint: Pick<Endpoint, "participant_key" | "discovered">,
): string {
  const info = snapshot.detailsOf(endpoint.participant_key);
  return labelOf({ ...info, name: snapshot.rosGraph.nodeOf(endpoint.discovered)?.name ?? info.name });
}
