import type { BorrowedMemory } from "../../base/borrowed-memory.js";
import { checkPrecondition } from "../../base/checks.js";
import { DdsError, RETCODE_OUT_OF_RESOURCES } from "../../base/errors.js";
import type { CachedSample } from "../../history/reader/cached-sample.js";
import type { Sample } from "../../history/reader/sample.js";

/** What `take_loan` gives: samples whose number sequences are views of the library's memory. */
export interface LoanedSamples<T, Key = Partial<T>> extends Array<Sample<T, Key>> {
  /** Calls `return_loan`, for `using`. */
  [Symbol.dispose](): void;
}

interface Loan {
  readonly bytes: number;
  readonly memories: readonly BorrowedMemory[];
}

const MAX_LOANS = 1024;
const MAX_LOANED_BYTES = 256 * 2 ** 20;

/**
 * The results of one reader's `take_loan` that have not been returned (DDS 1.4 §2.2.2.5.3.20).
 * @internal
 */
export class Loans {
  readonly #open = new Map<object, Loan>();
  #bytes = 0;

  constructor(private readonly label: string) {}

  checkNone(): void {
    checkPrecondition(this.#open.size === 0, `${this.label} has unreturned loans. Give each to its return_loan first.`);
  }

  checkRoom(): void {
    if (this.#open.size < MAX_LOANS && this.#bytes < MAX_LOANED_BYTES) return;
    throw new DdsError(
      RETCODE_OUT_OF_RESOURCES,
      `${this.label} has ${this.#open.size} unreturned loans, of ${this.#bytes} bytes, and the limit is ${MAX_LOANS} loans or ` +
        `${MAX_LOANED_BYTES} bytes. Give return_loan each array that take_loan has returned, or declare it with "using".`,
    );
  }

  /** `take` must remove the `found` samples from the history, which releases its own hold on their memory. */
  lend<T, Key>(found: readonly CachedSample[], take: () => Sample<T, Key>[]): LoanedSamples<T, Key> {
    const loan = { bytes: 0, memories: [] as BorrowedMemory[] };
    for (const { start, end, memory } of found) {
      loan.bytes += end - start;
      if (!memory || memory === loan.memories.at(-1)) continue;
      memory.retain();
      loan.memories.push(memory);
    }
    const samples = take();
    if (samples.length > 0) {
      this.#open.set(samples, loan);
      this.#bytes += loan.bytes;
    }
    // It is not enumerable, so that the array compares and prints as any other.
    const dispose = Object.assign(() => this.#end(samples), { lender: this });
    return Object.defineProperty(samples, Symbol.dispose, { value: dispose }) as LoanedSamples<T, Key>;
  }

  /** Does nothing for samples that are no loan, or that have been returned. */
  giveBack(samples: object | undefined): void {
    const { lender = this } =
      (samples as { [Symbol.dispose]?: { lender?: Loans } } | undefined)?.[Symbol.dispose] ?? {};
    checkPrecondition(
      lender === this,
      `These samples were not lent by this ${this.label}. Return them to their own reader.`,
    );
    if (samples) this.#end(samples);
  }

  endAll(): void {
    for (const samples of this.#open.keys()) this.#end(samples);
  }

  #end(samples: object): void {
    const loan = this.#open.get(samples);
    if (!loan) return;
    this.#open.delete(samples);
    this.#bytes -= loan.bytes;
    for (const memory of loan.memories) memory.release();
  }
}
