import type { Encoding, InstanceKey } from "./encoding.js";
import type { CdrVariant } from "./variant.js";

export type { Encoding, InstanceKey };

/** The buffer into which a payload is serialized. Afterwards, `start` and `end` give the payload's place in it. */
export interface PayloadTarget {
  /** Replaced by a new buffer, with `start` moved to match, if the payload does not fit. */
  bytes: Buffer;
  start: number;
  /** Set by the codec. `end - start` is a multiple of 4. */
  end: number;
  /** A larger payload is refused with OUT_OF_RESOURCES, before memory is taken for it. */
  readonly maxBytes: number;
}

/** Writes and reads payloads. Each has an encapsulation header, a body and padding. Every failure is a `DdsError`. */
export interface PayloadFormat<T, Key> {
  /** Checks every value. Bytes before `target.start` are never touched. */
  writeSample(target: PayloadTarget, sample: unknown, encoding: Encoding): void;
  /** Writes the payload of a dispose or unregister, which holds only the key members. `sample` needs no others. */
  writeKey(target: PayloadTarget, sample: unknown, encoding: Encoding): void;
  /** Each typed array in the sample has a buffer of its own, of exactly its length. */
  readSample(bytes: Buffer, start: number, end: number): T;
  /** A faster `readSample` for content filters, in whose result sequences and arrays of numbers may be empty. */
  readSampleWithoutArrays?(bytes: Buffer, start: number, end: number): T;
  readKey(bytes: Buffer, start: number, end: number): Key;
}

/** The serialization that a DataWriter or DataReader needs of its type. It allocates nothing but the sample itself. */
export interface PayloadCodec<T, Key> extends PayloadFormat<T, Key> {
  readonly keyed: boolean;
  /** XCDR1 for a type that is final throughout with no optional member, else XCDR2. */
  readonly defaultEncoding: Encoding;
  /** Set if the payloads have more than one layout. No type is then announced, so peers match the type by its name. */
  readonly matchesByName?: boolean;
  /** The same payloads as another product has them. Only a generated codec has this. */
  inVariant?(variant: CdrVariant): PayloadFormat<T, Key>;
  /** Like `readSample`, for a payload from a product that is not known. Only a generated codec has this. */
  readAnySample?(bytes: Buffer, start: number, end: number): T;
  /**
   * Identifies the instance. It checks nothing, so the sample or key must have just been written or read. For a type
   * with no key, the result is a constant.
   */
  instanceKey(sample: unknown): InstanceKey;
  /** A checked, deep copy of the key members. */
  copyKey(sample: unknown): Key;
  /** Computes the key hash (XTypes 1.3 §7.6.8). `sample` needs only the key members. */
  keyHash(sample: unknown): Uint8Array;
}
