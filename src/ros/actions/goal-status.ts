// The constants of action_msgs/msg/GoalStatus and action_msgs/srv/CancelGoal.

export const GoalStatus = {
  UNKNOWN: 0,
  ACCEPTED: 1,
  EXECUTING: 2,
  CANCELING: 3,
  SUCCEEDED: 4,
  CANCELED: 5,
  ABORTED: 6,
} as const;
export type GoalStatus = (typeof GoalStatus)[keyof typeof GoalStatus];

export const CancelCode = { NONE: 0, REJECTED: 1, UNKNOWN_GOAL_ID: 2, GOAL_TERMINATED: 3 } as const;

/** unique_identifier_msgs/msg/UUID. */
export interface GoalId {
  readonly uuid: Uint8Array;
}

/** A goal's id as 32 hexadecimal digits. */
export function goalIdText({ uuid }: GoalId): string {
  return Buffer.from(uuid).toString("hex");
}
