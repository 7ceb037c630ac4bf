import { Timer } from "../../base/timers.js";
import { checkArgument } from "../../dcps/infrastructure/arguments.js";
import type { Member } from "../assignment.js";
import { type Audience, Backlog, type Depot } from "./backlog.js";
import type { Journal } from "./journal.js";

/** How long after a restart the `broadcast` consumers of the earlier run have to show themselves. */
const GRACE_MS = 10_000;

/** The groups that a producer knows. A group outlasts its members; a `broadcast` consumer's backlog goes with it. */
export class Groups {
  readonly backlogs = new Set<Backlog>();
  /** Members of groups that were removed. Only a new member makes such a group known again. */
  readonly #dismissed = new Set<string>();
  readonly #grace: Timer;
  #membership: ReadonlyMap<string, readonly Member[]> = new Map();
  #lastId: number;

  constructor(
    private readonly depot: Depot,
    private readonly journal: Journal | undefined,
  ) {
    const { reactor } = depot.host;
    this.#lastId = journal?.contents.state.lastAudienceId ?? 0;
    for (const audience of journal?.contents.audiences.splice(0) ?? []) this.#open(audience);
    this.#grace = new Timer(reactor, () => this.update(this.#membership));
    if (this.backlogs.size > 0) this.#grace.set(reactor.clock.now() + GRACE_MS);
    for (const group of depot.settings.groups) this.#ensure(group);
  }

  /** For a `broadcast` group, that of its slowest member. */
  get lag(): Record<string, number> {
    const lag = new Map<string, number>();
    for (const { audience, entries } of this.backlogs) {
      lag.set(audience.group, Math.max(lag.get(audience.group) ?? 0, entries.size));
    }
    return Object.fromEntries(lag);
  }

  update(membership: ReadonlyMap<string, readonly Member[]>): void {
    this.#membership = membership;
    const served = new Map<Backlog, readonly Member[]>();
    for (const [group, members] of membership) {
      if (members.every(({ id }) => this.#dismissed.has(id))) continue;
      if (members[0]?.membership.mode !== "broadcast") served.set(this.#ensure(group), members);
      else for (const member of members) served.set(this.#ensure(group, member.id), [member]);
    }
    for (const backlog of this.backlogs) {
      const hadMembers = backlog.members.length > 0;
      backlog.setMembers(served.get(backlog) ?? []);
      if (served.has(backlog)) continue;
      const { group, member } = backlog.audience;
      const isOver = member === undefined ? this.#isBroadcasting(group) : hadMembers || !this.#grace.isSet;
      // With no one left, the messages wait for whoever comes next.
      if (isOver) this.#drop(backlog, this.backlogs.size > 1);
    }
  }

  remove(group: string): void {
    const backlogs = [...this.backlogs].filter(({ audience }) => audience.group === group);
    const known = Object.keys(this.lag).map((name) => JSON.stringify(name));
    checkArgument(
      backlogs.length > 0,
      "The group",
      group,
      `one that the producer knows: ${known.join(", ") || "none"}`,
    );
    for (const { id } of this.#membership.get(group) ?? []) this.#dismissed.add(id);
    for (const backlog of backlogs) this.#drop(backlog, true);
  }

  close(): void {
    this.#grace.cancel();
    for (const backlog of this.backlogs) backlog.close();
  }

  /** A member with a claim has joined for good, so what was held for the group is now in that member's backlog. */
  #isBroadcasting(group: string): boolean {
    const members = this.#membership.get(group) ?? [];
    return members.some(({ membership }) => membership.mode === "broadcast" && membership.claim.count > 0);
  }

  #ensure(group: string, member?: string): Backlog {
    const known = [...this.backlogs].find(({ audience }) => audience.group === group && audience.member === member);
    if (known) return known;
    const audience = { id: ++this.#lastId, group, ...(member && { member }) };
    this.journal?.addAudience(audience);
    return this.#open(audience);
  }

  #open(audience: Audience): Backlog {
    const backlog = new Backlog(audience, this.depot);
    for (const message of this.depot.ledger.held.values()) {
      if (!this.journal?.isDone(message, audience.id)) backlog.add(message);
    }
    this.backlogs.add(backlog);
    return backlog;
  }

  #drop(backlog: Backlog, releasesMessages: boolean): void {
    backlog.close();
    this.backlogs.delete(backlog);
    this.journal?.removeAudience(backlog.audience);
    for (const { message } of backlog.entries) {
      if (releasesMessages) this.depot.ledger.release(message, backlog.audience.id);
      else message.owed--;
    }
    this.depot.onChange();
  }
}
