export {
  DATAREADER_QOS_DEFAULT,
  DATAREADER_QOS_USE_TOPIC_QOS,
  DATAWRITER_QOS_DEFAULT,
  DATAWRITER_QOS_USE_TOPIC_QOS,
  type DataReaderQos,
  type DataWriterQos,
  type DomainParticipantFactoryQos,
  type DomainParticipantQos,
  PARTICIPANT_QOS_DEFAULT,
  type PartialQos,
  PUBLISHER_QOS_DEFAULT,
  type PublisherQos,
  SUBSCRIBER_QOS_DEFAULT,
  type SubscriberQos,
  TOPIC_QOS_DEFAULT,
  type TopicQos,
} from "./entity-qos.js";
export * from "./kinds.js";
export * from "./policy-ids.js";
export * from "./policy-structs.js";
export { QosProvider } from "./provider.js";
