import { once } from "node:events";
import { escapeControls } from "../base/escape.js";

/**
 * Prints results on standard output. With `stop`, it resolves only once the output has room for more. Control
 * characters are escaped in a way that keeps a line of JSON valid.
 */
export async function print(lines: readonly string[], stop?: AbortSignal): Promise<void> {
  const { stdout } = process;
  if (lines.length === 0 || stdout.write(`${lines.map(escapeControls).join("\n")}\n`) || !stop) return;
  // main.ts reports an error of the output, and the same error aborts `stop`.
  await once(stdout, "drain", { signal: stop }).catch(() => {});
}

/** Prints on standard error, so that the message does not mix with the results. */
export function printMessage(message: string): void {
  console.error(`dcps: ${escapeControls(message)}`);
}
