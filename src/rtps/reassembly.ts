import type { InlineQos } from "./inline-qos.js";
import { MAX_BITMAP_BITS } from "./protocol.js";
import type { Fragments, ReceivedChange } from "./submessages.js";
import type { Occupant, WaitingRoom } from "./waiting-room.js";

const MAX_PARTIAL_CHANGES = 1024;
const MAX_REQUESTS_PER_CHANGE = 4;

interface PartialChange extends Occupant {
  readonly bytes: Buffer;
  readonly fragmentSize: number;
  readonly received: Uint8Array;
  missing: number;
  inline: InlineQos | undefined;
}

/** One writer's changes of which only some fragments have come. */
export class Reassembly {
  readonly #partials = new Map<number, PartialChange>();
  #bytes = 0;

  constructor(
    private readonly room: WaitingRoom,
    private readonly maxBytes: number,
    /** When memory is short, a reliable reader keeps the oldest changes, and a best-effort one the newest. */
    private readonly keepsOldest: boolean,
  ) {}

  get isEmpty(): boolean {
    return this.#partials.size === 0;
  }

  has(sn: number): boolean {
    return this.#partials.has(sn);
  }

  /** Gives the change once it is whole. */
  add(fragments: Fragments, now: number): ReceivedChange | undefined {
    const { change, first, count, fragmentSize, sampleSize } = fragments;
    const partial = this.#partials.get(change.sn) ?? this.#begin(fragments, now);
    if (partial?.fragmentSize !== fragmentSize || partial.bytes.length !== sampleSize) return undefined;
    change.bytes.copy(partial.bytes, (first - 1) * fragmentSize, change.start, change.start + count * fragmentSize);
    partial.lastFragmentAt = now;
    partial.inline ??= change.inline;
    for (let index = first - 1; index < first - 1 + count; index++) {
      if (!partial.received[index]) partial.missing--;
      partial.received[index] = 1;
    }
    if (partial.missing > 0) return undefined;
    this.#drop(change.sn);
    return { ...change, bytes: partial.bytes, start: 0, end: sampleSize, inline: partial.inline, isShared: false };
  }

  dropBelow(limit: number): void {
    for (const sn of this.#partials.keys()) if (sn < limit) this.#drop(sn);
  }

  /** The first fragments that `sn` lacks, in groups that each fit one NACK_FRAG. */
  missingFrom(sn: number): number[][] {
    const received = this.#partials.get(sn)?.received ?? new Uint8Array(0);
    const groups: number[][] = [];
    for (let start = received.indexOf(0); start >= 0 && groups.length < MAX_REQUESTS_PER_CHANGE; ) {
      const window = [...received.subarray(start, start + MAX_BITMAP_BITS)];
      groups.push(window.flatMap((has, offset) => (has ? [] : start + offset + 1)));
      start = received.indexOf(0, start + MAX_BITMAP_BITS);
    }
    return groups;
  }

  #begin({ change: { sn }, fragmentSize, sampleSize }: Fragments, now: number): PartialChange | undefined {
    while (!this.isEmpty && (this.#bytes + sampleSize > this.maxBytes || this.#partials.size >= MAX_PARTIAL_CHANGES)) {
      const leastWanted = (this.keepsOldest ? Math.max : Math.min)(sn, ...this.#partials.keys());
      if (leastWanted === sn) return undefined;
      this.#drop(leastWanted);
    }
    const missing = Math.ceil(sampleSize / fragmentSize);
    const size = sampleSize + missing;
    if (!this.room.makeRoomFor(size, now)) return undefined;
    const partial = {
      bytes: Buffer.allocUnsafeSlow(sampleSize),
      fragmentSize,
      received: new Uint8Array(missing),
      missing,
      inline: undefined,
      size,
      lastFragmentAt: now,
      evict: () => this.#drop(sn),
    };
    this.room.enter(partial);
    this.#partials.set(sn, partial);
    this.#bytes += sampleSize;
    return partial;
  }

  #drop(sn: number): void {
    const partial = this.#partials.get(sn);
    if (!partial) return;
    this.room.leave(partial);
    this.#bytes -= partial.bytes.length;
    this.#partials.delete(sn);
  }
}
