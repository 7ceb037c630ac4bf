import {
  ignoreDeleted,
  MAX_TRACE_BYTES,
  type ParticipantServices,
  progressOf,
  sizeOfHeaders,
  type Timer,
} from "../../dcps/extension.js";
import type { DataReader, DataWriter, MatchedStatus, SampleHeaders } from "../../index.js";
import type { Peer } from "../assignment.js";
import type { Delivery } from "../generated/delivery.js";
import { parcelHeadersOf } from "../parcel-headers.js";
import {
  ENVELOPE_BYTES,
  HANDSHAKE_TIMEOUT_MS,
  hasLostMatch,
  PARCELS,
  ProtocolEndpoints,
  RECEIPTS,
} from "../protocol-endpoints.js";
import { type Failure, failureOf, type Retries } from "../retries.js";
import type { TopicContext } from "../topic-context.js";
import type { Message } from "./message.js";

/** One message in one backlog. */
export interface BacklogEntry {
  readonly message: Message;
  /** Undefined until an attempt has failed. */
  retries: Retries | undefined;
}

export interface ConsumerSessionListener {
  onHandled(entry: BacklogEntry): void;
  onFailed(entry: BacklogEntry, failure: Failure, consumer: string): void;
  onReturned(entry: BacklogEntry): void;
  /** The session may have room for more messages, or may have given some back. */
  onChange(): void;
  onLost(session: ConsumerSession): void;
}

const PARCEL_BYTES = 128 * 1024;
/** The most bytes that a message takes in a Parcel besides its payload. */
const MESSAGE_OVERHEAD_BYTES = 32;
/**
 * Whatever its credit, a consumer is sent at most this many times `send_window_bytes`, so that the DataWriter never
 * refuses a write.
 */
const MAX_SEND_WINDOWS = 4;
/**
 * A consumer that returns messages knows of a change of membership that has not reached the producer yet, so it gets
 * none for this long.
 */
const BACKOFF_MS = 10;

/**
 * The producer's end of a session with one consumer: a writer of Parcels and a reader of Receipts.
 *
 * Once the writer has matched, it sends an empty Parcel, and the consumer replies with a Receipt that gives credit.
 * The session ends as soon as either end loses a match, so within one session no message is lost or repeated.
 */
export class ConsumerSession {
  /** How many unacknowledged messages the consumer will take. It is 0 until the first Receipt. */
  credit = 0;
  /** The messages at the consumer, by tag, oldest first. */
  readonly unacknowledged = new Map<number, BacklogEntry>();
  /** The isolated message that the consumer last said it was starting. */
  started: BacklogEntry | undefined;
  readonly consumer: string;
  /** The largest message that both ends can take. */
  readonly maxMessageBytes: number;
  readonly #services: ParticipantServices;
  readonly #id: string;
  readonly #endpoints: ProtocolEndpoints;
  readonly #reader: DataReader<Delivery.Receipt, unknown>;
  readonly #writer: DataWriter<Delivery.Parcel, unknown>;
  readonly #handshakeTimer: Timer;
  readonly #backoffTimer: Timer;
  #parcel: Delivery.Message[] = [];
  #parcelBytes = 0;
  #parcelHeaders: SampleHeaders | undefined;
  #unacknowledgedBytes = 0;
  #lastTag = 0;
  #polled: { readonly tag: number; readonly progress: number } | undefined;

