import type { Message } from "@mcap/core";
import { toMilliseconds } from "../../../base/time.js";
import { excludeFromUndelivered } from "../../../dcps/extension.js";
import { outlivesWriter } from "../../../endpoint/transient/service-protocol.js";
import type { DataWriterImpl } from "../../../endpoint/writer/data-writer-impl.js";
import * as dds from "../../../index.js";
import {
  type MetadataEvent,
  type RecordedQos,
  type StateEvent,
  toNanoseconds,
  type WriterDescription,
} from "../../recording/format.js";
import { ReaderWaits } from "./reader-waits.js";
import type { SourceOrder } from "./source-order.js";

/** With this many instances written, their counts are cleared by waiting for the readers. */
const MAX_COUNTED_INSTANCES = 65_536;
const ASSERTIONS_PER_LEASE = 3;

/** The recorded QoS, but for what would lose a sample, or dispose an instance that the recording does not. */
function qosToReplay({ presentation, partition, group_data, topic_data: _, ...recorded }: RecordedQos) {
  const isVolatile = (recorded.durability?.kind ?? dds.VOLATILE_DURABILITY_QOS) === dds.VOLATILE_DURABILITY_QOS;
  const isReliable = recorded.reliability?.kind !== dds.BEST_EFFORT_RELIABILITY_QOS;
  const endpoint: dds.PartialQos<dds.DataWriterQos> = {
    ...recorded,
    ...(isVolatile && isReliable && { history: { kind: dds.KEEP_ALL_HISTORY_QOS } }),
    reliability: { ...recorded.reliability, max_blocking_time: dds.DURATION_INFINITE },
    writer_data_lifecycle: { autodispose_unregistered_instances: false },
  };
  return { group: { presentation, partition, group_data }, endpoint };
}

/** A payload on the wire is a multiple of 4 bytes, and its header tells how many of them are padding. */
function padded(payload: Uint8Array): Uint8Array {
  const padding = -payload.length & 3;
  return padding === 0 ? payload : Buffer.concat([payload], payload.length + padding).fill(padding, 3, 4);
}

/** The DataWriter that stands for one recorded writer. */
export class ReplayWriter {
  /** Resolves once the readers that are running would get a sample. */
  matched: Promise<void>;
  /** Whether its data should be stored, and no durability service was running when it started. */
  readonly lacksStorage: boolean;
  readonly #isStored: boolean;
  readonly #writer: dds.DataWriter;
  readonly #impl: DataWriterImpl;
  readonly #waits: ReaderWaits;
  readonly #type: dds.TypeSupport | undefined;
  readonly #order: SourceOrder | undefined;
  /** How many changes of an instance a reliable writer can hold before it replaces one. */
  readonly #depth: number;
  /** The changes of each instance since all were last acknowledged. */
  readonly #unacknowledged = new Map<unknown, number>();
  readonly #assertions: NodeJS.Timeout | undefined;
  #autodisposes = false;

  constructor(topic: dds.Topic, description: WriterDescription, order: SourceOrder, stop: AbortSignal) {
    const { group, endpoint } = qosToReplay(description.qos);
    const participant = topic.get_participant();
    const writer = participant.create_publisher(group).create_datawriter(topic, endpoint);
    const { history, reliability, liveliness, destination_order, durability } = writer.get_qos();
    const replaces = history.kind === dds.KEEP_LAST_HISTORY_QOS && reliability.kind === dds.RELIABLE_RELIABILITY_QOS;
    const lease = toMilliseconds(liveliness.lease_duration);
    this.#writer = writer;
    this.#impl = writer.impl as DataWriterImpl;
    this.#type = description.type;
    this.#depth = replaces ? history.depth : Infinity;
    if (destination_order.kind === dds.BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS) this.#order = order;
    // The recording tells when the liveliness was lost, but not when it was asserted.
    if (liveliness.kind !== dds.AUTOMATIC_LIVELINESS_QOS && lease < Infinity) {
      const period = Math.min(lease / ASSERTIONS_PER_LEASE, 1000);
      this.#assertions = setInterval(() => writer.impl?.assertLiveliness(), period).unref();
    }
    this.lacksStorage =
      outlivesWriter({ durability }) && participant.context.durabilityServices.servicesFor(durability).length === 0;
    this.#isStored = outlivesWriter({ durability }) && !this.lacksStorage;
    if (this.lacksStorage) excludeFromUndelivered(writer);
    this.#waits = new ReaderWaits(writer, stop);
    this.matched = this.#waits.untilMatched();
  }

