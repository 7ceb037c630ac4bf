import type { GuidPrefix, Message } from "../base/network.js";
import { FieldReader, sequenceNumber } from "./field-reader.js";
import { decodeInlineQos } from "./inline-qos.js";
import { ParameterList } from "./parameter-list.js";
import {
  DATA_FRAG_HEADER_BYTES,
  DATA_HEADER_BYTES,
  type EntityId,
  Flag,
  MalformedError,
  MESSAGE_HEADER_BYTES,
  PROTOCOL_VERSION,
  RTPS_MAGIC,
  Submessage,
  toNanosec,
} from "./protocol.js";
import type { AckNack, Fragments, Gap, Heartbeat, NackFrag, PayloadKind, ReceivedChange } from "./submessages.js";

const ANY_DESTINATION = "0".repeat(24);
const NO_TIMESTAMP = -1;

export interface SubmessageHandler {
  /** Names the sender of the submessages that follow. */
  onSource(prefix: GuidPrefix, vendorId: number): void;
  onData(readerId: EntityId, writerId: EntityId, change: ReceivedChange): void;
  onFragments(fragments: Fragments): void;
  onHeartbeat(heartbeat: Heartbeat): void;
  onGap(gap: Gap): void;
  onAckNack(ackNack: AckNack): void;
  onNackFrag(nackFrag: NackFrag): void;
}

/** The message receiver of RTPS 2.5 §8.3.4. It passes on the submessages that are for `ownPrefix`. */
export class MessageParser {
  #isForUs = true;
  #isShared = false;
  #sec = NO_TIMESTAMP;
  #nanosec = 0;

  constructor(
    private readonly ownPrefix: GuidPrefix,
    private readonly handler: SubmessageHandler,
  ) {}

  /** Throws `MalformedError` at the first fault, having passed on what came before it. */
  parse(message: Message, isShared: boolean): void {
    const [first = Buffer.alloc(0)] = message;
    const header = new FieldReader(first, 0, first.length, false);
    if (header.uint32() !== RTPS_MAGIC) throw new MalformedError("Not an RTPS message");
    this.#isForUs = true;
    this.#isShared = isShared;
    this.#readSource(header);
    for (const [index, piece] of message.entries()) this.#parsePiece(piece, index === 0 ? MESSAGE_HEADER_BYTES : 0);
  }

