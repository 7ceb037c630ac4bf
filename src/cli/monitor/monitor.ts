import { randomUUID } from "node:crypto";
import type { DomainParticipant, TypeSupport } from "../../index.js";
import { DomainSnapshot } from "../domain-snapshot.js";
import { DomainLog } from "./domain-log.js";
import { DomainModel } from "./domain-model.js";
import { ExpiringMap } from "./expiring-map.js";
import type { Answer, Query, TopicDetails, TopicId } from "./protocol.js";
import { TopicWatch } from "./topic-watch.js";

const TICK_MS = 250;

/** Answers the queries of all pages, and subscribes to the topics that they are looking at. */
export class Monitor {
  readonly #session = randomUUID();
  readonly #snapshot: DomainSnapshot;
  readonly #log: DomainLog;
  readonly #model: DomainModel;
  readonly #watches = new ExpiringMap<TopicId, TopicWatch>((watch) => watch.close());
  readonly #ticker = setInterval(() => this.#tick(), TICK_MS);

  constructor(
    participant: DomainParticipant,
    private readonly givenTypes: readonly TypeSupport[],
  ) {
    // Every subscription listens to the snapshot.
    this.#snapshot = new DomainSnapshot(participant, { readsRosGraph: true }).setMaxListeners(0);
    this.#log = new DomainLog(this.#snapshot);
    this.#model = new DomainModel(this.#snapshot, this.#log);
  }

  answer(query: Query): Answer {
    const known = query.session === this.#session ? query : {};
    const domain = this.#model.view();
    for (const id of query.measure?.split(",") ?? []) this.#watch(id);
    return {
      session: this.#session,
      time: Date.now(),
      domain: Number(known.version) === domain.version ? undefined : domain,
      log: this.#log.entriesAfter(Number(known.logged ?? 0)),
      topic: query.topic === undefined ? undefined : this.#detailsOf(query.topic, query),
      traffic: [...this.#watches.entries()].flatMap(([topic, { traffic }]) => (traffic ? { topic, ...traffic } : [])),
    };
  }

  close(): void {
    clearInterval(this.#ticker);
    this.#watches.clear();
    this.#model.close();
  }

  #detailsOf(id: TopicId, query: Query): TopicDetails {
    return { id, ...this.#model.detailsOf(id), ...this.#watch(id)?.detailsFor(query) };
  }

  /** A watch that exists is kept after its topic has gone, so that the page still shows the last samples. */
  #watch(id: TopicId): TopicWatch | undefined {
    const name = this.#model.nameOf(id);
    if (name === undefined) return this.#watches.renew(id);
    return this.#watches.renewOrCreate(id, () => new TopicWatch(this.#snapshot, name, this.givenTypes));
  }

  #tick(): void {
    this.#watches.tick();
    const watches = Array.from(this.#watches.entries(), ([, watch]) => watch);
    for (const watch of watches) watch.tick();
    this.#log.tick(new Map(watches.flatMap((watch) => watch.liveliness)));
  }
}
