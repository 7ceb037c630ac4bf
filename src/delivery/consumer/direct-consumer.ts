import type { SampleHeaders } from "../../index.js";
import { effectivePartition, NO_PARTITIONS } from "../assignment.js";
import type { Delivery } from "../generated/delivery.js";
import { GroupMembership, RESPONSE_TIMEOUT_MS } from "../group-membership.js";
import type { ConsumerSettings } from "../options.js";
import { headersByTag } from "../parcel-headers.js";
import { PeerTypes } from "../peer-types.js";
import { PARCELS, ProtocolEndpoints } from "../protocol-endpoints.js";
import type { TopicContext } from "../topic-context.js";
import { BaseConsumer } from "./base-consumer.js";
import type { Handler } from "./handler-pool.js";
import type { ReceivedMessage } from "./message-source.js";
import { PartitionClaims } from "./partition-claims.js";
import { ProducerSession } from "./producer-session.js";

/** A consumer that gets its messages from the producers themselves. */
export class DirectConsumer extends BaseConsumer {
  readonly #endpoints: ProtocolEndpoints;
  readonly #groupMembership: GroupMembership;
  readonly #producerTypes: PeerTypes;
  readonly #claims: PartitionClaims;
  /** By the session's id. */
  readonly #sessions = new Map<string, ProducerSession>();
  #hasJoined = false;

  constructor(context: TopicContext, settings: ConsumerSettings, handler: Handler<unknown>) {
    super(context, settings, handler);
    const { group, mode } = settings;
    const membership = { group, mode, leaving: false, stalled: false, claim: NO_PARTITIONS };
    // Producers make the same comparison, and send nothing that would be misread. This one only tells the application.
    const subject = `The consumer of the group ${JSON.stringify(group)} on ${JSON.stringify(context.topicName)}`;
    this.#producerTypes = new PeerTypes(context, "writer", {
      onRefused: (reason) => context.services.warn(`${subject} gets no messages from a producer. ${reason}`),
    });
    this.#groupMembership = new GroupMembership(context, { partitions: 0, membership });
    this.#claims = new PartitionClaims(context.services, this.#groupMembership, this.handlers, this.checkWaits);
    this.#endpoints = new ProtocolEndpoints(context.participant, context.topicName);
    this.#endpoints.reader(PARCELS, this.#groupMembership.self.id, {
      on_data_available: (reader) => {
        for (const { data, info } of reader.take()) if (data) this.#onParcel(data, info.headers);
      },
    });
  }

  async join(): Promise<this> {
    const countOpenSessions = () => [...this.#sessions.values()].filter(({ isOpen }) => isOpen).length;
    try {
      await this.#groupMembership.join({ onChange: () => this.#onMembershipChange(), onEnd: () => void this.stop() });
      const isConnected = () => countOpenSessions() >= this.#groupMembership.producers.length;
      await this.context.services.within(RESPONSE_TIMEOUT_MS, (signal) => this.wait(isConnected, signal));
      this.#claims.start();
      await this.#groupMembership.confirm();
      this.context.layer.checkOpen();
      this.#hasJoined = true;
      return this;
    } catch (error) {
      void this.stop();
      throw error;
    }
  }

  protected accepts(partition: number): boolean {
    return this.#claims.accepts(partition);
  }

  protected onStall(ended: Promise<unknown>): void {
    this.#claims.stall(ended);
  }

  protected onProgress(): void {
    this.#claims.advance();
  }

  protected async leave(finishWork: () => Promise<void>): Promise<void> {
    this.#claims.leave();
    await finishWork();
    // A producer that knows that the consumer is leaving does not count its messages in transit as failed attempts.
    await this.#groupMembership.confirm();
    await Promise.all(Array.from(this.#sessions.values(), (session) => session.flush()));
  }

  protected release(): void {
    this.#claims.close();
    for (const session of this.#sessions.values()) session.close();
    this.#sessions.clear();
    this.#endpoints.delete();
    this.#groupMembership.close();
    this.#producerTypes.close();
  }

  #onMembershipChange(): void {
    if (!this.isStopped) this.#producerTypes.setPeers(this.#groupMembership.producers);
    this.#claims.onMembershipChange();
    // A network split can hide a disagreement from `join`, until the two sides meet again.
    const disagreement = this.#hasJoined && !this.isLeaving && this.#groupMembership.disagreement();
    if (!disagreement) return;
    this.#hasJoined = false;
    void this.startLeaving();
    this.context.services.reportError(disagreement);
  }

  #onParcel(parcel: Delivery.Parcel, headers: SampleHeaders): void {
    const messages: ReceivedMessage[] = parcel.messages;
    const session = this.#sessions.get(parcel.session);
    if (!session) {
      // An empty Parcel opens a session. Any other belongs to a session that has ended.
      if (messages.length === 0) this.#openSession(parcel);
      return;
    }
    if (this.context.services.instrumentation) {
      const byTag = headersByTag(headers);
      for (const message of messages) message.headers = byTag.get(message.tag);
    }
    const batches = new Map<number, ReceivedMessage[]>();
    for (const message of messages) {
      const partition = effectivePartition(this.mode, message.partition);
      if (!batches.get(partition)?.push(message)) batches.set(partition, [message]);
    }
    for (const [partition, batch] of batches) {
      if (this.#hasJoined && this.#claims.accepts(partition)) this.handlers.add(session, partition, batch);
      else session.returnMessages(batch);
    }
  }

  #openSession(parcel: Delivery.Parcel): void {
    const onLost = (session: ProducerSession) => {
      this.#sessions.delete(parcel.session);
      session.close();
      this.handlers.drop(session);
    };
    const listener = { onOpen: this.checkWaits, onLost };
    this.#sessions.set(parcel.session, new ProducerSession(this.context, parcel, this.credit, listener));
  }
}
