import { DdsError, RETCODE_OUT_OF_RESOURCES } from "../base/errors.js";
import {
  EMHEADER_MUST_UNDERSTAND,
  HEADER_SIZE,
  LENGTH_FOLLOWS,
  MAX_KEPT_BYTES,
  NO_BYTES,
  PID_EXTENDED,
  PID_LAST_SHORT,
  PID_LIST_END,
  PID_MUST_UNDERSTAND,
  viewOf,
  XCDR2_IDS,
} from "./encapsulation.js";
import { scratchBytes, swapBytes } from "./number-arrays.js";
import type { PayloadTarget } from "./payload-codec.js";
import { STANDARD_CDR } from "./variant.js";

const NO_LENGTH = -1;
/** Extra room on growth, so that the members after a large one do not cause it to be copied again. */
const GROWTH_SLACK = 1024;

const views = new WeakMap<Buffer, DataView>();

/**
 * Writes the framing of one Extended CDR payload (XTypes 1.3 §7.4): alignment, headers, and growth of the buffer. A
 * header that holds a length is reserved by a `begin...` call, and filled in by the matching `end...` call.
 */
export class OutputStream {
  /** @internal */
  variant = STANDARD_CDR;
  /** @internal */
  hasRosWstrings = false;
  /** @internal */
  protected bytes = NO_BYTES;
  /** A view of `bytes`. Both are kept between payloads, because the next one usually goes to the same buffer. */
  protected view = viewOf(NO_BYTES);
  protected position = 0;
  /**
   * Hot paths compare this with `true`. V8 does not know that it is a boolean, and would test for every falsy value.
   */
  protected littleEndian = true;
  /** The alignment of numbers of 8 bytes or more. */
  protected wideAlignment = 8;
  private start = 0;
  private limit = 0;
  private maxBytes = 0;
  /** The offset from which alignment counts. Like the marks, it is relative to `start`, so it survives growth. */
  private origin = 0;
  private xcdr2 = false;
  /** A stack of the offsets, ids and flags with which the open headers will be filled in. */
  private readonly marks: number[] = [];

  /** @internal */
  open(target: PayloadTarget, encapsulation: number): void {
    if (target.bytes !== this.bytes) this.use(target.bytes);
    this.start = this.position = target.start;
    this.maxBytes = target.maxBytes;
    this.limit = Math.min(target.bytes.length, target.start + target.maxBytes);
    this.origin = HEADER_SIZE;
    this.xcdr2 = encapsulation >= XCDR2_IDS.final;
    this.wideAlignment = this.xcdr2 ? 4 : 8;
    this.littleEndian = (encapsulation & 1) === 1;
    if (this.position + HEADER_SIZE > this.limit) this.grow(HEADER_SIZE);
    this.view.setInt32(this.position, encapsulation << 16);
    this.position += HEADER_SIZE;
  }

  private use(bytes: Buffer): void {
    let view = views.get(bytes);
    if (view === undefined) {
      view = viewOf(bytes);
      views.set(bytes, view);
    }
    this.bytes = bytes;
    this.view = view;
  }

  /** @internal */
  close(target: PayloadTarget): void {
    const padding = (this.start - this.position) & 3;
    if (padding > 0) this.padEnd(padding);
    if (target.bytes !== this.bytes) target.bytes = this.bytes;
    target.start = this.start;
    target.end = this.position;
    if (this.bytes.length > MAX_KEPT_BYTES) this.use(NO_BYTES);
  }

  private padEnd(padding: number): void {
    this.reserve(0, 4);
    this.bytes[this.start + 3] = padding;
  }

  /** Pads to `alignment` and gives the offset of `size` new bytes. It may replace `bytes`. */
  protected reserve(size: number, alignment: number): number {
    const at = this.position;
    const padding = (this.start + this.origin - at) & (alignment - 1);
    if (padding !== 0 || at + size > this.limit) return this.padAndReserve(size, padding);
    this.position = at + size;
    return at;
  }

  /** This is kept out of `reserve`, so that `reserve` stays small enough for V8 to inline. */
  private padAndReserve(size: number, padding: number): number {
    if (this.position + padding + size > this.limit) this.grow(padding + size);
    let at = this.position;
    for (let left = padding; left > 0; left--) this.bytes[at++] = 0;
    this.position = at + size;
    return at;
  }

  private grow(extra: number): void {
    const used = this.position - this.start;
    if (used + extra > this.maxBytes) throw sampleTooLarge(used + extra, this.maxBytes);
    const bytes = Buffer.allocUnsafeSlow(Math.min(this.maxBytes, Math.max(used * 2, used + extra) + GROWTH_SLACK));
    if (used > 0) this.bytes.copy(bytes, 0, this.start, this.position);
    this.use(bytes);
    this.start = 0;
    this.position = used;
    this.limit = bytes.length;
  }

  protected put8(value: number): void {
    const at = this.reserve(1, 1);
    this.bytes[at] = value;
  }

  protected put16(value: number): void {
    this.set16(this.reserve(2, 2), value);
  }

  protected put32(value: number): void {
    const at = this.reserve(4, 4);
    this.view.setInt32(at, value, this.littleEndian === true);
  }

