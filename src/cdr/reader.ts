import { isUtf8 } from "node:buffer";
import { defaultValue, defaultValueCount } from "./default-value.js";
import { type Choices, NO_BYTES } from "./encapsulation.js";
import { fixedSize, unpackFixed } from "./fixed.js";
import { fromFloat128 } from "./float128.js";
import { InputStream } from "./input-stream.js";
import { bitfieldType, holderSize, isBigInt } from "./layout.js";
import {
  arrays,
  type NumberArrayKind,
  SMALL_BYTES,
  scratchUint64,
  swapBytes,
  type TypedArray,
} from "./number-arrays.js";
import type { PayloadFormat } from "./payload-codec.js";
import { type AggregateType, allMembers, type BitsetType, type Member } from "./type-model.js";

/** A reusable array of character codes for each short length. At these lengths, decoding here is faster than Node. */
const SHORT_STRINGS = Array.from({ length: 25 }, (_, length) => Array.from({ length }, () => 0));

/** Set while a sample is read in place. No code of an application runs meanwhile. */
let makesViews = false;

/**
 * Like `format.readSample`, but long sequences of numbers are views of `bytes`. Those that are misaligned, or in the
 * other byte order, are still copied.
 * @internal
 */
export function readInPlace<T>(format: PayloadFormat<T, unknown>, bytes: Buffer, start: number, end: number): T {
  makesViews = true;
  try {
    return format.readSample(bytes, start, end);
  } finally {
    makesViews = false;
  }
}

/** For generated code: reads CDR, checking each length against the bytes left before it allocates. */
export class CdrReader extends InputStream {
  /** @internal Whether octet sequences and long arrays of numbers are passed over, and come out empty. */
  skipsArrays = false;

  int8(): number {
    return (this.uint8() << 24) >> 24;
  }

  int16(): number {
    return (this.uint16() << 16) >> 16;
  }

  int64(): bigint {
    return this.view.getBigInt64(this.take(8, this.wideAlignment), !this.bigEndian);
  }

  uint64(): bigint {
    return this.view.getBigUint64(this.take(8, this.wideAlignment), !this.bigEndian);
  }

  float32(): number {
    return this.view.getFloat32(this.take(4, 4), this.bigEndian === false);
  }

  float64(): number {
    return this.view.getFloat64(this.take(8, this.wideAlignment), this.bigEndian === false);
  }

  /** Reads the first of `count` adjacent floats, and checks that the others are there for `nextFloat32`. */
  firstFloat32(count: number): number {
    return this.view.getFloat32(this.take(count * 4, 4), this.bigEndian === false);
  }

  /** `left` counts the floats from this one to the last. */
  nextFloat32(left: number): number {
    return (this.cachedView as DataView).getFloat32(this.position - left * 4, this.bigEndian === false);
  }

  firstFloat64(count: number): number {
    return this.view.getFloat64(this.take(count * 8, this.wideAlignment), this.bigEndian === false);
  }

  nextFloat64(left: number): number {
    return (this.cachedView as DataView).getFloat64(this.position - left * 8, this.bigEndian === false);
  }

  float128(): number {
    this.takeScratch(16, 1);
    return fromFloat128(((scratchUint64[1] as bigint) << 64n) | (scratchUint64[0] as bigint));
  }

  fixed(digits: number, scale: number): string {
    const hex = this.bytes.toString("hex", this.take(fixedSize(digits), 1), this.position);
    return unpackFixed(hex, digits, scale) ?? this.fail("a fixed-point number has a bad digit or sign");
  }

  char(): string {
    return String.fromCharCode(this.uint8());
  }

  wchar(): string {
    const code = this.variant.hasFourByteWchar ? this.uint32() : this.uint16();
    if (code > 0xffff) this.fail("a wide character is beyond U+FFFF");
    return String.fromCharCode(code);
  }

  private checkBound(length: number, bound: number): void {
    if (bound !== 0 && length > bound) this.exceed(length, bound);
  }

  // Error messages are built in methods of their own, so that the checks stay small enough for V8 to inline.
  private exceed(length: number, bound: number): void {
    this.constructionError ??= `a length of ${length} exceeds the bound of ${bound}`;
  }

