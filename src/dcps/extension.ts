// The one interface between the core and the layers that are built on it: the bus, delivery, request and reply, ROS and
// telemetry. A layer uses the public API wherever it can. Whatever else it needs is declared here, and is not part of
// the package's API.

import type { Clock } from "../base/clock.js";
import { RunningTimer } from "../base/running-timer.js";
import type { Task } from "../base/task-queue.js";
import { DURATION_INFINITE } from "../base/time.js";
import { TimeLimit, within } from "../base/time-limit.js";
import { Schedule, Timer } from "../base/timers.js";
import type { TypeSupport } from "../cdr/type-support.js";
import type { Drainable, LastReplies, ParticipantContext } from "../endpoint/context.js";
import type { EndpointUsage, Instrumentation, InstrumentedEndpoint } from "../endpoint/instrumentation.js";
import type { Environment } from "../qos/network-variables.js";
import type { NetworkLimits } from "../qos/policies.js";
import { systemClock } from "../transport/system-clock.js";
import type { DomainParticipantFactory } from "./domain/factory.js";
import type { DomainParticipant } from "./domain/participant.js";
import type { DataWriter } from "./publication/data-writer.js";
import type { DataReader } from "./subscription/data-reader.js";
import type { Topic } from "./topic/topic.js";

// Layers use these as the core does, so that they check arguments, wait and call handlers in the same way.
export { addonRequire } from "../base/addon-require.js";
export { checkArgument, checkInteger, checkName, checkOptions, checkPrecondition } from "../base/checks.js";
export { BoundedMap } from "../base/collections/bounded-map.js";
export type { HeapEntry } from "../base/collections/heap.js";
export { Queue } from "../base/collections/queue.js";
export { copyValue } from "../base/copy-value.js";
export type { WarningMessage } from "../base/diagnostics.js";
export { ignoreDeleted } from "../base/ignore-deleted.js";
export { inTime } from "../base/in-time.js";
export { isThenable } from "../base/is-thenable.js";
export { lazyLoad } from "../base/lazy-load.js";
export { onAbort } from "../base/on-abort.js";
export { nextTick, queueMicrotask } from "../base/real-timers.js";
export { type RosDistro, rosDistro } from "../base/ros-distro.js";
export { suggestion } from "../base/spelling.js";
export { compareDurations, durationArgument, formatDuration, toMilliseconds } from "../base/time.js";
export { Waiters } from "../base/waiters.js";
export { createDynamicTypeSupport } from "../cdr/compile/dynamic-type-support.js";
export { createTypeSupport } from "../cdr/create-type-support.js";
export { withDefaults } from "../cdr/default-value.js";
export { describeValue } from "../cdr/describe.js";
export { HEADER_SIZE as ENCAPSULATION_BYTES } from "../cdr/encapsulation.js";
export { opaqueTypeSupport } from "../cdr/opaque-type-support.js";
export { allMembers, resolveAlias, type StructType, type Type } from "../cdr/type-model.js";
export { wstringFormOf } from "../cdr/variant.js";
export type { EndpointMessage, MatchMessage, ParticipantMessage } from "../discovery/discovery-channels.js";
export * from "../endpoint/instrumentation.js";
export { fileSchema, fromFile } from "../qos/file-policies.js";
export type { Environment } from "../qos/network-variables.js";
export { POLICY_SCHEMAS } from "../qos/policy-schemas.js";
export { initialQos, resolveQos } from "../qos/resolve.js";
export { prefixOf } from "../rtps/messages/guid.js";
export { SEQUENCE_NUMBER_UNKNOWN } from "../rtps/messages/inline-qos.js";
export { MAX_HEADER_BYTES, sizeOfHeaders } from "../rtps/messages/sample-metadata.js";
export type { Audience } from "../rtps/writer/cache-change.js";
export { LAST_DOMAIN_ID } from "../transport/ports.js";
export { DiscoveryView, type EndpointInfo } from "./discovery-view.js";
export { emitError } from "./infrastructure/callbacks.js";
export { checkDelivered, maxWaitOf } from "./infrastructure/close-options.js";
export { checkEventName, SafeEmitter } from "./infrastructure/emitter.js";
export { callHandler, currentHandlerCall } from "./infrastructure/handler-calls.js";
export { adviseOnMatch } from "./infrastructure/wait-for-matched.js";
export { OwnedEntities } from "./owned-entities.js";
export { checkHeaders } from "./publication/write-params.js";
export * from "./service-endpoints.js";
export { type Assignability, TopicTypeMatcher } from "./topic/topic-type-matcher.js";
export { explainMisreading, recordOfType, type TypeRecord } from "./topic/type-record.js";
export type { Drainable, LastReplies, RunningTimer, Schedule, TimeLimit, Timer };

