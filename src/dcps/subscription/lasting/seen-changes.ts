import { RecentMap } from "../../../base/recent.js";
import { compareDurations, type Time_t } from "../../../base/time.js";
import type { Guid } from "../../../rtps/protocol.js";
import type { ReceivedChange } from "../../../rtps/submessages.js";

const WRITERS_REMEMBERED = 65_536;
const INSTANCES_REMEMBERED = 65_536;

/** Who first wrote a change, and under which number. Every copy of it says the same. */
export interface Origin {
  readonly writer: Guid;
  readonly sn: number;
}

interface LastChange extends Origin, Time_t {
  /** The writer that brought it: its own, or a service's. */
  readonly carrier: Guid;
}

/** What one reader has been given, so that it gets no change twice, and none after a newer one of its instance. */
export class SeenChanges {
  readonly #writers = new RecentMap<Guid, { through: number }>(WRITERS_REMEMBERED);
  readonly #instances = new Map<string | undefined, LastChange>();
  #hasForgotten = false;

  /** The highest of the writer's changes that was given. */
  through(writer: Guid): number {
    return this.#writers.get(writer)?.through ?? 0;
  }

  /** Below a writer's highest, a change counts as new only where its instance proves that it is. */
  isNew({ writer, sn }: Origin, { inline }: ReceivedChange): boolean {
    if (sn > this.through(writer)) return true;
    const last = this.#instances.get(inline?.keyHash);
    return last ? last.writer === writer && sn > last.sn : !this.#hasForgotten;
  }

  /** Whether another writer's later change to the instance has come by another way. */
  isOvertaken({ writer }: Origin, change: ReceivedChange, carrier: Guid): boolean {
    const last = this.#instances.get(change.inline?.keyHash);
    return !!last && last.carrier !== carrier && last.writer !== writer && compareDurations(change, last) < 0;
  }

  note({ writer, sn }: Origin, { inline, sec, nanosec }: ReceivedChange, carrier: Guid): void {
    const known = this.#writers.get(writer);
    if (known) known.through = Math.max(known.through, sn);
    else this.#writers.set(writer, { through: sn });
    if (this.#instances.size >= INSTANCES_REMEMBERED) {
      this.#instances.clear();
      this.#hasForgotten = true;
    }
    this.#instances.set(inline?.keyHash, { writer, sn, sec, nanosec, carrier });
  }
}
