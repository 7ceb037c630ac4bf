import type { FlowController } from "../flow/flow-controller.js";
import { MAX_LONG_DATA_BODY_BYTES } from "../messages/constants.js";
import { writeGap } from "../messages/control-submessages.js";
import { bodyBytes, FragmentTransfer, needsFragments, writeDirected } from "../messages/data-submessages.js";
import type { Guid } from "../messages/guid.js";
import { DIRECTED_HEADER_BYTES, type MessageBuilder } from "../messages/message-builder.js";
import type { Addressed } from "../messages/submessages.js";
import { type CacheChange, firstSnOf, partOf, sizeOf } from "./cache-change.js";
import { type ChangeFilter, firstRunOf } from "./change-filter.js";
import type { ChangeRewriter } from "./change-rewriter.js";
import type { HistoryCache } from "./history-cache.js";
import { OwedGap } from "./owed-gap.js";

export interface SenderAttributes {
  readonly reliable: boolean;
  /** Whether the reader is sent the history from before it matched. */
  readonly durable: boolean;
  /** The last change that counts as written before the match. By default it is the last in the cache. */
  readonly lastHistoricalSn?: number;
  /** Whether a change that KEEP_LAST has replaced is repaired too, for as long as the cache has it. */
  readonly repairsSuperseded?: boolean;
  /** Whether a change is relevant to this reader, in the sense of RTPS. It is sent a GAP for any other change. */
  readonly isRelevant?: (change: CacheChange) => boolean;
  readonly rewriter?: ChangeRewriter | undefined;
  readonly filter?: ChangeFilter | undefined;
}

const WHOLE_CHANGE = undefined;

/**
 * The part of a `ReaderProxy` that turns changes into DATA, DATA_FRAG and GAP submessages. It keeps the standard's
 * `requested_changes` and `unsent_changes`, and the position within a change that is sent in fragments.
 */
export class ChangeSender {
  nextUnsent: number;
  /** The last change written before the reader matched. Only a durable reader is sent any of those. */
  lastHistoricalSn: number;
  /** Up to this change, those that a newer one has replaced are not worth sending any more. */
  staleThrough = 0;
  /** The changes to repair, each with the fragments that were requested. */
  readonly #requests = new Map<number, Set<number> | typeof WHOLE_CHANGE>();
  /** The change numbered `nextUnsent`, while it is being sent in fragments. */
  #transfer: FragmentTransfer | undefined;
  /** A repair that is being sent in fragments. */
  #repair: FragmentTransfer | undefined;
  #changesInMessage = 0;
  readonly owedGap: OwedGap;
  #filterVersion: number | undefined;
  /** The changes below this may have been rejected by an earlier version of the filter. Their repairs are not filtered. */
  #filteredFrom = 0;

  constructor(
    private readonly cache: HistoryCache,
    private readonly flow: FlowController,
    private readonly reader: Guid,
    private readonly ids: Addressed,
    private readonly attributes: SenderAttributes,
  ) {
    this.lastHistoricalSn = attributes.lastHistoricalSn ?? cache.lastSn;
    this.owedGap = new OwedGap(ids);
    this.nextUnsent = attributes.durable ? 1 : this.lastHistoricalSn + 1;
  }

