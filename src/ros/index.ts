export { RemoteError } from "../rpc/errors.js";
export type { ActionClient, GoalHandle, GoalOptions } from "./actions/action-client.js";
export type { ActionServer, ActionServerOptions, GoalContext, GoalHandler } from "./actions/action-server.js";
export { GoalError } from "./actions/goal-error.js";
export { createNode, type NodeOptions } from "./create-node.js";
export type { GraphNode, GraphService, GraphTopic } from "./graph/listings.js";
export { rosTopicName, rosTypeName } from "./names.js";
export type { Node, NodeEvents } from "./node.js";
export type { ParameterOptions } from "./parameters/declaration.js";
export type { Parameter } from "./parameters/parameter-table.js";
export type { ParameterRange } from "./parameters/range.js";
export type { ParameterType, ParameterValue } from "./parameters/values.js";
export { type QosOptions, type RosPolicies, type RosProfile, rosQos } from "./profiles.js";
export type { ServiceClient, ServiceHandler, ServiceServer } from "./services/index.js";
export type { Publisher } from "./topics/publisher.js";
export type { MessageCallback, Subscription } from "./topics/subscription.js";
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
export type { CloseOptions, WaitOptions } from "./wait-options.js";
