import { Schedule } from "../../base/timers.js";
import { isOrdered, type Member, shareOf } from "../assignment.js";
import type { Host } from "../host.js";
import type { ProducerSettings } from "../options.js";
import type { DeadLetters } from "./dead-letters.js";
import type { Ledger, Message } from "./ledger.js";
import { type Line, OrderedLine, SharedLine, type Taker } from "./lines.js";
import { type Entry, Supply, type SupplyListener } from "./supply.js";

const LONGEST_RETRY_DELAY_MS = 30_000;

/** Whose messages a backlog holds: a group's, or those of one member of a `broadcast` group. */
export interface Audience {
  /** Names the backlog in the journal. */
  readonly id: number;
  readonly group: string;
  readonly member?: string;
}

/** What a producer's backlogs share. */
export interface Depot {
  readonly host: Host;
  readonly producer: string;
  readonly settings: ProducerSettings;
  readonly ledger: Ledger;
  readonly deadLetters: DeadLetters;
  /** Has `deal` called soon, on every backlog. */
  onChange(): void;
}

interface Retry {
  readonly entry: Entry;
  readonly failedAt: string;
}

/** What one audience has yet to acknowledge, and the sessions with its consumers. */
export class Backlog {
  /** Oldest first, wherever they are: in the line, at a consumer, or waiting for a retry. */
  readonly entries = new Set<Entry>();
  members: readonly Member[] = [];
  readonly #supplies = new Map<string, Supply>();
  #takers: Taker[] = [];
  #mode = "shared";
  #line: Line = new SharedLine();
  #retries: Schedule<Retry>;

  constructor(
    readonly audience: Audience,
    private readonly depot: Depot,
  ) {
    this.#retries = this.#newRetries();
  }

  /** Whether every member has answered. */
  get isConnected(): boolean {
    return [...this.#supplies.values()].every(({ credit }) => credit > 0);
  }

  add(message: Message): void {
    const entry = { message, attempts: 0, failures: 0 };
    message.owed++;
    this.entries.add(entry);
    this.#line.add(entry);
  }

  setMembers(members: readonly Member[]): void {
    const mode = members[0]?.membership.mode ?? this.#mode;
    for (const supply of this.#supplies.values()) {
      if (mode !== this.#mode || !members.some(({ id }) => id === supply.consumer)) this.#endSession(supply);
    }
    if (mode !== this.#mode) this.#startOver(mode);
    this.members = members;
    this.#connect();
  }

  deal(): void {
    if (this.entries.size === 0) return;
    this.#line.deal(this.#takers, this.members);
    for (const { supply } of this.#takers) supply.send();
  }

  close(): void {
    for (const supply of this.#supplies.values()) supply.close();
    this.#supplies.clear();
    this.#takers = [];
    this.#retries.close();
  }

  #connect(): void {
    const { host, producer } = this.depot;
    this.#takers = [];
    for (const { id, membership } of this.members) {
      if (membership.leaving) continue;
      const supply = this.#supplies.get(id) ?? new Supply(host, producer, id, this.#listener);
      const share = shareOf(id, this.members);
      this.#supplies.set(id, supply);
      if (share.count > 0) this.#takers.push({ supply, share, claim: membership.claim });
    }
    this.depot.onChange();
  }

  /** Only the oldest message is blamed for a lost consumer, so that one which kills them all takes no others with it. */
  #endSession(supply: Supply): void {
    supply.readReceipts();
    supply.close();
    this.#supplies.delete(supply.consumer);
    const hasLeft = this.members.some(({ id, membership }) => id === supply.consumer && membership.leaving);
    for (const [index, entry] of [...supply.out.values()].entries()) {
      if (!hasLeft && index === 0) {
        this.#fail(entry, "The consumer was lost while it had this message.", supply.consumer);
      } else {
        if (!hasLeft) entry.attempts++;
        this.#line.putBack(entry);
      }
    }
  }

  #startOver(mode: string): void {
    this.#mode = mode;
    this.#retries.close();
    this.#retries = this.#newRetries();
    this.#line = isOrdered(mode) ? new OrderedLine(mode) : new SharedLine();
    for (const entry of this.entries) this.#line.add(entry);
  }

  #newRetries(): Schedule<Retry> {
    return new Schedule(this.depot.host.reactor, ({ entry, failedAt }) => {
      this.#line.putBack(entry, failedAt);
      this.depot.onChange();
    });
  }

  #finish(entry: Entry): void {
    this.entries.delete(entry);
    this.#line.finish(entry);
    this.depot.ledger.release(entry.message, this.audience.id);
  }

  #fail(entry: Entry, error: string, failedAt: string): void {
    const { host, settings, deadLetters } = this.depot;
    const attempts = ++entry.attempts;
    if (++entry.failures < settings.maxAttempts) {
      const { retryDelayMs } = settings;
      const delay = Math.min(retryDelayMs * 2 ** (entry.failures - 1), Math.max(retryDelayMs, LONGEST_RETRY_DELAY_MS));
      this.#retries.add({ entry, failedAt }, host.reactor.clock.now() + delay);
      return;
    }
    const { partition, offset, payload } = entry.message;
    deadLetters.add({ group: this.audience.group, partition, offset, attempts, error, payload });
    this.#finish(entry);
  }

  readonly #listener: SupplyListener = {
    onHandled: (entry) => this.#finish(entry),
    onFailed: (entry, reason, consumer) => this.#fail(entry, reason, consumer),
    onReturned: (entry) => this.#line.putBack(entry),
    onChange: () => this.depot.onChange(),
    onLost: (supply) => {
      this.#endSession(supply);
      this.#connect();
    },
  };
}
