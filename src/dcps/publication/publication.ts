import type { InstanceHandle_t } from "../../base/handles.js";
import { Lease } from "../../base/lease.js";
import { toMilliseconds } from "../../base/time.js";
import type { Encoding } from "../../cdr/payload-codec.js";
import { isLasting, isServiceReader } from "../../discovery/durability-roles.js";
import type { Endpoint, MatchListener } from "../../discovery/endpoint.js";
import type { Departure } from "../../discovery/peer-table.js";
import { Deadlines } from "../../history/deadlines.js";
import type { OfferedQos } from "../../qos/matching.js";
import * as policy from "../../qos/policies.js";
import { EntityKind, entityIdOf } from "../../rtps/protocol.js";
import type { Context } from "../infrastructure/context.js";
import type { Entity } from "../infrastructure/entity.js";
import { ownEndpoint } from "../infrastructure/own-endpoint.js";
import type { Topic } from "../topic/topic.js";
import { ChangeGroup } from "./change-group.js";
import { ChangeMaker } from "./change-maker.js";
import { Farewell, writerDeleted } from "./farewell.js";
import { Outflow } from "./outflow.js";
import { Safekeeping } from "./safekeeping.js";
import type { WriterStatuses } from "./writer-statuses.js";

/** An enabled writer's life in the domain: its announcement, its matches, its liveliness, and its leaving. */
export class Publication implements MatchListener<"reader"> {
  readonly outflow: Outflow;
  readonly maker: ChangeMaker;
  readonly readers = new Map<InstanceHandle_t, Endpoint<"reader">>();
  readonly #endpoint: Endpoint<"writer">;
  readonly #context: Context;
  readonly #deadlines: Deadlines;
  readonly #lease: Lease | undefined;
  readonly #safekeeping: Safekeeping | undefined;
  #farewell: Farewell | undefined;

