import type { InstanceHandle_t } from "../../base/handles.js";
import { RecentMap } from "../../base/recent.js";
import type { PayloadCodec } from "../../cdr/payload-codec.js";
import { isLasting, wantsHistory } from "../../discovery/durability-roles.js";
import type { Endpoint, MatchListener } from "../../discovery/endpoint.js";
import type { Departure } from "../../discovery/peer-table.js";
import type { Filter } from "../../filter/index.js";
import type { ReaderCache } from "../../history/reader-cache.js";
import type { RequestedQos } from "../../qos/matching.js";
import { type QosPolicyId_t, RELIABLE_RELIABILITY_QOS, VOLATILE_DURABILITY_QOS } from "../../qos/policies.js";
import { CYCLONE_VENDOR_ID, EntityKind, entityIdOf, type Guid } from "../../rtps/protocol.js";
import type { ResumePoint, WriterTerms } from "../../rtps/writer-proxy.js";
import type { Context } from "../infrastructure/context.js";
import type { Entity } from "../infrastructure/entity.js";
import { ownEndpoint } from "../infrastructure/own-endpoint.js";
import type { Statistics } from "../infrastructure/statistics.js";
import type { Topic } from "../topic/topic.js";
import { Inflow } from "./inflow.js";
import { LastingInflow } from "./lasting/lasting-inflow.js";
import { Merge } from "./lasting/merge.js";
import type { Presentation } from "./presentation.js";
import type { ReaderStatuses } from "./reader-statuses.js";

const LOST_WRITERS_REMEMBERED = 4096;

/** RES-3: whether a change that finds no room stays unacknowledged, and so holds its writer back. */
export function holdsBack({ reliability }: Pick<RequestedQos, "reliability">, cache: ReaderCache): boolean {
  return reliability.kind === RELIABLE_RELIABILITY_QOS && cache.limits.depth === Infinity;
}

/** What a reader gives each of its subscriptions. It has one, or for a MultiTopic one for each part. */
export interface SubscriptionHost {
  readonly owner: Entity;
  readonly statuses: ReaderStatuses;
  readonly counters: Omit<Statistics, "backlog">;
  readonly presentation: Presentation | undefined;
  qosFor(topic: Topic): RequestedQos;
  /** Gives a data listener its call, if one is due. Tells whether it did. */
  callDataListener(): boolean;
}

/** A reader's life in the domain on one topic: its announcement, and an inflow from each matched writer. */
export class Subscription implements MatchListener<"writer"> {
  readonly owner: Entity;
  readonly context: Context;
  readonly statuses: ReaderStatuses;
  readonly counters: SubscriptionHost["counters"];
  readonly presentation: Presentation | undefined;
  readonly codec: PayloadCodec<unknown, unknown>;
  readonly inflows = new Map<InstanceHandle_t, Inflow>();
  /** Inflows whose next change found no room. */
  readonly refused = new Set<Inflow>();
  readonly holdsBack: boolean;
  /** While the reader of a MultiTopic is full, its parts take no changes. */
  isPaused = false;
  /** Made for the first writer whose changes a durability service may bring too. */
  merge: Merge | undefined;
  readonly #endpoint: Endpoint<"reader">;
  /** Where each writer had got to when it was unmatched, so that its return repeats nothing. */
  readonly #resumePoints = new RecentMap<Guid, ResumePoint>(LOST_WRITERS_REMEMBERED);

