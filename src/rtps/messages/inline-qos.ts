import type { Duration_t } from "../../base/time.js";
import { DISPOSED, UNREGISTERED } from "./constants.js";
import type { FieldReader } from "./field-reader.js";
import type { Guid } from "./guid.js";
import { Pid } from "./parameter-ids.js";
import type { ParameterList, Properties } from "./parameter-list.js";
import { ParameterWriter } from "./parameter-writer.js";
import type { SampleIdentity } from "./sample-metadata.js";

export const SEQUENCE_NUMBER_UNKNOWN = -(2 ** 32);
/** As a coherent set's number, this ends the set before it. */
export const END_OF_COHERENT_SET = SEQUENCE_NUMBER_UNKNOWN;

/** Connext and Fast DDS, which had a parameter of their own for the related identity before DDS-RPC gave it one. */
const VENDORS_WITH_OWN_RELATED_IDENTITY = [0x0101, 0x010f];
const SENTINEL_BYTES = 4;
const IDENTITY_BYTES = 24;

/** The inline QoS parameters of a change. Most changes have none. */
export interface InlineQos {
  /** PID_STATUS_INFO: `DISPOSED`, `UNREGISTERED`, or both. */
  status?: number;
  /** 32 hexadecimal digits. */
  keyHash?: string;
  lifespan?: Duration_t;
  /** The sequence number of the set's first change. */
  coherentSet?: number;
  /** PID_ORIGINAL_WRITER_INFO: which writer first wrote a change that a durability service now sends. */
  original?: { readonly writer: Guid; readonly sn: number };
  /** PID_RELATED_SAMPLE_IDENTITY: the sample that this one answers (DDS-RPC 1.0 §7.8.2). */
  related?: SampleIdentity;
  properties?: Properties;
}

export function encodeInlineQos(inline: InlineQos): Buffer {
  const { status, keyHash, lifespan, coherentSet, original, related, properties } = inline;
  const list = new ParameterWriter();
  if (keyHash) list.begin(Pid.KEY_HASH).hex(keyHash);
  if (status) list.begin(Pid.STATUS_INFO).raw([0, 0, 0, status]);
  if (lifespan) list.begin(Pid.LIFESPAN).duration(lifespan);
  if (coherentSet) list.begin(Pid.COHERENT_SET).sequenceNumber(coherentSet);
  if (original) {
    // The last field is the original writer's QoS, as an empty parameter list.
    list.begin(Pid.ORIGINAL_WRITER_INFO).hex(original.writer).sequenceNumber(original.sn).int32(Pid.SENTINEL);
  }
  if (properties) list.properties(properties);
  return related ? withRelatedIdentity(list.finish(), related) : list.finish();
}

/**
 * Adds a related identity to what `encodeInlineQos` gave, if anything. Every reply has one, so it is written in place.
 * Fast DDS 2.9 reads only its own parameter. From another vendor, 2.14 stops reading at that one, so it is last.
 */
export function withRelatedIdentity(inlineQos: Buffer | undefined, related: SampleIdentity): Buffer {
  const first = inlineQos ? inlineQos.length - SENTINEL_BYTES : 0;
  const second = first + 4 + IDENTITY_BYTES;
  const end = second + 4 + IDENTITY_BYTES;
  const bytes = Buffer.allocUnsafe(end + SENTINEL_BYTES);
  inlineQos?.copy(bytes);
  bytes.writeUInt16LE(IDENTITY_BYTES, bytes.writeUInt16LE(Pid.RELATED_SAMPLE_IDENTITY, first));
  bytes.write(related.writer_guid, first + 4, "hex");
  bytes.writeInt32LE(Math.floor(related.sequence_number / 2 ** 32), second - 8);
  bytes.writeInt32LE(related.sequence_number | 0, second - 4);
  bytes.copyWithin(second, first, second);
  bytes.writeUInt16LE(Pid.VENDOR_RELATED_SAMPLE_IDENTITY, second);
  bytes.writeUInt32LE(Pid.SENTINEL, end);
  return bytes;
}

/** Adds a key hash to what `encodeInlineQos` gave, which may be nothing, unless that has one. */
export function withKeyHash(inlineQos: Buffer, keyHash: string): Buffer {
  const added = encodeInlineQos({ keyHash });
  if (inlineQos.length === 0) return added;
  return inlineQos.readUInt16LE() === Pid.KEY_HASH
    ? inlineQos
    : Buffer.concat([added.subarray(0, -SENTINEL_BYTES), inlineQos]);
}

export function decodeInlineQos(list: ParameterList, vendorId: number): InlineQos {
  const original = list.get(Pid.ORIGINAL_WRITER_INFO);
  const related =
    list.get(Pid.RELATED_SAMPLE_IDENTITY) ??
    (VENDORS_WITH_OWN_RELATED_IDENTITY.includes(vendorId) ? list.get(Pid.VENDOR_RELATED_SAMPLE_IDENTITY) : undefined);
  return {
    status: (list.get(Pid.STATUS_INFO)?.word() ?? 0) & (DISPOSED | UNREGISTERED),
    keyHash: list.get(Pid.KEY_HASH)?.hex(16),
    lifespan: list.get(Pid.LIFESPAN)?.duration(),
    coherentSet: list.get(Pid.COHERENT_SET)?.sequenceNumber(),
    original: original && { writer: original.hex(16), sn: original.sequenceNumber() },
    related: related && readIdentity(related),
    properties: list.get(Pid.PROPERTY_LIST) && list.properties(),
  };
}

/** Applications choose the number, so one that no writer would reach does not make the message invalid. */
function readIdentity(field: FieldReader): SampleIdentity {
  return { writer_guid: field.hex(16), sequence_number: field.int32() * 2 ** 32 + field.uint32() };
}
