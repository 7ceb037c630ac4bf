// Only the two sides of a match can tell that one of them has never answered the other. So a participant lists such
// matches in its SPDP announcement, where `dcps why` finds them.
import { Timer } from "../../base/timers.js";
import { entityIdOf, type Guid, guidOf } from "../../rtps/messages/guid.js";
import type { RtpsParticipant } from "../../rtps/participant.js";
import type { Endpoint } from "../endpoint.js";
import type { ParticipantProxy } from "../spdp/participant-proxy.js";

/** A list of `entity:guid`, separated by commas: our endpoint's entity id, and the other side's GUID. */
export const UNACKNOWLEDGED = "dcps.unacknowledged";
/** A match is listed once it has gone unacknowledged for this long. */
const PATIENCE_MS = 1000;
/**
 * While other matches are being acknowledged late, the domain is only busy, and announcements would slow it further. A
 * match is then listed after this long.
 */
const BUSY_PATIENCE_MS = 30_000;
const CHECK_PERIOD_MS = 250;
/** An announcement must fit one datagram. */
const MAX_LISTED = 8;

/** A match in which `silent` has not answered `own`. */
export interface UnacknowledgedMatch {
  readonly own: Guid;
  readonly silent: Guid;
}

/** The matches that a participant has listed. */
export function unacknowledgedMatchesOf({ prefix, properties }: ParticipantProxy): UnacknowledgedMatch[] {
  const entries = (properties.get(UNACKNOWLEDGED) ?? "").matchAll(/([0-9a-f]{1,8}):([0-9a-f]{32})/g);
  return Array.from(entries, ([, id = "", silent = ""]) => ({ own: guidOf(prefix, Number.parseInt(id, 16)), silent }));
}

interface PendingMatch {
  readonly since: number;
  readonly isAwaited: () => boolean;
  /** How many checks have found it unacknowledged. */
  checks: number;
}

/** Follows each new match with another participant until that acknowledges it, or it ends. */
export class UnacknowledgedMatches {
  /** By their entries in the list, oldest first. */
  readonly #pending = new Map<string, PendingMatch>();
  readonly #timer: Timer;
  #listed: readonly string[] = [];
  /** When a match that one check had found unacknowledged was last found to be acknowledged. */
  #lateReplyAt = -Infinity;

  constructor(
    private readonly rtps: RtpsParticipant,
    /** Is given the new value of the property, which is empty if there is nothing to list. */
    private readonly onChange: (list: string) => void,
  ) {
    this.#timer = new Timer(rtps.reactor, () => this.#check());
  }

  add(own: Endpoint, other: Endpoint): void {
    const { rtps } = this;
    const [ownId, { guid }] = [entityIdOf(own.data.guid), other.data];
    const isAwaited =
      own.role === "writer" ? () => rtps.awaitsReader(ownId, guid) : () => rtps.awaitsWriter(ownId, guid);
    const since = rtps.reactor.clock.now();
    this.#pending.set(`${ownId.toString(16)}:${guid}`, { since, isAwaited, checks: 0 });
    this.#timer.setNoLaterThan(since + CHECK_PERIOD_MS);
  }

  #check(): void {
    const { now } = this.rtps.reactor;
    for (const [entry, match] of this.#pending) {
      if (match.isAwaited()) {
        match.checks++;
      } else {
        this.#pending.delete(entry);
        if (match.checks > 0) this.#lateReplyAt = now;
      }
    }
    if (this.#pending.size > 0) this.#timer.set(now + CHECK_PERIOD_MS);
    const patience = now < this.#lateReplyAt + PATIENCE_MS ? BUSY_PATIENCE_MS : PATIENCE_MS;
    const overdue = [];
    for (const [entry, { since, checks }] of this.#pending) {
      // After a pause of this process, the replies may be waiting unread at the first check.
      const isOverdue = checks > 1 && now >= since + patience;
      if (overdue.length < MAX_LISTED && (isOverdue || this.#listed.includes(entry))) overdue.push(entry);
    }
    if (overdue.join() === this.#listed.join()) return;
    this.#listed = overdue;
    this.onChange(overdue.join());
  }
}
