// Which of several writers' changes to one instance count: registration, OWNERSHIP and DESTINATION_ORDER.
import { timeAfter } from "../base/timers.js";
import type { Arrival, ReaderInstance, Source } from "./reader-records.js";
import { ALIVE_INSTANCE_STATE } from "./states.js";

export function register(instance: ReaderInstance, source: Source, now: number): void {
  for (const registration of instance.registrations) {
    if (registration.source !== source) continue;
    registration.writtenAt = now;
    return;
  }
  instance.registrations = [...instance.registrations, { source, writtenAt: now }];
  source.instances.add(instance);
}

export function unregister(instance: ReaderInstance, source: Source): void {
  instance.registrations = instance.registrations.filter((registration) => registration.source !== source);
  source.instances.delete(instance);
}

/**
 * Whether no stronger writer holds the instance (OWN-2 to OWN-5). No owner is stored: it follows from what every
 * reader sees alike, so all agree, and nothing needs updating when a strength changes or a deadline passes.
 */
export function owns(source: Source, instance: ReaderInstance, now: number): boolean {
  for (const { source: rival, writtenAt } of instance.registrations) {
    const isStronger =
      rival.strength > source.strength || (rival.strength === source.strength && rival.guid < source.guid);
    const missedDeadline = instance.state === ALIVE_INSTANCE_STATE && now > timeAfter(writtenAt, rival.period);
    if (isStronger && !missedDeadline && !rival.isStandIn) return false;
  }
  return true;
}

/** ORD-2 and ORD-3. */
export function isInSourceOrder({ sec, nanosec, source }: Arrival, { latest }: ReaderInstance): boolean {
  if (!latest) return true;
  const order = sec - latest.sec || nanosec - latest.nanosec;
  return order > 0 || (order === 0 && source.guid <= latest.guid);
}
