import { type Audience, type MatchedEndpoint, prefixOf } from "../dcps/extension.js";

/**
 * The other side of a service: a replier to a requester, or a requester to a replier. It is a writer and a reader that
 * are announced as a pair, or else all of one participant's that are not. The second kind is sent each sample as a
 * whole, because Cyclone DDS applies a GAP for one of its readers to all.
 */
export class Peer {
  /** Those that our reader has matched. */
  writers: MatchedEndpoint[] = [];
  /** Those that our writer has matched. */
  readers: MatchedEndpoint[] = [];
  /** Its own readers. */
  readonly alone: Audience;
  /** Its own readers, and the passive ones, which belong to no requester or replier. */
  readonly withPassiveReaders: Audience;
  readonly product: string;
  readonly instanceName: string | undefined;
  /** Whether it is a requester or replier of `dcps`. No other understands a notice. */
  readonly takesNotices: boolean;

  constructor(
    /** The GUID of a pair's writer, or else the participant's prefix. */
    readonly id: string,
    { product, service }: MatchedEndpoint,
    /** When it was first matched. */
    readonly since: number,
    peers: Peers,
  ) {
    this.product = product;
    this.instanceName = service?.instanceName;
    this.takesNotices = service !== undefined && product === "dcps";
    this.alone = { includes: (reader) => peers.idOfReader(reader) === id };
    this.withPassiveReaders = { includes: (reader) => this.alone.includes(reader) || peers.isPassiveReader(reader) };
  }
}

/** Groups the matches of a service's writer and reader into peers. */
export class Peers {
  readonly #byId = new Map<string, Peer>();
  /** The id of the peer of each reader that is one of a pair. */
  readonly #pairedReaders = new Map<string, string>();
  readonly #passiveReaders = new Set<string>();

  /**
   * A passive reader is sent every sample. An observer, such as `dcps echo`, is one. With `hasPassiveReaders`, so is a
   * reader whose participant has no writer on the service's other topic.
   */
  constructor(private readonly hasPassiveReaders: boolean) {}

  get all(): Iterable<Peer> {
    return this.#byId.values();
  }

  ofWriter(guid: string): Peer | undefined {
    return this.#byId.get(guid) ?? this.#byId.get(prefixOf(guid));
  }

  idOfReader(guid: string): string {
    return this.#pairedReaders.get(guid) ?? prefixOf(guid);
  }

  isPassiveReader(guid: string): boolean {
    return this.#passiveReaders.has(guid);
  }

  /** Takes the present matches. Returns the peers that have none left, which stay until `remove`. */
  update(writers: readonly MatchedEndpoint[], readers: readonly MatchedEndpoint[], now: number): Peer[] {
    for (const peer of this.all) [peer.writers, peer.readers] = [[], []];
    this.#pairedReaders.clear();
    this.#passiveReaders.clear();
    for (const writer of writers) {
      this.#peerWith(writer.service ? writer.guid : prefixOf(writer.guid), writer, now).writers.push(writer);
    }
    for (const reader of readers) {
      const { guid, service, isObserver } = reader;
      if (service) this.#pairedReaders.set(guid, service.relatedGuid);
      const peer = isObserver ? undefined : this.#peerWith(this.idOfReader(guid), reader, now);
      peer?.readers.push(reader);
      if (!peer || (this.hasPassiveReaders && !service && peer.writers.length === 0)) this.#passiveReaders.add(guid);
    }
    return [...this.all].filter((peer) => peer.writers.length + peer.readers.length === 0);
  }

  remove({ id }: Peer): void {
    this.#byId.delete(id);
  }

  #peerWith(id: string, endpoint: MatchedEndpoint, now: number): Peer {
    const peer = this.#byId.get(id) ?? new Peer(id, endpoint, now, this);
    this.#byId.set(id, peer);
    return peer;
  }
}
