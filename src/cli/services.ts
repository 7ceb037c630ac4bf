// Finds the services and actions of ROS 2, and the services of `dcps/rpc`, among a domain's topics.
import type { Reader, TopicMembers, Writer } from "./domain-snapshot.js";
import { rosNameOf, rosTypeNameOf } from "./ros/ros-names.js";

export interface Service {
  readonly kind: "service" | "action" | "rpc";
  readonly name: string;
  /** The DDS topics that carry it. */
  readonly topics: string[];
  /** In ROS 2, such as `std_srvs/srv/SetBool`. Otherwise the type of the requests. */
  readonly typeNames: Set<string>;
  /** The readers of its requests or goals. */
  readonly servers: Reader[];
  /** The writers of its requests or goals. */
  readonly clients: Writer[];
}

type ServicePart = Pick<Service, "kind" | "name"> & { readonly carriesRequests: boolean };

function partOf(topicName: string, topics: ReadonlyMap<string, TopicMembers>): ServicePart | undefined {
  const { kind, name } = rosNameOf(topicName) ?? {};
  if (name && kind === "service") return { kind, name, carriesRequests: topicName.startsWith("rq/") };
  if (name && kind === "action") return { kind, name, carriesRequests: topicName.endsWith("/send_goalRequest") };
  const [, stem, direction] = /^(.+)_(Request|Reply)$/s.exec(topicName) ?? [];
  if (!stem || !topics.has(`${stem}_Request`) || !topics.has(`${stem}_Reply`)) return undefined;
  return { kind: "rpc", name: stem, carriesRequests: direction === "Request" };
}

/** In the order of their names. */
export function servicesIn(topics: ReadonlyMap<string, TopicMembers>): Service[] {
  const services = new Map<string, Service>();
  for (const [topicName, { typeNames, writers, readers }] of topics) {
    const part = partOf(topicName, topics);
    if (!part) continue;
    const { kind, name } = part;
    const key = `${kind} ${name}`;
    const service = services.get(key) ?? { kind, name, topics: [], typeNames: new Set(), servers: [], clients: [] };
    services.set(key, service);
    service.topics.push(topicName);
    if (!part.carriesRequests) continue;
    service.servers.push(...readers);
    service.clients.push(...writers);
    for (const typeName of typeNames)
      service.typeNames.add(rosTypeNameOf(typeName)?.replace(/(_SendGoal)?_Request$/, "") ?? typeName);
  }
  return [...services.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}
