// Writes DATA and DATA_FRAG submessages, from the changes that `ChangeEncoder` has encoded.
import {
  type CacheChange,
  CHANGE_HEADER_BYTES,
  type EncodedChange,
  endOfChangeAt,
  sizeOf,
} from "../writer/cache-change.js";
import {
  DATA_FRAG_HEADER_BYTES,
  DATA_HEADER_BYTES,
  Flag,
  INFO_TS_BYTES,
  MAX_SUBMESSAGE_BODY_BYTES,
  Submessage,
} from "./constants.js";
import type { EntityId } from "./guid.js";
import { DIRECTED_HEADER_BYTES, type MessageBuilder, setSubmessageHeader } from "./message-builder.js";

const FRAGMENT_HEADER_BYTES = INFO_TS_BYTES + DATA_FRAG_HEADER_BYTES;
const READER_ID_OFFSET = INFO_TS_BYTES + 8;
const LARGEST_FRAGMENT_BYTES = 64_000;
/** The room that a message keeps beside a fragment, for inline QoS and a HEARTBEAT. */
const FRAGMENT_MARGIN_BYTES = 96;

/**
 * Whether a change is sent as DATA_FRAGs. Nothing can overtake a message once it has started, so a writer that shares
 * its link with one of higher priority also fragments long changes that would fit.
 */
export function needsFragments(change: CacheChange, maxMessageBytes: number, isOutranked = false): boolean {
  const isTooLong = sizeOf(change) > maxMessageBytes - DIRECTED_HEADER_BYTES || (isOutranked && isLong(change));
  return isTooLong && payloadBytes(change) > 0 && !change.coalescedCount;
}

/** Whether the DATA is too long to state its length in its header. */
function isLong(change: EncodedChange): boolean {
  return bodyBytes(change) > MAX_SUBMESSAGE_BODY_BYTES;
}

export function bodyBytes(change: EncodedChange): number {
  return sizeOf(change) - INFO_TS_BYTES - 4;
}

/** Writes a copy of the change with `readerId` filled in, so that no other reader takes it. */
export function writeDirected(out: MessageBuilder, change: CacheChange, readerId: EntityId): void {
  const at = out.reserve(sizeOf(change));
  change.bytes.copy(out.bytes, at, change.start, change.end);
  for (let next = at, left = change.coalescedCount ?? 0; left >= 0; left--) {
    out.view.setUint32(next + READER_ID_OFFSET, readerId);
    next = endOfChangeAt(out.bytes, next);
  }
  if (isLong(change)) out.endPiece();
}

/**
 * Sends some or all of one change's fragments. It holds the bytes, so it finishes even if the cache drops the change.
 */
export class FragmentTransfer {
  readonly change: EncodedChange;
  readonly #fragmentSize: number;
  /** The numbers of the fragments that remain, highest first. */
  readonly #numbers: number[];

  /**
   * The fragment size of a change must never vary (RTPS 2.5 §8.4.14.1.1), so it is chosen to fit the smallest message
   * that the link may shrink to. A larger message carries several fragments in one DATA_FRAG.
   */
  constructor(
    { sn, bytes, start, end, inlineQosBytes }: EncodedChange,
    smallestMessageBytes: number,
    wanted?: Iterable<number>,
  ) {
    this.change = { sn, bytes, start, end, inlineQosBytes };
    const room = Math.min(smallestMessageBytes - DIRECTED_HEADER_BYTES - FRAGMENT_HEADER_BYTES, LARGEST_FRAGMENT_BYTES);
    // Only the first fragment has the inline QoS. With long headers its message is too long, and IP fragments it.
    const margin = inlineQosBytes > room / 2 ? 0 : inlineQosBytes;
    this.#fragmentSize = Math.max(room - Math.max(FRAGMENT_MARGIN_BYTES, margin), FRAGMENT_MARGIN_BYTES);
    const total = Math.ceil(payloadBytes(this.change) / this.#fragmentSize);
    this.#numbers = wanted
      ? [...wanted].filter((number) => number >= 1 && number <= total).sort((a, b) => b - a)
      : Array.from({ length: total }, (_, index) => total - index);
  }

  get nextNumber(): number | undefined {
    return this.#numbers.at(-1);
  }

  /** The fragments below `number` need not be sent. */
  skipBelow(number: number): void {
    while ((this.nextNumber ?? Infinity) < number) this.#numbers.pop();
  }

  /** Writes fragments until `out.cost` reaches `limit`. Returns whether all have been written. */
  writeUntil(limit: number, out: MessageBuilder, readerId: EntityId): boolean {
    const numbers = this.#numbers;
    while (out.cost < limit && numbers.length > 0) {
      const margin = Math.max(FRAGMENT_MARGIN_BYTES, this.change.inlineQosBytes);
      const room = Math.min(out.room - FRAGMENT_HEADER_BYTES, LARGEST_FRAGMENT_BYTES) - margin;
      const maxCount = Math.floor(Math.min(room, limit - out.cost) / this.#fragmentSize);
      const first = numbers.pop() as number;
      let count = 1;
      for (; count < maxCount && numbers.at(-1) === first + count; count++) numbers.pop();
      this.#write(out, first, count, readerId);
    }
    return numbers.length === 0;
  }

  #write(out: MessageBuilder, number: number, count: number, readerId: EntityId): void {
    const { bytes, start, end, inlineQosBytes } = this.change;
    const inlineQos = start + CHANGE_HEADER_BYTES;
    const from = inlineQos + inlineQosBytes + (number - 1) * this.#fragmentSize;
    const to = Math.min(from + count * this.#fragmentSize, end);
    const inlineBytes = number === 1 ? inlineQosBytes : 0;
    const isKey = (bytes.readUInt8(start + INFO_TS_BYTES + 1) & Flag.KEY) !== 0;
    const flags = (isKey ? Flag.FRAGMENT_OF_KEY : 0) | (inlineBytes > 0 ? Flag.INLINE_QOS : 0);
    const size = FRAGMENT_HEADER_BYTES + inlineBytes + to - from;

    // DATA_FRAG starts as DATA does, and has three more fields.
    const at = out.reserve(size);
    const header = at + INFO_TS_BYTES;
    const { view } = out;
    bytes.copy(out.bytes, at, start, inlineQos);
    setSubmessageHeader(view, header, Submessage.DATA_FRAG, flags, size - INFO_TS_BYTES);
    view.setUint32(header + 4, (DATA_FRAG_HEADER_BYTES - 8) << 16, true);
    view.setUint32(at + READER_ID_OFFSET, readerId);
    view.setUint32(header + DATA_HEADER_BYTES, number, true);
    view.setUint16(header + DATA_HEADER_BYTES + 4, count, true);
    view.setUint16(header + DATA_HEADER_BYTES + 6, this.#fragmentSize, true);
    view.setUint32(header + DATA_HEADER_BYTES + 8, payloadBytes(this.change), true);
    bytes.copy(out.bytes, at + FRAGMENT_HEADER_BYTES, inlineQos, inlineQos + inlineBytes);
    bytes.copy(out.bytes, at + FRAGMENT_HEADER_BYTES + inlineBytes, from, to);
  }
}

function payloadBytes(change: EncodedChange): number {
  return sizeOf(change) - CHANGE_HEADER_BYTES - change.inlineQosBytes;
}
