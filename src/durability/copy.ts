import type { Slot } from "../base/heap.js";
import { CHANGE_HEADER_BYTES, type Change } from "../rtps/change.js";
import { encodeInlineQos } from "../rtps/inline-qos.js";
import type { Author } from "./holdings.js";
import type { ChangeHeader } from "./records.js";

export interface CopyEncoder {
  encode(copy: Copy): Buffer;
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
    this.end = CHANGE_HEADER_BYTES + this.inlineQosBytes + payloadBytes;
  }

  get inlineQos(): Buffer {
    const { keyHash, status, lifespan, writer, writerSn } = this.header;
    return encodeInlineQos({ keyHash, status, lifespan, original: { writer, sn: writerSn } });
  }

  get bytes(): Buffer {
    return this.encoder.encode(this);
  }
}
