// What `dcps` adds to MCAP. docs/recording.md describes it for other programs.
import type { Time_t } from "../../base/time.js";
import { dynamicTypeSupportOf } from "../../cdr/compile/dynamic-type-support.js";
import type { TypeSupport } from "../../cdr/type-support.js";
import type { PartialQos } from "../../qos/entity-qos.js";
import type { OfferedQos } from "../../qos/matching.js";
import { isKeyedEntity } from "../../rtps/messages/guid.js";
import type { SampleHeaders, SampleIdentity } from "../../rtps/messages/sample-metadata.js";
import { describeType } from "../../xtypes/local-type.js";
import { assembleStoredType } from "../../xtypes/type-assembly.js";
import type { TypeId } from "../../xtypes/type-id.js";

export const FORMAT_VERSION = 1;
/** The name of the Metadata record that has `format_version`. */
export const FORMAT_METADATA = "dcps";
/** The channel for all that is not a sample. */
export const EVENTS_TOPIC = "dcps/events";

export type RecordedQos = PartialQos<OfferedQos>;

/** What a writer's channel says of it. */
export interface WriterDescription {
  readonly guid: string;
  readonly topicName: string;
  readonly typeName: string;
  readonly isKeyed: boolean;
  readonly qos: RecordedQos;
  /** Undefined if the type was not found. */
  readonly type: TypeSupport | undefined;
}

export interface StateEvent {
  readonly event: "state";
  readonly disposed: boolean;
  readonly unregistered: boolean;
  readonly key?: unknown;
  /** The serialized key, in Base64. It is absent if the type was not found. */
  readonly key_cdr?: string;
}

/** It comes before the sample that it belongs to. */
export interface MetadataEvent {
  readonly event: "metadata";
  readonly headers?: SampleHeaders | undefined;
  readonly related_sample_identity?: SampleIdentity | undefined;
}

export type WriterEvent =
  | { readonly event: "joined" | "left" | "liveliness_lost" }
  | { readonly event: "qos"; readonly qos: RecordedQos }
  | StateEvent
  | MetadataEvent;

/** A message of the events channel. */
export type RecordedEvent = WriterEvent & { readonly topic: string; readonly writer: string };

export function toJsonText(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, name, member) {
    const original = this[name];
    return original instanceof Uint8Array ? Array.from(original) : member;
  });
}

export function channelMetadataOf({ guid, topicName, typeName, qos, type }: WriterDescription): Map<string, string> {
  const metadata = new Map([
    ["dcps.writer", guid],
    ["dcps.topic", topicName],
    ["dcps.type_name", typeName],
    ["dcps.qos", toJsonText(qos)],
  ]);
  if (!type) return metadata;
  const objects = describeType(type.model).objects.exact.map(({ id, bytes }) => [id, bytes.toString("base64")]);
  return metadata.set("dcps.type_objects", JSON.stringify(objects));
}

/** Undefined for a channel that `dcps` did not write. It throws if the metadata is damaged. */
export function writerDescribedBy(metadata: ReadonlyMap<string, string>): WriterDescription | undefined {
  const [guid, topicName, typeName, qos, objects] = ["writer", "topic", "type_name", "qos", "type_objects"].map(
    (name) => metadata.get(`dcps.${name}`),
  );
  if (!guid || !topicName || !typeName || !qos) return undefined;
  const type = objects ? typeFrom(objects) : undefined;
  return { guid, topicName, typeName, isKeyed: isKeyedEntity(guid), qos: { ...JSON.parse(qos) }, type };
}

function typeFrom(json: string): TypeSupport {
  const objects: [TypeId, string][] = JSON.parse(json);
  const model = assembleStoredType(new Map(objects.map(([id, bytes]) => [id, Buffer.from(bytes, "base64")])));
  const type = model && dynamicTypeSupportOf(model);
  if (!type) throw new Error("its type objects describe no usable type");
  return type;
}

const NANOSECONDS_PER_SECOND = 1_000_000_000n;

export function toNanoseconds({ sec, nanosec }: Time_t): bigint {
  return BigInt(sec) * NANOSECONDS_PER_SECOND + BigInt(nanosec);
}

export function fromNanoseconds(time: bigint): Time_t {
  return { sec: Number(time / NANOSECONDS_PER_SECOND), nanosec: Number(time % NANOSECONDS_PER_SECOND) };
}
