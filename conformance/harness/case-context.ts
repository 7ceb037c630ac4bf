import * as dds from "../../src/index.js";
import type { Backend } from "../backends/backend.js";
import { ItemTypeSupport } from "../generated/types.js";
import { equal, found } from "./expect.js";
import { byInstance, type ItemTopic, names, PATIENCE_MS, type Reader, type Sample, type Writer } from "./items.js";
import { NetworkControls } from "./network-controls.js";
import { keepAll, reliable, userData } from "./qos.js";

export type Transport = "zmq" | "udp" | "shm";
export type WriterQos = dds.PartialQos<dds.DataWriterQos>;
export type ReaderQos = dds.PartialQos<dds.DataReaderQos>;
export type PublisherQos = dds.PartialQos<dds.PublisherQos>;
export type SubscriberQos = dds.PartialQos<dds.SubscriberQos>;
type AnyWriter = Pick<Writer, "get_matched_subscriptions" | "get_matched_subscription_data">;
type AnyReader = Pick<Reader, "get_matched_publications" | "get_matched_publication_data">;

export const TOPIC = "Items";

/**
 * The `t` that each case is given: two participants, and short ways to create endpoints on them. Unless the case says
 * otherwise, writers belong to `sender`, readers to `receiver`, and both are RELIABLE and KEEP_ALL.
 */
export class CaseContext extends NetworkControls {
  sender!: dds.DomainParticipant;
  receiver!: dds.DomainParticipant;
  /** What listeners have thrown. */
  readonly errors: unknown[] = [];
  readonly #cleanups: (() => unknown)[] = [];
  /** A number for each endpoint, sent as its `user_data`, since handles mean nothing to another participant. */
  readonly #tags = new Map<object, number>();
  #markers = 0;
  #isClosing = false;

  constructor(
    backend: Backend,
    /** The case may use this domain and the next. */
    readonly domain: number,
    private readonly transport: Transport,
  ) {
    super(backend);
  }

  get factory(): dds.DomainParticipantFactory {
    return this.backend.factory;
  }

  async open(): Promise<void> {
    this.sender = await this.participant();
    this.receiver = await this.participant();
  }

