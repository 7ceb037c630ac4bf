import type { EndpointCounts } from "../../endpoint/instrumentation.js";
import type { Statistics } from "../../endpoint/statistics.js";
import type { CountedStatus, MatchedStatus } from "./statuses.js";

/** The statuses that writers and readers both have. */
interface SharedStatuses {
  readonly matched: { readonly value: MatchedStatus };
  readonly incompatible: { readonly value: CountedStatus };
  readonly deadlineMissed: { readonly value: CountedStatus };
}

export function endpointCounts(statistics: Statistics, statuses: SharedStatuses): EndpointCounts {
  return {
    ...statistics,
    matches: statuses.matched.value.current_count,
    mismatches: statuses.incompatible.value.total_count,
    missedDeadlines: statuses.deadlineMissed.value.total_count,
  };
}
