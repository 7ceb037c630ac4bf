import { isPromise } from "node:util/types";
import { callHandler, currentHandlerCall, type ParticipantServices, Waiters } from "../dcps/extension.js";
import { DURATION_INFINITE, type SampleHeaders } from "../index.js";

/** How long a `close` waits for handlers, unless it is given a `max_wait`. */
export const DEFAULT_CLOSE_WAIT_MS = 5000;

/** The calls of an application's handlers that have not ended, which a `close` waits for. */
export class RunningHandlers {
  readonly #calls = new Set<object>();
  readonly #waiters = new Waiters();

  constructor(private readonly services: ParticipantServices) {}

  /** Calls `handler` as a listener is called. What it throws or rejects with goes to the `error` event. */
  run<Args extends unknown[]>(handler: (...args: Args) => unknown, ...args: Args): void {
    const call = {};
    this.#calls.add(call);
    try {
      const result = callHandler(call, handler, ...args);
      if (isPromise(result)) return void result.catch(this.services.reportError).finally(() => this.#end(call));
    } catch (error) {
      this.services.reportError(error);
    }
    this.#end(call);
  }

  /** As `run`, for a message of that topic, whose headers may name a trace. */
  runForMessage<Args extends unknown[]>(
    name: string,
    headers: SampleHeaders,
    handler: (...args: Args) => unknown,
    ...args: Args
  ): void {
    const traced = this.services.instrumentation?.traceHandler({ kind: "message", name, headers }, handler);
    this.run(traced ?? handler, ...args);
  }

  /** Call inside each `close`. A handler that is waiting for the close must not be waited for in turn. */
  noteCaller(): void {
    const call = currentHandlerCall();
    if (call) this.#end(call);
  }

  /** Resolves once no handler is running, or after `maxWaitMs`. */
  async finish(maxWaitMs: number): Promise<void> {
    const wait = { until: () => this.#calls.size === 0, maxWait: DURATION_INFINITE, explain: () => "" };
    await this.services.within(maxWaitMs, (signal) => this.#waiters.wait(this.services.clock, { ...wait, signal }));
  }

  #end(call: object): void {
    this.#calls.delete(call);
    this.#waiters.check();
  }
}
