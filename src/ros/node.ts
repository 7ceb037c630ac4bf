import { isPromise } from "node:util/types";
import {
  checkArgument,
  checkEventName,
  checkOptions,
  emitError,
  nextTick,
  type ParticipantServices,
  SafeEmitter,
  servicesOf,
  Waiters,
} from "../dcps/extension.js";
import {
  type CloseResult,
  DdsError,
  type DomainParticipant,
  DURATION_INFINITE,
  RETCODE_ALREADY_DELETED,
} from "../index.js";
import { ActionClient } from "./actions/action-client.js";
import { ActionServer, type ActionServerOptions, type GoalHandler } from "./actions/action-server.js";
import { resolveActionTypes } from "./actions/action-types.js";
import { Graph } from "./graph/graph.js";
import {
  type GraphNode,
  type GraphService,
  type GraphTopic,
  listActions,
  listServices,
  listTopics,
} from "./graph/listings.js";
import type { NameKind, NodeName } from "./names.js";
import type { NodeEndpoints } from "./node-endpoints.js";
import type { ParameterOptions } from "./parameters/declaration.js";
import { serveParameters } from "./parameters/parameter-services.js";
import { type Parameter, ParameterTable } from "./parameters/parameter-table.js";
import type { ParameterTypes } from "./parameters/parameter-types.js";
import type { EmptyArrays, ParameterValue, Widened } from "./parameters/values.js";
import { type QosOptions, rosQos } from "./profiles.js";
import { DEFAULT_CLOSE_WAIT_MS, RunningHandlers } from "./running-handlers.js";
import {
  createServiceClient,
  createServiceServer,
  type ServiceClient,
  type ServiceHandler,
  type ServiceServer,
} from "./services/index.js";
import { Publisher } from "./topics/publisher.js";
import { type MessageCallback, Subscription } from "./topics/subscription.js";
import {
  type ActionSource,
  type FeedbackOf,
  type GoalOf,
  type MessageOf,
  type MessageSource,
  type RequestOf,
  type ResponseOf,
  type ResultOf,
  resolveMessage,
  resolveService,
  type ServiceSource,
} from "./types/index.js";
import { type CloseOptions, DEFAULT_MAX_WAIT, WAIT_OPTIONS, type WaitOptions } from "./wait-options.js";

/** What a `Node` emits. */
export interface NodeEvents {
  /** The graph may have changed: see `getNodes`, `getTopics`, `getServices` and `getActions`. */
  graph: () => void;
  /** A callback threw or rejected. With no handler, that is an uncaught exception. */
  error: (error: unknown) => void;
}

/** A new node cannot know how many others there are, so it gives them this long to answer. */
const DISCOVERY_WAIT_MS = 300;
/** The waits for a discovered participant are bounded, because one that has died answers nothing until its lease ends. */
const ANSWER_WAIT_MS = 1000;

/** A ROS 2 node. `createNode` makes one. */
export class Node extends SafeEmitter<NodeEvents> {
  readonly name: string;
  readonly namespace: string;
  /** Such as `/robot_1/talker`. */
  readonly fullName: string;
  readonly #names: NodeName;
  readonly #services: ParticipantServices;
  readonly #graph: Graph;
  readonly #endpoints: NodeEndpoints;
  readonly #parameters: ParameterTable;
  readonly #callbacks: RunningHandlers;
  readonly #graphWaiters = new Waiters();
  #isClosing = false;
  #takesMessages = true;

