import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration, toMilliseconds } from "../../../base/time.js";
import { subscriptionData } from "../../../dcps/topic/builtin-data.js";
import type { Endpoint } from "../../../discovery/endpoint.js";
import { outlivesWriter } from "../../../endpoint/transient/service-protocol.js";
import type { DataWriterImpl } from "../../../endpoint/writer/data-writer-impl.js";
import { progressOf, type ReaderMatch } from "../../../endpoint/writer/matched-readers.js";
import {
  type DataWriter,
  DdsError,
  DURATION_INFINITE,
  type Duration_t,
  milliseconds,
  RETCODE_TIMEOUT,
  type Time_t,
  type Topic,
} from "../../../index.js";
import { isRequired } from "../../../rtps/writer/stateful-writer.js";
import { CommandFailure } from "../../command-failure.js";
import type { DomainSnapshot } from "../../domain-snapshot.js";
import { ownerLabelOf } from "../../labels.js";
import { areWatchersReady } from "../../watched-topics.js";
import { ReaderProgress } from "./reader-progress.js";
import type { WriterChoice } from "./writer-choice.js";

/**
 * How long to wait for observers and best-effort readers, if a reliable reader or a service has acknowledged the
 * samples.
 */
const OPTIONAL_WAIT_MS = 1000;
/** If no reliable reader limits the rate, the writer waits for an ACKNACK after this many samples. */
const SAMPLES_PER_ACKNACK = 1024;
const FIRST_WAIT = milliseconds(200);
const POLL_MS = 1;

/** One DataWriter of `dcps pub`, with the checks that its samples have arrived. */
export class PubWriter {
  /** The writer as discovery announces it. */
  readonly endpoint: Endpoint<"writer">;
  readonly outlivesWriter: boolean;
  readonly #writer: DataWriter;
  readonly #progress: ReaderProgress;
  readonly #maxWait: Duration_t;
  readonly #lifespan: Duration_t;
  #written = 0;
  #isPaced = true;
  #isHeartbeatScheduled = false;
  /** When the oldest sample was written that no wait for acknowledgments covers yet. */
  #uncheckedSince: number | undefined;
  #lifespanCheck: Promise<void> | undefined;

  constructor(
    private readonly snapshot: DomainSnapshot,
    topic: Topic,
    { group, endpoint: qos }: WriterChoice,
    private readonly fail: (reason: string) => void,
  ) {
    const { participant } = snapshot;
    this.#writer = participant
      .create_publisher(group)
      .create_datawriter(topic, qos, { on_offered_incompatible_qos() {} });
    const onTopic = participant.context.discovery.matcher.writersOn(topic.get_name());
    this.endpoint = onTopic.find(({ handle }) => handle === this.#writer.get_instance_handle()) as Endpoint<"writer">;
    this.outlivesWriter = outlivesWriter(qos);
    this.#maxWait = qos.reliability.max_blocking_time;
    this.#lifespan = qos.lifespan.duration;
    this.#progress = new ReaderProgress(this.#writer, (match) =>
      fail(`${this.#describe([match])} went away before it had acknowledged every sample.`),
    );
  }

  /**
   * Whether every discovered durability service has matched. A service could take a sample that was written before the
   * match for outdated history.
   */
  get hasMatchedServices(): boolean {
    if (!this.outlivesWriter) return true;
    const matched = this.#impl.readers.all.filter(({ role, proxy }) => role === "barrier" && proxy.isReady);
    const services = this.snapshot.participant.context.durabilityServices.servicesFor(
      this.endpoint.data.qos.durability,
    );
    return services.every(({ prefix }) => matched.some(({ reader }) => reader.peer.prefix === prefix));
  }

