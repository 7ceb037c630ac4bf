// The names that ROS 2 has for what DDS announces.
import { GRAPH_TOPIC } from "../../ros/graph/graph-type.js";

/** Every node has these, whether or not anyone uses them. */
const BUILT_IN_TOPIC = /^rt\/(?:.+\/)?(?:rosout|parameter_events|_service_event|transition_event)$/s;
const TYPE_NAME = /^(\w+)::(msg|srv|action)::dds_::(\w+)_$/;

/** What a DDS topic carries in ROS 2. A service takes two topics, and an action eight. */
export interface RosName {
  readonly kind: "topic" | "service" | "action";
  /** Such as `/chatter`. */
  readonly name: string;
}

/** Undefined for a topic that is not of ROS 2. */
export function rosNameOf(topicName: string): RosName | undefined {
  const [, topic] = /^rt(\/.+)$/s.exec(topicName) ?? [];
  const [, service] = /^rq(\/.+)Request$/s.exec(topicName) ?? /^rr(\/.+)Reply$/s.exec(topicName) ?? [];
  const name = topic ?? service;
  if (name === undefined) return undefined;
  const [, action] = /^(.+)\/_action\/(?:send_goal|get_result|cancel_goal|feedback|status)$/s.exec(name) ?? [];
  return action ? { kind: "action", name: action } : { kind: topic ? "topic" : "service", name };
}

/** Turns `std_msgs::msg::dds_::String_` into `std_msgs/msg/String`. Undefined for a type that is not of ROS 2. */
export function rosTypeNameOf(typeName: string): string | undefined {
  return TYPE_NAME.exec(typeName)?.slice(1).join("/");
}

export function isBuiltInRosTopic(topicName: string): boolean {
  return topicName === GRAPH_TOPIC || BUILT_IN_TOPIC.test(topicName);
}
