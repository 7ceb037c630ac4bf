import type { LinkTraits } from "../../base/network.js";
import { LARGEST_BLOCK_BYTES } from "./arena.js";

/** The version of the offer, the ring and the arena. Releases that differ in it use ZeroMQ. */
export const SHM_VERSION = 1;

export const SHM_TRAITS: LinkTraits = {
  // A sample that fits a block needs no fragments, and so is never copied.
  maxMessageBytes: LARGEST_BLOCK_BYTES,
  maxChangesPerMessage: 2048,
  maxBytesInFlight: 4 * 2 ** 20,
  messageOverheadBytes: 0,
  countsMessagesOnWire: false,
  isLosslessWhileConnected: true,
  isInProcess: false,
  isInMemory: true,
};
