import type { SampleHeaders } from "../../index.js";

/** A message that a producer holds. It is stored once, however many groups wait for it. */
export interface Message {
  /** Its place among all of the producer's messages, counted from 1. */
  readonly number: number;
  readonly partition: number;
  readonly offset: number;
  readonly payload: Uint8Array;
  /** Its trace context, which is not written to disk. */
  readonly headers: SampleHeaders | undefined;
  /** How many backlogs it is in. */
  referenceCount: number;
  /** The tick of `Retention` at which the last backlog released it. */
  releasedAt: number;
  /** The ids of the `broadcast` consumers that went without acknowledging it. */
  missedBy: string[] | undefined;
}

export function newMessage(
  number: number,
  partition: number,
  offset: number,
  payload: Uint8Array,
  headers?: SampleHeaders,
): Message {
  return { number, partition, offset, payload, headers, referenceCount: 0, releasedAt: 0, missedBy: undefined };
}

export function byNumber(a: Message, b: Message): number {
  return a.number - b.number;
}
