import { isDeepStrictEqual } from "node:util";
import { BoundedMap, ignoreDeleted, type Timer } from "../dcps/extension.js";
import {
  ALIVE_INSTANCE_STATE,
  type DataReader,
  type DataWriter,
  DdsError,
  DURATION_INFINITE,
  NOT_ALIVE_DISPOSED_INSTANCE_STATE,
  RETCODE_PRECONDITION_NOT_MET,
} from "../index.js";
import { audienceHash, bySeniority, groupsOf, type Member, type Peer } from "./assignment.js";
import type { Delivery } from "./generated/delivery.js";
import { PRESENCE, type PresenceKey, ProtocolEndpoints } from "./protocol-endpoints.js";
import type { TopicContext } from "./topic-context.js";

/** A new peer cannot know how many others there are, so it listens until it has discovered no more for this long. */
const QUIET_MS = 200;
const MAX_QUIET_PERIODS = 10;
/** The longest wait for the other peers to respond. One that has died must not block the rest until its lease ends. */
export const RESPONSE_TIMEOUT_MS = 1000;
/**
 * A Presence is repeated, because a reader that dropped the writer when its lease ended is not sent the history again.
 */
const PRESENCE_PERIOD_MS = 1000;
/** A change of audiences is announced after this delay, so that consumers that start together share one Presence. */
const REPORT_DELAY_MS = 50;
const MAX_REPORTED_AUDIENCES = 128;
/**
 * A consumer's first Presence may have been written long before it arrives, so for this long later ones may correct its
 * start time. After that, a correction would only reflect the drift between two clocks.
 */
export const STALE_PRESENCE_MS = 2 * PRESENCE_PERIOD_MS;
const PEERS_REMEMBERED = 4096;

/** A producer gives its number of partitions. A consumer gives 0 partitions, and its membership. */
type Role = Pick<Delivery.Presence, "partitions" | "membership">;

export interface MembershipListener {
  /** A peer has joined, changed or gone. */
  onChange(): void;
  /** `reportedAudiences` has changed. */
  onReport?(): void;
  /** The GroupMembership was closed, or its participant was. */
  onEnd(): void;
}

/**
 * Announces one producer or consumer to the others on its topic, and keeps the table of them.
 *
 * Each peer is an instance of the TRANSIENT_LOCAL presence topic. It has gone when that instance is no longer alive:
 * DISPOSED if the peer closed, and NO_WRITERS if its lease ended. There is no leader. A peer takes a rank above all
 * that it finds on joining, and where two disagree, the junior one gives way.
 */
export class GroupMembership {
  self: Peer;
  /** The members of each group, including this peer if it is a consumer. */
  groups = new Map<string, Member[]>();
  /** The hashes of the audiences in `groups` that have a running member. */
  audiences: number[] = [];
  readonly #others = new Map<string, Peer>();
  /** The audiences that each other peer has reported. */
  readonly #reports = new Map<string, Uint32Array>();
  readonly #starts = new BoundedMap<string, { readonly heardAt: number; startedAt: number }>(PEERS_REMEMBERED);
  readonly #closedPeers = new BoundedMap<string, true>(PEERS_REMEMBERED);
  readonly #endpoints: ProtocolEndpoints;
  readonly #reader: DataReader<Delivery.Presence, PresenceKey>;
  readonly #writer: DataWriter<Delivery.Presence, PresenceKey>;
  readonly #presenceTimer: Timer;
  #listener: MembershipListener | undefined;
  #startedAt: number | undefined;

  constructor(
    private readonly context: TopicContext,
    role: Role,
  ) {
    const { participant, services, topicName, typeName } = context;
    const { max_sample_bytes } = services.limits;
    this.self = { id: services.newId(), rank: 0, type_name: typeName, max_sample_bytes, ...role };
    this.#endpoints = new ProtocolEndpoints(participant, topicName);
    this.#reader = this.#endpoints.reader(PRESENCE, topicName);
    this.#writer = this.#endpoints.writer(PRESENCE, topicName);
    this.#presenceTimer = services.createTimer(() => this.#announce());
    this.#readPresences().catch(services.reportError);
  }

