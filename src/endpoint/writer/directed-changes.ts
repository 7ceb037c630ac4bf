import type { WrittenChange } from "../../history/writer/writer-history.js";
import type { MemoryHistoryCache } from "../../rtps/writer/memory-history-cache.js";
import type { StatefulWriter } from "../../rtps/writer/stateful-writer.js";

/**
 * Removes each change that has an audience once that audience has it. A cache releases its changes in order, so one
 * reader that has stopped would otherwise make the writer keep, and in the end wait with, those for all the others.
 */
export class DirectedChanges {
  /** What the last sweep had to leave. The next comes when that has doubled, so each change is looked at about twice. */
  #keptBytes = 0;

  constructor(private readonly writer: StatefulWriter<MemoryHistoryCache<WrittenChange>>) {}

  /** Does nothing while readers keep up, since the cache then releases the changes itself. */
  sweepIfDue(): void {
    const { cache } = this.writer;
    if (!cache.isWindowFull) this.#keptBytes = 0;
    else if (cache.unacknowledgedBytes >= 2 * this.#keptBytes) this.sweep();
  }

  sweep(): void {
    const { cache, matchedReaders } = this.writer;
    const readers = [...matchedReaders].filter(([, proxy]) => !proxy.attributes.isObserver);
    for (let change = cache.from(0); change; change = cache.from(change.sn + 1)) {
      const { audience, sn } = change;
      const isNeeded = readers.some(([guid, proxy]) => proxy.neededFrom <= sn && (audience?.includes(guid) ?? true));
      if (audience && !isNeeded && sn <= this.writer.sendableSn) cache.remove(change);
    }
    this.#keptBytes = cache.unacknowledgedBytes;
  }
}
