export type { ActionType, MessageType, ServiceType } from "./interface-types.js";
export {
  findStandardMessage,
  messageTypeOf,
  type RosType,
  resolveAction,
  resolveMessage,
  resolveService,
  rosType,
} from "./resolve.js";
export type {
  ActionSource,
  FeedbackOf,
  GoalOf,
  MessageOf,
  MessageSource,
  RequestOf,
  ResponseOf,
  ResultOf,
  ServiceSource,
} from "./sources.js";
export { fullTypeName } from "./type-names.js";
