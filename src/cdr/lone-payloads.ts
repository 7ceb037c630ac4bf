import { markAsUntransferable } from "node:worker_threads";
import type { Encoding, PayloadCodec, PayloadTarget } from "./payload-codec.js";
import { MAX_PAYLOAD_BYTES } from "./scratch-target.js";

// An ArrayBuffer costs more to make than a small sample does to serialize. So, as with Node's Buffers, payloads that
// `serialize` gives share a pool, and those that `deserialize` takes are read from one buffer that is kept.
const POOL_BYTES = 32 * 1024;
const SMALL_PAYLOAD = 2048;
const inbox = Buffer.allocUnsafeSlow(SMALL_PAYLOAD);

class Pool implements PayloadTarget {
  readonly memory = new ArrayBuffer(POOL_BYTES);
  readonly whole = Buffer.from(this.memory);
  bytes: Buffer = this.whole;
  start = 0;
  end = 0;
  readonly maxBytes = MAX_PAYLOAD_BYTES;
  /** A getter in the sample may serialize another. */
  busy = false;

  constructor() {
    markAsUntransferable(this.memory);
  }
}

let shared = new Pool();

export function serializeAlone<T, Key>(codec: PayloadCodec<T, Key>, sample: unknown, encoding: Encoding): Uint8Array {
  if (shared.busy || shared.start > POOL_BYTES - SMALL_PAYLOAD) shared = new Pool();
  const pool = shared;
  pool.busy = true;
  codec.writeSample(pool, sample, encoding);
  const { bytes, start, end } = pool;
  if (bytes !== pool.whole) {
    shared = new Pool();
    return new Uint8Array(bytes.subarray(start, end));
  }
  pool.busy = false;
  pool.start = (end + 7) & ~7;
  return new Uint8Array(pool.memory, start, end - start);
}

export function deserializeAlone<T, Key>(codec: PayloadCodec<T, Key>, bytes: Uint8Array): T {
  const { length } = bytes;
  if (length > SMALL_PAYLOAD)
    return codec.readSample(Buffer.from(bytes.buffer, bytes.byteOffset, length), 0, length, false);
  inbox.set(bytes);
  return codec.readSample(inbox, 0, length, false);
}