  get areWatchersReady(): boolean {
    return areWatchersReady(this.#writer);
  }

  hasMatched(reader: { readonly handle: number }): boolean {
    return this.#impl.hasMatched(reader.handle);
  }

  /** Tells whether the sample has a reader, or is to be stored. */
  async write(sample: object, timestamp: Time_t | undefined, stop: AbortSignal): Promise<boolean> {
    const writer = this.#writer;
    const writtenAt = performance.now();
    this.#heartbeatWithThisBatch();
    try {
      await (timestamp ? writer.write_w_timestamp(sample, undefined, timestamp) : writer.write(sample));
    } catch (error) {
      throw this.#explain(error);
    }
    const hasReader = this.#progress.noteWrite();
    if (toMilliseconds(this.#lifespan) < Infinity) {
      this.#uncheckedSince ??= writtenAt;
      this.#lifespanCheck ??= this.#checkLifespan();
    }
    if (++this.#written % SAMPLES_PER_ACKNACK === 0 && this.#isPaced && !this.#hasReliableDestination) {
      this.#isPaced = await this.#awaitAllReaders(OPTIONAL_WAIT_MS, stop);
    }
    return hasReader || this.outlivesWriter;
  }

  /** Waits until the samples are acknowledged and stored, for as long as the readers make progress. */
  async flush(stop: AbortSignal): Promise<void> {
    await this.#awaitAcknowledgments(stop);
    await this.#lifespanCheck;
    const [isConfirmed, readerCount] = [this.#hasReliableDestination, this.#progress.present.length];
    if (await this.#awaitAllReaders(isConfirmed ? OPTIONAL_WAIT_MS : toMilliseconds(this.#maxWait), stop)) return;
    const { lagging } = this.#progress;
    if (!isConfirmed && lagging.length === readerCount)
      this.fail(`${this.#describe(lagging)} did not answer for every sample.`);
  }

  delete(): void {
    this.#writer.get_publisher().delete_datawriter(this.#writer);
  }

  get #impl(): DataWriterImpl {
    return this.#writer.impl as DataWriterImpl;
  }

  get #hasReliableDestination(): boolean {
    return this.outlivesWriter || this.#progress.present.some(({ proxy }) => isRequired(proxy));
  }

  /** A reader that is deleted as soon as it has its samples acknowledges them only if a HEARTBEAT came with them. */
  #heartbeatWithThisBatch(): void {
    if (this.#isHeartbeatScheduled) return;
    this.#isHeartbeatScheduled = true;
    process.nextTick(() => {
      this.#isHeartbeatScheduled = false;
      this.#writer.impl?.admission.flushAndHeartbeat();
    });
  }

  async #awaitAcknowledgments(stop: AbortSignal): Promise<void> {
    const position = () => this.#impl.readers.all.map(({ proxy }) => isRequired(proxy) && progressOf(proxy)).join();
    // A short first wait lets the quick readers finish, so that their progress does not prolong the wait for a stuck
    // one.
    for (let maxWait = FIRST_WAIT; ; maxWait = this.#maxWait) {
      const before = position();
      try {
        return await this.#writer.wait_for_acknowledgments(maxWait, stop);
      } catch (error) {
        stop.throwIfAborted();
        if (maxWait !== FIRST_WAIT && position() === before) throw this.#explain(error);
      }
    }
  }

  /**
   * Waits for observers and best-effort readers too, which the DataWriter does not. Tells whether all acknowledged in
   * time.
   */
  async #awaitAllReaders(milliseconds: number, stop: AbortSignal): Promise<boolean> {
    const deadline = performance.now() + milliseconds;
    this.#impl.admission.flushAndHeartbeat();
    while (this.#progress.lagging.length > 0) {
      if (performance.now() >= deadline) return false;
      await sleep(POLL_MS, undefined, { signal: stop });
      stop.throwIfAborted();
    }
    return true;
  }

  /**
   * A reader acknowledges an expired sample too, so only the time of the acknowledgment shows that it arrived while
   * valid.
   */
  async #checkLifespan(): Promise<void> {
    for (let since = this.#uncheckedSince; since !== undefined; since = this.#uncheckedSince) {
      this.#uncheckedSince = undefined;
      // `flush` reports why this may fail.
      await this.#writer.wait_for_acknowledgments(DURATION_INFINITE).catch(() => {});
      if (performance.now() - since < toMilliseconds(this.#lifespan) || this.#writer.isDeleted) continue;
      this.fail(
        `the lifespan of ${formatDuration(this.#lifespan)} ended before every sample was acknowledged. Give a longer --lifespan.`,
      );
    }
    this.#lifespanCheck = undefined;
  }

  #explain(error: unknown): unknown {
    if (!(error instanceof DdsError) || error.code !== RETCODE_TIMEOUT) return error;
    const stuck = this.#progress.lagging.filter(({ proxy }) => isRequired(proxy));
    if (stuck.length === 0) return error;
    const time = formatDuration(this.#maxWait);
    return new CommandFailure(
      `${this.#describe(stuck)} acknowledged nothing for ${time}. It is full or has stopped: --wait gives it longer.`,
    );
  }

  #describe(matches: readonly ReaderMatch[]): string {
    const owners = matches.map(({ reader }) =>
      ownerLabelOf(this.snapshot, { ...subscriptionData(reader), discovered: reader }),
    );
    return `the reader in ${[...new Set(owners)].join(" and in ")}`;
  }
}
