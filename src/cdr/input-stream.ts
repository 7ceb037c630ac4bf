import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";
import {
  EMHEADER_MUST_UNDERSTAND,
  HEADER_SIZE,
  LENGTH_FOLLOWS,
  MAX_KEPT_BYTES,
  MEMBER_ID_MASK,
  NO_BYTES,
  PID_EXTENDED,
  PID_IGNORE,
  PID_LAST_SHORT,
  PID_LIST_END,
  PID_MASK,
  PID_MUST_UNDERSTAND,
  PID_VENDOR,
  viewOf,
  XCDR1_IDS,
  XCDR2_IDS,
} from "./encapsulation.js";
import { MAX_DEPTH } from "./layout.js";
import { scratchBytes, swapBytes } from "./number-arrays.js";
import type { Extensibility } from "./type-model.js";
import { STANDARD_CDR } from "./variant.js";

/**
 * Empty structs and default values take memory but no bytes. To bound what a small payload can allocate, it may produce
 * `FREE_VALUES` of them, and `VALUES_PER_BYTE` more for each of its bytes.
 */
const FREE_VALUES = 1 << 20;
const VALUES_PER_BYTE = 8;
const NO_MEMBER = -1;
const TOO_MANY = "it describes far more values than it has bytes";
const TOO_DEEP = `it is nested more than ${MAX_DEPTH} deep`;

/**
 * Reads the framing of one Extended CDR payload (XTypes 1.3 §7.4): bounds, alignment, byte order and headers.
 *
 * One stream is reused for many payloads: `open`, then reads, then `close`. In between:
 * - `position` never passes `limit`, the end of the innermost value whose length is known.
 * - A DHEADER or a member header pushes the enclosing limit onto `outer`. The matching `end...` call skips whatever was
 *   left unread, and pops it.
 * - Alignment counts from `origin`. XCDR1 moves it to the start of each parameter, and XCDR2 never moves it.
 *
 * Malformed bytes throw at once. A value that is well formed but does not fit the reader's type only sets
 * `constructionError`, because an enclosing `@try_construct` may still recover. If none does, `close` throws.
 */
export class InputStream {
  /** The id of the member that `nextMember` found. */
  memberId = 0;
  /** @internal */
  variant = STANDARD_CDR;
  /** @internal */
  hasRosWstrings = false;
  /** @internal */
  protected bytes = NO_BYTES;
  /** A view of `bytes`. It is created on first use, and kept for later payloads in the same buffer. */
  protected cachedView: DataView | undefined;
  /** The alignment of numbers of 8 bytes or more. */
  protected wideAlignment = 8;
  protected position = 0;
  /** The end of the innermost value whose length is known. */
  protected limit = 0;
  /** Hot paths compare this with `true` or `false`. `OutputStream.littleEndian` explains why. */
  protected bigEndian = false;
  /** How many more structs, collections and default values this payload may produce. */
  protected valuesLeft = 0;
  /** Why a value that was read does not fit the reader's version of the type (XTypes 1.3 §7.2.2.7). */
  protected constructionError: string | undefined;
  private memory: ArrayBufferLike | undefined;
  private memoryOffset = 0;
  private typeName = "";
  private start = 0;
  private origin = 0;
  private xcdr2 = false;
  private depth = 0;
  private mustUnderstand = false;
  /** The limits, and under XCDR1 the origins, of the enclosing values. */
  private outer: number[] = [];

  /** @internal Gives the encapsulation identifier, without its byte order. */
  open(typeName: string, bytes: Buffer, start: number, end: number): number {
    this.typeName = typeName;
    if (bytes !== this.bytes) this.use(bytes);
    this.start = this.position = start;
    this.limit = end;
    this.depth = 0;
    this.constructionError = undefined;
    if (this.outer.length > 0) this.outer = [];
    if (start + HEADER_SIZE > end) this.failShort(HEADER_SIZE);
    this.origin = this.position = start + HEADER_SIZE;
    const id = ((bytes[start] as number) << 8) | (bytes[start + 1] as number);
    this.limit = end - ((bytes[start + 3] as number) & 3);
    this.bigEndian = (id & 1) === 0;
    this.xcdr2 = id >= XCDR2_IDS.final;
    this.wideAlignment = this.xcdr2 ? 4 : 8;
    this.valuesLeft = Math.min(FREE_VALUES + (end - start) * VALUES_PER_BYTE, 0x3fffffff);
    if (this.limit < this.position) this.fail("it has more padding than bytes");
    return id & ~1;
  }

