import { setTimeout as sleep } from "node:timers/promises";
import { DiscoveryView } from "../../../dcps/discovery-view.js";
import type { DataWriterImpl } from "../../../endpoint/writer/data-writer-impl.js";
import { isMutual } from "../../../endpoint/writer/matched-readers.js";
import { type DataWriter, DURATION_INFINITE } from "../../../index.js";
import { isRequired } from "../../../rtps/writer/stateful-writer.js";
import { areWatchersReady } from "../../watched-topics.js";

/** How long a discovered participant may take to match a new writer. One that has died never does. */
const MATCH_WAIT_MS = 3000;
/** Another vendor's best-effort reader never tells that it has matched, and may first ask for the type. */
const SILENT_MATCH_MS = 250;
/** How long to wait for observers and best-effort readers, for which the DataWriter does not. */
const OPTIONAL_WAIT_MS = 1000;
const POLL_MS = 2;

/** What a replay waits for in the readers of one writer. */
export class ReaderWaits {
  readonly #impl: DataWriterImpl;

  constructor(
    private readonly writer: DataWriter,
    private readonly stop: AbortSignal,
  ) {
    this.#impl = writer.impl as DataWriterImpl;
  }

  /** It never rejects, since it may be awaited long after it has ended. */
  async untilMatched(): Promise<void> {
    const { readers } = this.#impl;
    const { types } = this.writer.context.discovery;
    const view = new DiscoveryView(this.writer.get_publisher().get_participant());
    await view.untilAnnounced("writer", MATCH_WAIT_MS).catch(() => {});
    const isReady = () => !types.isWaiting && readers.all.every(isMutual) && areWatchersReady(this.writer);
    await this.#poll(isReady, MATCH_WAIT_MS);
    if (readers.all.some(({ reader, proxy }) => !reader.peer.traits.knowsObservers && !proxy.attributes.reliable))
      await sleep(SILENT_MATCH_MS);
  }

  /** Unlike `wait_for_acknowledgments`, this does not wait for a durability service to start. */
  async untilAcknowledged(): Promise<void> {
    const { admission, readers } = this.#impl;
    const until = () => readers.all.every(({ proxy }) => !isRequired(proxy) || proxy.neededFrom >= admission.nextSn);
    this.stop.throwIfAborted();
    admission.flushAndHeartbeat();
    const wait = { until, maxWait: DURATION_INFINITE, signal: this.stop, explain: () => "the readers" };
    await this.writer.waiters.wait(this.writer.context.reactor.clock, wait);
  }

  async untilAllIdle(): Promise<void> {
    await this.untilAcknowledged();
    await this.#poll(() => this.#impl.readers.all.every(({ proxy }) => proxy.isIdle), OPTIONAL_WAIT_MS);
  }

  async #poll(condition: () => boolean, maxWaitMs: number): Promise<void> {
    const deadline = performance.now() + maxWaitMs;
    while (!this.stop.aborted && !condition() && performance.now() < deadline) await sleep(POLL_MS);
  }
}
