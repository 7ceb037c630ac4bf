import type { SampleHeaders } from "../../index.js";
import type { Delivery } from "../generated/delivery.js";

export interface ReceivedMessage extends Delivery.Message {
  /** Its trace context. Only an instrumented consumer looks for one. */
  headers?: SampleHeaders | undefined;
}

/** Where a consumer's messages come from, and where their outcomes go. Each message has a `tag` that is its own there. */
export interface MessageSource {
  /** Whether its messages may have gone to another consumer, so that no more of them must start. */
  readonly isLost: boolean;
  producerOf(message: Delivery.Message): string;
  handled(tag: number): void;
  failed(failure: Delivery.Failure): void;
  /** Gives back messages that have not been attempted. */
  returnMessages(messages: readonly Delivery.Message[]): void;
  /** Records that the message is about to run alone. That is known once `flush` has resolved. */
  noteIsolated(tag: number): void;
  /** The consumer's credit has grown, although no message has ended. */
  noteCredit(): void;
  /** Resolves once all that was reported has arrived, or seems not to. */
  flush(): Promise<void>;
}
