import { inTime } from "../../base/in-time.js";
import { checkArgument } from "../../dcps/infrastructure/arguments.js";
import { Waiters } from "../../dcps/infrastructure/waiters.js";
import { DdsError, DURATION_INFINITE, type Duration_t, RETCODE_ALREADY_DELETED, type Topic } from "../../index.js";
import { laneOf, type Mode, NOTHING } from "../assignment.js";
import { Endpoints, PARCELS } from "../endpoints.js";
import type { Delivery } from "../generated/delivery.js";
import { type Host, hostOf, ignoreDeleted } from "../host.js";
import { type ConsumerOptions, type ConsumerSettings, consumerSettings } from "../options.js";
import { ANSWER_TIME, Roster } from "../roster.js";
import { Credit } from "./credit.js";
import { Feed } from "./feed.js";
import { Ownership } from "./ownership.js";
import { type Handler, Workers } from "./workers.js";

/**
 * Joins a group on `topic`, and calls `handler` for each message that falls to this consumer.
 * Resolves once the producers that are already running know of it, and calls no handler before that.
 */
export async function createConsumer<T, Key>(
  topic: Topic<T, Key>,
  options: ConsumerOptions,
  handler: Handler<T>,
): Promise<Consumer> {
  const host = hostOf(topic);
  const settings = consumerSettings(options);
  checkArgument(typeof handler === "function", "The handler", handler, "a function of (data, info)");
  if (settings.mode === "partitioned" && !host.isKeyed) {
    host.warn(`The type ${host.typeName} has no key, so all its messages share one partition. Mark a member @key.`);
  }
  return new Consumer(host, settings, handler as Handler<unknown>).join();
}

/** One member of a group. */
export class Consumer {
  readonly group: string;
  readonly mode: Mode;
  readonly #host: Host;
  readonly #endpoints: Endpoints;
  readonly #roster: Roster;
  readonly #credit: Credit;
  readonly #workers: Workers<unknown>;
  readonly #ownership: Ownership;
  readonly #feeds = new Map<string, Feed>();
  readonly #waiters = new Waiters();
  #hasJoined = false;
  #isStopped = false;
  #closing: Promise<void> | undefined;

  /** @internal */
  constructor(host: Host, settings: ConsumerSettings, handler: Handler<unknown>) {
    const { group, mode } = settings;
    const membership = { group, mode, leaving: false, stalled: false, claim: NOTHING };
    this.group = group;
    this.mode = mode;
    this.#host = host;
    this.#roster = new Roster(host, { partitions: 0, membership });
    this.#credit = new Credit(settings);
    this.#workers = new Workers(host, settings, handler, this.#credit, {
      shouldGiveBack: (lane) => mode === "shared" || !this.#ownership.accepts(lane),
      onStall: (ended) => this.#ownership.stall(ended),
      onProgress: () => {
        this.#ownership.advance();
        if (!this.#waiters.isEmpty) this.#waiters.check();
      },
    });
    this.#ownership = new Ownership(host, this.#roster, this.#workers, this.#waiters.check);
    this.#endpoints = new Endpoints(host.participant);
    this.#endpoints.reader(PARCELS, this.#roster.self.id, {
      on_data_available: (reader) => {
        for (const { data } of reader.take()) if (data) this.#onParcel(data);
      },
    });
  }

  /** Finishes the messages that it holds, and then leaves the group. A handler may call it, but must not await it. */
  close(): Promise<void> {
    this.#closing ??= this.#leave();
    return this.#closing;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  /** @internal */
  async join(): Promise<this> {
    const openFeeds = () => [...this.#feeds.values()].filter(({ isOpen }) => isOpen).length;
    try {
      await this.#roster.join({ onChange: () => this.#onRosterChange(), onEnd: () => this.#stop() });
      await inTime(this.#wait(() => openFeeds() >= this.#roster.producerCount, ANSWER_TIME));
      this.#ownership.start();
      await this.#roster.confirm();
      this.#hasJoined = true;
      return this;
    } catch (error) {
      this.#stop();
      throw error;
    }
  }

  #onRosterChange(): void {
    this.#ownership.onMembershipChange();
    // Two sides of a split may each have been in agreement.
    const disagreement = this.#hasJoined && !this.#closing && this.#roster.disagreement();
    if (!disagreement) return;
    this.#hasJoined = false;
    void this.close();
    this.#host.reportError(disagreement);
  }

  #onParcel({ session, producer, messages }: Delivery.Parcel): void {
    const feed = this.#feeds.get(session);
    if (!feed) {
      if (messages.length === 0) this.#openFeed(session, producer);
      return;
    }
    const lanes = new Map<number, Delivery.Message[]>();
    for (const message of messages) {
      const lane = laneOf(this.mode, message.partition);
      if (!lanes.get(lane)?.push(message)) lanes.set(lane, [message]);
    }
    for (const [lane, run] of lanes) {
      if (this.#hasJoined && this.#ownership.accepts(lane)) this.#workers.add(feed, lane, run);
      else feed.giveBack(run);
    }
  }

  #openFeed(session: string, producer: string): void {
    const onLost = (feed: Feed) => {
      this.#feeds.delete(session);
      feed.close();
      this.#workers.drop(feed);
    };
    const listener = { onOpen: this.#waiters.check, onLost };
    this.#feeds.set(session, new Feed(this.#host, session, producer, this.#credit, listener));
  }

  async #leave(): Promise<void> {
    if (this.#isStopped) return;
    try {
      this.#ownership.leave();
      await this.#wait(() => !this.#workers.hasWork(() => true), DURATION_INFINITE);
      // Producers that know we are leaving send no more, so that our going costs no message an attempt.
      await this.#roster.confirm();
      await Promise.all(Array.from(this.#feeds.values(), (feed) => feed.settle()));
    } catch (error) {
      ignoreDeleted(error);
    } finally {
      this.#stop();
    }
  }

  #wait(until: () => boolean, maxWait: Duration_t): Promise<void> {
    return this.#waiters.wait(this.#host.reactor.clock, { until, maxWait, explain: () => "the group." });
  }

  #stop(): void {
    this.#isStopped = true;
    this.#ownership.close();
    this.#workers.close();
    for (const feed of this.#feeds.values()) feed.close();
    this.#feeds.clear();
    this.#endpoints.delete();
    this.#roster.close();
    this.#waiters.failAll(new DdsError(RETCODE_ALREADY_DELETED, "The consumer's participant has been closed."));
  }
}
