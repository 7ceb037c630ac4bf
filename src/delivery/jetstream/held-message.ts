import type { Msg, MsgHdrs } from "@nats-io/transport-node";
import type { SampleHeaders } from "../../index.js";
import type { MessageSource } from "../consumer/message-source.js";
import { lossOf, Retries } from "../retries.js";
import { type Envelope, envelopeOf } from "./envelope.js";
import type { Stored } from "./records.js";

/**
 * What a broker keeps of a message that has not been acknowledged at its first delivery. JetStream counts deliveries, but
 * not all of those are attempts, and it does not know how they ended.
 */
export interface FailureRecord {
  readonly retries: Retries;
  /** How many deliveries `retries` accounts for. Any later one ended with the loss of its consumer. */
  readonly deliveries: number;
  /** Whether the next delivery after those ran alone. */
  readonly hasRunAlone: boolean;
}

/** A message that JetStream has delivered to this consumer, and for which it awaits an answer. */
export class HeldMessage {
  /** Its place in the stream. */
  readonly sequence: number;
  readonly payload: Uint8Array;
  readonly envelope: Envelope | undefined;
  /** How often it has been delivered. */
  deliveries: number;
  /** Where the answer goes. */
  answerSubject: string;
  retries: Retries | undefined;
  /** The sequence number of its `FailureRecord`, if it has one. */
  recordSequence: number | undefined;
  readonly #headers: MsgHdrs | undefined;

  constructor(
    readonly source: MessageSource,
    { reply = "", data, headers }: Msg,
  ) {
    // The subject is $JS.ACK.stream.consumer.deliveries.sequence and three more, with two before the stream in its long form.
    const tokens = reply.split(".");
    const at = tokens.length === 9 ? 4 : 6;
    this.deliveries = Number(tokens[at]);
    this.sequence = Number(tokens[at + 1]);
    this.answerSubject = reply;
    this.payload = data;
    this.envelope = envelopeOf(headers);
    this.#headers = headers;
  }

  /** All its headers, among which a propagator finds the trace context. */
  get headers(): SampleHeaders {
    return Object.fromEntries(Array.from(this.#headers ?? [], ([name, values]) => [name, values.join(",")]));
  }

  /** Takes in its earlier deliveries. It may then be given up. */
  restore(stored: Stored<FailureRecord> | undefined, envelope: Envelope): Retries {
    const { deliveries = 0, hasRunAlone = false, retries: earlier } = stored?.value ?? {};
    const retries = Object.assign(new Retries(), earlier);
    for (let lost = deliveries + 1; lost < this.deliveries && !retries.isGivenUp; lost++) {
      retries.afterFailure(lossOf(hasRunAlone && lost === deliveries + 1), envelope);
    }
    this.recordSequence = stored?.sequence;
    this.retries = retries;
    return retries;
  }
}
