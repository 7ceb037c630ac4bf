// A topic's name with a leading slash is that of a DDS topic if there is one, and otherwise that of a ROS 2 topic.
import type { TypeSupport } from "../index.js";
import type { DomainSnapshot } from "./domain-snapshot.js";
import { rosTypeNameOf } from "./ros/ros-names.js";
import { FIRST_DISCOVERY_SECONDS, waitForDiscovery } from "./wait-for-discovery.js";

/** The DDS topics that a name may mean, in the order of preference. */
export function meaningsOf(given: string): string[] {
  return given.startsWith("/") ? [given, `rt${given}`] : [given];
}

/** Whether some participant has a topic that the name may mean. */
export function isAnnounced(snapshot: DomainSnapshot, given: string): boolean {
  const topics = snapshot.byTopic();
  return meaningsOf(given).some((name) => topics.has(name));
}

/** The DDS topic that a name means. If no one has either, it is that of ROS 2 if the `givenTypes` are. */
export async function resolveTopicName(
  snapshot: DomainSnapshot,
  given: string,
  givenTypes: readonly TypeSupport[] | undefined,
  stop: AbortSignal,
): Promise<string> {
  const [, inRos] = meaningsOf(given);
  if (inRos === undefined) return given;
  await waitForDiscovery(snapshot, FIRST_DISCOVERY_SECONDS, stop);
  const topics = snapshot.byTopic();
  const hasRosTypes = givenTypes?.every((type) => rosTypeNameOf(type.get_type_name()));
  return !topics.has(given) && (topics.has(inRos) || hasRosTypes) ? inRos : given;
}