  constructor(
    owner: Entity,
    topic: Topic,
    qos: OfferedQos,
    encoding: Encoding,
    group: ChangeGroup,
    private readonly statuses: WriterStatuses,
  ) {
    const { context, label } = owner;
    const { reactor, router, discovery } = context;
    const { codec } = topic.type;
    this.#context = context;
    this.#endpoint = ownEndpoint(
      owner,
      "writer",
      codec.keyed ? EntityKind.KEYED_WRITER : EntityKind.WRITER,
      topic,
      qos,
    );
    this.#deadlines = new Deadlines(reactor, (last_instance_handle, total_count) =>
      statuses.deadlineMissed.update({ total_count }, { last_instance_handle }),
    );
    const outflow = new Outflow(entityIdOf(this.#endpoint.data.guid), label, qos, group, context);
    this.outflow = outflow;
    this.maker = new ChangeMaker({ label, codec, encoding, outflow, deadlines: this.#deadlines }, qos, context);
    this.#lease = this.#watchLiveliness(qos.liveliness);
    if (isLasting(qos)) this.#safekeeping = new Safekeeping(this.#endpoint, label, context, outflow);
    router.addWriter(outflow.writer);
    discovery.liveliness.addWriter(this, qos.liveliness);
    discovery.matcher.writerListeners.set(this.#endpoint, this);
    discovery.publish(this.#endpoint);
  }

  /** Whether a durability service may be running that lacks what was written before it matched. */
  get awaitsService(): boolean {
    return this.#safekeeping?.awaitsService ?? false;
  }

  /** The last change that every reliable reader has acknowledged, and that no service has failed to store. */
  get acknowledged(): number {
    return Math.min(this.outflow.writer.acknowledged, (this.#safekeeping?.unstoredFrom ?? Infinity) - 1);
  }

  setQos(qos: OfferedQos): void {
    this.outflow.setQos(qos);
    this.maker.setQos(qos);
    this.#endpoint.data = { ...this.#endpoint.data, qos };
    this.#context.discovery.publish(this.#endpoint);
    this.#safekeeping?.checkAutodispose();
  }

  /** Every write, dispose and unregister is a sign of life, for this writer and its participant (LIVE-2, LIVE-3). */
  noteActivity(now: number): void {
    this.#lease?.renew(now);
    this.#context.discovery.liveliness.assert(now);
  }

  assertLiveliness(): void {
    const { kind } = this.#endpoint.data.qos.liveliness;
    if (kind === policy.AUTOMATIC_LIVELINESS_QOS) return;
    this.noteActivity(this.#context.reactor.clock.now());
    if (kind !== policy.MANUAL_BY_TOPIC_LIVELINESS_QOS) return;
    for (const reader of this.outflow.writer.readers.values()) reader.assertLiveliness();
  }

  onMatched(reader: Endpoint<"reader">): void {
    if (this.#farewell && (this.#farewell.hasUnregistered || !isServiceReader(reader.data))) return;
    const { guid, qos, addresses } = reader.data;
    const reliable = qos.reliability.kind === policy.RELIABLE_RELIABILITY_QOS;
    this.outflow.writer.addReader(guid, {
      readerId: entityIdOf(guid),
      outbox: reader.peer.outboxFor(this.outflow.reliable, addresses),
      reliable,
      durable: reliable && qos.durability.kind !== policy.VOLATILE_DURABILITY_QOS,
      answers: reliable || reader.peer.isDcps,
      isDcps: reader.peer.isDcps,
      readsLongData: reader.peer.readsLongData,
    });
    this.readers.set(reader.handle, reader);
    this.#safekeeping?.onMatched(reader);
    this.statuses.matched.update({ total_count: 1, current_count: 1 }, { last_subscription_handle: reader.handle });
  }

  onUnmatched(reader: Endpoint<"reader">, why: Departure): void {
    const { writer } = this.outflow;
    const proxy = writer.readers.get(reader.data.guid);
    if (!this.readers.delete(reader.handle)) return;
    if (why === "lost" && proxy?.terms.reliable) this.#farewell?.countUndelivered(proxy.neededFrom);
    if (why === "ignored") writer.namesEveryReader = true;
    this.#safekeeping?.onUnmatched(reader);
    writer.removeReader(reader.data.guid);
    this.statuses.matched.update({ current_count: -1 }, { last_subscription_handle: reader.handle });
  }

  onIncompatible(policies: readonly policy.QosPolicyId_t[], explanation: string): void {
    this.statuses.incompatible.add(policies, explanation);
  }

  leave(): void {
    const { outflow } = this;
    const { group } = outflow;
    this.#deadlines.close();
    this.#lease?.close();
    this.#safekeeping?.search();
    if (group.suspensions > 0) outflow.dropUnpublished(writerDeleted());
    group.remove(this.maker);
    outflow.group = new ChangeGroup();
    const steps = {
      awaitsService: () => this.awaitsService || this.#safekeeping?.unstoredFrom !== undefined,
      acknowledged: () => this.acknowledged,
      unregisterAll: () => this.maker.unregisterAll(),
      withdraw: () => this.#withdraw(),
    };
    this.#farewell = new Farewell(outflow, steps, this.#context);
  }

  #withdraw(): void {
    const { router, discovery } = this.#context;
    this.#safekeeping?.close();
    discovery.withdraw(this.#endpoint);
    discovery.liveliness.removeWriter(this);
    router.removeWriter(this.outflow.writer);
    this.outflow.close();
  }

  #watchLiveliness({ kind, lease_duration }: policy.LivelinessQosPolicy): Lease | undefined {
    const { reactor, discovery } = this.#context;
    const duration = toMilliseconds(lease_duration);
    if (kind === policy.AUTOMATIC_LIVELINESS_QOS || duration === Infinity) return undefined;
    const pulse = kind === policy.MANUAL_BY_PARTICIPANT_LIVELINESS_QOS ? discovery.self.asserted : undefined;
    return new Lease(reactor, duration, pulse, (alive) => {
      if (!alive) this.statuses.livelinessLost.update({ total_count: 1 });
    });
  }
}
