import type { InstanceHandle_t } from "../base/handles.js";
import type { GuidPrefix, TransportSet } from "../base/network.js";
import type { Task } from "../base/task-queue.js";
import type { DomainParticipantQos } from "../qos/entity-qos.js";
import { participantProperties } from "../rtps/extensions.js";
import { type Guid, guidOf, PARTICIPANT_ENTITY, prefixOf } from "../rtps/messages/guid.js";
import type { RtpsParticipant } from "../rtps/participant.js";
import { LOCAL_PRODUCT } from "../rtps/vendors/products.js";
import { BuiltinEndpoints } from "./builtin-endpoints.js";
import { DiscoveryChannels } from "./discovery-channels.js";
import type { Endpoint, UnmatchReason } from "./endpoint.js";
import { awaitInitialPeers } from "./introductions/await-initial-peers.js";
import { Introductions } from "./introductions/introductions.js";
import type { MatchRule } from "./matching/match-rule.js";
import { Matcher } from "./matching/matcher.js";
import { UNACKNOWLEDGED, UnacknowledgedMatches } from "./matching/unacknowledged-matches.js";
import { isObserver } from "./observers.js";
import { IGNORES_PEERS } from "./problems/link-monitor.js";
import { PROBLEMS } from "./problems/problem-property.js";
import { Problems } from "./problems/problems.js";
import type { Role } from "./sedp/endpoint-data.js";
import { ReaderLocatorUpdater } from "./sedp/reader-locator-updater.js";
import { SedpReader } from "./sedp/sedp-reader.js";
import { SEDP_ENDPOINT_IDS, SedpWriter } from "./sedp/sedp-writer.js";
import { LocalParticipantProxy, type ParticipantProxy, type RemoteParticipantProxy } from "./spdp/participant-proxy.js";
import { SpdpReader } from "./spdp/spdp-reader.js";
import { SpdpWriter } from "./spdp/spdp-writer.js";
import { TYPE_REPLIES, TYPE_REQUESTS, TypeLookupService } from "./type-lookup/type-lookup-service.js";
import { PARTICIPANT_MESSAGES, WriterLivelinessProtocol } from "./wlp/writer-liveliness-protocol.js";

const SPDP_ENDPOINT_BITS = 0b11;
/** The value of PID_BUILTIN_ENDPOINT_SET. */
const BUILTIN_ENDPOINT_SET = [
  ...Object.values(SEDP_ENDPOINT_IDS),
  PARTICIPANT_MESSAGES,
  TYPE_REQUESTS,
  TYPE_REPLIES,
].reduce((bits, { writerBit, readerBit }) => bits | writerBit | readerBit, SPDP_ENDPOINT_BITS);

/** Is told of other participants and their entities, except those that are ignored. */
export interface DiscoveryListener {
  onPeer(peer: RemoteParticipantProxy): void;
  onPeerRemoved(peer: RemoteParticipantProxy): void;
  onEndpoint(endpoint: Endpoint, isNew: boolean): void;
  onEndpointRemoved(endpoint: Endpoint): void;
  /** The lookup of the endpoint's type has made progress, or has timed out. */
  onTypeLearnt(endpoint: Endpoint): void;
  onInconsistentTopic(cause: Endpoint, explanation: string): void;
  onLimitReached(limit: "max_peers" | "max_endpoints"): void;
  /** A problem has lasted long enough for a warning. */
  onProblem(explanation: string): void;
}

/**
 * Ties together the discovery protocols of one participant. SPDP finds other participants. For each, the built-in
 * endpoints of SEDP, liveliness and type lookup are matched. What SEDP then reports goes to the `Matcher`, as the
 * participant's own endpoints do.
 */
