// A message with the wrong size of GID leaves a node unlisted, or breaks the tools of whoever reads it. So there is a
// writer for each size, which matches only the readers of participants that are known to use that size. A ROS 2 reader
// matches both writers in a mixed domain, and hears from only one.

import {
  DiscoveryView,
  type EndpointInfo,
  excludeFromUndelivered,
  type ParticipantServices,
  servicesOf,
  setUsage,
  type Timer,
} from "../../dcps/extension.js";
import type { DataWriter, DomainParticipant, Publisher } from "../../index.js";
import { rosQos } from "../profiles.js";
import { hasUserDataKey, userData, userDataWithHash } from "../user-data.js";
import { type GraphReader, HUMBLE_WRITER_KEY } from "./graph-reader.js";
import {
  type GidSize,
  GRAPH_TOPIC,
  graphType,
  graphTypeHash,
  type NodeEntities,
  type ParticipantEntities,
} from "./graph-type.js";

/** A missing hash is weaker evidence than a message, so a participant's message is waited for this long. */
const MESSAGE_WAIT_MS = 500;

/** Describes a node on `ros_discovery_info`, to each participant in the size of GID that it uses. */
export class GraphWriter {
  readonly #view: DiscoveryView;
  readonly #services: ParticipantServices;
  readonly #publisher: Publisher;
  readonly #timer: Timer;
  readonly #writers = new Map<GidSize, DataWriter<ParticipantEntities>>();
  /** By GUID prefix. */
  #sizes = new Map<string, GidSize>();
  /** When each participant whose graph writer has no hash is taken for Humble's. */
  #deadlines = new Map<string, number>();
  #isClosed = false;

  constructor(
    private readonly participant: DomainParticipant,
    private readonly reader: GraphReader,
    private readonly describe: () => NodeEntities,
  ) {
    this.#view = new DiscoveryView(participant);
    this.#services = servicesOf(participant);
    this.#publisher = participant.create_publisher();
    this.#timer = this.#services.createTimer(() => this.followPeers());
    this.#view.restrictMatches(GRAPH_TOPIC, "writer", (own, { prefix }) => {
      const size = hasUserDataKey(own.userData, HUMBLE_WRITER_KEY) ? 24 : 16;
      return !this.#isClosed && this.#sizes.get(prefix) === size;
    });
  }

  /** Call when the node's endpoints have changed. Changes in one turn share a message. */
  update(): void {
    this.#services.soon(this.#writeAll);
  }

  /** Call when the reader has seen a change. */
  followPeers(): void {
    if (this.#isClosed) return;
    const [earlier, sizes] = [this.#sizes, this.#sizesOfPeers()];
    this.#sizes = sizes;
    if ([...sizes].every(([prefix, size]) => earlier.get(prefix) === size)) return;
    this.#view.rematch(GRAPH_TOPIC);
    for (const size of sizes.values()) if (!this.#writers.has(size)) this.#addWriter(size);
  }

  /** Unmatches all readers, so that the participant's close waits for none. Its leaving takes the node off the graph. */
  close(): void {
    this.#isClosed = true;
    this.#timer.cancel();
    this.#view.rematch(GRAPH_TOPIC);
  }

  #sizesOfPeers(): Map<string, GidSize> {
    const { endpoints, messages } = this.reader;
    const sizes = new Map<string, GidSize>();
    // Each of these three takes precedence over the one before it.
    for (const prefix of this.#overdueAmong(endpoints.filter(({ role }) => role === "writer"))) sizes.set(prefix, 24);
    for (const { prefix } of endpoints.filter(usesShortGids)) sizes.set(prefix, 16);
    for (const [prefix, { gidSize }] of messages) sizes.set(prefix, gidSize);
    return sizes;
  }

  /** The prefixes of the writers whose messages have been waited for long enough. */
  #overdueAmong(writers: readonly EndpointInfo[]): string[] {
    const now = this.#services.clock.now();
    const deadlines = writers.map(
      ({ prefix }) => [prefix, this.#deadlines.get(prefix) ?? now + MESSAGE_WAIT_MS] as const,
    );
    this.#deadlines = new Map(deadlines);
    this.#timer.set(Math.min(...deadlines.flatMap(([, at]) => (at > now ? at : []))));
    return deadlines.flatMap(([prefix, at]) => (at > now ? [] : prefix));
  }

  #addWriter(size: GidSize): void {
    const topic = this.participant.create_topic(GRAPH_TOPIC, graphType());
    // Humble's is not left empty, because Jazzy's rmw_cyclonedds would warn that it cannot parse a hash.
    const user_data = size === 16 ? userDataWithHash(graphTypeHash()) : userData(`${HUMBLE_WRITER_KEY}=${size};`);
    const qos = { ...rosQos("transient_local"), user_data };
    const writer = this.#publisher.create_datawriter(topic, qos);
    excludeFromUndelivered(writer);
    setUsage(writer, { name: topic.get_name(), isTraced: false });
    this.#writers.set(size, writer);
    this.#write(size, writer);
  }

  readonly #writeAll = () => {
    if (!this.#isClosed) for (const [size, writer] of this.#writers) this.#write(size, writer);
  };

  #write(gidSize: GidSize, writer: DataWriter<ParticipantEntities>): void {
    const message = { gidSize, participant: this.participant.get_guid(), nodes: [this.describe()] };
    writer.write(message).catch(this.#services.reportError);
  }
}

/** Type hashes came with the 16-byte GID, in Iron. An observer is a tool of `dcps`. */
function usesShortGids({ userData, isObserver }: EndpointInfo): boolean {
  return isObserver || hasUserDataKey(userData, "typehash");
}
