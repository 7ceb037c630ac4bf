import type { PartialInput } from "../../cdr/index.js";
import {
  checkArgument,
  checkOptions,
  type Drainable,
  durationArgument,
  excludeFromUndelivered,
  ignoreDeleted,
  inTime,
  maxWaitOf,
  type ParticipantServices,
  servicesOf,
  Waiters,
} from "../../dcps/extension.js";
import {
  DdsError,
  DURATION_INFINITE,
  type Duration_t,
  milliseconds,
  RETCODE_ALREADY_DELETED,
  seconds,
} from "../../index.js";
import { rosTopicName } from "../names.js";
import type { NodeEndpoints } from "../node-endpoints.js";
import { rosQos } from "../profiles.js";
import { DEFAULT_CLOSE_WAIT_MS, RunningHandlers } from "../running-handlers.js";
import { createServiceServer } from "../services/index.js";
import { writePartial } from "../topics/publisher.js";
import type { CloseOptions } from "../wait-options.js";
import type { ActionTypes } from "./action-types.js";
import { goalsToCancel } from "./cancel-policy.js";
import { CancelCode, type GoalId, GoalStatus, goalIdText } from "./goal-status.js";
import { GoalTable } from "./goal-table.js";
import { ServerGoal } from "./server-goal.js";

/** What the handler of a goal is given besides the goal. */
export interface GoalContext<Result, Feedback> {
  /** 32 hexadecimal digits. */
  readonly id: string;
  /** Aborts when the goal is canceled, or the server closes. */
  readonly signal: AbortSignal;
  /** Sends feedback, unless the goal has ended. Members that are left out take their defaults. */
  readonly publishFeedback: (feedback?: PartialInput<Feedback>) => Promise<void>;
  /** Throws, so that the goal is aborted with this result. */
  readonly abort: (result?: PartialInput<Result>) => never;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a handler that was canceled may have no result to give.
type Returned<Result> = PartialInput<Result> | void;

/** Pursues a goal, and gives its result. */
export type GoalHandler<Goal, Result, Feedback> = (
  goal: Goal,
  context: GoalContext<Result, Feedback>,
) => Returned<Result> | PromiseLike<Returned<Result>>;

/** The options of `createActionServer`. */
export interface ActionServerOptions<Goal> {
  /** Whether to take the goal. Default: yes. */
  readonly accept?: ((goal: Goal) => boolean | Promise<boolean>) | undefined;
  /** Whether to let a client cancel the goal. Default: yes. */
  readonly acceptCancel?: ((goal: Goal) => boolean | Promise<boolean>) | undefined;
  /** How long a result is kept after its goal has ended. Default: 10 s. */
  readonly resultTimeout?: Duration_t | undefined;
}

/** A client that has died must not hold up the results of others for long. */
const FEEDBACK_WAIT_MS = 250;
/** A client may never ask for its result. */
const RESULT_REQUEST_WAIT_MS = 2000;

/** What `GoalContext.abort` throws. */
class Abort extends Error {
  constructor(readonly result: unknown) {
    super("The handler has aborted its goal.");
  }
}

/** Runs the goals of one action, side by side. */
export class ActionServer<Goal = unknown, Result = unknown, Feedback = unknown> {
  readonly #handlers: RunningHandlers;
  readonly #endpoints: NodeEndpoints;
  readonly #services: ParticipantServices;
  readonly #type: ActionTypes<Goal, Result, Feedback>;
  readonly #handler: GoalHandler<Goal, Result, Feedback>;
  readonly #options: ActionServerOptions<Goal>;
  readonly #goals: GoalTable<Goal>;
  readonly #resultRequests = new Waiters();
  readonly #status;
  readonly #feedback;
  readonly #servers;
  readonly #layer: Drainable = {
    noteCaller: () => this.#handlers.noteCaller(),
    drain: (maxWaitMs) => {
      // The close starts after this call, since a listener of a goal's signal may call it again.
      this.#closing ??= Promise.resolve().then(() => this.#close(maxWaitMs));
      return this.#closing.then(() => 0);
    },
  };
  #closing: Promise<void> | undefined;