  constructor(
    private readonly host: SubscriptionHost,
    private readonly topic: Topic,
    readonly cache: ReaderCache,
    readonly filter?: Filter,
  ) {
    const qos = host.qosFor(topic);
    this.owner = host.owner;
    this.context = host.owner.context;
    this.statuses = host.statuses;
    this.counters = host.counters;
    this.presentation = host.presentation;
    this.codec = topic.type.codec;
    this.holdsBack = holdsBack(qos, cache);
    const kind = this.codec.keyed ? EntityKind.KEYED_READER : EntityKind.READER;
    this.#endpoint = ownEndpoint(host.owner, "reader", kind, topic, qos);
    this.context.discovery.matcher.readerListeners.set(this.#endpoint, this);
    this.context.discovery.publish(this.#endpoint);
  }

  announce(): void {
    this.#endpoint.data = { ...this.#endpoint.data, qos: this.host.qosFor(this.topic) };
    this.context.discovery.publish(this.#endpoint);
  }

  callDataListener(): boolean {
    return this.host.callDataListener();
  }

  onRoom(): void {
    if (this.refused.size > 0) this.context.reactor.soon(this.#retry);
  }

  onMatched(writer: Endpoint<"writer">): void {
    const { peer, data } = writer;
    const { guid, qos } = this.#endpoint.data;
    const isVolatile = qos.durability.kind === VOLATILE_DURABILITY_QOS;
    const reliable = qos.reliability.kind === RELIABLE_RELIABILITY_QOS;
    // Cyclone offers its history to every reader, and leaves it to a volatile one to skip it.
    const offersHistory = peer.vendorId === CYCLONE_VENDOR_ID && data.qos.durability.kind !== VOLATILE_DURABILITY_QOS;
    const inflow = this.#openInflow(writer, {
      readerId: entityIdOf(guid),
      writerId: entityIdOf(data.guid),
      outbox: peer.outboxFor(data.qos.reliability.kind === RELIABLE_RELIABILITY_QOS, data.addresses),
      reliable,
      greets: peer.isDcps,
      skipsHistory: reliable && isVolatile && offersHistory,
      maxSampleBytes: this.context.limits.max_sample_bytes,
      resumeFrom: this.#resumePoints.get(data.guid),
    });
    this.#resumePoints.delete(data.guid);
    this.inflows.set(writer.handle, inflow);
    this.context.router.addProxy(peer.prefix, inflow.proxy);
    this.presentation?.add(inflow);
    this.statuses.matched.update({ total_count: 1, current_count: 1 }, { last_publication_handle: writer.handle });
  }

  onChanged(writer: Endpoint<"writer">): void {
    this.inflows.get(writer.handle)?.refresh();
  }

  onUnmatched(writer: Endpoint<"writer">, why: Departure): void {
    const inflow = this.inflows.get(writer.handle);
    if (!inflow) return;
    if (why !== "ignored" && !this.owner.isDeleted) this.#abandon(inflow, why);
    this.inflows.delete(writer.handle);
    this.refused.delete(inflow);
    this.context.router.removeProxy(writer.peer.prefix, inflow.proxy);
    this.presentation?.remove(inflow);
    this.statuses.matched.update({ current_count: -1 }, { last_publication_handle: writer.handle });
    inflow.close();
    if (!this.owner.isDeleted) this.cache.removeSource(inflow.source);
  }

  onIncompatible(policies: readonly QosPolicyId_t[], explanation: string): void {
    this.statuses.incompatible.add(policies, explanation);
  }

  close(): void {
    this.context.discovery.withdraw(this.#endpoint);
  }

  /** A durable reader that returns to a partition is a late joiner again: it wants the current state, seen or not. */
  #abandon(inflow: Inflow, why: Departure): void {
    const { guid } = inflow.writer.data;
    const point = inflow.proxy.abandon();
    this.presentation?.abandon(inflow);
    if (why === "lost") this.#resumePoints.set(guid, point);
    if (why !== "parted" || wantsHistory(this.#endpoint.data.qos)) return;
    this.#resumePoints.set(guid, { ...point, countsLossFrom: Infinity });
  }

  #openInflow(writer: Endpoint<"writer">, terms: WriterTerms): Inflow {
    const hasCopies = writer.peer.isDcps && isLasting(writer.data.qos) && wantsHistory(this.#endpoint.data.qos);
    if (!hasCopies) return new Inflow(this, writer, terms);
    this.merge ??= new Merge(this, this.topic.name);
    return new LastingInflow(this.merge, writer, terms);
  }

  readonly #retry = () => {
    const refused = [...this.refused];
    this.refused.clear();
    this.merge?.advance();
    for (const inflow of refused) inflow.proxy.resume();
    this.presentation?.onProgress();
  };
}
