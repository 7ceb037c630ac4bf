import { DdsError, RETCODE_OUT_OF_RESOURCES } from "../../base/errors.js";
import type { Network, TransportListener, TransportSet } from "../../base/network.js";
import { Reactor } from "../../base/reactor.js";
import { RisingTime } from "../../base/rising-time.js";
import { loadIdentity } from "../../curve/identity.js";
import { openSecureTransports } from "../../curve/secure-transports.js";
import { Discovery, type DiscoveryListener } from "../../discovery/discovery.js";
import type { Drainable, LingeringWriter, ParticipantContext } from "../../endpoint/context.js";
import { SERVICE_MATCH_RULE } from "../../endpoint/transient/service-protocol.js";
import { DurabilityServiceTracker } from "../../endpoint/transient/service-tracker.js";
import type { DomainParticipantQos } from "../../qos/entity-qos.js";
import type { NetworkLimits } from "../../qos/policies.js";
import type { EntityId } from "../../rtps/messages/guid.js";
import { RtpsParticipant } from "../../rtps/participant.js";
import { Warnings } from "../infrastructure/warnings.js";

/** An entity id is a key of three bytes, followed by one byte for the kind. */
const MAX_ENTITY_KEY = 0xffffff;

export interface RuntimeListener extends DiscoveryListener {
  onError(error: unknown): void;
}

/** All that runs beneath one participant's entities: its transports, its RTPS participant and its discovery. */
export class ParticipantRuntime implements ParticipantContext {
  readonly reactor: Reactor;
  readonly discovery: Discovery;
  readonly limits: NetworkLimits;
  readonly lingeringWriters = new Set<LingeringWriter>();
  readonly durabilityServices: DurabilityServiceTracker;
  readonly closeables: ParticipantContext["closeables"] = new Set();
  readonly pendingQosChanges: ParticipantContext["pendingQosChanges"] = new Set();
  readonly drainables = new Set<Drainable>();
  readonly risingTime: RisingTime;
  undeliveredCount = 0;
  isObserver = false;
  instrumentation: ParticipantContext["instrumentation"];
  readonly #warnings = new Warnings();
  #lastEntityKey = 0;

  static async open(
    network: Network,
    domainId: number,
    qos: DomainParticipantQos,
    listener: RuntimeListener,
  ): Promise<ParticipantRuntime> {
    const { interface: interfaces, multicast, peers, port, advertise, transport, security, limits } = qos.network;
    const identity = security && (await loadIdentity(security));
    const guidPrefix = identity?.prefix ?? network.newGuidPrefix();
    const reactor = new Reactor(network.clockFor(guidPrefix));
    const rtps = new RtpsParticipant(guidPrefix, reactor, limits.max_reassembly_bytes);
    const options = {
      domainId,
      guidPrefix,
      interfaces: [interfaces].flat(),
      multicast,
      // A secure participant sends and accepts no user data by UDP.
      multicastData: multicast && qos.network.multicast_data && !identity,
      peers,
      port,
      advertise,
      transport,
    };
    const transportListener: TransportListener = {
      onMessage: (message, source, sourcePort, peer) => rtps.receive(message, source, peer, sourcePort),
      onLinkUp: (peer) => reactor.turn(() => discovery.onLinkUp(peer)),
      // A participant that is not enabled, or that has left the domain, announces nothing.
      onLocatorsChanged: () => reactor.turn(() => rtps.listener && discovery.announce()),
      onProblem: (...problem) => reactor.turn(() => discovery.problems.onTransportProblem(...problem)),
      onExit: () => runtime.#sendBeforeExit(),
    };
    const transports = await (identity
      ? openSecureTransports(network, options, transportListener, identity, rtps, (...unmet) =>
          discovery.problems.links.onUnmet(...unmet),
        )
      : network.open(options, transportListener));
    const { hostName } = network;
    const discovery: Discovery = new Discovery(domainId, hostName, qos, rtps, transports, SERVICE_MATCH_RULE, listener);
    const runtime: ParticipantRuntime = new ParticipantRuntime(rtps, transports, discovery, limits, listener);
    return runtime;
  }

  private constructor(
    readonly rtps: RtpsParticipant,
    private readonly transports: TransportSet,
    discovery: Discovery,
    limits: NetworkLimits,
    private readonly listener: RuntimeListener,
  ) {
    this.reactor = rtps.reactor;
    this.risingTime = new RisingTime(rtps.reactor.clock);
    this.discovery = discovery;
    this.durabilityServices = new DurabilityServiceTracker(discovery, rtps.reactor);
    this.limits = limits;
  }

  newEntityId(kind: number): EntityId {
    if (this.#lastEntityKey === MAX_ENTITY_KEY) {
      const message = `The participant has created ${MAX_ENTITY_KEY} entities, all that RTPS can name. Start a new one.`;
      throw new DdsError(RETCODE_OUT_OF_RESOURCES, message);
    }
    return ++this.#lastEntityKey * 256 + kind;
  }

  readonly reportError = (error: unknown) => this.listener.onError(error);

  warn(message: string, detail?: string): void {
    this.#warnings.emit(this.discovery.channels.origin, message, detail);
  }

  /** Call once no entity is left. */
  async leave(): Promise<void> {
    for (const resource of this.closeables) await resource.close();
    this.reactor.turn();
    this.discovery.leave();
    this.reactor.stop();
    await this.transports.close();
  }

  /** A pending change of QoS is applied only after the samples that were written before it have been sent. */
  #sendBeforeExit(): void {
    for (const { lastReplies } of this.drainables) lastReplies?.abandon();
    this.rtps.sendBeforeExit();
    while (this.pendingQosChanges.size > 0) {
      for (const writer of [...this.pendingQosChanges]) writer.applyNext();
      this.rtps.sendBeforeExit();
    }
  }
}
