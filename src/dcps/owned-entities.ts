import { ignoreDeleted } from "../base/ignore-deleted.js";
import type { TypeSupport } from "../cdr/type-support.js";
import { type PartialQos, type PublisherQos, type SubscriberQos, standardQos } from "../qos/entity-qos.js";
import type { DomainParticipant } from "./domain/participant.js";
import { STATUS_MASK_ALL } from "./infrastructure/statuses.js";
import type { SubscriberListener } from "./listeners.js";
import type { Publisher } from "./publication/publisher.js";
import type { Subscriber } from "./subscription/subscriber.js";
import type { Topic } from "./topic/topic.js";

/**
 * Entities that a layer creates in the application's participant, and deletes together. Each is enabled, and starts from
 * the standard's QoS, not the participant's defaults. The participant's listener hears nothing of their endpoints.
 */
export class OwnedEntities {
  /** The topics, publishers and subscribers. */
  readonly all: object[] = [];
  readonly #deletions: (() => void)[] = [];

  constructor(private readonly participant: DomainParticipant) {}

  createTopic<T, Key>(name: string, type: TypeSupport<T, Key>): Topic<T, Key> {
    const topic = this.participant.create_topic(name, type, standardQos("Topic"));
    this.#deletions.push(() => this.participant.delete_topic(topic));
    this.all.push(topic);
    topic.enable();
    return topic;
  }

  createPublisher(qos: PartialQos<PublisherQos>): Publisher {
    const publisher = this.participant.create_publisher({ ...standardQos("Publisher"), ...qos }, {}, STATUS_MASK_ALL);
    this.#deletions.push(() => {
      publisher.delete_contained_entities();
      this.participant.delete_publisher(publisher);
    });
    this.all.push(publisher);
    publisher.enable();
    return publisher;
  }

  createSubscriber(qos: PartialQos<SubscriberQos>, listener: SubscriberListener): Subscriber {
    const wholeQos = { ...standardQos("Subscriber"), ...qos };
    const subscriber = this.participant.create_subscriber(wholeQos, listener, STATUS_MASK_ALL);
    this.#deletions.push(() => {
      subscriber.delete_contained_entities();
      this.participant.delete_subscriber(subscriber);
    });
    this.all.push(subscriber);
    subscriber.enable();
    return subscriber;
  }

  /** Deletes them with their writers and readers, newest first. The participant may have done so already. */
  deleteAll(): void {
    try {
      for (const deletion of this.#deletions.splice(0).reverse()) deletion();
    } catch (error) {
      ignoreDeleted(error);
    }
  }
}
