import { matches } from "./format.js";
import type { EndpointState, EndpointView, TopicView } from "./protocol.js";

/** Worst first. */
const TROUBLES = ["lost", "not alive", "mismatch"] as const;

export function troublesOf(endpoints: readonly EndpointView[]): EndpointState[] {
  return TROUBLES.filter((trouble) => endpoints.some(({ state }) => state === trouble));
}

/** Leaves out those that ROS 2 makes for itself, unless they are in trouble or asked for. */
export function listedTopics(topics: readonly TopicView[], parameters: URLSearchParams): TopicView[] {
  return topics.filter((it) => !it.isInternal || parameters.has("internal") || troublesOf(it.endpoints).length > 0);
}

export function topicMatches(search: string, { name, rosName, typeNames }: TopicView): boolean {
  return matches(search, [name, rosName, ...typeNames]);
}

export function countOf(role: EndpointView["role"], endpoints: readonly EndpointView[]): number {
  return endpoints.filter((endpoint) => endpoint.role === role && endpoint.state !== "lost").length;
}