export class Discovery {
  /** This participant, as the peer of its own endpoints. */
  readonly self: LocalParticipantProxy;
  readonly peers: SpdpReader;
  readonly matcher: Matcher;
  readonly types: TypeLookupService;
  readonly liveliness: WriterLivelinessProtocol;
  readonly problems: Problems;
  readonly channels: DiscoveryChannels;
  /** Properties that a higher layer adds to the SPDP announcement. They go out with the next `announce`. */
  readonly extraProperties = new Map<string, string>();
  /** Each is called after a participant, an endpoint, a type or a problem has come, changed or gone. */
  readonly observers = new Set<Task>();
  readonly #sedpReader: SedpReader;
  readonly #spdpWriter: SpdpWriter;
  readonly #sedpWriter: SedpWriter;
  readonly #introductions: Introductions;
  readonly #readerLocators: ReaderLocatorUpdater;
  /** Each pairs a built-in writer, which `#sedpWriter` feeds, with a built-in reader, which feeds `#sedpReader`. */
  readonly #sedpEndpoints: Readonly<Record<Role, BuiltinEndpoints>>;
  readonly #ignoredEndpoints = new Set<Guid>();
  /** The remote endpoints that `rule` hides from the built-in topics. */
  readonly #unlisted = new Set<Guid>();
  readonly #ignoredTopics = new Set<string>();

