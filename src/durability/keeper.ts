import type { Context } from "../dcps/infrastructure/context.js";
import { isLasting, isServiceWriter } from "../discovery/durability-roles.js";
import type { Endpoint } from "../discovery/endpoint.js";
import type { EndpointData } from "../discovery/endpoint-data.js";
import { PERSISTENT_DURABILITY_QOS, TRANSIENT_DURABILITY_QOS } from "../qos/policies.js";
import type { Store } from "../store/store.js";
import { explainTopicTypes } from "../xtypes/mismatch.js";
import { describeType } from "../xtypes/own-type.js";
import { Budget } from "./budget.js";
import { Feed } from "./feed.js";
import { Journal } from "./journal.js";
import { decodeShelves } from "./records.js";
import { Shelf } from "./shelf.js";

type Writer = Endpoint<"writer">;

/** Writers share a shelf if their data goes to the same readers. In all other QoS, the newest writer decides. */
function shelfName({ topicName, typeName, qos }: EndpointData<"writer">): string {
  const partitions = [...new Set(qos.partition.name.length > 0 ? qos.partition.name : [""])].sort();
  const [representation] = qos.representation.value;
  return JSON.stringify([topicName, typeName, qos.durability.kind, qos.ownership.kind, representation, partitions]);
}

/** A type that has evolved keeps its shelf. One that is new but for its name must not be given the old bytes. */
function haveOneType({ ownType: first }: EndpointData, { ownType: second }: EndpointData): boolean {
  return !first || !second || first === second || explainTopicTypes(first.model, second.model) === undefined;
}

/** Follows the domain's writers, and gives each one whose data is to last a feed to the right shelf. */
export class Keeper {
  /** Shelves of one name differ in type. */
  readonly #shelves = new Map<string, readonly Shelf[]>();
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
    const stored = decodeShelves(store?.records() ?? []);
    const lastKey = stored.reduce((last, { key, changes }) => Math.max(last, changes.at(-1)?.key ?? key), 0);
    this.#journal = store && new Journal(store, lastKey, context);
    for (const { key, announcement, changes } of stored) this.#addShelf(announcement, key).restore(changes);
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
    for (const shelf of this.#allShelves) shelf.close();
    this.#feeds.clear();
    this.#shelves.clear();
    discovery.announceService(undefined);
    await closed;
  }

  get #allShelves(): Shelf[] {
    return [...this.#shelves.values()].flat();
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
    for (const shelf of this.#allShelves) if (topicNames.has(shelf.announcement.topicName)) shelf.announceSoon();
  };

  #follow(writer: Writer, isGone: boolean): void {
    const feed = this.#feeds.get(writer);
    if (feed && !isGone && shelfName(feed.announcement) === shelfName(writer.data)) {
      feed.refresh();
      return;
    }
    feed?.close();
    this.#feeds.delete(writer);
    if (isGone || !this.#keeps(writer)) return;
    // The writer is news again once its type has come, or been given up.
    const knowledge = this.context.discovery.types.knowledgeOf(writer);
    if (knowledge.state === "pending") return;
    const ownType = knowledge.state === "known" ? describeType(knowledge.model) : undefined;
    const announcement = { ...writer.data, ownType };
    const named = this.#shelves.get(shelfName(announcement)) ?? [];
    const shelf = named.find((it) => haveOneType(it.announcement, announcement)) ?? this.#addShelf(announcement);
    this.#feeds.set(writer, new Feed(writer, announcement, shelf, this.#budget, this.context));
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
    const onEmpty = (empty: Shelf) => {
      const others = this.#shelves.get(name)?.filter((other) => other !== empty) ?? [];
      if (others.length > 0) this.#shelves.set(name, others);
      else this.#shelves.delete(name);
    };
    const parts = { context: this.context, budget: this.#budget, journal, onEmpty };
    const shelf = new Shelf(announcement, key ?? journal?.newKey() ?? 0, parts);
    this.#shelves.set(name, [...(this.#shelves.get(name) ?? []), shelf]);
    return shelf;
  }
}
