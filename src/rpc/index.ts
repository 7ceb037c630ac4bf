/// <reference types="node" preserve="true" />
export type {
  Replier,
  ReplierOptions,
  RequestContext,
  Requester,
  RequesterOptions,
  RequestHandler,
  RequestOptions,
  WaitOptions,
} from "./api.js";
export { createReplier, createRequester } from "./create.js";
export { RemoteError } from "./errors.js";
export type { Service } from "./service.js";
