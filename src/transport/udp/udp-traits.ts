import type { LinkTraits } from "../../base/network.js";

const IP_AND_UDP_HEADER_BYTES = 28;
const LARGEST_DATAGRAM_BYTES = 63 * 1024;

/** Linux gives a socket 208 KiB by default, and charges it about 1 KiB for each datagram beyond the length. */
const FITS_DEFAULT_BUFFER_BYTES = 128 * 1024;
const DATAGRAM_OVERHEAD_BYTES = 1024;
/** A sender takes only its share of a large buffer, so that this many can send at once. */
const SENDERS_PER_BUFFER = 4;

/** `bufferBytes` is the size of the receiver's buffer, if that is known and no other buffer lies on the path. */
export function udpTraits(mtu: number, bufferBytes = 0): LinkTraits {
  return {
    // Submessages are aligned to four bytes.
    maxMessageBytes: Math.min(mtu - IP_AND_UDP_HEADER_BYTES, LARGEST_DATAGRAM_BYTES) & ~3,
    // Lower than for a stream, because Node hands a receiver up to 32 datagrams before any timer runs.
    maxChangesPerMessage: 400,
    maxBytesInFlight: Math.max(FITS_DEFAULT_BUFFER_BYTES, Math.floor(bufferBytes / SENDERS_PER_BUFFER)),
    messageOverheadBytes: DATAGRAM_OVERHEAD_BYTES,
    countsMessagesOnWire: false,
    isLosslessWhileConnected: false,
    isInProcess: false,
    isInMemory: false,
  };
}
