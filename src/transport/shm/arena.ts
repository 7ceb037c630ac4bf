import { closeSync } from "node:fs";
import type { SharedMemory } from "../../base/network.js";
import { type CancelTimer, nextTick, startTimer } from "../../base/real-timers.js";
import { Segment } from "./segment.js";

const MIB = 2 ** 20;
const SMALLEST_BLOCK_BYTES = 64 * 1024;
export const LARGEST_BLOCK_BYTES = 32 * MIB;
/** The most memory that the blocks take together. */
const MAX_BYTES = 128 * MIB;
/** Each size of block, a power of two, has a range of addresses of its own. So free blocks never need joining. */
const SIZE_COUNT = Math.log2(LARGEST_BLOCK_BYTES / SMALLEST_BLOCK_BYTES) + 1;
export const ARENA_BYTES = SIZE_COUNT * MAX_BYTES;
/** Blocks that have been free for between once and twice this time are given back to the system. */
const IDLE_MS = 2000;

/** A part of the arena. It is free once its user and every link have released it. */
export interface Block {
  readonly offset: number;
  readonly size: number;
  holders: number;
  /** Whether the user that it was allocated to is among its holders. */
  isUsed: boolean;
  /** Undefined while it is used, so that a user which forgets the buffer lets it be collected. */
  bytes: Buffer | undefined;
  wasFreeAtLastCheck: boolean;
}

/** Where a piece of a message lies in the arena. */
export interface Place {
  readonly block: Block;
  readonly offset: number;
}

/** The blocks of one size. The most recently freed is used first, as it is the most likely to be in the CPU's cache. */
interface SizeClass {
  readonly free: Block[];
  /** Offsets whose pages have been given back. */
  readonly erased: number[];
  nextOffset: number;
}

/** The memory in which one participant writes large messages, once for all the peers that have mapped it. */
export class Arena implements SharedMemory {
  readonly fd: number;
  readonly #segment: Segment;
  readonly #classes: SizeClass[] = Array.from({ length: SIZE_COUNT }, (_, index) => ({
    free: [],
    erased: [],
    nextOffset: index * MAX_BYTES,
  }));
  readonly #blocks = new WeakMap<ArrayBufferLike, Block>();
  readonly #freeWhenCollected = new FinalizationRegistry<Block>((block) => this.#endUse(block));
  /** What was copied in this tick, since the same piece is often sent to several peers. */
  readonly #copies = new Map<ArrayBufferLike, { piece: Buffer; copy: Buffer }[]>();
  #bytes = 0;
  #cancelCheck: CancelTimer | undefined;
  #isClosed = false;

  /** `collectLoans` releases the blocks that peers have returned. */
  constructor(
    name: string,
    private readonly collectLoans: () => void,
  ) {
    ({ segment: this.#segment, fd: this.fd } = Segment.create(name, ARENA_BYTES));
  }

  allocate(minSize: number): Buffer | undefined {
    if (minSize > LARGEST_BLOCK_BYTES || this.#isClosed) return undefined;
    const index = Math.max(0, Math.ceil(Math.log2(minSize / SMALLEST_BLOCK_BYTES)));
    const sizeClass = this.#classes[index] as SizeClass;
    if (sizeClass.free.length === 0) this.collectLoans();
    const block = sizeClass.free.pop() ?? this.#newBlock(sizeClass, SMALLEST_BLOCK_BYTES << index);
    if (!block) return undefined;
    const bytes = block.bytes ?? this.#viewOf(block);
    block.bytes = undefined;
    block.isUsed = true;
    block.holders = 1;
    this.#cancelCheck ??= startTimer(this.#check, IDLE_MS);
    return bytes;
  }

  free(bytes: Buffer): void {
    const block = this.#blocks.get(bytes.buffer) as Block;
    block.bytes = bytes;
    this.#endUse(block);
  }

  /** Copies the piece in, unless it is there already. Undefined if there is no room. */
  placeOf(piece: Buffer): Place | undefined {
    const inArena = this.#blocks.has(piece.buffer) ? piece : this.#copyOf(piece);
    const block = inArena && this.#blocks.get(inArena.buffer);
    return block && { block, offset: block.offset + inArena.byteOffset };
  }

  release(block: Block): void {
    if (--block.holders > 0) return;
    block.wasFreeAtLastCheck = false;
    this.#classOf(block).free.push(block);
  }

  /** Peers keep what they have borrowed, since nothing is written or erased after this. */
  close(): void {
    this.#isClosed = true;
    this.#cancelCheck?.();
    this.#eraseFree(() => true);
    closeSync(this.fd);
  }

  #classOf({ offset }: Block): SizeClass {
    return this.#classes[Math.floor(offset / MAX_BYTES)] as SizeClass;
  }

  #newBlock(sizeClass: SizeClass, size: number): Block | undefined {
    if (this.#bytes + size > MAX_BYTES) this.#eraseFree(() => true);
    if (this.#bytes + size > MAX_BYTES) return undefined;
    this.#bytes += size;
    const offset = sizeClass.erased.pop() ?? sizeClass.nextOffset;
    if (offset === sizeClass.nextOffset) sizeClass.nextOffset += size;
    return { offset, size, holders: 0, isUsed: false, bytes: undefined, wasFreeAtLastCheck: false };
  }

  #viewOf(block: Block): Buffer {
    const memory = this.#segment.view(block.offset, block.size);
    this.#blocks.set(memory, block);
    this.#freeWhenCollected.register(memory, block);
    return Buffer.from(memory);
  }

  #endUse(block: Block): void {
    if (!block.isUsed) return;
    block.isUsed = false;
    this.release(block);
  }

  #copyOf(piece: Buffer): Buffer | undefined {
    const copies = this.#copies.get(piece.buffer) ?? [];
    const known = copies.find(
      (each) => each.piece.byteOffset === piece.byteOffset && each.piece.length === piece.length,
    );
    if (known) return known.copy;
    const copy = this.allocate(piece.length);
    if (!copy) return undefined;
    piece.copy(copy);
    if (this.#copies.size === 0) nextTick(this.#freeCopies);
    copies.push({ piece, copy });
    this.#copies.set(piece.buffer, copies);
    return copy;
  }

  readonly #freeCopies = () => {
    for (const copies of this.#copies.values()) for (const { copy } of copies) this.free(copy);
    this.#copies.clear();
  };

  readonly #check = () => {
    this.collectLoans();
    this.#eraseFree(({ wasFreeAtLastCheck }) => wasFreeAtLastCheck);
    for (const { free } of this.#classes) for (const block of free) block.wasFreeAtLastCheck = true;
    this.#cancelCheck = this.#bytes > 0 ? startTimer(this.#check, IDLE_MS) : undefined;
  };

  #eraseFree(isUnwanted: (block: Block) => boolean): void {
    for (const { free, erased } of this.#classes) {
      for (const block of free.splice(0)) {
        if (!isUnwanted(block)) {
          free.push(block);
          continue;
        }
        this.#segment.erase(block.offset, block.size);
        block.bytes = undefined;
        erased.push(block.offset);
        this.#bytes -= block.size;
      }
    }
  }
}