  constructor(
    private readonly domainId: number,
    private readonly hostName: string,
    private qos: DomainParticipantQos,
    private readonly rtps: RtpsParticipant,
    private readonly network: TransportSet,
    private readonly rule: MatchRule,
    private readonly listener: DiscoveryListener,
  ) {
    const { max_endpoints } = qos.network.limits;
    this.self = new LocalParticipantProxy(rtps);
    this.types = new TypeLookupService(rtps, (endpoint) => {
      this.matcher.update(endpoint);
      listener.onTypeLearnt(endpoint);
      this.#notifyObservers();
    });
    const unacknowledged = new UnacknowledgedMatches(rtps, (list) => this.#announceProperty(UNACKNOWLEDGED, list));
    const isOfApplication = ({ data }: Endpoint) => rule.isListed(data) && !isObserver(data);
    const origin = { domain: domainId, participant: guidOf(rtps.prefix, PARTICIPANT_ENTITY) };
    this.channels = new DiscoveryChannels(origin, isOfApplication);
    this.matcher = new Matcher(
      rule,
      this.types,
      this.channels,
      (cause, explanation) => listener.onInconsistentTopic(cause, explanation),
      (writer) => this.announceEndpoint(writer),
      (own, other) => isOfApplication(own) && isOfApplication(other) && unacknowledged.add(own, other),
    );
    this.#readerLocators = new ReaderLocatorUpdater(rtps.reactor, network, () => {
      for (const reader of this.matcher.localReaders) this.#sedpWriter.announce(reader);
    });
    this.liveliness = new WriterLivelinessProtocol(rtps, this.self.lastAssertion);
    this.problems = new Problems(rtps.reactor, network.selector, (peer) => this.#hasAnswered(peer), {
      warn: (explanation) => listener.onProblem(explanation),
      onChange: () => rtps.reactor.soon(this.#announceProblems),
    });
    this.peers = new SpdpReader(domainId, qos.network, rtps, network, {
      onPeerAdded: (peer) => this.#connect(peer),
      onPeerChanged: (peer) => this.#reportPeer(peer),
      onPeerRemoved: (peer, reason) => this.#disconnect(peer, reason),
      onUnreachable: (data, source) => this.problems.links.onUnreachable(data, source),
      onLimitReached: () => listener.onLimitReached("max_peers"),
    });
    this.#sedpReader = new SedpReader(max_endpoints, {
      onEndpoint: (endpoint, isNew) => this.#addEndpoint(endpoint, isNew),
      onEndpointRemoved: (endpoint, reason) => this.#removeEndpoint(endpoint, reason),
      onCaughtUp: () => this.#notifyObservers(),
      onLimitReached: () => listener.onLimitReached("max_endpoints"),
    });
    this.#spdpWriter = new SpdpWriter(rtps, network, () => this.peers.all);
    this.#introductions = new Introductions(
      qos.network,
      rtps,
      network,
      this.peers,
      this.#spdpWriter,
      this.problems.links,
    );
    const sedpEndpoints = (role: Role) =>
      new BuiltinEndpoints(SEDP_ENDPOINT_IDS[role], rtps, this.#sedpReader.listenerFor(role));
    this.#sedpEndpoints = {
      topic: sedpEndpoints("topic"),
      writer: sedpEndpoints("writer"),
      reader: sedpEndpoints("reader"),
    };
    this.#sedpWriter = new SedpWriter(this.#sedpEndpoints);
  }

  /** Other participants' writers, readers and topics, except those that are ignored or hidden. */
  get remoteEndpoints(): Endpoint[] {
    return this.#sedpReader.all.filter((endpoint) => !this.#isIgnored(endpoint) && this.rule.isListed(endpoint.data));
  }

  remoteEndpoint(handle: InstanceHandle_t): Endpoint | undefined {
    const endpoint = this.#sedpReader.get(handle);
    return endpoint && !this.#isIgnored(endpoint) ? endpoint : undefined;
  }

  /**
   * Whether every known peer has announced all the endpoints that it had when we found it, and no type lookup is
   * pending.
   */
  get isCaughtUp(): boolean {
    if (this.types.isWaiting) return false;
    return this.peers.all.every((peer) =>
      Object.values(this.#sedpEndpoints).every((endpoints) => endpoints.hasHistoryOf(peer)),
    );
  }

  /** Whether the peer has announced all the writers that it had when we found it. */
  hasWritersOf(peer: RemoteParticipantProxy): boolean {
    return this.#sedpEndpoints.writer.hasHistoryOf(peer);
  }

  ignores(writer: Guid): boolean {
    return this.#ignoredEndpoints.has(writer) || this.peers.ignores(prefixOf(writer));
  }

  /** Joins the domain, or announces a change of QoS or of locators. */
  announce(qos = this.qos): void {
    this.#spdpWriter.update({
      prefix: this.rtps.prefix,
      product: LOCAL_PRODUCT,
      domainId: this.domainId,
      domainTag: "",
      name: qos.network.name,
      lease: qos.network.lease_duration,
      builtinEndpoints: BUILTIN_ENDPOINT_SET,
      userData: qos.user_data.value,
      properties: new Map([...participantProperties(this.hostName, this.network), ...this.extraProperties]),
    });
    this.qos = qos;
    this.rtps.listener = this.peers;
  }

  /** Call once the participant has joined the domain. */
  async awaitInitialPeers(): Promise<void> {
    if (!this.network.hasUdpInitialPeers) return;
    await awaitInitialPeers(this.network, this.rtps.reactor.clock, {
      hasMetInitialPeer: () => this.#introductions.hasMetInitialPeer,
      isComplete: () => !this.#introductions.isBusy && this.isCaughtUp,
    });
  }

  onLinkUp(prefix: GuidPrefix): void {
    const peer = this.peers.get(prefix);
    if (peer) this.rtps.resendOnLinkUp(prefix, peer.metatrafficFlow);
  }

  /** Announces one of our own endpoints or its new QoS, and matches it. */
  announceEndpoint(endpoint: Endpoint): void {
    if (endpoint.data.localType) this.types.library.add(endpoint.data.localType);
    this.#sedpWriter.announce(endpoint);
    this.matcher.update(endpoint);
  }

  /** Calls `task` once `peer` has acknowledged our announcements of that role so far, or never if it leaves first. */
  afterKnownTo(role: Role, peer: ParticipantProxy, task: Task): void {
    if (peer === this.self) this.rtps.reactor.soon(task);
    else this.#sedpEndpoints[role].afterAcknowledgement(peer, task);
  }

  /** Announces that one of our own endpoints is deleted, and unmatches it. */
  disposeEndpoint(endpoint: Endpoint): void {
    this.#sedpWriter.dispose(endpoint);
    this.matcher.remove(endpoint, "deleted");
  }

  ignorePeer(peer: RemoteParticipantProxy): void {
    this.peers.ignore(peer);
    this.expectMissingLinks();
  }

  /** Keeps peers from warning if they see this participant and get no link to it. */
  expectMissingLinks(): void {
    this.#announceProperty(IGNORES_PEERS, "1");
  }

  ignoreEndpoint(endpoint: Endpoint): void {
    this.#removeEndpoint(endpoint, "ignored");
    this.#ignoredEndpoints.add(endpoint.data.guid);
  }

  ignoreTopic(name: string): void {
    for (const endpoint of this.#sedpReader.all)
      if (endpoint.data.topicName === name) this.#removeEndpoint(endpoint, "ignored");
    this.#ignoredTopics.add(name);
  }

  /** Stops listening to SPDP, and tells the domain that the participant is deleted. */
  leave(): void {
    this.rtps.listener = undefined;
    this.#spdpWriter.sendDispose();
  }

  /** An empty value removes the property. */
  #announceProperty(name: string, value: string): void {
    if (value === (this.extraProperties.get(name) ?? "")) return;
    if (value) this.extraProperties.set(name, value);
    else this.extraProperties.delete(name);
    if (this.rtps.listener) this.announce();
  }

  readonly #announceProblems = () => {
    this.#announceProperty(PROBLEMS, this.problems.announcement);
    this.#notifyObservers();
  };

  /** Whether the peer has discovered us, and messages have passed both ways on the link of SEDP. */
  #hasAnswered(peer: RemoteParticipantProxy): boolean {
    return this.#sedpEndpoints.writer.isKnownTo(peer);
  }

  #connect(peer: RemoteParticipantProxy): void {
    this.#spdpWriter.replyTo(peer, () => this.#hasAnswered(peer));
    for (const follower of this.#peerFollowers()) follower.connect(peer);
    this.#introductions.connect(peer);
    this.channels.onPeer(peer, { event: "discovered" });
    this.#reportPeer(peer);
  }

  #reportPeer(peer: RemoteParticipantProxy): void {
    this.listener.onPeer(peer);
    this.#notifyObservers();
  }

  #notifyObservers(): void {
    for (const observer of this.observers) observer();
  }

  #disconnect(peer: RemoteParticipantProxy, reason: UnmatchReason): void {
    this.#sedpReader.removeAllOf(peer, reason);
    for (const follower of this.#peerFollowers()) follower.disconnect(peer);
    this.#introductions.disconnect(peer, reason === "lease_expired");
    this.channels.onPeer(peer, { event: "removed", reason });
    this.listener.onPeerRemoved(peer);
    this.#notifyObservers();
  }

  /** All that keeps state for each peer, in the order in which it is told of a new one. */
  #peerFollowers(): Pick<BuiltinEndpoints, "connect" | "disconnect">[] {
    return [
      this.#readerLocators,
      ...Object.values(this.#sedpEndpoints),
      this.liveliness.endpoints,
      ...this.types.endpoints,
      this.problems.links,
    ];
  }

  #addEndpoint(endpoint: Endpoint, isNew: boolean): void {
    if (this.#isIgnored(endpoint)) return;
    const wasListed = !isNew && !this.#unlisted.delete(endpoint.data.guid);
    if (this.rule.isListed(endpoint.data)) {
      if (!wasListed) this.channels.onEndpoint(endpoint, { event: "discovered" });
      this.listener.onEndpoint(endpoint, !wasListed);
    } else {
      this.#unlisted.add(endpoint.data.guid);
      if (wasListed) this.#reportRemoval(endpoint, "qos_changed");
    }
    this.matcher.update(endpoint);
    this.#notifyObservers();
  }

  #removeEndpoint(endpoint: Endpoint, reason: UnmatchReason): void {
    if (this.#isIgnored(endpoint)) return;
    this.matcher.remove(endpoint, reason);
    this.types.release(endpoint);
    if (!this.#unlisted.delete(endpoint.data.guid)) this.#reportRemoval(endpoint, reason);
    this.#notifyObservers();
  }

  #reportRemoval(endpoint: Endpoint, reason: UnmatchReason): void {
    this.channels.onEndpoint(endpoint, { event: "removed", reason });
    this.listener.onEndpointRemoved(endpoint);
  }

  #isIgnored({ data }: Endpoint): boolean {
    return this.#ignoredEndpoints.has(data.guid) || this.#ignoredTopics.has(data.topicName);
  }
}
