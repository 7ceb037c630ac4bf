import { createReadStream } from "node:fs";
import zlib from "node:zlib";
import { type DecompressHandlers, MCAP_MAGIC, McapStreamReader, type TypedMcapRecord } from "@mcap/core";
import { escapeControls } from "../../base/escape.js";
import { CommandFailure } from "../command-failure.js";
import { FORMAT_METADATA, FORMAT_VERSION } from "./format.js";

const MAGIC = Buffer.from(MCAP_MAGIC);
const READ_BYTES = 1024 * 1024;
/** A damaged length must not make the reader hold the rest of the file. */
const MAX_RECORD_BYTES = 512 * 1024 * 1024;

/** Node has this from 22.15 on. */
const { zstdDecompressSync } = zlib as {
  zstdDecompressSync?: (bytes: Uint8Array, options: { maxOutputLength: number }) => Buffer;
};

/** Reads an MCAP file from its start, so it needs neither the summary nor an index. */
export class McapInput {
  /** Whether the last reading that reached the end found no footer there. */
  isTruncated = false;
  #bytesRead = 0;
  #messageCount = 0;
  #reader: McapStreamReader | undefined;

  constructor(readonly path: string) {}

  /** The offset of the end of the record or chunk that was last given out. */
  get position(): number {
    return this.#bytesRead - (this.#reader?.bytesRemaining() ?? 0);
  }

  /** Each batch must be read to its end before the next is asked for. */
  async *batches(): AsyncGenerator<Iterable<TypedMcapRecord>> {
    const reader = new McapStreamReader({ decompressHandlers: this.#decompressHandlers() });
    this.#reader = reader;
    this.#bytesRead = 0;
    this.#messageCount = 0;
    let tail = Buffer.alloc(0);
    for await (const bytes of createReadStream(this.path, { highWaterMark: READ_BYTES }) as AsyncIterable<Buffer>) {
      if (this.#bytesRead === 0 && !MAGIC.equals(bytes.subarray(0, MAGIC.length)))
        throw this.failure("is not an MCAP file.");
      if (reader.done()) throw this.damaged("there are bytes after its end");
      if (reader.bytesRemaining() > MAX_RECORD_BYTES) throw this.damaged("a record is larger than 512 MiB");
      this.#bytesRead += bytes.length;
      tail = Buffer.concat([tail, bytes.subarray(-MAGIC.length)]).subarray(-MAGIC.length);
      reader.append(bytes);
      yield this.#recordsIn(reader);
    }
    if (this.#bytesRead === 0) throw this.failure("is empty.");
    // Only a finished file ends with the magic, so the reader was misled by a record's length.
    if (!reader.done() && this.#bytesRead > MAGIC.length && MAGIC.equals(tail))
      throw this.damaged(`the record at byte ${this.position} runs past the end of the file`);
    this.isTruncated = !reader.done();
  }

  failure(predicate: string): CommandFailure {
    return new CommandFailure(escapeControls(`${this.path} ${predicate}`));
  }

  damaged(cause: string): CommandFailure {
    return this.failure(`is damaged: ${cause.replace(/\.$/, "")}.`);
  }

  /** Runs code that parses a part of the file, and takes any error of that code for damage. */
  parsing<T>(parse: () => T): T {
    try {
      return parse();
    } catch (error) {
      throw error instanceof CommandFailure ? error : this.damaged((error as Error).message);
    }
  }

  *#recordsIn(reader: McapStreamReader): Generator<TypedMcapRecord> {
    const next = () => reader.nextRecord();
    for (let record = this.parsing(next); record; record = this.parsing(next)) {
      if (record.type === "Metadata" && record.name === FORMAT_METADATA) this.#checkVersion(record.metadata);
      if (record.type === "Message") this.#messageCount++;
      // The reader skips a record whose opcode it does not know, so a damaged opcode hides a whole chunk.
      if (record.type === "Statistics" && this.#messageCount < record.messageCount)
        throw this.damaged(`only ${this.#messageCount} of its ${record.messageCount} messages can be read`);
      yield record;
    }
  }

  #checkVersion(metadata: ReadonlyMap<string, string>): void {
    const version = metadata.get("format_version");
    if (version === String(FORMAT_VERSION)) return;
    throw this.failure(`has recording format ${version}, and this dcps reads format ${FORMAT_VERSION}. Upgrade dcps.`);
  }

  #decompressHandlers(): DecompressHandlers {
    const refuse = (name: string, remedy: string) => {
      throw this.failure(`is compressed with ${name}. ${remedy} a copy with mcap compress --compression none.`);
    };
    return {
      lz4: () => refuse("LZ4, which dcps does not read", "Make"),
      zstd: (bytes) =>
        zstdDecompressSync?.(bytes, { maxOutputLength: MAX_RECORD_BYTES }) ??
        refuse("Zstandard", "Use Node 22.15 or later, or make"),
    };
  }
}
