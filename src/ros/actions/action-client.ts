import { randomUUID } from "node:crypto";
import type { PartialInput } from "../../cdr/index.js";
import {
  checkArgument,
  checkOptions,
  durationArgument,
  maxWaitOf,
  onAbort,
  type ParticipantServices,
  servicesOf,
} from "../../dcps/extension.js";
import {
  DdsError,
  DURATION_INFINITE,
  type Duration_t,
  milliseconds,
  RETCODE_ERROR,
  RETCODE_TIMEOUT,
} from "../../index.js";
import { rosTopicName } from "../names.js";
import type { NodeEndpoints } from "../node-endpoints.js";
import { rosQos } from "../profiles.js";
import { DEFAULT_CLOSE_WAIT_MS, RunningHandlers } from "../running-handlers.js";
import { createServiceClient } from "../services/index.js";
import { type CloseOptions, DEFAULT_MAX_WAIT, WAIT_OPTIONS, type WaitOptions } from "../wait-options.js";
import type { ActionTypes } from "./action-types.js";
import { GoalError } from "./goal-error.js";
import { type GoalId, GoalStatus, goalIdText } from "./goal-status.js";

/** The options of an action's `call` and `sendGoal`. */
export interface GoalOptions<Feedback> {
  /** How long to wait for a server, and for it to accept the goal. Default: 10 s. The goal itself may take any time. */
  readonly max_wait?: Duration_t | undefined;
  /** When it aborts, the server is asked to cancel the goal, and the call rejects at once. */
  readonly signal?: AbortSignal | undefined;
  readonly onFeedback?: ((feedback: Feedback) => unknown) | undefined;
}

/** A goal that a server has accepted. */
export interface GoalHandle<Result> {
  /** 32 hexadecimal digits. */
  readonly id: string;
  /** Rejects with a GoalError if the goal is aborted or canceled. It need not be awaited. */
  readonly result: Promise<Result>;
  /** Resolves to whether the server has agreed to cancel the goal. */
  cancel(options?: WaitOptions): Promise<boolean>;
}

interface OpenGoal<Feedback> {
  readonly onFeedback: GoalOptions<Feedback>["onFeedback"];
  /** Ends the wait for the reply or the result. */
  readonly controller: AbortController;
  isAccepted: boolean;
}

const FAILURES: Partial<Record<number, GoalError["status"]>> = {
  [GoalStatus.ABORTED]: "aborted",
  [GoalStatus.CANCELED]: "canceled",
};

/** Sends the goals of one action. */
export class ActionClient<Goal = unknown, Result = unknown, Feedback = unknown> {
  readonly #endpoints: NodeEndpoints;
  readonly #services: ParticipantServices;
  readonly #type: ActionTypes<Goal, Result, Feedback>;
  /** By id, from just before a goal is sent, since its feedback may arrive before the reply. */
  readonly #goals = new Map<string, OpenGoal<Feedback>>();
  readonly #callbacks: RunningHandlers;
  /** The cancellations that no caller waits for. */
  readonly #cancellations: RunningHandlers;
  readonly #feedback;
  readonly #status;
  readonly #cancelGoal;
  readonly #getResult;
  readonly #sendGoal;
  #closing: Promise<void> | undefined;

