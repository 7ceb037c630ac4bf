// The records of durability.mdb, format 3. Each starts with its kind, and a topic's record comes before those of its
// changes and writer positions. All numbers are big-endian.
//
// Format 2 has no changes with metadata, and needs no migration.
// Format 1 also has no positions, no extended changes, and no properties or earlier types in a topic's record. The order of
// an instance's changes is that of their keys. Opening it migrates it, by raising the stamps that are out of that
// order.
import { DURATION_INFINITE, type Duration_t, isInfinite } from "../base/time.js";
import { type EndpointData, EndpointDecoder, encodeEndpointData } from "../discovery/sedp/endpoint-data.js";
import { type RetainedState, stampOfTime, type Version } from "../endpoint/transient/change-version.js";
import type { Guid } from "../rtps/messages/guid.js";
import { ParameterList } from "../rtps/messages/parameter-list.js";
import type { SampleMetadata } from "../rtps/messages/sample-metadata.js";
import type { Store, StoreKind } from "../store/store.js";
import type { TypeId } from "../xtypes/type-id.js";
import { restoreType, type StoredType } from "./stored-type.js";

export const STORE_KIND: StoreKind = { fileName: "durability.mdb", format: 3, user: "durability service" };

/**
 * An extended change is a tombstone, or has a stamp that differs from its source timestamp. A change with metadata is an
 * extended change that also has a related identity or headers. They are JSON, after its length and before the payload.
 */
const Kind = { TOPIC: 1, CHANGE: 2, EXTENDED_CHANGE: 3, POSITION: 4, CHANGE_WITH_METADATA: 5 } as const;
/** The offset of each field in a change's record. A writer position has the first three. */
const CHANGE = {
  topicStore: 1,
  writer: 9,
  writerSn: 25,
  keyHash: 33,
  status: 49,
  time: 50,
  lifespan: 58,
  abandonedAt: 66,
  payload: 74,
} as const;
const EXTENDED = { stamp: 74, isTombstone: 82, payload: 83 } as const;
const WITH_METADATA = { length: 83, json: 87 } as const;

/** What the service remembers of a change, beside its payload. */
export interface ChangeHeader extends Version, RetainedState {
  readonly keyHash: string;
  /** 0 for a sample. Otherwise `DISPOSED` and `UNREGISTERED` bits, and the payload is the key. */
  readonly status: number;
  readonly sec: number;
  readonly nanosec: number;
  readonly lifespan: Duration_t | undefined;
  readonly metadata?: SampleMetadata | undefined;
}

/** A change whose payload stays on disk. */
export interface StoredChange {
  readonly key: number;
  readonly header: ChangeHeader;
  readonly payloadBytes: number;
}

export interface StoredPosition {
  readonly key: number;
  readonly writer: Guid;
  readonly handled: number;
}

export interface TopicRecord {
  readonly announcement: EndpointData<"writer">;
  readonly earlierTypes: readonly StoredType[];
  readonly id: string | undefined;
  readonly qosStamp: number;
  readonly replicas: string;
}

export interface StoredTopic extends TopicRecord {
  readonly key: number;
  /** In the order of their arrival. */
  readonly changes: StoredChange[];
  readonly positions: StoredPosition[];
  readonly isOrderedByKey: boolean;
}

export function readTopics(store: Store): { topicStores: StoredTopic[]; lastKey: number } {
  const topicStores = new Map<number, StoredTopic>();
  const isOrderedByKey = store.format === 1;
  let lastKey = 0;
  for (const [key, record] of store.records()) {
    const kind = record.readUInt8();
    const topicStore = kind === Kind.TOPIC ? undefined : topicStores.get(record.readDoubleBE(CHANGE.topicStore));
    if (kind === Kind.TOPIC)
      topicStores.set(key, { key, ...decodeTopic(record), changes: [], positions: [], isOrderedByKey });
    else if (kind === Kind.POSITION) topicStore?.positions.push(decodePosition(key, record));
    else topicStore?.changes.push(decodeChange(key, record));
    lastKey = key;
  }
  return { topicStores: [...topicStores.values()], lastKey };
}

/**
 * The record is a list of fields, each after its length. First comes a writer's SEDP announcement, then the id and the
 * bytes of each type object. Each earlier type follows as an empty field, its minimal hash, and its objects.
 */
export function encodeTopic({ announcement: data, earlierTypes, id = "", qosStamp, replicas }: TopicRecord): Buffer {
  const { guid, topicName, typeName, qos } = data;
  const properties = new Map(Object.entries({ id, qosStamp: String(qosStamp), replicas }));
  const typeIds = data.typeIds && { minimal: data.typeIds.minimal };
  const announcement = encodeEndpointData({ guid, topicName, typeName, typeIds, qos, unicastLocators: [], properties });
  const objectsOf = ({ localType }: StoredType) =>
    localType?.objects.exact.flatMap(({ id, bytes }) => [Buffer.from(id), bytes]) ?? [];
  const earlier = earlierTypes.flatMap((type) => [
    Buffer.alloc(0),
    Buffer.from(type.typeIds?.minimal ?? ""),
    ...objectsOf(type),
  ]);
  const fields = [announcement, ...objectsOf(data), ...earlier].flatMap((field) => {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(field.length);
    return [length, field];
  });
  return Buffer.concat([Buffer.of(Kind.TOPIC), ...fields]);
}

