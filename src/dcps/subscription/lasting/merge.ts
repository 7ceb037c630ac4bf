import { Queue } from "../../../base/queue.js";
import type { Reactor } from "../../../base/reactor.js";
import { RecentMap } from "../../../base/recent.js";
import { Timer } from "../../../base/timers.js";
import type { Source } from "../../../history/reader-records.js";
import type { Guid } from "../../../rtps/protocol.js";
import type { ReceivedChange } from "../../../rtps/submessages.js";
import type { Inflow } from "../inflow.js";
import type { Subscription } from "../subscription.js";
import { type Gathered, Gathering } from "./gathering.js";
import type { LastingInflow } from "./lasting-inflow.js";
import { SeenChanges } from "./seen-changes.js";
import { StandIns } from "./stand-ins.js";

/** How long to wait for a holder that has not been heard from, and for one that stops part way. */
const SILENCE_MS = 1000;
const STALL_MS = 5000;
const CHECK_PERIOD_MS = 20;
const MISSING_HOLDERS_REMEMBERED = 4096;

/**
 * Makes one stream of what a reader gets from TRANSIENT and PERSISTENT writers and from durability services.
 * Their histories differ in depth, so they are gathered whole and then given in order. After that a matched writer
 * always goes first, and a service's copy counts only if the writer could not bring the change.
 */
export class Merge {
  readonly seen = new SeenChanges();
  readonly #inflows = new Map<Guid, LastingInflow>();
  readonly #services = new Set<LastingInflow>();
  /** Inflows whose next change was refused here. */
  readonly #held = new Set<LastingInflow>();
  readonly #ready = new Queue<Gathered>();
  readonly #missedSince = new RecentMap<Guid, number>(MISSING_HOLDERS_REMEMBERED);
  readonly #standIns: StandIns;
  readonly #reactor: Reactor;
  readonly #timer: Timer;
  #gathering: Gathering | undefined;
  /** Until a service has given its history, live changes wait for it too. */
  #wasServed = false;

  constructor(
    readonly subscription: Subscription,
    private readonly topicName: string,
  ) {
    this.#reactor = subscription.context.reactor;
    this.#standIns = new StandIns(subscription.cache);
    this.#timer = new Timer(this.#reactor, this.advance);
  }

  /** Whether history that is known to exist has yet to reach the cache. */
  get isBusy(): boolean {
    return this.#gathering !== undefined || this.#ready.size > 0 || this.#awaitsOthersThan(undefined);
  }

  /** A writer that never answers has probably crashed, and then a service speaks for it. */
  excuses({ proxy, source, isService }: Inflow): boolean {
    return this.#wasServed && !isService && proxy.joinedAfter === undefined && this.#inflows.has(source.guid);
  }

  add(inflow: LastingInflow): void {
    this.#inflows.set(inflow.source.guid, inflow);
    this.#missedSince.delete(inflow.source.guid);
    if (inflow.isService) this.#services.add(inflow);
    else this.#standIns.handOver(inflow.source, this.#reactor.clock.now());
  }

  remove(inflow: LastingInflow): void {
    this.#inflows.delete(inflow.source.guid);
    this.#services.delete(inflow);
    this.#held.delete(inflow);
    this.#reactor.soon(this.advance);
  }

  sourceOf(writer: Guid, carrier: LastingInflow): Source {
    const own = this.#inflows.get(writer);
    return own && (own.isAlive || own === carrier) ? own.source : this.#standIns.for(writer, carrier.writer.handle);
  }

