import type { Join } from "../../filter/index.js";
import { ReaderCache } from "../../history/reader-cache.js";
import { ReaderInstances } from "../../history/reader-instances.js";
import type { SampleInfo } from "../../history/sample.js";
import { Selection } from "../../history/selection.js";
import { ALIVE_INSTANCE_STATE, NOT_ALIVE_DISPOSED_INSTANCE_STATE } from "../../history/states.js";
import { type DataReaderQos, standardQos } from "../../qos/entity-qos.js";
import { KEEP_ALL_HISTORY_QOS } from "../../qos/policies.js";
import { DISPOSED, UNREGISTERED } from "../../rtps/protocol.js";
import type { MultiTopic } from "../topic/derived-topics.js";
import type { Topic } from "../topic/topic.js";
import { JoinOrigins } from "./join-origins.js";
import { LocalSource } from "./local-source.js";
import { Subscription, type SubscriptionHost } from "./subscription.js";

/** Subscribes to each part of a MultiTopic, and puts the joined samples into the reader's cache (MULTI-2, MULTI-3). */
export class JoinFeed {
  readonly subscriptions: readonly Subscription[];
  readonly #join: Join;
  readonly #origins = new JoinOrigins();
  readonly #result: LocalSource;

  constructor(
    private readonly host: SubscriptionHost,
    topic: MultiTopic,
    private readonly cache: ReaderCache,
    qos: DataReaderQos,
  ) {
    this.#join = topic.plan.createJoin();
    this.#result = new LocalSource(host, cache, topic.type.codec);
    this.subscriptions = topic.parts.map((part, index) => this.#subscribe(part, index, qos));
  }

  close(): void {
    for (const subscription of this.subscriptions) subscription.cache.close();
  }

  /** A part's own cache settles ownership and order, and is emptied every turn. The reader's does the rest. */
  #subscribe(part: Topic, index: number, { ownership, destination_order }: DataReaderQos): Subscription {
    const { reactor, limits } = this.host.owner.context;
    const { codec } = part.type;
    const qos = { ...standardQos("DataReader"), ownership, destination_order };
    qos.history.kind = KEEP_ALL_HISTORY_QOS;
    const drain = () => this.#drain(selection, index);
    const listener = { onDataAvailable: () => reactor.soon(drain), onRoom() {}, onDeadlineMissed() {} };
    const cache = new ReaderCache(new ReaderInstances(codec), qos, limits.max_cache_bytes, reactor, listener);
    const selection = new Selection(cache, codec, true);
    return new Subscription(this.host, part, cache);
  }

  #drain(selection: Selection<unknown, unknown>, index: number): void {
    for (const { data, info } of selection.takeAll()) {
      if (data) {
        for (const { sample, parts } of this.#join.update(index, info.instance_handle, data)) {
          if (this.cache.limits.depth < Infinity) this.host.callDataListener();
          if (this.host.owner.isDeleted) return;
          this.#result.put(sample, 0, info.source_timestamp);
          const instance = this.#result.instanceOf(sample);
          if (instance) this.#origins.note(instance, parts);
        }
      } else if (info.instance_state !== ALIVE_INSTANCE_STATE) {
        this.#endPart(index, info);
      }
    }
  }

  /** Ends the instances that the part is in now, and those that it made before it changed. */
  #endPart(index: number, { instance_handle, instance_state, source_timestamp }: SampleInfo): void {
    const status = UNREGISTERED | (instance_state === NOT_ALIVE_DISPOSED_INSTANCE_STATE ? DISPOSED : 0);
    const current = this.#join
      .rowsOf(index, instance_handle)
      .flatMap(({ sample }) => this.#result.instanceOf(sample) ?? []);
    for (const instance of new Set([...current, ...this.#origins.madeBy(instance_handle)])) {
      this.#origins.forget(instance);
      this.#result.put(instance.key, status, source_timestamp);
    }
    this.#join.remove(index, instance_handle);
  }
}
