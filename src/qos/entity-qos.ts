import { basename } from "node:path";
import { DURATION_INFINITE, type Duration_t, milliseconds, seconds } from "../base/time.js";
import * as policy from "./policies.js";

/** The QoS of the DomainParticipantFactory. */
export interface DomainParticipantFactoryQos {
  entity_factory: policy.EntityFactoryQosPolicy;
}

/** The QoS of a DomainParticipant. */
export interface DomainParticipantQos {
  user_data: policy.UserDataQosPolicy;
  entity_factory: policy.EntityFactoryQosPolicy;
  network: policy.NetworkQosPolicy;
}

/** The policies that topics, writers and readers all have. */
interface DataQos {
  durability: policy.DurabilityQosPolicy;
  deadline: policy.DeadlineQosPolicy;
  latency_budget: policy.LatencyBudgetQosPolicy;
  liveliness: policy.LivelinessQosPolicy;
  reliability: policy.ReliabilityQosPolicy;
  destination_order: policy.DestinationOrderQosPolicy;
  history: policy.HistoryQosPolicy;
  resource_limits: policy.ResourceLimitsQosPolicy;
  ownership: policy.OwnershipQosPolicy;
  representation: policy.DataRepresentationQosPolicy;
}

/** The policies that topics and writers have, and readers lack. */
interface SourceQos {
  durability_service: policy.DurabilityServiceQosPolicy;
  transport_priority: policy.TransportPriorityQosPolicy;
  lifespan: policy.LifespanQosPolicy;
}

/** The QoS of a Topic. Writers and readers do not inherit it: see `copy_from_topic_qos`. */
export interface TopicQos extends DataQos, SourceQos {
  topic_data: policy.TopicDataQosPolicy;
}

/** The QoS of a Publisher. */
export interface PublisherQos {
  presentation: policy.PresentationQosPolicy;
  partition: policy.PartitionQosPolicy;
  group_data: policy.GroupDataQosPolicy;
  entity_factory: policy.EntityFactoryQosPolicy;
}

/** The QoS of a Subscriber. */
export interface SubscriberQos extends PublisherQos {}

/** The QoS of a DataWriter. */
export interface DataWriterQos extends DataQos, SourceQos {
  user_data: policy.UserDataQosPolicy;
  ownership_strength: policy.OwnershipStrengthQosPolicy;
  writer_data_lifecycle: policy.WriterDataLifecycleQosPolicy;
}

/** The QoS of a DataReader. */
export interface DataReaderQos extends DataQos {
  user_data: policy.UserDataQosPolicy;
  time_based_filter: policy.TimeBasedFilterQosPolicy;
  reader_data_lifecycle: policy.ReaderDataLifecycleQosPolicy;
  type_consistency: policy.TypeConsistencyEnforcementQosPolicy;
}

interface QosByKind {
  DomainParticipantFactory: DomainParticipantFactoryQos;
  DomainParticipant: DomainParticipantQos;
  Topic: TopicQos;
  Publisher: PublisherQos;
  Subscriber: SubscriberQos;
  DataWriter: DataWriterQos;
  DataReader: DataReaderQos;
}

export type QosKind = keyof QosByKind;
export type QosOf<K extends QosKind> = QosByKind[K];
export type AllPolicies = DomainParticipantQos & TopicQos & PublisherQos & DataWriterQos & DataReaderQos;
export type PolicyName = keyof AllPolicies;

/** Any part of a QoS. Durations and lists are given whole, and bytes may be a plain array. */
export type PartialQos<Q> = { readonly [Name in keyof Q]?: PartialValue<Q[Name]> | undefined };

type PartialValue<V> = V extends Uint8Array
  ? Uint8Array | readonly number[]
  : V extends readonly (infer Element)[]
    ? readonly Element[]
    : V extends Duration_t
      ? Readonly<Duration_t>
      : V extends object
        ? PartialQos<V>
        : V;

/** The factory's current default; in `set_default_participant_qos`, the standard's. */
export const PARTICIPANT_QOS_DEFAULT: PartialQos<DomainParticipantQos> = Object.freeze({});
/** The participant's current default; in `set_default_topic_qos`, the standard's. */
export const TOPIC_QOS_DEFAULT: PartialQos<TopicQos> = Object.freeze({});
/** The participant's current default; in `set_default_publisher_qos`, the standard's. */
export const PUBLISHER_QOS_DEFAULT: PartialQos<PublisherQos> = Object.freeze({});
/** The participant's current default; in `set_default_subscriber_qos`, the standard's. */
export const SUBSCRIBER_QOS_DEFAULT: PartialQos<SubscriberQos> = Object.freeze({});
/** The publisher's current default; in `set_default_datawriter_qos`, the standard's. */
export const DATAWRITER_QOS_DEFAULT: PartialQos<DataWriterQos> = Object.freeze({});
/** The subscriber's current default; in `set_default_datareader_qos`, the standard's. */
export const DATAREADER_QOS_DEFAULT: PartialQos<DataReaderQos> = Object.freeze({});

