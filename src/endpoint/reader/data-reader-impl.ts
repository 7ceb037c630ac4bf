import type { InstanceHandle_t } from "../../base/handles.js";
import { HANDLE_NIL, newHandle } from "../../base/handles.js";
import type { PayloadCodec } from "../../cdr/payload-codec.js";
import type { Filter, JoinPlan } from "../../filter/index.js";
import { ReaderHistory } from "../../history/reader/reader-history.js";
import { ReaderInstances } from "../../history/reader/reader-instances.js";
import { SampleSelector } from "../../history/reader/sample-selector.js";
import type { DataReaderQos } from "../../qos/entity-qos.js";
import { DISPOSED, UNREGISTERED } from "../../rtps/messages/constants.js";
import { EntityKind, type Guid } from "../../rtps/messages/guid.js";
import { newGuid, type TopicInfo } from "../context.js";
import { countLost } from "../status-sinks.js";
import { HistoricalData } from "./historical-data.js";
import { LocalSampleSource } from "./local-sample-source.js";
import type { MatchedWriter } from "./matched-writer.js";
import { MultiTopicReader } from "./multitopic/multitopic-reader.js";
import { type SubscriptionHost, TopicSubscription } from "./topic-subscription.js";

/** Is told of an entity that discovery has found, that has changed, or (with `isGone`) that has left. */
export type DiscoveredEntityListener = (handle: InstanceHandle_t, data: unknown, isGone: boolean) => void;

/** Where a reader's samples come from. */
export type ReaderInput =
  | { readonly kind: "topic"; readonly topic: TopicInfo; readonly filter?: Filter }
  | { readonly kind: "join"; readonly parts: readonly TopicInfo[]; readonly plan: JoinPlan }
  /**
   * `follow` reports the entities that are known and every later change, until the function that it returns is called.
   */
  | { readonly kind: "discovery"; readonly follow: (listener: DiscoveredEntityListener) => () => void };

/** What a DataReader gives its implementation. */
export interface DataReaderHost extends SubscriptionHost {
  /** Whether samples of different instances must be returned in the order of their arrival. */
  readonly keepsOrder: boolean;
  onDataAvailable(): void;
}

/**
 * What an enabled DataReader runs on: its history, and whatever fills that, which is one Topic, the Topics of a
 * MultiTopic, or discovery. A sample passes from an RTPS WriterProxy through a `MatchedWriter` into `history`, and
 * `selector` gives it out.
 */
export class DataReaderImpl<T, Key> {
  readonly history: ReaderHistory;
  readonly selector: SampleSelector<T, Key>;
  readonly historicalData: HistoricalData;
  /** The reader of a MultiTopic has a GUID on each Topic, and this is the first. A built-in reader's is not announced. */
  readonly guid: Guid;
  subscriptions: readonly TopicSubscription[] = [];
  #multiTopic: MultiTopicReader | undefined;
  #stopFollowing: (() => void) | undefined;
  /** On a built-in topic, the handle of the entity whose sample is being added. */
  #entityHandle = HANDLE_NIL;

  constructor(
    private readonly host: DataReaderHost,
    readonly codec: PayloadCodec<T, Key>,
    input: ReaderInput,
    qos: DataReaderQos,
  ) {
    const { reactor, limits } = host.owner.context;
    const instances = new ReaderInstances(this.codec, () => this.#entityHandle || newHandle());
    this.history = new ReaderHistory(instances, qos, limits.max_cache_bytes, reactor, {
      onDataAvailable: host.onDataAvailable,
      onRoom: () => this.onRoom(),
      onEvictedUnread: () => host.counters.drops++,
      onOutOfOrder: () => countLost(host, 1),
      onDeadlineMissed: (last_instance_handle, total_count, instance) =>
        host.statuses.deadlineMissed.update({ total_count }, { last_instance_handle }, instance),
    });
    this.selector = new SampleSelector(this.history, this.codec, host.keepsOrder);
    this.#connect(input, qos);
    this.guid = this.subscriptions[0]?.guid ?? newGuid(host.owner.context, EntityKind.KEYED_READER);
    this.historicalData = new HistoricalData(host.owner, qos, this.subscriptions);
  }

  get matchedWriters(): MatchedWriter[] {
    return this.subscriptions.flatMap((subscription) => [...subscription.matchedWriters.values()]);
  }

  /** How many writers of applications are matched and, as far as can be told, have matched this reader in turn. */
  get mutualCount(): number {
    return this.matchedWriters.filter((match) => !match.isRelay && match.isMutual).length;
  }

  setQos(qos: DataReaderQos): void {
    this.history.setQos(qos);
    for (const subscription of this.subscriptions) subscription.announce();
  }

  /** Called when samples have left the history, so that changes which found no room are offered again. */
  onRoom(): void {
    if (this.#multiTopic) this.#multiTopic.onRoom();
    else for (const subscription of this.subscriptions) subscription.onRoom();
  }

  close(): void {
    for (const subscription of this.subscriptions) subscription.close();
    this.#multiTopic?.close();
    this.#stopFollowing?.();
    this.history.close();
  }

  #connect(input: ReaderInput, qos: DataReaderQos): void {
    const { host, history, codec } = this;
    if (input.kind === "topic") {
      this.subscriptions = [new TopicSubscription(host, input.topic, history, input.filter)];
    } else if (input.kind === "join") {
      this.#multiTopic = new MultiTopicReader(host, input, codec, history, qos);
      this.subscriptions = this.#multiTopic.subscriptions;
    } else {
      const source = new LocalSampleSource(host, history, codec);
      this.#stopFollowing = input.follow((handle, data, isGone) => {
        this.#entityHandle = handle;
        source.put(data, isGone ? DISPOSED | UNREGISTERED : 0);
      });
    }
  }
}
