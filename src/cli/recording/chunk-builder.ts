import { crc32 } from "node:zlib";
import { type ChunkIndex, Opcode } from "@mcap/core";

/** Each record starts with its opcode and its length. */
const RECORD_PREFIX = 9;
/** A Chunk record, up to its records, if it names no compression. */
const CHUNK_HEADER = RECORD_PREFIX + 40;
const MESSAGE_HEADER = RECORD_PREFIX + 22;
const LOG_TIME_OFFSET = RECORD_PREFIX + 6;
const INDEX_HEADER = RECORD_PREFIX + 6;
const INDEX_ENTRY = 16;

export interface MessageHeader {
  readonly channelId: number;
  readonly sequence: number;
  readonly logTime: bigint;
  readonly publishTime: bigint;
}

function writePrefix(bytes: Buffer, at: number, opcode: Opcode, length: number): void {
  bytes[at] = opcode;
  bytes.writeUInt32LE(length - RECORD_PREFIX, at + 1);
  bytes.writeUInt32LE(0, at + 5);
}

/**
 * Builds a Chunk record and its Message Index records. Unlike the builder of `@mcap/core`, it copies each payload only
 * once, into a buffer that can be used again.
 */
export class ChunkBuilder {
  messageCount = 0;
  startTime = 0n;
  endTime = 0n;
  /** For each channel, where its messages are in `bytes`. */
  readonly offsets = new Map<number, number[]>();
  readonly #view: DataView;
  #end = CHUNK_HEADER;

  /** The size of a buffer that holds one message with this payload. */
  static sizeFor(payload: Uint8Array): number {
    return CHUNK_HEADER + MESSAGE_HEADER + payload.length;
  }

  constructor(readonly bytes: Buffer) {
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  hasRoomFor(payload: Uint8Array): boolean {
    return this.#end + MESSAGE_HEADER + payload.length <= this.bytes.length;
  }

  add({ channelId, sequence, logTime, publishTime }: MessageHeader, payload: Uint8Array): void {
    const at = this.#end;
    const view = this.#view;
    writePrefix(this.bytes, at, Opcode.MESSAGE, MESSAGE_HEADER + payload.length);
    view.setUint16(at + RECORD_PREFIX, channelId, true);
    view.setUint32(at + RECORD_PREFIX + 2, sequence, true);
    view.setBigUint64(at + LOG_TIME_OFFSET, logTime, true);
    view.setBigUint64(at + LOG_TIME_OFFSET + 8, publishTime, true);
    this.bytes.set(payload, at + MESSAGE_HEADER);
    this.#end += MESSAGE_HEADER + payload.length;
    if (this.messageCount++ === 0 || logTime < this.startTime) this.startTime = logTime;
    if (logTime > this.endTime) this.endTime = logTime;
    const offsets = this.offsets.get(channelId);
    if (offsets) offsets.push(at);
    else this.offsets.set(channelId, [at]);
  }

  /** The records to write at `position` in the file, and the summary's entry for them. */
  finish(position: number): { chunk: Buffer; messageIndexes: Buffer; index: ChunkIndex } {
    const chunk = this.bytes.subarray(0, this.#end);
    const size = BigInt(chunk.length - CHUNK_HEADER);
    writePrefix(chunk, 0, Opcode.CHUNK, chunk.length);
    let at = chunk.writeBigUInt64LE(this.startTime, RECORD_PREFIX);
    at = chunk.writeBigUInt64LE(this.endTime, at);
    at = chunk.writeBigUInt64LE(size, at);
    at = chunk.writeUInt32LE(crc32(chunk.subarray(CHUNK_HEADER)), at);
    at = chunk.writeUInt32LE(0, at);
    chunk.writeBigUInt64LE(size, at);
    const messageIndexOffsets = new Map<number, bigint>();
    const records = [];
    let messageIndexLength = 0;
    for (const [channelId, offsets] of this.offsets) {
      const record = this.#messageIndex(channelId, offsets);
      messageIndexOffsets.set(channelId, BigInt(position + chunk.length + messageIndexLength));
      messageIndexLength += record.length;
      records.push(record);
    }
    const index = {
      messageStartTime: this.startTime,
      messageEndTime: this.endTime,
      chunkStartOffset: BigInt(position),
      chunkLength: BigInt(chunk.length),
      messageIndexOffsets,
      messageIndexLength: BigInt(messageIndexLength),
      compression: "",
      compressedSize: size,
      uncompressedSize: size,
    };
    return { chunk, messageIndexes: Buffer.concat(records), index };
  }

  #messageIndex(channelId: number, offsets: readonly number[]): Buffer {
    const record = Buffer.alloc(INDEX_HEADER + offsets.length * INDEX_ENTRY);
    const view = new DataView(record.buffer, record.byteOffset, record.length);
    writePrefix(record, 0, Opcode.MESSAGE_INDEX, record.length);
    view.setUint16(RECORD_PREFIX, channelId, true);
    view.setUint32(RECORD_PREFIX + 2, record.length - INDEX_HEADER, true);
    offsets.forEach((offset, entry) => {
      const at = INDEX_HEADER + entry * INDEX_ENTRY;
      view.setBigUint64(at, this.#view.getBigUint64(offset + LOG_TIME_OFFSET, true), true);
      view.setUint32(at + 8, offset - CHUNK_HEADER, true);
    });
    return record;
  }
}
