import type { TypeSupport } from "../../index.js";
import type { Journal } from "./journal.js";
import { type Bounds, Tally } from "./ledger.js";

/** A message that a group has given up. */
export interface DeadLetter<T> {
  readonly data: T;
  readonly group: string;
  readonly partition: number;
  readonly offset: number;
  readonly attempts: number;
  /** Why the last attempt failed. */
  readonly error: string;
}

export type StoredLetter = Omit<DeadLetter<unknown>, "data"> & { readonly payload: Uint8Array };

/** A producer's dead letters, oldest first. None is ever dropped: when they reach the bounds, it takes no more sends. */
export class DeadLetters {
  readonly tally: Tally;
  readonly #letters: StoredLetter[];

  constructor(
    bounds: Bounds,
    private readonly journal: Journal | undefined,
  ) {
    this.tally = new Tally(bounds);
    this.#letters = journal?.contents.deadLetters.splice(0) ?? [];
    for (const { payload } of this.#letters) this.tally.change(1, payload);
  }

  add(letter: StoredLetter): void {
    this.journal?.addDeadLetter(this.#letters.length, letter);
    // A copy, as a small payload shares its memory with many others.
    this.#letters.push({ ...letter, payload: new Uint8Array(letter.payload) });
    this.tally.change(1, letter.payload);
  }

  list<T>(type: TypeSupport<T, unknown>): DeadLetter<T>[] {
    return this.#letters.map(({ payload, ...letter }) => ({ data: type.deserialize(payload), ...letter }));
  }

  clear(): void {
    for (const [index, { payload }] of this.#letters.splice(0).entries()) {
      this.tally.change(-1, payload);
      this.journal?.removeDeadLetter(index);
    }
  }
}
