import type { GuidPrefix, Message } from "../../base/network.js";
import { VENDOR_ID, VENDORID_UNKNOWN } from "../../base/vendor-id.js";
import { viewOf } from "../../cdr/encapsulation.js";
import {
  DATA_FRAG_HEADER_BYTES,
  DATA_HEADER_BYTES,
  Flag,
  INFO_TS_BYTES,
  MAX_SUBMESSAGE_BODY_BYTES,
  MalformedError,
  MESSAGE_HEADER_BYTES,
  PROTOCOL_VERSION,
  RTPS_MAGIC,
  Submessage,
  TIMESTAMP_HEADER,
  toNanosec,
} from "./constants.js";
import { FieldReader, sequenceNumber } from "./field-reader.js";
import type { EntityId } from "./guid.js";
import { GuidPrefixReader, PREFIX_BYTES } from "./guid-prefix-reader.js";
import { decodeInlineQos } from "./inline-qos.js";
import { ParameterList } from "./parameter-list.js";
import type {
  AckNack,
  Fragments,
  Gap,
  GroupSignal,
  Heartbeat,
  NackFrag,
  PayloadKind,
  ReceivedChange,
} from "./submessages.js";

const ANY_DESTINATION = "0".repeat(24);
const NO_TIMESTAMP = -1;
const PLAIN_DATA = Submessage.DATA | ((Flag.LITTLE_ENDIAN | Flag.DATA) << 8);
const PLAIN_HEADER_BYTES = INFO_TS_BYTES + DATA_HEADER_BYTES;

export interface SubmessageHandler {
  /** Gives the sender of the submessages that follow, from the message header or an INFO_SRC. */
  onSource(prefix: GuidPrefix, vendorId: number, minorVersion: number): void;
  onData(readerId: EntityId, writerId: EntityId, change: ReceivedChange): void;
  onFragments(fragments: Fragments): void;
  onHeartbeat(heartbeat: Heartbeat): void;
  onGap(gap: Gap): void;
  onAckNack(ackNack: AckNack): void;
  onNackFrag(nackFrag: NackFrag): void;
  onGroupSignal?(signal: GroupSignal): void;
  /** Whether a destination that is not our prefix stands for several participants, ours among them. */
  isAmong?(destination: GuidPrefix): boolean;
}

/**
 * Where a submessage ends if its `octetsToNextHeader` is 0: see `MAX_LONG_DATA_BODY_BYTES`. No datagram is long enough
 * to hold a long DATA, so whatever another vendor puts in `extraFlags` is never taken for a length.
 */
function endOfLong(view: DataView, at: number, id: number): number {
  if (id !== Submessage.DATA || view.byteLength - at - 4 <= MAX_SUBMESSAGE_BODY_BYTES) return view.byteLength;
  const stated = 4 * view.getUint16(at + 4, true);
  return stated > MAX_SUBMESSAGE_BODY_BYTES ? at + 4 + stated : view.byteLength;
}

/** Whether a NACK_FRAG with the same reader and writer follows the submessage that lies from `at` to `end`. */
function precedesItsNackFrag(bytes: Buffer, at: number, end: number): boolean {
  if (end + 12 > bytes.length || bytes[end] !== Submessage.NACK_FRAG) return false;
  return bytes.compare(bytes, at + 4, at + 12, end + 4, end + 12) === 0;
}

function isGroupSignal(id: number): id is GroupSignal["id"] {
  return id >= Submessage.GROUP_INVITATION && id <= Submessage.GROUP_REPORT;
}

/**
 * The Message Receiver (RTPS 2.5 §8.3.4). It parses a message, keeps the state that INFO_SRC, INFO_DST and INFO_TS set,
 * and passes on the submessages that are for `ownPrefix`. HEARTBEAT_FRAG and INFO_REPLY are skipped.
 */
export class MessageReceiver {
  #isForUs = true;
  #vendorId = VENDOR_ID;
  #sec = NO_TIMESTAMP;
  #nanosec = 0;
  readonly #source = new GuidPrefixReader();
  readonly #destination = new GuidPrefixReader();

