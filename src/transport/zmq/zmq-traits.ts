// What the real and the simulated ZeroMQ transport have in common.
import type { LinkTraits } from "../../base/network.js";

/**
 * The version of the sockets' pattern, the handshake and the framing. Releases that differ in it exchange everything over UDP.
 */
export const ZMQ_VERSION = 3;

/** How soon a broken connection is first tried again. */
export const ZMQ_RECONNECT_MS = 50;

export const ZMQ_TRAITS: LinkTraits = {
  // A sample of one mebibyte needs no fragments, and so is never copied.
  maxMessageBytes: 1028 * 1024,
  maxChangesPerMessage: 2048,
  // Together these allow 384 messages in flight, well below the high-water mark at which ZeroMQ drops.
  maxBytesInFlight: 3072 * 1024,
  messageOverheadBytes: 8192,
  countsMessagesOnWire: true,
  isLosslessWhileConnected: true,
  isInProcess: false,
  isInMemory: false,
};
