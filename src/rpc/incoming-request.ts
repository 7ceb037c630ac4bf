import type { SampleHeaders, SampleInfo } from "../index.js";
import type { RequestContext } from "./api.js";
import type { Outgoing } from "./mapping.js";
import type { Peer } from "./peers.js";

/** One request at its replier, from its arrival until it is answered or cancelled. */
export class IncomingRequest<Request, Reply> {
  /** What its handler is given. */
  readonly context: RequestContext;
  isStarted = false;
  isCancelled = false;
  #reason: unknown;
  /** Made on demand, since that takes longer than all the rest of a request. */
  #controller: AbortController | undefined;

  constructor(
    readonly requester: Peer,
    readonly info: SampleInfo,
    /** Throws if the request cannot be read. */
    readonly read: () => Request,
    readonly toSample: (reply: Reply) => Outgoing,
  ) {
    this.context = new Context(this, info.headers);
  }

  get sn(): number {
    return this.info.sample_identity.sequence_number;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.isCancelled) this.#controller.abort(this.#reason);
    return this.#controller.signal;
  }

  cancel(reason: unknown): void {
    this.isCancelled = true;
    this.#reason = reason;
    this.#controller?.abort(reason);
  }
}

class Context implements RequestContext {
  readonly #request: { readonly signal: AbortSignal };

  constructor(
    request: { readonly signal: AbortSignal },
    readonly headers: SampleHeaders,
  ) {
    this.#request = request;
  }

  get signal(): AbortSignal {
    return this.#request.signal;
  }
}
