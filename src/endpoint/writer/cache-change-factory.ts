import { checkArgument, checkPrecondition } from "../../base/checks.js";
import type { Clock } from "../../base/clock.js";
import { DdsError, RETCODE_OUT_OF_RESOURCES } from "../../base/errors.js";
import { HANDLE_NIL, type InstanceHandle_t } from "../../base/handles.js";
import type { RisingTime } from "../../base/rising-time.js";
import { type Duration_t, isInfinite, type Time_t, timeOf, toMilliseconds } from "../../base/time.js";
import { timeAfter } from "../../base/timers.js";
import type { Encoding, InstanceKey, PayloadCodec } from "../../cdr/payload-codec.js";
import type { DeadlineMonitor } from "../../history/deadline-monitor.js";
import { bound } from "../../history/limits.js";
import { keyHashOf } from "../../history/reader/reader-instances.js";
import type { WrittenChange } from "../../history/writer/writer-history.js";
import { WriterInstance, WriterInstances } from "../../history/writer/writer-instances.js";
import type { DataWriterQos } from "../../qos/entity-qos.js";
import { BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS } from "../../qos/policies.js";
import { DISPOSED, UNREGISTERED } from "../../rtps/messages/constants.js";
import type { EntityId } from "../../rtps/messages/guid.js";
import { encodeInlineQos, type InlineQos, withRelatedIdentity } from "../../rtps/messages/inline-qos.js";
import type { Properties } from "../../rtps/messages/parameter-list.js";
import { type SampleHeaders, type SampleMetadata, withHeaders } from "../../rtps/messages/sample-metadata.js";
import type { PayloadKind } from "../../rtps/messages/submessages.js";
import { BatchPool } from "../../rtps/writer/batch-pool.js";
import type { Audience } from "../../rtps/writer/cache-change.js";
import { ChangeEncoder } from "../../rtps/writer/change-encoder.js";
import type { EndpointOwner } from "../context.js";
import type { PresentationMember } from "./publisher-presentation.js";
import type { WriteAdmission } from "./write-admission.js";

export interface CacheChangeFactoryParts {
  readonly owner: EndpointOwner;
  readonly codec: PayloadCodec<unknown, unknown>;
  readonly encoding: Encoding;
  readonly admission: WriteAdmission;
  readonly deadlines: DeadlineMonitor;
  /** Whether every sample carries its key hash, for the sake of a reader that does not know the type. */
  readonly hashesKeys: boolean;
  /** If set, a change whose timestamp the application chose also carries these properties. It needs `hashesKeys`. */
  readonly describeWriteTime: ((writtenAt: Time_t) => Properties) | undefined;
  readonly onSetAbandoned: PresentationMember["onSetAbandoned"];
}

/**
 * Turns each write, dispose and unregistration into a CacheChange, as `new_change` does in RTPS, and keeps the writer's
 * registered instances in step. A change is serialized during the call, so the caller may reuse its sample.
 */
export class CacheChangeFactory implements PresentationMember {
  readonly id: EntityId;
  readonly onSetAbandoned: PresentationMember["onSetAbandoned"];
  readonly instances = new WriterInstances();
  readonly #encoder: ChangeEncoder;
  readonly #clock: Clock;
  /** Set under BY_SOURCE_TIMESTAMP, where readers would otherwise drop what is written after the clock is set back. */
  readonly #risingTime: RisingTime | undefined;
  readonly #maxInstances: number;
  readonly #hashesKeys: boolean;
  #lifespan: Duration_t | undefined;
  /** The inline QoS of a sample that needs none of its own. */
  #usualInlineQos: Buffer | undefined;
  #unregisterStatus = UNREGISTERED;

