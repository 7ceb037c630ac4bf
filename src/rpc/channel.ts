import {
  acknowledgedBy,
  adviseOnMatch,
  enableAsPair,
  excludeFromUndelivered,
  isWriterFull,
  matchedReadersOf,
  matchedWritersOf,
  nextSequenceNumberOf,
  OwnedEntities,
  type ParticipantServices,
  servicesOf,
  setUsage,
  watchEndpoint,
  writeTo,
} from "../dcps/extension.js";
import {
  type DataReader,
  type DataWriter,
  type DomainParticipant,
  DURATION_INFINITE,
  KEEP_ALL_HISTORY_QOS,
  RELIABLE_RELIABILITY_QOS,
  type SampleHeaders,
  type SampleIdentity,
  type SampleInfo,
} from "../index.js";
import type { Outgoing, OwnGuids, ServiceTopic } from "./mapping.js";
import { type NoticeKind, noticeHeaders } from "./notices.js";
import { type Peer, Peers } from "./peers.js";

export interface ChannelSettings {
  /** The name of the service. */
  readonly name: string;
  readonly outgoing: ServiceTopic;
  readonly incoming: ServiceTopic;
  readonly hasPassiveReaders: boolean;
  readonly instanceName?: string | undefined;
}

/** None of these is called before the channel's constructor has returned. */
export interface ChannelListener {
  /** Whether it wants another sample. Once it does again, it calls `receive`. */
  hasRoom(): boolean;
  onSample(sample: unknown, info: SampleInfo, peer: Peer): void;
  /** All that the peer sent has been passed on before. */
  onPeerGone(peer: Peer): void;
  /** A peer's matches have changed, or the writer has room again. */
  onChange(): void;
  /** The participant has deleted the channel's entities. */
  onDeleted(): void;
}

const LOSSLESS = {
  reliability: { kind: RELIABLE_RELIABILITY_QOS, max_blocking_time: DURATION_INFINITE },
  history: { kind: KEEP_ALL_HISTORY_QOS },
} as const;
const DISABLED_CHILDREN = { entity_factory: { autoenable_created_entities: false } };

/**
 * The writer and the reader of one requester or replier, and the peers that they have matched. They are in the
 * participant's default partitions. No other default QoS applies to them, and nor does the participant's listener.
 */
export class Channel {
  readonly services: ParticipantServices;
  readonly peers: Peers;
  readonly writer: DataWriter;
  readonly reader: DataReader;
  readonly guids: OwnGuids;
  readonly #entities: OwnedEntities;
  #isReading = true;
  #isClosed = false;
  #hasStalePeers = false;
  #awaitsAnswers = false;
  #wasFull = false;

