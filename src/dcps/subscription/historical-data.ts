import { type Duration_t, durationArgument } from "../../base/time.js";
import { Timer, timeAfter } from "../../base/timers.js";
import { isLasting, wantsHistory } from "../../discovery/durability-roles.js";
import type { DataReaderQos } from "../../qos/entity-qos.js";
import type { Entity } from "../infrastructure/entity.js";
import type { Subscription } from "./subscription.js";

/** How long a service that is in sight may take to tell what it holds. */
const CATCH_UP_MS = 5000;
const CHECK_PERIOD_MS = 10;

/** WAIT-3. A TRANSIENT or PERSISTENT reader also waits for the services, which discovery may not have found yet. */
export async function waitForHistory(
  reader: Entity,
  qos: DataReaderQos,
  subscriptions: readonly Subscription[],
  maxWait: Duration_t,
  signal: AbortSignal | undefined,
): Promise<void> {
  const { reactor, discovery } = reader.context;
  const { clock } = reactor;
  const calledAt = clock.now();
  const limit = timeAfter(calledAt, durationArgument(maxWait, "The time to wait"));
  const waiting = wantsHistory(qos) ? subscriptions : [];
  const seeksServices = wantsHistory(qos) && isLasting(qos);
  const matched = () => waiting.flatMap(({ inflows }) => [...inflows.values()]);
  const atCall = new Set(matched());
  const pending = () =>
    matched().filter(
      (inflow) =>
        (atCall.has(inflow) || inflow.isService) &&
        !inflow.proxy.hasHistory &&
        !inflow.subscription.merge?.excuses(inflow),
    );
  const isSearching = () => {
    const services = discovery.servicesFor(qos.durability);
    if (services.length === 0) return !discovery.serviceSearch.isOver && clock.now() < limit;
    const isLearning = discovery.types.isWaiting || services.some(({ isCaughtUp }) => !isCaughtUp);
    return isLearning && clock.now() < calledAt + CATCH_UP_MS;
  };
  const isMerging = () => waiting.some(({ merge }) => merge?.isBusy);
  const isUnsettled = () => (seeksServices && isSearching()) || isMerging();
  // Searching and merging end by the clock, as well as by what arrives.
  const timer: Timer = new Timer(reactor, () => {
    reader.waiters.check();
    timer.set(reactor.now + CHECK_PERIOD_MS);
  });
  if (seeksServices || waiting.some(({ merge }) => merge)) timer.set(calledAt + CHECK_PERIOD_MS);
  const until = () => pending().length === 0 && !isUnsettled();
  const explain = () =>
    `the history of ${pending().length || 1} writers to reach ${reader.label}. One is slow or gone, or the reader is full.`;
  await reader.waiters.wait(clock, { until, maxWait, signal, explain }).finally(() => timer.cancel());
}
