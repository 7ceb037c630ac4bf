import { BoundedMap } from "../../../base/collections/bounded-map.js";
import type { Time_t } from "../../../index.js";
import { fromNanoseconds } from "../../recording/format.js";

const INSTANCES_REMEMBERED = 65_536;
/** Another vendor's reader may round a timestamp by less than this. */
const STEP_NANOSECONDS = 1000n;

/**
 * The source timestamps for one topic's BY_SOURCE_TIMESTAMP writers. Each is the present, unless the recording has a
 * newer change of the instance before it. It is then as much older as it was, so that readers drop it again.
 */
export class SourceOrder {
  readonly #newest = new BoundedMap<unknown, { recorded: bigint; replayed: bigint }>(INSTANCES_REMEMBERED);

  timestampFor(instance: unknown, recorded: bigint, now: bigint): Time_t {
    const newest = this.#newest.get(instance);
    if (newest && recorded <= newest.recorded) {
      const older = newest.replayed - (newest.recorded - recorded);
      return fromNanoseconds(older > 0n ? older : 0n);
    }
    const replayed = newest && now <= newest.replayed ? newest.replayed + STEP_NANOSECONDS : now;
    this.#newest.set(instance, { recorded, replayed });
    return fromNanoseconds(replayed);
  }
}
