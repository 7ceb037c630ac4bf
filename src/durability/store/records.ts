// Format 1 of the store. Keys are 8 bytes and values start with a CRC-32 of key and rest; all is big-endian.
import { crc32 } from "node:zlib";
import { DURATION_INFINITE, isInfinite } from "../../base/time.js";
import { decodeEndpointData, type EndpointData, encodeEndpointData } from "../../discovery/endpoint-data.js";
import { ParameterList } from "../../rtps/parameter-list.js";
import type { ChangeHeader } from "../kept-change.js";

export const FORMAT = 1;
/** The key of the summary, whose first 9 bytes keep their meaning in every format. */
export const SUMMARY_KEY = 0;

export const Kind = { SUMMARY: 0, SHELF: 1, CHANGE: 2 } as const;
const KIND_AT = 4;
const BODY_AT = 5;

const SUMMARY = { format: 5, lastKey: 9, digest: 17, end: 21 } as const;
const CHANGE = {
  shelf: 5,
  writer: 13,
  writerSn: 29,
  keyHash: 37,
  status: 53,
  time: 54,
  lifespan: 62,
  abandonedAt: 70,
  payload: 78,
} as const;

export interface Summary {
  readonly format: number;
  /** The highest key ever given out. */
  readonly lastKey: number;
  /** The XOR of all other records' checksums, which shows if one is missing. */
  readonly digest: number;
}

export function encodeKey(key: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64BE(BigInt(key));
  return bytes;
}

export function decodeKey(bytes: Buffer): number {
  return Number(bytes.readBigUInt64BE());
}

function checksum(key: number, record: Buffer): number {
  return crc32(record.subarray(KIND_AT), crc32(encodeKey(key)));
}

export function seal(key: number, record: Buffer): Buffer {
  record.writeUInt32BE(checksum(key, record));
  return record;
}

export function sealOf(record: Buffer): number {
  return record.readInt32BE();
}

export function isIntact(key: number, record: Buffer): boolean {
  return record.length > BODY_AT && record.readUInt32BE() === checksum(key, record);
}

export function kindOf(record: Buffer): number {
  return record.readUInt8(KIND_AT);
}

function blank(kind: number, length: number): Buffer {
  const record = Buffer.allocUnsafe(length);
  record.writeUInt8(kind, KIND_AT);
  return record;
}

export function encodeSummary({ format, lastKey, digest }: Summary): Buffer {
  const record = blank(Kind.SUMMARY, SUMMARY.end);
  record.writeUInt32BE(format, SUMMARY.format);
  record.writeDoubleBE(lastKey, SUMMARY.lastKey);
  record.writeInt32BE(digest, SUMMARY.digest);
  return record;
}

export function formatOf(summary: Buffer): number {
  return summary.readUInt32BE(SUMMARY.format);
}

export function decodeSummary(record: Buffer): Summary {
  const lastKey = record.readDoubleBE(SUMMARY.lastKey);
  return { format: formatOf(record), lastKey, digest: record.readInt32BE(SUMMARY.digest) };
}

/** A shelf is stored as a writer's announcement, whose layout RTPS fixes. */
export function encodeShelf({ guid, topicName, typeName, qos }: EndpointData<"writer">): Buffer {
  const announcement = encodeEndpointData({ guid, topicName, typeName, qos, addresses: [], properties: new Map() });
  return Buffer.concat([blank(Kind.SHELF, BODY_AT), announcement]);
}

export function decodeShelf(record: Buffer): EndpointData<"writer"> {
  const announcement = Buffer.from(record.subarray(BODY_AT));
  return decodeEndpointData("writer", ParameterList.ofPayload(announcement, 0, announcement.length));
}

export function encodeChange(shelfKey: number, header: ChangeHeader, payload: Buffer): Buffer {
  const record = blank(Kind.CHANGE, CHANGE.payload + payload.length);
  const { lifespan = DURATION_INFINITE } = header;
  record.writeDoubleBE(shelfKey, CHANGE.shelf);
  record.write(header.writer, CHANGE.writer, "hex");
  record.writeDoubleBE(header.writerSn, CHANGE.writerSn);
  record.write(header.keyHash, CHANGE.keyHash, "hex");
  record.writeUInt8(header.status, CHANGE.status);
  record.writeUInt32BE(header.nanosec, record.writeUInt32BE(header.sec >>> 0, CHANGE.time));
  record.writeUInt32BE(lifespan.nanosec, record.writeUInt32BE(lifespan.sec >>> 0, CHANGE.lifespan));
  record.writeDoubleBE(header.abandonedAt, CHANGE.abandonedAt);
  payload.copy(record, CHANGE.payload);
  return record;
}

export function decodeChange(record: Buffer): { shelfKey: number; header: ChangeHeader; payloadBytes: number } {
  const timeAt = (at: number) => ({ sec: record.readUInt32BE(at), nanosec: record.readUInt32BE(at + 4) });
  const lifespan = timeAt(CHANGE.lifespan);
  const header = {
    writer: record.toString("hex", CHANGE.writer, CHANGE.writerSn),
    writerSn: record.readDoubleBE(CHANGE.writerSn),
    keyHash: record.toString("hex", CHANGE.keyHash, CHANGE.status),
    status: record.readUInt8(CHANGE.status),
    ...timeAt(CHANGE.time),
    lifespan: isInfinite(lifespan) ? undefined : lifespan,
    abandonedAt: record.readDoubleBE(CHANGE.abandonedAt),
  };
  return { shelfKey: record.readDoubleBE(CHANGE.shelf), header, payloadBytes: record.length - CHANGE.payload };
}

export function payloadOfChange(record: Buffer): Buffer {
  return record.subarray(CHANGE.payload);
}
