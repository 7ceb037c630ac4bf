/// <reference types="node" preserve="true" />
export * from "./base/errors.js";
export { HANDLE_NIL, type InstanceHandle_t } from "./base/handles.js";
export {
  DURATION_INFINITE,
  DURATION_INFINITE_NSEC,
  DURATION_INFINITE_SEC,
  DURATION_ZERO,
  DURATION_ZERO_NSEC,
  DURATION_ZERO_SEC,
  type Duration_t,
  milliseconds,
  seconds,
  TIME_INVALID,
  TIME_INVALID_NSEC,
  TIME_INVALID_SEC,
  type Time_t,
} from "./base/time.js";
export { type Input, TypeSupport } from "./cdr/type-support.js";
export { check_match, type MatchCheck, type ReaderDescription, type WriterDescription } from "./dcps/check-match.js";
export { DomainParticipantFactory, TheParticipantFactory } from "./dcps/domain/factory.js";
export { type DomainId_t, DomainParticipant } from "./dcps/domain/participant.js";
export type { CloseResult } from "./dcps/domain/participant-closing.js";
export { Condition, GuardCondition, StatusCondition } from "./dcps/infrastructure/conditions.js";
export { Entity } from "./dcps/infrastructure/entity.js";
export * from "./dcps/infrastructure/statuses.js";
export { WaitSet } from "./dcps/infrastructure/wait-set.js";
export type {
  DataReaderListener,
  DataWriterListener,
  DomainParticipantListener,
  Listener,
  PublisherListener,
  SubscriberListener,
  TopicListener,
} from "./dcps/listeners.js";
export { DataWriter } from "./dcps/publication/data-writer.js";
export { Publisher } from "./dcps/publication/publisher.js";
export type { WriteParams } from "./dcps/publication/write-params.js";
export { DataReader } from "./dcps/subscription/data-reader.js";
export type { LoanedSamples } from "./dcps/subscription/loans.js";
export { QueryCondition, ReadCondition } from "./dcps/subscription/read-conditions.js";
export { Subscriber } from "./dcps/subscription/subscriber.js";
export type {
  BuiltinTopicKey_t,
  ParticipantBuiltinTopicData,
  PublicationBuiltinTopicData,
  SubscriptionBuiltinTopicData,
  TopicBuiltinTopicData,
} from "./dcps/topic/builtin-data.js";
export { ContentFilteredTopic, MultiTopic } from "./dcps/topic/derived-topics.js";
export { Topic } from "./dcps/topic/topic.js";
export { TopicDescription } from "./dcps/topic/topic-description.js";
export type { Mismatch } from "./discovery/matching/mismatches.js";
export type { ParticipantDetails } from "./discovery/spdp/participant-details.js";
export type { ParticipantStatistics, Statistics } from "./endpoint/statistics.js";
export type { Sample, SampleInfo } from "./history/reader/sample.js";
export * from "./history/reader/states.js";
export * from "./qos/index.js";
export type { SampleHeaders, SampleIdentity } from "./rtps/messages/sample-metadata.js";
