import { instrument } from "dcps/telemetry";
import { onTestFinished } from "vitest";

/** Instruments them until the test ends. */
export function instrumentAll(...participants) {
  for (const participant of participants) onTestFinished(instrument(participant));
}
