import { HANDLE_NIL } from "../../base/handles.js";
import type { Time_t } from "../../base/time.js";
import type { PayloadCodec } from "../../cdr/payload-codec.js";
import { newCachedSample, type ReaderInstance, WriterInfo } from "../../history/reader/cached-sample.js";
import type { ReaderHistory } from "../../history/reader/reader-history.js";
import { sizeOfValue } from "../../history/reader/sample-memory.js";
import { NOT_REJECTED, type SampleRejectedStatusKind } from "../../history/reader/states.js";
import { GUID_UNKNOWN } from "../../rtps/messages/guid.js";
import type { SubscriptionHost } from "./topic-subscription.js";

/** Puts samples that this process has made, from discovery or by a join, into a reader's history. */
export class LocalSampleSource {
  readonly #source = new WriterInfo(HANDLE_NIL, GUID_UNKNOWN);

  constructor(
    private readonly host: SubscriptionHost,
    private readonly history: ReaderHistory,
    private readonly codec: PayloadCodec<unknown, unknown>,
  ) {}

  instanceOf(data: unknown): ReaderInstance | undefined {
    return this.history.instances.withId(this.codec.instanceKey(data));
  }

  /** `status` is 0 for a sample, and otherwise has the bits `DISPOSED` and `UNREGISTERED`. A rejection is final. */
  put(data: unknown, status: number, time?: Time_t): void {
    const rejection = this.offer(data, status, time);
    if (rejection === NOT_REJECTED) return;
    this.reportRejected(data, rejection);
    this.host.counters.drops++;
  }

  /** Like `put`, but returns a rejection rather than report it, so that the caller can try again. */
  offer(data: unknown, status: number, time?: Time_t, expiresAt = Infinity): SampleRejectedStatusKind {
    const { history } = this;
    const { clock } = this.host.owner.context.reactor;
    const now = clock.now();
    const receivedAt = clock.timestamp(now);
    const cached = newCachedSample(
      this.#source,
      this.codec.instanceKey(data),
      status,
      data,
      time ?? receivedAt,
      receivedAt,
    );
    if (status === 0) cached.end = sizeOfValue(data);
    return history.add(cached, history.instances.withId(cached.id), expiresAt, now);
  }

  reportRejected(data: unknown, last_reason: SampleRejectedStatusKind): void {
    const instance = this.instanceOf(data);
    const last_instance_handle = instance?.handle ?? HANDLE_NIL;
    this.host.statuses.rejected.update({ total_count: 1 }, { last_reason, last_instance_handle }, instance);
  }
}
