import { compareDurations, toMilliseconds } from "../base/time.js";
import {
  abandonedAtOf,
  isAheadOf,
  isResent,
  isTombstone,
  stampOf,
  stampOfTime,
} from "../endpoint/transient/change-version.js";
import { owns, register, unregister } from "../history/reader/ownership.js";
import type { OfferedQos } from "../qos/matching.js";
import { BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS, EXCLUSIVE_OWNERSHIP_QOS } from "../qos/policies.js";
import { UNREGISTERED } from "../rtps/messages/constants.js";
import type { Guid } from "../rtps/messages/guid.js";
import { metadataOf } from "../rtps/messages/sample-metadata.js";
import type { ReceivedChange } from "../rtps/messages/submessages.js";
import type { ChangeStore } from "./change-store.js";
import { BYTES_PER } from "./memory-budget.js";
import type { ChangeHeader, StoredTopic } from "./records.js";
import type { OriginalWriter, RetainedInstance } from "./retained-instance.js";
import type { Limit, ServiceHistory } from "./service-history.js";
import type { ServiceParts } from "./service-parts.js";
import type { WriterPosition, WriterPositions } from "./writer-positions.js";

/**
 * Gives each change its `Version`, after applying OWNERSHIP (DDS 1.4 §2.2.3.9) and DESTINATION_ORDER (§2.2.3.17) as a
 * DataReader would. It also tracks which writers have registered which instances. An `origin` is a live writer.
 */
export class ChangeVersioner {
  readonly origins = new Map<Guid, OriginalWriter>();

  constructor(
    public qos: OfferedQos,
    private readonly history: ServiceHistory,
    private readonly positions: WriterPositions,
    private readonly parts: ServiceParts,
  ) {}

  restore({ changes, positions, isOrderedByKey }: StoredTopic, changeStore: ChangeStore): void {
    for (const position of positions) this.positions.restore(position);
    for (const change of changes) {
      const { header } = change;
      const instance = this.history.find(header.keyHash) ?? this.history.create(header.keyHash);
      const position = this.positions.of(header.writer);
      const last = isOrderedByKey ? instance.last?.header : undefined;
      const lowest = last ? last.stamp + Number(last.writer !== header.writer) : 0;
      const isRaised = header.stamp < lowest;
      if (isRaised) header.stamp = lowest;
      header.writer = position.writer;
      position.highest = Math.max(position.highest, header.writerSn);
      const retained = this.history.restore(instance, change);
      if (isRaised) changeStore.save(retained);
    }
    this.history.finishRestoring();
  }

  join(origin: OriginalWriter): void {
    this.origins.set(origin.guid, origin);
    origin.isReturning = this.positions.of(origin.guid).handled > 0;
  }

  /** Unregisters all the writer's instances, because it is gone or has lost its liveliness. */
  release(origin: OriginalWriter): void {
    for (const instance of origin.unregistered) this.history.dropUnregistration(instance, origin);
    for (const instance of origin.instances as Set<RetainedInstance>) {
      const writtenAt = instance.registrations.find(({ writer }) => writer === origin)?.writtenAt ?? 0;
      this.#unregister(instance, origin);
      if (this.qos.ownership.kind === EXCLUSIVE_OWNERSHIP_QOS) origin.lapsed.set(instance.keyHash, writtenAt);
      this.history.review(instance);
    }
  }

  /** A writer that is alive again owns its instances again, without writing them (DDS 1.4 §2.2.3.9.2). */
  resume(origin: OriginalWriter): void {
    for (const [keyHash, writtenAt] of origin.lapsed) {
      const instance = this.history.find(keyHash);
      if (!instance || origin.instances.has(instance)) continue;
      this.#register(instance, origin, writtenAt);
      this.history.review(instance);
    }
    origin.lapsed.clear();
  }

  /** Whether keeping the change, which `writer` numbered `sn`, would take more memory. */
  wouldGrow(writer: Guid, sn: number, change: ReceivedChange): boolean {
    const { keyHash, status = 0 } = change.inline ?? {};
    if (!keyHash || status === UNREGISTERED || isTombstone(change) || sn <= this.positions.of(writer).handled)
      return false;
    const instance = this.history.find(keyHash);
    if (!instance) return !(status & UNREGISTERED && this.history.forgetsAtOnce);
    const [, duplicate] = instance.around(writer, sn);
    if (status !== 0 || duplicate) return false;
    const oldest = instance.changes.find(({ header }) => header.status === 0);
    if (!oldest || instance.sampleCount < this.history.depth) return true;
    return oldest.payload !== undefined && change.end - change.start > oldest.payloadBytes;
  }