function decodeTopic(record: Buffer): TopicRecord {
  let at = 1;
  const nextField = () => {
    const start = at + 4;
    at = start + record.readUInt32BE(at);
    return record.subarray(start, at);
  };
  const announcement = nextField();
  const data = new EndpointDecoder("writer").decode(ParameterList.ofPayload(announcement, 0, announcement.length));
  const types = [{ ids: data.typeIds, objects: new Map<TypeId, Buffer>() }];
  while (at < record.length) {
    const [id, bytes] = [nextField().toString(), nextField()];
    if (id) types.at(-1)?.objects.set(id, bytes);
    else types.push({ ids: { minimal: bytes.toString() }, objects: new Map() });
  }
  const [type, ...earlierTypes] = types.map(({ objects, ids }) => restoreType(objects, ids));
  const { id, qosStamp = 0, replicas = "" } = Object.fromEntries(data.properties);
  return { announcement: { ...data, ...type }, earlierTypes, id, qosStamp: Number(qosStamp), replicas };
}

export function encodePosition(topicKey: number, { writer, handled }: Omit<StoredPosition, "key">): Buffer {
  const record = Buffer.alloc(CHANGE.keyHash);
  record.writeUInt8(Kind.POSITION);
  record.writeDoubleBE(topicKey, CHANGE.topicStore);
  record.write(writer, CHANGE.writer, "hex");
  record.writeDoubleBE(handled, CHANGE.writerSn);
  return record;
}

function decodePosition(key: number, record: Buffer): StoredPosition {
  const writer = record.toString("hex", CHANGE.writer, CHANGE.writerSn);
  return { key, writer, handled: record.readDoubleBE(CHANGE.writerSn) };
}

export function encodeChange(topicKey: number, header: ChangeHeader, payload: Buffer): Buffer {
  const json = header.metadata && Buffer.from(JSON.stringify(header.metadata));
  const isExtended = json !== undefined || header.isTombstone || header.stamp !== stampOfTime(header);
  const payloadAt = json ? WITH_METADATA.json + json.length : (isExtended ? EXTENDED : CHANGE).payload;
  const record = Buffer.allocUnsafe(payloadAt + payload.length);
  const { lifespan = DURATION_INFINITE } = header;
  record.writeUInt8(json ? Kind.CHANGE_WITH_METADATA : isExtended ? Kind.EXTENDED_CHANGE : Kind.CHANGE);
  record.writeDoubleBE(topicKey, CHANGE.topicStore);
  record.write(header.writer, CHANGE.writer, "hex");
  record.writeDoubleBE(header.writerSn, CHANGE.writerSn);
  record.write(header.keyHash, CHANGE.keyHash, "hex");
  record.writeUInt8(header.status, CHANGE.status);
  record.writeUInt32BE(header.nanosec, record.writeUInt32BE(header.sec >>> 0, CHANGE.time));
  record.writeUInt32BE(lifespan.nanosec, record.writeUInt32BE(lifespan.sec >>> 0, CHANGE.lifespan));
  record.writeDoubleBE(header.abandonedAt, CHANGE.abandonedAt);
  if (isExtended) record.writeUInt8(Number(header.isTombstone), record.writeDoubleBE(header.stamp, EXTENDED.stamp));
  json?.copy(record, record.writeUInt32BE(json.length, WITH_METADATA.length));
  payload.copy(record, payloadAt);
  return record;
}

function decodeChange(key: number, record: Buffer): StoredChange {
  const timeAt = (at: number) => ({ sec: record.readUInt32BE(at), nanosec: record.readUInt32BE(at + 4) });
  const lifespan = timeAt(CHANGE.lifespan);
  const time = timeAt(CHANGE.time);
  const kind = record.readUInt8();
  const isExtended = kind !== Kind.CHANGE;
  const payloadAt = payloadOffsetOf(record);
  const header = {
    writer: record.toString("hex", CHANGE.writer, CHANGE.writerSn),
    writerSn: record.readDoubleBE(CHANGE.writerSn),
    stamp: isExtended ? record.readDoubleBE(EXTENDED.stamp) : stampOfTime(time),
    keyHash: record.toString("hex", CHANGE.keyHash, CHANGE.status),
    status: record.readUInt8(CHANGE.status),
    sec: time.sec,
    nanosec: time.nanosec,
    lifespan: isInfinite(lifespan) ? undefined : lifespan,
    abandonedAt: record.readDoubleBE(CHANGE.abandonedAt),
    isTombstone: isExtended && record.readUInt8(EXTENDED.isTombstone) === 1,
    isResent: false,
    metadata:
      kind === Kind.CHANGE_WITH_METADATA
        ? JSON.parse(record.toString("utf8", WITH_METADATA.json, payloadAt))
        : undefined,
  };
  return { key, header, payloadBytes: record.length - payloadAt };
}

export function payloadOfChange(record: Buffer): Buffer {
  return record.subarray(payloadOffsetOf(record));
}

function payloadOffsetOf(record: Buffer): number {
  const kind = record.readUInt8();
  if (kind === Kind.CHANGE_WITH_METADATA) return WITH_METADATA.json + record.readUInt32BE(WITH_METADATA.length);
  return (kind === Kind.EXTENDED_CHANGE ? EXTENDED : CHANGE).payload;
}
