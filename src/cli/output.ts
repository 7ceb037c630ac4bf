import { once } from "node:events";

/** What could steer a terminal, end a line or reorder one. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** Text with such characters as `\u001b`, so that names which differ by one still look different. */
export function escapeControls(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Prints results, and resolves once the output has room for more. Lines of JSON keep their meaning. */
export async function print(lines: readonly string[], stop?: AbortSignal): Promise<void> {
  const { stdout } = process;
  if (lines.length === 0 || stdout.write(`${lines.map(escapeControls).join("\n")}\n`) || !stop) return;
  // An error in the output is reported where the program starts, and aborts `stop`.
  await once(stdout, "drain", { signal: stop }).catch(() => {});
}

/** Prints a message, apart from the results. */
export function say(message: string): void {
  console.error(`dcps: ${escapeControls(message)}`);
}
