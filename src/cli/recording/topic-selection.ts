import { rosTypeNameOf } from "../ros/ros-names.js";
import { meaningsOf } from "../topic-name.js";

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
