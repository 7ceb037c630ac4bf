import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Message } from "@mcap/core";
import type { MetadataEvent, RecordedEvent, RecordedQos, WriterDescription } from "../../recording/format.js";
import type { McapInput } from "../../recording/mcap-input.js";
import type { TopicSelection } from "../../recording/topic-selection.js";
import type { ChannelCatalog } from "./channel-catalog.js";
import type { ReplayDomain } from "./replay-domain.js";
import { ReplayWriter } from "./replay-writer.js";
import { SourceOrder } from "./source-order.js";

/** A longer pause is taken in steps, since a timer cannot run for more than 24 days. */
const LONGEST_SLEEP_MS = 60_000;
/** A player that is behind still lets the participant receive this often. */
const LONGEST_TURN_MS = 5;

export interface ReplayTotals {
  samples: number;
  unreadable: number;
  hadReader: boolean;
  /** When the player should next move, by `performance.now()`. Only readers keep it from that. */
  nextDueAt: number;
}

export interface PlayerParts {
  readonly input: McapInput;
  readonly catalog: ChannelCatalog;
  readonly selection: TopicSelection;
  readonly domain: ReplayDomain;
  readonly totals: ReplayTotals;
  readonly rate: number;
}

interface TopicState {
  readonly order: SourceOrder;
  lastWriter?: ReplayWriter;
}

/** Plays a file once, in the order of its records, with writers of its own. */
export class Player {
  readonly #writers = new Map<WriterDescription, ReplayWriter>();
  readonly #changedQos = new Map<WriterDescription, RecordedQos>();
  readonly #topics = new Map<string, TopicState>();
  /** What belongs to the next sample. */
  #metadata: MetadataEvent | undefined;
  /** Every message is timed from the first change, so that delays do not add up. */
  #origin: { readonly logTime: bigint; readonly playedAt: number } | undefined;
  #turnStartedAt = 0;

  constructor(
    private readonly parts: PlayerParts,
    private readonly stop: AbortSignal,
  ) {}

  async play(): Promise<void> {
    const { input, catalog, totals } = this.parts;
    for await (const records of input.batches()) {
      totals.nextDueAt = performance.now();
      for (const record of records) {
        if (record.type !== "Message") catalog.note(record);
        else if (record.channelId === catalog.eventsId) await this.#playEvent(record);
        else await this.#playSample(record);
      }
    }
    const writers = [...this.#writers.values()];
    await Promise.all(writers.map((writer) => writer.awaitOptionalReaders()));
    totals.hadReader ||= writers.some((writer) => writer.hasReader);
    await Promise.all(writers.map((writer) => writer.delete()));
  }

  async #playSample(message: Message): Promise<void> {
    const { catalog, selection, totals } = this.parts;
    const description = catalog.byChannel.get(message.channelId);
    const metadata = this.#metadata;
    this.#metadata = undefined;
    if (!description || !selection.includes(description.topicName)) return;
    const writer = await this.#writerWhenDue(description, message);
    totals.hadReader ||= writer.hasReader;
    if (await writer.write(message, metadata)) totals.samples++;
    else totals.unreadable++;
  }

  async #playEvent(message: Message): Promise<void> {
    const { input, catalog, selection } = this.parts;
    const event: RecordedEvent = input.parsing(() => ({ ...JSON.parse(new TextDecoder().decode(message.data)) }));
    const description = catalog.byGuid.get(event.writer);
    if (!description || !selection.includes(description.topicName)) return;
    if (event.event === "metadata") {
      this.#metadata = event;
    } else if (event.event === "state") {
      await (await this.#writerWhenDue(description, message)).changeState(event, message.publishTime);
    } else if (event.event === "joined") {
      // It is created without waiting for its time, so that it has been discovered by its first sample.
      await this.#writerFor(description);
    } else if (event.event === "qos") {
      await this.#untilDue(message);
      this.#changedQos.set(description, event.qos);
      await this.#writers.get(description)?.setQos(event.qos);
    } else {
      // To readers, a writer that has lost its liveliness is like one that has left. Its next change creates it again.
      await this.#untilDue(message);
      await this.#writers.get(description)?.delete();
      this.#writers.delete(description);
    }
  }

  async #writerWhenDue(description: WriterDescription, message: Message): Promise<ReplayWriter> {
    const writer = this.#writers.get(description) ?? (await this.#writerFor(description));
    if (!this.#origin) {
      await Promise.all(Array.from(this.#writers.values(), ({ matched }) => matched));
      this.#origin = { logTime: message.logTime, playedAt: performance.now() };
    }
    await writer.matched;
    await this.#untilDue(message);
    // Each writer sends in batches, which would change the order among the writers of a topic.
    const topic = this.#stateOf(description);
    if (topic.lastWriter !== writer) topic.lastWriter?.flush();
    topic.lastWriter = writer;
    return writer;
  }

  async #writerFor(description: WriterDescription): Promise<ReplayWriter> {
    const known = this.#writers.get(description);
    if (known) return known;
    const topic = await this.parts.domain.topicFor(description);
    const qos = this.#changedQos.get(description) ?? description.qos;
    const writer = new ReplayWriter(topic, { ...description, qos }, this.#stateOf(description).order, this.stop);
    if (writer.lacksStorage) this.parts.domain.reportUnstored(description.topicName);
    this.#writers.set(description, writer);
    return writer;
  }

  #stateOf({ topicName }: WriterDescription): TopicState {
    if (!this.#topics.has(topicName)) this.#topics.set(topicName, { order: new SourceOrder() });
    return this.#topics.get(topicName) as TopicState;
  }

  async #untilDue({ logTime }: Message): Promise<void> {
    if (!this.#origin) return;
    const dueAt = this.#origin.playedAt + Number(logTime - this.#origin.logTime) / 1e6 / this.parts.rate;
    let now = performance.now();
    this.parts.totals.nextDueAt = Math.max(now, dueAt);
    while (now < dueAt || now - this.#turnStartedAt > LONGEST_TURN_MS) {
      if (now < dueAt) await sleep(Math.min(dueAt - now, LONGEST_SLEEP_MS), undefined, { signal: this.stop });
      else await nextTurn();
      now = performance.now();
      this.#turnStartedAt = now;
    }
    this.stop.throwIfAborted();
  }
}