  /** @internal */
  constructor(
    endpoints: NodeEndpoints,
    /** The action's full name. */
    readonly name: string,
    type: ActionTypes<Goal, Result, Feedback>,
    handler: GoalHandler<Goal, Result, Feedback>,
    options: ActionServerOptions<Goal>,
  ) {
    const { resultTimeout = seconds(10), ...rules } = checkOptions(options, [
      "accept",
      "acceptCancel",
      "resultTimeout",
    ]);
    for (const [option, rule] of Object.entries(rules)) {
      checkArgument(rule === undefined || typeof rule === "function", option, rule, "a function of the goal");
    }
    const resultTimeoutMs = durationArgument(resultTimeout, "resultTimeout");
    this.#endpoints = endpoints;
    this.#services = servicesOf(endpoints.participant);
    this.#type = type;
    this.#handler = handler;
    this.#options = options;
    this.#handlers = new RunningHandlers(this.#services);
    const base = `${name}/_action`;
    this.#feedback = endpoints.createWriter(rosTopicName(`${base}/feedback`), type.feedbackMessage, rosQos());
    this.#status = endpoints.createWriter(rosTopicName(`${base}/status`), type.status, rosQos("transient_local"));
    excludeFromUndelivered(this.#feedback);
    excludeFromUndelivered(this.#status);
    this.#goals = new GoalTable(this.#services, this.#status, resultTimeoutMs);
    this.#servers = [
      createServiceServer(endpoints, `${base}/cancel_goal`, type.cancelGoal, ({ goal_info }) =>
        this.#cancel(goal_info),
      ),
      createServiceServer(endpoints, `${base}/get_result`, type.getResult, ({ goal_id }) => this.#resultOf(goal_id), {
        isClosedByOwner: true,
      }),
      createServiceServer(endpoints, `${base}/send_goal`, type.sendGoal, ({ goal_id, goal }, { signal }) =>
        this.#take(goal_id, goal, signal),
      ),
    ];
    this.#services.addLayer(this.#layer);
  }

