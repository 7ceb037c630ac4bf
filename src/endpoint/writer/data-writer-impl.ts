import type { InstanceHandle_t } from "../../base/handles.js";
import { Lease } from "../../base/lease.js";
import { toMilliseconds } from "../../base/time.js";
import type { Endpoint, MatchListener, UnmatchReason } from "../../discovery/endpoint.js";
import { ownEncodingOf, transcodingProperty } from "../../discovery/matching/representations.js";
import { DeadlineMonitor } from "../../history/deadline-monitor.js";
import type { OfferedQos } from "../../qos/matching.js";
import * as policy from "../../qos/policies.js";
import { EntityKind, entityIdOf, type Guid } from "../../rtps/messages/guid.js";
import type { EndpointOwner, ParticipantContext, TopicInfo } from "../context.js";
import { localEndpoint } from "../context.js";
import type { Statistics } from "../statistics.js";
import type { WriterStatusSinks } from "../status-sinks.js";
import { propertiesOfWriteTime } from "../transient/change-version.js";
import { ServiceHandover, storageDepthOf } from "../transient/service-handover.js";
import type { AckBarrier } from "./ack-barrier.js";
import { AcknowledgmentTracker, firstUnacknowledged } from "./acknowledgment-tracker.js";
import { CacheChangeFactory } from "./cache-change-factory.js";
import type { OtherWork } from "./linger-timer.js";
import { isMutual, MatchedReaders } from "./matched-readers.js";
import { PendingQosChanges } from "./pending-qos-changes.js";
import { PublisherPresentation } from "./publisher-presentation.js";
import { ReaderFilter } from "./reader-filter.js";
import { Transcoder } from "./transcoder.js";
import { WriteAdmission } from "./write-admission.js";
import { WriterLinger, writerDeletedError } from "./writer-linger.js";

/** What a DataWriter gives its implementation. */
export interface DataWriterHost {
  readonly owner: EndpointOwner;
  readonly statuses: WriterStatusSinks;
  readonly presentation: PublisherPresentation;
}

/**
 * What an enabled DataWriter runs on. It announces the writer, follows its matches and its liveliness, and lingers
 * after its deletion. A sample passes from `changes` through `admission` to the RTPS StatefulWriter.
 */
export class DataWriterImpl implements MatchListener<"reader"> {
  readonly admission: WriteAdmission;
  readonly changes: CacheChangeFactory;
  readonly readers: MatchedReaders;
  readonly acknowledgments: AcknowledgmentTracker;
  readonly #endpoint: Endpoint<"writer">;
  readonly #context: ParticipantContext;
  readonly #deadlines: DeadlineMonitor;
  readonly #lease: Lease | undefined;
  readonly #barrier: AckBarrier | undefined;
  readonly #qosChanges: PendingQosChanges;
  #linger: WriterLinger | undefined;