  /** A durability service counts, though it may match only after the last sample. */
  get hasReader(): boolean {
    return this.#isStored || this.#impl.admission.writer.matchedReaders.size > 0;
  }

  /** Tells whether the payload fitted the type. */
  async write({ data, publishTime }: Message, metadata: MetadataEvent | undefined): Promise<boolean> {
    const sample = this.#type ? unlessUnreadable(() => this.#type?.deserialize(data) as object) : padded(data);
    if (sample === undefined) return false;
    if (this.#depth < Infinity) await this.#makeRoom(sample);
    const { headers, related_sample_identity } = metadata ?? {};
    const source_timestamp = this.#timestampFor(sample, publishTime);
    if (metadata || source_timestamp)
      await this.#writer.write_w_params(sample, { source_timestamp, headers, related_sample_identity });
    else await this.#writer.write(sample);
    return true;
  }

  async changeState({ disposed, unregistered, key_cdr }: StateEvent, publishTime: bigint): Promise<void> {
    if (!this.#type || typeof key_cdr !== "string") return;
    const bytes = Buffer.from(key_cdr, "base64");
    const key = this.#type.codec.readKey(bytes, 0, bytes.length);
    if (this.#depth < Infinity) await this.#makeRoom(key);
    const time = this.#timestampFor(key, publishTime) ?? this.#now();
    if (!unregistered) return this.#writer.dispose_w_timestamp(key, undefined, time);
    this.#setAutodispose(disposed);
    await this.#writer.register_instance(key);
    await this.#writer.unregister_instance_w_timestamp(key, undefined, time);
  }

  async setQos(qos: RecordedQos): Promise<void> {
    const { group, endpoint } = qosToReplay(qos);
    await this.#waits.untilAcknowledged();
    this.#writer.get_publisher().set_qos(group);
    this.#writer.set_qos(endpoint);
    this.#autodisposes = false;
    this.matched = this.#waits.untilMatched();
  }

  flush(): void {
    this.#writer.impl?.admission.flushAndHeartbeat();
  }

  awaitOptionalReaders(): Promise<void> {
    return this.#waits.untilAllIdle();
  }

  /** Readers have seen it give up its instances when this resolves, so that a weaker writer's next sample counts. */
  async delete(): Promise<void> {
    const publisher = this.#writer.get_publisher();
    await this.matched;
    await this.#waits.untilAcknowledged();
    this.#setAutodispose(false);
    const { instances } = this.#impl.changes;
    for (const instance of instances.all) {
      // With no type there is no key to send, and the writer's leaving must do.
      if (this.#type) await this.#writer.unregister_instance(instance.key as object);
      else instances.remove(instance);
    }
    await (this.lacksStorage ? this.#waits.untilAllIdle() : this.#waits.untilAcknowledged());
    clearInterval(this.#assertions);
    const { lingeringWriters } = this.#writer.context;
    publisher.delete_datawriter(this.#writer);
    publisher.get_participant().delete_publisher(publisher);
    if (!this.lacksStorage) return;
    // The deletion has just added this writer to the set, where it would wait for a service to start.
    const linger = [...lingeringWriters].at(-1);
    linger?.giveUpAfter(0);
    await linger?.done;
  }

  /** Unlike `set_qos`, this does not announce the writer again. */
  #setAutodispose(autodispose_unregistered_instances: boolean): void {
    if (this.#autodisposes === autodispose_unregistered_instances) return;
    this.#autodisposes = autodispose_unregistered_instances;
    const writer_data_lifecycle = { autodispose_unregistered_instances };
    this.#impl.changes.setQos({ ...this.#writer.get_qos(), writer_data_lifecycle });
  }

  /** A durable writer keeps its HISTORY for late readers, so it must not write faster than the present ones read. */
  async #makeRoom(sample: unknown): Promise<void> {
    const counts = this.#unacknowledged;
    const instance = this.#type?.codec.instanceKey(sample);
    if ((counts.get(instance) ?? 0) >= this.#depth || counts.size >= MAX_COUNTED_INSTANCES) {
      await this.#waits.untilAcknowledged();
      counts.clear();
    }
    counts.set(instance, (counts.get(instance) ?? 0) + 1);
  }

  /** Undefined where the time of the write will do. */
  #timestampFor(sample: unknown, recorded: bigint): dds.Time_t | undefined {
    if (!this.#type) return undefined;
    return this.#order?.timestampFor(this.#type.codec.instanceKey(sample), recorded, toNanoseconds(this.#now()));
  }

  #now(): dds.Time_t {
    return this.#writer.context.reactor.clock.timestamp();
  }
}

function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof dds.DdsError) return undefined;
    throw error;
  }
}
