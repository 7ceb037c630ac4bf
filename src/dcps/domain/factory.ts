import { checkArgument, checkPrecondition } from "../../base/checks.js";
import type { Network } from "../../base/network.js";
import {
  type DomainParticipantFactoryQos,
  type DomainParticipantQos,
  type PartialQos,
  standardQos,
} from "../../qos/entity-qos.js";
import type { Environment } from "../../qos/network-variables.js";
import { copyQos, resolveQos } from "../../qos/resolve.js";
import { systemNetwork } from "../../transport/system-network.js";
import { DefaultQos } from "../infrastructure/default-qos.js";
import { ListenerSlot } from "../infrastructure/listener-slot.js";
import type { StatusMask } from "../infrastructure/statuses.js";
import type { DomainParticipantListener } from "../listeners.js";
import { type DomainId_t, DomainParticipant } from "./participant.js";
import type { CloseResult } from "./participant-closing.js";
import { runtimeListener } from "./participant-events.js";
import { ParticipantRuntime } from "./participant-runtime.js";

/** Above this, the port formula of RTPS gives no valid port. */
const MAX_DOMAIN_ID = 232;

/**
 * Creates participants (DDS 1.4 §2.2.2.2.2). A program starts with
 * `DomainParticipantFactory.get_instance().create_participant(0)`.
 */
export class DomainParticipantFactory {
  /** @internal */
  readonly defaults: DefaultQos<"DomainParticipant">;
  /** @internal */
  readonly participants = new Set<DomainParticipant>();
  readonly #network: Network;
  #qos = standardQos("DomainParticipantFactory");

  /** The one factory on the real network (DDS 1.4 §2.2.2.2.2.3). */
  static get_instance(): DomainParticipantFactory {
    return TheParticipantFactory;
  }

  /** @internal */
  constructor(network: Network, environment?: () => Environment) {
    this.defaults = new DefaultQos("DomainParticipant", environment);
    this.#network = network;
  }

  /**
   * Opens a participant's sockets and joins the domain (DDS 1.4 §2.2.2.2.2.1). With `network.peers`, it resolves once it knows
   * those that are running. The participant keeps the process alive until it is closed.
   */
  async create_participant(
    domain_id: DomainId_t = 0,
    qos?: PartialQos<DomainParticipantQos> | null,
    listener?: DomainParticipantListener | null,
    mask?: StatusMask,
  ): Promise<DomainParticipant> {
    const isDomain = Number.isInteger(domain_id) && domain_id >= 0 && domain_id <= MAX_DOMAIN_ID;
    checkArgument(isDomain, "The domain id", domain_id, `a whole number from 0 to ${MAX_DOMAIN_ID}`);
    const resolved = this.defaults.forNew(qos, "DomainParticipant");
    // This checks the mask before any socket is opened.
    const slot = new ListenerSlot(listener ?? undefined, mask);
    const autoenables = this.#qos.entity_factory.autoenable_created_entities;
    const runtime = await ParticipantRuntime.open(
      this.#network,
      domain_id,
      resolved,
      runtimeListener(() => participant),
    );
    const participant: DomainParticipant = new DomainParticipant(this, runtime, domain_id, resolved);
    participant.set_listener(listener, slot.mask);
    this.participants.add(participant);
    if (!autoenables) return participant;
    participant.enable();
    if (resolved.network.peers.length > 0) await runtime.discovery.awaitInitialPeers();
    return participant;
  }

  /**
   * Closes a participant, which must have no entities left (DDS 1.4 §2.2.2.2.2.2). `participant.close()` deletes them
   * first, and gives the same result.
   */
  async delete_participant(participant: DomainParticipant): Promise<CloseResult> {
    checkArgument(participant instanceof DomainParticipant, "The participant", participant, "a DomainParticipant");
    participant.checkExists();
    checkPrecondition(this.participants.has(participant), "The participant was not created by this factory.");
    const isEmpty = participant.children.size + participant.topics.derived.length === 0;
    checkPrecondition(isEmpty, "The participant has entities. Call its delete_contained_entities first, or its close.");
    return participant.close();
  }

  /** One of this factory's participants in that domain, if it has any (DDS 1.4 §2.2.2.2.2.4). */
  lookup_participant(domain_id: DomainId_t): DomainParticipant | undefined {
    return [...this.participants].find((participant) => participant.get_domain_id() === domain_id);
  }

  /** The QoS over which `create_participant` merges its argument (DDS 1.4 §2.2.2.2.2.6). */
  get_default_participant_qos(): DomainParticipantQos {
    return this.defaults.get();
  }

  /** Merges `qos` over the default for new participants. PARTICIPANT_QOS_DEFAULT resets it (DDS 1.4 §2.2.2.2.2.5). */
  set_default_participant_qos(qos: PartialQos<DomainParticipantQos>): void {
    this.defaults.set(qos);
  }

  /** A copy of the factory's own QoS (DDS 1.4 §2.2.2.2.2.8). */
  get_qos(): DomainParticipantFactoryQos {
    return copyQos(this.#qos);
  }

  /** Merges `qos` over the factory's own QoS (DDS 1.4 §2.2.2.2.2.7). */
  set_qos(qos: PartialQos<DomainParticipantFactoryQos>): void {
    this.#qos = resolveQos("DomainParticipantFactory", this.#qos, qos, "DomainParticipantFactory");
  }
}

/** The IDL's name for `DomainParticipantFactory.get_instance()`. */
export const TheParticipantFactory: DomainParticipantFactory = createFactory(systemNetwork, () => process.env);

/** @internal With no `environment`, no variable reaches the factory's participants. */
export function createFactory(network: Network, environment?: () => Environment): DomainParticipantFactory {
  return new DomainParticipantFactory(network, environment);
}