  constructor(
    private readonly parts: CacheChangeFactoryParts,
    qos: DataWriterQos,
  ) {
    const { reactor, limits, risingTime } = parts.owner.context;
    this.id = parts.admission.writer.id;
    this.onSetAbandoned = parts.onSetAbandoned;
    this.#clock = reactor.clock;
    if (qos.destination_order.kind === BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS) this.#risingTime = risingTime;
    const pool = new BatchPool(() => parts.admission.writer.reclaimable);
    this.#encoder = new ChangeEncoder(this.id, limits.max_sample_bytes, reactor.clock, pool);
    this.#maxInstances = bound(qos.resource_limits.max_instances);
    this.#hashesKeys = parts.hashesKeys;
    this.setQos(qos);
  }

  setQos({ lifespan, writer_data_lifecycle, deadline }: DataWriterQos): void {
    this.#lifespan = isInfinite(lifespan.duration) ? undefined : lifespan.duration;
    this.#usualInlineQos = this.#lifespan && encodeInlineQos({ lifespan: this.#lifespan });
    this.#unregisterStatus = UNREGISTERED | (writer_data_lifecycle.autodispose_unregistered_instances ? DISPOSED : 0);
    const monitored = this.instances.all.filter((instance) => !instance.isDisposed);
    this.parts.deadlines.setPeriod(toMilliseconds(deadline.period), monitored, this.#clock.now());
  }

  write(
    sample: unknown,
    handle: InstanceHandle_t,
    time: Time_t | undefined,
    now: number,
    metadata?: SampleMetadata,
    audience?: Audience,
  ): Promise<void> {
    const { codec, encoding, admission, deadlines } = this.parts;
    const isUsual = !metadata?.headers && !this.#hashesKeys && !admission.presentation.isActive;
    let inlineQos = isUsual ? this.#usualInlineQos : this.#inlineQosOfSample(sample, time, now, metadata?.headers);
    if (metadata?.related) inlineQos = withRelatedIdentity(inlineQos, metadata.related);
    this.#encoder.begin(inlineQos);
    codec.writeSample(this.#encoder, sample, encoding);
    const id = codec.instanceKey(sample);
    const known = this.#find(id, handle);
    const instance = known ?? this.#create(id, codec.copyKey(sample));
    this.#finishEncoding("sample", time, now);
    const done =
      (inlineQos === undefined && !audience ? admission.submitCoalesced(this.#encoder) : undefined) ??
      this.#submitSample(
        this.#encodedChange(inlineQos, instance, 0, audience),
        instance,
        !known,
        this.#expiryOf(time, now),
      );
    instance.isDisposed = false;
    if (deadlines.isOn) deadlines.renew(instance, now);
    return done;
  }

  register(sample: unknown, now: number): InstanceHandle_t {
    const { codec, deadlines } = this.parts;
    const key = codec.copyKey(sample);
    const id = codec.instanceKey(key);
    const known = this.instances.withId(id);
    const instance = known ?? this.#create(id, key);
    if (!known) deadlines.renew(instance, now);
    return instance.handle;
  }

  lookup(sample: unknown): WriterInstance | undefined {
    const { codec } = this.parts;
    return this.instances.withId(codec.instanceKey(codec.copyKey(sample)));
  }

  withHandle(handle: InstanceHandle_t): WriterInstance {
    const instance = this.instances.withHandle(handle);
    checkArgument(
      instance,
      "The handle",
      handle,
      `the handle of an instance that ${this.parts.owner.label} has registered`,
    );
    return instance;
  }

  /** Like a write, a dispose with HANDLE_NIL registers its instance if need be (DDS 1.4 §2.2.2.4.2.7). */
  dispose(sample: unknown, handle: InstanceHandle_t, time: Time_t | undefined, now: number): Promise<void> {
    const { codec } = this.parts;
    const key = codec.copyKey(sample);
    const id = codec.instanceKey(key);
    const known = this.#find(id, handle);
    const instance = known ?? this.#create(id, key);
    const undo = known ? this.#undoStateChange(instance) : this.#undoRegistration(instance);
    const done = this.#submitStateChange(this.#stateChange(instance, DISPOSED, time, now), instance, undo);
    instance.isDisposed = true;
    return done;
  }

  unregister(
    sample: unknown,
    handle: InstanceHandle_t,
    time: Time_t | undefined,
    now: number,
    audience?: Audience,
  ): Promise<void> {
    const instance = this.#registered(sample, handle);
    const change = this.#stateChange(instance, this.#unregisterStatus, time, now, audience);
    const done = this.#submitStateChange(change, instance, this.#undoStateChange(instance));
    this.instances.remove(instance);
    return done;
  }

  /** Deleting a writer unregisters its instances (DDS 1.4 §2.2.3.21). */
  unregisterAll(): void {
    this.parts.admission.history.keepsUnregistered = true;
    const now = this.#clock.now();
    for (const instance of this.instances.all) {
      this.parts.admission.add(this.#stateChange(instance, this.#unregisterStatus, undefined, now), Infinity);
    }
  }

  writeMarker(inline: InlineQos): WrittenChange {
    const inlineQos = encodeInlineQos(inline);
    this.#encoder.begin(inlineQos);
    this.#finishEncoding("none", undefined, this.#clock.now());
    const change = this.#encodedChange(inlineQos, undefined, 0);
    // A marker fails only behind a blocked write that fails, and the caller of that write gets the error.
    this.parts.admission.submit(change, Infinity, undefined).catch(() => {});
    return change;
  }

  #registered(sample: unknown, handle: InstanceHandle_t): WriterInstance {
    const { codec, owner } = this.parts;
    const instance = this.#find(codec.instanceKey(codec.copyKey(sample)), handle);
    checkPrecondition(instance, `${owner.label} has not registered this key. Write or register the instance first.`);
    return instance;
  }

  #submitStateChange(change: WrittenChange, instance: WriterInstance, undo: () => void) {
    const { admission, deadlines } = this.parts;
    const { presentation } = admission;
    const done = admission.submit(change, Infinity, undo);
    if (presentation.isActive) presentation.record(this, change);
    deadlines.stop(instance);
    return done;
  }

  /** Fast DDS acts only on the key hash, and Cyclone DDS only on the serialized key, so both are sent. */
  #stateChange(
    instance: WriterInstance,
    status: number,
    time: Time_t | undefined,
    now: number,
    audience?: Audience,
  ): WrittenChange {
    const { codec, encoding } = this.parts;
    const inlineQos = encodeInlineQos({
      ...this.#commonInlineQos(time, now),
      status,
      keyHash: this.#keyHashOf(instance),
    });
    this.#encoder.begin(inlineQos);
    codec.writeKey(this.#encoder, instance.key, encoding);
    this.#finishEncoding("key", time, now);
    return this.#encodedChange(inlineQos, instance, status, audience);
  }

  #inlineQosOfSample(
    sample: unknown,
    time: Time_t | undefined,
    now: number,
    headers: SampleHeaders | undefined,
  ): Buffer {
    const instance = this.#hashesKeys ? this.lookup(sample) : undefined;
    const keyHash = this.#hashesKeys ? this.#keyHashOf(instance ?? { key: sample, keyHash: undefined }) : undefined;
    const { coherentSet, properties } = this.#commonInlineQos(time, now);
    return encodeInlineQos({
      coherentSet,
      properties: withHeaders(properties, headers),
      lifespan: this.#lifespan,
      keyHash,
    });
  }

  /** The inline QoS that samples and changes of state have in common. */
  #commonInlineQos(time: Time_t | undefined, now: number): InlineQos {
    const { admission, describeWriteTime } = this.parts;
    const { presentation, nextSn } = admission;
    const inline = presentation.isActive ? presentation.describe(this, nextSn) : {};
    if (!time || !describeWriteTime) return inline;
    const writeTime = describeWriteTime(this.#clock.timestamp(now));
    return { ...inline, properties: new Map([...(inline.properties ?? []), ...writeTime]) };
  }

  #keyHashOf(instance: Pick<WriterInstance, "key" | "keyHash">): string {
    instance.keyHash ??= keyHashOf(this.parts.codec, instance.key);
    return instance.keyHash;
  }

