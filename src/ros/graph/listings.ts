// The graph's topics, services and actions, as the names of DDS endpoints show them.
import type { EndpointInfo } from "../../dcps/extension.js";
import { fullTypeName } from "../types/index.js";

/** A node in the graph. */
export interface GraphNode {
  readonly name: string;
  readonly namespace: string;
  /** Such as `/robot_1/talker`. */
  readonly fullName: string;
}

/** A topic in the graph, with how many publishers and subscriptions it has. */
export interface GraphTopic {
  readonly name: string;
  /** Such as `std_msgs/msg/String`. There are several if nodes disagree. */
  readonly types: readonly string[];
  readonly publishers: number;
  readonly subscriptions: number;
}

/** A service or an action in the graph, with how many servers and clients it has. */
export interface GraphService {
  readonly name: string;
  readonly types: readonly string[];
  readonly servers: number;
  readonly clients: number;
}

export type NamedEndpoint = Pick<EndpointInfo, "role" | "topicName" | "typeName">;

interface Group {
  readonly name: string;
  readonly types: string[];
  writer: number;
  reader: number;
}

export function listTopics(endpoints: readonly NamedEndpoint[]): GraphTopic[] {
  return groupsOf(endpoints, /^rt(\/.+)$/).map(({ name, types, writer, reader }) => ({
    name,
    types,
    publishers: writer,
    subscriptions: reader,
  }));
}

export function listServices(endpoints: readonly NamedEndpoint[]): GraphService[] {
  return groupsOf(endpoints, /^rq(\/.+)Request$/, /_Request$/).map(asService);
}

export function listActions(endpoints: readonly NamedEndpoint[]): GraphService[] {
  return groupsOf(endpoints, /^rq(\/.+)\/_action\/send_goalRequest$/, /_SendGoal_Request$/).map(asService);
}

/** A server reads requests, and a client writes them. */
function asService({ name, types, writer, reader }: Group): GraphService {
  return { name, types, servers: reader, clients: writer };
}

/** Groups endpoints by the name that `pattern` captures. The parts of an action are left out, as ROS 2's tools do. */
function groupsOf(endpoints: readonly NamedEndpoint[], pattern: RegExp, typeSuffix = /$/): Group[] {
  const groups = new Map<string, Group>();
  for (const { role, topicName, typeName } of endpoints) {
    const name = pattern.exec(topicName)?.[1];
    if (name === undefined || name.includes("/_action/")) continue;
    const group = groups.get(name) ?? { name, types: [], writer: 0, reader: 0 };
    const type = fullTypeName(typeName)?.replace(typeSuffix, "") ?? typeName;
    if (!group.types.includes(type)) group.types.push(type);
    group[role]++;
    groups.set(name, group);
  }
  return [...groups.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}