  /** @internal Opens XCDR2 that has no encapsulation header, such as a type object. */
  protected openXcdr2Body(bytes: Buffer, isLittleEndian: boolean): void {
    this.use(bytes);
    this.start = this.origin = this.position = 0;
    this.limit = bytes.length;
    this.bigEndian = !isLittleEndian;
    this.xcdr2 = true;
    this.wideAlignment = 4;
  }

  /** @internal Gives the number of bytes left unread. */
  close(): number {
    if (this.constructionError !== undefined) this.fail(this.constructionError);
    if (this.bytes.length > MAX_KEPT_BYTES) this.use(NO_BYTES);
    return this.limit - this.position;
  }

  private use(bytes: Buffer): void {
    this.bytes = bytes;
    this.cachedView = this.memory = undefined;
  }

  protected get view(): DataView {
    return this.cachedView ?? this.makeView();
  }

  /**
   * Copies bytes into a buffer of their own. The source's `buffer` and offset are cached, as each costs a call in V8.
   */
  protected copyAt(at: number, length: number): Uint8Array<ArrayBuffer> {
    // Unlike `slice`, the constructor does not fill the new buffer with zeros first.
    return new Uint8Array(this.viewAt(at, length));
  }

  protected viewAt(at: number, length: number): Uint8Array {
    if (this.memory === undefined) {
      this.memory = this.bytes.buffer;
      this.memoryOffset = this.bytes.byteOffset;
    }
    return new Uint8Array(this.memory, this.memoryOffset + at, length);
  }

  private makeView(): DataView {
    this.cachedView = viewOf(this.bytes);
    return this.cachedView;
  }

  /** @internal */
  fail(problem: string): never {
    this.use(NO_BYTES);
    throw new DdsError(
      RETCODE_BAD_PARAMETER,
      `The payload is not a valid ${this.typeName}: ${problem} (at byte ${this.position - this.start}). ` +
        "Check that both sides use the same IDL.",
    );
  }

  /** @internal Fails because `id` is not an encapsulation that a type of this extensibility has. */
  refuseEncapsulation(id: number, extensibility: Extensibility): never {
    const kinds = (["final", "appendable", "mutable"] as const).filter(
      (kind) => XCDR1_IDS[kind] === id || XCDR2_IDS[kind] === id,
    );
    if (kinds.length === 0) this.fail(`its encapsulation, 0x${id.toString(16)}, is neither XCDR1 nor XCDR2`);
    this.fail(`the writer's extensibility is ${kinds.join(" or ")}, and the reader's is ${extensibility}`);
  }

  /** Skips to `alignment` and gives the offset of the next `size` bytes. */
  protected take(size: number, alignment: number): number {
    const at = this.position + ((this.origin - this.position) & (alignment - 1));
    if (at + size > this.limit) this.failShort(size);
    this.position = at + size;
    return at;
  }

  private failShort(size: number): never {
    this.fail(`${size} bytes are needed and ${Math.max(0, this.limit - this.position)} are left`);
  }

  /** Moves `count` numbers of `size` bytes to the scratch bytes. */
  protected takeScratch(size: number, count: number): void {
    const length = size * count;
    const at = this.take(length, Math.min(size, this.wideAlignment));
    const { bytes } = this;
    for (let index = 0; index < length; index++) scratchBytes[index] = bytes[at + index] as number;
    if (this.bigEndian) swapBytes(scratchBytes, 0, size, count);
  }

  uint8(): number {
    return this.bytes[this.take(1, 1)] as number;
  }

  uint16(): number {
    const at = this.take(2, 2);
    const first = this.bytes[at] as number;
    const second = this.bytes[at + 1] as number;
    return this.bigEndian ? (first << 8) | second : first | (second << 8);
  }

  int32(): number {
    return this.uint32() | 0;
  }

  uint32(): number {
    const at = this.take(4, 4);
    const view = this.cachedView;
    return view === undefined ? this.uint32At(at) : view.getUint32(at, this.bigEndian === false);
  }

  /** Reads without a DataView, so that a payload of only integers and octets never has to create one. */
  private uint32At(at: number): number {
    const { bytes } = this;
    if (this.bigEndian === true) return bytes.readUInt32BE(at);
    const low = (bytes[at] as number) | ((bytes[at + 1] as number) << 8);
    return (low | ((bytes[at + 2] as number) << 16) | ((bytes[at + 3] as number) << 24)) >>> 0;
  }

  boolean(): boolean {
    const value = this.uint8();
    if (value > 1) this.fail(`a boolean is ${value}`);
    return value === 1;
  }

  protected countValues(values: number): void {
    this.valuesLeft -= values;
    if (this.valuesLeft < 0) this.fail(TOO_MANY);
  }

  /** Opens a struct, union or collection; `end` closes it. */
  begin(): void {
    if (++this.depth > MAX_DEPTH || --this.valuesLeft < 0) this.failBegin();
  }

