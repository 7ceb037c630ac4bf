import type { Timer } from "../dcps/extension.js";
import type { Call } from "./call.js";
import type { Channel } from "./channel.js";
import type { Peer } from "./peers.js";

/**
 * A volatile writer sends a reader only what it writes after matching it, and its first HEARTBEAT shows that it has. The
 * standard does not oblige it to send one before it has data, so after this time another vendor's is assumed to have.
 */
const HEARTBEAT_WAIT_MS = 1000;
/** A replier that is alive, and has let a call time out, may be stuck. It is tried again after this time. */
const AVOID_MS = 10_000;

export interface PoolSettings {
  capacityOf(replier: Peer): number;
  /** Whether the service is meant to have one replier. */
  readonly expectsOne: boolean;
}

/** The repliers that a requester can send to, and the calls that each has yet to answer. */
export class ReplierPool {
  /** By sequence number. A replier is here from its first call until it is gone. */
  readonly #sent = new Map<Peer, Map<number, Call>>();
  readonly #closing = new WeakSet<Peer>();
  /** The last call that has timed out at each replier that is avoided. */
  readonly #timeouts = new Map<Peer, { readonly sn: number; readonly avoidUntil: number }>();
  readonly #timer: Timer;
  /** Oldest first. */
  #ready: Peer[] = [];
  #turn = 0;

  constructor(
    private readonly channel: Channel,
    private readonly settings: PoolSettings,
    onTimer: () => void,
  ) {
    this.#timer = channel.services.createTimer(onTimer);
  }

  has(instance: string | undefined): boolean {
    return this.#ready.some((replier) => serves(replier, instance));
  }

  get instanceNames(): string[] {
    return [...new Set(this.#ready.flatMap(({ instanceName }) => instanceName ?? []))].sort();
  }

  /** Undefined if the replier that should have the call has no room for it, or if there is none. */
  choose(instance: string | undefined): Peer | undefined {
    const serving = instance === undefined ? this.#ready : this.#ready.filter((replier) => serves(replier, instance));
    const responsive = this.#timeouts.size > 0 ? serving.filter((replier) => !this.#isAvoided(replier)) : serving;
    const candidates = responsive.length > 0 ? responsive : serving;
    // Where there should be only one, an older one has most likely died, and its lease has yet to end.
    const chosen = instance !== undefined || this.settings.expectsOne ? candidates.at(-1) : this.#leastBusy(candidates);
    return chosen && this.#countOf(chosen) < this.settings.capacityOf(chosen) ? chosen : undefined;
  }

  /** Others are then preferred: until it answers any call, or else for a while and until it has acknowledged this one. */
  onTimeout(replier: Peer, { sn }: Call): void {
    this.#timeouts.set(replier, { sn, avoidUntil: this.channel.services.clock.now() + AVOID_MS });
  }

  onHeard(replier: Peer): void {
    if (this.#timeouts.size > 0) this.#timeouts.delete(replier);
  }

  add(replier: Peer, call: Call): void {
    this.#sent.set(replier, (this.#sent.get(replier) ?? new Map<number, Call>()).set(call.sn, call));
  }

  remove(replier: Peer, call: Call): void {
    this.#sent.get(replier)?.delete(call.sn);
  }

  callOf(replier: Peer, sn: number): Call | undefined {
    return this.#sent.get(replier)?.get(sn);
  }

  callsOf(replier: Peer): Call[] {
    return [...(this.#sent.get(replier)?.values() ?? [])];
  }

  get calls(): Call[] {
    return [...this.#sent.keys()].flatMap((replier) => this.callsOf(replier));
  }

  onClosing(replier: Peer): void {
    this.#closing.add(replier);
    this.update();
  }

  onGone(replier: Peer): void {
    this.#sent.delete(replier);
    this.#timeouts.delete(replier);
    this.update();
  }

  /** A replier is ready once both its reader and its writer have matched ours. */
  update(): void {
    const now = this.channel.services.clock.now();
    this.#ready = [...this.channel.peers.all].filter((replier) => {
      const { readers, writers, product, since } = replier;
      if (readers.length === 0 || writers.length === 0 || this.#closing.has(replier)) return false;
      if (!readers.every(({ hasAnswered }) => hasAnswered)) return false;
      if (writers.every(({ hasAnswered }) => hasAnswered)) return true;
      if (product === "dcps") return false;
      if (now < since + HEARTBEAT_WAIT_MS) this.#timer.setNoLaterThan(since + HEARTBEAT_WAIT_MS);
      return now >= since + HEARTBEAT_WAIT_MS;
    });
  }

  close(): void {
    this.#timer.cancel();
    this.#ready = [];
  }

  /** So a replier that is slow or dead is sent few calls. Those that are equally busy take turns. */
  #leastBusy(repliers: readonly Peer[]): Peer | undefined {
    this.#turn = (this.#turn + 1) % (repliers.length || 1);
    let best = repliers[this.#turn];
    for (const replier of repliers) if (best && this.#countOf(replier) < this.#countOf(best)) best = replier;
    return best;
  }

  #countOf(replier: Peer): number {
    return this.#sent.get(replier)?.size ?? 0;
  }

  #isAvoided(replier: Peer): boolean {
    const { channel } = this;
    const timeout = this.#timeouts.get(replier);
    if (!timeout) return false;
    if (channel.services.clock.now() < timeout.avoidUntil || !channel.hasAcknowledged(replier, timeout.sn)) return true;
    this.#timeouts.delete(replier);
    return false;
  }
}

function serves({ instanceName }: Peer, instance: string | undefined): boolean {
  return instance === undefined || instance === instanceName;
}
