import { createHash } from "node:crypto";
import { DdsError } from "../base/errors.js";
import type { ReadFunction, TypeFunctions, WriteFunction } from "./define-type.js";
import { HEADER_SIZE, LITTLE_ENDIAN, XCDR1_IDS, XCDR2_IDS } from "./encapsulation.js";
import { fitsKeyHash, KEY_HASH_SIZE, KeyHolders } from "./key-holder.js";
import { isPlain } from "./layout.js";
import type { Encoding, InstanceKey, PayloadCodec, PayloadTarget } from "./payload-codec.js";
import { CdrReader } from "./reader.js";
import { withRosWstrings } from "./ros-wstrings.js";
import { withScratchTarget } from "./scratch-target.js";
import type { AggregateType } from "./type-model.js";
import { type CdrVariant, FAST_CDR, isRosTypeName, STANDARD_CDR, samplesDiffer, wstringFormOf } from "./variant.js";
import { VariantCodec } from "./variant-codec.js";
import { CdrWriter } from "./writer.js";

const ENCODINGS = ["XCDR1", "XCDR2"] as const;
const writeNoKey: WriteFunction = () => {};
const readNoKey: ReadFunction<unknown> = () => ({});
const isZero = (bytes: Buffer, start: number, end: number) => bytes.subarray(start, end).every((byte) => byte === 0);

const reader: CdrReader = new CdrReader();
/**
 * This is unset while in use, because a getter in a sample may serialize another sample. A writer that threw is
 * discarded, since its stacks are unbalanced.
 */
let idleWriter: CdrWriter | undefined;

/** Wraps generated functions in the payload's header and padding. */
export class GeneratedCodec<T, Key> implements PayloadCodec<T, Key> {
  readonly keyed: boolean;
  readonly functions: TypeFunctions<T, Key>;
  /** The functions for a whole sample, whereas `functions` also serve the types that hold this one. */
  readonly #outermost: TypeFunctions<T, Key>;
  readonly #model: AggregateType;
  readonly #name: string;
  /** ROS 2 leaves the header's count of padding at 0. A final type has no member that padding could be taken for. */
  readonly #omitsPaddingCount: boolean;
  readonly #xcdr1: number;
  readonly #xcdr2: number;
  readonly #write: WriteFunction;
  readonly #read: ReadFunction<T>;
  readonly #writeKey: WriteFunction;
  readonly #readKey: ReadFunction<Key>;
  readonly #instanceKey: (sample: T) => InstanceKey;
  #defaultEncoding: Encoding | undefined;
  #keyFitsHash: boolean | undefined;
  #differsInFastCdr: boolean | undefined;

