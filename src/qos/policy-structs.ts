import type { Duration_t } from "../base/time.js";
import type {
  DataRepresentationId_t,
  DestinationOrderQosPolicyKind,
  DurabilityQosPolicyKind,
  HistoryQosPolicyKind,
  LivelinessQosPolicyKind,
  OwnershipQosPolicyKind,
  PresentationQosPolicyAccessScopeKind,
  ReliabilityQosPolicyKind,
  TypeConsistencyKind,
} from "./kinds.js";

/** In place of a limit or a count: no bound. */
export const LENGTH_UNLIMITED = -1;

/** Bytes that peers see in the built-in topic data of a participant, writer or reader. */
export interface UserDataQosPolicy {
  value: Uint8Array;
}

/** Bytes that peers see in the built-in topic data of a topic and its endpoints. */
export interface TopicDataQosPolicy {
  value: Uint8Array;
}

/** Bytes that peers see in the built-in topic data of a publisher's or subscriber's endpoints. */
export interface GroupDataQosPolicy {
  value: Uint8Array;
}

/** Whether readers that join late get earlier samples. */
export interface DurabilityQosPolicy {
  kind: DurabilityQosPolicyKind;
}

/** What a durability service keeps of TRANSIENT and PERSISTENT data. */
export interface DurabilityServiceQosPolicy extends ResourceLimitsQosPolicy {
  /** How long a disposed instance with no writer is kept. */
  service_cleanup_delay: Duration_t;
  history_kind: HistoryQosPolicyKind;
  history_depth: number;
}

/** Whether related changes reach a subscriber together, and in order. */
export interface PresentationQosPolicy {
  access_scope: PresentationQosPolicyAccessScopeKind;
  coherent_access: boolean;
  ordered_access: boolean;
}

/** The longest time between two samples of an instance. */
export interface DeadlineQosPolicy {
  period: Duration_t;
}

/** How long a sample may be held so that it leaves together with others. */
export interface LatencyBudgetQosPolicy {
  duration: Duration_t;
}

/** Whether an instance takes updates from all its writers or from one. */
export interface OwnershipQosPolicy {
  kind: OwnershipQosPolicyKind;
}

/** Under exclusive ownership, the writer with the highest value owns an instance. */
export interface OwnershipStrengthQosPolicy {
  value: number;
}

/** How a writer shows that it is alive, and how often it must. */
export interface LivelinessQosPolicy {
  kind: LivelinessQosPolicyKind;
  lease_duration: Duration_t;
}

/** The shortest time between two samples of an instance that a reader wants. */
export interface TimeBasedFilterQosPolicy {
  minimum_separation: Duration_t;
}

/** Names or `fnmatch` patterns, of which a publisher and a subscriber must share one. None means `[""]`. */
export interface PartitionQosPolicy {
  name: string[];
}

/** Whether lost samples are sent again. */
export interface ReliabilityQosPolicy {
  kind: ReliabilityQosPolicyKind;
  /** How long `write` waits for room. */
  max_blocking_time: Duration_t;
}

/** How a reader orders the samples of an instance. */
export interface DestinationOrderQosPolicy {
  kind: DestinationOrderQosPolicyKind;
}

/** How many samples of each instance an endpoint keeps. */
export interface HistoryQosPolicy {
  kind: HistoryQosPolicyKind;
  /** Ignored under KEEP_ALL. */
  depth: number;
}

/** Bounds on an endpoint's cache. Each is positive, or `LENGTH_UNLIMITED`. */
export interface ResourceLimitsQosPolicy {
  max_samples: number;
  max_instances: number;
  max_samples_per_instance: number;
}

/** Whether the entities that this one creates start enabled. */
export interface EntityFactoryQosPolicy {
  autoenable_created_entities: boolean;
}

/** Whether unregistering an instance, or deleting its writer, also disposes it. */
export interface WriterDataLifecycleQosPolicy {
  autodispose_unregistered_instances: boolean;
}

