// The two ways in which a group's messages wait, and are dealt to its consumers.
import { Queue } from "../../base/queue.js";
import { covers, isClaimedByOther, laneOf, type Member } from "../assignment.js";
import type { Delivery } from "../generated/delivery.js";
import type { Entry, Supply } from "./supply.js";

/** A member that has a share of the work, and our session with it. */
export interface Taker {
  readonly supply: Supply;
  readonly share: Delivery.Share;
  readonly claim: Delivery.Share;
}

export interface Line {
  add(entry: Entry): void;
  /** An entry that was dealt is done with. */
  finish(entry: Entry): void;
  /** An entry that was dealt must be dealt again. */
  putBack(entry: Entry, failedAt?: string): void;
  deal(takers: readonly Taker[], members: readonly Member[]): void;
}

/** Entries in the order of their sending, those that came back included. */
class Lane {
  /** How many are at a consumer, or waiting for their retry. */
  away = 0;
  readonly #fresh = new Queue<Entry>();
  /** Oldest last, once sorted. */
  readonly #returned: Entry[] = [];
  #isSorted = true;

  get size(): number {
    return this.#fresh.size + this.#returned.length;
  }

  get first(): Entry | undefined {
    if (!this.#isSorted) this.#returned.sort((a, b) => b.message.number - a.message.number);
    this.#isSorted = true;
    return this.#returned.at(-1) ?? this.#fresh.first;
  }

  add(entry: Entry): void {
    this.#fresh.push(entry);
  }

  putBack(entry: Entry): void {
    this.#returned.push(entry);
    this.#isSorted = false;
  }

  /** Packs up to `max` entries into the supply's next parcel, and gives their number. */
  packInto(supply: Supply, max: number): number {
    if (this.first && !supply.fits(this.first)) supply.send();
    let count = 0;
    for (let entry = this.first; entry && count < max && supply.hasRoom && supply.fits(entry); entry = this.first) {
      supply.pack(entry);
      count++;
      if (!this.#returned.pop()) this.#fresh.shift();
    }
    return count;
  }
}

/** Any consumer with room may have any message. */
export class SharedLine implements Line {
  readonly #lane = new Lane();
  /** By the consumer at which they failed. It may be the consumer that is at fault, so another gets them. */
  readonly #retries = new Map<string, Lane>();
  #turn = 0;

  add(entry: Entry): void {
    this.#lane.add(entry);
  }

  finish(): void {}

  putBack(entry: Entry, failedAt?: string): void {
    const lane = failedAt === undefined ? this.#lane : (this.#retries.get(failedAt) ?? new Lane());
    if (failedAt !== undefined) this.#retries.set(failedAt, lane);
    lane.putBack(entry);
  }

  deal(takers: readonly Taker[]): void {
    const supplies = takers.filter(({ claim }) => claim.count > 0).map(({ supply }) => supply);
    for (const [failedAt, lane] of this.#retries) {
      const others = supplies.filter(({ consumer }) => consumer !== failedAt);
      this.#spread(lane, others.length > 0 ? others : supplies);
      if (lane.size === 0) this.#retries.delete(failedAt);
    }
    this.#spread(this.#lane, supplies);
  }

  /** In equal parts, to the least busy first, and in turn among equals. */
  #spread(lane: Lane, supplies: readonly Supply[]): void {
    while (lane.size > 0) {
      const ready = supplies.filter(({ hasRoom }) => hasRoom);
      if (ready.length === 0) return;
      ready.push(...ready.splice(0, this.#turn++ % ready.length));
      const part = Math.ceil(lane.size / ready.length);
      for (const supply of ready.sort((a, b) => a.out.size - b.out.size)) lane.packInto(supply, part);
    }
  }
}

/**
 * Each lane goes to its owner, one parcel at a time. With nothing behind a parcel on its way,
 * a failure or a change of owner cannot let a later message overtake an earlier one.
 */
export class OrderedLine implements Line {
  readonly #lanes: Lane[] = [];
  /** The lanes that have entries and none away, longest waiting first. */
  readonly #ready = new Map<number, Lane>();

  constructor(private readonly mode: string) {}

  add(entry: Entry): void {
    this.#change(entry, 0, (lane) => lane.add(entry));
  }

  finish(entry: Entry): void {
    this.#change(entry, -1);
  }

  putBack(entry: Entry): void {
    this.#change(entry, -1, (lane) => lane.putBack(entry));
  }

  deal(takers: readonly Taker[], members: readonly Member[]): void {
    for (const { supply, share, claim } of takers) {
      if (!supply.hasRoom) continue;
      const owned = [...this.#ready].filter(
        ([number]) =>
          covers(share, number) && covers(claim, number) && !isClaimedByOther(supply.consumer, members, number),
      );
      // Rounded down, so that slow handlers get one message from each of as many lanes as they can run.
      const part = Math.max(Math.floor((supply.credit - supply.out.size) / owned.length), 1);
      for (const [number, lane] of owned) {
        // A message that may have killed a consumer goes alone, so that the blame for the next death is clear.
        lane.away = lane.packInto(supply, lane.first?.attempts ? 1 : part);
        if (lane.away > 0) this.#ready.delete(number);
      }
    }
  }

  #change({ message }: Entry, away: number, edit?: (lane: Lane) => void): void {
    const number = laneOf(this.mode, message.partition);
    const lane = this.#lanes[number] ?? new Lane();
    this.#lanes[number] = lane;
    lane.away += away;
    edit?.(lane);
    if (lane.away === 0 && lane.size > 0) this.#ready.set(number, lane);
  }
}
