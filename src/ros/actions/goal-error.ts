import { DdsError, RETCODE_ERROR } from "../../index.js";

const EXPLANATIONS = {
  rejected: "rejected the goal",
  aborted: "aborted the goal",
  canceled: "canceled the goal",
  unknown: "does not know the goal. It may have restarted, or another server has the same name",
} as const;

/** A goal did not succeed. */
export class GoalError<Result = unknown> extends DdsError {
  /** @internal */
  constructor(
    action: string,
    readonly status: "rejected" | "aborted" | "canceled" | "unknown",
    /** What the server gave with an aborted or canceled goal. */
    readonly result?: Result,
  ) {
    super(RETCODE_ERROR, `The server of the action ${action} ${EXPLANATIONS[status]}.`);
  }
}