  #submitSample(change: WrittenChange, instance: WriterInstance, isNew: boolean, expiresAt: number) {
    const { admission } = this.parts;
    const undo = isNew
      ? this.#undoRegistration(instance)
      : instance.isDisposed
        ? this.#undoStateChange(instance)
        : undefined;
    const done = admission.submit(change, expiresAt, undo);
    if (admission.presentation.isActive) admission.presentation.record(this, change);
    return done;
  }

  /** Fills in the sequence number and the source timestamp, which is `time` if the application gave one. */
  #finishEncoding(kind: PayloadKind, time: Time_t | undefined, now: number): void {
    const wall = timeOf(this.#risingTime ? this.#risingTime.at(now) : this.#clock.wallTime(now));
    this.#encoder.finish(
      this.parts.admission.nextSn,
      kind,
      time ? time.sec : wall.sec,
      time ? time.nanosec : wall.nanosec,
    );
  }

  /** The CacheChange for the bytes that the encoder has just finished. */
  #encodedChange(
    inlineQos: Buffer | undefined,
    instance: WriterInstance | undefined,
    status: number,
    audience?: Audience,
  ): WrittenChange {
    const encoder = this.#encoder;
    return {
      sn: this.parts.admission.nextSn,
      coalescedCount: 0,
      bytes: encoder.bytes,
      start: encoder.start,
      end: encoder.end,
      inlineQosBytes: inlineQos ? inlineQos.length : 0,
      inHistory: false,
      superseded: false,
      audience,
      instance,
      status,
      older: undefined,
      newer: undefined,
      expiry: undefined,
      setEnd: undefined,
    };
  }

  /** A lifespan counts from the source timestamp (DDS 1.4 §2.2.3.16). */
  #expiryOf(time: Time_t | undefined, now: number): number {
    if (!this.#lifespan) return Infinity;
    const age = time ? this.#clock.wallTime(now) - toMilliseconds(time) : 0;
    return timeAfter(now, toMilliseconds(this.#lifespan) - age);
  }

  /** A handle that is given with a sample must be that of the sample's own instance (DDS 1.4 §2.2.2.4.2.11). */
  #find(id: InstanceKey, handle: InstanceHandle_t): WriterInstance | undefined {
    const instance = this.instances.withId(id);
    if (handle === HANDLE_NIL) return instance;
    checkPrecondition(
      this.withHandle(handle) === instance,
      "The handle belongs to another key. Leave it out, or look it up.",
    );
    return instance;
  }

  #create(id: InstanceKey, key: unknown): WriterInstance {
    if (this.instances.size >= this.#maxInstances) {
      const cause = `${this.parts.owner.label} has ${this.instances.size} instances, which is its resource_limits.max_instances`;
      throw new DdsError(RETCODE_OUT_OF_RESOURCES, `${cause}. Unregister one, or raise the limit.`);
    }
    const instance = new WriterInstance(id, key);
    this.instances.add(instance);
    return instance;
  }

  /** Returns a function that registers the instance again, in the state that it has now. */
  #undoStateChange(instance: WriterInstance): () => void {
    const { isDisposed } = instance;
    const { deadlines } = this.parts;
    return () => {
      this.instances.add(instance);
      instance.isDisposed = isDisposed;
      if (isDisposed) deadlines.stop(instance);
      else if (!instance.deadline) deadlines.renew(instance, this.#clock.now());
    };
  }

  #undoRegistration(instance: WriterInstance): () => void {
    return () => {
      this.instances.remove(instance);
      this.parts.deadlines.stop(instance);
    };
  }
}
