import { DdsError, RETCODE_BAD_PARAMETER, RETCODE_INCONSISTENT_POLICY } from "../base/errors.js";
import { compareDurations, formatDuration, toMilliseconds } from "../base/time.js";
import type { AllPolicies } from "./entity-qos.js";
import {
  type HistoryQosPolicy,
  KEEP_LAST_HISTORY_QOS,
  LENGTH_UNLIMITED,
  type NetworkQosPolicy,
  type ResourceLimitsQosPolicy,
} from "./policies.js";
import { holdsKey } from "./variable-formats.js";

/** A policy is announced as one RTPS parameter. That holds at most 65,532 bytes, of which a count takes four. */
const MAX_ANNOUNCED_BYTES = 65_528;
/** A participant's whole announcement must fit one datagram. */
const MAX_PARTICIPANT_DATA_BYTES = 60_000;

/** Checks the rules that span several fields (DDS 1.4 §2.2.3.12, §2.2.3.18 and §2.2.3.19), and the limits on size. */
export function checkConsistency(qos: Partial<AllPolicies>, subject: string): void {
  const { history, resource_limits, durability_service: service, deadline, time_based_filter, network } = qos;
  if (history && resource_limits) checkCache(history, resource_limits, "history.depth", "resource_limits", subject);
  if (service) {
    const kept = { kind: service.history_kind, depth: service.history_depth };
    checkCache(kept, service, "durability_service.history_depth", "durability_service", subject);
  }
  if (deadline && time_based_filter && compareDurations(deadline.period, time_based_filter.minimum_separation) < 0) {
    throw new DdsError(
      RETCODE_INCONSISTENT_POLICY,
      `${subject}: deadline.period (${formatDuration(deadline.period)}) is shorter than ` +
        `time_based_filter.minimum_separation (${formatDuration(time_based_filter.minimum_separation)}), ` +
        "so every deadline would be missed. Lengthen the period, or shorten the separation.",
    );
  }
  if (network && toMilliseconds(network.lease_duration) === 0) {
    throw new DdsError(RETCODE_BAD_PARAMETER, `${subject}: network.lease_duration is 0. Give a longer duration.`);
  }
  if (network) checkSecurity(network, subject);
  checkAnnouncedSizes(qos, subject);
}

function checkSecurity({ security, transport }: NetworkQosPolicy, subject: string): void {
  if (!security) return;
  if (holdsKey(security.secret_key_file)) {
    const message = `${subject}: network.security.secret_key_file holds a key. Give the path of its file.`;
    throw new DdsError(RETCODE_BAD_PARAMETER, message);
  }
  if (transport === "udp") {
    throw new DdsError(
      RETCODE_INCONSISTENT_POLICY,
      `${subject}: network.security protects only ZeroMQ links, but network.transport is "${transport}". Set it ` +
        '(or DCPS_TRANSPORT) to "zmq".',
    );
  }
}

/**
 * A KEEP_LAST depth may not exceed `max_samples_per_instance`, nor may that exceed `max_samples`. The depth is ignored
 * under KEEP_ALL, and limits are compared only when both are finite.
 */
function checkCache(
  { kind, depth }: HistoryQosPolicy,
  { max_samples: total, max_samples_per_instance: perInstance }: ResourceLimitsQosPolicy,
  depthField: string,
  limitsField: string,
  subject: string,
): void {
  if (kind === KEEP_LAST_HISTORY_QOS && depth < 1) {
    throw new DdsError(
      RETCODE_BAD_PARAMETER,
      `${subject}: ${depthField} is ${depth}. Give 1 or more, or use KEEP_ALL_HISTORY_QOS.`,
    );
  }
  if (perInstance === LENGTH_UNLIMITED) return;
  const exceeds = (field: string, value: number, limitField: string, limit: number) =>
    new DdsError(
      RETCODE_INCONSISTENT_POLICY,
      `${subject}: ${field} (${value}) exceeds ${limitField} (${limit}). ` +
        `Lower the first to ${limit}, or raise the second to ${value}.`,
    );
  const perInstanceField = `${limitsField}.max_samples_per_instance`;
  if (kind === KEEP_LAST_HISTORY_QOS && depth > perInstance)
    throw exceeds(depthField, depth, perInstanceField, perInstance);
  if (total !== LENGTH_UNLIMITED && perInstance > total)
    throw exceeds(perInstanceField, perInstance, `${limitsField}.max_samples`, total);
}

function checkAnnouncedSizes(qos: Partial<AllPolicies>, subject: string): void {
  const sizes = {
    "user_data.value": qos.user_data?.value.length,
    "topic_data.value": qos.topic_data?.value.length,
    "group_data.value": qos.group_data?.value.length,
    // Each name has a length before it and a NUL after it, and is padded to 4 bytes.
    "partition.name": qos.partition?.name.reduce((sum, name) => sum + ((Buffer.byteLength(name) + 8) & ~3), 0),
  };
  const limit = qos.network ? MAX_PARTICIPANT_DATA_BYTES : MAX_ANNOUNCED_BYTES;
  for (const [field, bytes = 0] of Object.entries(sizes)) {
    if (bytes <= limit) continue;
    throw new DdsError(
      RETCODE_BAD_PARAMETER,
      `${subject}: ${field} takes ${bytes} bytes, and discovery carries at most ${limit}. Shorten it.`,
    );
  }
}