  constructor(
    private readonly ownPrefix: GuidPrefix,
    private readonly handler: SubmessageHandler,
  ) {}

  /** Throws `MalformedError` at the first invalid submessage, after passing on those that came before it. */
  parse(message: Message): void {
    this.#isForUs = true;
    if (message.length === 0) throw new MalformedError("A message is empty");
    let at = MESSAGE_HEADER_BYTES;
    for (const bytes of message) {
      const view = viewOf(bytes);
      if (at > 0) this.#readHeader(bytes, view);
      while (at < bytes.length) at = this.#readSubmessage(bytes, view, this.#readPlainSamples(bytes, view, at));
      at = 0;
    }
  }

  #readHeader(bytes: Buffer, view: DataView): void {
    if (bytes.length < 4 || view.getUint32(0) !== RTPS_MAGIC) throw new MalformedError("Not an RTPS message");
    this.#readSource(bytes, view, 4, bytes.length);
  }

  #readSource(bytes: Buffer, view: DataView, at: number, end: number): void {
    if (at + 4 + PREFIX_BYTES > end) throw new MalformedError("The name of a message's source is cut short");
    const version = view.getUint8(at);
    if (version !== PROTOCOL_VERSION[0]) throw new MalformedError(`RTPS version ${version}`);
    this.#sec = NO_TIMESTAMP;
    this.#vendorId = view.getUint16(at + 2);
    this.handler.onSource(this.#source.read(bytes, view, at + 4), this.#vendorId, view.getUint8(at + 1));
  }

  /**
   * The fast path. Most traffic is runs of a little-endian INFO_TS and a DATA with no inline QoS, so this reads such a
   * run and returns its end. It leaves anything unusual or invalid to `#readSubmessage`.
   */
  #readPlainSamples(bytes: Buffer, view: DataView, from: number): number {
    const { length } = bytes;
    let at = from;
    while (this.#isForUs && at + PLAIN_HEADER_BYTES <= length && view.getInt32(at, true) === TIMESTAMP_HEADER) {
      const data = at + INFO_TS_BYTES;
      const start = at + PLAIN_HEADER_BYTES;
      const end = data + 4 + view.getUint16(data + 2, true);
      const sec = view.getInt32(at + 4, true);
      const sn = view.getInt32(data + 20, true);
      const isPlain =
        view.getUint16(data, true) === PLAIN_DATA && view.getUint16(data + 6, true) === DATA_HEADER_BYTES - 8;
      if (!isPlain || end < start || end > length) break;
      // The timestamp and the sequence number must each fit in 31 bits.
      if (sec < 0 || sn < 1 || view.getInt32(data + 16, true) !== 0) break;
      const nanosec = toNanosec(view.getUint32(at + 8, true));
      const change: ReceivedChange = {
        sn,
        payload: "sample",
        bytes,
        start,
        end,
        sec,
        nanosec,
        inline: undefined,
      };
      this.#sec = sec;
      this.#nanosec = nanosec;
      this.handler.onData(view.getUint32(data + 8), view.getUint32(data + 12), change);
      at = end;
    }
    return at;
  }

  /** Reads any one submessage, and returns its end. */
  #readSubmessage(bytes: Buffer, view: DataView, at: number): number {
    const { length } = bytes;
    if (at === length) return at;
    if (at + 4 > length) throw new MalformedError("A submessage header is cut short");
    const id = view.getUint8(at);
    const flags = view.getUint8(at + 1);
    const littleEndian = (flags & Flag.LITTLE_ENDIAN) !== 0;
    const size = view.getUint16(at + 2, littleEndian);
    const isOpenEnded = size === 0 && id !== Submessage.INFO_TS && id !== Submessage.PAD;
    const end = isOpenEnded ? endOfLong(view, at, id) : at + 4 + size;
    if (end > length) throw new MalformedError("A submessage runs past the end of its message");
    if (id === Submessage.INFO_TS) this.#readTimestamp(view, at, end, flags);
    else if (id === Submessage.DATA) this.#readData(bytes, view, at, end, flags);
    else if (id === Submessage.DATA_FRAG) this.#readFragments(bytes, view, at, end, flags);
    else if (id === Submessage.INFO_SRC) this.#readSource(bytes, view, at + 8, end);
    else if (id === Submessage.INFO_DST) this.#readDestination(bytes, view, at + 4, end);
    else if (isGroupSignal(id)) this.#readGroupSignal(id, new FieldReader(bytes, at + 4, end, littleEndian));
    else if (id === Submessage.ACKNACK && precedesItsNackFrag(bytes, at, end)) {
      // OpenDDS clears the final flag when it lacks only fragments. For the first change, that would look preemptive.
      this.#readControl(id, flags | Flag.FINAL, new FieldReader(bytes, at + 4, end, littleEndian));
    } else this.#readControl(id, flags, new FieldReader(bytes, at + 4, end, littleEndian));
    return end;
  }

  #readDestination(bytes: Buffer, view: DataView, at: number, end: number): void {
    if (at + PREFIX_BYTES > end) throw new MalformedError("INFO_DST is cut short");
    const destination = this.#destination.read(bytes, view, at);
    this.#isForUs =
      destination === this.ownPrefix || destination === ANY_DESTINATION || this.handler.isAmong?.(destination) === true;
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

  /** Reads the fields that DATA and DATA_FRAG share. */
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
      inline: list && isUnderstood ? decodeInlineQos(list, this.#vendorId) : undefined,
    };
  }

  #readGroupSignal(id: GroupSignal["id"], fields: FieldReader): void {
    // Another vendor's submessage with this id means something else.
    if (!this.#isForUs || this.#vendorId !== VENDOR_ID) return;
    const [readerId, writerId, number] = [fields.word(), fields.word(), fields.sequenceNumber()];
    if (number < 0) throw new MalformedError("The number of a probe is negative");
    this.handler.onGroupSignal?.({ id, readerId, writerId, number, value: fields.int32() });
  }

  #readControl(id: number, flags: number, fields: FieldReader): void {
    const isKnown =
      id === Submessage.HEARTBEAT || id === Submessage.ACKNACK || id === Submessage.GAP || id === Submessage.NACK_FRAG;
    if (!isKnown || !this.#isForUs) return;
    const readerId = fields.word();
    const writerId = fields.word();
    const sn = fields.sequenceNumber();
    const final = (flags & Flag.FINAL) !== 0;
    if (sn < 0) throw new MalformedError("A sequence number is negative");
    if (id === Submessage.ACKNACK) {
      const missing = fields.bitmap(sn);
      // Another product may use the flag for something else. Release 0.1 of `dcps` sends VENDORID_UNKNOWN.
      const mayEcho = this.#vendorId === VENDOR_ID || this.#vendorId === VENDORID_UNKNOWN;
      const heartbeatCount = flags & Flag.ECHOES_COUNT && mayEcho ? fields.int32() : undefined;
      if (heartbeatCount !== undefined) missing.push(...fields.furtherBitmaps(sn));
      this.handler.onAckNack({ readerId, writerId, base: sn, missing, final, heartbeatCount });
    } else if (id === Submessage.NACK_FRAG) {
      this.handler.onNackFrag({ readerId, writerId, sn, missing: fields.bitmap(fields.uint32()) });
    } else if (id === Submessage.GAP) {
      const end = fields.sequenceNumber();
      const others = fields.bitmap(end);
      const filterVersion = flags & Flag.FILTERED && this.#vendorId === VENDOR_ID ? fields.int32() : undefined;
      this.handler.onGap({ readerId, writerId, start: sn, end, others, filterVersion });
    } else {
      const last = fields.sequenceNumber();
      if (last < sn - 1) throw new MalformedError("HEARTBEAT ends before it starts");
      const liveliness = (flags & Flag.LIVELINESS) !== 0;
      this.handler.onHeartbeat({ readerId, writerId, first: sn, last, final, liveliness, count: fields.int32() });
    }
  }
}
