import { setTimeout as sleep } from "node:timers/promises";
import { DdsError, seconds } from "../index.js";
import type { DomainSnapshot } from "./domain-snapshot.js";
import { printMessage } from "./output.js";

/** Long enough to discover most participants. */
export const FIRST_DISCOVERY_SECONDS = 0.3;
/** How long a discovered participant may take to announce its endpoints, and again to list its ROS 2 nodes. */
const MAX_WAIT_SECONDS = 3;

/** Listens for participants for `waitSeconds`, and then waits until the snapshot has all of those that were found. */
export async function waitForDiscovery(
  snapshot: DomainSnapshot,
  waitSeconds: number,
  stop: AbortSignal,
): Promise<void> {
  const warnOf = (missing: string) =>
    printMessage(`a participant is in sight but does not answer, so some ${missing} may be missing.`);
  await sleep(waitSeconds * 1000, undefined, { signal: stop });
  await snapshot.participant.wait_for_discovery(seconds(MAX_WAIT_SECONDS), stop).catch((error) => {
    if (!(error instanceof DdsError)) throw error;
    warnOf("writers or readers");
  });
  if (!(await snapshot.until(() => snapshot.rosGraph.isComplete, MAX_WAIT_SECONDS, stop))) warnOf("ROS 2 nodes");
}
