import { checkArgument } from "../dcps/extension.js";
import type { SampleInfo } from "../index.js";

/** For each sample that was read in a trace, what runs a task in a span of that trace. */
export const sampleRunners = new WeakMap<SampleInfo, <Result>(task: () => Result) => Result>();

/**
 * Calls `handle` in a span of the sample's trace, and gives its result. What `handle` writes, even after an `await`,
 * joins that trace. If the sample has no trace, or its reader is not instrumented, `handle` is simply called.
 */
export function traceSample<Result>(sample: { readonly info: SampleInfo }, handle: () => Result): Result {
  checkArgument(sample?.info, "The sample", sample, "a { data, info } from read, take or for await");
  checkArgument(typeof handle === "function", "The handler", handle, "a function");
  const run = sampleRunners.get(sample.info);
  return run ? run(handle) : handle();
}
