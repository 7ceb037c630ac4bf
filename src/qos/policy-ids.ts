/** Names a policy in the incompatible-QoS statuses: one of the `*_QOS_POLICY_ID` constants. */
export type QosPolicyId_t = number;

/** No policy: the `last_policy_id` until there has been a mismatch. */
export const INVALID_QOS_POLICY_ID = 0;
/** The id of the `user_data` policy. */
export const USERDATA_QOS_POLICY_ID = 1;
/** The id of the `durability` policy. */
export const DURABILITY_QOS_POLICY_ID = 2;
/** The id of the `presentation` policy. */
export const PRESENTATION_QOS_POLICY_ID = 3;
/** The id of the `deadline` policy. */
export const DEADLINE_QOS_POLICY_ID = 4;
/** The id of the `latency_budget` policy. */
export const LATENCYBUDGET_QOS_POLICY_ID = 5;
/** The id of the `ownership` policy. */
export const OWNERSHIP_QOS_POLICY_ID = 6;
/** The id of the `ownership_strength` policy. */
export const OWNERSHIPSTRENGTH_QOS_POLICY_ID = 7;
/** The id of the `liveliness` policy. */
export const LIVELINESS_QOS_POLICY_ID = 8;
/** The id of the `time_based_filter` policy. */
export const TIMEBASEDFILTER_QOS_POLICY_ID = 9;
/** The id of the `partition` policy. */
export const PARTITION_QOS_POLICY_ID = 10;
/** The id of the `reliability` policy. */
export const RELIABILITY_QOS_POLICY_ID = 11;
/** The id of the `destination_order` policy. */
export const DESTINATIONORDER_QOS_POLICY_ID = 12;
/** The id of the `history` policy. */
export const HISTORY_QOS_POLICY_ID = 13;
/** The id of the `resource_limits` policy. */
export const RESOURCELIMITS_QOS_POLICY_ID = 14;
/** The id of the `entity_factory` policy. */
export const ENTITYFACTORY_QOS_POLICY_ID = 15;
/** The id of the `writer_data_lifecycle` policy. */
export const WRITERDATALIFECYCLE_QOS_POLICY_ID = 16;
/** The id of the `reader_data_lifecycle` policy. */
export const READERDATALIFECYCLE_QOS_POLICY_ID = 17;
/** The id of the `topic_data` policy. */
export const TOPICDATA_QOS_POLICY_ID = 18;
/** The id of the `group_data` policy. */
export const GROUPDATA_QOS_POLICY_ID = 19;
/** The id of the `transport_priority` policy. */
export const TRANSPORTPRIORITY_QOS_POLICY_ID = 20;
/** The id of the `lifespan` policy. */
export const LIFESPAN_QOS_POLICY_ID = 21;
/** The id of the `durability_service` policy. */
export const DURABILITYSERVICE_QOS_POLICY_ID = 22;
/** The id of the `representation` policy. */
export const DATA_REPRESENTATION_QOS_POLICY_ID = 23;
/** The id of the `type_consistency` policy. */
export const TYPE_CONSISTENCY_ENFORCEMENT_QOS_POLICY_ID = 24;

/** The standard's name for the `user_data` policy. */
export const USERDATA_QOS_POLICY_NAME = "UserData";
/** The standard's name for the `durability` policy. */
export const DURABILITY_QOS_POLICY_NAME = "Durability";
/** The standard's name for the `presentation` policy. */
export const PRESENTATION_QOS_POLICY_NAME = "Presentation";
/** The standard's name for the `deadline` policy. */
export const DEADLINE_QOS_POLICY_NAME = "Deadline";
/** The standard's name for the `latency_budget` policy. */
export const LATENCYBUDGET_QOS_POLICY_NAME = "LatencyBudget";
/** The standard's name for the `ownership` policy. */
export const OWNERSHIP_QOS_POLICY_NAME = "Ownership";
/** The standard's name for the `ownership_strength` policy. */
export const OWNERSHIPSTRENGTH_QOS_POLICY_NAME = "OwnershipStrength";
/** The standard's name for the `liveliness` policy. */
export const LIVELINESS_QOS_POLICY_NAME = "Liveliness";
/** The standard's name for the `time_based_filter` policy. */
export const TIMEBASEDFILTER_QOS_POLICY_NAME = "TimeBasedFilter";
/** The standard's name for the `partition` policy. */
export const PARTITION_QOS_POLICY_NAME = "Partition";
/** The standard's name for the `reliability` policy. */
export const RELIABILITY_QOS_POLICY_NAME = "Reliability";
/** The standard's name for the `destination_order` policy. */
export const DESTINATIONORDER_QOS_POLICY_NAME = "DestinationOrder";
/** The standard's name for the `history` policy. */
export const HISTORY_QOS_POLICY_NAME = "History";
/** The standard's name for the `resource_limits` policy. */
export const RESOURCELIMITS_QOS_POLICY_NAME = "ResourceLimits";
/** The standard's name for the `entity_factory` policy. */
export const ENTITYFACTORY_QOS_POLICY_NAME = "EntityFactory";
/** The standard's name for the `writer_data_lifecycle` policy. */
export const WRITERDATALIFECYCLE_QOS_POLICY_NAME = "WriterDataLifecycle";
/** The standard's name for the `reader_data_lifecycle` policy. */
export const READERDATALIFECYCLE_QOS_POLICY_NAME = "ReaderDataLifecycle";
/** The standard's name for the `topic_data` policy. */
export const TOPICDATA_QOS_POLICY_NAME = "TopicData";
/** The standard's name for the `group_data` policy. */
export const GROUPDATA_QOS_POLICY_NAME = "GroupData";
/** The standard's name for the `transport_priority` policy. */
export const TRANSPORTPRIORITY_QOS_POLICY_NAME = "TransportPriority";
/** The standard's name for the `lifespan` policy. */
export const LIFESPAN_QOS_POLICY_NAME = "Lifespan";
/** The standard's name for the `durability_service` policy. */
export const DURABILITYSERVICE_QOS_POLICY_NAME = "DurabilityService";
/** The standard's name for the `representation` policy. */
export const DATA_REPRESENTATION_QOS_POLICY_NAME = "DataRepresentation";
/** The standard's name for the `type_consistency` policy. */
export const TYPE_CONSISTENCY_ENFORCEMENT_QOS_POLICY_NAME = "TypeConsistencyEnforcement";
/** The OMG IDL spells this one name without `QOS`. */
export const DURABILITYSERVICE_POLICY_NAME = DURABILITYSERVICE_QOS_POLICY_NAME;
