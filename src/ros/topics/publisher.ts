import type { Input, PartialInput } from "../../cdr/index.js";
import { checkOptions, withDefaults } from "../../dcps/extension.js";
import type { DataWriter } from "../../index.js";
import { rosTopicName } from "../names.js";
import type { NodeEndpoints } from "../node-endpoints.js";
import type { EndpointQos } from "../profiles.js";
import type { MessageType } from "../types/index.js";
import { DEFAULT_MAX_WAIT, WAIT_OPTIONS, type WaitOptions } from "../wait-options.js";

/** Publishes the messages of one topic. */
export class Publisher<Message> {
  readonly #endpoints: NodeEndpoints;
  readonly #type: MessageType<Message>;
  readonly #writer: DataWriter<Message>;

  /** @internal */
  constructor(
    endpoints: NodeEndpoints,
    /** The topic's full name. */
    readonly name: string,
    type: MessageType<Message>,
    qos: EndpointQos,
  ) {
    this.#endpoints = endpoints;
    this.#type = type;
    this.#writer = endpoints.createWriter(rosTopicName(name), type, qos);
  }

  /** How many subscriptions are matched. */
  get subscriptionCount(): number {
    return this.#writer.get_matched_subscriptions().length;
  }

  /** Members that are left out take their defaults. The message is copied during the call. */
  async publish(message?: PartialInput<Message>): Promise<void> {
    await writePartial(this.#writer, this.#type, message);
  }

  /** Resolves once at least `count` subscriptions are matched. */
  async waitForSubscriptions(count = 1, options: WaitOptions = {}): Promise<void> {
    const { max_wait = DEFAULT_MAX_WAIT, signal } = checkOptions(options, WAIT_OPTIONS);
    await this.#writer.wait_for_matched(count, max_wait, signal);
  }

  /** What was published is still delivered. */
  async close(): Promise<void> {
    this.#endpoints.delete(this.#writer);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }
}

/** Writes a message whose missing members take their defaults. */
export function writePartial<Message>(
  writer: DataWriter<Message>,
  type: MessageType<Message>,
  message: unknown,
): Promise<void> {
  return writer.write(withDefaults(type.support.model, message) as Input<Message>);
}
