import { isDeepStrictEqual } from "node:util";
import { inTime } from "../base/in-time.js";
import { Timer } from "../base/timers.js";
import {
  ALIVE_INSTANCE_STATE,
  type DataReader,
  type DataWriter,
  DdsError,
  RETCODE_PRECONDITION_NOT_MET,
  seconds,
} from "../index.js";
import { bySeniority, groupsOf, type Member } from "./assignment.js";
import { Endpoints, PRESENCE, type PresenceKey } from "./endpoints.js";
import type { Delivery } from "./generated/delivery.js";
import { type Host, ignoreDeleted } from "./host.js";

/** Nothing says how many peers there are, so a newcomer listens until it has found no more for this long. */
const QUIET_MS = 200;
const MAX_QUIET_PERIODS = 10;
/** A peer that has died must not hold everyone up until its lease ends. */
export const ANSWER_TIME = seconds(1);
/** A reader that gave us up for lost is not sent again what it already had. */
const REPEAT_MS = 1000;

export type Terms = Pick<Delivery.Presence, "partitions" | "membership">;

export interface RosterListener {
  onChange(): void;
  /** The roster was closed, or its participant was. */
  onEnd(): void;
}

/** Tells a topic's producers and consumers of this one, and keeps the table of them. */
export class Roster {
  self: Delivery.Presence;
  /** The members of each group, ourselves included. */
  groups = new Map<string, Member[]>();
  readonly #others = new Map<string, Delivery.Presence>();
  readonly #endpoints: Endpoints;
  readonly #reader: DataReader<Delivery.Presence, PresenceKey>;
  readonly #writer: DataWriter<Delivery.Presence, PresenceKey>;
  readonly #repeat: Timer;
  #listener: RosterListener | undefined;

  constructor(
    private readonly host: Host,
    terms: Terms,
  ) {
    this.self = { id: host.newId(), rank: 0, type_name: host.typeName, ...terms };
    this.#endpoints = new Endpoints(host.participant);
    this.#reader = this.#endpoints.reader(PRESENCE, host.topicName);
    this.#writer = this.#endpoints.writer(PRESENCE, host.topicName);
    this.#repeat = new Timer(host.reactor, () => this.#announce());
    this.#follow().catch(host.reportError);
  }

  get producerCount(): number {
    return [...this.#others.values()].filter(({ partitions }) => partitions > 0).length;
  }

  get nextRank(): number {
    return 1 + Math.max(this.self.rank, ...Array.from(this.#others.values(), ({ rank }) => rank));
  }

  /** Resolves once we and those who are already running know each other. Rejects if we disagree with one. */
  async join(listener: RosterListener): Promise<void> {
    await this.#findOthers();
    this.self = { ...this.self, rank: this.nextRank };
    this.#checkAgreement();
    this.#listener = listener;
    this.update({});
    // Of two that join at once, the junior now knows the senior.
    await this.confirm();
    this.#checkAgreement();
  }

  update(change: Partial<Delivery.Presence>): void {
    this.self = { ...this.self, ...change };
    this.#announce();
    this.#onChange();
  }

  /** Resolves once the others have our latest update, and we have all that they sent before that. */
  async confirm(): Promise<void> {
    await inTime(this.#writer.wait_for_acknowledgments(ANSWER_TIME));
    await this.host.reactor.clock.nextTurn();
  }

  /** Why we cannot work with someone who was here before us, if that is so. */
  disagreement(): DdsError | undefined {
    const seniors = [...this.#others.values()].filter((other) => bySeniority(other, this.self) < 0);
    const cause = seniors.map((senior) => differenceBetween(this.self, senior)).find(Boolean);
    if (!cause) return undefined;
    return new DdsError(RETCODE_PRECONDITION_NOT_MET, `On the topic ${JSON.stringify(this.host.topicName)}, ${cause}`);
  }

  close(): void {
    this.#repeat.cancel();
    this.#endpoints.delete();
  }

  async #findOthers(): Promise<void> {
    const { participant, reactor } = this.host;
    const countFound = () =>
      participant.get_discovered_participants().length + this.#reader.get_matched_publications().length;
    for (let period = 0, before = -1; period < MAX_QUIET_PERIODS && countFound() > before; period++) {
      before = countFound();
      await new Promise<void>((resolve) => reactor.clock.setAlarm(reactor.clock.now() + QUIET_MS, resolve, true));
    }
    await inTime(participant.wait_for_discovery(ANSWER_TIME));
    await inTime(this.#reader.wait_for_historical_data(ANSWER_TIME));
    await reactor.clock.nextTurn();
  }

  async #follow(): Promise<void> {
    for await (const { data, key, info } of this.#reader) {
      const { id } = data ?? key;
      const presence = info.instance_state === ALIVE_INSTANCE_STATE ? data : undefined;
      if (id === this.self.id || isDeepStrictEqual(presence, this.#others.get(id))) continue;
      if (presence) this.#others.set(id, presence);
      else this.#others.delete(id);
      this.#onChange();
    }
    this.#repeat.cancel();
    this.#listener?.onEnd();
  }

  #onChange(): void {
    this.groups = groupsOf([this.self, ...this.#others.values()], this.self.type_name);
    this.#listener?.onChange();
  }

  #announce(): void {
    this.#repeat.set(this.host.reactor.clock.now() + REPEAT_MS);
    this.#writer.write(this.self).catch(ignoreDeleted);
  }

  #checkAgreement(): void {
    const error = this.disagreement();
    if (error) throw error;
  }
}

function differenceBetween(own: Delivery.Presence, other: Delivery.Presence): string | undefined {
  const quote = JSON.stringify;
  if (own.type_name !== other.type_name) {
    return `others use the type ${quote(other.type_name)}, not ${quote(own.type_name)}. Use that type, or another topic.`;
  }
  if (own.partitions > 0 && other.partitions > 0 && own.partitions !== other.partitions) {
    return `another producer has ${other.partitions} partitions, and this one ${own.partitions}. Give all the same number.`;
  }
  const [ours, theirs] = [own.membership, other.membership];
  if (!ours || ours.group !== theirs?.group || ours.mode === theirs.mode) return undefined;
  return `the group ${quote(ours.group)} has the mode ${quote(theirs.mode)}, not ${quote(ours.mode)}. Use that mode, or another group.`;
}
