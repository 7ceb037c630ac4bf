// ROS 2's two DDS middlewares give a service the same topics and types, but tie a reply to its request in different
// ways. rmw_fastrtps uses the related sample identity. rmw_cyclonedds puts a header before the message, inside the
// payload. So each sample is written for one peer, in the layout of that peer, and no other peer is sent it.

import { createHash } from "node:crypto";
import { checkArgument, opaqueTypeSupport, SEQUENCE_NUMBER_UNKNOWN } from "../../dcps/extension.js";
import { DdsError, type SampleInfo, type TypeSupport } from "../../index.js";
import {
  identityForReply,
  type ReplierMapping,
  type RequesterMapping,
  relatedRequestOf,
  type ServiceTopic,
  type ServiceTopics,
} from "../../rpc/mapping.js";
import type { Peer } from "../../rpc/peers.js";
import type { MessageType, ServiceType } from "../types/index.js";
import { userDataWithHash } from "../user-data.js";
import { CLIENT_BYTES, headerFor, headerOf, numberIn, withHeader, withoutHeader } from "./request-header.js";

/** The depth of `rmw_qos_profile_services_default`. A ROS 2 server that has more requests unread drops the oldest. */
const SERVER_DEPTH = 10;

function topicsOf(name: string, { request, response }: ServiceType, otherPairs = ""): ServiceTopics {
  const topic = (topicName: string, { support, hash }: MessageType): ServiceTopic => ({
    name: topicName,
    type: opaqueTypeSupport(support.get_type_name()) as TypeSupport,
    blank: serialize(support, undefined),
    userData: userDataWithHash(hash, otherPairs).value,
  });
  const [requests, replies] = [topic(`rq${name}Request`, request), topic(`rr${name}Reply`, response)];
  return { name, requests, replies, hasPassiveReaders: false };
}

function serialize(support: TypeSupport, partial: unknown): Uint8Array {
  return support.serialize(support.create(partial as never) as never);
}

/** `uniqueName` is any text that no other client has. */
export function clientMapping<Response>(
  name: string,
  type: ServiceType<unknown, Response>,
  uniqueName: string,
): RequesterMapping<unknown, Response> {
  const id = createHash("sha256").update(uniqueName).digest().subarray(0, 16);
  const client = id.subarray(0, CLIENT_BYTES);
  // By this, a server of rmw_cyclonedds finds the client's reader, and waits to have matched it before it replies.
  const clientId = `clientid=${[...id].map((byte) => byte.toString(16).padStart(2, "0")).join(".")};`;
  // A server takes a request for an action's result at once, and answers it only when the goal ends.
  const depth = name.endsWith("/_action/get_result") ? Infinity : SERVER_DEPTH;
  const layouts = new WeakMap<Peer, boolean>();
  const wantsHeader = (server: Peer) => {
    if (!layouts.has(server)) layouts.set(server, isOfRmwCyclonedds(server));
    return layouts.get(server);
  };
  return {
    ...topicsOf(name, type, clientId),
    expectsOneReplier: true,
    serialize: (request) => serialize(type.request.support, request),
    toSample: ({ payload, sn }, server, own) =>
      wantsHeader(server)
        ? { sample: withHeader(payload, headerFor(client, sn)) }
        : { sample: payload, related: { writer_guid: own.reader, sequence_number: SEQUENCE_NUMBER_UNKNOWN } },
    requestOf: (payload: Uint8Array, info, server, own) =>
      wantsHeader(server) ? numberIn(headerOf(payload), client) : relatedRequestOf(info, own),
    toReply: (payload: Uint8Array, server) =>
      type.response.support.deserialize(wantsHeader(server) ? withoutHeader(payload) : payload),
    capacityOf: (server) => (server.takesNotices ? Infinity : depth),
  };
}

export function serverMapping<Request>(
  name: string,
  type: ServiceType<Request, unknown>,
): ReplierMapping<Request, unknown> {
  const isEmpty = "structure_needs_at_least_one_member" in (type.response.support.create() as object);
  // A request with neither a header nor a related identity is answered by its own identity, as rmw_fastrtps does.
  const hasHeader = (payload: Uint8Array, info: SampleInfo, { product }: Peer) =>
    info.related_sample_identity === undefined &&
    product !== "Fast DDS" &&
    (product === "Cyclone DDS" || canRead(type.request.support as TypeSupport, withoutHeader(payload)));
  return {
    ...topicsOf(name, type),
    toRequest: (payload: Uint8Array, info, client) =>
      type.request.support.deserialize(hasHeader(payload, info, client) ? withoutHeader(payload) : payload),
    replyTo(request: Uint8Array, info, client) {
      const header = hasHeader(request, info, client) ? headerOf(request) : undefined;
      return (response) => {
        checkArgument(
          response !== undefined || isEmpty,
          "The response",
          response,
          `an object for ${type.response.name}`,
        );
        const payload = serialize(type.response.support, response);
        return header ? { sample: withHeader(payload, header) } : { sample: payload, related: identityForReply(info) };
      };
    },
  };
}

function isOfRmwCyclonedds({ product, readers }: Peer): boolean {
  return product === "Cyclone DDS" || readers.some(({ userData }) => Buffer.from(userData).includes("serviceid="));
}

function canRead(support: TypeSupport, payload: Uint8Array): boolean {
  try {
    support.deserialize(payload);
    return true;
  } catch (error) {
    if (error instanceof DdsError) return false;
    throw error;
  }
}
