import type { Slot } from "../base/heap.js";
import { CHANGE_HEADER_BYTES, type Change } from "../rtps/change.js";
import { encodeInlineQos } from "../rtps/inline-qos.js";
import type { Author } from "./holdings.js";
import type { ChangeHeader } from "./records.js";

export interface CopyEncoder {
  encode(copy: Copy): Buffer;
}

const PADDING_COUNT_OFFSET = 3;
const PADDING_COUNT_MASK = 3;

function paddingAfter(payloadBytes: number): number {
  return -payloadBytes & 3;
}

/**
 * A writer's fragments may add up to any length, but a submessage must fill whole words (RTPS 2.5 §9.4.1).
 * The encapsulation options count the padding (XTypes 1.3 §7.6.3.1.2).
 */
export function padded(payload: Buffer): Buffer {
  const padding = paddingAfter(payload.length);
  if (padding === 0) return payload;
  const whole = Buffer.concat([payload], payload.length + padding);
  whole.writeUInt8((whole.readUInt8(PADDING_COUNT_OFFSET) & ~PADDING_COUNT_MASK) | padding, PADDING_COUNT_OFFSET);
  return whole;
}

/** A change on a shelf. It is encoded only when a reader is sent it, so that a stored payload takes no memory. */
export class Copy implements Change {
  inHistory = true;
  readonly superseded = false;
  readonly start = 0;
  readonly end: number;
  readonly inlineQosBytes: number;
  expiry: Slot<Copy> | undefined;
  /** Its key in the store, if it is there or on its way. */
  key: number | undefined;
  /** Of an unregistration. */
  author: Author | undefined;

  constructor(
    readonly sn: number,
    readonly header: ChangeHeader,
    /** Undefined if it is to be read from the store. */
    readonly payload: Buffer | undefined,
    payloadBytes: number,
    private readonly encoder: CopyEncoder,
  ) {
    this.inlineQosBytes = this.inlineQos.length;
    this.end = CHANGE_HEADER_BYTES + this.inlineQosBytes + payloadBytes + paddingAfter(payloadBytes);
  }

  get inlineQos(): Buffer {
    const { keyHash, status, lifespan, writer, writerSn } = this.header;
    return encodeInlineQos({ keyHash, status, lifespan, original: { writer, sn: writerSn } });
  }

  get bytes(): Buffer {
    return this.encoder.encode(this);
  }
}
