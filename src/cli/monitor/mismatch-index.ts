import type { Endpoint } from "../../discovery/endpoint.js";
import { DdsError } from "../../index.js";
import { diagnose } from "../commands/why/diagnosis.js";
import type { DomainSnapshot } from "../domain-snapshot.js";
import type { Pair } from "../pairs.js";

/** A diagnosis compares every pair, so in a large domain the next one waits this many times as long as it ran. */
const PAUSE_FACTOR = 4;
const MAX_PAUSE_MS = 3000;

/** The mismatches that the diagnosis of `why` last found, as pairs and by endpoint. */
export class MismatchIndex {
  #pairs: Pair[] = [];
  #causes = new Map<Endpoint, Set<string>>();
  #isStale = true;
  #nextDiagnosisAt = 0;

  constructor(
    private readonly snapshot: DomainSnapshot,
    private readonly onDiagnosed: () => void,
  ) {}

  get pairs(): readonly Pair[] {
    return this.#pairs;
  }

  /** As of the last `reindex`. Undefined for an endpoint with no mismatch. */
  causesOf(endpoint: Endpoint): ReadonlySet<string> | undefined {
    return this.#causes.get(endpoint);
  }

  markStale(): void {
    this.#isStale = true;
  }

  diagnoseIfDue(): void {
    if (this.#isStale && performance.now() >= this.#nextDiagnosisAt) void this.#diagnose();
  }

  /** Drops the pairs of endpoints that have gone, and lists the causes of the rest by endpoint. */
  reindex(): void {
    const { writers, readers } = this.snapshot;
    this.#pairs = this.#pairs.filter(({ writer, reader }) => writers.has(writer.handle) && readers.has(reader.handle));
    this.#causes = new Map();
    for (const { writer, reader, mismatches } of this.#pairs) {
      for (const { discovered } of [writer, reader]) {
        const causes = this.#causes.get(discovered) ?? new Set();
        this.#causes.set(discovered, causes);
        for (const { cause } of mismatches) causes.add(cause);
      }
    }
  }

  async #diagnose(): Promise<void> {
    const startedAt = performance.now();
    this.#isStale = false;
    this.#nextDiagnosisAt = Infinity;
    try {
      this.#pairs = (await diagnose(this.snapshot, undefined)).mismatched;
    } catch (error) {
      // An endpoint or the participant was deleted meanwhile.
      if (!(error instanceof DdsError)) throw error;
      this.#isStale = true;
    }
    this.onDiagnosed();
    this.#nextDiagnosisAt = performance.now() + Math.min(PAUSE_FACTOR * (performance.now() - startedAt), MAX_PAUSE_MS);
  }
}
