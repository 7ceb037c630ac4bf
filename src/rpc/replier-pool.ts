import type { Timer } from "../dcps/extension.js";
import type { Call } from "./call.js";
import type { Channel } from "./channel.js";
import type { Peer } from "./peers.js";

/**
 * A volatile writer sends a reader only what it writes after matching it, and its first HEARTBEAT shows that it has. The
 * standard does not oblige it to send one before it has data, so after this time another vendor's is assumed to have.
 */
const HEARTBEAT_WAIT_MS = 1000;

/** The repliers that a requester can send to, and the calls that each has yet to answer. */
export class ReplierPool {
  /** By sequence number. A replier is here from its first call until it is gone. */
  readonly #sent = new Map<Peer, Map<number, Call>>();
  readonly #closing = new WeakSet<Peer>();
  readonly #timer: Timer;
  #ready: Peer[] = [];
  #turn = 0;

  constructor(
    private readonly channel: Channel,
    private readonly capacityOf: (replier: Peer) => number,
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

  /** Of those that have room, the one with the fewest calls. So one that is slow or dead is sent few. */
  choose(instance: string | undefined): Peer | undefined {
    const ready = this.#ready;
    let [best, fewest]: [Peer | undefined, number] = [undefined, Infinity];
    this.#turn = (this.#turn + 1) % (ready.length || 1);
    for (let index = 0; index < ready.length; index++) {
      const replier = ready[(this.#turn + index) % ready.length] as Peer;
      const count = this.#sent.get(replier)?.size ?? 0;
      if (count < fewest && serves(replier, instance) && count < this.capacityOf(replier))
        [best, fewest] = [replier, count];
    }
    return best;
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
}

function serves({ instanceName }: Peer, instance: string | undefined): boolean {
  return instance === undefined || instance === instanceName;
}