  constructor(
    private readonly host: DataWriterHost,
    topic: TopicInfo,
    qos: OfferedQos,
    /** Whether the application has left DATA_REPRESENTATION empty, so that each reader may get either encoding. */
    hasDefaultRepresentation: boolean,
  ) {
    const { owner, statuses, presentation } = host;
    const { context } = owner;
    const { reactor, rtps, discovery } = context;
    const { codec } = topic.type;
    const kind = codec.keyed ? EntityKind.KEYED_WRITER : EntityKind.WRITER;
    const endpoint = localEndpoint(owner, "writer", kind, topic, qos);
    if (hasDefaultRepresentation && codec.inVariant) {
      endpoint.data = { ...endpoint.data, properties: new Map([transcodingProperty(topic.type.model)]) };
    }
    const deadlines = new DeadlineMonitor(
      reactor,
      (last_instance_handle, total_count, instance) =>
        statuses.deadlineMissed.update({ total_count }, { last_instance_handle }, instance),
      true,
    );

    // A TRANSIENT or PERSISTENT writer has the durability services as its barrier.
    const depth = storageDepthOf(qos, presentation.isCoherent);
    const storage = depth > 0 ? { depth, name: "durability service" } : undefined;
    const isOrderedByReception = qos.destination_order.kind === policy.BY_RECEPTION_TIMESTAMP_DESTINATIONORDER_QOS;
    const admission = new WriteAdmission(owner, { id: entityIdOf(endpoint.data.guid), qos, presentation, storage });
    const readers = new MatchedReaders(admission, (reader) => ({
      rewriter: Transcoder.between(endpoint, reader, topic.type, context),
      filter: ReaderFilter.between(endpoint, reader, topic.type),
    }));
    const changes = new CacheChangeFactory(
      {
        owner,
        codec,
        encoding: ownEncodingOf(endpoint.data),
        admission,
        deadlines,
        hashesKeys: storage !== undefined,
        describeWriteTime: storage && isOrderedByReception ? propertiesOfWriteTime : undefined,
        onSetAbandoned: (abandoned) => this.acknowledgments.onSetAbandoned(abandoned),
      },
      qos,
    );
    const barrier = storage && new ServiceHandover(endpoint, owner.label, context, admission, changes);
    const acknowledgments = new AcknowledgmentTracker(admission, readers, barrier);

    this.admission = admission;
    this.changes = changes;
    this.readers = readers;
    this.acknowledgments = acknowledgments;
    this.#endpoint = endpoint;
    this.#context = context;
    this.#deadlines = deadlines;
    this.#barrier = barrier;
    this.#lease = this.#watchLiveliness(qos.liveliness);
    this.#qosChanges = new PendingQosChanges({ endpoint, admission, readers, acknowledgments, barrier }, context);

    admission.onProgress = () => this.#onProgress();
    rtps.addWriter(admission.writer);
    discovery.liveliness.addWriter(this, qos.liveliness);
    discovery.matcher.writerListeners.set(this.#endpoint, this);
    discovery.announceEndpoint(this.#endpoint);
  }

  get guid(): Guid {
    return this.#endpoint.data.guid;
  }

  /** How many applications' readers are sure to get the next write. None is sure while a change of QoS is pending. */
  get mutualCount(): number {
    return this.#qosChanges.isEmpty ? this.readers.ofApplications.filter(isMutual).length : 0;
  }

  /** A number that never falls, and rises whenever a reader gets further, even within one fragmented sample. */
  get progress(): number {
    return this.readers.progress;
  }

  get statistics(): Statistics {
    const { statistics } = this.admission;
    statistics.drops += this.acknowledgments.givenUpCount;
    return statistics;
  }

  /** Whether the writer has matched this reader, which may be an observer, and the reader has matched it in turn. */
  hasMatched(handle: InstanceHandle_t): boolean {
    const match = this.readers.get(handle);
    return match !== undefined && isMutual(match);
  }

  setQos(qos: OfferedQos): void {
    this.admission.setQos(qos);
    this.changes.setQos(qos);
    this.#qosChanges.add(qos);
  }

  /**
   * Every write, dispose and unregistration asserts the liveliness of the writer and its participant
   * (DDS 1.4 §2.2.3.11).
   */
  noteActivity(now: number): void {
    this.#lease?.renew(now);
    this.#context.discovery.liveliness.assert(now);
  }

  assertLiveliness(): void {
    const { kind } = this.#endpoint.data.qos.liveliness;
    if (kind === policy.AUTOMATIC_LIVELINESS_QOS) return;
    this.noteActivity(this.#context.reactor.clock.now());
    if (kind !== policy.MANUAL_BY_TOPIC_LIVELINESS_QOS) return;
    for (const reader of this.admission.writer.matchedReaders.values()) reader.assertLiveliness();
  }

  onMatched(reader: Endpoint<"reader">): void {
    const isOfBarrier = this.#barrier?.hasReader(reader) ?? false;
    // A deleted writer accepts a new reader only if it still holds back changes that such a reader would get. Under GROUP
    // presentation it always does, since that reader's whole subscriber waits for the initial HEARTBEAT.
    const hasNothingForIt = this.admission.lastHistoricalSn === this.admission.nextSn - 1;
    const isOfGroup = reader.data.qos.presentation.access_scope === policy.GROUP_PRESENTATION_QOS;
    if (this.#linger && hasNothingForIt && !isOfBarrier && !isOfGroup) return;
    const match = this.readers.add(reader, isOfBarrier);
    this.acknowledgments.onMatched(match);
    this.admission.writer.onProgress();
    if (match.role === "barrier") this.#barrier?.onMatched(reader);
    if (match.role !== "application") return;
    this.host.statuses.matched.update(
      { total_count: 1, current_count: 1 },
      { last_subscription_handle: reader.handle },
    );
  }

  onChanged(): void {
    this.admission.writer.onProgress();
  }

  onUnmatched(reader: Endpoint<"reader">, why: UnmatchReason): void {
    const match = this.readers.get(reader.handle);
    if (!match) return;
    this.acknowledgments.onUnmatched(match, why);
    if (why === "ignored") this.admission.writer.namesEveryReader = true;
    if (match.role === "barrier") this.#barrier?.onUnmatched(reader);
    this.readers.remove(match);
    if (match.role !== "application") return;
    this.host.statuses.matched.update({ current_count: -1 }, { last_subscription_handle: reader.handle });
  }

  onIncompatible(policies: readonly policy.QosPolicyId_t[], explanation: string): void {
    this.host.statuses.incompatible.add(policies, explanation);
  }

  /** Starts the linger of a deleted writer. The writer leaves the domain when that ends, and calls `onLeft`. */
  close(onLeft: () => void): void {
    const { admission } = this;
    const { presentation } = admission;
    this.#deadlines.close();
    this.#lease?.close();
    if (presentation.suspensions > 0) this.#dropSuspended();
    presentation.abandonSetOf(this.changes);
    // The unregistrations that follow must not be held by the publisher's suspension, or join its coherent set.
    admission.presentation = new PublisherPresentation();
    const steps = {
      otherWork: (): OtherWork => (this.#qosChanges.isEmpty ? (this.#barrier?.pendingWork ?? "none") : "required"),
      unregisterAll: () => {
        this.acknowledgments.stopCounting();
        // Unregistering may dispose, which would erase the data that the barrier has stored. Readers take the writer's
        // leaving as the unregistration of its instances.
        if (!this.#barrier) this.changes.unregisterAll();
      },
      leave: (failedWrites: number) => {
        this.#qosChanges.close();
        presentation.remove(this.changes);
        this.#context.undeliveredCount += this.acknowledgments.close(failedWrites);
        this.#leave();
        onLeft();
      },
    };
    this.#linger = new WriterLinger(admission, steps, this.#context);
  }

  /** Changes that a suspended publisher still holds are discarded (DDS 1.4 §2.2.2.4.1.8). */
  #dropSuspended(): void {
    const { admission } = this;
    const isPromised = this.#barrier || firstUnacknowledged(this.readers.all) < Infinity;
    if (isPromised)
      this.acknowledgments.giveUp(admission.writer.sendableSn + 1, Infinity, "its publisher was suspended");
    admission.dropUnsent(writerDeletedError());
  }

  #onProgress(): void {
    this.#barrier?.onProgress();
    this.#qosChanges.check();
    this.#linger?.check();
    this.host.owner.waiters.check();
  }

  #leave(): void {
    const { rtps, discovery } = this.#context;
    this.#barrier?.close();
    discovery.disposeEndpoint(this.#endpoint);
    discovery.liveliness.removeWriter(this);
    rtps.removeWriter(this.admission.writer);
    this.admission.close();
  }

  /** An AUTOMATIC writer cannot lose its liveliness in its own eyes, so only a MANUAL one needs a lease. */
  #watchLiveliness({ kind, lease_duration }: policy.LivelinessQosPolicy): Lease | undefined {
    const { reactor, discovery } = this.#context;
    const duration = toMilliseconds(lease_duration);
    if (kind === policy.AUTOMATIC_LIVELINESS_QOS || duration === Infinity) return undefined;
    const participantActivity =
      kind === policy.MANUAL_BY_PARTICIPANT_LIVELINESS_QOS ? discovery.self.lastAssertion : undefined;
    return new Lease(reactor, duration, participantActivity, (alive) => {
      if (!alive) this.host.statuses.livelinessLost.update({ total_count: 1 });
    });
  }
}
