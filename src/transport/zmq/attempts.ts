import { type CancelTimer, startTimer } from "../../base/real-timers.js";
import { startRunningTimeout } from "../running-timeout.js";
import type { Handshake, Outcome, Target } from "./handshake.js";
import { ZMQ_RECONNECT_MS } from "./zmq-traits.js";

export const LONGEST_RECONNECT_MS = 1000;
/**
 * Of two participants that can both connect, the one with the lower prefix does. The other waits this long and then tries
 * too, since a firewall may let connections through in one direction only.
 */
const DEFERENCE_MS = 1000;

/** Starts one attempt to connect. */
export type Connect = (target: Target, onOutcome: (outcome: Outcome) => void) => Handshake;

/** The timing of a series of attempts to connect, of which one is under way at a time. */
export class Attempts {
  #cancel: CancelTimer | undefined;
  #backoffMs = ZMQ_RECONNECT_MS;

  constructor(private readonly connect: Connect) {}

  start(target: Target, onOutcome: (outcome: Outcome) => void): Handshake {
    const handshake = this.connect(target, (outcome) => {
      this.#cancel = undefined;
      if (outcome.kind === "met") this.#backoffMs = ZMQ_RECONNECT_MS;
      onOutcome(outcome);
    });
    this.#cancel = () => handshake.abandon();
    return handshake;
  }

  after(delayMs: number, next: () => void): void {
    this.#cancel = startTimer(next, delayMs);
  }

  /** Gives the other side its time to connect. */
  afterDeference(next: () => void): void {
    this.#cancel = startRunningTimeout(next, DEFERENCE_MS);
  }

  /** The wait doubles each time, until a participant is met. */
  afterBackoff(next: () => void): void {
    this.after(this.#backoffMs, next);
    this.#backoffMs = Math.min(2 * this.#backoffMs, LONGEST_RECONNECT_MS);
  }

  /** Ends the wait or the attempt. */
  cancel(): void {
    this.#cancel?.();
    this.#cancel = undefined;
  }
}
