import { callHandler, isThenable, Queue } from "../dcps/extension.js";
import type { SampleInfo } from "../index.js";
import type { RequestContext } from "./api.js";
import type { IncomingRequest } from "./incoming-request.js";
import type { Outcome } from "./reply-sender.js";

export type RunHandler<Request, Reply> = (request: Request, context: RequestContext) => Reply | PromiseLike<Reply>;

/** Beyond this many, requests stay in the reader, which holds their writers back once it is full. */
const MAX_QUEUED = 16_384;

/**
 * Calls the handler for each request, in order of arrival. A request is active from then until `release`, and is queued
 * while `concurrency` others are. One that is cancelled in the queue is never handled.
 */
export class HandlerQueue<Request, Reply> {
  readonly #queued = new Queue<IncomingRequest<Request, Reply>>();
  #activeCount = 0;

  constructor(
    private readonly handlerFor: (info: SampleInfo) => (request: Request, context: RequestContext) => unknown,
    private readonly concurrency: number,
    private readonly onOutcome: (request: IncomingRequest<Request, Reply>, outcome: Outcome<Reply>) => void,
  ) {}

  get hasRoom(): boolean {
    return this.#queued.size < MAX_QUEUED;
  }

  get isFull(): boolean {
    return this.#activeCount >= this.concurrency;
  }

  get hasQueued(): boolean {
    return this.#queued.size > 0;
  }

  add(request: IncomingRequest<Request, Reply>): void {
    this.#queued.push(request);
    this.startQueued();
  }

  /** Makes room for another request, which the next `startQueued` takes. */
  release(): void {
    this.#activeCount--;
  }

  startQueued(): void {
    while (!this.isFull) {
      const request = this.#queued.shift();
      if (!request) return;
      if (!request.isCancelled) this.#start(request);
    }
  }

  #start(request: IncomingRequest<Request, Reply>): void {
    this.#activeCount++;
    request.isStarted = true;
    let result: unknown;
    try {
      result = callHandler(request, this.handlerFor(request.info), request.read(), request.context);
    } catch (error) {
      this.onOutcome(request, { error });
      return;
    }
    const onReply = (reply: unknown) => this.onOutcome(request, { reply: reply as Reply });
    if (isThenable(result)) result.then(onReply, (error) => this.onOutcome(request, { error }));
    else onReply(result);
  }
}
