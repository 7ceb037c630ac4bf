export { rosTopicName, rosTypeName } from "./names.js";
export { type RosProfile, rosQos } from "./profiles.js";
export {
  type ActionSource,
  type ActionType,
  type FeedbackOf,
  type GoalOf,
  type MessageOf,
  type MessageSource,
  type MessageType,
  type RequestOf,
  type ResponseOf,
  type ResultOf,
  type RosType,
  rosType,
  type ServiceSource,
  type ServiceType,
} from "./types/index.js";