  /** @internal */
  constructor(
    endpoints: NodeEndpoints,
    /** The action's full name. */
    readonly name: string,
    type: ActionTypes<Goal, Result, Feedback>,
    callbacks: RunningHandlers,
  ) {
    this.#endpoints = endpoints;
    this.#services = servicesOf(endpoints.participant);
    this.#type = type;
    this.#callbacks = callbacks;
    this.#cancellations = new RunningHandlers(this.#services);
    // Readers are announced in order, so a server that can reply to `send_goal` knows all the others.
    const base = `${name}/_action`;
    this.#feedback = endpoints.createReader(rosTopicName(`${base}/feedback`), type.feedbackMessage, rosQos());
    // Nothing takes the statuses, but they belong to an action's client in the graph.
    this.#status = endpoints.createReader(rosTopicName(`${base}/status`), type.status, rosQos("transient_local"));
    this.#cancelGoal = createServiceClient(endpoints, `${base}/cancel_goal`, type.cancelGoal);
    this.#getResult = createServiceClient(endpoints, `${base}/get_result`, type.getResult);
    this.#sendGoal = createServiceClient(endpoints, `${base}/send_goal`, type.sendGoal);
    this.#feedback.on("data_available", (reader) => {
      for (const { data, info } of reader.take()) {
        const callback = data && this.#goals.get(goalIdText(data.goal_id))?.onFeedback;
        if (callback) callbacks.runForMessage(`${base}/feedback`, info.headers, callback, data.feedback);
      }
    });
    this.#feedback.on("subscription_matched", (_, { current_count }) => {
      if (current_count === 0) for (const goal of this.#goals.values()) this.#onServerGone(goal);
    });
  }

  /** Whether a server is there to take a goal. */
  get isAvailable(): boolean {
    return this.#clients.every(({ isAvailable }) => isAvailable);
  }

  async waitForServer(options: WaitOptions = {}): Promise<void> {
    const { max_wait = DEFAULT_MAX_WAIT, signal } = checkOptions(options, WAIT_OPTIONS);
    await Promise.all(this.#clients.map((client) => client.waitForService({ max_wait, signal })));
  }

  /** Sends a goal, and resolves to its result. It rejects with a GoalError unless the goal succeeds. */
  async call(goal?: PartialInput<Goal>, options?: GoalOptions<Feedback>): Promise<Result> {
    return (await this.sendGoal(goal, options)).result;
  }

  /** Resolves once the server has accepted the goal. It rejects with a GoalError if the server rejects it. */
  async sendGoal(partial?: PartialInput<Goal>, options: GoalOptions<Feedback> = {}): Promise<GoalHandle<Result>> {
    const { max_wait = DEFAULT_MAX_WAIT, signal, onFeedback } = checkOptions(options, [...WAIT_OPTIONS, "onFeedback"]);
    checkArgument(onFeedback === undefined || typeof onFeedback === "function", "onFeedback", onFeedback, "a function");
    const goal = this.#type.goal.support.create(partial);
    const { clock } = this.#services;
    const deadline = clock.now() + durationArgument(max_wait, "max_wait");
    await this.waitForServer({ max_wait, signal });
    const left = milliseconds(Math.max(0, deadline - clock.now()));
    signal?.throwIfAborted();
    const send = () => this.#send(goal, { max_wait: left, signal, onFeedback });
    const span = this.#services.instrumentation?.startSend("goal", this.name);
    if (!span) return send();
    const accepted = span.run(send);
    accepted
      .then(({ result }) => result)
      .then(
        () => span.end(),
        (error) => span.fail(error),
      );
    return accepted;
  }

  /** The results that are still awaited reject with ALREADY_DELETED. Their goals go on, unless they were canceled. */
  async close(options?: CloseOptions): Promise<void> {
    const maxWaitMs = maxWaitOf(options) ?? DEFAULT_CLOSE_WAIT_MS;
    this.#closing ??= this.#close(maxWaitMs);
    return this.#closing;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  get #clients() {
    return [this.#sendGoal, this.#getResult, this.#cancelGoal];
  }

  async #close(maxWaitMs: number): Promise<void> {
    await this.#cancellations.finish(maxWaitMs);
    await Promise.all(this.#clients.map((client) => client.close()));
    this.#endpoints.delete(this.#feedback);
    this.#endpoints.delete(this.#status);
  }

  async #send(goal: Goal, { max_wait, signal, onFeedback }: GoalOptions<Feedback>): Promise<GoalHandle<Result>> {
    const goal_id = { uuid: Buffer.from(randomUUID().replaceAll("-", ""), "hex") };
    const id = goalIdText(goal_id);
    const controller = new AbortController();
    const open = { onFeedback, controller, isAccepted: false };
    this.#goals.set(id, open);
    const reply = this.#sendGoal.call({ goal_id, goal } as PartialInput<{ goal_id: GoalId; goal: Goal }>, { max_wait });
    const stopListening =
      signal &&
      onAbort(signal, () => {
        this.#withdraw(goal_id, reply);
        controller.abort(signal.reason);
      });
    const forget = () => {
      this.#goals.delete(id);
      stopListening?.();
    };
    try {
      open.isAccepted = (await unlessAborted(reply, controller.signal)).accepted;
      if (!open.isAccepted) throw new GoalError(this.name, "rejected");
    } catch (error) {
      forget();
      // The server may yet accept a goal whose caller was told that it has failed.
      if (!signal?.aborted && error instanceof DdsError && error.code === RETCODE_TIMEOUT)
        this.#withdraw(goal_id, reply);
      throw error;
    }
    if (!this.#getResult.isAvailable) this.#onServerGone(open);
    const result = this.#resultOf(goal_id, controller.signal);
    result.then(forget, forget);
    return { id, result, cancel: (options) => this.#cancel(goal_id, options) };
  }

  /** A request for a result that the server did not live to see would wait for the next server, without limit. */
  #onServerGone({ isAccepted, controller }: OpenGoal<Feedback>): void {
    const message = `The server of the action ${this.name} has left before its goal ended.`;
    if (isAccepted) controller.abort(new DdsError(RETCODE_ERROR, message));
  }

  async #resultOf(goal_id: GoalId, signal: AbortSignal): Promise<Result> {
    const { status, result } = await this.#getResult.call({ goal_id }, { max_wait: DURATION_INFINITE, signal });
    if (status === GoalStatus.SUCCEEDED) return result;
    const failure = FAILURES[status];
    throw failure ? new GoalError(this.name, failure, result) : new GoalError(this.name, "unknown");
  }

  async #cancel(goal_id: GoalId, options?: WaitOptions): Promise<boolean> {
    const { goals_canceling } = await this.#cancelGoal.call({ goal_info: { goal_id } }, options);
    return goals_canceling.length > 0;
  }

  /** Cancels a goal that no one waits for any more. A server can cancel it only once it has replied. */
  #withdraw(goal_id: GoalId, reply: Promise<unknown>): void {
    // The caller has had its error, and has no use for a second.
    const done = reply.finally(() => this.#cancelGoal.isAvailable && this.#cancel(goal_id)).catch(() => {});
    // Both this client's close and its node's wait for it.
    for (const handlers of [this.#cancellations, this.#callbacks]) handlers.run(() => done);
  }
}

/** Settles as `promise` does, or rejects with the signal's reason as soon as that aborts. */
function unlessAborted<Value>(promise: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason));
    promise.then(resolve, reject);
  });
}
