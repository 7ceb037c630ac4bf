import { plural } from "../../base/plural.js";
import type { WrittenChange } from "../../history/writer/writer-history.js";
import type { Guid } from "../../rtps/messages/guid.js";
import { firstSnOf } from "../../rtps/writer/cache-change.js";
import type { MemoryHistoryCache } from "../../rtps/writer/memory-history-cache.js";

/** Only a count is kept of the losses before these. */
const LOSSES_REMEMBERED = 64;

/** Consecutive sequence numbers. */
type Run = [first: number, last: number];

interface Loss {
  /** Numbers the losses in order, from 1. */
  readonly serial: number;
  /** The reader that lacks these changes and may yet return, if the loss is that of one reader. */
  readonly reader: Guid | undefined;
  readonly cause: string;
  runs: Run[];
}

function append(runs: Run[], first: number, last: number): void {
  const latest = runs.at(-1);
  if (latest && first <= latest[1] + 1) latest[1] = Math.max(latest[1], last);
  else runs.push([first, last]);
}

function countOf(losses: readonly Loss[]): number {
  const union: Run[] = [];
  for (const [first, last] of losses.flatMap(({ runs }) => runs).sort(([a], [b]) => a - b)) append(union, first, last);
  return union.reduce((sum, [first, last]) => sum + last - first + 1, 0);
}

/** The accepted writes, disposes and unregistrations of one writer that were given up. Each counts once. */
export class UndeliveredChanges {
  /** The last sequence number that the application wrote. The changes that a deletion adds are not counted. */
  countsThrough = Infinity;
  /** The serial of the last loss that `wait_for_acknowledgments` has reported. */
  reportedThrough = 0;
  /** Unlike `count`, this does not fall when a reader returns. */
  everGivenUp = 0;
  readonly #losses: Loss[] = [];
  #serial = 0;
  #forgottenCount = 0;

  constructor(private readonly cache: MemoryHistoryCache<WrittenChange>) {}

  get count(): number {
    return this.#forgottenCount + countOf(this.#losses);
  }

  /** Gives up the cached changes from `from` to `through`, except those that KEEP_LAST has replaced. */
  addRange(from: number, through: number, cause: string): void {
    this.#add(this.#runsIn(from, through), cause, undefined);
  }

  /** Gives up all that one reader lacks. The `blocked` changes were written for it too, and will now go without it. */
  addForReader(reader: Guid, from: number, blocked: readonly WrittenChange[], cause: string): void {
    const runs = this.#runsIn(from, Infinity);
    for (const { sn, instance } of blocked) if (instance && sn <= this.countsThrough) append(runs, sn, sn);
    this.#add(runs, cause, reader);
  }

  addChanges(changes: readonly WrittenChange[], cause: string): void {
    const runs: Run[] = [];
    for (const { sn } of changes) if (sn <= this.cache.lastSn) append(runs, sn, sn);
    this.#add(runs, cause, undefined);
  }

  /** A lost durable reader has returned and will be sent the history, so the changes that remain there are not lost. */
  restore(reader: Guid): void {
    for (const loss of this.#losses.filter((it) => it.reader === reader)) {
      const gone: Run[] = [];
      for (const [first, last] of loss.runs) {
        for (let sn = first; sn <= last; sn++) if (!this.cache.get(sn)?.inHistory) append(gone, sn, sn);
      }
      loss.runs = gone;
    }
  }

  /** Describes the losses after the serial `since` that include changes up to `sn`, and marks them as reported. */
  report(since: number, sn: number): string | undefined {
    const losses = this.#losses.filter(({ serial, runs }) => serial > since && (runs[0]?.[0] ?? Infinity) <= sn);
    const latest = losses.at(-1);
    if (!latest) return undefined;
    this.reportedThrough = Math.max(this.reportedThrough, latest.serial);
    return `${plural(countOf(losses), "sample")} will never be acknowledged: ${latest.cause}.`;
  }

  #runsIn(from: number, through: number): Run[] {
    const runs: Run[] = [];
    const last = Math.min(through, this.countsThrough);
    for (let change = this.cache.from(from); change && change.sn <= last; change = this.cache.from(change.sn + 1)) {
      if (change.instance && !change.superseded) append(runs, Math.max(from, firstSnOf(change)), change.sn);
    }
    return runs;
  }

  #add(runs: Run[], cause: string, reader: Guid | undefined): void {
    if (runs.length === 0) return;
    const before = countOf(this.#losses);
    this.#losses.push({ serial: ++this.#serial, reader, cause, runs });
    const after = countOf(this.#losses);
    this.everGivenUp += after - before;
    if (this.#losses.length <= LOSSES_REMEMBERED) return;
    this.#losses.shift();
    this.#forgottenCount += after - countOf(this.#losses);
  }
}
