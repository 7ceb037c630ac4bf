import type { InstanceHandle_t } from "../base/handles.js";
import type { Task } from "../base/task-queue.js";
import { DURATION_INFINITE } from "../base/time.js";
import { within } from "../base/time-limit.js";
import type { Discovery } from "../discovery/discovery.js";
import { type Endpoint, hasRole } from "../discovery/endpoint.js";
import { isObserver } from "../discovery/observers.js";
import type { ParticipantProxy } from "../discovery/spdp/participant-proxy.js";
import type { DomainParticipant } from "./domain/participant.js";

/** What a writer or reader has announced. */
export interface EndpointInfo {
  readonly role: "writer" | "reader";
  readonly handle: InstanceHandle_t;
  /** The GUID prefix of its participant. */
  readonly prefix: string;
  readonly isLocal: boolean;
  /** Whether it is the reader of a tool such as `dcps ls`. */
  readonly isObserver: boolean;
  readonly topicName: string;
  readonly typeName: string;
  readonly userData: Uint8Array;
}

/** What a layer may see of a participant's discovery, and change in its matching. */
export class DiscoveryView {
  readonly #discovery: Discovery;
  /** The peers that let a wait run out, and have not answered since. */
  readonly #silentPeers = new WeakSet<ParticipantProxy>();

  constructor(private readonly participant: DomainParticipant) {
    this.#discovery = participant.context.discovery;
  }

  /** The writers and readers of other participants. */
  get remoteEndpoints(): EndpointInfo[] {
    return this.#discovery.remoteEndpoints.flatMap((endpoint) =>
      hasRole(endpoint, "writer") || hasRole(endpoint, "reader") ? this.#infoOf(endpoint) : [],
    );
  }

  /** The writers and readers that other participants have on one topic. */
  remoteEndpointsOn(topicName: string): EndpointInfo[] {
    const { matcher } = this.#discovery;
    return [...matcher.writersOn(topicName), ...matcher.readersOn(topicName)]
      .map((endpoint) => this.#infoOf(endpoint))
      .filter(({ isLocal }) => !isLocal);
  }

  /** Runs `task` once in each turn in which another participant or one of its endpoints has come, changed or gone. */
  onChange(task: Task): void {
    this.#discovery.observers.add(() => this.participant.context.reactor.soon(task));
  }

  /**
   * Keeps this participant's endpoints on a topic from the matches that `allows` refuses. The other side is not told.
   * Call `rematch` whenever `allows` may have changed its answer.
   */
  restrictMatches(topicName: string, role: EndpointInfo["role"], allows: MatchFilter): void {
    const filters = this.#discovery.matcher.filters[role];
    filters.set(topicName, (own, other) => allows(this.#infoOf(own), this.#infoOf(other)));
  }

  rematch(topicName: string): void {
    this.#discovery.matcher.rematch(topicName);
  }

  /**
   * Resolves once the other participants know this one's writers or readers, or after `maxWaitMs`. A peer that has
   * died is waited for only once.
   */
  async untilAnnounced(role: EndpointInfo["role"], maxWaitMs: number): Promise<void> {
    const { waiters, context } = this.participant;
    const awaited = new Set(this.#discovery.peers.all.filter((peer) => !this.#silentPeers.has(peer)));
    for (const peer of awaited) {
      this.#discovery.afterKnownTo(role, peer, () => {
        awaited.delete(peer);
        this.#silentPeers.delete(peer);
        waiters.check();
      });
    }
    const until = () => [...awaited].every((peer) => this.#discovery.peers.get(peer.prefix) !== peer);
    const wait = { until, maxWait: DURATION_INFINITE, explain: () => "" };
    await within(context.reactor, maxWaitMs, (signal) => waiters.wait(context.reactor.clock, { ...wait, signal }));
    for (const peer of awaited) this.#silentPeers.add(peer);
  }

  #infoOf({ role, handle, peer, data }: Endpoint<"writer" | "reader">): EndpointInfo {
    const { topicName, typeName, qos } = data;
    return {
      role,
      handle,
      prefix: peer.prefix,
      isLocal: peer === this.#discovery.self,
      isObserver: isObserver(data),
      topicName,
      typeName,
      userData: qos.user_data.value,
    };
  }
}

type MatchFilter = (own: EndpointInfo, other: EndpointInfo) => boolean;