  /** The ids of the other producers. */
  get producers(): string[] {
    return [...this.#others.values()].filter(({ partitions }) => partitions > 0).map(({ id }) => id);
  }

  get nextRank(): number {
    return 1 + Math.max(this.self.rank, ...Array.from(this.#others.values(), ({ rank }) => rank));
  }

  /** The hashes of the audiences that the other peers report. */
  get reportedAudiences(): number[] {
    return [...this.#reports.values()].flatMap((hashes) => [...hashes]);
  }

  /**
   * The latest time, on the local clock, at which that consumer can have become ready for messages. Undefined while it
   * joins.
   */
  startOf(id: string): number | undefined {
    return this.#starts.get(id)?.startedAt;
  }

  /** Whether a peer that has gone was closed, rather than lost. */
  hasClosed(id: string): boolean {
    return this.#closedPeers.has(id);
  }

  /** Tells the others that this consumer is ready for messages. */
  markRunning(): void {
    this.#startedAt = this.context.services.clock.now();
    this.update({});
  }

  /** Resolves once this peer and those already running know each other. Rejects if it disagrees with one of them. */
  async join(listener: MembershipListener): Promise<void> {
    await this.#findOthers();
    this.self = { ...this.self, rank: this.nextRank };
    this.#checkAgreement();
    this.#listener = listener;
    this.update({});
    // Two peers that join at once learn of each other only through this exchange, so the check is repeated after it.
    await this.confirm();
    this.#checkAgreement();
  }

  update(change: Partial<Peer>): void {
    this.self = { ...this.self, ...change };
    this.#announce();
    this.#onChange();
  }

  /**
   * Resolves once the others have acknowledged the latest update, and all that they sent before that has been
   * processed.
   */
  async confirm(): Promise<void> {
    await this.#awaitResponse((signal) => this.#writer.wait_for_acknowledgments(DURATION_INFINITE, signal));
    await this.context.services.clock.nextTurn();
  }

  /** The reason why this peer cannot work with a senior one, if there is one. */
  disagreement(): DdsError | undefined {
    const seniors = [...this.#others.values()].filter((other) => bySeniority(other, this.self) < 0);
    const cause = seniors.map((senior) => differenceBetween(this.self, senior)).find(Boolean);
    if (!cause) return undefined;
    return new DdsError(
      RETCODE_PRECONDITION_NOT_MET,
      `On the topic ${JSON.stringify(this.context.topicName)}, ${cause}`,
    );
  }

  close(): void {
    this.#presenceTimer.cancel();
    this.#endpoints.delete();
  }

  async #findOthers(): Promise<void> {
    const { participant, services } = this.context;
    const countFound = () =>
      participant.get_discovered_participants().length + this.#reader.get_matched_publications().length;
    for (let period = 0, before = -1; period < MAX_QUIET_PERIODS && countFound() > before; period++) {
      before = countFound();
      await services.sleep(QUIET_MS);
    }
    await this.#awaitResponse((signal) => participant.wait_for_discovery(DURATION_INFINITE, signal));
    await this.#awaitResponse((signal) => this.#reader.wait_for_historical_data(DURATION_INFINITE, signal));
    await services.clock.nextTurn();
  }

  #awaitResponse(wait: (signal: AbortSignal) => Promise<void>): Promise<boolean> {
    return this.context.services.within(RESPONSE_TIMEOUT_MS, wait);
  }

  async #readPresences(): Promise<void> {
    for await (const { data, key, info } of this.#reader) {
      const { id } = data ?? key;
      if (id === this.self.id) continue;
      if (info.instance_state === NOT_ALIVE_DISPOSED_INSTANCE_STATE) this.#closedPeers.set(id, true);
      if (data && info.instance_state === ALIVE_INSTANCE_STATE) this.#onPresence(data);
      else this.#onGone(id);
    }
    this.#presenceTimer.cancel();
    this.#listener?.onEnd();
  }

  #onPresence({ running_ms, audiences, ...peer }: Delivery.Presence): void {
    const { id } = peer;
    const isNewStart = running_ms !== undefined && this.#noteStart(id, running_ms);
    const isNewReport = !isDeepStrictEqual(audiences, this.#reports.get(id));
    const isChanged = !isDeepStrictEqual(peer, this.#others.get(id));
    this.#others.set(id, peer);
    this.#reports.set(id, audiences);
    if (isChanged || isNewStart) this.#onChange();
    else if (isNewReport) this.#listener?.onReport?.();
  }

  #onGone(id: string): void {
    this.#reports.delete(id);
    if (this.#others.delete(id)) this.#onChange();
  }

  /** Gives true if the consumer turns out to have started earlier than was known. */
  #noteStart(id: string, runningMs: number): boolean {
    const now = this.context.services.clock.now();
    const start = this.#starts.get(id) ?? { heardAt: now, startedAt: Infinity };
    this.#starts.set(id, start);
    if (now - start.heardAt > STALE_PRESENCE_MS || !(now - runningMs < start.startedAt)) return false;
    start.startedAt = now - runningMs;
    return true;
  }

  #onChange(): void {
    const before = this.audiences;
    this.groups = groupsOf([this.self, ...this.#others.values()], this.self.type_name);
    const isRunning = ({ id }: Member) => (id === this.self.id ? this.#startedAt : this.startOf(id)) !== undefined;
    const hashOf = ({ id, membership: { group, mode } }: Member) => audienceHash(group, mode === "broadcast" ? id : "");
    this.audiences = [...new Set([...this.groups.values()].flat().filter(isRunning).map(hashOf))];
    if (this.#presenceTimer.isSet && !isDeepStrictEqual(this.audiences, before)) {
      this.#presenceTimer.setNoLaterThan(this.context.services.clock.now() + REPORT_DELAY_MS);
    }
    this.#listener?.onChange();
  }

  #announce(): void {
    const now = this.context.services.clock.now();
    const audiences = this.audiences.slice(0, MAX_REPORTED_AUDIENCES);
    const running = this.#startedAt !== undefined && { running_ms: now - this.#startedAt };
    this.#presenceTimer.set(now + PRESENCE_PERIOD_MS);
    this.#writer.write({ ...this.self, ...running, audiences }).catch(ignoreDeleted);
  }

  #checkAgreement(): void {
    const error = this.disagreement();
    if (error) throw error;
  }
}

function differenceBetween(own: Peer, other: Peer): string | undefined {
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
