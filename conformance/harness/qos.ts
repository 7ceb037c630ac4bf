// Short names for the QoS settings that cases combine. Durations are in milliseconds.
import * as dds from "../../src/index.js";

export const reliable = { reliability: { kind: dds.RELIABLE_RELIABILITY_QOS } } as const;
export const bestEffort = { reliability: { kind: dds.BEST_EFFORT_RELIABILITY_QOS } } as const;
export const keepAll = { history: { kind: dds.KEEP_ALL_HISTORY_QOS } } as const;
export const volatile = { durability: { kind: dds.VOLATILE_DURABILITY_QOS } } as const;
export const transientLocal = { durability: { kind: dds.TRANSIENT_LOCAL_DURABILITY_QOS } } as const;
export const transient = { durability: { kind: dds.TRANSIENT_DURABILITY_QOS } } as const;
export const persistent = { durability: { kind: dds.PERSISTENT_DURABILITY_QOS } } as const;
export const exclusive = { ownership: { kind: dds.EXCLUSIVE_OWNERSHIP_QOS } } as const;
export const bySource = { destination_order: { kind: dds.BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS } } as const;
export const noAutodispose = { writer_data_lifecycle: { autodispose_unregistered_instances: false } } as const;

export const autoenable = (autoenable_created_entities: boolean) => ({
  entity_factory: { autoenable_created_entities },
});
export const keepLast = (depth: number) => ({ history: { kind: dds.KEEP_LAST_HISTORY_QOS, depth } }) as const;
export const limits = (resource_limits: Partial<dds.ResourceLimitsQosPolicy>) => ({ resource_limits });
export const blocking = (time: number) => ({ reliability: { max_blocking_time: dds.milliseconds(time) } });
export const deadline = (period: number) => ({ deadline: { period: dds.milliseconds(period) } });
export const budget = (duration: number) => ({ latency_budget: { duration: dds.milliseconds(duration) } });
export const lifespan = (duration: number) => ({ lifespan: { duration: dds.milliseconds(duration) } });
export const separation = (time: number) => ({ time_based_filter: { minimum_separation: dds.milliseconds(time) } });
export const strength = (value: number) => ({ ownership_strength: { value } });
export const priority = (value: number) => ({ transport_priority: { value } });
export const partition = (...name: string[]) => ({ partition: { name } });
export const participantLease = (lease: number) => ({ network: { lease_duration: dds.milliseconds(lease) } });
export const userData = (...bytes: number[]) => ({ user_data: { value: Uint8Array.from(bytes) } });
export const topicData = (...bytes: number[]) => ({ topic_data: { value: Uint8Array.from(bytes) } });
export const groupData = (...bytes: number[]) => ({ group_data: { value: Uint8Array.from(bytes) } });

const liveliness = (kind: dds.LivelinessQosPolicy["kind"]) => (lease: number) => ({
  liveliness: { kind, lease_duration: dds.milliseconds(lease) },
});
export const automatic = liveliness(dds.AUTOMATIC_LIVELINESS_QOS);
export const manualByParticipant = liveliness(dds.MANUAL_BY_PARTICIPANT_LIVELINESS_QOS);
export const manualByTopic = liveliness(dds.MANUAL_BY_TOPIC_LIVELINESS_QOS);

const scope =
  (access_scope: dds.PresentationQosPolicy["access_scope"]) =>
  (...access: ("coherent" | "ordered")[]) => ({
    presentation: {
      access_scope,
      coherent_access: access.includes("coherent"),
      ordered_access: access.includes("ordered"),
    },
  });
export const instanceScope = scope(dds.INSTANCE_PRESENTATION_QOS);
export const topicScope = scope(dds.TOPIC_PRESENTATION_QOS);
export const groupScope = scope(dds.GROUP_PRESENTATION_QOS);

export const purgeAbandoned = (delay: number) => ({
  reader_data_lifecycle: { autopurge_nowriter_samples_delay: dds.milliseconds(delay) },
});
export const purgeDisposed = (delay: number) => ({
  reader_data_lifecycle: { autopurge_disposed_samples_delay: dds.milliseconds(delay) },
});
