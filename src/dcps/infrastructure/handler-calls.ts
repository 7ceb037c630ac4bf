// `close` waits for the handlers that are running, so it must know when one of them is its own caller.
import { AsyncLocalStorage } from "node:async_hooks";
import { callWithoutContext } from "./callbacks.js";

const storage = new AsyncLocalStorage<object>();

/**
 * Calls a user's handler in no caller's context. Inside it, even after an `await`, `currentHandlerCall` returns `call`.
 * Up to Node 22, this slows every promise in the process. It is done for a plain function too, since any call of one may
 * return a promise.
 */
export function callHandler<Args extends unknown[]>(
  call: object,
  handler: (...args: Args) => unknown,
  ...args: Args
): unknown {
  return callWithoutContext(() => storage.run(call, handler, ...args));
}

/** The handler call that the running code belongs to. It may have returned, if it left a timer or a promise behind. */
export function currentHandlerCall(): object | undefined {
  return storage.getStore();
}
