import type { Command } from "commander";
import { GRAPH_TOPIC } from "../../ros/graph/graph-type.js";
import type { DomainFlags } from "../domain-options.js";
import { notBlank, repeated } from "../option-values.js";
import { withRosEnvironment } from "../ros/ros-environment.js";
import { rosNameOf, rosTypeNameOf } from "../ros/ros-names.js";
import { meaningsOf } from "../topic-name.js";

export function addTopicsArgument(command: Command): Command {
  const collect = (name: string, earlier?: string[]) => repeated(notBlank(name), earlier);
  return command.argument("[topics...]", "their names, in DDS or in ROS 2 (default: all)", collect);
}

/** The command joins as a ROS 2 node does if any of the names calls for that. */
export function flagsForTopics(flags: DomainFlags, names: readonly string[]): DomainFlags {
  const ofRos = names.find((name) => name.startsWith("/")) ?? names.find(rosNameOf);
  return withRosEnvironment(flags, ofRos ?? names[0]);
}

/** Replayed, the graph of ROS 2 would list nodes that do not exist, and its requests would be carried out again. */
export function isRecordedByDefault(topicName: string): boolean {
  return topicName !== GRAPH_TOPIC && !(/^r[qr]\//.test(topicName) && rosNameOf(topicName));
}

/** A topic of ROS 2 goes by its name there, and any other by its name in DDS. */
export function channelNameOf(topicName: string, typeName: string): string {
  return topicName.startsWith("rt/") && rosTypeNameOf(typeName) ? topicName.slice("rt".length) : topicName;
}

/** The topics that a command line names, and which of them have been met. */
export class TopicSelection {
  readonly #unseen: Set<string>;

  constructor(private readonly names: readonly string[]) {
    this.#unseen = new Set(names);
  }

  get isAll(): boolean {
    return this.names.length === 0;
  }

  get unseen(): string[] {
    return [...this.#unseen];
  }

  includes(topicName: string): boolean {
    return this.isAll || this.names.some((name) => meaningsOf(name).includes(topicName));
  }

  markSeen(topicName: string): void {
    for (const name of this.#unseen) if (meaningsOf(name).includes(topicName)) this.#unseen.delete(name);
  }
}
