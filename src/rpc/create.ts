import { checkArgument, checkInteger, checkName, checkOptions, maxWaitOf } from "../dcps/extension.js";
import { DomainParticipant } from "../index.js";
import type { Replier, ReplierOptions, Requester, RequesterOptions, RequestHandler } from "./api.js";
import { ServiceReplier } from "./replier.js";
import { ServiceRequester } from "./requester.js";
import { replierMappingOf, requesterMappingOf, type Service } from "./service.js";

/** Makes a requester. It does not wait for a replier: each request does. */
export async function createRequester<Request, Reply>(
  participant: DomainParticipant,
  service: Service<Request, Reply>,
  options: RequesterOptions = {},
): Promise<Requester<Request, Reply>> {
  checkParticipant(participant);
  const { maxOutstanding } = checkOptions(options, ["maxOutstanding"]);
  if (maxOutstanding !== undefined) checkInteger(maxOutstanding, "maxOutstanding", 1);
  const requester = new ServiceRequester(participant, requesterMappingOf(service), maxOutstanding);
  const close = async () => requester.close();
  return {
    get instances() {
      return requester.instances;
    },
    request: (request, requestOptions) => requester.request(request, requestOptions),
    waitForReplier: (waitOptions) => requester.waitForReplier(waitOptions),
    close,
    [Symbol.asyncDispose]: close,
  };
}

/** Makes a replier, which calls `handler` for each request that is sent to it. */
export async function createReplier<Request, Reply>(
  participant: DomainParticipant,
  service: Service<Request, Reply>,
  handler: NoInfer<RequestHandler<Request, Reply>>,
  options: ReplierOptions = {},
): Promise<Replier> {
  checkParticipant(participant);
  checkArgument(typeof handler === "function", "The handler", handler, "a function of (request, { signal })");
  const { instance, concurrency } = checkOptions(options, ["instance", "concurrency"]);
  if (instance !== undefined) checkName(instance, "instance");
  if (concurrency !== undefined) checkInteger(concurrency, "concurrency", 1);
  const replier = new ServiceReplier(participant, replierMappingOf(service), handler, { instance, concurrency });
  return {
    close: async (closeOptions) => replier.close(maxWaitOf(closeOptions)),
    [Symbol.asyncDispose]: () => replier.close(undefined),
  };
}

function checkParticipant(participant: DomainParticipant): void {
  const wanted = "what create_participant resolves to";
  checkArgument(participant instanceof DomainParticipant, "The participant", participant, wanted);
}