  constructor(
    private readonly participant: DomainParticipant,
    private readonly settings: ChannelSettings,
    private readonly listener: ChannelListener,
  ) {
    this.services = servicesOf(participant);
    this.#entities = new OwnedEntities(participant);
    this.peers = new Peers(settings.hasPassiveReaders);
    try {
      this.writer = this.#createWriter(settings.outgoing);
      this.reader = this.#createReader(settings.incoming);
      enableAsPair(this.writer, this.reader, settings.instanceName);
    } catch (error) {
      this.close();
      throw error;
    }
    this.guids = { writer: this.writer.get_guid(), reader: this.reader.get_guid() };
    for (const endpoint of [this.writer, this.reader]) setUsage(endpoint, { name: settings.name, isTraced: false });
    // A requester learns of each loss from its request's promise.
    excludeFromUndelivered(this.writer);
    watchEndpoint(this.writer, this.#onProgress, () => this.#onDeleted());
    watchEndpoint(this.reader, this.#onProgress, () => (this.#isReading = false));
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Its topics, publisher and subscriber. */
  get entities(): readonly object[] {
    return this.#entities.all;
  }

  /** The sequence number that the next sample will have. */
  get nextSn(): number {
    return nextSequenceNumberOf(this.writer);
  }

  /** While it is full, only notices may be sent. */
  get isFull(): boolean {
    this.#wasFull ||= isWriterFull(this.writer);
    return this.#wasFull;
  }

  hasAcknowledged({ readers }: Peer, sn: number): boolean {
    return readers.some(({ guid }) => acknowledgedBy(this.writer, guid) >= sn);
  }

  /** Throws if the sample does not fit its type. */
  send(peer: Peer, { sample, related }: Outgoing, headers?: SampleHeaders): void {
    writeTo(this.writer, peer.withPassiveReaders, sample, related || headers ? { related, headers } : undefined);
  }

  /** Does nothing for a peer that would take the notice for a request or a reply. */
  notify(peer: Peer, kind: NoticeKind, related: SampleIdentity, message?: string): void {
    if (!peer.takesNotices || this.#isClosed) return;
    writeTo(this.writer, peer.alone, this.settings.outgoing.blank, { related, headers: noticeHeaders(kind, message) });
  }

  /** Passes on the samples that have come, for as long as the listener has room. */
  readonly receive = (): void => {
    const gone = this.#hasStalePeers && !this.#isClosed ? this.#updatePeers() : undefined;
    while (this.#isReading && this.listener.hasRoom()) {
      // One at a time, since `take` would group the samples of a keyed type by instance.
      const sample = this.reader.take_next_sample();
      if (!sample) break;
      const peer = this.peers.ofWriter(sample.info.sample_identity.writer_guid);
      if (peer && sample.info.valid_data) this.listener.onSample(sample.data, sample.info, peer);
    }
    if (!gone || this.#isClosed) return;
    for (const peer of gone) {
      this.peers.remove(peer);
      this.listener.onPeerGone(peer);
    }
    this.listener.onChange();
  };

  /** What is known of why no peer has matched. */
  explainNoMatch(): string {
    const incompatible =
      this.writer.get_offered_incompatible_qos_status().explanation ||
      this.reader.get_requested_incompatible_qos_status().explanation;
    const hasWriters = [...this.peers.all].some(({ writers }) => writers.length > 0);
    const hasReaders = [...this.peers.all].some(({ readers }) => readers.length > 0);
    return incompatible || adviseOnMatch(hasReaders && !hasWriters ? this.reader : this.writer);
  }

  /** Deletes the reader, so that peers send no more. */
  stopReading(): void {
    if (this.#isReading) this.reader.get_subscriber().delete_datareader(this.reader);
  }

  close(): void {
    this.#isClosed = true;
    this.#entities.deleteAll();
  }

  #updatePeers(): Peer[] {
    const [writers, readers] = [matchedWritersOf(this.reader), matchedReadersOf(this.writer)];
    this.#hasStalePeers = false;
    this.#awaitsAnswers = [...writers, ...readers].some(({ hasAnswered }) => !hasAnswered);
    return this.peers.update(writers, readers, this.services.clock.now());
  }

  readonly #onMatchesChanged = () => {
    this.#hasStalePeers = true;
    this.services.soon(this.receive);
  };

  readonly #onProgress = () => {
    if (this.#wasFull && !isWriterFull(this.writer)) this.#wasFull = false;
    else if (!this.#awaitsAnswers) return;
    this.#onMatchesChanged();
  };

  #onDeleted(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.listener.onDeleted();
  }

  #createWriter({ name, type, userData = new Uint8Array(0) }: ServiceTopic): DataWriter {
    const topic = this.#entities.createTopic(name, type);
    const { partition } = this.participant.get_default_publisher_qos();
    const publisher = this.#entities.createPublisher({ ...DISABLED_CHILDREN, partition });
    const writer_data_lifecycle = { autodispose_unregistered_instances: false };
    return publisher.create_datawriter(
      topic,
      { ...LOSSLESS, writer_data_lifecycle, user_data: { value: userData } },
      { on_publication_matched: this.#onMatchesChanged },
    );
  }

  #createReader({ name, type, userData = new Uint8Array(0) }: ServiceTopic): DataReader {
    const topic = this.#entities.createTopic(name, type);
    const { partition } = this.participant.get_default_subscriber_qos();
    const qos = { ...DISABLED_CHILDREN, partition };
    const subscriber = this.#entities.createSubscriber(qos, { on_data_on_readers: this.receive });
    return subscriber.create_datareader(
      topic,
      { ...LOSSLESS, user_data: { value: userData } },
      { on_subscription_matched: this.#onMatchesChanged },
    );
  }
}
