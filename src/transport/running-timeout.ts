import { type CancelTimer, startTimer } from "../base/real-timers.js";

const STEP_MS = 100;

/**
 * As `startTimer`, but a step that comes late counts only for its length. An overloaded event loop may not yet have read
 * a peer's answer, and giving up and connecting again would add to the load, until no connection came up at all.
 */
export function startRunningTimeout(callback: () => void, milliseconds: number): CancelTimer {
  let cancelStep: CancelTimer;
  const step = (remaining: number) => {
    cancelStep = startTimer(
      remaining > STEP_MS ? () => step(remaining - STEP_MS) : callback,
      Math.min(remaining, STEP_MS),
    );
  };
  step(milliseconds);
  return () => cancelStep();
}
