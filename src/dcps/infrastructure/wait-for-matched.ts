import { checkArgument } from "../../base/checks.js";
import type { Duration_t } from "../../base/time.js";
import { hasRole } from "../../discovery/endpoint.js";
import { outlivesWriter } from "../../endpoint/transient/service-protocol.js";
import { TRANSIENT_DURABILITY_QOS } from "../../qos/policies.js";
import { explainTypeObstacle } from "../topic/remote-types.js";
import type { Entity } from "./entity.js";

/** Implements `wait_for_matched` for writers and readers. Its TIMEOUT error says what is known of the cause. */
export function waitForMatches(
  endpoint: Entity,
  count: number,
  matched: () => number,
  incompatible: { readonly explanation: string },
  maxWait: Duration_t,
  signal: AbortSignal | undefined,
): Promise<void> {
  checkArgument(Number.isInteger(count) && count >= 0, "The count", count, "how many matches to wait for");
  const explain = () =>
    `${count} matches of ${endpoint.label}, which has ${matched()}. ` +
    (incompatible.explanation || noteOnServices(endpoint) + adviseOnMatch(endpoint));
  const until = () => matched() >= count;
  return endpoint.waiters.wait(endpoint.context.reactor.clock, { until, maxWait, signal, explain });
}

/** Empty unless the endpoint is TRANSIENT or PERSISTENT, and there is a durability service that it may be waiting for. */
function noteOnServices({ context, handle }: Entity): string {
  // Every service keeps TRANSIENT data.
  if (context.durabilityServices.servicesFor({ kind: TRANSIENT_DURABILITY_QOS }).length === 0) return "";
  const [own] = context.discovery.matcher.localEndpointsOf(handle);
  if (own && hasRole(own, "writer") && outlivesWriter(own.data.qos)) {
    return (
      "A durability service does not count as a reader: to know that a sample is stored, write it and call " +
      "wait_for_acknowledgments. "
    );
  }
  if (own && hasRole(own, "reader") && outlivesWriter(own.data.qos))
    return "A durability service does not count as a writer here: to wait for its data, call wait_for_historical_data. ";
  return "";
}

/** Why a writer or a reader may lack a match, if QoS is not the cause. */
export function adviseOnMatch(endpoint: Entity): string {
  const { discovery } = endpoint.context;
  const typeObstacle = discovery.matcher
    .localEndpointsOf(endpoint.handle)
    .map((own) => explainTypeObstacle(own, discovery))
    .find(Boolean);
  if (typeObstacle) return typeObstacle;
  return discovery.peers.all.length === 0
    ? "No other participant is in sight: check the domain id and, between hosts, network.interface."
    : "Check that topic name, type name and partition agree.";
}
