import { HANDLE_NIL, type InstanceHandle_t } from "../../base/handles.js";
import type { Reactor } from "../../base/reactor.js";
import { toMilliseconds } from "../../base/time.js";
import { Schedule, timeAfter } from "../../base/timers.js";
import type { DataReaderQos } from "../../qos/entity-qos.js";
import {
  BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS,
  EXCLUSIVE_OWNERSHIP_QOS,
  RELIABLE_RELIABILITY_QOS,
} from "../../qos/policies.js";
import { DISPOSED, UNREGISTERED } from "../../rtps/messages/constants.js";
import { DeadlineMonitor, type MonitoredInstance } from "../deadline-monitor.js";
import { type CacheLimits, cacheLimits } from "../limits.js";
import { CacheCapacity } from "./cache-capacity.js";
import { type CachedSample, newCachedSample, REVIVED, type ReaderInstance, type WriterInfo } from "./cached-sample.js";
import { ClockSteps } from "./clock-steps.js";
import { DeferredEvictions } from "./deferred-evictions.js";
import { isInSourceOrder, isKnownToBeLater, noteSourceOrder } from "./destination-order.js";
import { HiddenInstances } from "./hidden-instances.js";
import { LapsedRegistrations } from "./lapsed-registrations.js";
import { owns, register, unregister } from "./ownership.js";
import type { ReaderInstances } from "./reader-instances.js";
import { compact, compactSizeOf } from "./sample-memory.js";
import { SampleStore } from "./sample-store.js";
import {
  ALIVE_INSTANCE_STATE,
  type InstanceStateKind,
  NEW_VIEW_STATE,
  NOT_ALIVE_DISPOSED_INSTANCE_STATE,
  NOT_ALIVE_NO_WRITERS_INSTANCE_STATE,
  NOT_REJECTED,
  REJECTED_BY_INSTANCES_LIMIT,
  REJECTED_BY_SAMPLES_LIMIT,
  type SampleRejectedStatusKind,
} from "./states.js";

export interface HistoryListener {
  onDataAvailable(): void;
  /** Samples or instances were removed other than by `take`, so a change that was rejected may fit now. */
  onRoom(): void;
  onDeadlineMissed(handle: InstanceHandle_t, count: number, instance: MonitoredInstance): void;
  /** HISTORY has evicted a sample that was never read. */
  onEvictedUnread(): void;
  /** BY_SOURCE_TIMESTAMP has dropped a change. */
  onOutOfOrder(): void;
  /** The memory that the listener holds for samples that it has taken. It counts against `max_cache_bytes`. */
  retainedBytes?(): number;
}

/**
 * A DataReader's samples and instances. `add` decides what each change does to them, by the policies in this order:
 * 1. RESOURCE_LIMITS, for a new instance (`CacheCapacity`).
 * 2. OWNERSHIP (`owns`) and DESTINATION_ORDER (`isInSourceOrder`). A change that fails either is dropped, but it
 *    still registers or unregisters its writer.
 * 3. TIME_BASED_FILTER, which holds back the newest sample that comes too soon.
 * 4. HISTORY and RESOURCE_LIMITS, which evict an older sample or reject this one.
 * Timers apply DEADLINE and READER_DATA_LIFECYCLE here, and LIFESPAN in `SampleStore`.
 *
 * An instance is in one of three states (DDS 1.4 §2.2.2.5.1.3, Figure 2.11):
 * - ALIVE, at first and whenever a sample is stored. Returning to it starts a new generation, whose view state is NEW.
 * - NOT_ALIVE_DISPOSED, after a dispose by a writer that owns it.
 * - NOT_ALIVE_NO_WRITERS, if it was ALIVE when its last writer unregistered it, was unmatched or lost its liveliness.
 *   It is ALIVE again if that writer regains its liveliness.
 *
 * Invariants:
 * - The samples without data that report a change of state count against neither the depth nor `max_samples`.
 * - Only ALIVE instances have a deadline, and only the others are purged.
 * - The application sees an instance from its first sample, until it has neither samples nor live writers. Before and
 *   after that it is hidden or unknown, and it always appears as NEW, with generations from 0.
 * - A rejected change is not stored, and the caller may offer it again.
 */
