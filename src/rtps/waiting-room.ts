/** A sample that has had no fragment for this long may have lost its writer. */
const STALE_MS = 1000;
/** The least that a sample is charged, so that their number is bounded too. */
const SMALLEST_COST_BYTES = 16 * 1024;

/** A sample that lacks fragments. */
export interface Occupant {
  readonly size: number;
  lastFragmentAt: number;
  /** Must make it `leave`. */
  evict(): void;
}

/** The memory that all of a participant's matches share, for changes that cannot be delivered yet. */
export class WaitingRoom {
  /** Taken by whole changes that wait their turn, which may have a quarter. */
  wholeBytes = 0;
  /** Taken by samples that lack fragments, which may have the rest. */
  partialBytes = 0;
  readonly #occupants = new Set<Occupant>();

  constructor(private readonly maxBytes: number) {}

  get isFullOfWholeChanges(): boolean {
    return 4 * this.wholeBytes >= this.maxBytes;
  }

  /** What is left is then kept for the samples that readers need next. */
  get isCrowded(): boolean {
    return 2 * this.partialBytes >= this.maxBytes;
  }

  /**
   * Evicts what is stale or larger until `size` fits, as it always does alone. The smallest sample is thus never
   * disturbed, so some always finish, and a fragment that claims a huge sample keeps no other out.
   */
  makeRoomFor(size: number, now: number): boolean {
    const fits = () => this.#occupants.size === 0 || 4 * (this.partialBytes + costOf(size)) <= 3 * this.maxBytes;
    for (const occupant of this.#occupants) {
      if (fits()) break;
      if (occupant.size > size || now - occupant.lastFragmentAt > STALE_MS) occupant.evict();
    }
    return fits();
  }

  enter(occupant: Occupant): void {
    this.#occupants.add(occupant);
    this.partialBytes += costOf(occupant.size);
  }

  leave(occupant: Occupant): void {
    if (this.#occupants.delete(occupant)) this.partialBytes -= costOf(occupant.size);
  }
}

function costOf(size: number): number {
  return Math.max(size, SMALLEST_COST_BYTES);
}
