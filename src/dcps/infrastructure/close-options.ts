import { checkArgument } from "../../base/checks.js";
import { DdsError, RETCODE_TIMEOUT } from "../../base/errors.js";
import { plural } from "../../base/plural.js";
import { type Duration_t, durationArgument } from "../../base/time.js";

/**
 * Checks the argument of a `close`, and returns its `max_wait` in milliseconds if it has one. A `close` that is used as
 * an event handler gets a signal's name, an error or the like, so only plain objects and numbers can be mistakes.
 */
export function maxWaitOf(options: { max_wait?: Duration_t | undefined } | null | undefined): number | undefined {
  const prototype: unknown = typeof options === "object" && options && Object.getPrototypeOf(options);
  const isPlain = options && (prototype === Object.prototype || prototype === null);
  const isMistake = isPlain ? Object.keys(options).some((name) => name !== "max_wait") : typeof options === "number";
  checkArgument(!isMistake, "The argument of close", options, "the time to wait as in close({ max_wait: seconds(1) })");
  return options?.max_wait === undefined ? undefined : durationArgument(options.max_wait, "max_wait");
}

/** Throws if anything was undelivered. It is for `await using`, which cannot give the result to the caller. */
export function checkDelivered({ undelivered }: { readonly undelivered: number }, subject: string): void {
  if (undelivered === 0) return;
  const remedy = "To get the count in place of this error, call close() before the end of the block.";
  throw new DdsError(
    RETCODE_TIMEOUT,
    `${subject} has closed with ${plural(undelivered, "sample")} undelivered. ${remedy}`,
  );
}
