// What request and reply need of a writer and a reader, beyond the public API: to be announced as a pair, to know how far
// each match has got, and to write for some readers only.
import { HANDLE_NIL } from "../base/handles.js";
import type { Endpoint } from "../discovery/endpoint.js";
import type { ServiceRole } from "../discovery/sedp/endpoint-data.js";
import { newGuid } from "../endpoint/context.js";
import type { DataWriterImpl } from "../endpoint/writer/data-writer-impl.js";
import { isMutual } from "../endpoint/writer/matched-readers.js";
import { EntityKind } from "../rtps/messages/guid.js";
import type { SampleMetadata } from "../rtps/messages/sample-metadata.js";
import type { Audience } from "../rtps/writer/cache-change.js";
import type { Entity } from "./infrastructure/entity.js";
import type { DataWriter } from "./publication/data-writer.js";
import type { DataReader } from "./subscription/data-reader.js";

/** A key may be new with each request, and would stay in memory on both sides. So all after this many are unregistered. */
const MAX_REGISTERED = 256;

/** A writer or reader that one of ours has matched. */
export interface MatchedEndpoint {
  readonly guid: string;
  /** The name of its product, such as `dcps` or `Cyclone DDS`. */
  readonly product: string;
  readonly userData: Uint8Array;
  /** Undefined unless it is announced as one of a pair. */
  readonly service: ServiceRole | undefined;
  readonly isObserver: boolean;
  /** Whether it has sent our endpoint a HEARTBEAT or an ACKNACK, and so has matched it in turn. */
  readonly hasAnswered: boolean;
}

/** Enables a disabled writer and reader. Each is announced with the other's GUID (DDS-RPC 1.0 §7.6.2). */
export function enableAsPair(writer: DataWriter, reader: DataReader, instanceName: string | undefined): void {
  const { context } = writer;
  const isKeyed = {
    writer: writer.get_topic().type.codec.keyed,
    reader: reader.get_topicdescription().type.codec.keyed,
  };
  const readerGuid = newGuid(context, isKeyed.reader ? EntityKind.KEYED_READER : EntityKind.READER);
  const writerGuid = newGuid(context, isKeyed.writer ? EntityKind.KEYED_WRITER : EntityKind.WRITER);
  reader.pairing = { guid: readerGuid, service: { relatedGuid: writerGuid, instanceName } };
  writer.pairing = { guid: writerGuid, service: { relatedGuid: readerGuid, instanceName } };
  reader.enable();
  writer.enable();
}

export function matchedReadersOf(writer: DataWriter): MatchedEndpoint[] {
  const matches = writer.impl?.readers.all ?? [];
  return matches.map((match) => describe(match.reader, isMutual(match), match.role === "observer"));
}

export function matchedWritersOf(reader: DataReader): MatchedEndpoint[] {
  const matches = reader.impl?.matchedWriters ?? [];
  return matches.map(({ writer, proxy }) => describe(writer, proxy.lastHistoricalSn !== undefined, false));
}

function describe({ data, peer }: Endpoint, hasAnswered: boolean, isObserver: boolean): MatchedEndpoint {
  const userData = "user_data" in data.qos ? data.qos.user_data.value : new Uint8Array(0);
  return {
    guid: data.guid,
    product: peer.traits.product.name,
    userData,
    service: data.service,
    isObserver,
    hasAnswered,
  };
}

/**
 * Calls `onProgress` when a status of the entity changes, a match first answers, or a writer's readers acknowledge.
 * Calls `onDeleted` last.
 */
export function watchEndpoint(entity: Entity, onProgress: () => void, onDeleted: () => void): void {
  entity.waiters.watch(onProgress, onDeleted);
}

/** The number that the writer's next change will have. */
export function nextSequenceNumberOf(writer: DataWriter): number {
  return implOf(writer).admission.nextSn;
}

/** The last change that a reliable reader has acknowledged, or 0 if it is not matched. */
export function acknowledgedBy(writer: DataWriter, reader: string): number {
  return (writer.impl?.admission.writer.matchedReaders.get(reader)?.neededFrom ?? 1) - 1;
}

/** Whether the writer holds `max_cache_bytes`, so that a write is waiting for room. */
export function isWriterFull(writer: DataWriter): boolean {
  return (writer.impl?.admission.blocked.size ?? 0) > 0;
}

/**
 * Writes a sample that only `audience` is sent. The writer must be volatile, keep all, and have no `max_blocking_time`.
 * It throws if the sample does not fit its type.
 */
export function writeTo(writer: DataWriter, audience: Audience, sample: unknown, metadata?: SampleMetadata): void {
  const { changes, admission } = implOf(writer);
  const now = writer.context.reactor.clock.now();
  // A write that waits for room fails only if its writer is deleted, which the caller learns of from `watchEndpoint`.
  const settle = (done: Promise<void>) => admission.blocked.size > 0 && done.catch(() => {});
  settle(changes.write(sample, HANDLE_NIL, undefined, now, metadata, audience));
  if (changes.instances.size > MAX_REGISTERED) settle(changes.unregister(sample, HANDLE_NIL, undefined, now, audience));
}

function implOf(writer: DataWriter): DataWriterImpl {
  if (writer.impl) return writer.impl;
  throw writer.notEnabledError();
}
