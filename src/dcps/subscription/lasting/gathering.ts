import { toMilliseconds } from "../../../base/time.js";
import { BYTES_PER_RECORD } from "../../../history/sample-store.js";
import type { Guid } from "../../../rtps/protocol.js";
import type { ReceivedChange } from "../../../rtps/submessages.js";
import type { LastingInflow } from "./lasting-inflow.js";
import type { Origin } from "./seen-changes.js";

export interface Gathered {
  readonly inflow: LastingInflow;
  readonly change: ReceivedChange;
  readonly origin: Origin;
}

/** Changes from several holders, each once, which wait to be put in one order. */
export class Gathering {
  bytes = 0;
  readonly #byWriter = new Map<Guid, { through: number; changes: Map<number, Gathered> }>();
  /** Source times, raised where need be so that each holder's own order stands. */
  readonly #ranks = new Map<Gathered, number>();
  readonly #lastRanks = new Map<LastingInflow, number>();

  /** The highest of the writer's changes that is here. */
  through(writer: Guid): number {
    return this.#byWriter.get(writer)?.through ?? 0;
  }

  add(gathered: Gathered): void {
    const { inflow, change, origin } = gathered;
    const rank = Math.max(toMilliseconds(change), this.#lastRanks.get(inflow) ?? -Infinity);
    const ofWriter = this.#byWriter.get(origin.writer) ?? { through: 0, changes: new Map<number, Gathered>() };
    const twin = ofWriter.changes.get(origin.sn);
    this.#lastRanks.set(inflow, rank);
    // A service's copy replaces the writer's, since only a service knows the order among writers.
    if (twin && (twin.inflow.isService || !inflow.isService)) return;
    if (twin) this.#ranks.delete(twin);
    else this.bytes += change.end - change.start + BYTES_PER_RECORD;
    this.#ranks.set(gathered, rank);
    ofWriter.through = Math.max(ofWriter.through, origin.sn);
    ofWriter.changes.set(origin.sn, gathered);
    this.#byWriter.set(origin.writer, ofWriter);
  }

  /** Time decides whose turn it is, and each writer's numbers which of its changes takes that turn. */
  inOrder(): Gathered[] {
    const lastFirst = new Map<Guid, Gathered[]>();
    for (const [writer, { changes }] of this.#byWriter) {
      lastFirst.set(
        writer,
        [...changes.values()].sort((a, b) => b.origin.sn - a.origin.sn),
      );
    }
    const turns = [...this.#ranks].sort(([, a], [, b]) => a - b);
    return turns.flatMap(([{ origin }]) => lastFirst.get(origin.writer)?.pop() ?? []);
  }
}
