import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";
import { describePath, describeValue, type Label } from "./describe.js";
import type { Choices } from "./encapsulation.js";
import { fixedSize, packFixed } from "./fixed.js";
import { toFloat128 } from "./float128.js";
import { scratchUint64 } from "./number-arrays.js";
import { OutputStream } from "./output-stream.js";

/** Up to this length, encoding a string here is faster than a call into Node. */
const SHORT_STRING = 48;
const LONE_SURROGATE = /\p{Surrogate}/u;

/** Checks and writes single values. Each method takes the value's label, to name it if it does not fit. */
export class ScalarWriter extends OutputStream {
  /** The labels of the values being written, outermost first, up to `depth`. */
  protected readonly path: Label[] = [];
  protected depth = 0;

  protected fail(label: Label, problem: string): never {
    const path = describePath([...this.path.slice(0, this.depth), label]);
    throw new DdsError(RETCODE_BAD_PARAMETER, `${path} ${problem}`);
  }

  protected refuse(value: unknown, label: Label, expected: string): never {
    this.fail(label, `is ${value === undefined ? "missing" : describeValue(value)}, but must be ${expected}.`);
  }

  private integer(value: unknown, min: number, max: number, label: Label): number {
    if (typeof value === "number" && value >= min && value <= max && Math.floor(value) === value) return value;
    return this.refuseInteger(value, min, max, label);
  }

  private refuseInteger(value: unknown, min: number, max: number, label: Label): never {
    this.refuse(value, label, `an integer from ${min} to ${max}`);
  }

  boolean(value: unknown, label: Label): void {
    if (typeof value !== "boolean") this.refuse(value, label, "true or false");
    this.put8(value ? 1 : 0);
  }

  int8(value: unknown, label: Label): void {
    this.put8(this.integer(value, -0x80, 0x7f, label));
  }

  uint8(value: unknown, label: Label): void {
    this.put8(this.integer(value, 0, 0xff, label));
  }

  int16(value: unknown, label: Label): void {
    this.put16(this.integer(value, -0x8000, 0x7fff, label));
  }

  uint16(value: unknown, label: Label): void {
    this.put16(this.integer(value, 0, 0xffff, label));
  }

  int32(value: unknown, label: Label): void {
    if (typeof value !== "number" || (value | 0) !== value) this.refuseInteger(value, -0x80000000, 0x7fffffff, label);
    this.put32(value);
  }

  uint32(value: unknown, label: Label): void {
    if (typeof value !== "number" || value >>> 0 !== value) this.refuseInteger(value, 0, 0xffffffff, label);
    this.put32(value);
  }

  int64(value: unknown, label: Label): void {
    if (typeof value !== "bigint" || BigInt.asIntN(64, value) !== value) {
      this.refuse(value, label, "a bigint from -(2n ** 63n) to 2n ** 63n - 1n");
    }
    const at = this.reserve(8, this.wideAlignment);
    this.view.setBigInt64(at, value, this.littleEndian);
  }

  uint64(value: unknown, label: Label): void {
    if (typeof value !== "bigint" || BigInt.asUintN(64, value) !== value) {
      this.refuse(value, label, "a bigint from 0n to 2n ** 64n - 1n");
    }
    const at = this.reserve(8, this.wideAlignment);
    this.view.setBigUint64(at, value, this.littleEndian);
  }

  float32(value: unknown, label: Label): void {
    this.firstFloat32(value, 1, label);
  }

  /** Writes the first of `count` adjacent floats, and makes room for `nextFloat32` to write the others. */
  firstFloat32(value: unknown, count: number, label: Label): void {
    this.reserve(count * 4, 4);
    this.nextFloat32(value, count, label);
  }

  /** `left` counts the floats from this one to the last. */
  nextFloat32(value: unknown, left: number, label: Label): void {
    if (typeof value !== "number" || (!Number.isFinite(Math.fround(value)) && Number.isFinite(value))) {
      this.refuse(value, label, "a number in the range of a 32-bit float");
    }
    this.view.setFloat32(this.position - left * 4, value, this.littleEndian === true);
  }

  float64(value: unknown, label: Label): void {
    this.firstFloat64(value, 1, label);
  }

  firstFloat64(value: unknown, count: number, label: Label): void {
    this.reserve(count * 8, this.wideAlignment);
    this.nextFloat64(value, count, label);
  }

  nextFloat64(value: unknown, left: number, label: Label): void {
    if (typeof value !== "number") this.refuse(value, label, "a number");
    this.view.setFloat64(this.position - left * 8, value, this.littleEndian === true);
  }

  float128(value: unknown, label: Label): void {
    if (typeof value !== "number") this.refuse(value, label, "a number");
    const bits = toFloat128(value);
    scratchUint64[0] = bits;
    scratchUint64[1] = bits >> 64n;
    this.putScratch(16, 1);
  }