/**
 * What one participant offers a layer. Times are in milliseconds on the participant's clock, which may be simulated.
 * "Running time" leaves out the time in which the event loop was blocked. Timers stop when the participant has closed.
 */
export interface ParticipantServices {
  readonly clock: Clock;
  /** When the current timer callback, listener call or `soon` task was started. Elsewhere, use `clock.now()`. */
  readonly turnStartedAt: number;
  readonly limits: NetworkLimits;
  /** Undefined unless the participant is instrumented. */
  readonly instrumentation: Instrumentation | undefined;

  createTimer(callback: Task): Timer;
  /** A timer that counts running time. */
  createRunningTimer(callback: Task): RunningTimer;
  /** One timer for many items, each of which is due at a time of its own. */
  createSchedule<Item>(onDue: (item: Item) => void): Schedule<Item>;
  /** An AbortSignal that aborts with TIMEOUT after that much running time. */
  createTimeLimit(milliseconds: number): TimeLimit;

  /** Runs `task` once, after the caller has returned, however often it is asked for until then. */
  soon(task: Task): void;
  /** Counts work done, in small samples. Gives a promise to await if the event loop has been kept for too long. */
  pace(work: number): Promise<void> | undefined;
  /** Whether `wait` ended within that much running time. It must reject with the signal's reason when that aborts. */
  within(milliseconds: number, wait: (signal: AbortSignal) => Promise<unknown>): Promise<boolean>;
  /** Resolves after that much running time. Rejects with ALREADY_DELETED if the participant closes first. */
  sleep(milliseconds: number): Promise<void>;

  /** Emits a `DdsWarning`, once for each message. */
  warn(message: string, detail?: string): void;
  /** Gives the error to the participant's `error` event. It is bound, so it can be passed to `catch`. */
  readonly reportError: (error: unknown) => void;

  /** Has the participant's `close` drain the layer before it deletes any entity. */
  addLayer(layer: Drainable): void;
  removeLayer(layer: Drainable): void;
  /** Has the participant's `close` await `close` once its writers are done. Gives a function that undoes this. */
  onClose(close: () => Promise<void>): () => void;
  /** Adds to the `undelivered` that the participant's `close` will give. */
  countUndelivered(count: number): void;

  /** An identifier that nothing else in the domain has had. */
  newId(): string;
}

const instances = new WeakMap<DomainParticipant, ParticipantServices>();

/** Throws unless the participant is enabled. */
export function servicesOf(participant: DomainParticipant): ParticipantServices {
  participant.checkEnabled();
  return servicesOfAny(participant);
}

/** As `servicesOf`, for a layer that creates no entity, and so can do with a disabled participant. */
export function servicesOfAny(participant: DomainParticipant): ParticipantServices {
  const services = instances.get(participant) ?? new Services(participant);
  instances.set(participant, services);
  return services;
}

class Services implements ParticipantServices {
  readonly clock: Clock;
  readonly limits: NetworkLimits;
  readonly reportError: (error: unknown) => void;
  readonly #participant: DomainParticipant;
  readonly #context: ParticipantContext;
  #lastId = 0;

  constructor(participant: DomainParticipant) {
    this.#participant = participant;
    this.#context = participant.context;
    this.clock = this.#context.reactor.clock;
    this.limits = this.#context.limits;
    this.reportError = this.#context.reportError;
  }

  get instrumentation(): Instrumentation | undefined {
    return this.#context.instrumentation;
  }

  get turnStartedAt(): number {
    return this.#context.reactor.now;
  }

