import type { Endpoint } from "../../discovery/endpoint.js";
import type { EndpointData, Role } from "../../discovery/endpoint-data.js";
import { guidOf } from "../../rtps/protocol.js";
import type { Entity } from "./entity.js";

/** What discovery knows of one of our own entities. */
export function ownEndpoint<R extends Role>(
  { context, handle }: Entity,
  role: R,
  entityKind: number,
  topic: { readonly name: string; readonly typeName: string },
  qos: EndpointData<R>["qos"],
): Endpoint<R> {
  const guid = guidOf(context.router.prefix, context.newEntityId(entityKind));
  const data = { guid, topicName: topic.name, typeName: topic.typeName, qos, addresses: [], properties: new Map() };
  return { role, handle, peer: context.discovery.self, data };
}
