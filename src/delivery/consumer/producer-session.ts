import { ignoreDeleted, type ParticipantServices, type Timer } from "../../dcps/extension.js";
import { type DataWriter, DURATION_INFINITE } from "../../index.js";
import type { Delivery } from "../generated/delivery.js";
import {
  ENVELOPE_BYTES,
  HANDSHAKE_TIMEOUT_MS,
  hasLostMatch,
  ProtocolEndpoints,
  RECEIPTS,
} from "../protocol-endpoints.js";
import type { TopicContext } from "../topic-context.js";
import type { Credit } from "./credit.js";
import type { MessageSource } from "./message-source.js";

const RECEIPT_TIMEOUT_MS = 5000;
const TAG_BYTES = 4;
/** The most bytes that a Failure takes in a Receipt besides its reason. */
const FAILURE_BYTES = 40;
const MAX_REASON_LENGTH = 1000;
const MAX_BYTES_PER_CHARACTER = 3;

/**
 * The consumer's end of a session with one producer. It reports the outcome of each message, and puts the outcomes of
 * one turn of the event loop in one Receipt.
 */
export class ProducerSession implements MessageSource {
  /** The consumer drops the messages of a session as it ends. */
  readonly isLost = false;
  isOpen = false;
  readonly #producer: string;
  readonly #endpoints: ProtocolEndpoints;
  readonly #writer: DataWriter<Delivery.Receipt, unknown>;
  readonly #handshakeTimer: Timer;
  readonly #services: ParticipantServices;
  /** The most bytes that a Receipt's lists may take, given the `max_sample_bytes` of both ends. */
  readonly #maxBytes: number;
  #handled: number[] = [];
  #returned: number[] = [];
  #failed: Delivery.Failure[] = [];
  #pendingBytes = 0;

  constructor(
    { participant, services, topicName }: TopicContext,
    { session, producer, max_sample_bytes = Infinity }: Delivery.Parcel,
    private readonly credit: Credit,
    private readonly listener: { onOpen(): void; onLost(session: ProducerSession): void },
  ) {
    this.#producer = producer;
    this.#services = services;
    this.#maxBytes = Math.min(max_sample_bytes, services.limits.max_sample_bytes) - ENVELOPE_BYTES;
    this.#handshakeTimer = services.createTimer(() => listener.onLost(this));
    this.#handshakeTimer.set(services.clock.now() + HANDSHAKE_TIMEOUT_MS);
    this.#endpoints = new ProtocolEndpoints(participant, topicName);
    this.#writer = this.#endpoints.writer(RECEIPTS, session, {
      on_publication_matched: (_, status) => (hasLostMatch(status) ? listener.onLost(this) : this.#open()),
    });
  }

  producerOf(): string {
    return this.#producer;
  }

  handled(tag: number): void {
    this.#makeRoom(TAG_BYTES);
    this.#handled.push(tag);
  }

  failed(failure: Delivery.Failure): void {
    const length = Math.min(MAX_REASON_LENGTH, this.#maxBytes / MAX_BYTES_PER_CHARACTER);
    // An IDL string cannot contain a NUL or half of a surrogate pair. The Buffer replaces the latter.
    const reason = Buffer.from(failure.reason.slice(0, length).replaceAll("\0", ""));
    this.#makeRoom(FAILURE_BYTES + reason.length);
    this.#failed.push({ ...failure, reason: reason.toString() });
  }

  returnMessages(messages: readonly Delivery.Message[]): void {
    for (const { tag } of messages) {
      this.#makeRoom(TAG_BYTES);
      this.#returned.push(tag);
    }
  }

  noteIsolated(tag: number): void {
    this.#sendReceipt(tag);
  }

  noteCredit(): void {
    this.#sendReceipt();
  }

  /** Resolves once the producer has acknowledged every Receipt, or seems to be gone. */
  async flush(): Promise<void> {
    if (this.#pendingBytes > 0) this.#sendReceipt();
    const acknowledged = (signal: AbortSignal) => this.#writer.wait_for_acknowledgments(DURATION_INFINITE, signal);
    await this.#services.within(RECEIPT_TIMEOUT_MS, acknowledged).catch(ignoreDeleted);
  }

  close(): void {
    if (this.#pendingBytes > 0) this.#sendReceipt();
    this.isOpen = false;
    this.#handshakeTimer.cancel();
    this.#endpoints.delete();
  }

  #open(): void {
    this.isOpen = true;
    this.#handshakeTimer.cancel();
    this.#sendReceipt();
    this.listener.onOpen();
  }

  /**
   * Sends the pending outcomes and the present credit. `starting` is the tag of an isolated message that is about to
   * start.
   */
  #sendReceipt(starting?: number): void {
    if (!this.isOpen) return;
    const [handled, returned, failed] = [this.#handled, this.#returned, this.#failed];
    [this.#handled, this.#returned, this.#failed, this.#pendingBytes] = [[], [], [], 0];
    const receipt = { credit: this.credit.value, handled, returned, failed };
    this.#writer.write(starting === undefined ? receipt : { ...receipt, starting }).catch(ignoreDeleted);
  }

  #makeRoom(bytes: number): void {
    if (this.#pendingBytes > 0 && this.#pendingBytes + bytes > this.#maxBytes) this.#sendReceipt();
    if (this.#pendingBytes === 0) this.#services.soon(this.#sendPending);
    this.#pendingBytes += bytes;
  }

  readonly #sendPending = () => {
    if (this.#pendingBytes > 0) this.#sendReceipt();
  };
}