  /**
   * Aborts the signal of each goal, waits up to `max_wait` (5 s) for the handlers, and tells the clients that their
   * goals were aborted.
   */
  async close(options?: CloseOptions): Promise<void> {
    const maxWaitMs = maxWaitOf(options);
    this.#layer.noteCaller();
    await this.#layer.drain(maxWaitMs);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  /** All its waits share `maxWaitMs`. Without that, each has its own default. */
  async #close(maxWaitMs: number | undefined): Promise<void> {
    const { clock } = this.#services;
    const deadline = clock.now() + (maxWaitMs ?? Infinity);
    const remainingMs = () => Math.max(deadline - clock.now(), 0);
    const reason = new DdsError(RETCODE_ALREADY_DELETED, `The server of the action ${this.name} is closing.`);
    for (const goal of this.#goals.byId.values()) if (goal.isActive) goal.controller.abort(reason);
    await this.#handlers.finish(maxWaitMs ?? DEFAULT_CLOSE_WAIT_MS);
    for (const goal of this.#goals.byId.values()) this.#end(goal, GoalStatus.ABORTED);
    await Promise.all(Array.from(this.#goals.byId.values(), ({ outcome }) => outcome));
    await this.#untilResultsAreAskedFor(Math.min(remainingMs(), RESULT_REQUEST_WAIT_MS));
    const max_wait = maxWaitMs === undefined ? undefined : milliseconds(remainingMs());
    await Promise.all(this.#servers.map((server) => server.close({ max_wait })));
    this.#goals.close();
    this.#endpoints.delete(this.#feedback);
    this.#endpoints.delete(this.#status);
    this.#services.removeLayer(this.#layer);
  }

  /** A client asks for the result only once it has heard that its goal is accepted. */
  async #untilResultsAreAskedFor(maxWaitMs: number): Promise<void> {
    const { clock } = this.#services;
    const until = () => [...this.#goals.byId.values()].every(({ isAskedFor }) => isAskedFor);
    await inTime(this.#resultRequests.wait(clock, { until, maxWait: milliseconds(maxWaitMs), explain: () => "" }));
  }

  /** `signal` aborts if the client stops waiting for the answer. */
  async #take(goal_id: GoalId, request: Goal, signal: AbortSignal) {
    const isFree = () => !this.#closing && !signal.aborted && !this.#goals.byId.has(goalIdText(goal_id));
    if (!isFree() || !(await this.#allows(this.#options.accept, request)) || !isFree()) return { accepted: false };
    const stamp = this.#endpoints.participant.get_current_time();
    const goal = new ServerGoal({ goal_id, stamp }, request);
    this.#goals.add(goal);
    const handler = this.#services.instrumentation?.traceHandler({ kind: "goal", name: this.name }, this.#handler);
    // The reply leaves first, because ROS 2's clients drop the feedback of a goal that they do not know to be accepted.
    void this.#services.clock.nextTurn().then(() => this.#handlers.run(this.#execute, goal, handler ?? this.#handler));
    return { accepted: true, stamp };
  }

  readonly #execute = async (
    goal: ServerGoal<Goal>,
    handler: (...args: Parameters<GoalHandler<Goal, Result, Feedback>>) => unknown,
  ): Promise<void> => {
    const { id, request, controller } = goal;
    const { signal } = controller;
    if (signal.aborted) return this.#end(goal, goal.regularEnd);
    this.#goals.setStatus(goal, GoalStatus.EXECUTING);
    const publishFeedback = async (feedback: unknown) => {
      if (!goal.isActive) return;
      goal.hasFeedback = true;
      await writePartial(this.#feedback, this.#type.feedbackMessage, { goal_id: goal.info.goal_id, feedback });
    };
    const abort = (result: unknown) => {
      throw new Abort(this.#type.result.support.create(result as PartialInput<Result>));
    };
    try {
      const result = await handler(request, { id, signal, publishFeedback, abort });
      this.#end(goal, goal.regularEnd, this.#type.result.support.create(result as PartialInput<Result>));
    } catch (error) {
      if (error instanceof Abort) return this.#end(goal, GoalStatus.ABORTED, error.result);
      if (signal.aborted && isAbortOf(signal, error)) return this.#end(goal, goal.regularEnd);
      this.#end(goal, GoalStatus.ABORTED);
      // ROS 2 has no place for the reason, so the client cannot be told it.
      this.#services.warn(`A goal of the action ${this.name} was aborted, because its handler threw ${String(error)}`);
    }
  };

  #end(goal: ServerGoal<Goal>, status: GoalStatus, result?: unknown): void {
    if (!goal.isActive) return;
    this.#goals.end(goal, status);
    // A client drops the feedback that comes after the result, and the two travel on different topics.
    const acknowledged = (signal: AbortSignal) => this.#feedback.wait_for_acknowledgments(DURATION_INFINITE, signal);
    if (!goal.hasFeedback) goal.settle({ status, result });
    else {
      this.#services
        .within(FEEDBACK_WAIT_MS, acknowledged)
        .catch(ignoreDeleted)
        .finally(() => goal.settle({ status, result }));
    }
  }

  async #resultOf(id: GoalId) {
    const goal = this.#goals.byId.get(goalIdText(id));
    if (goal) goal.isAskedFor = true;
    this.#resultRequests.check();
    const outcome = await goal?.outcome;
    return (outcome ?? { status: GoalStatus.UNKNOWN }) as PartialInput<{ status: number; result: Result }>;
  }

  async #cancel(request: ServerGoal<Goal>["info"]) {
    const { code, selected } = goalsToCancel(this.#goals.byId, request);
    const answers = await Promise.all(selected.map((goal) => this.#allows(this.#options.acceptCancel, goal.request)));
    const canceling = selected.filter((goal, index) => answers[index] && goal.isCancelable);
    for (const goal of canceling) {
      this.#goals.setStatus(goal, GoalStatus.CANCELING);
      goal.controller.abort();
    }
    const isRefused = selected.length > 0 && canceling.length === 0;
    return { return_code: isRefused ? CancelCode.REJECTED : code, goals_canceling: canceling.map(({ info }) => info) };
  }

  /** A rule that throws refuses, and its error goes to the `error` event. */
  async #allows(rule: ActionServerOptions<Goal>["accept"], goal: Goal): Promise<boolean> {
    try {
      return !rule || Boolean(await rule(goal));
    } catch (error) {
      this.#services.reportError(error);
      return false;
    }
  }
}

/** Node's own functions reject with an AbortError whose cause is the signal's reason. */
function isAbortOf({ reason }: AbortSignal, error: unknown): boolean {
  return error === reason || (error instanceof Error && error.cause === reason);
}
