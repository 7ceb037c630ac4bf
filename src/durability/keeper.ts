import type { Context } from "../dcps/infrastructure/context.js";
import { isLasting, isServiceWriter } from "../discovery/durability-roles.js";
import type { Endpoint } from "../discovery/endpoint.js";
import type { EndpointData } from "../discovery/endpoint-data.js";
import { PERSISTENT_DURABILITY_QOS, TRANSIENT_DURABILITY_QOS } from "../qos/policies.js";
import { Budget } from "./budget.js";
import { Feed } from "./feed.js";
import { Journal } from "./journal.js";
import { Shelf } from "./shelf.js";
import type { Store } from "./store/store.js";

type Writer = Endpoint<"writer">;

/** Writers share a shelf if their data goes to the same readers. In all other QoS, the newest writer decides. */
function shelfName({ topicName, typeName, qos }: EndpointData<"writer">): string {
  const partitions = [...new Set(qos.partition.name.length > 0 ? qos.partition.name : [""])].sort();
  const [representation] = qos.representation.value;
  return JSON.stringify([topicName, typeName, qos.durability.kind, qos.ownership.kind, representation, partitions]);
}

/** Follows the domain's writers, and gives each one whose data is to last a feed to the right shelf. */
export class Keeper {
  readonly #shelves = new Map<string, Shelf>();
  readonly #feeds = new Map<Writer, Feed>();
  /** Writers that came, changed or went, and whether they are gone. They are handled once matching is done. */
  readonly #news = new Map<Writer, boolean>();
  readonly #budget: Budget;
  readonly #journal: Journal | undefined;

  constructor(
    private readonly context: Context,
    store: Store | undefined,
  ) {
    const { discovery } = context;
    this.#budget = new Budget(context);
    this.#journal = store && new Journal(store, context);
    for (const { key, announcement, changes } of store?.load() ?? [])
      this.#addShelf(announcement, key).restore(changes);
    discovery.matcher.onWriter = this.#onWriter;
    for (const writer of discovery.matcher.writers) this.#onWriter(writer, false);
    discovery.announceService(store ? PERSISTENT_DURABILITY_QOS : TRANSIENT_DURABILITY_QOS);
  }

  async close(): Promise<void> {
    const { discovery, reactor } = this.context;
    discovery.matcher.onWriter = undefined;
    this.#news.clear();
    reactor.turn(() => this.#journal?.save());
    // The writers are still there, so what their leaving would do to the shelves must not reach the disk.
    const closed = this.#journal?.close();
    for (const feed of this.#feeds.values()) feed.close();
    for (const shelf of this.#shelves.values()) shelf.close();
    this.#feeds.clear();
    this.#shelves.clear();
    discovery.announceService(undefined);
    await closed;
  }

  readonly #onWriter = (writer: Writer, isGone: boolean) => {
    if (!isLasting(writer.data.qos)) return;
    this.#news.set(writer, isGone);
    this.context.reactor.soon(this.#handleNews);
  };

  readonly #handleNews = () => {
    const topicNames = new Set<string>();
    for (const [writer, isGone] of this.#news) {
      this.#news.delete(writer);
      if (isServiceWriter(writer.data)) topicNames.add(writer.data.topicName);
      else this.#follow(writer, isGone);
    }
    if (topicNames.size === 0) return;
    for (const shelf of this.#shelves.values()) if (topicNames.has(shelf.announcement.topicName)) shelf.announceSoon();
  };

  #follow(writer: Writer, isGone: boolean): void {
    const name = shelfName(writer.data);
    const feed = this.#feeds.get(writer);
    if (feed && !isGone && feed.shelf === this.#shelves.get(name)) {
      feed.refresh();
      return;
    }
    feed?.close();
    this.#feeds.delete(writer);
    if (isGone || !this.#keeps(writer)) return;
    const shelf = this.#shelves.get(name) ?? this.#addShelf(writer.data);
    this.#feeds.set(writer, new Feed(writer, shelf, this.#budget, this.context));
  }

  #keeps({ peer, data }: Writer): boolean {
    if (!peer.isDcps) {
      const topic = JSON.stringify(data.topicName);
      this.context.warn(`The durability service does not keep another vendor's data, such as that on ${topic}.`);
    }
    return peer.isDcps && (this.#journal !== undefined || data.qos.durability.kind !== PERSISTENT_DURABILITY_QOS);
  }

  #addShelf(announcement: EndpointData<"writer">, key?: number): Shelf {
    const name = shelfName(announcement);
    const journal = announcement.qos.durability.kind === PERSISTENT_DURABILITY_QOS ? this.#journal : undefined;
    const parts = { context: this.context, budget: this.#budget, journal, onEmpty: () => this.#shelves.delete(name) };
    const shelf = new Shelf(announcement, key ?? journal?.newKey() ?? 0, parts);
    this.#shelves.set(name, shelf);
    return shelf;
  }
}