  createTimer(callback: Task): Timer {
    return new Timer(this.#context.reactor, callback);
  }

  createRunningTimer(callback: Task): RunningTimer {
    return new RunningTimer(this.#context.reactor, callback);
  }

  createSchedule<Item>(onDue: (item: Item) => void): Schedule<Item> {
    return new Schedule(this.#context.reactor, onDue);
  }

  createTimeLimit(milliseconds: number): TimeLimit {
    return new TimeLimit(this.#context.reactor, milliseconds);
  }

  soon(task: Task): void {
    this.#context.reactor.soon(task);
  }

  pace(work: number): Promise<void> | undefined {
    return this.#context.reactor.pace(work);
  }

  within(milliseconds: number, wait: (signal: AbortSignal) => Promise<unknown>): Promise<boolean> {
    return within(this.#context.reactor, milliseconds, wait);
  }

  async sleep(milliseconds: number): Promise<void> {
    const never = { until: () => false, maxWait: DURATION_INFINITE, explain: () => "" };
    this.#participant.checkExists();
    await this.within(milliseconds, (signal) => this.#participant.waiters.wait(this.clock, { ...never, signal }));
  }

  warn(message: string, detail?: string): void {
    this.#context.warn(message, detail);
  }

  addLayer(layer: Drainable): void {
    this.#context.drainables.add(layer);
  }

  removeLayer(layer: Drainable): void {
    this.#context.drainables.delete(layer);
  }

  onClose(close: () => Promise<void>): () => void {
    const resource = { close };
    this.#context.closeables.add(resource);
    return () => void this.#context.closeables.delete(resource);
  }

  countUndelivered(count: number): void {
    this.#context.undeliveredCount += count;
  }

  newId(): string {
    return `${this.#participant.guidPrefix}-${++this.#lastId}`;
  }
}

/** The GUID prefix of the participant whose `newId` gave that identifier. */
export function participantOfId(id: string): string {
  return id.slice(0, id.lastIndexOf("-"));
}

/** False on a simulated network. */
export function runsInRealTime({ clock }: ParticipantServices): boolean {
  return clock === systemClock;
}

export function typeSupportOf<T, Key>(topic: Topic<T, Key>): TypeSupport<T, Key> {
  return topic.type;
}

export function hasKey<T, Key>(type: TypeSupport<T, Key>): boolean {
  return type.codec.keyed;
}

/** Tells telemetry how a layer uses a writer or reader that it has just created. */
export function setUsage<T, Key>(endpoint: DataWriter<T, Key> | DataReader<T, Key>, usage: EndpointUsage): void {
  endpoint.usage = usage;
}

/** Plugs telemetry into a participant, or removes it. */
export function setInstrumentation(participant: DomainParticipant, instrumentation: Instrumentation | undefined): void {
  participant.context.instrumentation = instrumentation;
}

/** A participant's writers and readers, except those of the built-in topics. */
export function endpointsOf(participant: DomainParticipant): InstrumentedEndpoint[] {
  return [...participant.children].flatMap(({ children }) => [...children] as (DataWriter | DataReader)[]);
}

/** Keeps an enabled writer's samples out of the participant's `undelivered`. */
export function excludeFromUndelivered<T, Key>(writer: DataWriter<T, Key>): void {
  writer.setUndeliveredScope("none");
}

/** Has an enabled writer count as undelivered what a deleted reader left unacknowledged, as it does for a lost one. */
export function countDeletedReaders<T, Key>(writer: DataWriter<T, Key>): void {
  writer.setUndeliveredScope("lost_or_deleted_readers");
}

/** Sends each matched writer an ACKNACK now, without waiting for a HEARTBEAT. */
export function sendAckNacks<T, Key>(reader: DataReader<T, Key>): void {
  for (const { proxy } of reader.impl?.matchedWriters ?? []) proxy.resendAckNack();
}

/** A number that changes whenever one of the writer's readers gets further, even within a fragmented sample. */
export function progressOf<T, Key>(writer: DataWriter<T, Key>): number {
  return writer.progress;
}

/**
 * How many samples the reader has acknowledged and dropped, because they were over `max_sample_bytes` or unreadable.
 */
export function discardedBy<T, Key>(reader: DataReader<T, Key>): number {
  return reader.discardedCount;
}

/**
 * The variables that the factory's participants follow. On a simulated network there are none. An object that only
 * wraps a factory does not tell which network it is on.
 */
export function environmentOf(factory: Partial<DomainParticipantFactory>): Environment {
  return factory.defaults?.environment() ?? process.env;
}
