import { isDeepStrictEqual } from "node:util";
import { DdsError } from "../../../base/errors.js";
import type { Lease } from "../../../base/lease.js";
import type { Reactor } from "../../../base/reactor.js";
import type { TypeSupport } from "../../../cdr/type-support.js";
import type { Endpoint } from "../../../discovery/endpoint.js";
import { canTranscode } from "../../../discovery/matching/representations.js";
import { writerLease } from "../../../discovery/wlp/writer-lease.js";
import { DISPOSED, UNREGISTERED } from "../../../rtps/messages/constants.js";
import { isKeyedEntity } from "../../../rtps/messages/guid.js";
import { metadataOf } from "../../../rtps/messages/sample-metadata.js";
import type { ReceivedChange } from "../../../rtps/messages/submessages.js";
import { detached, heldBytes } from "../../../rtps/reader/held-change.js";
import { type RecordedQos, toNanoseconds, type WriterEvent } from "../../recording/format.js";
import { PayloadConverter } from "./payload-converter.js";
import type { MessageTimes, RecordingLog } from "./recording-log.js";

/** How much all writers together may hold while their types are looked up. */
const MAX_HELD_BYTES = 32 * 1024 * 1024;

/** The policies that others can see. These two are not announced, so only their defaults are known. */
function qosOf({ data }: Endpoint<"writer">): RecordedQos {
  const { resource_limits: _limits, writer_data_lifecycle: _lifecycle, ...qos } = data.qos;
  // Such a writer has left the encoding open, and announces only the one that it prefers.
  return canTranscode(data) ? { ...qos, representation: { value: [] } } : qos;
}

/** Puts one writer's changes and events into the file, in order. Until `start` gives the type, it holds them. */
export class WriterRecorder {
  readonly #lease: Lease | undefined;
  readonly #firstQos: RecordedQos;
  #announcement: Endpoint<"writer">["data"];
  #held: (() => void)[] | undefined = [];
  #channelId: number | undefined;
  #converter: PayloadConverter | undefined;

  constructor(
    private readonly writer: Endpoint<"writer">,
    private readonly log: RecordingLog,
    private readonly reactor: Reactor,
  ) {
    this.#announcement = writer.data;
    this.#firstQos = qosOf(writer);
    this.#lease = writerLease(writer, reactor, (isAlive) => isAlive || this.#onEvent({ event: "liveliness_lost" }));
    this.#onEvent({ event: "joined" });
  }

  start(type: TypeSupport | undefined): void {
    const held = this.#held ?? [];
    const { guid, topicName, typeName } = this.writer.data;
    this.#held = undefined;
    this.#converter = type && new PayloadConverter(type, this.writer.peer.traits);
    this.#channelId = this.log.addWriter({
      guid,
      topicName,
      typeName,
      isKeyed: isKeyedEntity(guid),
      qos: this.#firstQos,
      type,
    });
    for (const write of held) write();
  }

  onChange(change: ReceivedChange): void {
    const { log } = this;
    const logTime = log.now;
    if (!this.#held) {
      this.#writeChange(change, logTime);
    } else if (log.heldBytes > MAX_HELD_BYTES) {
      log.missed.no_type++;
    } else {
      const copy = detached(change);
      log.heldBytes += heldBytes(copy);
      this.#held.push(() => {
        log.heldBytes -= heldBytes(copy);
        this.#writeChange(copy, logTime);
      });
    }
  }

  onLost(count: number): void {
    this.log.missed.lost += count;
  }

  onLivelinessAsserted(): void {
    this.#lease?.renew(this.reactor.now);
  }

  checkQos(): void {
    const earlier = this.#announcement;
    const { data } = this.writer;
    this.#announcement = data;
    if (data !== earlier && !isDeepStrictEqual(data.qos, earlier.qos))
      this.#onEvent({ event: "qos", qos: qosOf(this.writer) });
  }

  onLeft(): void {
    this.close();
    this.#onEvent({ event: "left" });
  }

  close(): void {
    this.#lease?.close();
  }

  #onEvent(event: WriterEvent): void {
    const { now } = this.log;
    const write = () => this.#writeEvent({ sequence: 0, logTime: now, publishTime: now }, event);
    if (this.#held) this.#held.push(write);
    else write();
  }

  #writeEvent(times: MessageTimes, event: WriterEvent): void {
    const { topicName, guid } = this.writer.data;
    if (this.#channelId !== undefined) this.log.addEvent(times, { ...event, topic: topicName, writer: guid });
  }

  #writeChange(change: ReceivedChange, logTime: bigint): void {
    const { missed, output } = this.log;
    const channelId = this.#channelId;
    const status = change.inline?.status ?? 0;
    // Such a change only ends a coherent set.
    if (status === 0 && change.payload !== "sample") return;
    try {
      if (channelId === undefined) missed.no_channel++;
      else if (output.isFull) missed.dropped++;
      else {
        const publishTime = change.sec < 0 ? logTime : toNanoseconds(change);
        const header = { channelId, sequence: change.sn % 2 ** 32, logTime, publishTime };
        if (status === 0) this.#writeSample(header, change);
        else this.#writeState(header, change, status);
      }
    } catch (error) {
      if (!(error instanceof DdsError)) throw error;
      missed.unreadable++;
    }
  }

  #writeSample(header: MessageTimes & { channelId: number }, change: ReceivedChange): void {
    const payload = this.#converter?.sampleOf(change) ?? change.bytes.subarray(change.start, change.end);
    const metadata = change.inline && metadataOf(change.inline);
    if (metadata)
      this.#writeEvent(header, {
        event: "metadata",
        headers: metadata.headers,
        related_sample_identity: metadata.related,
      });
    this.log.addSample(header, payload);
  }

  #writeState(times: MessageTimes, change: ReceivedChange, status: number): void {
    const state = { disposed: (status & DISPOSED) !== 0, unregistered: (status & UNREGISTERED) !== 0 };
    this.#writeEvent(times, { event: "state", ...state, ...this.#converter?.keyOf(change) });
  }
}
