import type { TypeSupport } from "../../index.js";

/** A ROS 2 message type. */
export interface MessageType<T = unknown> {
  /** As in `"std_msgs/msg/String"`. */
  readonly name: string;
  readonly support: TypeSupport<T>;
  /** ROS 2's hash of the type: `RIHS01_` and 64 hexadecimal digits. */
  readonly hash: string;
}

/** A ROS 2 service type. */
export interface ServiceType<Request = unknown, Response = unknown> {
  /** As in `"std_srvs/srv/SetBool"`. */
  readonly name: string;
  readonly request: MessageType<Request>;
  readonly response: MessageType<Response>;
}

/** A `unique_identifier_msgs/msg/UUID`. */
type GoalId = { uuid: Uint8Array };

/** A ROS 2 action type, with the messages in which its goal, result and feedback travel. */
export interface ActionType<Goal = unknown, Result = unknown, Feedback = unknown> {
  /** As in `"example_interfaces/action/Fibonacci"`. */
  readonly name: string;
  readonly goal: MessageType<Goal>;
  readonly result: MessageType<Result>;
  readonly feedback: MessageType<Feedback>;
  readonly feedbackMessage: MessageType<{ goal_id: GoalId; feedback: Feedback }>;
  readonly sendGoal: ServiceType<
    { goal_id: GoalId; goal: Goal },
    { accepted: boolean; stamp: { sec: number; nanosec: number } }
  >;
  readonly getResult: ServiceType<{ goal_id: GoalId }, { status: number; result: Result }>;
}
