import type { Time_t } from "../../index.js";
import { type GoalId, GoalStatus, goalIdText } from "./goal-status.js";

/** A goal that a server has accepted. Its status moves as in rcl_action's state machine. */
export class ServerGoal<Goal> {
  readonly id: string;
  /** Resolves to the response of `get_result`, once the goal has ended. */
  readonly outcome: Promise<{ status: GoalStatus; result?: unknown }>;
  readonly controller = new AbortController();
  status: GoalStatus = GoalStatus.ACCEPTED;
  hasFeedback = false;
  isAskedFor = false;
  settle: (outcome: Awaited<ServerGoal<Goal>["outcome"]>) => void = () => {};

  constructor(
    readonly info: { readonly goal_id: GoalId; readonly stamp: Time_t },
    readonly request: Goal,
  ) {
    this.id = goalIdText(info.goal_id);
    this.outcome = new Promise((resolve) => (this.settle = resolve));
  }

  get isCancelable(): boolean {
    return this.status === GoalStatus.ACCEPTED || this.status === GoalStatus.EXECUTING;
  }

  get isActive(): boolean {
    return this.isCancelable || this.status === GoalStatus.CANCELING;
  }

  /** How the goal ends if its handler returns, or gives way to the signal. */
  get regularEnd(): GoalStatus {
    if (this.status === GoalStatus.CANCELING) return GoalStatus.CANCELED;
    return this.controller.signal.aborted ? GoalStatus.ABORTED : GoalStatus.SUCCEEDED;
  }
}
