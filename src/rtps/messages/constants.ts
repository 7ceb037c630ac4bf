export const PROTOCOL_VERSION = [2, 5] as const;
export const RTPS_MAGIC = 0x52545053;

export const MESSAGE_HEADER_BYTES = 20;
export const INFO_DST_BYTES = 16;
export const INFO_TS_BYTES = 12;
export const DATA_HEADER_BYTES = 24;
export const DATA_FRAG_HEADER_BYTES = 36;
/**
 * The most that `octetsToNextHeader` can state. A longer submessage states 0, and reaches to the end of its message, or
 * of its frame in a ZeroMQ message.
 */
export const MAX_SUBMESSAGE_BODY_BYTES = 0xffff;
/** A `dcps` extension: up to this length, such a DATA states its number of 4-byte words in `extraFlags`. */
export const MAX_LONG_DATA_BODY_BYTES = 4 * 0xffff;
export const MAX_BITMAP_BITS = 256;
/** A `dcps` extension: an ACKNACK that echoes a count may have this many more bitmaps. They fit any link's message. */
export const MAX_FURTHER_BITMAPS = 24;

export const Submessage = {
  PAD: 0x01,
  ACKNACK: 0x06,
  HEARTBEAT: 0x07,
  GAP: 0x08,
  INFO_TS: 0x09,
  INFO_SRC: 0x0c,
  INFO_DST: 0x0e,
  NACK_FRAG: 0x12,
  HEARTBEAT_FRAG: 0x13,
  DATA: 0x15,
  DATA_FRAG: 0x16,
  /** These are `dcps` extensions, in the range that RTPS leaves to vendors. See `GroupSignal`. */
  GROUP_INVITATION: 0xc0,
  GROUP_PROBE: 0xc1,
  GROUP_REPORT: 0xc2,
} as const;

/** The submessage flags. The same bit means different things in different submessages. */
export const Flag = {
  LITTLE_ENDIAN: 0x01,
  FINAL: 0x02,
  LIVELINESS: 0x04,
  /** A `dcps` extension: this ACKNACK's count is that of the last HEARTBEAT that the reader received. */
  ECHOES_COUNT: 0x80,
  /** A `dcps` extension: this GAP is for changes that the reader's filter rejects, and ends with the filter's version. */
  FILTERED: 0x80,
  NO_TIMESTAMP: 0x02,
  INLINE_QOS: 0x02,
  DATA: 0x04,
  KEY: 0x08,
  FRAGMENT_OF_KEY: 0x04,
} as const;

/** The first four bytes of our INFO_TS, read as a little-endian number. */
export const TIMESTAMP_HEADER = 0x0008_01_09;

/** The bits of PID_STATUS_INFO. A change with neither carries a sample. */
export const DISPOSED = 1;
export const UNREGISTERED = 2;

/**
 * Times on the wire count in units of 2^-32 s. Fast DDS rounds down when it converts them back, and others round to the
 * nearest. Rounding up here gives all of them the exact value, so that equal durations stay equal.
 */
export function toFraction(nanosec: number): number {
  // 2^32 / 10^9 is 2^23 / 5^9, which keeps the product exact.
  return Math.ceil((nanosec * 2 ** 23) / 5 ** 9);
}

export function toNanosec(fraction: number): number {
  return Math.min((fraction * (1e9 / 2 ** 32) + 0.5) | 0, 999_999_999);
}

/** Bytes from the network that break the protocol. The rest of their message is dropped. */
export class MalformedError extends Error {
  override readonly name = "MalformedError";
}
