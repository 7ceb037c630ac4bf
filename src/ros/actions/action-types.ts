import { type ActionSource, type ActionType, resolveAction, resolveMessage, resolveService } from "../types/index.js";

async function sharedTypes() {
  return {
    status: await resolveMessage("action_msgs/msg/GoalStatusArray"),
    cancelGoal: await resolveService("action_msgs/srv/CancelGoal"),
  };
}

/** An action's own types, and the two that all actions share. */
export type ActionTypes<Goal, Result, Feedback> = ActionType<Goal, Result, Feedback> &
  Awaited<ReturnType<typeof sharedTypes>>;

export async function resolveActionTypes<Source extends ActionSource>(source: Source) {
  return { ...(await resolveAction(source)), ...(await sharedTypes()) };
}
