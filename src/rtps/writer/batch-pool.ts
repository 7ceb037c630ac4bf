import { Queue } from "../../base/collections/queue.js";
import type { SharedMemory } from "../../base/network.js";

const MAX_FULL_BATCHES = 64;
/** Smaller buffers cost too little to be worth keeping track of. */
const MIN_POOLED_BYTES = 128 * 1024;

/** A smaller batch is copied into a link's ring at less cost than a block of shared memory has. */
const MIN_SHARED_BYTES = 32 * 1024;

/** The changes whose bytes no socket, reader or cache can still hold: those above `after`, up to `through`. */
export interface Reclaimable {
  readonly after: number;
  readonly through: number;
  /** Where batches should lie, so that some readers get them with no copy. */
  readonly memory: SharedMemory | undefined;
}

interface FullBatch {
  /** Weak, so that a writer which has gone quiet keeps no memory. */
  readonly batch: WeakRef<Buffer>;
  /** Undefined if the batch is on the heap. */
  readonly memory: SharedMemory | undefined;
  readonly firstSn: number;
  readonly lastSn: number;
}

/** Reuses a busy writer's batch buffers. A stream of new ones makes V8 run one full collection after another. */
export class BatchPool {
  readonly #full = new Queue<FullBatch>();
  /** Where the batch that was taken last lies. */
  #memory: SharedMemory | undefined;

  constructor(private readonly reclaimable: () => Reclaimable) {}

  /** Keeps the batch that has become full, for reuse once its changes are reclaimable. */
  retire(batch: Buffer, firstSn: number, lastSn: number): void {
    const memory = this.#memory;
    this.#memory = undefined;
    if (batch.length < MIN_POOLED_BYTES && !memory) return;
    this.#full.push({ batch: new WeakRef(batch), memory, firstSn, lastSn });
    if (this.#full.size > MAX_FULL_BATCHES) this.#full.shift();
  }

  /** A buffer of about `size` bytes and no fewer, if one is free. */
  take(size: number): Buffer | undefined {
    if (this.#full.size === 0 && size < MIN_SHARED_BYTES) return undefined;
    const { after, through, memory } = this.reclaimable();
    for (let full = this.#full.first; full && full.lastSn <= through; full = this.#full.first) {
      this.#full.shift();
      const batch = full.firstSn > after ? full.batch.deref() : undefined;
      if (batch && full.memory) full.memory.free(batch);
      else if (batch && !memory && batch.length >= size && batch.length <= 2 * size) return batch;
    }
    const shared = size >= MIN_SHARED_BYTES ? memory?.allocate(size) : undefined;
    this.#memory = shared && memory;
    return shared;
  }
}
