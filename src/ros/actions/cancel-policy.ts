import { compareDurations } from "../../dcps/extension.js";
import { CancelCode, goalIdText } from "./goal-status.js";
import type { ServerGoal } from "./server-goal.js";

const NO_ID = "0".repeat(32);

/**
 * The goals that a CancelGoal request means: the one with its id, and those accepted at or before its stamp. With
 * neither, it means all. As in rcl_action, only a request for a single goal can fail.
 */
export function goalsToCancel<Goal>(
  goals: ReadonlyMap<string, ServerGoal<Goal>>,
  { goal_id, stamp }: ServerGoal<Goal>["info"],
): { readonly code: number; readonly selected: ServerGoal<Goal>[] } {
  const id = goalIdText(goal_id);
  const hasStamp = stamp.sec !== 0 || stamp.nanosec !== 0;
  const isMeant = (goal: ServerGoal<Goal>) =>
    goal.id === id || (hasStamp ? compareDurations(goal.info.stamp, stamp) <= 0 : id === NO_ID);
  const selected = [...goals.values()].filter((goal) => goal.isCancelable && isMeant(goal));
  if (selected.length > 0 || hasStamp || id === NO_ID) return { code: CancelCode.NONE, selected };
  return { code: goals.has(id) ? CancelCode.GOAL_TERMINATED : CancelCode.UNKNOWN_GOAL_ID, selected };
}
