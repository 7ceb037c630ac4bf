import type { PayloadTarget } from "./payload-codec.js";

const SCRATCH_BYTES = 16 * 1024;
/** What the lengths in a payload can express, with room to spare in 32-bit arithmetic. */
const MAX_PAYLOAD_BYTES = 2 ** 31 - 8;

let idle: PayloadTarget | undefined;

/** Lends `use` a target for bytes that it does not keep, unless they outgrew it. Calls may nest. */
export function withScratchTarget<Argument, Result>(
  use: (target: PayloadTarget, argument: Argument) => Result,
  argument: Argument,
): Result {
  const target = idle ?? {
    bytes: Buffer.allocUnsafeSlow(SCRATCH_BYTES),
    start: 0,
    end: 0,
    maxBytes: MAX_PAYLOAD_BYTES,
  };
  const { bytes } = target;
  idle = undefined;
  try {
    return use(target, argument);
  } finally {
    target.bytes = bytes;
    target.start = 0;
    idle = target;
  }
}