  #readSource(fields: FieldReader): void {
    const version = fields.uint16() >> 8;
    if (version !== PROTOCOL_VERSION[0]) throw new MalformedError(`RTPS version ${version}`);
    const vendorId = fields.uint16();
    this.#sec = NO_TIMESTAMP;
    this.handler.onSource(fields.hex(12), vendorId);
  }

  #parsePiece(bytes: Buffer, from: number): void {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const { length } = bytes;
    for (let at = from; at < length; ) {
      if (at + 4 > length) throw new MalformedError("A submessage header is cut short");
      const id = view.getUint8(at);
      const flags = view.getUint8(at + 1);
      const littleEndian = (flags & Flag.LITTLE_ENDIAN) !== 0;
      const size = view.getUint16(at + 2, littleEndian);
      const end = size === 0 && id !== Submessage.INFO_TS && id !== Submessage.PAD ? length : at + 4 + size;
      if (end > length) throw new MalformedError("A submessage runs past the end of its message");
      if (id === Submessage.INFO_TS) this.#readTimestamp(view, at, end, flags);
      else if (id === Submessage.DATA) this.#readData(bytes, view, at, end, flags);
      else if (id === Submessage.DATA_FRAG) this.#readFragments(bytes, view, at, end, flags);
      else if (id === Submessage.INFO_SRC) this.#readSource(new FieldReader(bytes, at + 8, end, false));
      else this.#readControl(id, flags, new FieldReader(bytes, at + 4, end, littleEndian));
      at = end;
    }
  }

  #readTimestamp(view: DataView, at: number, end: number, flags: number): void {
    this.#sec = NO_TIMESTAMP;
    if (flags & Flag.NO_TIMESTAMP) return;
    if (at + 12 > end) throw new MalformedError("INFO_TS is cut short");
    const littleEndian = (flags & Flag.LITTLE_ENDIAN) !== 0;
    const sec = view.getUint32(at + 4, littleEndian);
    if (sec !== 0xffffffff) this.#sec = sec;
    this.#nanosec = toNanosec(view.getUint32(at + 8, littleEndian));
  }

  #readData(bytes: Buffer, view: DataView, at: number, end: number, flags: number): void {
    if (at + DATA_HEADER_BYTES > end) throw new MalformedError("DATA is cut short");
    const payload = flags & Flag.DATA ? "sample" : flags & Flag.KEY ? "key" : "none";
    const change = this.#readChange(bytes, view, at, end, flags, payload);
    if (this.#isForUs) this.handler.onData(view.getUint32(at + 8), view.getUint32(at + 12), change);
  }

  #readFragments(bytes: Buffer, view: DataView, at: number, end: number, flags: number): void {
    if (at + DATA_FRAG_HEADER_BYTES > end) throw new MalformedError("DATA_FRAG is cut short");
    const change = this.#readChange(bytes, view, at, end, flags, flags & Flag.FRAGMENT_OF_KEY ? "key" : "sample");
    const fields = new FieldReader(bytes, at + DATA_HEADER_BYTES, end, (flags & Flag.LITTLE_ENDIAN) !== 0);
    const first = fields.uint32();
    const count = fields.uint16();
    const fragmentSize = fields.uint16();
    const sampleSize = fields.uint32();
    const length = Math.min(count * fragmentSize, sampleSize - (first - 1) * fragmentSize);
    if (first < 1 || length <= (count - 1) * fragmentSize || length < 1 || length > end - change.start) {
      throw new MalformedError("DATA_FRAG does not hold the fragments that it names");
    }
    if (!this.#isForUs) return;
    const [readerId, writerId] = [view.getUint32(at + 8), view.getUint32(at + 12)];
    this.handler.onFragments({ readerId, writerId, change, first, count, fragmentSize, sampleSize });
  }

  #readChange(
    bytes: Buffer,
    view: DataView,
    at: number,
    end: number,
    flags: number,
    kind: PayloadKind,
  ): ReceivedChange {
    const littleEndian = (flags & Flag.LITTLE_ENDIAN) !== 0;
    const sn = sequenceNumber(view.getInt32(at + 16, littleEndian), view.getUint32(at + 20, littleEndian));
    const body = at + 8 + view.getUint16(at + 6, littleEndian);
    if (sn < 1 || body > end) throw new MalformedError("DATA has no valid sequence number or no room for its body");
    const list = flags & Flag.INLINE_QOS ? new ParameterList(bytes, body, end, littleEndian) : undefined;
    const isUnderstood = list?.isUnderstood ?? true;
    return {
      sn,
      payload: isUnderstood ? kind : "none",
      bytes,
      start: list ? list.end : body,
      end,
      sec: this.#sec,
      nanosec: this.#nanosec,
      inline: list && isUnderstood ? decodeInlineQos(list) : undefined,
      isShared: this.#isShared,
    };
  }

  #readControl(id: number, flags: number, fields: FieldReader): void {
    if (id === Submessage.INFO_DST) {
      const destination = fields.hex(12);
      this.#isForUs = destination === this.ownPrefix || destination === ANY_DESTINATION;
      return;
    }
    const isKnown =
      id === Submessage.HEARTBEAT || id === Submessage.ACKNACK || id === Submessage.GAP || id === Submessage.NACK_FRAG;
    if (!isKnown || !this.#isForUs) return;
    const readerId = fields.word();
    const writerId = fields.word();
    const sn = fields.sequenceNumber();
    const final = (flags & Flag.FINAL) !== 0;
    if (sn < 0) throw new MalformedError("A sequence number is negative");
    if (id === Submessage.ACKNACK) {
      this.handler.onAckNack({ readerId, writerId, base: sn, missing: fields.bitmap(sn), final });
    } else if (id === Submessage.NACK_FRAG) {
      this.handler.onNackFrag({ readerId, writerId, sn, missing: fields.bitmap(fields.uint32()) });
    } else if (id === Submessage.GAP) {
      const end = fields.sequenceNumber();
      this.handler.onGap({ readerId, writerId, start: sn, end, others: fields.bitmap(end) });
    } else {
      const last = fields.sequenceNumber();
      if (last < sn - 1) throw new MalformedError("HEARTBEAT ends before it starts");
      const liveliness = (flags & Flag.LIVELINESS) !== 0;
      this.handler.onHeartbeat({ readerId, writerId, first: sn, last, final, liveliness });
    }
  }
}
