// The kinds of each policy in the standard's order: weakest first, and numbered from 0 in the IDL.
import * as kinds from "./kinds.js";

export const DURABILITY_KINDS: readonly kinds.DurabilityQosPolicyKind[] = [
  kinds.VOLATILE_DURABILITY_QOS,
  kinds.TRANSIENT_LOCAL_DURABILITY_QOS,
  kinds.TRANSIENT_DURABILITY_QOS,
  kinds.PERSISTENT_DURABILITY_QOS,
];
export const PRESENTATION_KINDS: readonly kinds.PresentationQosPolicyAccessScopeKind[] = [
  kinds.INSTANCE_PRESENTATION_QOS,
  kinds.TOPIC_PRESENTATION_QOS,
  kinds.GROUP_PRESENTATION_QOS,
];
export const OWNERSHIP_KINDS: readonly kinds.OwnershipQosPolicyKind[] = [
  kinds.SHARED_OWNERSHIP_QOS,
  kinds.EXCLUSIVE_OWNERSHIP_QOS,
];
export const LIVELINESS_KINDS: readonly kinds.LivelinessQosPolicyKind[] = [
  kinds.AUTOMATIC_LIVELINESS_QOS,
  kinds.MANUAL_BY_PARTICIPANT_LIVELINESS_QOS,
  kinds.MANUAL_BY_TOPIC_LIVELINESS_QOS,
];
export const RELIABILITY_KINDS: readonly kinds.ReliabilityQosPolicyKind[] = [
  kinds.BEST_EFFORT_RELIABILITY_QOS,
  kinds.RELIABLE_RELIABILITY_QOS,
];
export const DESTINATION_ORDER_KINDS: readonly kinds.DestinationOrderQosPolicyKind[] = [
  kinds.BY_RECEPTION_TIMESTAMP_DESTINATIONORDER_QOS,
  kinds.BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS,
];
export const HISTORY_KINDS: readonly kinds.HistoryQosPolicyKind[] = [
  kinds.KEEP_LAST_HISTORY_QOS,
  kinds.KEEP_ALL_HISTORY_QOS,
];
export const DATA_REPRESENTATION_KINDS: readonly kinds.DataRepresentationId_t[] = [
  kinds.XCDR_DATA_REPRESENTATION,
  kinds.XML_DATA_REPRESENTATION,
  kinds.XCDR2_DATA_REPRESENTATION,
];
export const TYPE_CONSISTENCY_KINDS: readonly kinds.TypeConsistencyKind[] = [
  kinds.DISALLOW_TYPE_COERCION,
  kinds.ALLOW_TYPE_COERCION,
];
