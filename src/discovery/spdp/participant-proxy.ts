import { newHandle } from "../../base/handles.js";
import { isLoopback } from "../../base/ip-address.js";
import { LastActivity } from "../../base/lease.js";
import { formatLocator, isPort, type Locator, udpLocator } from "../../base/locator.js";
import {
  connectorOf,
  type GuidPrefix,
  type Link,
  type LinkPeer,
  type Message,
  type Transport,
  type TransportSet,
} from "../../base/network.js";
import { announcedLocator, speaksOurWire } from "../../rtps/extensions.js";
import type { FlowController } from "../../rtps/flow/flow-controller.js";
import { LoopbackTransport } from "../../rtps/loopback-transport.js";
import type { Properties } from "../../rtps/messages/parameter-list.js";
import type { MessageSource, RtpsParticipant } from "../../rtps/participant.js";
import { LOCAL_TRAITS, type PeerTraits, traitsOf } from "../../rtps/vendors/peer-traits.js";
import type { ParticipantData } from "./participant-data.js";

/** Each link has its own limit on bytes in flight, so a peer must not get one for every locator that it announces. */
const MAX_UDP_LINKS = 16;

/** A participant whose endpoints may match ours: another one, or this one itself. */
export abstract class ParticipantProxy {
  readonly handle = newHandle();
  /** Its latest message of any kind, which renews its lease and the liveliness of its AUTOMATIC writers. */
  readonly lastMessage = new LastActivity();
  /** Its latest assertion of liveliness, which renews its MANUAL_BY_PARTICIPANT writers. */
  readonly lastAssertion = new LastActivity();
  /**
   * How many milliseconds its time of day is ahead of ours, less the time that an announcement takes to arrive. It
   * stays 0 for other vendors, whose announcements do not tell.
   */
  clockOffset = 0;
  /** Whether it was removed because its lease ended. One that comes back gets a new proxy. */
  isLost = false;
  /** Where our readers ask it to send. If undefined, it goes by our SPDP announcement. See `ReaderLocatorUpdater`. */
  readerLocators: { readonly unicast: readonly Locator[]; readonly multicast: readonly Locator[] } | undefined;

  constructor(
    readonly prefix: GuidPrefix,
    readonly traits: PeerTraits,
  ) {}

  /** The properties of its latest SPDP announcement. */
  abstract get properties(): Properties;

  /**
   * The flow that carries a match with one of its endpoints. Both sides choose by the writer's RELIABILITY, so data and
   * ACKNACKs take the same transport. `endpointLocators` are those that the endpoint announced for itself, if any.
   */
  abstract flowFor(reliableWriter: boolean, endpointLocators: readonly Locator[]): FlowController;
}

export class LocalParticipantProxy extends ParticipantProxy {
  readonly #flow: FlowController;

  constructor(rtps: RtpsParticipant) {
    super(rtps.prefix, LOCAL_TRAITS);
    this.#flow = rtps.openFlow(new LoopbackTransport(rtps).open(), rtps.prefix);
    this.lastMessage.at = Infinity;
  }

  get properties(): Properties {
    return new Map();
  }

  flowFor(): FlowController {
    return this.#flow;
  }
}

export class RemoteParticipantProxy extends ParticipantProxy {
  /** Carries SPDP announcements. It is on UDP, unless the peer was discovered through a connection. */
  readonly spdpFlow: FlowController;
  /** Carries all other metatraffic. It is on the most preferred transport that both participants have. */
  readonly metatrafficFlow: FlowController;
  /** Takes our announcements in place of `spdpFlow`, if the peer has a socket for them alone. */
  spdpSocketLink: Link | undefined;
  /** By `formatLocator`. */
  readonly #udpFlows = new Map<string, FlowController>();
  #isUdpLocatorConfirmed = false;

  /** `locator` is the one selected from the peer's metatraffic locators. Gives undefined if no transport reaches it. */
  static connect(
    data: ParticipantData,
    locator: Locator,
    network: TransportSet,
    rtps: RtpsParticipant,
  ): RemoteParticipantProxy | undefined {
    const peer = linkPeerOf(data.prefix, traitsOf(data.product));
    const [udp, ...others] = network.transports;
    const udpLink = udp.open(peer, locator);
    const openBestOf = (transports: readonly Transport[]): Link | undefined => {
      const transport = transports.at(-1);
      if (!transport) return undefined;
      const openFallback = () => openBestOf(transports.slice(0, -1));
      const announced = announcedLocator(data.properties, transport, locator);
      return (announced && transport.open(peer, announced, openFallback)) ?? openFallback();
    };
    const metatrafficLink = openBestOf(others) ?? udpLink;
    return metatrafficLink && new RemoteParticipantProxy(data, udpLink, metatrafficLink, network, rtps);
  }

