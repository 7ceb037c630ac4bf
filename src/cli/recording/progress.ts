import { printMessage } from "../output.js";

const TERMINAL_INTERVAL_MS = 1000;
const LOG_INTERVAL_MS = 5000;

/** Prints `describe()` on standard error whenever it has changed, until it is stopped. */
export function showProgress(describe: () => string): { stop(): void } {
  let shown = "";
  const show = () => {
    const text = describe();
    // If standard error is blocked, more messages would only pile up in memory.
    if (text === shown || process.stderr.writableLength > 0) return;
    printMessage(text);
    shown = text;
  };
  const first = setTimeout(show, TERMINAL_INTERVAL_MS);
  const later = setInterval(show, process.stderr.isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS);
  return {
    stop() {
      clearTimeout(first);
      clearInterval(later);
    },
  };
}
