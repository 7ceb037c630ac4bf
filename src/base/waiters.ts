import { checkArgument } from "./checks.js";
import type { Clock } from "./clock.js";
import { DdsError, RETCODE_TIMEOUT } from "./errors.js";
import { onAbort } from "./on-abort.js";
import { type Duration_t, durationArgument, formatDuration } from "./time.js";
import { timeAfter } from "./timers.js";

export interface Wait {
  readonly until: () => boolean;
  readonly maxWait: Duration_t;
  readonly signal?: AbortSignal | undefined;
  /** Says what was waited for, and what to check. In the TIMEOUT error it follows the words "Waited 5 s for". */
  readonly explain: () => string;
}

interface Waiter {
  readonly until: () => boolean;
  readonly settle: (error?: unknown) => void;
}

/** Promises that each wait for a condition. Their owner calls `check` whenever one may have become true. */
export class Waiters {
  readonly #waiting = new Set<Waiter>();

  get isEmpty(): boolean {
    return this.#waiting.size === 0;
  }

  async wait(clock: Clock, { until, maxWait, signal, explain }: Wait): Promise<void> {
    const timeout = durationArgument(maxWait, "The time to wait");
    checkArgument(signal === undefined || signal instanceof AbortSignal, "The signal", signal, "an AbortSignal");
    signal?.throwIfAborted();
    if (until()) return;
    await new Promise<void>((resolve, reject) => {
      const settle = (error?: unknown) => {
        this.#waiting.delete(waiter);
        cancelAlarm();
        stopListening?.();
        if (error === undefined) resolve();
        else reject(error);
      };
      const timeOut = () =>
        settle(
          until() ? undefined : new DdsError(RETCODE_TIMEOUT, `Waited ${formatDuration(maxWait)} for ${explain()}`),
        );
      const cancelAlarm = clock.setAlarm(timeAfter(clock.now(), timeout), timeOut, true);
      const waiter = { until, settle };
      this.#waiting.add(waiter);
      const stopListening = signal && onAbort(signal, () => settle(signal.reason));
    });
  }

  /** Calls `onCheck` at every check from now on, and `onFailure` at `failAll`. */
  watch(onCheck: () => void, onFailure: () => void): void {
    const waiter = {
      until: () => {
        onCheck();
        return false;
      },
      settle: () => {
        this.#waiting.delete(waiter);
        onFailure();
      },
    };
    this.#waiting.add(waiter);
  }

  readonly check = () => {
    for (const waiter of this.#waiting) if (waiter.until()) waiter.settle();
  };

  failAll(error: DdsError): void {
    for (const waiter of this.#waiting) waiter.settle(error);
  }
}
