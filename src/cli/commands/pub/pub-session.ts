import { setTimeout as sleep } from "node:timers/promises";
import { plural } from "../../../base/plural.js";
import { formatDuration, isInfinite } from "../../../base/time.js";
import { outlivesWriter } from "../../../endpoint/transient/service-protocol.js";
import {
  BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS,
  type Duration_t,
  seconds,
  type Topic,
  type TypeSupport,
} from "../../../index.js";
import { CommandFailure, EXIT_FAILURE } from "../../command-failure.js";
import type { DomainSnapshot, Reader, Writer } from "../../domain-snapshot.js";
import { explainAbsence } from "../../explain-absence.js";
import { ownerLabelOf } from "../../labels.js";
import { printMessage } from "../../output.js";
import { explainMismatch, explainRivals, explainUnreplaced, sharesPartition } from "./obstacles.js";
import { defaultStrength } from "./ownership.js";
import { planWriters } from "./plan-writers.js";
import { PubWriter } from "./pub-writer.js";
import type { GivenQos } from "./qos-options.js";
import { SourceTimestamps } from "./source-timestamps.js";
import { describePartitions, describeStorage, explainOtherType, storedWritersOf } from "./stored-data.js";

/** Long enough for a program such as `dcps monitor` to discover a new writer and create a reader for it. */
const MATCH_DELAY_MS = 300;
/** Discovered readers get this long to match and to acknowledge, however short `--wait` is. */
const MIN_WAIT_SECONDS = 2;
/** After this many plans the strength is fixed, or two concurrent commands would keep outranking each other. */
const MAX_PLANS_FOR_RIVALS = 4;
const POLL_MS = 10;

export interface PubSettings {
  readonly topic: Topic;
  readonly type: TypeSupport;
  readonly given: GivenQos;
  readonly waitSeconds: number;
}

/**
 * One run of `dcps pub`. The command calls `plan` while discovery goes on, `open` before the first sample, `write` for
 * each, and `flush` at the end. The writers may be replaced by ones with other QoS until `open` returns. Whatever keeps
 * a sample from taking effect is printed once and sets the exit code, and publishing goes on.
 */
export class PubSession {
  readonly #name: string;
  readonly #maxWait: Duration_t;
  readonly #minStrength = defaultStrength(Date.now());
  readonly #printed = new Set<string>();
  #writers: PubWriter[] = [];
  /** The QoS of `#writers` as JSON, to tell whether a new plan differs. */
  #plan = "";
  #plannedAt = 0;
  #planCount = 0;
  #rivals: Writer[] = [];
  /** The stored writers before we created one. From then on, the services announce the QoS of ours as theirs. */
  #storedBefore: Writer[] | undefined;
  #timestamps: SourceTimestamps | undefined;
  #needsObstacleCheck = false;
  #unreceivedCount = 0;
  #whyUnreceived = "";

  constructor(
    private readonly snapshot: DomainSnapshot,
    private readonly settings: PubSettings,
    private readonly stop: AbortSignal,
  ) {
    this.#name = settings.topic.get_name();
    this.#maxWait = seconds(Math.max(settings.waitSeconds, MIN_WAIT_SECONDS));
    snapshot.on("change", () => {
      this.#needsObstacleCheck = true;
    });
  }