  constructor(
    { participant, services, topicName }: TopicContext,
    private readonly producer: string,
    { id, max_sample_bytes = Infinity }: Peer,
    private readonly listener: ConsumerSessionListener,
  ) {
    const isLost = (status: MatchedStatus) => {
      if (hasLostMatch(status)) listener.onLost(this);
      return hasLostMatch(status);
    };
    this.consumer = id;
    this.#services = services;
    this.maxMessageBytes = Math.min(max_sample_bytes, services.limits.max_sample_bytes) - ENVELOPE_BYTES;
    this.#id = services.newId();
    this.#backoffTimer = services.createTimer(() => listener.onChange());
    this.#handshakeTimer = services.createTimer(() => listener.onLost(this));
    this.#handshakeTimer.set(services.clock.now() + HANDSHAKE_TIMEOUT_MS);
    this.#endpoints = new ProtocolEndpoints(participant, topicName);
    this.#reader = this.#endpoints.reader(RECEIPTS, this.#id, {
      on_data_available: () => this.readReceipts(),
      on_subscription_matched: (_, status) => void isLost(status),
    });
    this.#writer = this.#endpoints.writer(PARCELS, id, {
      on_publication_matched: (_, status) => void (isLost(status) || this.#writeParcel()),
    });
  }

  get hasRoom(): boolean {
    const bytes = this.#unacknowledgedBytes + this.unacknowledged.size * ENVELOPE_BYTES;
    const maxBytes = MAX_SEND_WINDOWS * this.#services.limits.send_window_bytes;
    return this.unacknowledged.size < this.credit && bytes < maxBytes && !this.#backoffTimer.isSet;
  }

  addToParcel(entry: BacklogEntry): void {
    const { partition, offset, payload, headers } = entry.message;
    this.#lastTag = (this.#lastTag + 1) >>> 0;
    this.unacknowledged.set(this.#lastTag, entry);
    if (headers) this.#parcelHeaders = { ...this.#parcelHeaders, ...parcelHeadersOf(this.#lastTag, headers) };
    this.#unacknowledgedBytes += sizeOf(entry.message);
    this.#parcelBytes += payload.length + MESSAGE_OVERHEAD_BYTES;
    const attempt = (entry.retries?.attempts ?? 0) + 1;
    const message: Delivery.Message = { tag: this.#lastTag, partition, offset: BigInt(offset), attempt, payload };
    if (entry.retries?.isIsolated) message.isolated = true;
    this.#parcel.push(message);
  }

  canCarry({ message }: BacklogEntry): boolean {
    return message.payload.length <= this.maxMessageBytes;
  }

  /** Whether the message fits in the Parcel that is being filled. Any message fits in an empty one. */
  fitsParcel({ message }: BacklogEntry): boolean {
    if (this.#parcel.length === 0) return true;
    const { headers } = message;
    if (headers && sizeOfHeaders(headers) + sizeOfHeaders(this.#parcelHeaders ?? {}) > MAX_TRACE_BYTES) return false;
    const limit = Math.min(PARCEL_BYTES, this.maxMessageBytes);
    return this.#parcelBytes + message.payload.length + MESSAGE_OVERHEAD_BYTES <= limit;
  }

  sendParcel(): void {
    if (this.#parcel.length > 0) this.#writeParcel();
  }

  /**
   * Whether a Parcel that was in transit at the previous call still is, and has got further.
   * A retry does not count, since a message that fails for ever must not keep a close waiting.
   */
  pollTransfer(): boolean {
    const [before, tag] = [this.#polled, this.#lastTag];
    const entry = this.unacknowledged.get(tag);
    const isInTransit = entry && !entry.retries && this.#writer.get_statistics().backlog > 0;
    this.#polled = isInTransit ? { tag, progress: progressOf(this.#writer) } : undefined;
    return before?.tag === tag && before.progress !== (this.#polled ?? before).progress;
  }

  readReceipts(): void {
    for (const { data } of this.#reader.take()) if (data) this.#onReceipt(data);
  }

  close(): void {
    this.credit = 0;
    this.#handshakeTimer.cancel();
    this.#backoffTimer.cancel();
    this.#endpoints.delete();
  }

  #writeParcel(): void {
    const { max_sample_bytes } = this.#services.limits;
    const parcel = { session: this.#id, producer: this.producer, messages: this.#parcel, max_sample_bytes };
    const headers = this.#parcelHeaders;
    this.#parcel = [];
    this.#parcelBytes = 0;
    this.#parcelHeaders = undefined;
    (headers ? this.#writer.write_w_params(parcel, { headers }) : this.#writer.write(parcel)).catch(ignoreDeleted);
  }

  #onReceipt({ credit, handled, returned, failed, starting }: Delivery.Receipt): void {
    const { listener } = this;
    this.#handshakeTimer.cancel();
    this.credit = credit;
    for (const tag of handled) this.#removeEntry(tag, listener.onHandled);
    for (const tag of returned) this.#removeEntry(tag, listener.onReturned);
    for (const failure of failed) {
      this.#removeEntry(failure.tag, (entry) => listener.onFailed(entry, failureOf(failure), this.consumer));
    }
    if (starting !== undefined) this.started = this.unacknowledged.get(starting);
    if (returned.length > 0 && failed.length === 0) this.#backoffTimer.set(this.#services.clock.now() + BACKOFF_MS);
    listener.onChange();
  }

  #removeEntry(tag: number, then: (entry: BacklogEntry) => void): void {
    const entry = this.unacknowledged.get(tag);
    if (!entry) return;
    this.unacknowledged.delete(tag);
    if (entry === this.started) this.started = undefined;
    this.#unacknowledgedBytes -= sizeOf(entry.message);
    then(entry);
  }
}

function sizeOf({ payload, headers }: Message): number {
  return payload.length + (headers ? sizeOfHeaders(headers) : 0);
}
