const byBuffer = new WeakMap<ArrayBufferLike, BorrowedMemory>();
/** A process that never borrows is spared a lookup for each sample. */
let isInUse = false;

/**
 * A piece of a received message that lies in its sender's memory. The sender uses that memory again once it is returned.
 * So whoever keeps such bytes beyond the turn in which they came must either `retain` them or copy them.
 */
export class BorrowedMemory {
  #holders = 1;

  /** The creator is the first holder. */
  constructor(
    buffer: ArrayBuffer,
    private readonly onReturned: () => void,
  ) {
    isInUse = true;
    byBuffer.set(buffer, this);
  }

  retain(): void {
    this.#holders++;
  }

  release(): void {
    if (--this.#holders === 0) this.onReturned();
  }
}

/** Undefined for bytes that anyone may keep. */
export function borrowedMemoryOf(bytes: Buffer): BorrowedMemory | undefined {
  return isInUse ? byBuffer.get(bytes.buffer) : undefined;
}
