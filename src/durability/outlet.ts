import { newHandle } from "../base/handles.js";
import { OrderedList } from "../base/ordered-list.js";
import { Queue } from "../base/queue.js";
import type { Context } from "../dcps/infrastructure/context.js";
import { SERVICE, wantsHistory, withHolders } from "../discovery/durability-roles.js";
import type { Endpoint, MatchListener } from "../discovery/endpoint.js";
import type { EndpointData } from "../discovery/endpoint-data.js";
import { RELIABLE_RELIABILITY_QOS } from "../qos/policies.js";
import { BATCH_BYTES, ChangeEncoder } from "../rtps/change-encoder.js";
import { type EntityId, entityIdOf, type Guid, guidOf } from "../rtps/protocol.js";
import { ReaderProxy } from "../rtps/reader-proxy.js";
import { idsOf } from "../xtypes/type-information.js";
import { type Copy, type CopyEncoder, padded } from "./copy.js";

/** How many changes of state may wait for a slow reader after their instance is forgotten. */
const MAX_PARTING = 16_384;

export interface OutletHost {
  payloadOf(copy: Copy): Buffer;
  isFedBy(writer: Guid): boolean;
  onDrained(): void;
}

/** A shelf's writer: it announces the shelf, and sends its copies to every reader that wants history. */
export class Outlet implements MatchListener<"reader">, CopyEncoder {
  readonly id: EntityId;
  readonly readers = new Map<Guid, ReaderProxy>();
  readonly guid: Guid;
  readonly copies = new OrderedList<Copy>();
  lastSn = 0;
  readonly #parting = new Queue<Copy>();
  readonly #encoder: ChangeEncoder;
  #endpoint: Endpoint<"writer"> | undefined;
  /** Each repair of a large change would otherwise read and encode all of it. */
  #lastLarge: WeakRef<{ copy: Copy; bytes: Buffer }> | undefined;

  constructor(
    original: Guid,
    private readonly host: OutletHost,
    private readonly context: Context,
  ) {
    // Whether the topic has a key shows only in the kind of a writer's id.
    this.id = context.newEntityId(entityIdOf(original) & 0xff);
    this.guid = guidOf(context.router.prefix, this.id);
    this.#encoder = new ChangeEncoder(this.id, Infinity, context.reactor.clock);
    context.router.addWriter(this);
  }

  /** It offers what the writer did, but reliably, since only so is history sent. */
  announce({ topicName, typeName, qos, ownType }: EndpointData<"writer">, holders: Iterable<Guid>): void {
    const { discovery } = this.context;
    const offered = {
      ...qos,
      reliability: { ...qos.reliability, kind: RELIABLE_RELIABILITY_QOS },
      user_data: { value: new Uint8Array(0) },
    } as const;
    const typeIds = ownType && idsOf(ownType.objects);
    const properties = new Map([[SERVICE, qos.durability.kind]]);
    const data = withHolders(
      { guid: this.guid, topicName, typeName, typeIds, ownType, qos: offered, addresses: [], properties },
      holders,
    );
    this.#endpoint ??= { role: "writer", handle: newHandle(), peer: discovery.self, data };
    this.#endpoint.data = data;
    discovery.liveliness.addWriter(this, qos.liveliness);
    discovery.matcher.writerListeners.set(this.#endpoint, this);
    discovery.publish(this.#endpoint);
  }

  add(copy: Copy): void {
    this.copies.add(copy.sn, copy);
    this.lastSn = copy.sn;
    this.context.reactor.soon(this.#wake);
  }

  remove(copy: Copy): void {
    this.copies.delete(copy.sn);
  }

  /** Removes a copy for later readers. Those that are here now still get it. */
  retire(copy: Copy): void {
    copy.inHistory = false;
    this.#parting.push(copy);
    this.context.reactor.soon(this.#dropParted);
  }

  encode(copy: Copy): Buffer {
    const last = this.#lastLarge?.deref();
    if (last?.copy === copy) return last.bytes;
    const isLarge = copy.end > BATCH_BYTES;
    // An encoder keeps its last batch, however large.
    const encoder = isLarge ? new ChangeEncoder(this.id, Infinity, this.context.reactor.clock) : this.#encoder;
    const { sn, header, inlineQos } = copy;
    const payload = padded(this.host.payloadOf(copy));
    const encoded = encoder.encode(sn, header.status ? "key" : "sample", payload, inlineQos, header);
    const bytes = encoded.bytes.subarray(encoded.start, encoded.end);
    if (isLarge) this.#lastLarge = new WeakRef({ copy, bytes });
    return bytes;
  }

  onMatched(reader: Endpoint<"reader">): void {
    const { peer, data } = reader;
    if (!wantsHistory(data.qos)) return;
    const outlet = this;
    const writer = {
      id: this.id,
      log: this.#logFor(peer.isDcps),
      priority: this.#endpoint?.data.qos.transport_priority.value ?? 0,
      get published() {
        return outlet.lastSn;
      },
      counters: { repairs: 0 },
      isOnlyReaderOn: () => false,
      onProgress: () => this.context.reactor.soon(this.#dropParted),
    };
    const outbox = peer.outboxFor(true, data.addresses);
    const terms = {
      readerId: entityIdOf(data.guid),
      outbox,
      reliable: true,
      durable: true,
      answers: true,
      isDcps: peer.isDcps,
    };
    this.readers.set(data.guid, new ReaderProxy(writer, terms, this.context.reactor));
  }

  onUnmatched({ data }: Endpoint<"reader">): void {
    this.readers.get(data.guid)?.close();
    this.readers.delete(data.guid);
    this.context.reactor.soon(this.#dropParted);
  }

  onIncompatible(): void {}

  close(): void {
    const { discovery, router } = this.context;
    if (this.#endpoint) discovery.withdraw(this.#endpoint);
    discovery.liveliness.removeWriter(this);
    router.removeWriter(this);
  }

  /** Another vendor's reader drops no duplicates, so it is sent only what no writer can still send it. */
  #logFor(dropsDuplicates: boolean) {
    const outlet = this;
    const { copies, host } = this;
    const joinedAfter = this.lastSn;
    const live = new Set<Guid>();
    for (let copy = dropsDuplicates ? undefined : copies.first; copy; copy = copies.from(copy.sn + 1)) {
      if (host.isFedBy(copy.header.writer)) live.add(copy.header.writer);
    }
    const isHidden = (copy: Copy) => !dropsDuplicates && (copy.sn > joinedAfter || live.has(copy.header.writer));
    return {
      get firstSn() {
        return copies.first?.sn ?? outlet.lastSn + 1;
      },
      get lastSn() {
        return outlet.lastSn;
      },
      get(sn: number) {
        const copy = copies.get(sn);
        return copy && !isHidden(copy) ? copy : undefined;
      },
      from(sn: number) {
        let copy = copies.from(sn);
        while (copy && isHidden(copy)) copy = copies.from(copy.sn + 1);
        return copy;
      },
    };
  }

  readonly #wake = () => {
    for (const reader of this.readers.values()) reader.wake();
  };

  readonly #dropParted = () => {
    if (this.#parting.size === 0) return;
    const neededFrom = Math.min(...[...this.readers.values()].map((reader) => reader.neededFrom));
    for (let copy = this.#parting.first; copy; copy = this.#parting.first) {
      if (copy.sn >= neededFrom && this.#parting.size <= MAX_PARTING) return;
      this.#parting.shift();
      this.remove(copy);
    }
    this.host.onDrained();
  };
}