  admit(inflow: LastingInflow, change: ReceivedChange): boolean {
    // Coherent sets and ordered access go by each writer's own progress, which gathering would run ahead of.
    if (this.subscription.presentation && !inflow.isService) return inflow.pass(change);
    const origin = inflow.originOf(change);
    const isHistory = change.sn <= (inflow.proxy.joinedAfter ?? 0);
    if (inflow.isService) {
      const own = this.#inflows.get(origin.writer)?.proxy;
      if (own?.joinedAfter !== undefined && own.next <= origin.sn) return this.#hold(inflow);
      if (!this.seen.isNew(origin, change) || this.subscription.context.discovery.ignores(origin.writer)) return true;
      if (isHistory && this.seen.isOvertaken(origin, change, inflow.source.guid)) return true;
    }
    if (this.#ready.size > 0) return this.#hold(inflow);
    const mayWait = isHistory || inflow.isService || !this.#wasServed;
    const waits = this.#gathering || this.subscription.presentation || (mayWait && this.#awaitsOthersThan(inflow));
    if (!waits) return inflow.pass(change);
    this.#gathering ??= new Gathering();
    this.#gathering.add({ inflow, change, origin });
    return true;
  }

  onProgress(): void {
    this.#wasServed ||= this.#services.size > 0 && [...this.#services].some(({ proxy }) => proxy.hasHistory);
    if (this.#gathering || this.#held.size > 0) this.#reactor.soon(this.advance);
    else this.#releaseStandIns();
  }

  readonly advance = () => {
    const { owner, cache } = this.subscription;
    const gathering = this.#gathering;
    if (owner.isDeleted) return;
    if (gathering && gathering.bytes < cache.limits.bytes && this.#awaitsOthersThan(undefined)) {
      this.#timer.setNoLaterThan(this.#reactor.now + CHECK_PERIOD_MS);
    } else if (gathering) {
      this.#gathering = undefined;
      for (const gathered of gathering.inOrder()) this.#ready.push(gathered);
    }
    for (let next = this.#ready.first; next; next = this.#ready.first) {
      if (!next.inflow.deliver(next.change) || owner.isDeleted) return;
      this.#ready.shift();
    }
    this.#releaseStandIns();
    const held = [...this.#held];
    this.#held.clear();
    for (const inflow of held) inflow.proxy.resume();
    if (gathering || held.length > 0) owner.waiters.check();
  };

  #hold(inflow: LastingInflow): false {
    this.#held.add(inflow);
    return false;
  }

  /** Before any listener runs, so that a dead writer's samples come with their final instance state. */
  #releaseStandIns(): void {
    if (this.#ready.size > 0) return;
    this.#standIns.keepOnly((writer) =>
      [...this.#services].some(({ holders, proxy }) => holders.has(writer) || !proxy.hasHistory),
    );
  }

  #awaitsOthersThan(known: LastingInflow | undefined): boolean {
    const now = this.#reactor.clock.now();
    for (const inflow of this.#inflows.values()) {
      if (inflow !== known && this.#services.size > 0 && this.#isComing(inflow, now)) return true;
      for (const holder of inflow.holders) if (this.#isMissing(holder, now)) return true;
    }
    return false;
  }

  #isComing({ proxy, source, progressedAt }: LastingInflow, now: number): boolean {
    if (proxy.joinedAfter === undefined) return this.#isPatientWith(source.guid, now);
    const owedThrough = Math.max(proxy.joinedAfter, this.#gathering?.through(source.guid) ?? 0);
    return proxy.next <= owedThrough && now < progressedAt + STALL_MS;
  }

  /** Silence counts from when the holder was first missed. */
  #isPatientWith(holder: Guid, now: number): boolean {
    if (!this.#missedSince.has(holder)) this.#missedSince.set(holder, now);
    return now < (this.#missedSince.get(holder) ?? now) + SILENCE_MS;
  }

  #isMissing(holder: Guid, now: number): boolean {
    if (this.#inflows.has(holder) || !this.#isPatientWith(holder, now)) return false;
    const { discovery } = this.subscription.context;
    const isKnown = discovery.matcher.writersOn(this.topicName).some(({ data }) => data.guid === holder);
    return isKnown ? discovery.types.isWaiting : !discovery.ignores(holder);
  }
}
