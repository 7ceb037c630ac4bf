import { type ParticipantServices, servicesOf } from "../dcps/extension.js";
import { type DomainParticipant, type DomainParticipantFactory, type NetworkQosPolicy, seconds } from "../index.js";
import type { DomainSettings } from "./config.js";
import { Sdds } from "./generated/bus.js";
import { NODE_USER_DATA, type NodeEvent, type NodeInfo, NodeTable } from "./node-table.js";
import { type ReceiverHost, TopicReceiver } from "./topic-receiver.js";
import { TopicSender } from "./topic-sender.js";

/**
 * How long the participant's close waits for unreliable messages to leave. Reliable ones have been waited for already.
 */
const FINAL_LINGER = seconds(1);

export interface DomainNodeListener extends ReceiverHost {
  onNode(event: NodeEvent, node: NodeInfo): void;
}

/** The part of a node that is in one domain: a participant, with a TopicSender or a TopicReceiver for each topic. */
export class DomainNode {
  readonly domain: number;
  readonly senders: readonly TopicSender[];
  readonly receivers: readonly TopicReceiver[];
  readonly nodeTable: NodeTable;
  readonly participant: DomainParticipant;
  readonly #services: ParticipantServices;

  static async open(
    factory: DomainParticipantFactory,
    network: NetworkQosPolicy,
    settings: DomainSettings,
    listener: DomainNodeListener,
  ): Promise<DomainNode> {
    const qos = {
      network,
      user_data: { value: NODE_USER_DATA },
      entity_factory: { autoenable_created_entities: true },
    };
    const participant = await factory.create_participant(settings.id, qos);
    try {
      participant.on("error", listener.onError);
      participant.enable();
      const node = new DomainNode(participant, network.name, settings, listener);
      await node.nodeTable.join();
      return node;
    } catch (error) {
      await participant.close();
      throw error;
    }
  }

  private constructor(
    participant: DomainParticipant,
    name: string,
    { id, publishes, subscribes }: DomainSettings,
    listener: DomainNodeListener,
  ) {
    const publisher = participant.create_publisher();
    const subscriber = participant.create_subscriber();
    const topicOf = (topic: { name: string }) => participant.create_topic(topic.name, Sdds.MessageTypeSupport);
    const namesOf = (topics: readonly { name: string }[]) => topics.map((topic) => topic.name);
    this.domain = id;
    this.participant = participant;
    this.#services = servicesOf(participant);
    this.senders = publishes.map((topic) => new TopicSender(publisher, topicOf(topic), topic));
    this.receivers = subscribes.map((topic) => new TopicReceiver(subscriber, topicOf(topic), topic, listener));
    const description = { name, publishes: namesOf(publishes), subscribes: namesOf(subscribes) };
    this.nodeTable = new NodeTable(publisher, subscriber, description, listener.onNode);
    for (const { priority } of publishes) this.nodeTable.raisePriority(priority);
  }

  /**
   * Unsubscribes, and hands over what has arrived. Gives the number of reliable messages that the receiver never got.
   */
  async closeReceivers(maxWaitMs: number): Promise<number> {
    const { clock } = this.#services;
    // A message that the node has just sent to itself needs one turn of the event loop to arrive, and another to be
    // acknowledged.
    await clock.nextTurn();
    for (const receiver of this.receivers) receiver.acknowledge();
    await clock.nextTurn();
    const counts = await Promise.all(this.receivers.map((receiver) => receiver.close(maxWaitMs)));
    return counts.reduce((sum, count) => sum + count, 0);
  }

  /**
   * Waits for as long as subscribers make progress, and closes the participant. Gives the number of messages that some
   * subscriber never acknowledged.
   */
  async close(maxWaitMs: number): Promise<number> {
    const backlog = () => this.senders.reduce((sum, sender) => sum + sender.backlog, 0);
    const progress = () => this.senders.reduce((sum, sender) => sum + sender.progress, 0);
    const flush = (signal: AbortSignal) => Promise.all(this.senders.map((sender) => sender.flush(signal)));
    while (backlog() > 0) {
      const before = { backlog: backlog(), progress: progress() };
      await this.#services.within(maxWaitMs, flush);
      // A large message stays in the backlog until its last fragment has arrived, so the backlog alone shows no
      // progress.
      if (backlog() >= before.backlog && progress() === before.progress) break;
    }
    return (await this.participant.close({ max_wait: FINAL_LINGER })).undelivered;
  }
}