/** How long a reader keeps the samples of an instance that is no longer alive. */
export interface ReaderDataLifecycleQosPolicy {
  autopurge_nowriter_samples_delay: Duration_t;
  autopurge_disposed_samples_delay: Duration_t;
}

/** When a link is saturated, the samples of the writer with the highest value leave first. */
export interface TransportPriorityQosPolicy {
  value: number;
}

/** How long after its source timestamp a sample expires. */
export interface LifespanQosPolicy {
  duration: Duration_t;
}

/** A writer uses the first encoding, and a reader accepts any. An empty list leaves the choice to the type. */
export interface DataRepresentationQosPolicy {
  value: DataRepresentationId_t[];
}

/** How far a writer's type may differ from the reader's (XTypes 1.3 §7.6.3.4). */
export interface TypeConsistencyEnforcementQosPolicy {
  kind: TypeConsistencyKind;
  ignore_sequence_bounds: boolean;
  ignore_string_bounds: boolean;
  ignore_member_names: boolean;
  prevent_type_widening: boolean;
  force_type_validation: boolean;
}

/** Bounds on what one participant holds, whatever its peers send. Each has a variable, as `DCPS_MAX_PEERS`. */
export interface NetworkLimits {
  /** The largest serialized sample. Default 128 MiB. */
  max_sample_bytes: number;
  /** What a reliable writer may have unacknowledged. Default 4 MiB. */
  send_window_bytes: number;
  /** What an endpoint's cache may hold. Default 1 GiB. */
  max_cache_bytes: number;
  /** What all readers together hold of samples that lack fragments or came out of order. Default 256 MiB. */
  max_reassembly_bytes: number;
  /** Remote participants. Default 1,024. */
  max_peers: number;
  /** Remote writers and readers. Default 100,000. */
  max_endpoints: number;
}

/** Encrypts a participant's traffic, and admits only the holders of listed keys. It is not OMG DDS Security. */
export interface NetworkSecurity {
  /** The path of a file from `dcps keygen`. */
  secret_key_file: string;
  /** The public keys to admit, as `dcps keygen` printed them. The participant's own counts only if it is listed. */
  allowed_keys: string[];
}

/** How a participant reaches others. It is not part of the standard, and is fixed once the participant is enabled. */
export interface NetworkQosPolicy {
  /** Shown by tools. Default: `DCPS_NAME`, else the script's file name. */
  name: string;
  /** `"loopback"`, `"all"`, an interface's name or address, or a list. Default: `DCPS_INTERFACE`, else `"loopback"`. */
  interface: string | string[];
  /** Set to false where the network has no multicast. Default: `DCPS_MULTICAST`, else true. */
  multicast: boolean;
  /** Set to false to keep multicast for discovery alone. Default: `DCPS_MULTICAST_DATA`, else true. */
  multicast_data: boolean;
  /** Each `host` or `host:port`, to announce to by UDP, or `tcp://host:port`, to connect to. Default: `DCPS_PEERS`. */
  peers: string[];
  /** One fixed port, for ZeroMQ's TCP and for unicast UDP. Default: `DCPS_PORT`, else free ones. */
  port?: number;
  /** The `host` or `host:port` at which others reach this participant. Default: `DCPS_ADVERTISE`, else its own. */
  advertise?: string;
  /** How long peers wait before giving this participant up. Default: `DCPS_LEASE_DURATION`, else 10 s. */
  lease_duration: Duration_t;
  /**
   * `"udp"` is plain RTPS over UDP only. `"shm"` is shared memory with the participants on this host that have chosen it
   * too, and ZeroMQ with the rest. Default: `DCPS_TRANSPORT`, else `"zmq"`.
   */
  transport: "zmq" | "udp" | "shm";
  limits: NetworkLimits;
  /**
   * Default: `DCPS_SECRET_KEY_FILE` and `DCPS_ALLOWED_KEYS`. With neither, anyone who can reach the participant may
   * read and write.
   */
  security?: NetworkSecurity;
}
