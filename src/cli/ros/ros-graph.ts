import type { Endpoint } from "../../discovery/endpoint.js";
import type { DomainParticipant } from "../../index.js";
import { GraphReader } from "../../ros/graph/graph-reader.js";

export interface RosNode {
  /** With its namespace, such as `/robot_1/talker`. */
  readonly name: string;
  /** The GUID prefix of its participant. */
  readonly participant: string;
  /** The GUIDs of its writers and readers. */
  readonly endpoints: ReadonlySet<string>;
}

/** The nodes of ROS 2, as their participants list them. It only reads, and is empty until `open` is called. */
export class RosGraph {
  #reader: GraphReader | undefined;
  /** By GUID prefix. It is built when it is first needed after a change. */
  #index: Map<string, RosNode[]> | undefined;

  constructor(
    private readonly participant: DomainParticipant,
    private readonly onChange: () => void,
  ) {}

  /** In the order of their names. */
  get nodes(): RosNode[] {
    return [...this.#byParticipant.values()].flat().sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Whether every participant of ROS 2 that is in sight has listed its nodes. */
  get isComplete(): boolean {
    return this.#reader?.isComplete ?? true;
  }

  open(): void {
    this.#reader ??= new GraphReader(this.participant, () => {
      this.#index = undefined;
      this.onChange();
    });
  }

  nodesOf(guidPrefix: string): RosNode[] {
    return this.#byParticipant.get(guidPrefix) ?? [];
  }

  /** Only the endpoint's own participant is believed. */
  nodeOf({ peer, data }: Endpoint): RosNode | undefined {
    return this.nodesOf(peer.prefix).find(({ endpoints }) => endpoints.has(data.guid));
  }

  get #byParticipant(): Map<string, RosNode[]> {
    this.#index ??= new Map(
      Array.from(this.#reader?.messages ?? [], ([participant, { nodes }]) => [
        participant,
        nodes.map(({ namespace, name, readers, writers }) => ({
          name: `${namespace.replace(/\/$/, "")}/${name}`,
          participant,
          endpoints: new Set([...readers, ...writers]),
        })),
      ]),
    );
    return this.#index;
  }
}
