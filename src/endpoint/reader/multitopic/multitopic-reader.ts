import type { InstanceHandle_t } from "../../../base/handles.js";
import type { Reactor } from "../../../base/reactor.js";
import type { Time_t } from "../../../base/time.js";
import type { PayloadCodec } from "../../../cdr/payload-codec.js";
import type { Join, JoinPlan, JoinRow } from "../../../filter/index.js";
import { type CachedSample, REVIVED, type ReaderInstance } from "../../../history/reader/cached-sample.js";
import { type HistoryListener, ReaderHistory } from "../../../history/reader/reader-history.js";
import { ReaderInstances } from "../../../history/reader/reader-instances.js";
import { sizeOfValue } from "../../../history/reader/sample-memory.js";
import { SampleSelector } from "../../../history/reader/sample-selector.js";
import { NOT_REJECTED } from "../../../history/reader/states.js";
import { type DataReaderQos, standardQos } from "../../../qos/entity-qos.js";
import { KEEP_ALL_HISTORY_QOS, RELIABLE_RELIABILITY_QOS } from "../../../qos/policies.js";
import { DISPOSED, UNREGISTERED } from "../../../rtps/messages/constants.js";
import type { TopicInfo } from "../../context.js";
import { countLost } from "../../status-sinks.js";
import { LocalSampleSource } from "../local-sample-source.js";
import { holdsBack, type SubscriptionHost, TopicSubscription } from "../topic-subscription.js";
import { PartLifespans } from "./part-lifespans.js";
import { RowOrigins } from "./row-origins.js";

/** One of the joined topics. */
interface Input {
  readonly index: number;
  readonly subscription: TopicSubscription;
  readonly selector: SampleSelector<unknown, unknown>;
}

/** A part's latest sample. */
interface PartValue {
  readonly data: unknown;
  readonly time: Time_t;
  readonly expiresAt: number;
}

interface DueRow extends JoinRow {
  readonly time: Time_t;
  readonly expiresAt: number;
  wasRejected: boolean;
}

/**
 * Subscribes to each Topic of a MultiTopic, and puts the joined samples, or rows, into the reader's history
 * (DDS 1.4 §2.2.2.3.4). A part is one instance of one of those Topics. A row exists once all its parts do, an update of
 * any part gives new rows, and the end of any part ends the row's instance.
 */
export class MultiTopicReader {
  readonly subscriptions: readonly TopicSubscription[];
  readonly #inputs: readonly Input[];
  readonly #reactor: Reactor;
  readonly #join: Join;
  readonly #lifespans: PartLifespans;
  readonly #origins = new RowOrigins();
  /** The join forgets a part that is not alive, and needs its value again if its writer regains its liveliness. */
  readonly #values = new WeakMap<ReaderInstance, PartValue>();
  /** A part's first handle names it in the join. It would get a new one each time that it was forgotten. */
  readonly #handles = new WeakMap<ReaderInstance, InstanceHandle_t>();
  readonly #result: LocalSampleSource;
  readonly #holdsBack: boolean;
  /**
   * The rows of the latest change that are not stored yet, the next one last. No other change is joined until they are.
   */
  #due: DueRow[] = [];

  constructor(
    private readonly host: SubscriptionHost,
    topic: { readonly parts: readonly TopicInfo[]; readonly plan: JoinPlan },
    codec: PayloadCodec<unknown, unknown>,
    private readonly history: ReaderHistory,
    qos: DataReaderQos,
  ) {
    this.#reactor = host.owner.context.reactor;
    this.#join = topic.plan.createJoin();
    this.#lifespans = new PartLifespans(this.#reactor, this.#join);
    this.#result = new LocalSampleSource(host, history, codec);
    this.#holdsBack = holdsBack(qos);
    this.#inputs = topic.parts.map((part, index) => this.#subscribe(part, index, qos));
    this.subscriptions = this.#inputs.map(({ subscription }) => subscription);
  }