  /**
   * The owner of the change's instance, if that is a stronger writer than `origin`, so that the change would be
   * dropped.
   */
  outrankingOwnerOf(origin: OriginalWriter, { sn, inline }: ReceivedChange): OriginalWriter | undefined {
    if (this.qos.ownership.kind !== EXCLUSIVE_OWNERSHIP_QOS || inline?.status === UNREGISTERED) return undefined;
    const instance = this.history.find(inline?.keyHash ?? "");
    if (!instance || sn <= this.positions.of(origin.guid).handled || owns(origin, instance, this.#now))
      return undefined;
    const rivals = instance.registrations.map(({ writer }) => writer as OriginalWriter);
    return rivals.find((rival) => rival !== origin && owns(rival, instance, this.#now));
  }

  /** Takes a change from its own writer. Returns the resource limit that keeps it out, if one does. */
  take(origin: OriginalWriter, change: ReceivedChange, isHistory: boolean, hasRefused: boolean): Limit | undefined {
    const { keyHash, status = 0 } = change.inline ?? {};
    const { sn } = change;
    const position = this.positions.of(origin.guid);
    const isRepeat = sn <= position.handled;
    origin.through = sn;
    if (!keyHash || change.payload === "none") return undefined;
    const isNew = !isRepeat && status !== UNREGISTERED;
    const instance = this.history.find(keyHash) ?? (isNew ? this.history.create(keyHash) : undefined);
    if (!instance) return undefined;
    this.#register(instance, origin);
    const rival = instance.last?.header.writer;
    const stamp = isNew ? this.#stampFor(origin, position, change, instance, isHistory) : undefined;
    const header = headerOf(position.writer, sn, instance, change, stamp ?? stampOfTime(change));
    const limit = stamp === undefined ? undefined : this.history.keep(instance, header, payloadOf(change));
    if (status & UNREGISTERED || (limit && !instance.last)) this.#unregister(instance, origin);
    if (status & UNREGISTERED && instance.changes.length > 0 && instance.last?.header !== header) {
      const unregistration = { ...header, status: UNREGISTERED, isTombstone: false };
      this.history.addUnregistration(instance, origin, unregistration, payloadOf(change));
    }
    position.highest = Math.max(position.highest, sn);
    if (!isHistory) position.liveFrom = Math.min(position.liveFrom, sn);
    if (!limit && !hasRefused) position.handled = Math.max(position.handled, sn);
    this.#savePositions(rival, origin.guid);
    this.history.review(instance);
    return limit;
  }

  /**
   * Takes a change from another service, which has given it a version. `isHistory` says that the other service had it
   * before they matched.
   */
  takeFromReplica(writer: Guid, sn: number, change: ReceivedChange, isHistory: boolean): void {
    const { keyHash, status = 0 } = change.inline ?? {};
    if (!keyHash) return;
    const position = this.positions.of(writer);
    const known = this.history.find(keyHash);
    // Services forward every change to each other, so ours come back. If we have forgotten the instance since, storing
    // such an echo would send it round for ever.
    const isEnding = status !== 0 || isTombstone(change);
    const isEcho =
      !isHistory && (isEnding ? sn <= position.highest : sn >= position.liveFrom && sn <= position.handled);
    if (!known && (isEcho || status === UNREGISTERED)) return;
    const instance = known ?? this.history.create(keyHash);
    const rival = instance.last?.header.writer;
    const origin = this.origins.get(writer);
    const isAheadOfWriter = origin?.isAlive && sn > origin.through && !isTombstone(change);
    if (isAheadOfWriter && status & UNREGISTERED) this.#unregister(instance, origin);
    else if (isAheadOfWriter) this.#register(instance, origin);
    const header = headerOf(position.writer, sn, instance, change, stampOf(change));
    header.isTombstone = isTombstone(change);
    header.abandonedAt = abandonedAtOf(change);
    header.isResent = isHistory || isResent(change);
    if (status !== UNREGISTERED) this.history.keep(instance, header, payloadOf(change));
    position.highest = Math.max(position.highest, sn);
    this.#savePositions(rival, writer);
    this.history.review(instance);
  }

  get #now(): number {
    return this.parts.context.reactor.clock.now();
  }

  /** The stamp of the change's version, or undefined if a DataReader would drop the change. */
  #stampFor(
    origin: OriginalWriter,
    position: WriterPosition,
    change: ReceivedChange,
    instance: RetainedInstance,
    isHistory: boolean,
  ) {
    const { ownership, destination_order } = this.qos;
    const isExclusive = ownership.kind === EXCLUSIVE_OWNERSHIP_QOS;
    if (isExclusive && !owns(origin, instance, this.#now)) return undefined;
    const isBySource = destination_order.kind === BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS;
    const stamp = isBySource ? stampOfTime(change) : stampOf(change);
    const last = instance.last?.header;
    if (!last) return stamp;
    if (isBySource && !last.isTombstone && !this.#isInSourceOrder(origin, change, instance, last)) return undefined;
    // The order is settled already if this writer made the last change, or if another service has sent us a later
    // change of this writer, and with it this one.
    if (last.writer === origin.guid || change.sn <= position.highest) return stamp;
    // A live change is the newest by its arrival. A change from the writer's history keeps its stamp, so that it cannot
    // undo what another writer has done since.
    const outranks = isExclusive && origin.strength > (this.origins.get(last.writer)?.strength ?? Infinity);
    const isOld = isHistory && stamp < last.stamp && !outranks && !this.#isClockBehind(origin, stamp, last.stamp);
    return isOld ? stamp : Math.max(stamp, last.stamp + 1);
  }

  /**
   * BY_SOURCE_TIMESTAMP accepts a later timestamp, or an equal one from a lower GUID. An earlier one is accepted too
   * where a clock that was set back explains it.
   */
  #isInSourceOrder(
    origin: OriginalWriter,
    change: ReceivedChange,
    { registrations }: RetainedInstance,
    last: ChangeHeader,
  ): boolean {
    const order = compareDurations(change, last);
    if (order > 0 || (order === 0 && origin.guid <= last.writer)) return true;
    if (this.parts.clockSteps.explainsReversal(toMilliseconds(last), toMilliseconds(change), this.#now)) return true;
    const hasLeft = !registrations.some(({ writer }) => writer.guid === last.writer);
    return hasLeft && this.#isClockBehind(origin, stampOfTime(change), stampOfTime(last));
  }

  /** Whether the writer's clock has not reached `rivalStamp` yet. Its lower stamps then say nothing about the order. */
  #isClockBehind({ peer, isReturning }: OriginalWriter, stamp: number, rivalStamp: number): boolean {
    const timeOfDay = this.parts.context.reactor.clock.wallTime(this.#now) + Math.min(0, peer.clockOffset);
    return isAheadOf(rivalStamp, timeOfDay) && (isReturning || !isAheadOf(stamp, timeOfDay));
  }

  #savePositions(rival: Guid | undefined, writer: Guid): void {
    if (rival === undefined || rival === writer) return;
    this.positions.save(rival);
    this.positions.save(writer);
  }

  #register(instance: RetainedInstance, origin: OriginalWriter, writtenAt = this.#now): void {
    const { length } = instance.registrations;
    register(instance, origin, writtenAt);
    this.parts.budget.charge((instance.registrations.length - length) * BYTES_PER.registration);
    this.history.dropUnregistration(instance, origin);
  }

  #unregister(instance: RetainedInstance, origin: OriginalWriter): void {
    const { length } = instance.registrations;
    unregister(instance, origin);
    origin.lapsed.delete(instance.keyHash);
    this.parts.budget.charge((instance.registrations.length - length) * BYTES_PER.registration);
  }
}

function headerOf(
  writer: Guid,
  writerSn: number,
  { keyHash }: RetainedInstance,
  change: ReceivedChange,
  stamp: number,
) {
  const { sec, nanosec, inline } = change;
  const header: ChangeHeader = {
    writer,
    writerSn,
    stamp,
    keyHash,
    status: inline?.status ?? 0,
    sec,
    nanosec,
    lifespan: inline?.lifespan,
    abandonedAt: 0,
    isTombstone: false,
    isResent: false,
    metadata: inline && metadataOf(inline),
  };
  return header;
}

function payloadOf({ bytes, start, end }: ReceivedChange): Buffer {
  return bytes.subarray(start, end);
}
