import type { TypeSupport } from "../cdr/index.js";
import { ignoreDeleted } from "../dcps/extension.js";
import type {
  DataReader,
  DataReaderQos,
  DataWriter,
  DataWriterQos,
  DomainParticipant,
  PartialQos,
  Publisher,
  Subscriber,
  Topic,
} from "../index.js";

/** What an endpoint needs of a message type. */
interface EndpointType<T> {
  readonly support: TypeSupport<T>;
  readonly hash: string;
}

/** Creates the writers and readers of one node as ROS 2 expects them, and keeps the lists that the graph shows. */
export class NodeEndpoints {
  readonly writers = new Set<DataWriter>();
  readonly readers = new Set<DataReader>();
  readonly #publisher: Publisher;
  readonly #subscriber: Subscriber;

  /** `onChange` is called whenever an endpoint has been created or deleted. */
  constructor(
    readonly participant: DomainParticipant,
    private readonly onChange: () => void = () => {},
  ) {
    this.#publisher = participant.create_publisher();
    this.#subscriber = participant.create_subscriber();
  }

  /** `extraUserData` is `key=value;` pairs, which go before the type's hash. */
  createWriter<T>(
    topicName: string,
    type: EndpointType<T>,
    qos: PartialQos<DataWriterQos>,
    extraUserData = "",
  ): DataWriter<T> {
    const topic = this.participant.create_topic(topicName, type.support);
    const writer = this.#publisher.create_datawriter(topic, { ...qos, user_data: userDataOf(type, extraUserData) });
    this.writers.add(writer as DataWriter);
    this.onChange();
    return writer;
  }

  createReader<T>(
    topicName: string,
    type: EndpointType<T>,
    qos: PartialQos<DataReaderQos>,
    extraUserData = "",
  ): DataReader<T> {
    const topic = this.participant.create_topic(topicName, type.support);
    const reader = this.#subscriber.create_datareader(topic, { ...qos, user_data: userDataOf(type, extraUserData) });
    this.readers.add(reader as DataReader);
    this.onChange();
    return reader;
  }

  /** Lists the writer and the reader of a service's client or server, which has created them. Returns what undoes that. */
  list({ writer, reader }: { readonly writer: DataWriter; readonly reader: DataReader }): () => void {
    this.writers.add(writer);
    this.readers.add(reader);
    this.onChange();
    return () => {
      this.readers.delete(reader);
      if (this.writers.delete(writer)) this.onChange();
    };
  }

  /** Deletes the endpoint, and its topic if no other uses that. It is safe to call twice. */
  delete<T>(endpoint: DataWriter<T> | DataReader<T>): void {
    try {
      if (this.writers.delete(endpoint as DataWriter)) this.#deleteWriter(endpoint as DataWriter);
      else if (this.readers.delete(endpoint as DataReader)) this.#deleteReader(endpoint as DataReader);
      this.onChange();
    } catch (error) {
      ignoreDeleted(error);
    }
  }

  #deleteWriter(writer: DataWriter): void {
    const topic = writer.get_topic();
    this.#publisher.delete_datawriter(writer);
    this.participant.delete_topic(topic);
  }

  #deleteReader(reader: DataReader): void {
    const topic = reader.get_topicdescription() as Topic;
    reader.delete_contained_entities();
    this.#subscriber.delete_datareader(reader);
    this.participant.delete_topic(topic);
  }
}

function userDataOf({ hash }: { readonly hash: string }, extra: string): { value: Uint8Array } {
  return { value: Buffer.from(`${extra}typehash=${hash};`) };
}