  /** The highest change of which any part has been sent. */
  get startedThrough(): number {
    return Math.max(this.nextUnsent - 1, this.#transfer?.change.sn ?? 0);
  }

  /** The first unsent fragment of `nextUnsent`, if that change is partly sent. */
  get nextFragment(): number | undefined {
    return this.#transfer?.nextNumber;
  }

  /** The change whose repair is partly sent, if any. */
  get repairInProgress(): number | undefined {
    return this.#repair?.change.sn;
  }

  /** The first fragment of that repair that has not been sent. */
  get nextRepairFragment(): number | undefined {
    return this.#repair?.nextNumber;
  }

  hasWork(through: number): boolean {
    return this.nextUnsent <= through || this.#requests.size > 0 || this.#repair !== undefined;
  }

  /** Whether the unsent changes take `bytes` or more. */
  hasBacklogOf(bytes: number): boolean {
    let backlog = 0;
    for (
      let change = this.cache.from(this.nextUnsent);
      change && backlog < bytes;
      change = this.cache.from(change.sn + 1)
    ) {
      backlog += sizeOf(change);
    }
    return backlog >= bytes;
  }

  /** Returns about how many bytes that adds to the repairs. */
  request(sn: number): number {
    const change = this.#requests.has(sn) ? undefined : this.cache.get(sn);
    this.#requests.set(sn, WHOLE_CHANGE);
    return change ? sizeOf(change) / (change.sn + 1 - firstSnOf(change)) : 0;
  }

  /** Returns about how many bytes that adds to the repairs. */
  requestFragments(sn: number, numbers: readonly number[]): number {
    const firstUnsent = sn < this.nextUnsent ? Infinity : (this.nextFragment ?? 0);
    const sent = numbers.filter((number) => number < firstUnsent);
    if (sent.length > 0 && !this.#requests.has(sn)) this.#requests.set(sn, new Set());
    const requested = this.#requests.get(sn);
    if (!requested) return 0;
    const before = requested.size;
    for (const number of sent) requested.add(number);
    return (requested.size - before) * this.flow.smallestMessageBytes;
  }

  /** The reader needs nothing below `sn`. */
  skipBelow(sn: number): void {
    this.nextUnsent = Math.max(this.nextUnsent, sn);
    if (this.#transfer && this.#transfer.change.sn < sn) this.#transfer = undefined;
    if (this.#repair && this.#repair.change.sn < sn) this.#repair = undefined;
    for (const requested of this.#requests.keys()) if (requested < sn) this.#requests.delete(requested);
  }

  /** Takes all that `group` has sent as sent. */
  follow(group: ChangeSender): void {
    if (group.nextUnsent < this.nextUnsent) return;
    this.nextUnsent = group.nextUnsent;
    const change = group.#transfer?.change;
    if (change?.sn !== this.#transfer?.change.sn) {
      this.#transfer = change && new FragmentTransfer(change, this.flow.smallestMessageBytes);
    }
    this.#transfer?.skipBelow(group.nextFragment ?? 0);
  }

  /**
   * Passes over the unsent changes up to `through` if they are all for other readers, and returns whether it did. Their
   * GAP waits for the next message, so that a change for one reader does not cost a message to each of the others.
   */
  skipChangesForOthers(through: number): boolean {
    let change = this.nextUnsent <= through ? this.cache.from(this.nextUnsent) : undefined;
    if (!change?.audience || !this.owedGap.takes(this.nextUnsent, undefined)) return false;
    for (; change && change.sn <= through; change = this.cache.from(change.sn + 1)) {
      if (change.audience?.includes(this.reader) ?? true) return false;
    }
    if (this.attributes.reliable) this.owedGap.add(this.nextUnsent, through + 1, undefined);
    this.nextUnsent = through + 1;
    return true;
  }

  /** Answers NACKs until `out.cost` reaches `limit`. `onRepair` is given the range of each repair. */
  writeRepairs(out: MessageBuilder, limit: number, onRepair: (first: number, last: number) => void): void {
    if (this.attributes.filter) this.#refreshFilter(this.attributes.filter);
    this.#continueRepair(out, limit);
    for (const [sn, fragments] of this.#requests) {
      if (out.cost >= limit) return;
      if (!this.#requests.delete(sn)) continue;
      onRepair(sn, this.#writeRepair(out, sn, fragments));
      this.#continueRepair(out, limit);
    }
  }

  /**
   * Writes new changes, up to `through`, until `out.cost` reaches `limit`.
   * A batch can be sent without a copy, but its DATAs then have ENTITYID_UNKNOWN as their reader id, and every matched
   * reader in the receiving participant takes them. That is right only if `isOnlyReader`, and never for the history.
   */
  writeNew(out: MessageBuilder, limit: number, through: number, isOnlyReader: boolean, isOutranked: boolean): void {
    if (out.isEmpty) this.#changesInMessage = 0;
    this.#continueTransfer(out, limit);
    while (this.nextUnsent <= through && out.cost < limit) {
      const next = this.#nextForReader(this.nextUnsent, through);
      const sn = next ? Math.max(firstSnOf(next), this.nextUnsent) : through + 1;
      if (sn > this.nextUnsent && this.attributes.reliable) writeGap(out, this.ids, this.nextUnsent, sn);
      this.nextUnsent = sn;
      if (!next) return;
      const rewriter = this.#rewriterOf(next);
      const { run, passes } = this.#firstRunOf(partOf(next, sn, rewriter ? 0 : out.maxBytes - DIRECTED_HEADER_BYTES));
      if (passes) this.owedGap.write(out);
      const change = passes && rewriter ? rewriter.rewrite(run) : run;
      if (!passes) {
        this.#reject(out, sn, run.sn + 1);
        this.nextUnsent = run.sn + 1;
      } else if (!change) {
        if (this.attributes.reliable) writeGap(out, this.ids, sn, sn + 1);
        this.nextUnsent = sn + 1;
      } else if (needsFragments(change, out.maxBytes, isOutranked)) {
        this.#transfer = new FragmentTransfer(change, this.flow.smallestMessageBytes);
        this.#continueTransfer(out, limit);
      } else if (isOnlyReader && sn > this.lastHistoricalSn && !this.attributes.isRelevant && !rewriter) {
        this.#writeRun(out, change, limit, through);
      } else {
        writeDirected(out, change, this.ids.readerId);
        this.nextUnsent = change.sn + 1;
      }
    }
  }

  /**
   * Writes `first` and the changes that follow it in the same batch, without a copy, as far as they fit one message.
   */
  #writeRun(out: MessageBuilder, first: CacheChange, limit: number, through: number): void {
    if (sizeOf(first) > out.room) out.send();
    const end = first.start + Math.min(out.room, limit - out.cost);
    let last = first;
    const maxChanges = this.flow.link.traits.maxChangesPerMessage;
    const lastSn = Math.min(through, this.nextUnsent + maxChanges - this.#changesInMessage);
    while (last.sn < lastSn && this.#filterVersion === undefined && bodyBytes(last) <= MAX_LONG_DATA_BODY_BYTES) {
      const next = this.cache.get(last.sn + 1);
      const isAdjacent = next !== undefined && next.bytes === first.bytes && next.start === last.end;
      if (!isAdjacent || next.end > end || this.#rewriterOf(next) || !this.#isInAudience(next)) break;
      last = next;
    }
    out.append(first.bytes, first.start, last.end);
    this.#changesInMessage += last.sn + 1 - this.nextUnsent;
    this.nextUnsent = last.sn + 1;
    if (this.#changesInMessage < maxChanges) return;
    this.#changesInMessage = 0;
    out.send();
  }

  #continueTransfer(out: MessageBuilder, limit: number): void {
    if (!this.#transfer?.writeUntil(limit, out, this.ids.readerId)) return;
    this.nextUnsent = this.#transfer.change.sn + 1;
    this.#transfer = undefined;
  }

  #continueRepair(out: MessageBuilder, limit: number): void {
    if (this.#repair?.writeUntil(limit, out, this.ids.readerId)) this.#repair = undefined;
  }

  /**
   * Answers the NACK for one change: with its DATA, by starting to send its fragments, or with a GAP if it is gone.
   * Returns the last sequence number that the repair covers, which is above `sn` if changes were coalesced with it.
   */
  #writeRepair(out: MessageBuilder, sn: number, fragments: Set<number> | undefined): number {
    const { smallestMessageBytes } = this.flow;
    if (sn === this.#transfer?.change.sn) {
      this.#repair = new FragmentTransfer(this.#transfer.change, smallestMessageBytes, fragments);
      return sn;
    }
    const held = this.cache.get(sn);
    if (!held || !this.#isRepairable(held) || !this.#isForReader(held)) {
      this.#writeGapFrom(out, sn);
      return sn;
    }
    // Fragments belong to a single change, so a request for some never takes in the changes coalesced with it.
    const maxBytes = fragments ? 0 : out.maxBytes - DIRECTED_HEADER_BYTES;
    const rewriter = this.#rewriterOf(held);
    const isWhole = sizeOf(held) <= maxBytes && !rewriter && this.#filterVersion === undefined;
    const { run, passes } = this.#firstRunOf(isWhole ? held : partOf(held, sn, rewriter ? 0 : maxBytes));
    if (!passes) {
      this.#reject(out, sn, run.sn + 1);
      return this.#endRequestsFor(run);
    }
    const change = rewriter ? rewriter.rewrite(run) : run;
    if (!change) {
      writeGap(out, this.ids, sn, sn + 1);
      return sn;
    }
    if (needsFragments(change, fragments ? smallestMessageBytes : out.maxBytes)) {
      this.#repair = new FragmentTransfer(change, smallestMessageBytes, fragments);
      return sn;
    }
    writeDirected(out, change, this.ids.readerId);
    return this.#endRequestsFor(change);
  }

  /** Returns the last number. */
  #endRequestsFor(answered: CacheChange): number {
    for (let sn = firstSnOf(answered); sn <= answered.sn; sn++) this.#requests.delete(sn);
    return answered.sn;
  }

  #reject(out: MessageBuilder, start: number, end: number): void {
    if (!this.owedGap.takes(start, this.#filterVersion)) this.owedGap.write(out);
    this.owedGap.add(start, end, this.#filterVersion);
  }

  #refreshFilter(filter: ChangeFilter): void {
    const version = filter.refresh();
    if (version !== this.#filterVersion) this.#filteredFrom = this.nextUnsent;
    this.#filterVersion = version;
  }

  #firstRunOf(record: CacheChange): { run: CacheChange; passes: boolean } {
    const { filter } = this.attributes;
    const isFiltered = filter && this.#filterVersion !== undefined && firstSnOf(record) >= this.#filteredFrom;
    return isFiltered ? firstRunOf(record, filter) : { run: record, passes: true };
  }

  /** Undefined if the reader takes the change as it is. */
  #rewriterOf(change: CacheChange): ChangeRewriter | undefined {
    const { rewriter } = this.attributes;
    return rewriter?.concerns(change) ? rewriter : undefined;
  }

  /** One GAP covers the whole run of changes that cannot be repaired, even beyond those that were requested. */
  #writeGapFrom(out: MessageBuilder, sn: number): void {
    let next = this.#nextForReader(sn, this.nextUnsent - 1);
    while (next && !this.#isRepairable(next)) next = this.#nextForReader(next.sn + 1, this.nextUnsent - 1);
    const end = next ? firstSnOf(next) : this.nextUnsent;
    writeGap(out, this.ids, sn, end);
    for (const requested of this.#requests.keys())
      if (requested > sn && requested < end) this.#requests.delete(requested);
  }

  #nextForReader(from: number, through: number): CacheChange | undefined {
    let change = this.cache.from(this.attributes.durable ? from : Math.max(from, this.lastHistoricalSn + 1));
    while (change && !this.#isForReader(change)) change = this.cache.from(change.sn + 1);
    return change && change.sn <= through ? change : undefined;
  }

  #isRepairable(change: CacheChange): boolean {
    // A reader that lacks only a filter's GAP, or has changed its filter, would otherwise count a loss.
    return !change.superseded || this.attributes.repairsSuperseded === true || this.attributes.filter !== undefined;
  }

  #isInAudience({ audience }: CacheChange): boolean {
    return audience === undefined || audience.includes(this.reader);
  }

  #isForReader(change: CacheChange): boolean {
    if (this.attributes.isRelevant?.(change) === false || !this.#isInAudience(change)) return false;
    if (change.superseded && change.sn <= this.staleThrough) return false;
    return change.sn > this.lastHistoricalSn || (this.attributes.durable && change.inHistory);
  }
}
