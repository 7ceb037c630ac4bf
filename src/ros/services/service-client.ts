import type { PartialInput } from "../../cdr/index.js";
import { checkOptions, servicesOf } from "../../dcps/extension.js";
import type { Duration_t } from "../../index.js";
import { ServiceRequester } from "../../rpc/requester.js";
import type { NodeEndpoints } from "../node-endpoints.js";
import type { ServiceType } from "../types/index.js";
import { WAIT_OPTIONS } from "../wait-options.js";
import { clientMapping } from "./layouts.js";

/** How long to wait for a service. */
export interface CallOptions {
  /** Default 10 s. For a call, it covers finding a server and its response. */
  readonly max_wait?: Duration_t | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Calls one ROS 2 service. */
export interface ServiceClient<Request, Response> {
  /** The service's full name. */
  readonly name: string;
  /** Whether a server can be called now. */
  readonly isAvailable: boolean;
  /** Sends the request to one server, once there is one. Members that are left out take their defaults. */
  call(request?: PartialInput<Request>, options?: CallOptions): Promise<Response>;
  /** Resolves once a server can be called. `call` waits for that by itself. */
  waitForService(options?: CallOptions): Promise<void>;
  /** Rejects the calls that have no response yet with ALREADY_DELETED. */
  close(): Promise<void>;
  /** Calls `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

export function createServiceClient<Request, Response>(
  endpoints: NodeEndpoints,
  name: string,
  type: ServiceType<Request, Response>,
): ServiceClient<Request, Response> {
  const { participant } = endpoints;
  const requester = new ServiceRequester(
    participant,
    clientMapping(name, type as ServiceType<unknown, Response>, servicesOf(participant).newId()),
  );
  const unlist = endpoints.list(requester.channel);
  const close = async () => {
    requester.close();
    unlist();
  };
  return {
    name,
    get isAvailable() {
      return requester.hasReplier;
    },
    call: async (request, options = {}) => requester.request(request, checkOptions(options, WAIT_OPTIONS)),
    waitForService: async (options = {}) => requester.waitForReplier(checkOptions(options, WAIT_OPTIONS)),
    close,
    [Symbol.asyncDispose]: close,
  };
}
