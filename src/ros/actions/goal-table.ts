import { ignoreDeleted, type ParticipantServices, type Schedule } from "../../dcps/extension.js";
import type { DataWriter } from "../../index.js";
import type { MessageOf } from "../types/index.js";
import type { GoalStatus } from "./goal-status.js";
import type { ServerGoal } from "./server-goal.js";

/** The goals that a server has accepted, until their results expire. Each change is published on the `status` topic. */
export class GoalTable<Goal> {
  readonly #byId = new Map<string, ServerGoal<Goal>>();
  readonly #expiries: Schedule<string>;

  constructor(
    private readonly services: ParticipantServices,
    private readonly statusWriter: DataWriter<MessageOf<"action_msgs/msg/GoalStatusArray">>,
    private readonly resultTimeoutMs: number,
  ) {
    this.#expiries = services.createSchedule((id) => {
      this.#byId.delete(id);
      this.#publish();
    });
  }

  get byId(): ReadonlyMap<string, ServerGoal<Goal>> {
    return this.#byId;
  }

  add(goal: ServerGoal<Goal>): void {
    this.#byId.set(goal.id, goal);
    this.#publish();
  }

  setStatus(goal: ServerGoal<Goal>, status: GoalStatus): void {
    goal.status = status;
    this.#publish();
  }

  /** Gives the goal its final status, and keeps it for the result timeout. */
  end(goal: ServerGoal<Goal>, status: GoalStatus): void {
    this.setStatus(goal, status);
    this.#expiries.add(goal.id, this.services.clock.now() + this.resultTimeoutMs);
  }

  close(): void {
    this.#expiries.close();
    this.#byId.clear();
  }

  #publish(): void {
    const status_list = Array.from(this.#byId.values(), ({ info, status }) => ({ goal_info: info, status }));
    this.statusWriter.write({ status_list }).catch(ignoreDeleted).catch(this.services.reportError);
  }
}
