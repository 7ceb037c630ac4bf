import { formatValue } from "../config/check.js";
import {
  checkDelivered,
  checkEventName,
  checkOptions,
  copyValue,
  emitError,
  environmentOf,
  maxWaitOf,
  nextTick,
  queueMicrotask,
  SafeEmitter,
  suggestion,
} from "../dcps/extension.js";
import {
  type CloseResult,
  DdsError,
  type DomainParticipant,
  DomainParticipantFactory,
  DURATION_ZERO,
  type Duration_t,
  RETCODE_ALREADY_DELETED,
  RETCODE_BAD_PARAMETER,
} from "../index.js";
import { type BusConfig, loadSettings } from "./config.js";
import { DomainNode } from "./domain-node.js";
import type { NodeEvent, NodeInfo } from "./node-table.js";
import {
  bytesOf,
  checkReceiver,
  checkSendOptions,
  type SendOptions,
  WAIT_OPTIONS,
  type WaitOptions,
} from "./options.js";
import type { Receiver, TopicReceiver } from "./topic-receiver.js";
import type { TopicSender } from "./topic-sender.js";

/** What a `Bus` emits. */
export interface BusEvents {
  /** A node has appeared in a domain. */
  "node-up": (node: NodeInfo) => void;
  /** A node has closed, or has been silent for its `lease_duration`. */
  "node-down": (node: NodeInfo) => void;
  /** The receiver, or a handler of another event, threw or rejected. With no handler, that is an uncaught exception. */
  error: (error: unknown) => void;
}

/** The options of `Bus.open`. */
export interface BusOptions {
  /** Where participants come from, such as a `SimulatedNetwork`'s factory. */
  readonly factory?: DomainParticipantFactory;
}

/** One domain in which the node publishes a topic. */
interface Route {
  readonly node: DomainNode;
  readonly sender: TopicSender;
}

const DEFAULT_CONFIG = "sdds.xml";
const DEFAULT_MAX_WAIT_MS = 5000;
const EVENTS: readonly (keyof BusEvents)[] = ["node-up", "node-down", "error"];