  /** Registers a cleanup to run after the case. The last one registered runs first. */
  defer(cleanup: () => unknown): void {
    // A case that was cut short may still be opening something.
    if (this.#isClosing)
      Promise.resolve()
        .then(cleanup)
        .catch((error) => this.errors.push(error));
    else this.#cleanups.push(cleanup);
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    for (const cleanup of this.#cleanups.splice(0).reverse()) {
      try {
        await cleanup();
      } catch (error) {
        this.errors.push(error);
      }
    }
    this.backend.close();
  }

  /** Creates a participant on the loopback interface. No environment variable reaches a backend's factory. */
  async participant(qos: dds.PartialQos<dds.DomainParticipantQos> = {}, domain = this.domain) {
    const network = { transport: this.transport, ...qos.network };
    const participant = await this.factory.create_participant(domain, { ...qos, network });
    participant.on("error", (error) => this.errors.push(error));
    this.defer(() => participant.close({ max_wait: dds.DURATION_ZERO }));
    return participant;
  }

  /** The participant's topic of `Item`s by this name, which is made if need be. */
  topic(participant: dds.DomainParticipant, name = TOPIC): ItemTopic {
    const known = participant.lookup_topicdescription(name) as ItemTopic | undefined;
    return known ?? participant.create_topic(name, ItemTypeSupport);
  }

  publisher(qos: PublisherQos = {}): dds.Publisher {
    return this.sender.create_publisher(qos);
  }

  subscriber(qos: SubscriberQos = {}): dds.Subscriber {
    return this.receiver.create_subscriber(qos);
  }

  writer(qos: WriterQos = {}, publisher = this.publisher(), topicName = TOPIC): Writer {
    return this.writerOn(this.topic(publisher.get_participant(), topicName), qos, publisher);
  }

  reader(qos: ReaderQos = {}, subscriber = this.subscriber(), topicName = TOPIC): Reader {
    return this.readerOn(this.topic(subscriber.get_participant(), topicName), qos, subscriber);
  }

  writerOn<T, Key>(topic: dds.Topic<T, Key>, qos: WriterQos = {}, publisher = this.publisher()) {
    return this.#tagged((tag) => publisher.create_datawriter(topic, { ...keepAll, ...tag, ...qos }));
  }

  readerOn<T, Key>(topic: dds.TopicDescription<T, Key>, qos: ReaderQos = {}, subscriber = this.subscriber()) {
    return this.#tagged((tag) => subscriber.create_datareader(topic, { ...reliable, ...keepAll, ...tag, ...qos }));
  }

  /** A writer and a reader that have matched. */
  async pair(writerQos: WriterQos = {}, readerQos: ReaderQos = {}): Promise<{ writer: Writer; reader: Reader }> {
    const writer = this.writer(writerQos);
    const reader = this.reader(readerQos);
    await this.matched(writer, reader);
    return { writer, reader };
  }

  /** The reader's handle for a writer that it has matched. */
  publicationHandle(reader: AnyReader, writer: AnyWriter): dds.InstanceHandle_t | undefined {
    return reader
      .get_matched_publications()
      .find((it) => this.describes(reader.get_matched_publication_data(it), writer));
  }

  subscriptionHandle(writer: AnyWriter, reader: AnyReader): dds.InstanceHandle_t | undefined {
    return writer
      .get_matched_subscriptions()
      .find((it) => this.describes(writer.get_matched_subscription_data(it), reader));
  }

  /** Whether this built-in topic data is about that endpoint. */
  describes(data: { user_data: { value: ArrayLike<number> } }, endpoint: object): boolean {
    return data.user_data.value[0] === found(this.#tags.get(endpoint), "an endpoint that this context created");
  }

  /** Waits until every writer and every reader have matched, at both ends. */
  matched(writers: AnyWriter | AnyWriter[], readers: AnyReader | AnyReader[]): Promise<void> {
    return this.#untilMatchedEnds(2, writers, readers);
  }

  unmatched(writers: AnyWriter | AnyWriter[], readers: AnyReader | AnyReader[]): Promise<void> {
    return this.#untilMatchedEnds(0, writers, readers);
  }

  /** How many of the two endpoints have matched the other: 0, 1 or 2. */
  matchedEnds(writer: AnyWriter, reader: AnyReader): number {
    return [this.publicationHandle(reader, writer), this.subscriptionHandle(writer, reader)].filter(Boolean).length;
  }

  /**
   * Waits until `to` has discovered every change so far to the writers of `from`, and `from` every change to the
   * readers of `to`. SEDP delivers announcements in order, so the match of a new pair proves that.
   */
  async discovered(from = this.sender, to = this.receiver): Promise<void> {
    const name = `Marker${++this.#markers}`;
    await this.matched(this.writer({}, from.create_publisher(), name), this.reader({}, to.create_subscriber(), name));
  }

  /** Two writers of different participants, the one with the lower GUID first. */
  byGuid(first: Writer, second: Writer): [Writer, Writer] {
    const prefixOf = (writer: Writer) => this.backend.idOf(writer.get_publisher().get_participant());
    return prefixOf(first) < prefixOf(second) ? [first, second] : [second, first];
  }

  /** Takes samples until there are as many as expected, and compares them. */
  async receives(reader: Reader, expected: string): Promise<Sample[]> {
    const samples: Sample[] = [];
    await this.backend.run(() => samples.push(...reader.take()) >= names(expected).length, PATIENCE_MS);
    equal(byInstance(samples), expected);
    return samples;
  }

  /** Waits until the reader holds exactly these samples. */
  async comesToHold(reader: Reader, expected: string): Promise<void> {
    await this.backend.run(() => byInstance(reader.read()) === expected, PATIENCE_MS);
    equal(byInstance(reader.read()), expected);
  }

  async #untilMatchedEnds(ends: number, writers: AnyWriter | AnyWriter[], readers: AnyReader | AnyReader[]) {
    for (const writer of [writers].flat()) {
      for (const reader of [readers].flat()) {
        await this.backend.run(() => this.matchedEnds(writer, reader) === ends, PATIENCE_MS);
        equal(this.matchedEnds(writer, reader), ends, "the number of ends at which the pair is matched");
      }
    }
  }

  #tagged<Endpoint extends object>(create: (qos: ReturnType<typeof userData>) => Endpoint): Endpoint {
    const tag = this.#tags.size + 1;
    const endpoint = create(userData(tag));
    this.#tags.set(endpoint, tag);
    return endpoint;
  }
}
