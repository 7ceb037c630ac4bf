import { ignoreDeleted, servicesOf, setUsage } from "../dcps/extension.js";
import type { DataReader, DataWriter, DomainParticipant, Publisher, Subscriber, Topic } from "../index.js";
import type { EndpointQos } from "./profiles.js";
import type { MessageType } from "./types/index.js";
import { userDataWithHash } from "./user-data.js";

/** Creates the writers and readers of one node as ROS 2 expects them, and keeps the lists that the graph shows. */
export class NodeEndpoints {
  readonly writers = new Set<DataWriter>();
  readonly readers = new Set<DataReader>();
  readonly #publisher: Publisher;
  readonly #subscriber: Subscriber;

  /** `onChange` is called whenever an endpoint has been created or deleted. */
  constructor(
    readonly participant: DomainParticipant,
    private readonly onChange: () => void,
  ) {
    this.#publisher = participant.create_publisher();
    this.#subscriber = participant.create_subscriber();
  }

  createWriter<T>(topicName: string, type: MessageType<T>, qos: EndpointQos): DataWriter<T> {
    const topic = this.participant.create_topic(topicName, type.support);
    const writer = this.#publisher.create_datawriter(topic, { ...qos, user_data: userDataWithHash(type.hash) });
    writer.on("offered_incompatible_qos", (_, { explanation }) =>
      this.#warnOfQos("subscription", topicName, explanation),
    );
    // The status of an action lists all its goals, and so belongs to the trace of none.
    setUsage(writer, { name: withoutTopicPrefix(topicName), isTraced: !topicName.endsWith("/_action/status") });
    this.writers.add(writer as DataWriter);
    this.onChange();
    return writer;
  }

  createReader<T>(topicName: string, type: MessageType<T>, qos: EndpointQos): DataReader<T> {
    const topic = this.participant.create_topic(topicName, type.support);
    const reader = this.#subscriber.create_datareader(topic, { ...qos, user_data: userDataWithHash(type.hash) });
    reader.on("requested_incompatible_qos", (_, { explanation }) =>
      this.#warnOfQos("publisher", topicName, explanation),
    );
    setUsage(reader, { name: withoutTopicPrefix(topicName), isTraced: false });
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

  /** ROS 2's own libraries warn too, since nothing else would explain the silence. */
  #warnOfQos(other: string, topicName: string, explanation: string): void {
    const name = withoutTopicPrefix(topicName);
    servicesOf(this.participant).warn(`No message passes to or from a ${other} of ${name}. ${explanation}`);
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

function withoutTopicPrefix(topicName: string): string {
  return topicName.replace(/^rt/, "");
}
