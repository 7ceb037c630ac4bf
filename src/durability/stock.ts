import { type Guid, UNREGISTERED } from "../rtps/protocol.js";
import type { Budget } from "./budget.js";
import { Copy } from "./copy.js";
import type { Journal } from "./journal.js";
import type { Outlet } from "./outlet.js";
import { type ChangeHeader, encodeChange, payloadOfChange, type StoredChange } from "./records.js";

/** About what a change's records take in memory, with its share of an instance's. */
const BYTES_PER_COPY = 1000;

/** Keeps a shelf's copies in step in the outlet, the store and the memory budget. */
export class Stock {
  /** For each original writer with copies here: how many, and the highest number that it has had here. */
  readonly #writers = new Map<Guid, { count: number; through: number }>();

  constructor(
    private readonly shelfKey: number,
    private readonly outlet: Outlet,
    private readonly budget: Budget,
    private readonly journal: Journal | undefined,
  ) {}

  /** A writer sends its history again to a service that has restarted, or had given it up. */
  hasHad(writer: Guid, sn: number): boolean {
    return sn <= (this.#writers.get(writer)?.through ?? 0);
  }

  add(header: ChangeHeader, payload: Buffer): Copy {
    const journal = header.status === UNREGISTERED ? undefined : this.journal;
    // A key is small, and is needed once more after its record has gone.
    const copy = this.#add(header, journal && header.status === 0 ? undefined : detached(payload), payload.length);
    copy.key = journal?.newKey();
    this.save(copy, payload);
    return copy;
  }

  restore({ key, header, payloadBytes }: StoredChange): Copy {
    const stored = header.status === 0 ? undefined : this.journal?.get(key);
    const copy = this.#add(header, stored && detached(payloadOfChange(stored)), payloadBytes);
    copy.key = key;
    return copy;
  }

  save(copy: Copy, payload = this.payloadOf(copy)): void {
    if (copy.key !== undefined) this.journal?.set(copy.key, encodeChange(this.shelfKey, copy.header, payload));
  }

  payloadOf({ payload, key }: Copy): Buffer {
    return payload ?? payloadOfChange((this.journal as Journal).get(key as number));
  }

  /** With `isStillOwed`, readers that are matched now get it all the same. */
  remove(copy: Copy, isStillOwed = false): void {
    const writer = this.#writers.get(copy.header.writer);
    if (writer && --writer.count === 0) this.#writers.delete(copy.header.writer);
    if (isStillOwed) this.outlet.retire(copy);
    else this.outlet.remove(copy);
    if (copy.key !== undefined) this.journal?.set(copy.key, undefined);
    this.budget.charge(-costOf(copy));
  }

  #add(header: ChangeHeader, payload: Buffer | undefined, payloadBytes: number): Copy {
    const copy = new Copy(this.outlet.lastSn + 1, header, payload, payloadBytes, this.outlet);
    const writer = this.#writers.get(header.writer) ?? { count: 0, through: 0 };
    writer.count++;
    writer.through = Math.max(writer.through, header.writerSn);
    this.#writers.set(header.writer, writer);
    this.outlet.add(copy);
    this.budget.charge(costOf(copy));
    return copy;
  }
}

function costOf({ payload }: Copy): number {
  return BYTES_PER_COPY + (payload?.length ?? 0);
}

/** `Buffer.from` would put a small payload in a shared pool, all of which it would then keep in memory. */
function detached(payload: Buffer): Buffer {
  const copy = Buffer.allocUnsafeSlow(payload.length);
  payload.copy(copy);
  return copy;
}
