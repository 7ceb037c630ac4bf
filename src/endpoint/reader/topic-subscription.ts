import { BoundedMap } from "../../base/collections/bounded-map.js";
import type { InstanceHandle_t } from "../../base/handles.js";
import type { PayloadCodec } from "../../cdr/payload-codec.js";
import type { Endpoint, MatchListener, UnmatchReason } from "../../discovery/endpoint.js";
import type { Filter } from "../../filter/index.js";
import type { ReaderHistory } from "../../history/reader/reader-history.js";
import type { RequestedQos } from "../../qos/matching.js";
import { type QosPolicyId_t, RELIABLE_RELIABILITY_QOS, VOLATILE_DURABILITY_QOS } from "../../qos/policies.js";
import { EntityKind, entityIdOf, type Guid } from "../../rtps/messages/guid.js";
import { type MatchedWriterAttributes, StatefulReader } from "../../rtps/reader/stateful-reader.js";
import type { ResumePoint } from "../../rtps/reader/writer-proxy.js";
import type { EndpointOwner, ParticipantContext, TopicInfo } from "../context.js";
import { localEndpoint } from "../context.js";
import { withFilter } from "../filter-property.js";
import type { ReaderCounters } from "../statistics.js";
import type { ReaderStatusSinks } from "../status-sinks.js";
import { HistoryMerger } from "../transient/history-merger.js";
import { outlivesWriter, wantsHistory } from "../transient/service-protocol.js";
import { TransientMatchedWriter } from "../transient/transient-matched-writer.js";
import type { ReaderState } from "./matched-writer.js";
import { MatchedWriter } from "./matched-writer.js";
import type { SubscriberPresentation } from "./subscriber-presentation.js";

const LOST_WRITERS_REMEMBERED = 4096;

/**
 * Whether a change that finds no room stays unacknowledged, and so holds its writer back. That is how a full RELIABLE
 * reader loses nothing, whatever its HISTORY (DDS 1.4 §2.2.3.19).
 */
export function holdsBack({ reliability }: Pick<RequestedQos, "reliability">): boolean {
  return reliability.kind === RELIABLE_RELIABILITY_QOS;
}

/** What a reader gives each of its subscriptions. */
export interface SubscriptionHost {
  readonly owner: EndpointOwner;
  readonly statuses: ReaderStatusSinks;
  readonly counters: ReaderCounters;
  readonly presentation: SubscriberPresentation | undefined;
  /** The QoS that the reader announces on that Topic. */
  qosFor(topic: TopicInfo): RequestedQos;
  /** Calls the data listener if a call is due, and returns whether it did. */
  callDataListener(): boolean;
}

/**
 * A reader's subscription to one Topic: its announcement, its RTPS StatefulReader, and a `MatchedWriter` for each
 * match. A reader has one of these, or one for each Topic of its MultiTopic.
 */
export class TopicSubscription implements ReaderState, MatchListener<"writer"> {
  readonly owner: EndpointOwner;
  readonly context: ParticipantContext;
  readonly rtpsReader: StatefulReader;
  readonly statuses: ReaderStatusSinks;
  readonly counters: ReaderCounters;
  readonly presentation: SubscriberPresentation | undefined;
  readonly codec: PayloadCodec<unknown, unknown>;
  readonly matchedWriters = new Map<InstanceHandle_t, MatchedWriter>();
  readonly refused = new Set<MatchedWriter>();
  readonly holdsBack: boolean;
  isPaused = false;
  /** Created for the first matched writer whose changes may also come from a durability service. */
  merger: HistoryMerger | undefined;
  readonly #endpoint: Endpoint<"reader">;
  /** How far each writer had got when it was unmatched, so that no sample is repeated if it matches again. */
  readonly #resumePoints = new BoundedMap<Guid, ResumePoint>(LOST_WRITERS_REMEMBERED);