  /** In this method and the others, a `bound` of 0 means unbounded. */
  string(bound: number): string {
    const size = this.uint32();
    // Some vendors write an empty string without its terminator.
    if (size === 0) return "";
    const at = this.take(size, 1);
    const length = size - 1;
    const { bytes } = this;
    if (bytes[at + length] !== 0) this.fail("a string does not end with NUL");
    this.checkBound(length, bound);
    if (length >= SHORT_STRINGS.length) return this.utf8(at, at + length);
    const codes = SHORT_STRINGS[length] as number[];
    const { view } = this;
    // The top bit of each byte stays clear only for codes from 1 to 0x7f.
    let seen = 0;
    let index = 0;
    for (; index + 3 < length; index += 4) {
      const four = view.getInt32(at + index, true);
      seen |= four | (four - 0x01010101);
      codes[index] = four & 0xff;
      codes[index + 1] = (four >> 8) & 0xff;
      codes[index + 2] = (four >> 16) & 0xff;
      codes[index + 3] = four >> 24;
    }
    for (; index < length; index++) {
      const code = view.getUint8(at + index);
      seen |= code | (code - 1);
      codes[index] = code;
    }
    return (seen & 0x80808080) === 0 ? String.fromCharCode.apply(null, codes) : this.utf8(at, at + length);
  }

  private utf8(start: number, end: number): string {
    const text = this.bytes.toString("utf8", start, end);
    if (text.includes("\0")) this.fail("a string holds a NUL");
    if (text.includes("\ufffd") && !isUtf8(this.bytes.subarray(start, end))) this.fail("a string is not UTF-8");
    return text;
  }

  wstring(bound: number): string {
    if (this.hasRosWstrings || this.variant.hasFourByteWchar) return this.utf32(bound);
    const size = this.uint32() * (this.variant.countsWideCharacters ? 2 : 1);
    if (size % 2 !== 0) this.fail("a wide string has an odd number of bytes");
    const units = this.bytes.subarray(this.take(size, 1), this.position);
    this.checkBound(size / 2, bound);
    return (this.bigEndian ? Buffer.from(units).swap16() : units).toString("utf16le");
  }

  private utf32(bound: number): string {
    let text = "";
    for (let left = this.count(0, 4); left > 0; left--) {
      const code = this.uint32();
      if (code > 0x10ffff) this.fail("a wide string is not Unicode");
      text += String.fromCodePoint(code);
    }
    this.checkBound(text.length, bound);
    return text;
  }

  private unsigned(size: number): number {
    return size === 4 ? this.uint32() : size === 2 ? this.uint16() : this.uint8();
  }

  enum<T extends number>(size: number, values: Choices<number>): T {
    const unsigned = this.unsigned(size);
    if (values.set.has(unsigned)) return unsigned as T;
    const signed = (unsigned << (32 - size * 8)) >> (32 - size * 8);
    if (!values.set.has(signed)) this.constructionError ??= `${signed} is not a value of its enum`;
    return signed as T;
  }

  /** Flags that this version of the type lacks are cleared. */
  bitmask(size: number, flags: number): number {
    return (this.unsigned(size) & flags) >>> 0;
  }

  bitmask64(flags: bigint): bigint {
    return this.uint64() & flags;
  }

  bitset<T>(type: BitsetType): T {
    const bits = type.bits > 32 ? this.uint64() : BigInt(this.unsigned(holderSize(type.bits)));
    const entries = type.fields.map((field) => {
      const shifted = bits >> BigInt(field.position);
      const value = field.holder.startsWith("int")
        ? BigInt.asIntN(field.bits, shifted)
        : BigInt.asUintN(field.bits, shifted);
      if (field.holder === "boolean") return [field.name, value !== 0n];
      return [field.name, isBigInt(bitfieldType(field)) ? value : Number(value)];
    });
    return Object.fromEntries(entries);
  }

  within<T extends number | bigint>(value: T, min: number | bigint, max: number | bigint): T {
    if (!(value >= min && value <= max))
      this.constructionError ??= `${value} is outside the range from ${min} to ${max}`;
    return value;
  }

  /** Reads the length of a sequence or map whose elements take at least `elementSize` bytes each. */
  count(bound: number, elementSize: number): number {
    const count = this.uint32();
    const left = this.limit - this.position;
    if (count * elementSize > left || count > this.valuesLeft + left) this.failCount(count, left);
    this.checkBound(count, bound);
    return count;
  }

  private failCount(count: number, left: number): never {
    this.fail(`${count} elements cannot fit in the ${left} bytes left`);
  }

  map<K, V>(): Map<K, V> {
    return new Map();
  }

  /** A sequence of octets. */
  octets(bound: number): Uint8Array {
    const length = this.count(bound, 1);
    const at = this.take(length, 1);
    const { bytes } = this;
    if (this.skipsArrays === true) return NO_BYTES;
    if (length > SMALL_BYTES) return makesViews ? this.viewAt(at, length) : this.copyAt(at, length);
    const copy = new Uint8Array(length);
    for (let index = 0; index < length; index++) copy[index] = bytes[at + index] as number;
    return copy;
  }

