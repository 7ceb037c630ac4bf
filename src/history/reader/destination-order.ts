// DESTINATION_ORDER BY_SOURCE_TIMESTAMP (DDS 1.4 §2.2.3.17). A change that is older than the newest accepted change of
// its instance is dropped, so that all readers end with the same value.
import { compareDurations, toMilliseconds } from "../../base/time.js";
import type { CachedSample, ReaderInstance } from "./cached-sample.js";
import type { ClockSteps } from "./clock-steps.js";

/**
 * The standard leaves equal timestamps open. Here one writer's later change wins, and of two writers the lower GUID.
 */
export function isInSourceOrder(cached: CachedSample, { latest }: ReaderInstance): boolean {
  if (!latest) return true;
  const order = compareDurations(cached, latest);
  return order > 0 || (order === 0 && cached.writer.guid <= latest.guid);
}

/**
 * Whether a change that has an older timestamp was nevertheless written after its instance's latest change. It was if:
 * - it is the next change of the same writer, whose clock may have been set back; or
 * - its writer was matched after the latest change arrived, and the writer of that change has left; or
 * - a step of this host's clock explains the difference.
 */
export function isKnownToBeLater(
  cached: CachedSample,
  instance: ReaderInstance,
  steps: ClockSteps,
  now: number,
): boolean {
  const { latest, registrations } = instance;
  const { writer } = cached;
  if (!latest || (writer.guid === latest.guid && writer.followsClockSteps)) return true;
  const isSuccessor =
    writer.writesSince > (latest.receivedAt ?? Infinity) &&
    !registrations.some((registration) => registration.writer.guid === latest.guid);
  return isSuccessor || steps.explainsReversal(toMilliseconds(latest), toMilliseconds(cached), now);
}

/**
 * Records an accepted change as its instance's latest. If a writer's clock went back, its highest timestamp is kept, so
 * that all readers rank it alike against other writers.
 */
export function noteSourceOrder(cached: CachedSample, instance: ReaderInstance, now: number): void {
  const { guid } = cached.writer;
  const { latest } = instance;
  const { sec, nanosec } = latest?.guid === guid && compareDurations(cached, latest) < 0 ? latest : cached;
  instance.latest = { sec, nanosec, guid, receivedAt: now };
}