  fixed(value: unknown, digits: number, scale: number, label: Label): void {
    const packed = typeof value === "string" ? packFixed(value, digits, scale) : undefined;
    if (packed === undefined) {
      this.refuse(
        value,
        label,
        `a decimal string with at most ${digits - scale} digits before the point and ${scale} after`,
      );
    }
    const at = this.reserve(fixedSize(digits), 1);
    this.bytes.write(packed, at, "hex");
  }

  char(value: unknown, label: Label): void {
    if (typeof value !== "string" || value.length !== 1 || value.charCodeAt(0) > 0xff) {
      this.refuse(value, label, "one character up to U+00FF");
    }
    this.put8(value.charCodeAt(0));
  }

  wchar(value: unknown, label: Label): void {
    if (typeof value !== "string" || value.length !== 1) this.refuse(value, label, "one character up to U+FFFF");
    this.putSized(value.charCodeAt(0), this.variant.hasFourByteWchar ? 4 : 2);
  }

  /** In this method and the others, a `bound` of 0 means unbounded. */
  string(value: unknown, bound: number, label: Label): void {
    if (typeof value !== "string") this.refuse(value, label, "a string");
    if (value.length <= SHORT_STRING && (bound === 0 || value.length <= bound) && this.putAscii(value)) return;
    this.putUtf8(value, bound, label);
  }

  private putUtf8(value: string, bound: number, label: Label): void {
    const length = Buffer.byteLength(value);
    if (bound !== 0 && length > bound) this.refuse(value, label, `at most ${bound} bytes of UTF-8, not ${length}`);
    if (value.includes("\0")) this.refuse(value, label, "free of NUL characters, which end a string in CDR");
    if (length !== value.length && LONE_SURROGATE.test(value)) this.refuse(value, label, "well-formed Unicode");
    this.put32(length + 1);
    const at = this.reserve(length + 1, 1);
    this.bytes.write(value, at, length);
    this.bytes[at + length] = 0;
  }

  /**
   * The fast path for ASCII. Returns false, having written only padding, if the string has NUL or any other character.
   */
  private putAscii(value: string): boolean {
    const { length } = value;
    const at = this.reserve(length + 5, 4);
    const { view } = this;
    // Bit 7 and above stay clear only for codes from 1 to 0x7f.
    let seen = 0;
    let index = 0;
    for (; index + 3 < length; index += 4) {
      const a = value.charCodeAt(index);
      const b = value.charCodeAt(index + 1);
      const c = value.charCodeAt(index + 2);
      const d = value.charCodeAt(index + 3);
      seen |= a | (a - 1) | b | (b - 1) | c | (c - 1) | d | (d - 1);
      view.setInt32(at + 4 + index, a | (b << 8) | (c << 16) | (d << 24), true);
    }
    for (; index < length; index++) {
      const code = value.charCodeAt(index);
      seen |= code | (code - 1);
      view.setUint8(at + 4 + index, code);
    }
    if (seen >> 7 !== 0) {
      this.position = at;
      return false;
    }
    view.setUint8(at + 4 + length, 0);
    this.set32(at, length + 1);
    return true;
  }

  wstring(value: unknown, bound: number, label: Label): void {
    if (typeof value !== "string") this.refuse(value, label, "a string");
    if (bound !== 0 && value.length > bound) this.refuse(value, label, `at most ${bound} UTF-16 code units`);
    if (this.hasRosWstrings || this.variant.hasFourByteWchar) {
      const characters = this.hasRosWstrings ? value.split("") : [...value];
      this.put32(characters.length);
      for (const character of characters) this.put32(character.codePointAt(0) as number);
      return;
    }
    this.put32(this.variant.countsWideCharacters ? value.length : value.length * 2);
    const at = this.reserve(value.length * 2, 1);
    this.bytes.write(value, at, "utf16le");
    if (!this.littleEndian) this.bytes.subarray(at, this.position).swap16();
  }

  enum(value: unknown, size: number, values: Choices<number>, label: Label): void {
    if (!values.set.has(value)) {
      const listed = values.list.slice(0, 16).join(", ") + (values.list.length > 16 ? ", ..." : "");
      this.refuse(value, label, `a value of its enum (${listed})`);
    }
    this.putSized(value as number, size);
  }

  /** `flags` has a bit set for each declared flag. */
  bitmask(value: unknown, size: number, flags: number, label: Label): void {
    if (typeof value !== "number" || (value & flags) >>> 0 !== value) {
      this.refuse(value, label, `an unsigned combination of its bitmask's flags (0x${flags.toString(16)})`);
    }
    this.putSized(value, size);
  }

  bitmask64(value: unknown, flags: bigint, label: Label): void {
    if (typeof value !== "bigint" || (value & flags) !== value) {
      this.refuse(value, label, `a bigint that combines its bitmask's flags (0x${flags.toString(16)}n)`);
    }
    this.uint64(value, label);
  }

  /** Gives `value` back, unless it is a number outside `@range`, `@min` or `@max`. */
  within(value: unknown, min: number | bigint, max: number | bigint, label: Label): unknown {
    if ((typeof value === "number" || typeof value === "bigint") && !(value >= min && value <= max)) {
      this.refuse(value, label, `from ${min} to ${max}`);
    }
    return value;
  }
}
