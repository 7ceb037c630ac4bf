// The segment of one direction of a link: a ring of bytes, with one producer and one consumer. Each side trusts only its own
// copy of its position, and checks the other's.
//
// The ring carries messages as a stream of pieces. Each has a header of 16 bytes: its length, whether it ends its message,
// and either the number of a loan and an offset in the sender's arena, or else its bytes after the header.
import type { Segment } from "./segment.js";

const RING_BYTES = 256 * 1024;
const CONTROL_BYTES = 4096;
export const RING_SEGMENT_BYTES = CONTROL_BYTES + RING_BYTES;
export const HEADER_BYTES = 16;
/** How many pieces the consumer may hold in the sender's arena. */
export const MAX_LOANS = 512;
/** The `loan` of a piece whose bytes follow its header. */
export const NO_LOAN = -1;

/** Indexes of 32-bit words. What the two sides write lies in different cache lines. */
const WRITTEN = 0;
const READ = 32;
const IS_ASLEEP = 64;
const FIRST_LOAN = 256;

export interface PieceHeader {
  readonly length: number;
  readonly isLast: boolean;
  readonly loan: number;
  readonly offset: number;
}

/** The other side has written what no correct peer would. */
export class CorruptRingError extends Error {}

/** Positions count bytes modulo 2^32, and are multiples of `HEADER_BYTES`. So a header never wraps round. */
abstract class RingEnd {
  protected readonly control: Int32Array;
  protected readonly words: Int32Array;
  protected readonly bytes: Uint8Array;
  protected position = 0;

  constructor(segment: Segment) {
    const memory = segment.view(0, RING_SEGMENT_BYTES);
    this.control = new Int32Array(memory, 0, CONTROL_BYTES / 4);
    this.words = new Int32Array(memory, CONTROL_BYTES);
    this.bytes = new Uint8Array(memory, CONTROL_BYTES);
  }

  protected get index(): number {
    return this.position & (RING_BYTES - 1);
  }

  protected advance(length: number): void {
    this.position = (this.position + length + HEADER_BYTES - 1) & -HEADER_BYTES;
  }

  protected filledBetween(read: number, written: number): number {
    const filled = (written - read) | 0;
    if (filled >= 0 && filled <= RING_BYTES && filled % HEADER_BYTES === 0) return filled;
    throw new CorruptRingError("The ring's positions are invalid");
  }
}

export class RingProducer extends RingEnd {
  get room(): number {
    return RING_BYTES - this.filledBetween(Atomics.load(this.control, READ), this.position);
  }

  /** There must be room. */
  writeHeader({ length, isLast, loan, offset }: PieceHeader): void {
    const at = this.index / 4;
    this.words[at] = length;
    this.words[at + 1] = Number(isLast);
    this.words[at + 2] = loan;
    this.words[at + 3] = offset;
    this.advance(HEADER_BYTES);
  }

  /** Writes as much of `piece` after `from` as there is room for, and returns where it got to. */
  writeBytes(piece: Uint8Array, from: number): number {
    let at = from;
    for (let room = this.room; room > 0 && at < piece.length; ) {
      const length = Math.min(piece.length - at, room, RING_BYTES - this.index);
      this.bytes.set(length === piece.length ? piece : piece.subarray(at, at + length), this.index);
      this.advance(length);
      at += length;
      room -= length;
    }
    return at;
  }

  /** Lets the consumer see what was written. Returns whether it is asleep, and so must be woken. */
  publish(): boolean {
    Atomics.store(this.control, WRITTEN, this.position);
    return Atomics.load(this.control, IS_ASLEEP) !== 0 && Atomics.exchange(this.control, IS_ASLEEP, 0) !== 0;
  }

  openLoan(loan: number): void {
    this.control[FIRST_LOAN + loan] = 1;
  }

  isReturned(loan: number): boolean {
    return Atomics.load(this.control, FIRST_LOAN + loan) === 0;
  }
}

export class RingConsumer extends RingEnd {
  get available(): number {
    return this.filledBetween(this.position, Atomics.load(this.control, WRITTEN));
  }

  /** Something must be available. Its values are not checked. */
  readHeader(): PieceHeader {
    const at = this.index / 4;
    const { words } = this;
    this.advance(HEADER_BYTES);
    return {
      length: words[at] as number,
      isLast: words[at + 1] !== 0,
      loan: words[at + 2] as number,
      offset: words[at + 3] as number,
    };
  }

  /** Fills `piece` after `from` as far as there are bytes, and returns where it got to. */
  readBytes(piece: Uint8Array, from: number): number {
    let at = from;
    for (let available = this.available; available > 0 && at < piece.length; ) {
      const length = Math.min(piece.length - at, available, RING_BYTES - this.index);
      piece.set(this.bytes.subarray(this.index, this.index + length), at);
      this.advance(length);
      at += length;
      available -= length;
    }
    return at;
  }

  /** Gives the producer the room of what was read. */
  publish(): void {
    Atomics.store(this.control, READ, this.position);
  }

  /** Asks to be woken for the next bytes. Returns false if some have come meanwhile. */
  sleep(): boolean {
    Atomics.store(this.control, IS_ASLEEP, 1);
    return this.available === 0;
  }

  wake(): void {
    Atomics.store(this.control, IS_ASLEEP, 0);
  }

  returnLoan(loan: number): void {
    Atomics.store(this.control, FIRST_LOAN + loan, 0);
  }
}
