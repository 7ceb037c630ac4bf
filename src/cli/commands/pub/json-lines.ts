import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { escapeControls } from "../../../base/escape.js";
import { DdsError, type TypeSupport } from "../../../index.js";
import { CommandFailure } from "../../command-failure.js";
import { fillDefaults } from "./fill-defaults.js";

/** Each `decode` drops a byte order mark. Files that were concatenated have one on later lines too. */
const UTF8 = new TextDecoder("utf-8", { fatal: true });

/** Parses one JSON text, which may leave members out. An error message starts with `place`, such as "line 3". */
export function parseSample<T>(type: TypeSupport<T>, text: string, place: string): T {
  try {
    return type.from_json(fillDefaults(type.model, JSON.parse(text)));
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof DdsError)) throw error;
    const problem =
      error instanceof DdsError
        ? error.message.replace(/^\w+: /, "")
        : `not JSON (${error.message}). Give one sample, on one line.`;
    throw new CommandFailure(escapeControls(`${place}: ${problem}`));
  }
}

/** Yields the sample on each line that is not blank, until the input ends or `stop` aborts. */
export async function* readSamples<T>(type: TypeSupport<T>, input: Readable, stop: AbortSignal): AsyncGenerator<T> {
  let number = 0;
  // Latin-1 preserves every byte, so invalid UTF-8 is reported with its line instead of being silently replaced.
  for await (const bytes of createInterface({
    input: input.setEncoding("latin1"),
    crlfDelay: Infinity,
    signal: stop,
  })) {
    const place = `line ${++number}`;
    const text = decode(bytes, place).trim();
    if (text) yield parseSample(type, text, place);
  }
}

function decode(bytes: string, place: string): string {
  try {
    return UTF8.decode(Buffer.from(bytes, "latin1"));
  } catch {
    throw new CommandFailure(`${place}: not UTF-8. Save the input in that encoding.`);
  }
}
