import { EventEmitter } from "node:events";
import { BoundedMap } from "../../base/collections/bounded-map.js";
import type { Lease } from "../../base/lease.js";
import { type Endpoint, hasRole } from "../../discovery/endpoint.js";
import { isObserver } from "../../discovery/observers.js";
import type { RemoteParticipantProxy } from "../../discovery/spdp/participant-proxy.js";
import { writerLease } from "../../discovery/wlp/writer-lease.js";
import { AUTOMATIC_LIVELINESS_QOS, type InstanceHandle_t, MANUAL_BY_TOPIC_LIVELINESS_QOS } from "../../index.js";
import type { DomainSnapshot } from "../domain-snapshot.js";
import { labelOf } from "../labels.js";
import { infoOf } from "../participant-info.js";
import type { LogEntry } from "./protocol.js";

const MAX_ENTRIES = 2000;
const MAX_LOST_PARTICIPANTS = 100;
const LOST_SHOWN_MS = 10 * 60_000;

export interface LostParticipant {
  readonly peer: RemoteParticipantProxy;
  readonly endpoints: Endpoint[];
  readonly lostAt: number;
}

/** The snapshot has only other participants' endpoints. */
export const peerOf = ({ peer }: Endpoint) => peer as RemoteParticipantProxy;

export const topicLinkOf = (name: string) => ({ id: encodeURIComponent(name), name });

/** Whether the writer's liveliness shows without its samples. Other vendors may assert it by writing alone. */
function isAssertedInDiscovery({ data, peer }: Endpoint<"writer">): boolean {
  const { kind } = data.qos.liveliness;
  if (kind === AUTOMATIC_LIVELINESS_QOS) return true;
  return kind !== MANUAL_BY_TOPIC_LIVELINESS_QOS && peer.traits.product.release === "dcps";
}

/** Logs who joins, leaves and loses liveliness, and remembers who is lost or not alive. */
export class DomainLog extends EventEmitter<{ change: [] }> {
  /** By GUID prefix. */
  readonly lost = new BoundedMap<string, LostParticipant>(MAX_LOST_PARTICIPANTS);
  readonly notAlive = new Set<InstanceHandle_t>();
  readonly #leases = new Map<InstanceHandle_t, Lease>();
  readonly #entries: LogEntry[] = [];
  #lastId = 0;

  constructor(private readonly snapshot: DomainSnapshot) {
    super();
    snapshot.on("peer", this.#onPeer).on("endpoint", this.#onEndpoint);
    for (const { peer } of snapshot.participants.values()) this.#onPeer(peer, true);
    for (const { discovered } of [...snapshot.writers.values(), ...snapshot.readers.values()])
      this.#onEndpoint(discovered, true);
  }

  entriesAfter(id: number): LogEntry[] {
    return this.#entries.filter((entry) => entry.id > id);
  }

  /** `subscribed` tells whether each writer that the monitor reads is alive. */
  tick(subscribed: ReadonlyMap<InstanceHandle_t, boolean>): void {
    for (const { handle, discovered } of this.snapshot.writers.values()) {
      // A new reader takes a writer to be alive at first, so the lease that has run all along knows better.
      const isAlive = this.#leases.get(handle)?.alive ?? subscribed.get(handle);
      if ((isAlive === false) === this.notAlive.has(handle)) continue;
      if (isAlive === false) this.notAlive.add(handle);
      else this.notAlive.delete(handle);
      // Once the monitor has unsubscribed, it cannot know.
      if (isAlive === false) this.#logEndpoint("not alive", discovered, "missed its liveliness lease");
      else if (isAlive) this.#logEndpoint("alive", discovered, "is alive again");
      this.emit("change");
    }
    for (const [prefix, { lostAt }] of this.lost) {
      if (performance.now() - lostAt > LOST_SHOWN_MS && this.lost.delete(prefix)) this.emit("change");
    }
  }

  readonly #onPeer = (peer: RemoteParticipantProxy, isPresent: boolean) => {
    const label = labelOf(infoOf(peer));
    if (isPresent) this.#log("joined", `${label} ${this.lost.delete(peer.prefix) ? "is back" : "joined"}`);
    else if (!peer.isLost) this.#log("left", `${label} left`);
    else {
      this.#noteLost(peer);
      this.#log("lost", `${label} fell silent until its lease ended: it was killed, is stuck, or is cut off`);
    }
  };

  readonly #onEndpoint = (endpoint: Endpoint, isPresent: boolean) => {
    if (endpoint.role === "topic" || isObserver(endpoint.data)) return;
    if (isPresent) {
      if (hasRole(endpoint, "writer") && isAssertedInDiscovery(endpoint)) {
        const { reactor } = this.snapshot.participant.context;
        const lease = writerLease(endpoint, reactor, () => {});
        if (lease) this.#leases.set(endpoint.handle, lease);
      }
      return this.#logEndpoint("joined", endpoint, "appeared");
    }
    this.#leases.get(endpoint.handle)?.close();
    this.#leases.delete(endpoint.handle);
    this.notAlive.delete(endpoint.handle);
    if (!endpoint.peer.isLost) return this.#logEndpoint("left", endpoint, "was deleted");
    this.#noteLost(peerOf(endpoint))?.endpoints.push(endpoint);
    this.#logEndpoint("lost", endpoint, "was lost with its participant");
  };

  /** Gives undefined if the participant is back already, as one is that has only moved to another address. */
  #noteLost(peer: RemoteParticipantProxy): LostParticipant | undefined {
    if (this.snapshot.participant.context.discovery.peers.get(peer.prefix)) return undefined;
    if (!this.lost.has(peer.prefix)) this.lost.set(peer.prefix, { peer, endpoints: [], lostAt: performance.now() });
    return this.lost.get(peer.prefix);
  }

  #logEndpoint(kind: LogEntry["kind"], endpoint: Endpoint, what: string): void {
    const text = `a ${endpoint.role} in ${labelOf(infoOf(peerOf(endpoint)))} ${what}`;
    this.#log(kind, text, topicLinkOf(endpoint.data.topicName));
  }

  #log(kind: LogEntry["kind"], text: string, topic?: LogEntry["topic"]): void {
    this.#entries.push({ id: ++this.#lastId, time: Date.now(), kind, text, topic });
    if (this.#entries.length > MAX_ENTRIES) this.#entries.shift();
  }
}