  onRoom(): void {
    if (this.#due.length > 0) this.#reactor.soon(this.#drain);
  }

  close(): void {
    this.#lifespans.close();
    for (const subscription of this.subscriptions) subscription.history.close();
  }

  /**
   * Each Topic has a history of its own, which applies OWNERSHIP and DESTINATION_ORDER and is emptied while the reader
   * has room. The reader's history applies the other policies.
   */
  #subscribe(part: TopicInfo, index: number, { ownership, destination_order }: DataReaderQos): Input {
    const { reactor, limits } = this.host.owner.context;
    const { codec } = part.type;
    const qos = { ...standardQos("DataReader"), ownership, destination_order };
    qos.history.kind = KEEP_ALL_HISTORY_QOS;
    qos.reliability.kind = RELIABLE_RELIABILITY_QOS;
    const listener: HistoryListener = {
      onDataAvailable: () => reactor.soon(this.#drain),
      onRoom: () => reactor.soon(this.#drain),
      onDeadlineMissed() {},
      onEvictedUnread() {},
      onOutOfOrder: () => countLost(this.host, 1),
      retainedBytes: () => this.#join.bytesOf(index),
    };
    const history = new ReaderHistory(new ReaderInstances(codec), qos, limits.max_cache_bytes, reactor, listener);
    return {
      index,
      selector: new SampleSelector(history, codec, true),
      subscription: new TopicSubscription(this.host, part, history, undefined),
    };
  }

  readonly #drain = () => {
    if (this.host.owner.isDeleted) return;
    while (this.#storeDueRows() && this.#joinNextChange());
    const isFull = this.#due.length > 0;
    for (const subscription of this.subscriptions) {
      subscription.isPaused = isFull;
      if (!isFull) subscription.onRoom();
    }
  };

  /** Joins the change that arrived first, on whichever Topic. Returns false if there is none. */
  #joinNextChange(): boolean {
    let first: { input: Input; change: CachedSample } | undefined;
    for (const input of this.#inputs) {
      const change = input.subscription.history.store.oldest;
      if (change && change.serial < (first?.change.serial ?? Infinity)) first = { input, change };
    }
    if (!first) return false;
    const { input, change } = first;
    const expiresAt = change.expiry?.at ?? Infinity;
    const { instance, status } = change;
    const [sample] = input.selector.access([change], "take", false);
    if (!instance || !sample) return false;
    const time = sample.info.source_timestamp;
    const handle = this.#handles.get(instance) ?? sample.info.instance_handle;
    this.#handles.set(instance, handle);
    if (sample.data) this.#values.set(instance, { data: sample.data, time, expiresAt });
    const value = status === 0 || status === REVIVED ? this.#values.get(instance) : undefined;
    if (status === REVIVED && (!value || value.expiresAt <= this.#reactor.now)) return true;
    this.#lifespans.set(input.index, handle, value?.expiresAt ?? Infinity);
    if (value) this.#updatePart(input.index, handle, value.data, value.time);
    else this.#endPart(input.index, handle, UNREGISTERED | (status & DISPOSED), time);
    if (!value && !instance.lapsed && !instance.oldest) this.#values.delete(instance);
    return true;
  }

  #updatePart(index: number, handle: InstanceHandle_t, data: unknown, time: Time_t): void {
    this.#due = this.#join
      .update(index, handle, data, sizeOfValue(data))
      .map(({ sample, parts }) => ({
        sample,
        parts,
        time,
        expiresAt: this.#lifespans.earliestOf(parts),
        wasRejected: false,
      }))
      .reverse();
  }

  /** Ends the joined instances that the part belongs to now, and those that it belonged to before its last update. */
  #endPart(index: number, handle: InstanceHandle_t, status: number, time: Time_t): void {
    const current = this.#join.rowsOf(index, handle).flatMap(({ sample }) => this.#result.instanceOf(sample) ?? []);
    for (const instance of new Set([...current, ...this.#origins.madeBy(handle)])) {
      // Other parts may have made a new instance with the key of one that was forgotten.
      const isReplaced = (this.#result.instanceOf(instance.key) ?? instance) !== instance;
      if (!isReplaced) this.#result.put(instance.key, status, time);
    }
    this.#join.remove(index, handle);
  }

  /** Returns false if a row must wait for room, or if a listener has deleted the reader. */
  #storeDueRows(): boolean {
    for (let row = this.#due.at(-1); row; row = this.#due.at(-1)) {
      if (this.history.limits.depth < Infinity) this.host.callDataListener();
      if (this.host.owner.isDeleted || !this.#store(row)) return false;
      this.#due.pop();
    }
    return true;
  }

  /** Returns false if the row must be offered again, because a full RELIABLE reader may lose nothing. */
  #store(row: DueRow): boolean {
    const { sample, parts, time, expiresAt } = row;
    if (expiresAt <= this.#reactor.now) {
      countLost(this.host, 1);
      return true;
    }
    const rejection = this.#result.offer(sample, 0, time, expiresAt);
    if (rejection === NOT_REJECTED) {
      const instance = this.#result.instanceOf(sample);
      if (instance) this.#origins.record(instance, parts);
      return true;
    }
    if (!row.wasRejected) this.#result.reportRejected(sample, rejection);
    row.wasRejected = true;
    // A reader that rejects while it is empty has reached `max_instances`. Only a later change can free an instance, so
    // waiting would never end.
    if (this.#holdsBack && this.history.store.oldest !== undefined) return false;
    this.host.counters.drops++;
    return true;
  }
}
