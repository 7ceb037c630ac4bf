import { escapeControls } from "../base/escape.js";
import { DdsError, seconds, type TypeSupport } from "../index.js";
import { findStandardMessage, type MessageType, messageTypeOf } from "../ros/types/index.js";
import { CommandFailure } from "./command-failure.js";
import type { DomainSnapshot } from "./domain-snapshot.js";
import { explainAbsence } from "./explain-absence.js";
import { announcedHashOf } from "./ros/announced-hash.js";
import { checkDefinition } from "./ros/other-definitions.js";
import { rosNameOf, rosTypeNameOf } from "./ros/ros-names.js";
import { describesType, standardTypeOf } from "./ros/standard-type.js";

/** How long a participant that uses the topic may take to reply to a type lookup. */
const LOOKUP_TIME = seconds(5);

/** The names that other participants have announced for the topic's type. */
export function announcedTypeNames(snapshot: DomainSnapshot, topic: string): string[] {
  return [...(snapshot.byTopic().get(topic)?.typeNames ?? [])];
}

export interface TopicType {
  readonly type: TypeSupport;
  /** The type's name and hash in ROS 2, if the topic and the type are of ROS 2. */
  readonly ros?: Pick<MessageType, "name" | "hash">;
}

/** The standard type of ROS 2 that the topic has, or else the type that its participants describe. */
export async function discoverType(snapshot: DomainSnapshot, topic: string, stop: AbortSignal): Promise<TopicType> {
  const [typeName] = announcedTypeNames(snapshot, topic);
  if (typeName === undefined) {
    throw new CommandFailure(escapeControls(explainAbsence(snapshot, "writer or reader", topic)));
  }
  const lookUp = () => snapshot.participant.find_type(topic, LOOKUP_TIME, stop).catch(adviseIdl);
  // The name of a request or a reply does not tell its layout, which depends on the middleware.
  const name = topic.startsWith("rt/") && rosTypeNameOf(typeName);
  if (!name) return { type: await lookUp() };
  const endpoints = [...snapshot.endpointsOf(topic), ...snapshot.observersOf(topic)];
  const standard = await standardTypeOf(endpoints);
  if (standard) {
    checkDefinition(snapshot, endpoints, standard);
    return { type: standard.support, ros: standard };
  }
  const describer = endpoints.find(describesType);
  if (endpoints.length > 0 && !describer) {
    const problem = `${name} is not a standard message, and ROS 2 describes no type on the network.`;
    throw new CommandFailure(`${problem} For echo, pub and monitor, give its .msg file or package folder with --idl.`);
  }
  const { type, ros } = withRosHash(topic, await lookUp());
  // Only the standard type itself is sure to have the defaults of its members.
  const namesake = await findStandardMessage(name);
  const hash = describer && announcedHashOf(describer);
  return { type: namesake && namesake.hash === ros?.hash ? namesake.support : type, ros: hash ? { name, hash } : ros };
}

export function adviseIdl(error: unknown): never {
  throw error instanceof DdsError
    ? new CommandFailure(`${error.message} For echo, pub and monitor, give --idl FILE.`)
    : error;
}

export function withRosHash(topic: string, type: TypeSupport): TopicType {
  if (!rosNameOf(topic) || !rosTypeNameOf(type.get_type_name())) return { type };
  try {
    return { type, ros: messageTypeOf(type) };
  } catch (error) {
    // IDL can give a name of ROS 2 to a type that ROS 2 has no hash for, such as one with a union.
    if (error instanceof DdsError) return { type };
    throw error;
  }
}
