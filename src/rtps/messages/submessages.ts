// Submessages as `MessageReceiver` passes them on (RTPS 2.5 §8.3.8).
import type { Submessage } from "./constants.js";
import type { EntityId } from "./guid.js";
import type { InlineQos } from "./inline-qos.js";

export type PayloadKind = "sample" | "key" | "none";

/** A change as it arrived. Its payload is `bytes` from `start` to `end`. */
export interface ReceivedChange {
  readonly sn: number;
  readonly payload: PayloadKind;
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  /** The source timestamp. `sec` is negative if the writer gave none. */
  readonly sec: number;
  readonly nanosec: number;
  readonly inline: InlineQos | undefined;
}

/** The two endpoints that a submessage is between. `readerId` is `ENTITY_UNKNOWN` if it is for every matched reader. */
export interface Addressed {
  readonly readerId: EntityId;
  readonly writerId: EntityId;
}

/** A DATA_FRAG. The payload of `change` is `count` consecutive fragments, from number `first`. Numbers start at 1. */
export interface Fragments extends Addressed {
  readonly change: ReceivedChange;
  readonly first: number;
  readonly count: number;
  readonly fragmentSize: number;
  readonly sampleSize: number;
}

/** The writer has the changes from `first` to `last`, which are the standard's `firstSN` and `lastSN`. */
export interface Heartbeat extends Addressed {
  readonly first: number;
  readonly last: number;
  /** The reader need not send an ACKNACK, unless it is missing something. */
  readonly final: boolean;
  readonly liveliness: boolean;
  readonly count: number;
}

/** `base` and `missing` are the `readerSNState`. The reader has, or has given up, every change below `base`. */
export interface AckNack extends Addressed {
  readonly base: number;
  readonly missing: readonly number[];
  readonly final: boolean;
  /** The count of the HEARTBEAT that it replies to. Only `dcps` readers give it. */
  readonly heartbeatCount: number | undefined;
}

/** The reader lacks the `missing` fragments of the change `sn`. */
export interface NackFrag extends Addressed {
  readonly sn: number;
  readonly missing: readonly number[];
}

/** The changes from `start` up to `end`, and `others`, will never come. */
export interface Gap extends Addressed {
  readonly start: number;
  readonly end: number;
  readonly others: readonly number[];
  /** Set if the writer has left them out because of this version of the reader's filter. Only `dcps` writers give it. */
  readonly filterVersion?: number | undefined;
}

/**
 * A `dcps` extension, by which a writer admits a reader to its multicast group. It sends a GROUP_INVITATION by unicast,
 * whose `value` is the reader's slot, and a GROUP_PROBE with the same `number` through the group. The reader answers
 * each invitation with a GROUP_REPORT, whose `value` is its `Reception`.
 */
export interface GroupSignal extends Addressed {
  readonly id: (typeof Submessage)["GROUP_INVITATION" | "GROUP_PROBE" | "GROUP_REPORT"];
  readonly number: number;
  readonly value: number;
}