  /**
   * Replaces the writers if the topic's endpoints now call for other QoS. It creates no TRANSIENT or PERSISTENT writer
   * before discovery is done: a service would apply that writer's limits to stored data that we have not yet
   * discovered.
   */
  plan(isDiscoveryDone: boolean): void {
    const { snapshot, settings } = this;
    if (isDiscoveryDone && this.#hasPendingTypes()) return;
    const stored = this.#storedBefore ?? (isDiscoveryDone ? this.#replaceable() : this.#stored());
    if (!isDiscoveryDone && stored.length > 0) return;
    if (this.#planCount < MAX_PLANS_FOR_RIVALS) this.#rivals = snapshot.writersOf(this.#name);
    const remote = { readers: snapshot.readersOf(this.#name), writers: this.#rivals, stored };
    const choices = planWriters(remote, settings.given, this.#maxWait, this.#minStrength);
    const isStored = choices.some(({ endpoint }) => outlivesWriter(endpoint));
    if (JSON.stringify(choices) === this.#plan || (isStored && !isDiscoveryDone)) return;
    this.#plan = JSON.stringify(choices);
    this.#plannedAt = performance.now();
    this.#planCount++;
    if (isStored) this.#storedBefore = stored;
    if (stored[0]) settings.topic.set_qos({ topic_data: stored[0].topic_data });
    for (const writer of this.#writers) writer.delete();
    this.#writers = choices.map((choice) => new PubWriter(snapshot, settings.topic, choice, this.fail));
  }

  /** Waits until the samples have a destination, and every discovered reader and service has matched. */
  async open(): Promise<void> {
    const { waitSeconds } = this.settings;
    const startedAt = performance.now();
    for (; ; await sleep(POLL_MS, undefined, { signal: this.stop })) {
      this.stop.throwIfAborted();
      this.plan(true);
      const waited = (performance.now() - startedAt) / 1000;
      const isPlanSettled = performance.now() - this.#plannedAt >= MATCH_DELAY_MS;
      if (waited >= Math.max(waitSeconds, MIN_WAIT_SECONDS) + (isPlanSettled ? 0 : MIN_WAIT_SECONDS)) break;
      if (waited < MIN_WAIT_SECONDS && !this.#writers.every((writer) => writer.areWatchersReady)) continue;
      if (isPlanSettled && this.#hasMatchedAll() && (waited >= waitSeconds || this.#hasDestination())) break;
    }
    if (this.#writers.length === 0) throw new CommandFailure("The type of the stored data has not come. Raise --wait.");
    for (const reader of this.#pendingReaders()) {
      this.fail(
        `the reader in ${ownerLabelOf(this.snapshot, reader)} does not answer, and may miss samples. Raise --wait.`,
      );
    }
    this.#reportOtherPartitions();
    this.#reportLifespan();
    const orderKinds = this.#localWriters.map(({ data }) => data.qos.destination_order.kind);
    if (orderKinds.includes(BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS)) {
      this.#timestamps = new SourceTimestamps(this.snapshot, this.settings.topic, this.settings.type);
      await sleep(MATCH_DELAY_MS, undefined, { signal: this.stop });
      await this.#timestamps.waitForHistory(this.#maxWait, this.stop);
    }
    this.#needsObstacleCheck = true;
  }

  async write(sample: unknown): Promise<void> {
    if (this.#needsObstacleCheck) this.#reportObstacles();
    const timestamp = this.#timestamps?.next(sample);
    if (timestamp) {
      this.#note("an instance has a source timestamp that is ahead of this clock, so a later one is used.");
    }
    let hasDestination = false;
    for (const writer of this.#writers) {
      if (await writer.write(sample as object, timestamp, this.stop)) hasDestination = true;
    }
    if (hasDestination) return;
    this.#unreceivedCount++;
    this.#whyUnreceived ||= this.#explainNoReader();
  }

  /** Waits until the samples have taken effect. It rejects, or sets the exit code, if some have not. */
  async flush(): Promise<void> {
    for (const writer of this.#writers) await writer.flush(this.stop);
    // A slow service may have been discovered only now.
    this.#reportUnreplaced();
    if (this.#unreceivedCount > 0)
      this.fail(`${plural(this.#unreceivedCount, "sample")} reached no one. ${this.#whyUnreceived}`);
  }

  get #localWriters() {
    return this.#writers.map(({ endpoint }) => endpoint);
  }

  #hasPendingTypes(): boolean {
    const { types } = this.snapshot.participant.context.discovery;
    const writers = this.#storedBefore ? [] : storedWritersOf(this.snapshot, this.#name);
    return writers.filter(({ discovered }) => types.knowledgeOf(discovered).state === "pending").length > 0;
  }

  #explainOtherType(writer: Writer): string | undefined {
    return explainOtherType(this.snapshot, writer, this.settings.type, this.settings.topic.get_type_name());
  }

  #stored(): Writer[] {
    return storedWritersOf(this.snapshot, this.#name).filter((writer) => !this.#explainOtherType(writer));
  }

  /** Data of another type is left alone, unless it is all that the topic has. */
  #replaceable(): Writer[] {
    const [stored, [other]] = [this.#stored(), storedWritersOf(this.snapshot, this.#name)];
    if (stored.length > 0 || !other) return stored;
    throw new CommandFailure(`These samples cannot replace the stored data. ${this.#explainOtherType(other)}`);
  }

  #readersInPartition(): Reader[] {
    return this.snapshot
      .readersOf(this.#name)
      .filter((reader) => this.#localWriters.some((own) => sharesPartition(reader, own)));
  }

  #hasMatched(reader: Reader): boolean {
    return this.#writers.some((writer) => writer.hasMatched(reader));
  }

  /** The readers that are compatible with one of our writers, and have not matched yet. */
  #pendingReaders(): Reader[] {
    return this.#readersInPartition().filter(
      (reader) => !this.#hasMatched(reader) && !explainMismatch(this.snapshot, reader, this.#localWriters),
    );
  }

  #hasMatchedAll(): boolean {
    const hasServices = this.#writers.length > 0 && this.#writers.every((writer) => writer.hasMatchedServices);
    return hasServices && !this.#hasPendingTypes() && this.#pendingReaders().length === 0;
  }

  #hasDestination(): boolean {
    const readers = [
      ...this.#readersInPartition(),
      ...this.snapshot.observersOf(this.#name).filter((it) => this.#hasMatched(it)),
    ];
    return readers.length > 0 || this.#writers.some((writer) => writer.outlivesWriter);
  }

  #reportObstacles(): void {
    this.#needsObstacleCheck = false;
    for (const reader of this.#readersInPartition()) {
      const mismatch = !this.#hasMatched(reader) && explainMismatch(this.snapshot, reader, this.#localWriters);
      if (mismatch) this.fail(mismatch);
    }
    for (const own of this.#localWriters) explainRivals(this.snapshot, own).forEach(this.fail);
    this.#reportUnreplaced();
  }

  #reportUnreplaced(): void {
    const offered = this.#localWriters.map(({ data }) => describeStorage(data.qos));
    // A service that has begun to store with our QoS is storing our own samples, which says nothing about the earlier
    // data.
    const others = this.#stored().filter((writer) => !offered.includes(describeStorage(writer)));
    const stored = [...(this.#storedBefore ?? []), ...others].filter(
      ({ discovered }) => discovered.peer.traits.knowsDurabilityService,
    );
    explainUnreplaced(stored, this.#localWriters).forEach(this.fail);
  }

  /**
   * It is normal for readers to be in other partitions. It is a failure only if we inferred a partition that has no
   * reader.
   */
  #reportOtherPartitions(): void {
    const [all, inPartition] = [this.snapshot.readersOf(this.#name).length, this.#readersInPartition().length];
    if (all === inPartition || !this.#hasDestination()) return;
    const report = inPartition === 0 && !this.settings.given.group.partition ? this.fail : this.#note;
    report(`not reaching ${plural(all - inPartition, "reader")}. ${this.#explainNoReader()}`);
  }

  #reportLifespan(): void {
    const inherited = this.#localWriters
      .map(({ data }) => data.qos.lifespan.duration)
      .find((duration) => !isInfinite(duration));
    if (!inherited || this.settings.given.endpoint.lifespan) return;
    this.#note(
      `the samples expire after ${formatDuration(inherited)}, as the stored ones do. --lifespan changes that.`,
    );
  }

  #explainNoReader(): string {
    const readers = this.snapshot.readersOf(this.#name);
    if (readers.length === 0) return explainAbsence(this.snapshot, "reader", this.#name);
    if (readers.length === this.#readersInPartition().length) return "No reader has matched.";
    const partitions = new Set(readers.map(({ partition }) => describePartitions(partition.name)));
    return `The readers' partitions are ${[...partitions].join(", ")}: choose with --partition.`;
  }

  readonly #note = (message: string) => {
    if (!this.#printed.has(message)) printMessage(message);
    this.#printed.add(message);
  };

  /** Sets the exit code, but does not stop the command: the samples still go to the readers that they can reach. */
  readonly fail = (reason: string) => {
    this.#note(reason);
    process.exitCode = EXIT_FAILURE;
  };
}
