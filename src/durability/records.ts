// Format 1 of the service's store. A record starts with its kind, and a change comes after its shelf.
// All numbers are big-endian.
import { DURATION_INFINITE, type Duration_t, isInfinite } from "../base/time.js";
import { type EndpointData, EndpointDecoder, encodeEndpointData } from "../discovery/endpoint-data.js";
import { ParameterList } from "../rtps/parameter-list.js";
import type { Guid } from "../rtps/protocol.js";
import type { StoreKind } from "../store/store.js";
import { describeType } from "../xtypes/own-type.js";
import { TypeAssembly } from "../xtypes/type-assembly.js";
import type { TypeId } from "../xtypes/type-id.js";

export const STORE_KIND: StoreKind = { fileName: "durability.mdb", format: 1, user: "durability service" };

const Kind = { SHELF: 1, CHANGE: 2 } as const;
/** Where each field of a change starts. */
const CHANGE = {
  shelf: 1,
  writer: 9,
  writerSn: 25,
  keyHash: 33,
  status: 49,
  time: 50,
  lifespan: 58,
  abandonedAt: 66,
  payload: 74,
} as const;

/** What the service remembers of a change, beside its payload. */
export interface ChangeHeader {
  /** The original writer, and its number for the change. */
  readonly writer: Guid;
  readonly writerSn: number;
  readonly keyHash: string;
  /** 0 for a sample. Otherwise `DISPOSED` and `UNREGISTERED` bits, and the payload is the key. */
  readonly status: number;
  readonly sec: number;
  readonly nanosec: number;
  readonly lifespan: Duration_t | undefined;
  /** On a dispose: the time of day at which its instance was left with no writer (DUR-6), or 0. */
  abandonedAt: number;
}

/** A change whose payload stays on disk. */
export interface StoredChange {
  readonly key: number;
  readonly header: ChangeHeader;
  readonly payloadBytes: number;
}

export interface StoredShelf {
  readonly key: number;
  readonly announcement: EndpointData<"writer">;
  /** Oldest first. */
  readonly changes: StoredChange[];
}

export function decodeShelves(records: Iterable<[key: number, record: Buffer]>): StoredShelf[] {
  const shelves = new Map<number, StoredShelf>();
  for (const [key, record] of records) {
    if (record.readUInt8() === Kind.SHELF) shelves.set(key, { key, announcement: decodeShelf(record), changes: [] });
    else shelves.get(record.readDoubleBE(CHANGE.shelf))?.changes.push(decodeChange(key, record));
  }
  return [...shelves.values()];
}

/** Fields, each after its length: a writer's announcement as RTPS lays it out, then each type object's id and bytes. */
export function encodeShelf({ guid, topicName, typeName, qos, ownType }: EndpointData<"writer">): Buffer {
  const announcement = encodeEndpointData({ guid, topicName, typeName, qos, addresses: [], properties: new Map() });
  const type = ownType?.objects.exact.flatMap(({ id, bytes }) => [Buffer.from(id), bytes]) ?? [];
  const fields = [announcement, ...type].flatMap((field) => {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(field.length);
    return [length, field];
  });
  return Buffer.concat([Buffer.of(Kind.SHELF), ...fields]);
}

function decodeShelf(record: Buffer): EndpointData<"writer"> {
  let at = 1;
  const nextField = () => {
    const start = at + 4;
    at = start + record.readUInt32BE(at);
    return record.subarray(start, at);
  };
  const announcement = nextField();
  const objects = new Map<TypeId, Buffer>();
  while (at < record.length) objects.set(nextField().toString(), nextField());
  const [rootId] = objects.keys();
  const model = rootId === undefined ? undefined : new TypeAssembly(rootId).add(objects);
  const data = new EndpointDecoder("writer").decode(ParameterList.ofPayload(announcement, 0, announcement.length));
  return { ...data, ownType: model && describeType(model) };
}

export function encodeChange(shelfKey: number, header: ChangeHeader, payload: Buffer): Buffer {
  const record = Buffer.allocUnsafe(CHANGE.payload + payload.length);
  const { lifespan = DURATION_INFINITE } = header;
  record.writeUInt8(Kind.CHANGE);
  record.writeDoubleBE(shelfKey, CHANGE.shelf);
  record.write(header.writer, CHANGE.writer, "hex");
  record.writeDoubleBE(header.writerSn, CHANGE.writerSn);
  record.write(header.keyHash, CHANGE.keyHash, "hex");
  record.writeUInt8(header.status, CHANGE.status);
  record.writeUInt32BE(header.nanosec, record.writeUInt32BE(header.sec >>> 0, CHANGE.time));
  record.writeUInt32BE(lifespan.nanosec, record.writeUInt32BE(lifespan.sec >>> 0, CHANGE.lifespan));
  record.writeDoubleBE(header.abandonedAt, CHANGE.abandonedAt);
  payload.copy(record, CHANGE.payload);
  return record;
}

function decodeChange(key: number, record: Buffer): StoredChange {
  const timeAt = (at: number) => ({ sec: record.readUInt32BE(at), nanosec: record.readUInt32BE(at + 4) });
  const lifespan = timeAt(CHANGE.lifespan);
  const header = {
    writer: record.toString("hex", CHANGE.writer, CHANGE.writerSn),
    writerSn: record.readDoubleBE(CHANGE.writerSn),
    keyHash: record.toString("hex", CHANGE.keyHash, CHANGE.status),
    status: record.readUInt8(CHANGE.status),
    ...timeAt(CHANGE.time),
    lifespan: isInfinite(lifespan) ? undefined : lifespan,
    abandonedAt: record.readDoubleBE(CHANGE.abandonedAt),
  };
  return { key, header, payloadBytes: record.length - CHANGE.payload };
}

export function payloadOfChange(record: Buffer): Buffer {
  return record.subarray(CHANGE.payload);
}
