import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { type Channel, McapRecordBuilder, Opcode, type Schema } from "@mcap/core";
import { ChunkBuilder, type MessageHeader } from "./chunk-builder.js";
import { FORMAT_METADATA, FORMAT_VERSION } from "./format.js";

const CHUNK_BYTES = 2 * 1024 * 1024;
/** How much may wait for the disk. */
const MAX_WAITING_BYTES = 48 * 1024 * 1024;
/** Channels and schemas have ids of 16 bits. */
const MAX_CHANNELS = 0xffff;

/**
 * Writes an indexed MCAP file, and never makes its caller wait. `McapWriter` of `@mcap/core` would not do: it cannot
 * end a chunk after a time, which is what keeps the last moments of a recording that is killed.
 */
export class McapOutput {
  /** The size that the file will have once the disk has caught up. */
  position = 0;
  /** For each channel, the messages that the system has taken. */
  readonly savedCounts = new Map<number, bigint>();
  readonly #schemaIds = new Map<string, number>();
  /** The groups of the summary section. */
  readonly #schemas = new McapRecordBuilder();
  readonly #channels = new McapRecordBuilder();
  readonly #chunkIndexes = new McapRecordBuilder();
  readonly #metadataIndexes = new McapRecordBuilder();
  readonly #totals = {
    channelCount: 0,
    chunkCount: 0,
    metadataCount: 0,
    messageCount: 0n,
    messageStartTime: 0n,
    messageEndTime: 0n,
  };
  readonly #messageCounts = new Map<number, bigint>();
  readonly #spareBuffers: Buffer[] = [];
  #chunk: ChunkBuilder | undefined;

  constructor(
    private readonly stream: Writable,
    library: string,
  ) {
    this.#write((records) => {
      records.writeMagic();
      records.writeHeader({ profile: "", library });
    });
    this.addMetadata(FORMAT_METADATA, { format_version: String(FORMAT_VERSION) });
  }

  /** While this holds, the caller should drop what it can. */
  get isFull(): boolean {
    return this.stream.writableLength >= MAX_WAITING_BYTES;
  }

  addMetadata(name: string, values: Record<string, string>): void {
    const offset = BigInt(this.position);
    this.#write((records) => records.writeMetadata({ name, metadata: new Map(Object.entries(values)) }));
    this.#metadataIndexes.writeMetadataIndex({ name, offset, length: BigInt(this.position) - offset });
    this.#totals.metadataCount++;
  }

  /** Gives the channel's id, or undefined if the file can hold no more channels. */
  addChannel(description: Omit<Channel, "id" | "schemaId">, schema: SchemaText | undefined): number | undefined {
    if (this.#totals.channelCount === MAX_CHANNELS) return undefined;
    const channel = { ...description, id: this.#totals.channelCount++, schemaId: schema ? this.#idOf(schema) : 0 };
    this.#write((records) => records.writeChannel(channel));
    this.#channels.writeChannel(channel);
    return channel.id;
  }

  addMessage(header: MessageHeader, payload: Uint8Array): void {
    if (this.#chunk && !this.#chunk.hasRoomFor(payload)) this.#endChunk();
    this.#chunk ??= new ChunkBuilder(this.#bufferOf(ChunkBuilder.sizeFor(payload)));
    this.#chunk.add(header, payload);
  }

  /** Passes the open chunk to the system. While the disk is busy it does not, since small chunks would waste buffers. */
  flush(): void {
    if (this.stream.writableLength === 0) this.#endChunk();
  }

  /** Writes the summary, and closes the file. It rejects if any write has failed. */
  async end(): Promise<void> {
    this.#endChunk();
    this.#write((records) => records.writeDataEnd({ dataSectionCrc: 0 }));
    const statistics = new McapRecordBuilder();
    statistics.writeStatistics({
      ...this.#totals,
      schemaCount: this.#schemaIds.size,
      attachmentCount: 0,
      channelMessageCounts: this.#messageCounts,
    });
    const summaryStart = BigInt(this.position);
    const groups = [
      [Opcode.SCHEMA, this.#schemas],
      [Opcode.CHANNEL, this.#channels],
      [Opcode.STATISTICS, statistics],
      [Opcode.METADATA_INDEX, this.#metadataIndexes],
      [Opcode.CHUNK_INDEX, this.#chunkIndexes],
    ] as const;
    const ending = new McapRecordBuilder();
    for (const [groupOpcode, { buffer, length }] of groups) {
      if (length === 0) continue;
      ending.writeSummaryOffset({ groupOpcode, groupStart: BigInt(this.position), groupLength: BigInt(length) });
      this.#append(buffer);
    }
    ending.writeFooter({ summaryStart, summaryOffsetStart: BigInt(this.position), summaryCrc: 0 });
    ending.writeMagic();
    this.#append(ending.buffer);
    await finished(this.stream.end());
  }

  #idOf({ name, encoding, text }: SchemaText): number {
    const key = `${encoding} ${name} ${text}`;
    const known = this.#schemaIds.get(key);
    if (known) return known;
    const schema: Schema = { id: this.#schemaIds.size + 1, name, encoding, data: Buffer.from(text) };
    this.#schemaIds.set(key, schema.id);
    this.#write((records) => records.writeSchema(schema));
    this.#schemas.writeSchema(schema);
    return schema.id;
  }

  #bufferOf(size: number): Buffer {
    return (size <= CHUNK_BYTES && this.#spareBuffers.pop()) || Buffer.allocUnsafeSlow(Math.max(size, CHUNK_BYTES));
  }

  #endChunk(): void {
    if (!this.#chunk) return;
    const { bytes, offsets, startTime, endTime, messageCount } = this.#chunk;
    const { chunk, messageIndexes, index } = this.#chunk.finish(this.position);
    const counts = Array.from(offsets, ([channelId, { length }]) => [channelId, BigInt(length)] as const);
    const addCountsTo = (sums: Map<number, bigint>) => {
      for (const [channelId, count] of counts) sums.set(channelId, (sums.get(channelId) ?? 0n) + count);
    };
    const totals = this.#totals;
    if (totals.chunkCount++ === 0 || startTime < totals.messageStartTime) totals.messageStartTime = startTime;
    if (endTime > totals.messageEndTime) totals.messageEndTime = endTime;
    totals.messageCount += BigInt(messageCount);
    addCountsTo(this.#messageCounts);
    this.#chunkIndexes.writeChunkIndex(index);
    this.#chunk = undefined;
    this.#append(chunk, (error) => {
      if (!error) addCountsTo(this.savedCounts);
      if (bytes.length === CHUNK_BYTES) this.#spareBuffers.push(bytes);
    });
    this.#append(messageIndexes);
  }

  #write(build: (records: McapRecordBuilder) => void): void {
    const records = new McapRecordBuilder();
    build(records);
    this.#append(records.buffer);
  }

  #append(bytes: Readonly<Uint8Array>, onWritten?: (error: Error | null | undefined) => void): void {
    this.position += bytes.length;
    this.stream.write(bytes, onWritten);
  }
}

export interface SchemaText {
  readonly name: string;
  readonly encoding: string;
  readonly text: string;
}