  constructor(
    private readonly host: SubscriptionHost,
    private readonly topic: TopicInfo,
    readonly history: ReaderHistory,
    readonly filter: Filter | undefined,
  ) {
    const qos = host.qosFor(topic);
    this.owner = host.owner;
    this.context = host.owner.context;
    this.statuses = host.statuses;
    this.counters = host.counters;
    this.presentation = host.presentation;
    this.codec = topic.type.codec;
    this.holdsBack = holdsBack(qos);
    const kind = this.codec.keyed ? EntityKind.KEYED_READER : EntityKind.READER;
    this.#endpoint = localEndpoint(host.owner, "reader", kind, topic, qos);
    this.#describeFilter();
    const { rtps, limits } = this.context;
    this.rtpsReader = new StatefulReader(entityIdOf(this.#endpoint.data.guid), rtps, limits.max_sample_bytes);
    this.context.discovery.matcher.readerListeners.set(this.#endpoint, this);
    this.context.discovery.announceEndpoint(this.#endpoint);
  }

  get guid(): Guid {
    return this.#endpoint.data.guid;
  }

  announce(): void {
    this.#endpoint.data = { ...this.#endpoint.data, qos: this.host.qosFor(this.topic) };
    this.#describeFilter();
    this.context.discovery.announceEndpoint(this.#endpoint);
  }

  callDataListener(): boolean {
    return this.host.callDataListener();
  }

  onRoom(): void {
    if (this.refused.size > 0) this.context.reactor.soon(this.#retry);
  }

  onMatched(writer: Endpoint<"writer">): void {
    const { peer, data } = writer;
    const { qos } = this.#endpoint.data;
    const isVolatile = qos.durability.kind === VOLATILE_DURABILITY_QOS;
    const reliable = qos.reliability.kind === RELIABLE_RELIABILITY_QOS;
    const offersHistory =
      peer.traits.sendsHistoryToVolatileReaders && data.qos.durability.kind !== VOLATILE_DURABILITY_QOS;
    const match = this.#newMatchedWriter(writer, {
      flow: peer.flowFor(data.qos.reliability.kind === RELIABLE_RELIABILITY_QOS, data.unicastLocators),
      reliable,
      traits: peer.traits,
      skipsHistory: reliable && isVolatile && offersHistory,
      resumeFrom: this.#resumePoints.get(data.guid),
    });
    this.#resumePoints.delete(data.guid);
    this.matchedWriters.set(writer.handle, match);
    this.presentation?.add(match);
    this.statuses.matched.update({ total_count: 1, current_count: 1 }, { last_publication_handle: writer.handle });
  }

  onChanged(writer: Endpoint<"writer">): void {
    this.matchedWriters.get(writer.handle)?.onQosChanged();
  }

  onUnmatched(writer: Endpoint<"writer">, why: UnmatchReason): void {
    const match = this.matchedWriters.get(writer.handle);
    if (!match) return;
    const mayReturn = why !== "ignored" && !this.owner.isDeleted && this.#abandon(match, why);
    this.matchedWriters.delete(writer.handle);
    this.refused.delete(match);
    this.rtpsReader.matchedWriterRemove(writer.data.guid);
    this.presentation?.remove(match);
    this.statuses.matched.update({ current_count: -1 }, { last_publication_handle: writer.handle });
    match.close();
    if (this.owner.isDeleted) return;
    if (mayReturn) {
      this.history.suspendWriter(match.source);
    } else {
      this.history.abandonWriter(match.source);
      this.history.removeWriter(match.source);
    }
  }

  onIncompatible(policies: readonly QosPolicyId_t[], explanation: string): void {
    this.statuses.incompatible.add(policies, explanation);
  }

  close(): void {
    this.context.discovery.disposeEndpoint(this.#endpoint);
    this.merger?.close();
  }

  #describeFilter(): void {
    const { data } = this.#endpoint;
    if (this.filter) this.#endpoint.data = { ...data, properties: withFilter(data.properties, this.filter) };
  }

  /**
   * Counts what the end of the match loses, and remembers where to resume. A durable reader that matches again after a
   * change of QoS does not resume: it is a late joiner, and wants the writer's whole history.
   * Returns whether the writer may return with its instances: its lease has ended, and none of its changes is missing.
   */
  #abandon(match: MatchedWriter, why: UnmatchReason): boolean {
    const { guid } = match.writer.data;
    const point = match.proxy.abandon();
    this.presentation?.abandon(match);
    if (why === "lease_expired") this.#remember(guid, point);
    if (why === "qos_changed" && !wantsHistory(this.#endpoint.data.qos))
      this.#remember(guid, { ...point, countsLossFrom: Infinity });
    return why === "lease_expired" && point.countsLossFrom <= point.nextExpectedSn;
  }

  /** Without its resume point, a writer that returns could not be known to have lost nothing. */
  #remember(guid: Guid, point: ResumePoint): void {
    const [oldest] = this.#resumePoints.keys();
    if (oldest && this.#resumePoints.size >= LOST_WRITERS_REMEMBERED) this.history.abandonWriter({ guid: oldest });
    this.#resumePoints.set(guid, point);
  }

  #newMatchedWriter(writer: Endpoint<"writer">, attributes: MatchedWriterAttributes): MatchedWriter {
    const mayComeFromService =
      writer.peer.traits.knowsDurabilityService &&
      outlivesWriter(writer.data.qos) &&
      wantsHistory(this.#endpoint.data.qos);
    if (!mayComeFromService) return new MatchedWriter(this, writer, attributes);
    this.history.hidden.isStored = true;
    this.merger ??= new HistoryMerger(this, this.topic.name);
    return new TransientMatchedWriter(this.merger, writer, attributes).inner;
  }

  readonly #retry = () => {
    const refused = [...this.refused];
    this.refused.clear();
    this.merger?.advance();
    for (const match of refused) match.proxy.resume();
    this.presentation?.onProgress();
  };
}