  /** @internal */
  constructor(
    /** The node's own participant. Closing it closes the node. */
    readonly participant: DomainParticipant,
    names: NodeName,
    types: ParameterTypes,
  ) {
    super();
    ({ name: this.name, namespace: this.namespace, fullName: this.fullName } = names);
    this.#names = names;
    this.#services = servicesOf(participant);
    this.#callbacks = new RunningHandlers(this.#services);
    this.#graph = new Graph(participant, names, () => this.#services.soon(this.#onGraphChange));
    this.#endpoints = this.#graph.ownEndpoints;
    this.#parameters = new ParameterTable(this.#endpoints, this.fullName, types.event, this.#callbacks);
    serveParameters(this.#endpoints, this.#parameters, types);
    participant.on("error", (error) => this.onHandlerError(error));
    // The servers of services and actions are layers too. All else works until the last layer has been drained.
    this.#services.addLayer({
      noteCaller: () => this.#callbacks.noteCaller(),
      drain: (maxWaitMs) => this.#drain(maxWaitMs),
    });
  }

  /** Resolves once the subscriptions that are known will get the first message. */
  async createPublisher<Type extends MessageSource>(
    type: Type,
    topic: string,
    options: QosOptions = {},
  ): Promise<Publisher<MessageOf<Type>>> {
    const qos = rosQos(checkOptions(options, ["qos"]).qos);
    const resolved = await resolveMessage(type);
    const publisher = new Publisher(this.#endpoints, this.#resolve(topic, "topic"), resolved, qos);
    await this.#graph.view.untilAnnounced("writer", ANSWER_WAIT_MS);
    return publisher;
  }

  /** Resolves once the other nodes know of the subscription. */
  async createSubscription<Type extends MessageSource>(
    type: Type,
    topic: string,
    callback: MessageCallback<MessageOf<Type>>,
    options: QosOptions = {},
  ): Promise<Subscription<MessageOf<Type>>> {
    const qos = rosQos(checkOptions(options, ["qos"]).qos);
    const resolved = await resolveMessage(type);
    const name = this.#resolve(topic, "topic");
    checkArgument(typeof callback === "function", "The callback", callback, "a function of the message");
    const subscription = new Subscription(this.#endpoints, name, resolved, qos);
    await this.#graph.view.untilAnnounced("reader", ANSWER_WAIT_MS);
    this.#checkOpen();
    subscription.start((message, info) => {
      if (this.#takesMessages) this.#callbacks.runForMessage(name, info.headers, callback, message, info);
    });
    return subscription;
  }

  /** Serves requests, side by side. Members that a response leaves out take their defaults. */
  async createService<Type extends ServiceSource>(
    type: Type,
    service: string,
    handler: ServiceHandler<RequestOf<Type>, ResponseOf<Type>>,
  ): Promise<ServiceServer> {
    const resolved = await resolveService(type);
    return createServiceServer(this.#endpoints, this.#resolve(service, "service"), resolved, handler);
  }

  /** A call waits for a server by itself. */
  async createClient<Type extends ServiceSource>(
    type: Type,
    service: string,
  ): Promise<ServiceClient<RequestOf<Type>, ResponseOf<Type>>> {
    const resolved = await resolveService(type);
    return createServiceClient(this.#endpoints, this.#resolve(service, "service"), resolved);
  }

  /** Pursues goals, side by side. A goal succeeds when its handler returns, and is aborted when it throws. */
  async createActionServer<Type extends ActionSource>(
    type: Type,
    action: string,
    handler: GoalHandler<GoalOf<Type>, ResultOf<Type>, FeedbackOf<Type>>,
    options: ActionServerOptions<GoalOf<Type>> = {},
  ): Promise<ActionServer<GoalOf<Type>, ResultOf<Type>, FeedbackOf<Type>>> {
    const types = await resolveActionTypes(type);
    const name = this.#resolve(action, "action");
    checkArgument(typeof handler === "function", "The handler", handler, "a function that gives the goal's result");
    return new ActionServer(this.#endpoints, name, types, handler, options);
  }

  /** A goal waits for a server by itself. */
  async createActionClient<Type extends ActionSource>(
    type: Type,
    action: string,
  ): Promise<ActionClient<GoalOf<Type>, ResultOf<Type>, FeedbackOf<Type>>> {
    const types = await resolveActionTypes(type);
    return new ActionClient(this.#endpoints, this.#resolve(action, "action"), types, this.#callbacks);
  }

  /** Declares a parameter whose first value is an empty array. */
  declareParameter<Type extends keyof EmptyArrays>(
    name: string,
    value: readonly [],
    options: NoInfer<ParameterOptions<EmptyArrays[Type]>> & { readonly type: Type },
  ): Parameter<EmptyArrays[Type]>;
  /** Declares a parameter with its first value. Other nodes and `ros2 param` can then get and set it. */
  declareParameter<Value extends ParameterValue>(
    name: string,
    value: Value,
    options?: NoInfer<ParameterOptions<Widened<Value>>>,
  ): Parameter<Widened<Value>>;
  declareParameter(name: string, value: ParameterValue, options: object = {}): unknown {
    this.#checkOpen();
    return this.#parameters.declare(name, value, options);
  }

  /** The nodes in the graph, this one included, sorted by their full names. */
  getNodes(): GraphNode[] {
    this.#checkOpen();
    return this.#graph.nodes;
  }

  /** The topics that have a publisher or a subscription, sorted by name. */
  getTopics(): GraphTopic[] {
    this.#checkOpen();
    return listTopics(this.#graph.endpoints);
  }

  /** The services that have a server or a client, sorted by name. */
  getServices(): GraphService[] {
    this.#checkOpen();
    return listServices(this.#graph.endpoints);
  }

  /** The actions that have a server or a client, sorted by name. */
  getActions(): GraphService[] {
    this.#checkOpen();
    return listActions(this.#graph.endpoints);
  }

  /** Calls `condition` now and after each change of the graph, and resolves to its first truthy result. */
  async waitForGraph<Found>(condition: () => Found, options: WaitOptions = {}): Promise<NonNullable<Found>> {
    const { max_wait: maxWait = DEFAULT_MAX_WAIT, signal } = checkOptions(options, WAIT_OPTIONS);
    checkArgument(typeof condition === "function", "The condition", condition, "a function that looks at the graph");
    this.#checkOpen();
    let outcome: { found: Found } | { error: unknown } | undefined;
    const until = () => {
      try {
        const found = condition();
        checkArgument(!isPromise(found), "The condition's result", found, "a condition that is not async");
        outcome = found ? { found } : undefined;
      } catch (error) {
        outcome = { error };
      }
      return outcome !== undefined;
    };
    const explain = () =>
      `the graph to meet the condition. Its nodes are ${this.#graph.nodes.map(({ fullName }) => fullName).join(", ")}.`;
    await this.#graphWaiters.wait(this.#services.clock, { until, maxWait, signal, explain });
    if (outcome && "error" in outcome) throw outcome.error;
    return outcome?.found as NonNullable<Found>;
  }

  /**
   * Takes no more work, waits for the handlers that are running, delivers what was published, and leaves the graph.
   * It is safe to call twice, and inside a callback.
   */
  close(options?: CloseOptions): Promise<CloseResult> {
    return this.participant.close(options as Parameters<DomainParticipant["close"]>[0]);
  }

  /** As `close`, for `await using`. That has no result, so it rejects if a message was undelivered. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.participant[Symbol.asyncDispose]();
  }

  /** @internal Resolves once the nodes that are already running have told of themselves and their endpoints. */
  async discoverPeers(): Promise<void> {
    const until = () => this.#graph.reader.isComplete;
    await this.#services.sleep(DISCOVERY_WAIT_MS);
    await this.#services.within(ANSWER_WAIT_MS, async (signal) => {
      await this.participant.wait_for_discovery(DURATION_INFINITE, signal);
      await this.waitForGraph(until, { signal });
    });
  }

  /** @internal */
  override checkEvent(event: string | symbol): void {
    checkEventName("Node", event, ["graph", "error"]);
  }

  /** @internal The `error` event waits for the next tick, so that no handler runs in the middle of a delivery. */
  override onHandlerError(error: unknown): void {
    nextTick(() => emitError(this, error));
  }

  readonly #onGraphChange = () => {
    if (this.#isClosing) return;
    this.#graphWaiters.check();
    this.emit("graph");
  };

  async #drain(maxWaitMs = DEFAULT_CLOSE_WAIT_MS): Promise<number> {
    this.#isClosing = true;
    this.#graph.writer.close();
    this.#graphWaiters.failAll(this.#closedError());
    // A message that the node has just published to itself needs a turn of the event loop to arrive.
    await this.#services.clock.nextTurn();
    this.#takesMessages = false;
    await this.#callbacks.finish(maxWaitMs);
    return 0;
  }

  #resolve(name: string, kind: NameKind): string {
    this.#checkOpen();
    return this.#names.resolve(name, kind);
  }

  #checkOpen(): void {
    if (this.#isClosing) throw this.#closedError();
  }

  #closedError(): DdsError {
    return new DdsError(RETCODE_ALREADY_DELETED, `The node ${this.fullName} is closed.`);
  }
}
