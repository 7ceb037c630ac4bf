import { holdersOf } from "../../../discovery/durability-roles.js";
import type { Endpoint } from "../../../discovery/endpoint.js";
import type { Arrival, ReaderInstance, Source } from "../../../history/reader-records.js";
import { NOT_REJECTED } from "../../../history/states.js";
import type { Guid } from "../../../rtps/protocol.js";
import type { ReceivedChange } from "../../../rtps/submessages.js";
import type { WriterTerms } from "../../../rtps/writer-proxy.js";
import { Inflow } from "../inflow.js";
import type { Merge } from "./merge.js";
import type { Origin } from "./seen-changes.js";

/** The inflow from a TRANSIENT or PERSISTENT writer, or from a service. Others may bring the same changes. */
export class LastingInflow extends Inflow {
  holders: ReadonlySet<Guid>;
  progressedAt: number;

  constructor(
    private readonly merge: Merge,
    writer: Endpoint<"writer">,
    terms: WriterTerms,
  ) {
    super(merge.subscription, writer, terms);
    this.holders = new Set(holdersOf(writer.data));
    this.progressedAt = merge.subscription.context.reactor.clock.now();
    merge.add(this);
  }

  originOf({ inline, sn }: ReceivedChange): Origin {
    return (this.isService && inline?.original) || { writer: this.source.guid, sn };
  }

  override refresh(): void {
    super.refresh();
    this.holders = new Set(holdersOf(this.writer.data));
    this.merge.onProgress();
  }

  override accept(change: ReceivedChange): boolean {
    return this.merge.admit(this, change);
  }

  /** Accepts a change whose turn has come. */
  pass(change: ReceivedChange): boolean {
    return super.accept(change);
  }

  override decode(change: ReceivedChange): Arrival | undefined {
    return this.merge.seen.isNew(this.originOf(change), change) ? super.decode(change) : undefined;
  }

  override store(arrival: Arrival, change: ReceivedChange, instance?: ReaderInstance) {
    const rejection = super.store(arrival, change, instance);
    if (rejection === NOT_REJECTED) this.merge.seen.note(this.originOf(change), change, this.source.guid);
    return rejection;
  }

  /** What a service skips was never owed, and what a service has brought is not lost. */
  override onLost(count: number): void {
    const brought = Math.max(0, this.merge.seen.through(this.source.guid) + 1 - this.proxy.next);
    if (!this.isService && count > brought) super.onLost(count - brought);
  }

  override onProgress(): void {
    super.onProgress();
    this.progressedAt = this.subscription.context.reactor.now;
    this.merge.onProgress();
  }

  override close(): void {
    super.close();
    this.merge.remove(this);
  }

  protected override sourceOf(change: ReceivedChange): Source {
    return this.merge.sourceOf(this.originOf(change).writer, this);
  }
}
