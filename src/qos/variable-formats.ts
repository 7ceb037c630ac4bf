// How the values of the `network` policy are written in environment variables.
import { isPort, LAST_PORT } from "../base/locator.js";
import { type Duration_t, milliseconds, toMilliseconds } from "../base/time.js";
import { formatValue, hideSecretKeys } from "../config/check.js";
import type { NetworkQosPolicy } from "./policies.js";

/** Throws an error that names the variable. By default, `fault` quotes its value. */
export type Refuse = (remedy: string, fault?: string) => never;

/** Reads text that is trimmed and not empty. It gives undefined for a list with no entries, which counts as unset. */
export type Format<Value> = (text: string, refuse: Refuse) => Value | undefined;

/** The limit of the policy's schema on a name or a host. */
const MAX_NAME_LENGTH = 256;
const KEY = /^[0-9a-f]{64}$/i;

const NO_UNIT = new Map([["", 1]]);
const MILLISECONDS_PER_UNIT = new Map(
  Object.entries({ "": 1000, ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000 }),
);
/** A bare `M` is left out, because Docker takes it for 2²⁰ and Kubernetes for 10⁶. */
const BYTES_PER_UNIT = new Map([
  ["", 1],
  ["b", 1],
  ...["k", "m", "g"].flatMap((prefix, index): [string, number][] => [
    [`${prefix}b`, 1000 ** (index + 1)],
    [`${prefix}i`, 1024 ** (index + 1)],
    [`${prefix}ib`, 1024 ** (index + 1)],
  ]),
]);

export const name: Format<string> = (text, refuse) =>
  text.length <= MAX_NAME_LENGTH ? text : refuse(`Give a name of at most ${MAX_NAME_LENGTH} characters.`);

export const host: Format<string> = (text, refuse) =>
  text.length <= MAX_NAME_LENGTH && !/[\s,]/.test(text) ? text : refuse("Give one host or host:port.");

export const hosts: Format<string[]> = (text, refuse) => {
  const entries = entriesOf(text);
  const isTooLong = entries?.some((entry) => entry.length > MAX_NAME_LENGTH);
  return isTooLong ? refuse("Give hosts, separated by commas or spaces.") : entries;
};

/** A name may have spaces, as on Windows. The transports take an entry that names no interface as several words. */
export const interfaces: Format<string | string[]> = (text, refuse) => {
  const entries = text.split(",").flatMap((entry) => name(entry.trim(), refuse) || []);
  return entries.length > 1 ? entries : entries[0];
};

export const flag: Format<boolean> = (text, refuse) => {
  if (/^(true|yes|on|1)$/i.test(text)) return true;
  return /^(false|no|off|0)$/i.test(text) ? false : refuse("Give true or false.");
};

export const transport: Format<NetworkQosPolicy["transport"]> = (text, refuse) => {
  const kind = text.toLowerCase();
  return kind === "zmq" || kind === "udp" || kind === "shm" ? kind : refuse('Give "zmq", "udp" or "shm".');
};

export const port: Format<number> = (text, refuse) => {
  const value = quantityOf(text, NO_UNIT);
  if (isPort(value)) return value;
  const range = `a port from 1 to ${LAST_PORT}`;
  if (!/^(tcp|udp):\/\//i.test(text)) return refuse(`Give ${range}.`);
  return refuse(
    `Give only ${range}. If you did not set it, Kubernetes did, for a Service named "dcps": ` +
      "rename the Service, or set enableServiceLinks: false on the pod.",
  );
};

export const duration: Format<Duration_t> = (text, refuse) => {
  const count = /^(duration_)?infinit[ey]$/i.test(text) ? Infinity : quantityOf(text, MILLISECONDS_PER_UNIT);
  const value = count > 0 ? milliseconds(count) : undefined;
  return value && toMilliseconds(value) > 0 ? value : refuse("Give a duration above 0, such as 10s or 500ms.");
};

export const size: Format<number> = (text, refuse) => {
  const bytes = Math.floor(quantityOf(text, BYTES_PER_UNIT));
  return isPositive(bytes) ? bytes : refuse("Give a number of bytes above 0, or a size such as 64MiB or 1GB.");
};

export const count: Format<number> = (text, refuse) => {
  const value = quantityOf(text, NO_UNIT);
  return isPositive(value) ? value : refuse("Give a whole number above 0.");
};

/** The error does not quote the value, which may be the secret. */
export const keyFile: Format<string> = (text, refuse) =>
  holdsKey(text) ? refuse("Give the path of its file.", "holds a key") : text;

export const publicKeys: Format<string[]> = (text, refuse) => {
  const keys = entriesOf(text);
  const wrong = keys?.find((key) => !KEY.test(key));
  if (wrong === undefined) return keys;
  return refuse(
    'Give public keys as "dcps keygen" printed them: 64 hexadecimal digits each, separated by commas, spaces or lines.',
    `has ${formatValue(wrong)}`,
  );
};

/** Whether what should be the path of a key file is a key instead. */
export function holdsKey(path: string): boolean {
  return hideSecretKeys(path) !== path || KEY.test(path.trim());
}

function entriesOf(text: string): string[] | undefined {
  return text.match(/[^\s,]+/g) ?? undefined;
}

/** NaN unless the text is a number that one of `units` follows. */
function quantityOf(text: string, units: ReadonlyMap<string, number>): number {
  const [, digits, unit = ""] = /^(\d+|\d*\.\d+)\s*([a-z]*)$/.exec(text.toLowerCase()) ?? [];
  return Number(digits) * (units.get(unit) ?? Number.NaN);
}

function isPositive(value: number): boolean {
  return Number.isSafeInteger(value) && value > 0;
}
