import { plural } from "../../../base/plural.js";
import type { Reactor } from "../../../base/reactor.js";
import type { MessageHeader } from "../../recording/chunk-builder.js";
import {
  channelMetadataOf,
  EVENTS_TOPIC,
  type RecordedEvent,
  toJsonText,
  toNanoseconds,
  type WriterDescription,
} from "../../recording/format.js";
import type { McapOutput } from "../../recording/mcap-output.js";
import { schemaOf } from "../../recording/schema.js";
import { channelNameOf } from "../../recording/topic-selection.js";

const EVENT_SCHEMA = {
  name: "dcps.Event",
  encoding: "jsonschema",
  text: JSON.stringify({
    type: "object",
    properties: {
      event: { type: "string" },
      topic: { type: "string" },
      writer: { type: "string" },
      disposed: { type: "boolean" },
      unregistered: { type: "boolean" },
    },
  }),
};

const CAUSES = {
  lost: "lost on the way here",
  dropped: "dropped because the disk did not keep up",
  unsaved: "dropped because the file could not be written",
  unreadable: "dropped as unreadable",
  no_type: "dropped while a type was looked up",
  no_channel: "dropped because a file holds at most 65,534 writers",
};

export type MessageTimes = Omit<MessageHeader, "channelId">;

/** The file as the recorders of all writers share it, with the counts of what it has and lacks. */
export class RecordingLog {
  sampleCount = 0;
  readonly topics = new Set<string>();
  readonly missed: Record<keyof typeof CAUSES, number> = {
    lost: 0,
    dropped: 0,
    unsaved: 0,
    unreadable: 0,
    no_type: 0,
    no_channel: 0,
  };
  /** What waits in memory for a type. */
  heldBytes = 0;
  readonly #eventsId: number;
  readonly #start: { readonly wall: bigint; readonly monotonic: number };

  constructor(
    readonly output: McapOutput,
    private readonly reactor: Reactor,
  ) {
    const events = { topic: EVENTS_TOPIC, messageEncoding: "json", metadata: new Map([["dcps.events", ""]]) };
    this.#eventsId = output.addChannel(events, EVENT_SCHEMA) as number;
    const monotonic = reactor.clock.now();
    this.#start = { wall: toNanoseconds(reactor.clock.timestamp(monotonic)), monotonic };
  }

  /** The time of reception. It follows the monotonic clock, so that setting the system's does not change the pace. */
  get now(): bigint {
    return this.#start.wall + BigInt(Math.round((this.reactor.now - this.#start.monotonic) * 1e6));
  }

  /** Gives the id of the writer's channel, or undefined if the file has room for no more. */
  addWriter(writer: WriterDescription): number | undefined {
    const { topicName, typeName, type } = writer;
    const topic = channelNameOf(topicName, typeName);
    this.topics.add(topicName);
    const channel = { topic, messageEncoding: "cdr", metadata: channelMetadataOf(writer) };
    return this.output.addChannel(channel, type && schemaOf(topicName, type));
  }

  addSample(header: MessageHeader, payload: Uint8Array): void {
    this.output.addMessage(header, payload);
    this.sampleCount++;
  }

  addEvent(times: MessageTimes, event: RecordedEvent): void {
    this.output.addMessage({ ...times, channelId: this.#eventsId }, Buffer.from(toJsonText(event)));
  }

  /** One phrase for each cause of missing samples. */
  describeMissed(): string[] {
    return Object.entries(this.missed)
      .filter(([, count]) => count > 0)
      .map(([cause, count]) => `${plural(count, "sample")} ${CAUSES[cause as keyof typeof CAUSES]}`);
  }

  /** Finishes the file. Gives the error if it could not be written. */
  async end(): Promise<Error | undefined> {
    const { output } = this;
    const counts = Object.entries(this.missed).map(([cause, count]) => [cause, String(count)]);
    output.addMetadata("dcps.missed", Object.fromEntries(counts));
    const failure = await output.end().catch((error: Error) => error);
    let saved = 0;
    for (const [channelId, count] of output.savedCounts) if (channelId !== this.#eventsId) saved += Number(count);
    this.missed.unsaved = this.sampleCount - saved;
    this.sampleCount = saved;
    return failure ?? undefined;
  }
}