/** One node on the bus. */
export class Bus extends SafeEmitter<BusEvents> {
  /** What subscribers see as the source of this node's messages. */
  readonly name: string;
  readonly #domainNodes: DomainNode[] = [];
  /** By the topic's name. */
  readonly #routes = new Map<string, Route[]>();
  readonly #listener = {
    receiver: undefined as Receiver | undefined,
    onNode: (event: NodeEvent, node: NodeInfo) => void this.emit(event, copyValue(node)),
    onError: (error: unknown) => this.onHandlerError(error),
  };
  #closing: Promise<CloseResult> | undefined;
  /** Whether a close has finished handing messages to the receiver. */
  #hasHandedOver = false;

  private constructor(name: string) {
    super();
    this.name = name;
  }

  /**
   * Starts a node from an XML or JSON file, or from an object; by default from `DCPS_CONFIG`, else `./sdds.xml`.
   * Resolves once the nodes already running have responded, so that a send straight after it reaches them.
   */
  static async open(config?: string | URL | BusConfig, options: BusOptions = {}): Promise<Bus> {
    const { factory = DomainParticipantFactory.get_instance() } = checkOptions(options, ["factory"]);
    const source = config ?? (process.env.DCPS_CONFIG?.trim() || DEFAULT_CONFIG);
    const { network, domains } = await loadSettings(source, environmentOf(factory));
    const bus = new Bus(network.name);
    const results = await Promise.allSettled(
      domains.map((domain) => DomainNode.open(factory, network, domain, bus.#listener)),
    );
    for (const result of results) if (result.status === "fulfilled") bus.#add(result.value);
    const failure = results.find((result) => result.status === "rejected");
    if (!failure) return bus;
    await bus.close({ max_wait: DURATION_ZERO });
    throw failure.reason;
  }

  /** The node's participants, one for each domain, to give to `instrument` of `dcps/telemetry`. */
  get participants(): DomainParticipant[] {
    return this.#domainNodes.map(({ participant }) => participant);
  }

  /** Sets the one function that gets every message. Until there is one, messages wait for it. */
  setReceiver(receiver: Receiver): void {
    this.#checkOpen();
    checkReceiver(receiver);
    this.#listener.receiver = receiver;
    // As in DCPS, no callback runs inside the call that sets it.
    queueMicrotask(() => {
      for (const topicReceiver of this.#receivers) void topicReceiver.drain();
    });
  }

  /**
   * Sends bytes, or a string as UTF-8, to the topic's present subscribers. The data is copied during the call.
   * On a reliable topic, resolves once there is room, so awaiting it keeps pace with the slowest subscriber.
   */
  send(topic: string, data: Uint8Array | string, options: SendOptions = {}): Promise<void> {
    try {
      const { priority, domain } = checkSendOptions(options);
      const bytes = bytesOf(data);
      const sends = this.#routesOf(topic, domain).map(({ node, sender }) => {
        if (priority !== undefined) node.nodeTable.raisePriority(priority);
        return sender.send(this.name, bytes, priority);
      });
      return sends.length === 1 && sends[0] ? sends[0] : Promise.all(sends).then(() => {});
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** The other nodes that are up: one entry for each domain in which a node is seen. */
  nodes(): NodeInfo[] {
    return this.#closing ? [] : copyValue(this.#domainNodes.flatMap(({ nodeTable }) => nodeTable.nodes));
  }

  /** Resolves once the topic has `count` subscribers that the next send will reach, in `domain` or in each. */
  async waitForSubscribers(topic: string, count = 1, options: WaitOptions = {}): Promise<void> {
    const { domain, max_wait, signal } = checkOptions(options, WAIT_OPTIONS);
    const routes = this.#routesOf(topic, domain);
    await Promise.all(routes.map(({ sender }) => sender.writer.wait_for_matched(count, max_wait, signal)));
    const unreliable = routes.filter(({ sender }) => !sender.settings.reliable);
    await Promise.all(unreliable.map(({ node }) => node.nodeTable.confirmDiscovery()));
  }

  /**
   * Unsubscribes, hands the receiver what has arrived, lets reliable subscribers take what was sent, and leaves. It
   * gives up on the receiver or the subscribers once they have made no progress for `max_wait` (5 s), and counts the
   * rest as `undelivered`. It is safe to call twice, and inside the receiver.
   */
  async close(options?: { max_wait?: Duration_t | undefined }): Promise<CloseResult> {
    const maxWaitMs = maxWaitOf(options) ?? DEFAULT_MAX_WAIT_MS;
    for (const topicReceiver of this.#receivers) topicReceiver.noteCaller();
    this.#closing ??= this.#close(maxWaitMs);
    return this.#closing;
  }

  /** As `close`, for `await using`. That has no result, so it rejects if a message was undelivered. */
  async [Symbol.asyncDispose](): Promise<void> {
    const wasClosed = this.#closing !== undefined;
    const result = await this.close();
    if (!wasClosed) checkDelivered(result, `The node ${formatValue(this.name)}`);
  }

  /** @internal */
  override checkEvent(event: string | symbol): void {
    checkEventName("Bus", event, EVENTS);
  }

  /** @internal The `error` event waits for the next tick, so that no handler runs in the middle of a delivery. */
  override onHandlerError(error: unknown): void {
    nextTick(() => emitError(this, error));
  }

  get #receivers(): TopicReceiver[] {
    return this.#domainNodes.flatMap(({ receivers }) => receivers);
  }

  async #close(maxWaitMs: number): Promise<CloseResult> {
    // The node unsubscribes first. Otherwise two nodes that close together would each wait for the other to take its
    // messages.
    const unreceived = await Promise.all(this.#domainNodes.map((node) => node.closeReceivers(maxWaitMs)));
    this.#hasHandedOver = true;
    const unacknowledged = await Promise.all(this.#domainNodes.map((node) => node.close(maxWaitMs)));
    return { undelivered: [...unreceived, ...unacknowledged].reduce((sum, count) => sum + count, 0) };
  }

  #add(node: DomainNode): void {
    this.#domainNodes.push(node);
    for (const sender of node.senders) {
      const { name } = sender.settings;
      this.#routes.set(name, [...(this.#routes.get(name) ?? []), { node, sender }]);
    }
  }

  #routesOf(topic: string, domain: number | undefined): readonly Route[] {
    // While the node closes, the receiver may still have replies to send.
    const mayReply = this.#closing && !this.#hasHandedOver && this.#receivers.some(({ isReceiving }) => isReceiving);
    if (!mayReply) this.#checkOpen();
    const all = this.#routes.get(topic) ?? [];
    const routes = domain === undefined ? all : all.filter(({ node }) => node.domain === domain);
    if (routes.length > 0) return routes;
    const published = this.#domainNodes.map(({ domain, senders }) => {
      const names = senders.map(({ settings }) => formatValue(settings.name));
      return `${names.join(", ") || "nothing"} in domain ${domain}`;
    });
    const problem =
      all.length > 0 ? ` in domain ${formatValue(domain)}.` : `.${suggestion(String(topic), this.#routes.keys())}`;
    throw new DdsError(
      RETCODE_BAD_PARAMETER,
      `The node ${formatValue(this.name)} is not configured to publish ${formatValue(topic)}${problem} It publishes ${published.join("; ")}.`,
    );
  }

  #checkOpen(): void {
    if (this.#closing) throw new DdsError(RETCODE_ALREADY_DELETED, `The node ${formatValue(this.name)} is closed.`);
  }
}
