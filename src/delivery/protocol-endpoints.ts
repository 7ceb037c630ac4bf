import { excludeFromUndelivered, OwnedEntities, setUsage } from "../dcps/extension.js";
import {
  type DataReader,
  type DataReaderListener,
  type DataReaderQos,
  type DataWriter,
  type DataWriterListener,
  type DataWriterQos,
  type DomainParticipant,
  DURATION_INFINITE,
  KEEP_ALL_HISTORY_QOS,
  type MatchedStatus,
  type PartialQos,
  RELIABLE_RELIABILITY_QOS,
  type SubscriberListener,
  TRANSIENT_LOCAL_DURABILITY_QOS,
  type TypeSupport,
} from "../index.js";
import { Delivery } from "./generated/delivery.js";

/**
 * One of the three DDS topics of the delivery protocol (idl/delivery.idl). Each writer and reader has an address, which
 * is the name in its PARTITION policy: the application's topic for PRESENCE, the consumer's id for PARCELS, and the
 * session's id for RECEIPTS.
 */
interface ProtocolTopic<T, Key> {
  readonly name: string;
  readonly type: TypeSupport<T, Key>;
  readonly qos: PartialQos<DataWriterQos> & PartialQos<DataReaderQos>;
}

const reliability = { kind: RELIABLE_RELIABILITY_QOS, max_blocking_time: DURATION_INFINITE } as const;
const LOSSLESS = { reliability, history: { kind: KEEP_ALL_HISTORY_QOS } } as const;
const LATEST_VALUE = { reliability, durability: { kind: TRANSIENT_LOCAL_DURABILITY_QOS } } as const;

export type PresenceKey = Pick<Delivery.Presence, "id">;

export const PRESENCE: ProtocolTopic<Delivery.Presence, PresenceKey> = {
  name: "dcps/delivery/presence",
  type: Delivery.PresenceTypeSupport,
  qos: LATEST_VALUE,
};
export const PARCELS = { name: "dcps/delivery/parcels", type: Delivery.ParcelTypeSupport, qos: LOSSLESS };
export const RECEIPTS = { name: "dcps/delivery/receipts", type: Delivery.ReceiptTypeSupport, qos: LOSSLESS };

/** The most bytes that a Parcel or a Receipt takes besides its lists. */
export const ENVELOPE_BYTES = 256;

/** A session is given up if its writers and readers have not matched within this time. */
export const HANDSHAKE_TIMEOUT_MS = 5000;

/**
 * Whether a match has ever ended. Samples that were in transit at that moment may be lost, even if the peer returns.
 */
export function hasLostMatch({ total_count, current_count }: MatchedStatus): boolean {
  return total_count > current_count;
}

/** Without this, a participant's `on_data_on_readers` would be called in place of the readers' `on_data_available`. */
const NOTIFY_READERS: SubscriberListener = { on_data_on_readers: (subscriber) => subscriber.notify_datareaders() };

/**
 * Writers and readers that are deleted together. The participant's default QoS and its listener do not apply to them.
 */
export class ProtocolEndpoints {
  readonly #entities: OwnedEntities;

  /** `topicName` is that of the application's topic. */
  constructor(
    participant: DomainParticipant,
    private readonly topicName: string,
  ) {
    this.#entities = new OwnedEntities(participant);
  }

  writer<T, Key>(
    definition: ProtocolTopic<T, Key>,
    address: string,
    listener?: DataWriterListener<T, Key>,
  ): DataWriter<T, Key> {
    const topic = this.#entities.createTopic(definition.name, definition.type);
    const publisher = this.#entities.createPublisher(partitionQos(address));
    const writer = publisher.create_datawriter(topic, definition.qos, listener);
    // A producer counts its undelivered messages itself, and sends again what a lost consumer held.
    excludeFromUndelivered(writer);
    setUsage(writer, { name: this.topicName, isTraced: false });
    return writer;
  }

  reader<T, Key>(
    definition: ProtocolTopic<T, Key>,
    address: string,
    listener?: DataReaderListener<T, Key>,
  ): DataReader<T, Key> {
    const topic = this.#entities.createTopic(definition.name, definition.type);
    const subscriber = this.#entities.createSubscriber(partitionQos(address), NOTIFY_READERS);
    const reader = subscriber.create_datareader(topic, definition.qos, listener);
    setUsage(reader, { name: this.topicName, isTraced: false });
    return reader;
  }

  delete(): void {
    this.#entities.deleteAll();
  }
}

/** The address is escaped, because a topic's name may contain characters that PARTITION treats as wildcards. */
function partitionQos(address: string) {
  return { partition: { name: [encodeURIComponent(address).replaceAll("*", "%2A")] } };
}