  protected putSized(value: number, size: number): void {
    if (size === 4) this.put32(value);
    else if (size === 2) this.put16(value);
    else this.put8(value);
  }

  /** Writes `count` numbers of `size` bytes from the scratch bytes. */
  protected putScratch(size: number, count: number): void {
    const length = size * count;
    const at = this.reserve(length, Math.min(size, this.wideAlignment));
    const { bytes } = this;
    for (let index = 0; index < length; index++) bytes[at + index] = scratchBytes[index] as number;
    if (!this.littleEndian) swapBytes(bytes, at, size, count);
  }

  private set16(at: number, value: number): void {
    this.view.setInt16(at, value, this.littleEndian);
  }

  protected set32(at: number, value: number): void {
    this.view.setInt32(at, value, this.littleEndian === true);
  }

  /** Reserves a DHEADER, which only XCDR2 has. */
  beginDelimited(): void {
    if (!this.xcdr2) return;
    this.reserve(4, 4);
    this.marks.push(this.position - this.start);
  }

  endDelimited(): void {
    if (!this.xcdr2) return;
    const mark = this.marks.pop() as number;
    if (mark !== NO_LENGTH) this.set32(this.start + mark - 4, this.position - this.start - mark);
  }

  /** Like `beginDelimited`, for a collection whose DHEADER not every product reads. */
  beginScalars(): void {
    if (!this.variant.omitsScalarDHeaders) this.beginDelimited();
  }

  endScalars(): void {
    if (!this.variant.omitsScalarDHeaders) this.endDelimited();
  }

  /** Closes a mutable type, which `beginDelimited` opened. */
  endMutable(): void {
    if (this.xcdr2) this.endDelimited();
    else this.put32(PID_LIST_END);
  }

  /** Opens a member of a mutable type. `size` is 1, 2, 4 or 8 if it always has that size, else 0. */
  beginMember(id: number, size: number, mustUnderstand = false): void {
    if (!this.xcdr2) {
      this.reserve(id > PID_LAST_SHORT ? 12 : 4, 4);
      this.marks.push(this.origin, this.position - this.start, id, mustUnderstand ? PID_MUST_UNDERSTAND : 0);
      this.origin = this.position - this.start;
      return;
    }
    const lengthCode = size === 0 ? LENGTH_FOLLOWS : 31 - Math.clz32(size);
    this.put32((mustUnderstand ? EMHEADER_MUST_UNDERSTAND : 0) | (lengthCode << 28) | id);
    if (size === 0) this.beginDelimited();
    else this.marks.push(NO_LENGTH);
  }

  /** Opens a member whose first word also gives its length under XCDR2, in the unit that `lengthCode` names. */
  beginCountedMember(id: number, lengthCode: number, mustUnderstand = false): void {
    if (!this.xcdr2) {
      this.beginMember(id, 0, mustUnderstand);
      return;
    }
    this.put32((mustUnderstand ? EMHEADER_MUST_UNDERSTAND : 0) | (lengthCode << 28) | id);
    this.marks.push(NO_LENGTH);
  }

  endMember(): void {
    if (this.xcdr2) this.endDelimited();
    else this.endParameter();
  }

  private endParameter(): void {
    const flags = this.marks.pop() as number;
    const id = this.marks.pop() as number;
    const body = this.marks.pop() as number;
    const enclosingOrigin = this.marks.pop() as number;
    const length = this.position - this.start - body;
    if (id <= PID_LAST_SHORT && length <= 0xffff) {
      this.set16(this.start + body - 4, flags | id);
      this.set16(this.start + body - 2, length);
    } else {
      if (id <= PID_LAST_SHORT) this.widenParameterHeader(length);
      this.setExtendedHeader(this.position - length, id, flags, length);
    }
    if (!this.variant.keepsParameterOrigin) this.origin = enclosingOrigin;
  }

  private setExtendedHeader(body: number, id: number, flags: number, length: number): void {
    const { hasBareExtendedIds } = this.variant;
    this.set16(body - 12, PID_EXTENDED | (hasBareExtendedIds ? flags : PID_MUST_UNDERSTAND));
    this.set16(body - 10, 8);
    this.set32(body - 8, hasBareExtendedIds ? id : (flags << 16) | id);
    this.set32(body - 4, length);
  }

  /** Makes room for a PID_EXTENDED header, when the member has turned out too long for a 16-bit length. */
  private widenParameterHeader(length: number): void {
    const end = this.reserve(8, 1);
    this.bytes.copyWithin(end - length + 8, end - length, end);
  }

  /** Writes whether an optional member of a final or appendable type is there. If so, `endOptional` must follow. */
  beginOptional(value: unknown, id: number): boolean {
    const present = value !== undefined;
    if (this.xcdr2) this.put8(present ? 1 : 0);
    else this.beginMember(id, 0);
    if (!present) this.endOptional();
    return present;
  }

  endOptional(): void {
    if (!this.xcdr2) this.endParameter();
  }
}

export function sampleTooLarge(bytes: number, maxBytes: number): DdsError {
  return new DdsError(
    RETCODE_OUT_OF_RESOURCES,
    `The sample takes at least ${bytes} bytes, and the limit is ${maxBytes}. ` +
      "Send less in one sample, or raise network.limits.max_sample_bytes.",
  );
}
