import type { HeapEntry } from "../base/collections/heap.js";
import { detach } from "../base/detach.js";
import { propertiesOfRetained } from "../endpoint/transient/change-version.js";
import { encodeInlineQos } from "../rtps/messages/inline-qos.js";
import { memoryOfMetadata, withHeaders } from "../rtps/messages/sample-metadata.js";
import { type CacheChange, CHANGE_HEADER_BYTES } from "../rtps/writer/cache-change.js";
import { BYTES_PER } from "./memory-budget.js";
import type { ChangeHeader } from "./records.js";

export interface RetainedChangeEncoder {
  encode(copy: RetainedChange): Buffer;
}

const MAX_STRING_PAYLOAD_BYTES = 512;
const STRING_HEADER_BYTES = 24;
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

/** A copy of a payload, in the form that takes least memory. */
export function compact(payload: Buffer): Buffer | string {
  return payload.length <= MAX_STRING_PAYLOAD_BYTES ? payload.toString("latin1") : detach(payload);
}

/**
 * A change that a service keeps. Its DATA submessage is encoded only when it is sent, so a payload on disk takes no
 * memory.
 */
export class RetainedChange implements CacheChange {
  inHistory = true;
  readonly superseded = false;
  readonly start = 0;
  inlineQosBytes: number;
  expiry: HeapEntry<RetainedChange> | undefined;
  /** The key of its record in the database, once it is queued to be written. */
  key: number | undefined;

  constructor(
    public sn: number,
    readonly header: ChangeHeader,
    /** Undefined if the payload is on disk. A string holds bytes as Latin-1. */
    readonly payload: Buffer | string | undefined,
    readonly payloadBytes: number,
    private readonly encoder: RetainedChangeEncoder,
  ) {
    this.inlineQosBytes = this.inlineQos.length;
  }

  get end(): number {
    return CHANGE_HEADER_BYTES + this.inlineQosBytes + this.payloadBytes + paddingAfter(this.payloadBytes);
  }

  /** What it takes in memory. */
  get cost(): number {
    const { payload, header } = this;
    const record = BYTES_PER.retained + (header.metadata ? memoryOfMetadata(header.metadata) : 0);
    if (payload === undefined) return record;
    return record + payload.length + (typeof payload === "string" ? STRING_HEADER_BYTES : BYTES_PER.buffer);
  }

  get inlineQos(): Buffer {
    const { keyHash, status, lifespan, writer, writerSn, metadata } = this.header;
    const properties = withHeaders(propertiesOfRetained(this.header), metadata?.headers);
    const original = { writer, sn: writerSn };
    return encodeInlineQos({ keyHash, status, lifespan, original, related: metadata?.related, properties });
  }

  get bytes(): Buffer {
    return this.encoder.encode(this);
  }

  renumber(sn: number): void {
    this.sn = sn;
    this.header.isResent = true;
    this.inlineQosBytes = this.inlineQos.length;
  }
}
