import { Flag, INFO_TS_BYTES, Submessage } from "../messages/constants.js";
import { setSubmessageHeader } from "../messages/message-builder.js";
import type { PayloadKind } from "../messages/submessages.js";
import { type CacheChange, CHANGE_HEADER_BYTES } from "./cache-change.js";

const FLAGS_OFFSET = INFO_TS_BYTES + 1;
const EXTRA_FLAGS_OFFSET = INFO_TS_BYTES + 4;
const PAYLOAD_FLAGS: Readonly<Record<PayloadKind, number>> = { sample: Flag.DATA, key: Flag.KEY, none: 0 };

/** Gives one reader other bytes than the writer's cache holds, such as a sample in another encoding. */
export interface ChangeRewriter {
  /** Whether the reader needs this change rewritten. The others are still sent without a copy. */
  concerns(change: CacheChange): boolean;
  /**
   * Takes a single change. It must give the same bytes each time, since repairs may fill in fragments of them. If it
   * gives undefined, the change is irrelevant to the reader, which is sent a GAP.
   */
  rewrite(change: CacheChange): CacheChange | undefined;
}

export function payloadKindOf({ bytes, start }: Pick<CacheChange, "bytes" | "start">): PayloadKind {
  const flags = bytes.readUInt8(start + FLAGS_OFFSET);
  return flags & Flag.DATA ? "sample" : flags & Flag.KEY ? "key" : "none";
}

export function inlineQosOf({ bytes, start, inlineQosBytes }: CacheChange): Buffer {
  return bytes.subarray(start + CHANGE_HEADER_BYTES, start + CHANGE_HEADER_BYTES + inlineQosBytes);
}

export function payloadOf({ bytes, start, end, inlineQosBytes }: CacheChange): Buffer {
  return bytes.subarray(start + CHANGE_HEADER_BYTES + inlineQosBytes, end);
}

/** A copy of a single change, with another payload. The length of each part must be a multiple of 4. */
export function withPayload(
  change: CacheChange,
  kind: PayloadKind,
  payload: Uint8Array,
  inlineQos = inlineQosOf(change),
): CacheChange {
  const { sn, start, inHistory, superseded } = change;
  const inlineQosBytes = inlineQos.length;
  const bytes = Buffer.concat([change.bytes.subarray(start, start + CHANGE_HEADER_BYTES), inlineQos, payload]);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const flags = PAYLOAD_FLAGS[kind] | (inlineQosBytes > 0 ? Flag.INLINE_QOS : 0);
  setSubmessageHeader(view, INFO_TS_BYTES, Submessage.DATA, flags, bytes.length - INFO_TS_BYTES);
  // The length that `extraFlags` may hold is that of the old payload.
  view.setUint16(EXTRA_FLAGS_OFFSET, 0);
  return { sn, bytes, start: 0, end: bytes.length, inlineQosBytes, inHistory, superseded };
}
