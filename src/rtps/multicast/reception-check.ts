import { Reception } from "./group-messages.js";

/** This many probes show that the group is heard. */
const PROBES_TO_HEAR = 3;
/** A lost probe counts for this much less with each that arrives, so about the last 30 matter. */
const LOSS_DECAY = 0.97;
/** Three lost probes, close together, exceed this. */
const MAX_LOSSES = 2.2;
/** The group is not heard once invitations have come for this long, and nothing else. */
const MAX_SILENCE_MS = 250;
/** A longer time between two invitations means that a process was paused, which says nothing about the group. */
const LONGEST_INTERVAL_MS = 100;

/**
 * Whether a writer's multicast reaches a reader well. It does not where a network drops it, nor where it loses several
 * percent of it, as a wireless one does that would repeat a lost unicast.
 */
export class ReceptionCheck {
  #probes = 0;
  #lastNumber: number | undefined;
  #losses = 0;
  #silenceMs = 0;
  /** When the last invitation came, unless the group has been heard since. */
  #silentAt: number | undefined;

  onProbe(number: number): void {
    const last = this.#lastNumber ?? number;
    this.#losses = this.#losses * LOSS_DECAY + Math.max(0, number - last - 1);
    this.#lastNumber = Math.max(last, number);
    this.#probes++;
    this.onData();
  }

  onData(): void {
    this.#silenceMs = 0;
    this.#silentAt = undefined;
  }

  /** Returns the `Reception` to report. */
  onInvitation(now: number): number {
    this.#silenceMs += Math.min(now - (this.#silentAt ?? now), LONGEST_INTERVAL_MS);
    this.#silentAt = now;
    if (this.#silenceMs > MAX_SILENCE_MS || this.#losses > MAX_LOSSES) return Reception.BAD;
    return this.#probes >= PROBES_TO_HEAR ? Reception.GOOD : Reception.UNKNOWN;
  }
}