  /** Gives undefined unless the participant has a TCP-only connection to the peer. */
  static onConnection(
    data: ParticipantData,
    network: TransportSet,
    rtps: RtpsParticipant,
  ): RemoteParticipantProxy | undefined {
    const link = connectorOf(network)?.openTcpOnly(data.prefix);
    return link && new RemoteParticipantProxy(data, undefined, link, network, rtps);
  }

  private constructor(
    public data: ParticipantData,
    udpLink: Link | undefined,
    metatrafficLink: Link,
    private readonly network: TransportSet,
    private readonly rtps: RtpsParticipant,
  ) {
    super(data.prefix, traitsOf(data.product));
    this.metatrafficFlow =
      metatrafficLink === udpLink ? this.#addUdpFlow(udpLink) : rtps.openFlow(metatrafficLink, data.prefix);
    this.spdpFlow = udpLink && udpLink !== metatrafficLink ? this.#addUdpFlow(udpLink) : this.metatrafficFlow;
  }

  /** Whether everything goes on its connection. That may begin after it was discovered by UDP. */
  get isTcpOnly(): boolean {
    return this.metatrafficFlow.link.peer?.isTcpOnly ?? false;
  }

  /** Where we reach it, if more than its own word says that it is there. */
  get confirmedLocator(): Locator | undefined {
    if (this.isTcpOnly) return this.metatrafficFlow.link.peer?.locator;
    return this.#isUdpLocatorConfirmed ? this.spdpFlow.link.locator : undefined;
  }

  get properties(): Properties {
    return this.data.properties;
  }

  /** Whether announcements take another link than reliable data does, and may therefore overtake it. */
  get hasSeparateSpdpLink(): boolean {
    return this.spdpFlow !== this.metatrafficFlow;
  }

  /** On a network, best-effort data stays on UDP, where a lost packet does not delay the samples behind it. */
  flowFor(reliableWriter: boolean, endpointLocators: readonly Locator[]): FlowController {
    const suitsWriter = reliableWriter || this.metatrafficFlow.link.traits.isInMemory;
    if (this.isTcpOnly || (suitsWriter && this.hasSeparateSpdpLink)) return this.metatrafficFlow;
    const { address } = this.spdpFlow.link.locator;
    const select = (locators: readonly Locator[]) =>
      this.network.selector.select(locators, address, speaksOurWire(this.properties));
    const locator = select(endpointLocators) ?? select(this.data.defaultUnicastLocators);
    return (locator && this.#udpFlowTo(locator)) ?? this.spdpFlow;
  }

  /** Call with the source of its first announcement. Nothing is sent there but on the host that we send to in any case. */
  noteSpdpSource({ address, port = 0 }: Pick<MessageSource, "address" | "port">): void {
    const { locator } = this.spdpFlow.link;
    this.#isUdpLocatorConfirmed =
      address === locator.address || isLoopback(locator.address) || this.network.isInitialPeer(locator);
    if (!this.traits.hasSeparateSpdpSocket || address !== locator.address || !isPort(port)) return;
    this.spdpSocketLink = this.network.transports[0].open(
      linkPeerOf(this.prefix, this.traits),
      udpLocator(address, port),
    );
  }

  close(): void {
    this.spdpSocketLink?.close();
    for (const flow of new Set([this.metatrafficFlow, ...this.#udpFlows.values()])) flow.link.close();
  }

  #udpFlowTo(locator: Locator): FlowController | undefined {
    const known = this.#udpFlows.get(formatLocator(locator));
    if (known || this.#udpFlows.size >= MAX_UDP_LINKS) return known;
    const link = this.network.transports[0].open(linkPeerOf(this.prefix, this.traits), locator);
    return link && this.#addUdpFlow(link);
  }

  #addUdpFlow(link: Link): FlowController {
    // Matches keep their flows, so those from before a TCP-only connection are diverted to it.
    const send = (message: Message) => (this.isTcpOnly ? this.metatrafficFlow.link : link).send(message);
    const flow = this.rtps.openFlow({ ...link, send }, this.prefix);
    this.#udpFlows.set(formatLocator(link.locator), flow);
    return flow;
  }
}

function linkPeerOf(prefix: GuidPrefix, { hasLargeReceiveBuffer }: PeerTraits): LinkPeer {
  return { prefix, hasLargeReceiveBuffer };
}
