import { BorrowedMemory } from "../../base/borrowed-memory.js";
import { BoundedMap } from "../../base/collections/bounded-map.js";
import { CorruptRingError, MAX_LOANS, NO_LOAN, type PieceHeader, type RingConsumer } from "./ring.js";
import type { Segment } from "./segment.js";
import { SHM_TRAITS } from "./shm-traits.js";

/** A message has two pieces for each run of samples in it, and at least 4 KiB in each run. */
const MAX_PIECES = SHM_TRAITS.maxMessageBytes / 1024;

/** Reads one peer's messages from its ring. */
export class ShmReceiver {
  /** How many pieces of the peer's arena are still held, by a message or by samples. */
  borrowedCount = 0;
  #pieces: Buffer[] = [];
  #memories: BorrowedMemory[] = [];
  #messageBytes = 0;
  /** The views that are not in use, by offset. V8 counts each new one as allocated memory, and collects accordingly. */
  readonly #idleViews = new BoundedMap<number, ArrayBuffer>(MAX_LOANS);
  /** The piece whose bytes have not all come. */
  #partial: { readonly bytes: Buffer; readonly isLast: boolean; filled: number } | undefined;

  constructor(
    private readonly ring: RingConsumer,
    private readonly arena: Segment,
    private readonly onReturned: () => void,
  ) {}

  /** Passes on the next message, if all of it has come. Returns whether anything had. Throws `CorruptRingError`. */
  receive(onMessage: (message: Buffer[]) => void): boolean {
    if (this.ring.available === 0) return false;
    const isWhole = this.#readMessage();
    this.ring.publish();
    if (!isWhole) return true;
    try {
      onMessage(this.#pieces);
    } finally {
      this.dropMessage();
    }
    return true;
  }

  dropMessage(): void {
    const memories = this.#memories;
    this.#pieces = [];
    this.#messageBytes = 0;
    if (memories.length > 0) this.#memories = [];
    for (const memory of memories) memory.release();
  }

  #readMessage(): boolean {
    while (this.ring.available > 0) {
      if (!this.#partial) {
        const header = this.#check(this.ring.readHeader());
        const bytes = header.loan === NO_LOAN ? Buffer.allocUnsafe(header.length) : this.#borrow(header);
        this.#partial = { bytes, isLast: header.isLast, filled: header.loan === NO_LOAN ? 0 : bytes.length };
      }
      const piece = this.#partial;
      piece.filled = this.ring.readBytes(piece.bytes, piece.filled);
      if (piece.filled < piece.bytes.length) continue;
      this.#pieces.push(piece.bytes);
      this.#partial = undefined;
      if (piece.isLast) return true;
    }
    return false;
  }

  #check(header: PieceHeader): PieceHeader {
    const { length, loan, offset } = header;
    this.#messageBytes += length;
    const fits = length > 0 && this.#messageBytes <= SHM_TRAITS.maxMessageBytes && this.#pieces.length < MAX_PIECES;
    const isInArena = loan >= 0 && loan < MAX_LOANS && offset >= 0 && offset + length <= this.arena.size;
    if (fits && (loan === NO_LOAN || isInArena)) return header;
    throw new CorruptRingError("A piece's header is invalid");
  }

  #borrow({ length, loan, offset }: PieceHeader): Buffer {
    const idle = this.#idleViews.get(offset);
    const memory = idle && idle.byteLength >= length ? idle : this.arena.view(offset, length);
    this.#idleViews.delete(offset);
    this.borrowedCount++;
    this.#memories.push(
      new BorrowedMemory(memory, () => {
        this.#idleViews.set(offset, memory);
        this.ring.returnLoan(loan);
        this.borrowedCount--;
        this.onReturned();
      }),
    );
    return Buffer.from(memory, 0, length);
  }
}