  constructor(model: AggregateType, functions: TypeFunctions<T, Key>) {
    this.keyed = functions.writeKey !== undefined;
    this.functions = functions;
    this.#model = model;
    this.#name = model.name;
    this.#xcdr1 = XCDR1_IDS[model.extensibility];
    this.#xcdr2 = XCDR2_IDS[model.extensibility];
    this.#omitsPaddingCount = isRosTypeName(model.name) && model.extensibility === "final";
    const hasRosWstrings = isRosTypeName(model.name) && wstringFormOf(model) === "ROS 2";
    this.#outermost = hasRosWstrings ? withRosWstrings(functions) : functions;
    this.#write = this.#outermost.write;
    this.#read = this.#outermost.read;
    this.#writeKey = functions.writeKey ?? writeNoKey;
    this.#readKey = functions.readKey ?? (readNoKey as ReadFunction<Key>);
    this.#instanceKey =
      functions.instanceKey ?? (this.keyed ? (sample) => withScratchTarget(this.#keyAsText, sample) : () => 0);
  }

  get defaultEncoding(): Encoding {
    this.#defaultEncoding ??= isPlain(this.#model) ? "XCDR1" : "XCDR2";
    return this.#defaultEncoding;
  }

  #encode(target: PayloadTarget, write: WriteFunction, sample: unknown, encapsulation: number): void {
    const cdr = idleWriter ?? new CdrWriter();
    idleWriter = undefined;
    cdr.open(target, encapsulation);
    write(cdr, sample, this.#name);
    cdr.close(target);
    idleWriter = cdr;
  }

  writeSample(target: PayloadTarget, sample: unknown, encoding: Encoding): void {
    this.#encode(target, this.#write, sample, (encoding === "XCDR1" ? this.#xcdr1 : this.#xcdr2) | LITTLE_ENDIAN);
    if (this.#omitsPaddingCount) target.bytes[target.start + 3] = 0;
  }

  /**
   * Writes the key flat, as `dcps` participants exchange and store it. Under XCDR2 it still carries the type's own
   * encapsulation identifier, because Cyclone DDS 0.10 refuses any other.
   */
  writeKey(target: PayloadTarget, sample: unknown, encoding: Encoding): void {
    this.#encode(
      target,
      this.#writeKey,
      sample,
      (encoding === "XCDR1" ? XCDR1_IDS.final : this.#xcdr2) | LITTLE_ENDIAN,
    );
  }

  readSample(bytes: Buffer, start: number, end: number): T {
    if (this.#outermost !== this.functions) return this.#readEitherWstring(bytes, start, end);
    const sample = this.#read(this.#open(bytes, start, end));
    reader.close();
    return sample;
  }

  #open(bytes: Buffer, start: number, end: number): CdrReader {
    const id = reader.open(this.#name, bytes, start, end);
    if (id !== this.#xcdr1 && id !== this.#xcdr2) reader.refuseEncapsulation(id, this.#model.extensibility);
    return reader;
  }

  /**
   * The stores of release 0.1 hold samples of ROS 2's types with the standard's `wstring`. That form takes a quarter of
   * the bytes for the same count, so it is taken only where it fits the payload exactly, and ROS 2's does not.
   */
  #readEitherWstring(bytes: Buffer, start: number, end: number): T {
    for (const read of [this.#read, this.functions.read]) {
      try {
        const sample = read(this.#open(bytes, start, end));
        if (reader.close() < 4) return sample;
      } catch (error) {
        if (!(error instanceof DdsError)) throw error;
      }
    }
    const sample = this.#read(this.#open(bytes, start, end));
    reader.close();
    return sample;
  }

  readSampleWithoutArrays(bytes: Buffer, start: number, end: number): T {
    reader.skipsArrays = true;
    try {
      return this.readSample(bytes, start, end);
    } finally {
      reader.skipsArrays = false;
    }
  }

  inVariant(variant: CdrVariant): VariantCodec<T, Key> {
    return new VariantCodec(this.#model, this.#outermost, variant, this);
  }

  /**
   * The standard's reading comes first. Fast CDR's replaces it only if that one fits the payload exactly, and the
   * standard's fails or leaves bytes that no later version of the type can explain.
   */
  readAnySample(bytes: Buffer, start: number, end: number): T {
    this.#differsInFastCdr ??= ENCODINGS.some((encoding) => samplesDiffer(this.#model, FAST_CDR, encoding));
    if (!this.#differsInFastCdr) return this.readSample(bytes, start, end);
    const mayHaveGrown = this.#model.extensibility === "appendable";
    for (const variant of [STANDARD_CDR, FAST_CDR]) {
      const codec = this.inVariant(variant);
      try {
        const sample = codec.readSample(bytes, start, end);
        if (codec.spareBytes < 4 || (mayHaveGrown && variant === STANDARD_CDR)) return sample;
      } catch (error) {
        if (!(error instanceof DdsError)) throw error;
      }
    }
    return this.readSample(bytes, start, end);
  }

  /** Reads a flat key. Zeros may follow it, as they do in some stored keys. */
  readKey(bytes: Buffer, start: number, end: number): Key {
    const id = reader.open(this.#name, bytes, start, end);
    const isKnown = id === this.#xcdr1 || id === this.#xcdr2 || id === XCDR1_IDS.final || id === XCDR2_IDS.final;
    if (!isKnown) reader.refuseEncapsulation(id, this.#model.extensibility);
    const key = this.#readKey(reader);
    const spare = reader.close();
    if (spare >= 4 && !isZero(bytes, end - spare, end)) reader.fail("it is longer than the key members");
    return key;
  }

  instanceKey(sample: unknown): InstanceKey {
    return this.#instanceKey(sample as T);
  }

  readonly #keyAsText = (target: PayloadTarget, sample: unknown): string => {
    this.writeKey(target, sample, "XCDR2");
    return target.bytes.toString("latin1", target.start + HEADER_SIZE, target.end);
  };

  copyKey(sample: unknown): Key {
    return withScratchTarget(this.#copyKey, sample);
  }

  readonly #copyKey = (target: PayloadTarget, sample: unknown): Key => {
    this.writeKey(target, sample, "XCDR2");
    return this.readKey(target.bytes, target.start, target.end);
  };

  keyHash(sample: unknown): Uint8Array {
    const hash = new Uint8Array(KEY_HASH_SIZE);
    if (!this.keyed) return hash;
    this.#keyFitsHash ??= fitsKeyHash(new KeyHolders("flat").of(this.#model));
    withScratchTarget((target) => {
      this.#encode(target, this.#writeKey, sample, XCDR2_IDS.final);
      const padding = target.bytes[target.start + 3] as number;
      const key = target.bytes.subarray(target.start + HEADER_SIZE, target.end - padding);
      hash.set(this.#keyFitsHash ? key : createHash("md5").update(key).digest());
    }, undefined);
    return hash;
  }
}