/**
 * This mark survives `{ ...sentinel }`, so such a copy can be refused rather than silently lose the topic's policies.
 */
export const USE_TOPIC_MARK = Symbol("USE_TOPIC_QOS");
const useTopicSentinel = (): object => Object.freeze({ [USE_TOPIC_MARK]: true });
/** The publisher's default, overwritten with the topic's policies. */
export const DATAWRITER_QOS_USE_TOPIC_QOS: PartialQos<DataWriterQos> = useTopicSentinel();
/** The subscriber's default, overwritten with the topic's policies. */
export const DATAREADER_QOS_USE_TOPIC_QOS: PartialQos<DataReaderQos> = useTopicSentinel();

const MIB = 1024 * 1024;
const infinite = (): Duration_t => ({ ...DURATION_INFINITE });
const noBytes = () => ({ value: new Uint8Array(0) });
const autoenable = () => ({ autoenable_created_entities: true });

function unlimited(): policy.ResourceLimitsQosPolicy {
  const none = policy.LENGTH_UNLIMITED;
  return { max_samples: none, max_instances: none, max_samples_per_instance: none };
}

function standardNetwork(): policy.NetworkQosPolicy {
  return {
    name: basename(process.argv[1] ?? "") || "node",
    interface: "loopback",
    multicast: true,
    multicast_data: true,
    peers: [],
    lease_duration: seconds(10),
    transport: "zmq",
    limits: {
      max_sample_bytes: 128 * MIB,
      send_window_bytes: 4 * MIB,
      max_cache_bytes: 1024 * MIB,
      max_reassembly_bytes: 256 * MIB,
      max_peers: 1024,
      max_endpoints: 100_000,
    },
  };
}

function standardData(reliability: policy.ReliabilityQosPolicyKind): DataQos {
  return {
    durability: { kind: policy.VOLATILE_DURABILITY_QOS },
    deadline: { period: infinite() },
    latency_budget: { duration: seconds(0) },
    liveliness: { kind: policy.AUTOMATIC_LIVELINESS_QOS, lease_duration: infinite() },
    reliability: { kind: reliability, max_blocking_time: milliseconds(100) },
    destination_order: { kind: policy.BY_RECEPTION_TIMESTAMP_DESTINATIONORDER_QOS },
    history: { kind: policy.KEEP_LAST_HISTORY_QOS, depth: 1 },
    resource_limits: unlimited(),
    ownership: { kind: policy.SHARED_OWNERSHIP_QOS },
    representation: { value: [] },
  };
}

function standardSource(): SourceQos {
  return {
    durability_service: {
      service_cleanup_delay: seconds(0),
      history_kind: policy.KEEP_LAST_HISTORY_QOS,
      history_depth: 1,
      ...unlimited(),
    },
    transport_priority: { value: 0 },
    lifespan: { duration: infinite() },
  };
}

function standardGroup(): PublisherQos {
  return {
    presentation: { access_scope: policy.INSTANCE_PRESENTATION_QOS, coherent_access: false, ordered_access: false },
    partition: { name: [] },
    group_data: noBytes(),
    entity_factory: autoenable(),
  };
}

const STANDARD_QOS: { readonly [K in QosKind]: () => QosOf<K> } = {
  DomainParticipantFactory: () => ({ entity_factory: autoenable() }),
  DomainParticipant: () => ({ user_data: noBytes(), entity_factory: autoenable(), network: standardNetwork() }),
  Topic: () => ({ topic_data: noBytes(), ...standardData(policy.BEST_EFFORT_RELIABILITY_QOS), ...standardSource() }),
  Publisher: standardGroup,
  Subscriber: standardGroup,
  DataWriter: () => ({
    ...standardData(policy.RELIABLE_RELIABILITY_QOS),
    ...standardSource(),
    user_data: noBytes(),
    ownership_strength: { value: 0 },
    writer_data_lifecycle: { autodispose_unregistered_instances: true },
  }),
  DataReader: () => ({
    ...standardData(policy.BEST_EFFORT_RELIABILITY_QOS),
    user_data: noBytes(),
    time_based_filter: { minimum_separation: seconds(0) },
    reader_data_lifecycle: {
      autopurge_nowriter_samples_delay: infinite(),
      autopurge_disposed_samples_delay: infinite(),
    },
    type_consistency: {
      kind: policy.ALLOW_TYPE_COERCION,
      ignore_sequence_bounds: true,
      ignore_string_bounds: true,
      ignore_member_names: false,
      prevent_type_widening: false,
      force_type_validation: false,
    },
  }),
};

export const QOS_KINDS = Object.keys(STANDARD_QOS) as readonly QosKind[];

/** A new copy of the standard's defaults. */
export function standardQos<K extends QosKind>(kind: K): QosOf<K> {
  return STANDARD_QOS[kind]();
}

export function policiesOf(kind: QosKind): PolicyName[] {
  return Object.keys(standardQos(kind)) as PolicyName[];
}
