import { isUint8Array } from "node:util/types";
import { formatValue } from "../config/check.js";
import { DdsError, type Duration_t, RETCODE_BAD_PARAMETER } from "../index.js";

/** How one message differs from its topic's configuration. */
export interface SendOptions {
  /** Higher leaves first on a saturated link. Order holds only among messages of one priority. */
  readonly priority?: number | undefined;
  /** Default: each domain in which the node publishes the topic. */
  readonly domain?: number | undefined;
}

/** Where and how long `waitForSubscribers` waits. */
export interface WaitOptions {
  /** Default: each domain in which the node publishes the topic. */
  readonly domain?: number | undefined;
  /** Then it rejects with TIMEOUT. Default: no limit. */
  readonly max_wait?: Duration_t | undefined;
  readonly signal?: AbortSignal | undefined;
}

const SEND_OPTIONS = ["priority", "domain"];
export const WAIT_OPTIONS = ["domain", "max_wait", "signal"];

function refuse(name: string, value: unknown, wanted: string): never {
  throw new DdsError(RETCODE_BAD_PARAMETER, `${name} is ${formatValue(value)}. Give ${wanted}.`);
}

export function bytesOf(data: unknown): Uint8Array {
  if (typeof data === "string") return Buffer.from(data);
  return isUint8Array(data) ? data : refuse("The data", data, "a string, a Uint8Array or a Buffer");
}

export function checkReceiver(receiver: unknown): void {
  if (typeof receiver !== "function") refuse("The receiver", receiver, "a function of (topic, source, data)");
}

export function checkOptions<Options>(options: Options, known: readonly string[]): Options {
  if (typeof options !== "object" || options === null) refuse("The last argument", options, `{ ${known.join(", ")} }`);
  for (const name in options) if (!known.includes(name)) refuse("An option", name, `one of ${known.join(", ")}`);
  return options;
}

export function checkSendOptions(options: SendOptions): SendOptions {
  const { priority = 0 } = checkOptions(options, SEND_OPTIONS);
  if (typeof priority !== "number" || (priority | 0) !== priority)
    refuse("The priority", priority, "a whole number of 32 bits");
  return options;
}
