// Makes a participant look like another product's, by editing its messages as they are received. So a case can send
// a reader what RTPS allows and `dcps` itself never sends.
import type * as dds from "../../src/index.js";
import type { CaseContext } from "./case-context.js";

/** Parameter ids. A receiver skips `PAD`, and may not use a change that has `MUST_UNDERSTAND`. */
export const Pid = {
  PAD: 0,
  SENTINEL: 1,
  LIFESPAN: 0x2b,
  COHERENT_SET: 0x56,
  KEY_HASH: 0x70,
  STATUS_INFO: 0x71,
  MUST_UNDERSTAND: 0x7f00,
};
export const VendorId = { FAST_DDS: "010f", CYCLONE_DDS: "0110" };
const Submessage = { PAD: 0x01, INFO_TS: 0x09, DATA: 0x15 };
const HEADER_BYTES = 20;
const VENDOR_ID_START = 6;
const PREFIX_START = 8;
/** Offsets within a DATA submessage. */
export const [WRITER_KIND, LOW_SN] = [15, 20];
const [OCTETS_TO_INLINE_QOS, INLINE_QOS] = [6, 24];
const FIRST_BUILTIN_KIND = 0xc0;
const HAS_INLINE_QOS = 0x02;
const HAS_KEY = 0x08;
const HAS_PAYLOAD = 0x04 | HAS_KEY;
/** The property by which participants of `dcps` know each other. */
const OWN_PROPERTY = "dcps.wire";
/** The id and the length of the parameter that announces a vendor id. */
const VENDOR_PARAMETER = "16000400";

/** Lets `edit` change each message that one participant receives from another. */
export function editMessages(
  t: CaseContext,
  from: dds.DomainParticipant,
  to: dds.DomainParticipant,
  edit: (message: Buffer) => void,
): () => void {
  const prefix = t.idOf(from);
  return t.edit(to, (bytes) => {
    if (bytes.toString("hex", PREFIX_START, HEADER_BYTES) === prefix) edit(bytes);
  });
}

/** Replaces the first occurrence of some bytes, which are given in hexadecimal. */
export function replaceBytes(message: Buffer, old: string, replacement: string): void {
  const at = message.indexOf(old, 0, "hex");
  if (at >= 0) message.write(replacement, at, "hex");
}

/** A new participant, which `receiver` takes for another product's, and which takes `receiver` for one in turn. */
export async function foreignParticipant(t: CaseContext, vendorId?: string): Promise<dds.DomainParticipant> {
  const participant = await t.participant({ network: { transport: "udp" } });
  const disguise = (message: Buffer) => {
    const at = message.indexOf(OWN_PROPERTY);
    if (at >= 0) message.write(OWN_PROPERTY.toUpperCase(), at);
    if (!vendorId) return;
    replaceBytes(
      message,
      VENDOR_PARAMETER + message.toString("hex", VENDOR_ID_START, PREFIX_START),
      VENDOR_PARAMETER + vendorId,
    );
    message.write(vendorId, VENDOR_ID_START, "hex");
  };
  editMessages(t, participant, t.receiver, disguise);
  editMessages(t, t.receiver, participant, disguise);
  return participant;
}

function* submessagesOf(message: Buffer): Generator<Buffer> {
  for (let start = HEADER_BYTES, end = 0; start + 4 <= message.length; start = end) {
    end = start + 4 + (message.readUInt16LE(start + 2) || message.length);
    yield message.subarray(start, end);
  }
}

/** The DATA submessages of applications' writers. With `sn`, only those that have this sequence number. */
export function changesIn(message: Buffer, sn?: number): Buffer[] {
  return [...submessagesOf(message)].filter(
    (data) =>
      data[0] === Submessage.DATA &&
      data.readUInt8(WRITER_KIND) < FIRST_BUILTIN_KIND &&
      (sn === undefined || data.readUInt32LE(LOW_SN) === sn),
  );
}

export function timestampsIn(message: Buffer): Buffer[] {
  return [...submessagesOf(message)].filter(([id]) => id === Submessage.INFO_TS);
}

export function removeSubmessage(submessage: Buffer): void {
  submessage[0] = Submessage.PAD;
}

export function hasKeyPayload(data: Buffer): boolean {
  return (data.readUInt8(1) & HAS_KEY) !== 0;
}

export function removePayload(data: Buffer): void {
  data[1] = data.readUInt8(1) & ~HAS_PAYLOAD;
}

/** Where each parameter of a DATA submessage's inline QoS starts. The last is the sentinel. */
function parametersOf(data: Buffer): number[] {
  if (!(data.readUInt8(1) & HAS_INLINE_QOS)) return [];
  const starts = [INLINE_QOS];
  for (let at = INLINE_QOS; data.readUInt16LE(at) !== Pid.SENTINEL; starts.push(at))
    at += 4 + data.readUInt16LE(at + 2);
  return starts;
}

/** Gives a parameter another id. `value`, in hexadecimal, replaces the start of its value. */
export function renameParameter(data: Buffer, id: number, newId: number, value = ""): void {
  for (const at of parametersOf(data).filter((start) => data.readUInt16LE(start) === id)) {
    data.writeUInt16LE(newId, at);
    data.write(value, at + 4, "hex");
  }
}

/** The bytes stay in place, as part of a longer header. */
export function removeInlineQos(data: Buffer): void {
  const sentinel = parametersOf(data).at(-1);
  if (sentinel === undefined) return;
  data[1] = data.readUInt8(1) & ~HAS_INLINE_QOS;
  data.writeUInt16LE(sentinel + 4 - (OCTETS_TO_INLINE_QOS + 2), OCTETS_TO_INLINE_QOS);
}

/** What follows the inline QoS of a DATA submessage. */
export function payloadOf(data: Buffer): Buffer {
  const sentinel = parametersOf(data).at(-1);
  return data.subarray(sentinel === undefined ? INLINE_QOS : sentinel + 4);
}
