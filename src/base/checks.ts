import { inspect } from "node:util";
import { DdsError, RETCODE_BAD_PARAMETER, RETCODE_PRECONDITION_NOT_MET } from "./errors.js";

const MAX_NAME_BYTES = 256;

/** Unless `holds`, throws BAD_PARAMETER with the message "`name` is `value`. Give `wanted`." */
export function checkArgument(holds: unknown, name: string, value: unknown, wanted: string): asserts holds {
  if (!holds) throw badArgument(name, value, wanted);
}

function badArgument(name: string, value: unknown, wanted: string): DdsError {
  const shown = inspect(value, { depth: 0, maxStringLength: 80, breakLength: Infinity });
  return new DdsError(RETCODE_BAD_PARAMETER, `${name} is ${shown}. Give ${wanted}.`);
}

/**
 * Checks that `options` is an object with none but the `known` properties, so that a misspelt option is not ignored.
 * It builds no text unless it fails, so it may be called for every sample.
 */
export function checkOptions<Options>(options: Options, known: readonly string[]): Options {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw badArgument("The options argument", options, `an object with any of ${known.join(", ")}`);
  }
  for (const name in options) {
    if (!known.includes(name)) throw badArgument("An option", name, `one of ${known.join(", ")}`);
  }
  return options;
}

export function checkInteger(value: number, name: string, min: number, max = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  const range = max === Number.MAX_SAFE_INTEGER ? `, ${min} or more` : ` from ${min} to ${max}`;
  throw badArgument(name, value, `a whole number${range}`);
}

export function checkPrecondition(holds: unknown, message: string): asserts holds {
  if (!holds) throw new DdsError(RETCODE_PRECONDITION_NOT_MET, message);
}

/** Checks a name that travels to peers, such as that of a topic or a type. */
export function checkName(value: unknown, name: string): asserts value is string {
  const fits = isPortableText(value) && value !== "" && Buffer.byteLength(value) <= MAX_NAME_BYTES;
  checkArgument(fits, name, value, `a string of 1 to ${MAX_NAME_BYTES} bytes, with no NUL`);
}

/** Whether it is a string that reaches peers unchanged. A NUL or an unpaired surrogate does not. */
export function isPortableText(value: unknown): value is string {
  return typeof value === "string" && !/[\0\p{Surrogate}]/u.test(value);
}

export function checkMask(mask: number, name: string): number {
  checkArgument(Number.isInteger(mask), name, mask, "the standard's constants, joined with |");
  return mask;
}
