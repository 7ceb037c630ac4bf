import { Queue } from "../../base/collections/queue.js";
import type { Message } from "../../base/network.js";
import type { Arena, Block } from "./arena.js";
import { HEADER_BYTES, MAX_LOANS, NO_LOAN, type PieceHeader, type RingProducer } from "./ring.js";

/** A shorter piece is cheaper to copy through the ring than to lend. */
const MIN_LENT_BYTES = 16 * 1024;
/** A peer that holds this much of the arena is sent copies, so that it leaves room for the others. */
const MAX_LENT_BYTES = 48 * 2 ** 20;
/** It is above what flow control lets be in flight, so only a peer that has stopped for long loses messages. */
const MAX_BACKLOG_BYTES = 64 * 2 ** 20;
const BYTES_PER_WAITING_PIECE = 256;

interface WaitingPiece {
  /** Undefined once it is in the ring. */
  header: PieceHeader | undefined;
  /** The part that is not yet in the ring. */
  bytes: Uint8Array;
}

const NO_BYTES = new Uint8Array(0);

/** Writes messages to one peer's ring. It never waits, and keeps no reference to what it is given. */
export class ShmSender {
  readonly #backlog = new Queue<WaitingPiece>();
  #backlogBytes = 0;
  /** By the number of the loan. */
  readonly #loans = new Map<number, Block>();
  readonly #freeLoans = Array.from({ length: MAX_LOANS }, (_, index) => index);
  /** How many loans are of each block. */
  readonly #lentBlocks = new Map<Block, number>();
  #lentBytes = 0;

  constructor(
    private readonly ring: RingProducer,
    private readonly arena: Arena,
    private readonly wakePeer: () => void,
  ) {}

  /** Whether pieces wait for room in the ring. The owner then calls `flush` again soon. */
  get hasBacklog(): boolean {
    return this.#backlog.size > 0;
  }

  /** Throws `CorruptRingError`, as `flush` does. */
  send(message: Message): void {
    if (this.#backlogBytes >= MAX_BACKLOG_BYTES) return;
    this.#writeBacklog();
    for (let index = 0; index < message.length; index++) {
      const piece = message[index] as Buffer;
      const header = this.#headerOf(piece, index === message.length - 1);
      const waiting = { header, bytes: header.loan === NO_LOAN ? piece : NO_BYTES };
      if (this.hasBacklog || !this.#write(waiting)) this.#keep(waiting);
    }
    this.#publish();
  }

  /** Returns whether it has written anything. */
  flush(): boolean {
    const before = this.#backlogBytes;
    this.#writeBacklog();
    this.#publish();
    return this.#backlogBytes < before;
  }

  /** Releases the blocks that the peer has returned. */
  collectLoans(): void {
    for (const [loan, block] of this.#loans) if (this.ring.isReturned(loan)) this.#endLoan(loan, block);
  }

  /** Call once the peer can no longer be reading any. */
  endLoans(): void {
    for (const [loan, block] of this.#loans) this.#endLoan(loan, block);
  }

  #publish(): void {
    if (this.ring.publish()) this.wakePeer();
  }

  #headerOf(piece: Buffer, isLast: boolean): PieceHeader {
    const { length } = piece;
    const place = length >= MIN_LENT_BYTES && this.#mayLend() ? this.arena.placeOf(piece) : undefined;
    if (!place) return { length, isLast, loan: NO_LOAN, offset: 0 };
    const { block, offset } = place;
    const loan = this.#freeLoans.pop() as number;
    const count = this.#lentBlocks.get(block) ?? 0;
    if (count === 0) this.#lentBytes += block.size;
    this.#lentBlocks.set(block, count + 1);
    this.#loans.set(loan, block);
    block.holders++;
    this.ring.openLoan(loan);
    return { length, isLast, loan, offset };
  }

  #mayLend(): boolean {
    const hasRoom = () => this.#freeLoans.length > 0 && this.#lentBytes < MAX_LENT_BYTES;
    if (!hasRoom()) this.collectLoans();
    return hasRoom();
  }

  #endLoan(loan: number, block: Block): void {
    const others = (this.#lentBlocks.get(block) ?? 1) - 1;
    if (others > 0) this.#lentBlocks.set(block, others);
    else if (this.#lentBlocks.delete(block)) this.#lentBytes -= block.size;
    this.#loans.delete(loan);
    this.#freeLoans.push(loan);
    this.arena.release(block);
  }

  /** Writes as much of the piece as fits, and returns whether that was all. */
  #write(piece: WaitingPiece): boolean {
    if (piece.header && this.ring.room < HEADER_BYTES) return false;
    if (piece.header) this.ring.writeHeader(piece.header);
    piece.header = undefined;
    const written = this.ring.writeBytes(piece.bytes, 0);
    if (written === piece.bytes.length) return true;
    piece.bytes = piece.bytes.subarray(written);
    return false;
  }

  #keep({ header, bytes }: WaitingPiece): void {
    this.#backlog.push({ header, bytes: new Uint8Array(bytes) });
    this.#backlogBytes += bytes.length + BYTES_PER_WAITING_PIECE;
  }

  #writeBacklog(): void {
    for (let piece = this.#backlog.first; piece; piece = this.#backlog.first) {
      const before = piece.bytes.length;
      const isWritten = this.#write(piece);
      this.#backlogBytes -= isWritten ? before + BYTES_PER_WAITING_PIECE : before - piece.bytes.length;
      if (!isWritten) return;
      this.#backlog.shift();
    }
  }
}
