import { Timer } from "../../base/timers.js";
import type { DataReader, DataWriter, MatchedStatus } from "../../index.js";
import { Endpoints, HANDSHAKE_MS, hasLostMatch, PARCELS, RECEIPTS } from "../endpoints.js";
import type { Delivery } from "../generated/delivery.js";
import { type Host, ignoreDeleted } from "../host.js";
import type { Message } from "./ledger.js";

/** One message's way through one group. */
export interface Entry {
  readonly message: Message;
  /** How often it has failed, or been lost with a consumer. */
  attempts: number;
  /** Those of them for which it is to blame. */
  failures: number;
}

export interface SupplyListener {
  onHandled(entry: Entry): void;
  onFailed(entry: Entry, reason: string, consumer: string): void;
  onReturned(entry: Entry): void;
  /** There may be room, or messages to place. */
  onChange(): void;
  onLost(supply: Supply): void;
}

const PARCEL_BYTES = 128 * 1024;
/** What a message adds to a parcel beyond its payload, at most. */
const MESSAGE_OVERHEAD_BYTES = 32;
/** Room that a parcel needs besides its messages. */
export const PARCEL_OVERHEAD_BYTES = 256;
/** Whatever its credit, a consumer has no more than this many send windows, so that no write is ever refused. */
const MAX_WINDOWS_OUT = 4;
/** A consumer that gives messages back knows something that we have yet to hear, so it gets none for this long. */
const REST_MS = 10;

/**
 * The producer's end of a session with one consumer: what it has of ours, and how much more it may have.
 * A session ends as soon as either side loses sight of the other, so within one nothing is lost or repeated.
 */
export class Supply {
  /** 0 until the consumer has answered. */
  credit = 0;
  /** By tag, oldest first. */
  readonly out = new Map<number, Entry>();
  readonly #session: string;
  readonly #endpoints: Endpoints;
  readonly #reader: DataReader<Delivery.Receipt, unknown>;
  readonly #writer: DataWriter<Delivery.Parcel, unknown>;
  readonly #handshake: Timer;
  readonly #rest: Timer;
  #parcel: Delivery.Message[] = [];
  #parcelBytes = 0;
  #bytesOut = 0;
  #lastTag = 0;

  constructor(
    private readonly host: Host,
    private readonly producer: string,
    readonly consumer: string,
    private readonly listener: SupplyListener,
  ) {
    const isLost = (status: MatchedStatus) => {
      if (hasLostMatch(status)) listener.onLost(this);
      return hasLostMatch(status);
    };
    this.#session = host.newId();
    this.#rest = new Timer(host.reactor, () => listener.onChange());
    this.#handshake = new Timer(host.reactor, () => listener.onLost(this));
    this.#handshake.set(host.reactor.clock.now() + HANDSHAKE_MS);
    this.#endpoints = new Endpoints(host.participant);
    this.#reader = this.#endpoints.reader(RECEIPTS, this.#session, {
      on_data_available: () => this.readReceipts(),
      on_subscription_matched: (_, status) => void isLost(status),
    });
    this.#writer = this.#endpoints.writer(PARCELS, consumer, {
      on_publication_matched: (_, status) => void (isLost(status) || this.#write()),
    });
  }

  get hasRoom(): boolean {
    const bytes = this.#bytesOut + this.out.size * PARCEL_OVERHEAD_BYTES;
    const maxBytes = MAX_WINDOWS_OUT * this.host.limits.send_window_bytes;
    return this.out.size < this.credit && bytes < maxBytes && !this.#rest.isSet;
  }

  /** Adds to the next parcel. */
  pack(entry: Entry): void {
    const { partition, offset, payload } = entry.message;
    this.#lastTag = (this.#lastTag + 1) >>> 0;
    this.out.set(this.#lastTag, entry);
    this.#bytesOut += payload.length;
    this.#parcelBytes += payload.length + MESSAGE_OVERHEAD_BYTES;
    this.#parcel.push({ tag: this.#lastTag, partition, offset: BigInt(offset), attempt: entry.attempts + 1, payload });
  }

  /** Whether the entry may join the next parcel. Any fits an empty one. */
  fits({ message }: Entry): boolean {
    const limit = Math.min(PARCEL_BYTES, this.host.limits.max_sample_bytes - PARCEL_OVERHEAD_BYTES);
    return this.#parcel.length === 0 || this.#parcelBytes + message.payload.length + MESSAGE_OVERHEAD_BYTES <= limit;
  }

  send(): void {
    if (this.#parcel.length > 0) this.#write();
  }

  readReceipts(): void {
    for (const { data } of this.#reader.take()) if (data) this.#onReceipt(data);
  }

  close(): void {
    this.credit = 0;
    this.#handshake.cancel();
    this.#rest.cancel();
    this.#endpoints.delete();
  }

  #write(): void {
    const parcel = { session: this.#session, producer: this.producer, messages: this.#parcel };
    this.#parcel = [];
    this.#parcelBytes = 0;
    this.#writer.write(parcel).catch(ignoreDeleted);
  }

  #onReceipt({ credit, handled, returned, failed }: Delivery.Receipt): void {
    const { listener } = this;
    this.#handshake.cancel();
    this.credit = credit;
    for (const tag of handled) this.#settle(tag, listener.onHandled);
    for (const tag of returned) this.#settle(tag, listener.onReturned);
    for (const { tag, reason } of failed) this.#settle(tag, (entry) => listener.onFailed(entry, reason, this.consumer));
    if (returned.length > 0 && failed.length === 0) this.#rest.set(this.host.reactor.clock.now() + REST_MS);
    listener.onChange();
  }

  #settle(tag: number, then: (entry: Entry) => void): void {
    const entry = this.out.get(tag);
    if (!entry) return;
    this.out.delete(tag);
    this.#bytesOut -= entry.message.payload.length;
    then(entry);
  }
}