  /** Reads a sequence of floats. Like `octets` and `doubles`, this is a fast path for `numberSequence`. */
  floats(bound: number): Float32Array {
    const length = this.count(bound, 4);
    if (length * 4 > SMALL_BYTES || this.bigEndian === true)
      return this.numberArray(arrays.float32, length, makesViews);
    const items = new Float32Array(length);
    let at = this.take(length * 4, 4);
    const { view } = this;
    let index = 0;
    // The loop is unrolled, because V8 checks both arrays again in every iteration.
    for (; index + 3 < length; index += 4, at += 16) {
      items[index] = view.getFloat32(at, true);
      items[index + 1] = view.getFloat32(at + 4, true);
      items[index + 2] = view.getFloat32(at + 8, true);
      items[index + 3] = view.getFloat32(at + 12, true);
    }
    for (; index < length; index++, at += 4) items[index] = view.getFloat32(at, true);
    return items;
  }

  doubles(bound: number): Float64Array {
    const length = this.count(bound, 8);
    if (length * 8 > SMALL_BYTES) return this.numberArray(arrays.float64, length, makesViews);
    const items = new Float64Array(length);
    for (let index = 0; index < length; index++) items[index] = this.float64();
    return items;
  }

  numberSequence<T extends TypedArray>(kind: NumberArrayKind<T>, bound: number): T {
    return this.numberArray(kind, this.count(bound, kind.size), makesViews);
  }

  numberArray<T extends TypedArray>({ size, Class, scratch }: NumberArrayKind<T>, length: number, mayView = false): T {
    if (length * size <= SMALL_BYTES) {
      if (length > 0) this.takeScratch(size, length);
      return new Class(scratch[length] as T);
    }
    const at = this.take(length * size, Math.min(size, this.wideAlignment));
    if (this.skipsArrays === true) return scratch[0] as T;
    const { bytes } = this;
    if (mayView && !this.bigEndian && (bytes.byteOffset + at) % size === 0) {
      return new Class(bytes.buffer as ArrayBuffer, bytes.byteOffset + at, length);
    }
    const copy = this.copyAt(at, length * size);
    if (this.bigEndian) swapBytes(copy, 0, size, length);
    return new Class(copy.buffer, 0, length);
  }

  /** Checks each element of a typed array against the range of its typedef. */
  allWithin<T extends TypedArray>(items: T, min: number | bigint, max: number | bigint): T {
    for (let index = 0; index < items.length; index++) this.within(items[index] as number | bigint, min, max);
    return items;
  }

  /** The default value of the member at `index`, which the payload does not hold. */
  absent<T>(type: AggregateType, index: number): T {
    const member = (type.kind === "struct" ? allMembers(type) : type.members)[index] as Member;
    this.countValues(defaultValueCount(member.type));
    return defaultValue(member.type, member) as T;
  }

  /** Refuses a payload that lacks a key member or a discriminator, since no default can replace either. */
  missing(name: string): never {
    this.fail(`it lacks ${JSON.stringify(name)}`);
  }

  /** Starts a member with `@try_construct(USE_DEFAULT)`; the result goes to `orDefault`. */
  attempt(): string | undefined {
    // Arrays must be read from here on: one element out of range turns the member into its default, and a content
    // filter has to see that.
    this.skipsArrays = false;
    const earlier = this.constructionError;
    this.constructionError = undefined;
    return earlier;
  }

  /** Ends a member with `@try_construct(USE_DEFAULT)`. Returns `value`, or the default if the value did not fit. */
  orDefault<T>(earlier: string | undefined, value: T, type: AggregateType, index: number): T {
    const fits = this.constructionError === undefined;
    this.constructionError = earlier;
    return fits ? value : this.absent(type, index);
  }

  /** `@try_construct(TRIM)`: cuts a sequence or map, or a string between two characters, to its bound. */
  trim<T>(value: T, bound: number, kind: "string" | "wstring" | "sequence" | "map"): T {
    if (value instanceof Map) return new Map([...value].slice(0, bound)) as T;
    if (typeof value !== "string") return (value as unknown[]).slice(0, bound) as T;
    if (kind === "wstring")
      return value.slice(0, (value.codePointAt(bound - 1) ?? 0) > 0xffff ? bound - 1 : bound) as T;
    const room = new Uint8Array(Math.min(bound, Buffer.byteLength(value)));
    return value.slice(0, new TextEncoder().encodeInto(value, room).read) as T;
  }
}
