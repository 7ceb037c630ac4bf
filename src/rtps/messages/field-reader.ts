import { DURATION_INFINITE, DURATION_INFINITE_SEC, type Duration_t } from "../../base/time.js";
import { MAX_BITMAP_BITS, MAX_FURTHER_BITMAPS, MalformedError, toNanosec } from "./constants.js";

/** Keeps sequence numbers exact as plain numbers, with room to add to them. */
const MAX_SEQUENCE_HIGH = 2 ** 20;

/** Reads the fields of a submessage or a parameter. It throws `MalformedError` for a field that runs past the end. */
export class FieldReader {
  #position: number;

  constructor(
    private readonly bytes: Buffer,
    private readonly start: number,
    private readonly end: number,
    readonly littleEndian: boolean,
  ) {
    this.#position = start;
  }

  get remaining(): number {
    return this.end - this.#position;
  }

  uint8(): number {
    return this.bytes.readUInt8(this.#take(1));
  }

  boolean(): boolean {
    return this.uint8() !== 0;
  }

  uint16(): number {
    const at = this.#take(2, 2);
    return this.littleEndian ? this.bytes.readUInt16LE(at) : this.bytes.readUInt16BE(at);
  }

  uint32(): number {
    const at = this.#take(4, 4);
    return this.littleEndian ? this.bytes.readUInt32LE(at) : this.bytes.readUInt32BE(at);
  }

  int32(): number {
    return this.uint32() | 0;
  }

  /** Four bytes that are big-endian whatever the submessage is, such as an entity id or the status flags. */
  word(): number {
    return this.bytes.readUInt32BE(this.#take(4));
  }

  raw(length: number): Buffer {
    return this.bytes.subarray(this.#take(length), this.#position);
  }

  hex(length: number): string {
    return this.bytes.toString("hex", this.#take(length), this.#position);
  }

  octets(): Uint8Array {
    return new Uint8Array(this.raw(this.uint32()));
  }

  string(): string {
    return this.raw(this.uint32()).subarray(0, -1).toString();
  }

  list<T>(element: () => T): T[] {
    const length = this.uint32();
    if (length > this.remaining) throw new MalformedError(`A list of ${length} does not fit its parameter`);
    return Array.from({ length }, element);
  }

  /** SEQUENCENUMBER_UNKNOWN comes out negative. */
  sequenceNumber(): number {
    return sequenceNumber(this.int32(), this.uint32());
  }

  /** The numbers in a SequenceNumberSet or FragmentNumberSet, whose `base` has been read already. */
  bitmap(base: number): number[] {
    const bits = this.uint32();
    if (bits > MAX_BITMAP_BITS) throw new MalformedError(`A bitmap has ${bits} bits`);
    const numbers = [];
    for (let bit = 0, word = 0; bit < bits; bit++) {
      if (bit % 32 === 0) word = this.uint32();
      if (word & (0x80000000 >>> bit)) numbers.push(base + bit);
    }
    return numbers;
  }

  /** The numbers in the bitmaps that end a `dcps` ACKNACK. Each bitmap follows its distance from `base`. */
  furtherBitmaps(base: number): number[] {
    const numbers = [];
    for (let count = 0; this.remaining > 0; count++) {
      if (count === MAX_FURTHER_BITMAPS) throw new MalformedError("An ACKNACK has too many bitmaps");
      numbers.push(...this.bitmap(base + this.uint32()));
    }
    return numbers;
  }

  duration(): Duration_t {
    const duration = this.durationIfValid(false);
    if (!duration) throw new MalformedError("A duration is negative");
    return duration;
  }

  /** Undefined if it is negative. With `isInNanoseconds`, its second field is that and not a fraction of a second. */
  durationIfValid(isInNanoseconds: boolean): Duration_t | undefined {
    const seconds = this.int32();
    const rest = this.uint32();
    if (seconds < 0) return undefined;
    const sec = isInNanoseconds ? seconds + Math.floor(rest / 1e9) : seconds;
    if (sec >= DURATION_INFINITE_SEC) return { ...DURATION_INFINITE };
    return { sec, nanosec: isInNanoseconds ? rest % 1e9 : toNanosec(rest) };
  }

  #take(length: number, alignment = 1): number {
    const at = this.#position + ((this.start - this.#position) & (alignment - 1));
    if (at + length > this.end) throw new MalformedError("A field runs past the end of its submessage or parameter");
    this.#position = at + length;
    return at;
  }
}

export function sequenceNumber(high: number, low: number): number {
  if (high > MAX_SEQUENCE_HIGH) throw new MalformedError("A sequence number is above 2^52");
  return high === 0 ? low : high * 2 ** 32 + low;
}
