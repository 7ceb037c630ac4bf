import { checkOptions, servicesOf } from "../../dcps/extension.js";
import type { DataReader, SampleInfo } from "../../index.js";
import { rosTopicName } from "../names.js";
import type { NodeEndpoints } from "../node-endpoints.js";
import type { EndpointQos } from "../profiles.js";
import type { MessageType } from "../types/index.js";
import { DEFAULT_MAX_WAIT, WAIT_OPTIONS, type WaitOptions } from "../wait-options.js";

/** Is given each message. If it is async, the next message does not wait for it. */
export type MessageCallback<Message> = (message: Message, info: SampleInfo) => unknown;

/** Hands the messages of one topic to a callback. */
export class Subscription<Message> {
  readonly #endpoints: NodeEndpoints;
  readonly #reader: DataReader<Message>;
  #isClosed = false;

  /** @internal */
  constructor(
    endpoints: NodeEndpoints,
    /** The topic's full name. */
    readonly name: string,
    type: MessageType<Message>,
    qos: EndpointQos,
  ) {
    this.#endpoints = endpoints;
    this.#reader = endpoints.createReader(rosTopicName(name), type, qos);
  }

  /** How many publishers are matched. */
  get publisherCount(): number {
    return this.#reader.get_matched_publications().length;
  }

  /** Resolves once at least `count` publishers are matched. */
  async waitForPublishers(count = 1, options: WaitOptions = {}): Promise<void> {
    const { max_wait = DEFAULT_MAX_WAIT, signal } = checkOptions(options, WAIT_OPTIONS);
    await this.#reader.wait_for_matched(count, max_wait, signal);
  }

  /** The callback is not called again. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#endpoints.delete(this.#reader);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  /** @internal Messages wait until this is called, so that a callback can refer to its own subscription. */
  start(deliver: MessageCallback<Message>): void {
    const takeAll = () => {
      if (this.#isClosed) return;
      for (const { data, info } of this.#reader.take()) if (data && !this.#isClosed) deliver(data, info);
    };
    this.#reader.on("data_available", takeAll);
    servicesOf(this.#endpoints.participant).soon(takeAll);
  }
}
