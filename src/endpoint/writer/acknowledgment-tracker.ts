import { DdsError, RETCODE_TIMEOUT } from "../../base/errors.js";
import type { Duration_t } from "../../base/time.js";
import type { UnmatchReason } from "../../discovery/endpoint.js";
import type { WrittenChange } from "../../history/writer/writer-history.js";
import { isRequired } from "../../rtps/writer/stateful-writer.js";
import type { EndpointOwner } from "../context.js";
import type { AckBarrier } from "./ack-barrier.js";
import type { MatchedReaders, ReaderMatch } from "./matched-readers.js";
import { UndeliveredChanges } from "./undelivered-changes.js";
import type { WriteAdmission } from "./write-admission.js";

/**
 * Which unacknowledged changes a writer counts as undelivered.
 * - `lost_readers`, the default: those of a reader whose lease ends, and those that remain when the writer ends.
 * - `lost_or_deleted_readers`: also those of a reader that is deleted, or whose participant closes.
 * - `none`: for a writer whose owner accounts for its messages in another way.
 */
export type UndeliveredScope = "lost_readers" | "lost_or_deleted_readers" | "none";

/**
 * Accounts for every change that a writer has accepted, so that no call reports success for data that is lost.
 *
 * A change is in one of three states:
 * - Outstanding: a matched reliable reader of an application, or the `AckBarrier`, has yet to acknowledge it.
 * - Acknowledged: all of those have. A change that KEEP_LAST has replaced, or that has expired, needs no more either.
 * - Given up: a match or the writer ended while it was outstanding. `UndeliveredChanges` records these.
 *
 * Invariants:
 * - `wait` resolves only if no change written before the call is outstanding, and none is given up and unreported.
 * - A loss fails the waits that are under way, or else the next one. Later waits speak only for later losses.
 * - `close` counts a change that was given up once, however many readers lack it, even if a wait has reported it.
 * - A change that was given up is outstanding again only if its durable reader returns while the history still has it.
 */
export class AcknowledgmentTracker {
  scope: UndeliveredScope = "lost_readers";
  readonly #undelivered: UndeliveredChanges;

  constructor(
    private readonly admission: WriteAdmission,
    private readonly readers: MatchedReaders,
    private readonly barrier: AckBarrier | undefined,
  ) {
    this.#undelivered = new UndeliveredChanges(admission.writer.cache);
  }

  /** How many changes were given up. It never falls. */
  get givenUpCount(): number {
    return this.#undelivered.everGivenUp;
  }

  /** Implements `DataWriter.wait_for_acknowledgments` (DDS 1.4 §2.2.2.4.2.15). */
  async wait(writer: EndpointOwner, maxWait: Duration_t, signal: AbortSignal | undefined): Promise<void> {
    const { admission, barrier } = this;
    const { reportedThrough } = this.#undelivered;
    const written = admission.nextSn - 1;
    // Blocked writes may fail meanwhile, which leaves less to wait for.
    const last = () => Math.min(written, admission.nextSn - 1);
    const missing = () => last() - admission.writer.acknowledged;
    const hasPassedBarrier = () => barrier?.hasAcknowledged(last()) ?? true;
    const explain = () =>
      barrier && !hasPassedBarrier()
        ? barrier.explain()
        : `readers of ${writer.label} to acknowledge ${missing()} more changes. One is slow, full or gone.`;
    admission.flushAndHeartbeat();
    const until = () => missing() <= 0 && hasPassedBarrier();
    await writer.waiters.wait(writer.context.reactor.clock, { until, maxWait, signal, explain });
    const loss = this.#undelivered.report(reportedThrough, written);
    if (loss) throw new DdsError(RETCODE_TIMEOUT, `${writer.label}: ${loss} Write them again if they still matter.`);
  }

  onMatched({ reader, proxy }: ReaderMatch): void {
    if (proxy.attributes.durable) this.#undelivered.restore(reader.data.guid);
  }

  /** A reader that is deleted has said that it wants no more data. One whose lease ends has not. */
  onUnmatched(match: ReaderMatch, why: UnmatchReason): void {
    const isLost = why === "lease_expired";
    const counts = this.scope === "lost_or_deleted_readers" || (this.scope === "lost_readers" && isLost);
    if (!counts || !mustAcknowledge(match)) return;
    const cause = isLost ? "a reader's lease ended first" : "a reader left first";
    this.#undelivered.addForReader(
      match.reader.data.guid,
      match.proxy.neededFrom,
      this.admission.blocked.changes,
      cause,
    );
  }

  /** Records that the changes from `from` to `through` can no longer reach the readers for which they were written. */
  giveUp(from: number, through: number, cause: string): void {
    this.#undelivered.addRange(from, through, cause);
  }

  /** A reader with `coherent_access` acknowledges the changes of a set that never ends, but shows none of them. */
  onSetAbandoned(changes: readonly WrittenChange[]): void {
    const hidesThem = (match: ReaderMatch) =>
      mustAcknowledge(match) && match.reader.data.qos.presentation.coherent_access;
    if (!this.barrier && !this.readers.all.some(hidesThem)) return;
    this.#undelivered.addChanges(changes, "a writer was deleted within their coherent set");
  }

  /** Call this before a deleted writer unregisters its instances: those changes are not the application's. */
  stopCounting(): void {
    this.#undelivered.countsThrough = this.admission.writer.cache.lastSn;
  }

  /** Gives up whatever is outstanding. Returns the number of undelivered changes in the writer's whole life. */
  close(failedWrites: number): number {
    if (this.scope === "none") return 0;
    const { acknowledged = Infinity, refused = 0 } = this.barrier?.progress ?? {};
    this.giveUp(Math.min(firstUnacknowledged(this.readers.all), acknowledged + 1), Infinity, "the writer ended");
    this.#undelivered.everGivenUp += refused + failedWrites;
    return this.#undelivered.count + refused + failedWrites;
  }
}

/** Only an application's reliable reader must get every change. Of a barrier's readers, any one is enough. */
function mustAcknowledge({ role, proxy }: ReaderMatch): boolean {
  return role === "application" && isRequired(proxy);
}

/** The first sequence number that a reader which must get every change has yet to acknowledge, or else Infinity. */
export function firstUnacknowledged(matches: readonly ReaderMatch[]): number {
  return matches.filter(mustAcknowledge).reduce((first, { proxy }) => Math.min(first, proxy.neededFrom), Infinity);
}
