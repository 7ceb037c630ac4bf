import type { Duration_t, Input, SampleHeaders } from "../index.js";

/** What to wait for, and for how long. */
export interface WaitOptions {
  /** The `instance` of the replier to use. By default any replier will do. */
  readonly instance?: string | undefined;
  /** Default 10 s. For a request, it covers finding a replier and its reply. */
  readonly max_wait?: Duration_t | undefined;
  /** Rejects with the signal's reason. A request's handler sees its own signal abort. */
  readonly signal?: AbortSignal | undefined;
}

/** The options of one request. */
export interface RequestOptions extends WaitOptions {
  /** Names and values for the handler, as for `write_w_params`. */
  readonly headers?: SampleHeaders | undefined;
}

/** What a handler is given beside the request. */
export interface RequestContext {
  /** Aborts once nobody waits for the reply: the request was cancelled or timed out, or its requester has gone. */
  readonly signal: AbortSignal;
  readonly headers: SampleHeaders;
}

/** Gives the reply to one request. If it throws, the request rejects with a `RemoteError`. */
export type RequestHandler<Request, Reply> = (
  request: Request,
  context: RequestContext,
) => Input<Reply> | PromiseLike<Input<Reply>>;

/** The options of `createRequester`. */
export interface RequesterOptions {
  /** The most requests that one replier is sent and has yet to answer. Later ones wait their turn. Default 1,024. */
  readonly maxOutstanding?: number | undefined;
}

/** The options of `createReplier`. */
export interface ReplierOptions {
  /** The name by which a request can ask for this replier. */
  readonly instance?: string | undefined;
  /** The most handlers that run at once. Default 4,096. */
  readonly concurrency?: number | undefined;
}

/** Sends requests to the repliers of one service. */
export interface Requester<Request, Reply> {
  /** The instance names of the repliers that can be sent a request now, sorted. */
  readonly instances: readonly string[];
  /** Sends the request to one replier, and resolves to its reply. The caller may reuse the object at once. */
  request(request: Input<Request>, options?: RequestOptions): Promise<Reply>;
  /** Resolves once a replier can be sent a request. `request` waits for that by itself. */
  waitForReplier(options?: WaitOptions): Promise<void>;
  /** Rejects the requests that have no reply yet with ALREADY_DELETED. */
  close(): Promise<void>;
  /** Calls `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

/** Answers the requests of one service. */
export interface Replier {
  /** Takes no more requests, and finishes those that it has. Those left after `max_wait`, by default 30 s, fail. */
  close(options?: { max_wait?: Duration_t | undefined }): Promise<void>;
  /** Calls `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}
