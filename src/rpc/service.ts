import { checkArgument, checkName } from "../dcps/extension.js";
import { type Input, TypeSupport } from "../index.js";
import {
  identityForReply,
  type ReplierMapping,
  type RequesterMapping,
  relatedRequestOf,
  type ServiceTopics,
} from "./mapping.js";

/** What requesters and repliers agree on. The topics are `name` with `_Request` and `_Reply` after it. */
export interface Service<Request, Reply> {
  readonly name: string;
  readonly request: TypeSupport<Request, unknown>;
  readonly reply: TypeSupport<Reply, unknown>;
}

function topicsOf<Request, Reply>(service: Service<Request, Reply>): ServiceTopics {
  checkArgument(typeof service === "object" && service, "The service", service, "{ name, request, reply }");
  const { name, request, reply } = service;
  checkName(name, "The service's name");
  const topic = (suffix: string, type: TypeSupport<unknown, unknown>) => {
    const member = `The service's ${suffix.toLowerCase()}`;
    checkArgument(type instanceof TypeSupport, member, type, "a TypeSupport from generated code");
    return { name: `${name}_${suffix}`, type: type as TypeSupport, blank: type.create() };
  };
  return { name, requests: topic("Request", request), replies: topic("Reply", reply), hasPassiveReaders: true };
}

export function requesterMappingOf<Request, Reply>(
  service: Service<Request, Reply>,
): RequesterMapping<Input<Request>, Reply> {
  return {
    ...topicsOf(service),
    expectsOneReplier: false,
    serialize: (request) => service.request.serialize(request),
    toSample: ({ original, payload }) => ({ sample: original ?? service.request.deserialize(payload) }),
    requestOf: (_sample, info, _replier, own) => relatedRequestOf(info, own),
    toReply: (sample) => sample as Reply,
  };
}

export function replierMappingOf<Request, Reply>(
  service: Service<Request, Reply>,
): ReplierMapping<Request, Input<Reply>> {
  return {
    ...topicsOf(service),
    toRequest: (sample) => sample as Request,
    replyTo: (_sample, info) => (sample) => ({ sample, related: identityForReply(info) }),
  };
}
