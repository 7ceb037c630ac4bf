import type { PartialInput } from "../../cdr/index.js";
import { checkArgument, maxWaitOf } from "../../dcps/extension.js";
import type { Duration_t } from "../../index.js";
import { type ReplierSettings, ServiceReplier } from "../../rpc/replier.js";
import type { NodeEndpoints } from "../node-endpoints.js";
import type { ServiceType } from "../types/index.js";
import { serverMapping } from "./layouts.js";

/** A handler whose response has no members need not return anything. */
type Returned<Response> = [keyof Response] extends ["structure_needs_at_least_one_member"]
  ? // biome-ignore lint/suspicious/noConfusingVoidType: that is what such a function returns.
    PartialInput<Response> | void
  : PartialInput<Response>;

/** Gives the response to one request. Members that are left out take their defaults. */
export type ServiceHandler<Request, Response> = (
  request: Request,
  context: { readonly signal: AbortSignal },
) => Returned<Response> | PromiseLike<Returned<Response>>;

/** Serves one ROS 2 service. */
export interface ServiceServer {
  /** The service's full name. */
  readonly name: string;
  /** Takes no more requests, and finishes those that it has. It gives up those left after `max_wait`, by default 30 s. */
  close(options?: { max_wait?: Duration_t | undefined }): Promise<void>;
  /** Calls `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

export function createServiceServer<Request, Response>(
  endpoints: NodeEndpoints,
  name: string,
  type: ServiceType<Request, Response>,
  handler: ServiceHandler<Request, Response>,
  settings?: ReplierSettings,
): ServiceServer {
  checkArgument(typeof handler === "function", "The handler", handler, "a function of (request, { signal })");
  const replier = new ServiceReplier(
    endpoints.participant,
    serverMapping(name, type as ServiceType<Request>),
    handler,
    settings,
  );
  const unlist = endpoints.list(replier.channel);
  const close: ServiceServer["close"] = async (options) => {
    const closing = replier.close(maxWaitOf(options));
    unlist();
    await closing;
  };
  return { name, close, [Symbol.asyncDispose]: () => close() };
}
