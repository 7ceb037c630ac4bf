const listenersBySignal = new WeakMap<AbortSignal, Set<() => void>>();

function callListeners({ target }: Event): void {
  for (const listener of listenersBySignal.get(target as AbortSignal) ?? []) listener();
}

/**
 * Calls `listener` when the signal aborts, and returns a function that cancels that. A signal gets one listener of its own
 * however many calls share it, since Node warns of a leak at the eleventh.
 */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  const listeners = listenersBySignal.get(signal) ?? new Set();
  listenersBySignal.set(signal, listeners);
  if (listeners.size === 0) signal.addEventListener("abort", callListeners);
  listeners.add(listener);
  return () => {
    if (listeners.delete(listener) && listeners.size === 0) signal.removeEventListener("abort", callListeners);
  };
}
