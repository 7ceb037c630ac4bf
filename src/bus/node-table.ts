import { randomUUID } from "node:crypto";
import {
  excludeFromUndelivered,
  ignoreDeleted,
  type ParticipantServices,
  servicesOf,
  setUsage,
  type Timer,
} from "../dcps/extension.js";
import {
  ALIVE_INSTANCE_STATE,
  type DataReader,
  type DataWriter,
  type DomainParticipant,
  DURATION_INFINITE,
  type Publisher,
  RELIABLE_RELIABILITY_QOS,
  type Subscriber,
  TRANSIENT_LOCAL_DURABILITY_QOS,
} from "../index.js";
import { NODES_TOPIC } from "./config.js";
import { Sdds } from "./generated/bus.js";

/** Another node, as seen in one domain. */
export interface NodeInfo {
  readonly name: string;
  readonly domain: number;
  readonly publishes: readonly string[];
  readonly subscribes: readonly string[];
  /** A running node is heard about once a second, even when it has nothing to send. */
  readonly lastHeard: Date;
}

type NodeKey = Pick<Sdds.Node, "id">;
export type NodeEvent = "node-up" | "node-down";

/** The USER_DATA that distinguishes a node's participant from the other participants in the domain. */
export const NODE_USER_DATA = Buffer.from("sdds");

const LOWEST_PRIORITY = -0x80000000;
const ANNOUNCEMENT_PERIOD_MS = 1000;
/** A new node cannot know how many others there are, so it gives them this long to be discovered. */
const DISCOVERY_WAIT_MS = 300;
// The waits for a discovered node are bounded, because one that has died must not block others until its lease ends.
const POLL_MS = 10;
const MAX_POLLS = 300;
const ACKNOWLEDGEMENT_TIMEOUT_MS = 2000;
const NODES_QOS = {
  reliability: { kind: RELIABLE_RELIABILITY_QOS },
  durability: { kind: TRANSIENT_LOCAL_DURABILITY_QOS },
} as const;

/**
 * Describes this node to the others in a domain, and keeps the table of them. Each run of a node is an instance of the
 * TRANSIENT_LOCAL topic `sdds/nodes`, and has ended when that instance is no longer alive.
 */
export class NodeTable {
  readonly #participant: DomainParticipant;
  readonly #services: ParticipantServices;
  readonly #announcementTimer: Timer;
  readonly #self: Sdds.Node;
  readonly #reader: DataReader<Sdds.Node, NodeKey>;
  readonly #writer: DataWriter<Sdds.Node, NodeKey>;
  readonly #notify: (event: NodeEvent, node: NodeInfo) => void;
  /** By id, with the one heard most recently last. A node that has restarted within its old lease has two runs here. */
  readonly #runs = new Map<string, NodeInfo>();
  #priority = LOWEST_PRIORITY;

  /**
   * Create this after the node's other writers and readers. SEDP announces them in order, so a node that has matched
   * this table's endpoints knows all the others.
   */
  constructor(
    publisher: Publisher,
    subscriber: Subscriber,
    description: Omit<Sdds.Node, "id">,
    notify: (event: NodeEvent, node: NodeInfo) => void,
  ) {
    this.#participant = publisher.get_participant();
    this.#services = servicesOf(this.#participant);
    this.#self = { id: randomUUID(), ...description };
    this.#notify = notify;
    const topic = this.#participant.create_topic(NODES_TOPIC, Sdds.NodeTypeSupport);
    this.#reader = subscriber.create_datareader(topic, NODES_QOS, {
      on_data_available: () => this.#readDescriptions(),
    });
    this.#writer = publisher.create_datawriter(topic, { ...NODES_QOS, transport_priority: { value: LOWEST_PRIORITY } });
    excludeFromUndelivered(this.#writer);
    setUsage(this.#writer, { name: NODES_TOPIC, isTraced: false });
    this.#announcementTimer = this.#services.createTimer(() => this.#announce().catch(ignoreDeleted));
  }

  get nodes(): NodeInfo[] {
    return [...new Map(Array.from(this.#runs.values(), (node) => [node.name, node])).values()];
  }

  /**
   * Keeps the description at the highest priority that the node uses. Writers of equal priority take turns, so it is
   * then never starved.
   */
  raisePriority(priority: number): void {
    if (priority <= this.#priority) return;
    this.#priority = priority;
    this.#writer.set_qos({ transport_priority: { value: priority } });
  }

  /** Resolves once this node and those already running know each other's topics. */
  async join(): Promise<void> {
    await this.#announce();
    await this.#services.sleep(DISCOVERY_WAIT_MS);
    await this.confirmDiscovery();
  }

  /** Resolves once the discovered nodes know this node's writers. Until then, they would drop an unreliable message. */
  async confirmDiscovery(): Promise<void> {
    for (let poll = 0; poll < MAX_POLLS && !this.#hasMatchedAllNodes(); poll++) await this.#services.sleep(POLL_MS);
    const acknowledged = (signal: AbortSignal) => this.#writer.wait_for_acknowledgments(DURATION_INFINITE, signal);
    await this.#services.within(ACKNOWLEDGEMENT_TIMEOUT_MS, acknowledged);
  }

  async #announce(): Promise<void> {
    this.#announcementTimer.set(this.#services.clock.now() + ANNOUNCEMENT_PERIOD_MS);
    await this.#writer.write(this.#self);
  }

  #hasMatchedAllNodes(): boolean {
    const participant = this.#participant;
    const isNode = (handle: number) =>
      NODE_USER_DATA.equals(participant.get_discovered_participant_data(handle).user_data.value);
    const discovered = participant.get_discovered_participants().filter(isNode).length;
    // This node's own reader is among the matches too.
    return this.#runs.size >= discovered && this.#writer.get_matched_subscriptions().length > discovered;
  }

  #readDescriptions(): void {
    const { sec, nanosec } = this.#participant.get_current_time();
    const domain = this.#participant.get_domain_id();
    for (const { data, key, info } of this.#reader.take()) {
      const id = data ? data.id : key.id;
      if (id === this.#self.id) continue;
      if (!data || info.instance_state !== ALIVE_INSTANCE_STATE) {
        this.#forget(id);
        continue;
      }
      const { name, publishes, subscribes } = data;
      const node = { name, domain, publishes, subscribes, lastHeard: new Date(sec * 1000 + nanosec / 1e6) };
      const isNewName = !this.#runs.delete(id) && !this.#hasName(name);
      this.#runs.set(id, node);
      if (isNewName) this.#notify("node-up", node);
    }
  }

  #forget(id: string): void {
    const node = this.#runs.get(id);
    this.#runs.delete(id);
    if (node && !this.#hasName(node.name)) this.#notify("node-down", node);
  }

  #hasName(name: string): boolean {
    return [...this.#runs.values()].some((node) => node.name === name);
  }
}