  private failBegin(): never {
    this.fail(this.valuesLeft < 0 ? TOO_MANY : TOO_DEEP);
  }

  end(): void {
    this.depth--;
  }

  private pushLimit(length: number): void {
    if (length > this.limit - this.position) this.failShort(length);
    this.outer.push(this.limit);
    this.limit = this.position + length;
  }

  private popLimit(): void {
    this.position = this.limit;
    this.limit = this.outer.pop() as number;
  }

  /** Reads a DHEADER, which only XCDR2 has, and limits reading to the value that it delimits. */
  beginDelimited(): void {
    if (this.xcdr2) this.pushLimit(this.uint32());
  }

  /** Skips whatever a newer version of the type has added. */
  endDelimited(): void {
    if (this.xcdr2) this.popLimit();
  }

  /** Like `beginDelimited`, for a collection whose DHEADER not every product writes. */
  beginScalars(): void {
    if (!this.variant.omitsScalarDHeaders) this.beginDelimited();
  }

  endScalars(): void {
    if (!this.variant.omitsScalarDHeaders) this.endDelimited();
  }

  /**
   * Whether the writer's version of an appendable type has another member. XCDR1 has no DHEADER, so there the end of a
   * nested value cannot be seen, and the member is assumed to be present.
   */
  more(): boolean {
    return this.position < this.limit || (!this.xcdr2 && this.depth > 1);
  }

  /** Opens the next member of a mutable type, if there is one. `endMember` closes it. */
  nextMember(): boolean {
    if (!this.xcdr2) return this.nextParameter();
    if (this.position + ((this.origin - this.position) & 3) >= this.limit) return false;
    const header = this.int32();
    const lengthCode = (header >> 28) & 7;
    this.memberId = header & MEMBER_ID_MASK;
    this.mustUnderstand = (header & EMHEADER_MUST_UNDERSTAND) !== 0;
    if (lengthCode < LENGTH_FOLLOWS) this.pushLimit(1 << lengthCode);
    else if (lengthCode === LENGTH_FOLLOWS) this.pushLimit(this.uint32());
    else {
      // Under length codes 5 to 7, NEXTINT is also the member's own first word. It counts units of 1, 4 or 8 bytes.
      const count = this.uint32();
      this.position -= 4;
      this.pushLimit(4 + count * (lengthCode === 5 ? 1 : lengthCode === 6 ? 4 : 8));
    }
    return true;
  }

  private nextParameter(): boolean {
    this.take(0, 4);
    const header = this.uint16();
    let length = this.uint16();
    const pid = header & PID_MASK;
    if (pid === PID_LIST_END) {
      this.position -= 4;
      return false;
    }
    let flags = header;
    this.memberId = pid > PID_LAST_SHORT ? NO_MEMBER : pid;
    if (pid === PID_EXTENDED) {
      const extended = this.int32();
      if (!this.variant.hasBareExtendedIds) flags = extended >>> 16;
      this.memberId = extended & MEMBER_ID_MASK;
      length = this.uint32();
    }
    if (flags & PID_VENDOR) this.memberId = NO_MEMBER;
    this.mustUnderstand = pid !== PID_IGNORE && (flags & PID_MUST_UNDERSTAND) !== 0;
    this.pushLimit(length);
    this.outer.push(this.origin);
    this.origin = this.position;
    return true;
  }

  /** Closes the member, and returns `value` so that generated code can do both in one expression. */
  endMember<T>(value?: T): T {
    if (!this.xcdr2) this.popOrigin();
    this.popLimit();
    return value as T;
  }

  private popOrigin(): void {
    const enclosing = this.outer.pop() as number;
    if (!this.variant.keepsParameterOrigin) this.origin = enclosing;
  }

  /** Closes a mutable type, which `beginDelimited` opened, passing over the members that are left. */
  endMutable(): void {
    while (this.nextMember()) this.endMember();
    if (this.xcdr2) this.popLimit();
    else this.position += 4;
  }

  /** Passes over a member that this version of the type lacks. */
  unknownMember(): void {
    if (this.mustUnderstand)
      this.constructionError ??= `member ${this.memberId} must be understood, and is unknown here`;
  }

  /** Whether an optional member of a final or appendable type is there. If so, `endOptional` must follow. */
  beginOptional(): boolean {
    if (this.xcdr2) return this.boolean();
    if (!this.nextParameter()) this.fail("an optional member has no header");
    if (this.position < this.limit) return true;
    this.endMember();
    return false;
  }

  /** Closes the member, and returns `value` so that generated code can do both in one expression. */
  endOptional<T>(value: T): T {
    return this.xcdr2 ? value : this.endMember(value);
  }
}