export class ReaderHistory {
  /** Set by the first loan. Samples are then read in place as they come, since the application is likely to borrow those too. */
  lends = false;
  readonly store: SampleStore;
  readonly limits: CacheLimits;
  readonly clockSteps: ClockSteps;
  readonly deferredEvictions: DeferredEvictions;
  readonly hidden: HiddenInstances;
  readonly #capacity: CacheCapacity;
  readonly #lapsed = new LapsedRegistrations();
  readonly #reliable: boolean;
  /** At a limit, a BEST_EFFORT KEEP_ALL reader discards its old samples (DDS 1.4 §2.2.3.18). */
  readonly #discardsOld: boolean;
  readonly #exclusive: boolean;
  readonly #bySourceTimestamp: boolean;
  readonly #deadlines: DeadlineMonitor;
  /** When each instance's time-filtered sample is to be stored. */
  readonly #separations: Schedule<ReaderInstance>;
  readonly #purges: Schedule<ReaderInstance>;
  #separation = 0;
  #purgeDelays = { disposed: Infinity, noWriters: Infinity };

  constructor(
    readonly instances: ReaderInstances,
    qos: DataReaderQos,
    maxBytes: number,
    private readonly reactor: Reactor,
    private readonly listener: HistoryListener,
  ) {
    this.limits = cacheLimits(qos, maxBytes);
    this.#reliable = qos.reliability.kind === RELIABLE_RELIABILITY_QOS;
    this.#discardsOld = !this.#reliable && this.limits.depth === Infinity;
    this.#exclusive = qos.ownership.kind === EXCLUSIVE_OWNERSHIP_QOS;
    this.#bySourceTimestamp = qos.destination_order.kind === BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS;
    this.store = new SampleStore(reactor, maxBytes, (instance) => this.#afterRemoval(instance));
    this.clockSteps = new ClockSteps(reactor.clock);
    this.deferredEvictions = new DeferredEvictions(reactor, (instance) => this.#evictTo(instance, this.limits.depth));
    this.#capacity = new CacheCapacity(this.limits, this.store, instances, listener.retainedBytes);
    this.hidden = new HiddenInstances(maxBytes, (instance) => this.#forget(instance));
    this.#deadlines = new DeadlineMonitor(reactor, listener.onDeadlineMissed);
    this.#separations = new Schedule(reactor, (instance, now) => this.#onSeparationEnded(instance, now));
    this.#purges = new Schedule(reactor, (instance) => this.#purge(instance));
    this.setQos(qos);
  }

  setQos({ deadline, time_based_filter, reader_data_lifecycle: lifecycle }: DataReaderQos): void {
    const now = this.reactor.clock.now();
    const separation = toMilliseconds(time_based_filter.minimum_separation);
    const alive = this.instances.all.filter((instance) => instance.state === ALIVE_INSTANCE_STATE);
    this.#deadlines.setPeriod(toMilliseconds(deadline.period), alive, now);
    this.#purgeDelays = {
      disposed: toMilliseconds(lifecycle.autopurge_disposed_samples_delay),
      noWriters: toMilliseconds(lifecycle.autopurge_nowriter_samples_delay),
    };
    this.#separation = separation;
    for (const instance of this.instances.all) {
      if (instance.state !== ALIVE_INSTANCE_STATE) this.#schedulePurge(instance);
      if (instance.timeFiltered) this.#separations.move(instance.timeFiltered.slot, this.#separationEnd(instance));
    }
  }

  /** Whether a new sample for `instance` may evict one that the application has not read. */
  wouldEvictUnread(instance: ReaderInstance): boolean {
    const { depth, samples, samplesPerInstance } = this.limits;
    if (!this.#discardsOld) return instance.sampleCount >= depth && instance.oldest?.isRead === false;
    return instance.sampleCount >= samplesPerInstance || this.store.sampleCount >= samples;
  }

  /** `known` is the change's instance, if the history has it. `expiresAt` is when the change's LIFESPAN ends. */
  add(
    cached: CachedSample,
    known: ReaderInstance | undefined,
    expiresAt: number,
    now: number,
  ): SampleRejectedStatusKind {
    const instance = known ?? this.#hiddenInstanceOf(cached);
    if (!instance) return NOT_REJECTED;
    const appears = !known && wouldAppear(instance, cached);
    const rejection = appears ? this.#rejectionOfInstance(cached) : NOT_REJECTED;
    if (rejection !== NOT_REJECTED) return rejection;
    if (instance.lapsed) this.#lapsed.remove(instance, cached.writer.guid);
    register(instance, cached.writer, now);
    const takesEffect =
      (!this.#exclusive || owns(cached.writer, instance, now)) &&
      (!this.#bySourceTimestamp || this.#checkSourceOrder(cached, instance, now));
    if (takesEffect && appears) this.#show(instance);
    if (takesEffect && cached.status === 0) return this.#addSample(cached, instance, expiresAt, now);
    // A sample that is out of order still shows that the instance has a live writer.
    if (known?.state === NOT_ALIVE_NO_WRITERS_INSTANCE_STATE && cached.status === 0 && !cached.writer.isAbsent)
      this.#revive(known, cached.writer, now);
    if (takesEffect && cached.status & DISPOSED) {
      if (this.#bySourceTimestamp) noteSourceOrder(cached, instance, now);
      this.#flushTimeFiltered(instance, now);
      this.#setNotAlive(instance, NOT_ALIVE_DISPOSED_INSTANCE_STATE, cached, now);
    }
    if (cached.status & UNREGISTERED) this.#unregister(instance, cached, now);
    if (instance.isHidden) this.hidden.review(instance);
    return NOT_REJECTED;
  }

  /** Why the history could not take all of `changes` at once, as it must take a coherent set. */
  rejectionOfAll(changes: readonly CachedSample[]): SampleRejectedStatusKind {
    const rejection = this.#capacity.rejectionOfAll(changes, this.#discardsOld);
    return this.#evictsDeferredFor(rejection) ? this.#capacity.rejectionOfAll(changes, false) : rejection;
  }

  /** Unregisters a writer from all its instances, because it was deleted or unmatched. */
  removeWriter(writer: WriterInfo): void {
    const now = this.reactor.clock.now();
    const time = this.reactor.clock.timestamp(now);
    for (const instance of writer.instances) {
      this.#unregister(instance, newCachedSample(writer, instance.id, UNREGISTERED, undefined, time), now);
    }
  }

  /** Like `removeWriter`, for a writer that is not alive and may return. */
  suspendWriter(writer: WriterInfo): void {
    for (const instance of writer.instances) {
      const registration = instance.registrations.find((each) => each.writer === writer);
      if (registration) this.#lapsed.add(instance, registration);
    }
    this.removeWriter(writer);
  }

  /** Registers a suspended writer again. Its instances that had no writers become ALIVE, and it may own them again. */
  resumeWriter(writer: WriterInfo): void {
    const now = this.reactor.clock.now();
    for (const instance of this.#lapsed.instancesOf(writer.guid)) {
      const registration = this.#lapsed.remove(instance, writer.guid);
      if (!registration) continue;
      register(instance, writer, registration.writtenAt);
      if (instance.state === NOT_ALIVE_NO_WRITERS_INSTANCE_STATE) this.#revive(instance, writer, now);
    }
  }

  /** Ends the registrations of a suspended writer that will not return, or that may have unregistered unseen. */
  abandonWriter({ guid }: Pick<WriterInfo, "guid">): void {
    for (const instance of this.#lapsed.instancesOf(guid)) {
      if (this.#lapsed.remove(instance, guid) && instance.isHidden) this.hidden.review(instance);
    }
  }

  /** Hides an instance that has no samples and no live writers (DDS 1.4 §2.2.2.5.1.8). */
  forgetIfUnused(instance: ReaderInstance): void {
    if (instance.oldest || instance.registrations.length > 0) return;
    if (!instance.isHidden) {
      this.instances.remove(instance);
      instance.latest = undefined;
    }
    this.hidden.review(instance);
  }

  close(): void {
    for (const timed of [this.store, this.#deadlines, this.#separations, this.#purges, this.deferredEvictions])
      timed.close();
  }

  /** Samples that are kept beyond their depth must cause no rejection, so they go now. Returns true if any went. */
  #evictsDeferredFor(rejection: SampleRejectedStatusKind): boolean {
    return rejection === REJECTED_BY_SAMPLES_LIMIT && this.deferredEvictions.evictAll();
  }

  /** Evicts what may be evicted to overcome a rejection. Returns true if anything went. */
  #evictsFor(rejection: SampleRejectedStatusKind, written?: ReaderInstance): boolean {
    if (rejection === NOT_REJECTED || rejection === REJECTED_BY_INSTANCES_LIMIT) return false;
    if (!this.#discardsOld) return this.#evictsDeferredFor(rejection);
    const instance = rejection === REJECTED_BY_SAMPLES_LIMIT ? this.store.oldestWithData?.instance : written;
    if (!instance) return false;
    this.#evictTo(instance, instance.sampleCount - 1);
    if (instance !== written) this.forgetIfUnused(instance);
    return true;
  }

  #rejectionOfInstance(cached: CachedSample): SampleRejectedStatusKind {
    let rejection = this.#capacity.rejectionOfInstance(cached);
    while (this.#evictsFor(rejection)) rejection = this.#capacity.rejectionOfInstance(cached);
    return rejection;
  }

  /** Undefined for a change of state that can have no effect, now or later, on an instance that is not known. */
  #hiddenInstanceOf(cached: CachedSample): ReaderInstance | undefined {
    const matters = cached.status === 0 || (cached.status & DISPOSED && (this.#exclusive || this.#bySourceTimestamp));
    return this.hidden.withId(cached.id) ?? (matters ? this.instances.create(cached) : undefined);
  }

  #show(instance: ReaderInstance): void {
    this.hidden.remove(instance);
    this.#purges.remove(instance.purge);
    instance.state = ALIVE_INSTANCE_STATE;
    instance.view = NEW_VIEW_STATE;
    instance.disposedGeneration = instance.noWritersGeneration = 0;
    instance.storedAt = -Infinity;
    this.instances.add(instance);
  }

  #forget(instance: ReaderInstance): void {
    this.#purges.remove(instance.purge);
    this.#lapsed.removeAll(instance);
    for (const { writer } of instance.registrations) unregister(instance, writer);
  }

  #checkSourceOrder(cached: CachedSample, instance: ReaderInstance, now: number): boolean {
    if (isInSourceOrder(cached, instance) || isKnownToBeLater(cached, instance, this.clockSteps, now)) return true;
    if (cached.status !== UNREGISTERED) this.listener.onOutOfOrder();
    return false;
  }

  #addSample(sample: CachedSample, instance: ReaderInstance, expiresAt: number, now: number): SampleRejectedStatusKind {
    const isTooSoon = this.#separation > 0 && now < this.#separationEnd(instance);
    const rejection = isTooSoon
      ? this.#holdTimeFiltered(sample, instance, expiresAt)
      : this.#store(sample, instance, expiresAt, now);
    if (this.#deadlines.isOn && instance.state === ALIVE_INSTANCE_STATE) this.#deadlines.renew(instance, now);
    if (this.#bySourceTimestamp && rejection === NOT_REJECTED) noteSourceOrder(sample, instance, now);
    return rejection;
  }

  #store(sample: CachedSample, instance: ReaderInstance, expiresAt: number, now: number): SampleRejectedStatusKind {
    let rejection = this.#makeRoomFor(sample, instance);
    while (this.#evictsFor(rejection, instance)) rejection = this.#makeRoomFor(sample, instance);
    if (rejection !== NOT_REJECTED) return rejection;
    if (instance.state !== ALIVE_INSTANCE_STATE) this.#setAlive(instance, now);
    else if (instance.newest?.status === REVIVED) this.store.remove(instance.newest);
    if (instance.timeFiltered) this.#dropTimeFiltered(instance);
    instance.storedAt = now;
    this.store.append(sample, instance, expiresAt);
    this.listener.onDataAvailable();
    return NOT_REJECTED;
  }

  /** Applies HISTORY and RESOURCE_LIMITS. An instance at its depth loses its oldest sample, unless that is deferred. */
  #makeRoomFor(sample: CachedSample, instance: ReaderInstance): SampleRejectedStatusKind {
    const { depth } = this.limits;
    if (instance.sampleCount < depth) return this.#capacity.rejectionOfSample(instance);
    const isDeferred = instance.oldest?.isRead === false && this.deferredEvictions.defer(instance);
    if (isDeferred && this.#capacity.rejectionOfSample(instance) === NOT_REJECTED) return NOT_REJECTED;
    if (!this.#capacity.mayReplace(sample, instance)) return REJECTED_BY_SAMPLES_LIMIT;
    this.#evictTo(instance, (isDeferred ? instance.sampleCount : depth) - 1);
    return NOT_REJECTED;
  }

  /** Samples without data do not count towards the depth, and leave with the sample that follows them. */
  #evictTo(instance: ReaderInstance, count: number): void {
    for (let oldest = instance.oldest; oldest && instance.sampleCount > count; oldest = instance.oldest) {
      this.store.remove(oldest);
      if (oldest.status === 0 && !oldest.isRead) this.listener.onEvictedUnread();
    }
  }

  #separationEnd(instance: ReaderInstance): number {
    return timeAfter(instance.storedAt, this.#separation);
  }

  /** Keeps the newest filtered sample, since it is the last value if the writer now goes quiet (DDS 1.4 §2.2.3.12). */
  #holdTimeFiltered(cached: CachedSample, instance: ReaderInstance, expiresAt: number): SampleRejectedStatusKind {
    if (!this.#capacity.mayHoldTimeFiltered(instance)) return REJECTED_BY_SAMPLES_LIMIT;
    compact(cached);
    const slot = instance.timeFiltered?.slot ?? this.#separations.add(instance, this.#separationEnd(instance));
    this.#setTimeFiltered(instance, { cached, expiresAt, slot });
    return NOT_REJECTED;
  }

  #setTimeFiltered(instance: ReaderInstance, timeFiltered: ReaderInstance["timeFiltered"]): void {
    if (instance.timeFiltered) this.#capacity.timeFilteredBytes -= compactSizeOf(instance.timeFiltered.cached);
    if (timeFiltered) this.#capacity.timeFilteredBytes += compactSizeOf(timeFiltered.cached);
    instance.timeFiltered = timeFiltered;
  }

  #onSeparationEnded(instance: ReaderInstance, now: number): void {
    const { timeFiltered } = instance;
    this.#setTimeFiltered(instance, undefined);
    this.listener.onRoom();
    if (!timeFiltered || timeFiltered.expiresAt <= now) return;
    if (this.#store(timeFiltered.cached, instance, timeFiltered.expiresAt, now) === NOT_REJECTED) return;
    this.#setTimeFiltered(instance, timeFiltered);
    this.#separations.move(timeFiltered.slot, now + Math.max(this.#separation, 1));
  }

  /**
   * Called before an instance stops being alive. A reliable reader must get the last value, and storing that later
   * would make the instance alive again, so it is stored now. A best-effort reader drops it.
   */
  #flushTimeFiltered(instance: ReaderInstance, now: number): void {
    const { timeFiltered } = instance;
    this.#dropTimeFiltered(instance);
    if (this.#reliable && timeFiltered && timeFiltered.expiresAt > now)
      this.#store(timeFiltered.cached, instance, timeFiltered.expiresAt, now);
  }

  #dropTimeFiltered(instance: ReaderInstance): void {
    this.#separations.remove(instance.timeFiltered?.slot);
    this.#setTimeFiltered(instance, undefined);
  }

  #setAlive(instance: ReaderInstance, now: number): void {
    if (instance.state === NOT_ALIVE_DISPOSED_INSTANCE_STATE) instance.disposedGeneration++;
    else instance.noWritersGeneration++;
    this.store.setStates(instance, NEW_VIEW_STATE, ALIVE_INSTANCE_STATE);
    this.#purges.remove(instance.purge);
    this.#deadlines.renew(instance, now);
  }

  /** A sample without data reports the change of state, until one with data takes its place. */
  #revive(instance: ReaderInstance, writer: WriterInfo, now: number): void {
    const notice = newCachedSample(writer, instance.id, REVIVED, undefined, this.reactor.clock.timestamp(now));
    if (!instance.isHidden) this.#setAlive(instance, now);
    else if (this.#rejectionOfInstance(notice) === NOT_REJECTED) this.#show(instance);
    else return;
    this.#deadlines.renew(instance, now);
    this.store.append(notice, instance, Infinity);
    this.listener.onDataAvailable();
  }

  #unregister(instance: ReaderInstance, cached: CachedSample, now: number): void {
    unregister(instance, cached.writer);
    if (instance.registrations.length > 0) return;
    this.#flushTimeFiltered(instance, now);
    if (instance.state === ALIVE_INSTANCE_STATE)
      this.#setNotAlive(instance, NOT_ALIVE_NO_WRITERS_INSTANCE_STATE, cached, now);
    if (!instance.oldest) this.#afterRemoval(instance);
  }

  #setNotAlive(instance: ReaderInstance, state: InstanceStateKind, cached: CachedSample, now: number): void {
    if (instance.state === state) return;
    this.store.setStates(instance, instance.view, state);
    if (instance.isHidden) return;
    // A writer that comes and goes must not make the history grow, so this report replaces those of the last lapse.
    const wasRevived = instance.newest?.status === REVIVED;
    while (wasRevived && instance.newest?.status) this.store.remove(instance.newest);
    cached.data = undefined;
    // If the writer left before this reader came, the instance's unread samples show the state, and no other is needed.
    const isImplied = cached.writer.isAbsent && cached.status === UNREGISTERED && instance.unreadCount > 0;
    if (!isImplied) this.store.append(cached, instance, Infinity);
    this.#deadlines.stop(instance);
    instance.endedAt = now;
    this.#schedulePurge(instance);
    this.listener.onDataAvailable();
  }

  #schedulePurge(instance: ReaderInstance): void {
    const { disposed, noWriters } = this.#purgeDelays;
    const delay = instance.state === NOT_ALIVE_DISPOSED_INSTANCE_STATE ? disposed : noWriters;
    this.#purges.remove(instance.purge);
    instance.purge = delay < Infinity ? this.#purges.add(instance, timeAfter(instance.endedAt, delay)) : undefined;
  }

  #purge(instance: ReaderInstance): void {
    while (instance.oldest) this.store.remove(instance.oldest);
    this.#afterRemoval(instance);
    if (instance.isHidden) this.hidden.drop(instance);
  }

  #afterRemoval(instance: ReaderInstance): void {
    this.forgetIfUnused(instance);
    this.listener.onRoom();
  }
}

/** A sample shows a hidden instance. A dispose does so only if the application knew it (DDS 1.4 §2.2.2.4.2.13). */
function wouldAppear({ handle, state }: ReaderInstance, { status }: CachedSample): boolean {
  const wasLastShownUndisposed = handle !== HANDLE_NIL && state === NOT_ALIVE_NO_WRITERS_INSTANCE_STATE;
  return status === 0 || ((status & DISPOSED) !== 0 && wasLastShownUndisposed);
}
