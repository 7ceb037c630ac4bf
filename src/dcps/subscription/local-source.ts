import { HANDLE_NIL } from "../../base/handles.js";
import { type Time_t, timeOf } from "../../base/time.js";
import type { PayloadCodec } from "../../cdr/payload-codec.js";
import type { ReaderCache } from "../../history/reader-cache.js";
import { newArrival, type ReaderInstance, Source } from "../../history/reader-records.js";
import { NOT_REJECTED } from "../../history/states.js";
import type { SubscriptionHost } from "./subscription.js";

/** Puts samples that this process made, from discovery or a join, into a reader's cache. */
export class LocalSource {
  readonly #source = new Source(HANDLE_NIL, "");

  constructor(
    private readonly host: SubscriptionHost,
    private readonly cache: ReaderCache,
    private readonly codec: PayloadCodec<unknown, unknown>,
  ) {}

  instanceOf(data: unknown): ReaderInstance | undefined {
    return this.cache.instances.withId(this.codec.instanceKey(data));
  }

  /** `status` is 0 for a sample, else its `DISPOSED` and `UNREGISTERED` bits. */
  put(data: unknown, status: number, time?: Time_t): void {
    const { cache } = this;
    const { clock } = this.host.owner.context.reactor;
    const now = clock.now();
    const stamp = time ?? timeOf(clock.wallTime(now));
    const arrival = newArrival(this.#source, this.codec.instanceKey(data), status, data, stamp);
    const instance = cache.instances.withId(arrival.id);
    const last_reason = status !== 0 && !instance ? NOT_REJECTED : cache.add(arrival, instance, Infinity, now);
    if (last_reason === NOT_REJECTED) return;
    this.host.statuses.rejected.update(
      { total_count: 1 },
      { last_reason, last_instance_handle: cache.handleOf(arrival) },
    );
  }
}
