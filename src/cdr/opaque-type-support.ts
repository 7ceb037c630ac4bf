import { createTypeSupport } from "./create-type-support.js";
import { KEY_HASH_SIZE } from "./key-holder.js";
import { sampleTooLarge } from "./output-stream.js";
import type { PayloadCodec, PayloadTarget } from "./payload-codec.js";
import type { NoKey, TypeSupport } from "./type-support.js";

function writePayload(target: PayloadTarget, payload: Uint8Array): void {
  if (payload.length > target.maxBytes) throw sampleTooLarge(payload.length, target.maxBytes);
  if (target.start + payload.length > target.bytes.length) {
    target.bytes = Buffer.allocUnsafeSlow(payload.length);
    target.start = 0;
  }
  target.bytes.set(payload, target.start);
  target.end = target.start + payload.length;
}

const CODEC: PayloadCodec<Uint8Array, NoKey> = {
  keyed: false,
  matchesByName: true,
  defaultEncoding: "XCDR1",
  writeSample: writePayload,
  readSample: (bytes, start, end) => Uint8Array.prototype.slice.call(bytes, start, end),
  writeKey: (target) => writePayload(target, Uint8Array.of(0, 1, 0, 0)),
  readKey: () => ({}),
  instanceKey: () => 0,
  copyKey: () => ({}),
  keyHash: () => new Uint8Array(KEY_HASH_SIZE),
};

/**
 * A type whose samples are whole payloads, with their encapsulation header and padding. It is for a topic on
 * which the layout depends on the peer. Its endpoints announce no type, and so match by the type's name alone.
 * It has one instance. `keyed` only marks its endpoints, since some products match none that differ in that.
 */
export function opaqueTypeSupport(name: string, keyed = false): TypeSupport<Uint8Array, NoKey> {
  return createTypeSupport({ kind: "struct", name, extensibility: "final", members: [] }, { ...CODEC, keyed });
}
