// What rmw_cyclonedds puts between a payload's encapsulation header and its message: two 64-bit numbers, for the client
// and for the request. A reply has those of its request. They take 16 bytes, so the message keeps its alignment.

import { ENCAPSULATION_BYTES } from "../../dcps/extension.js";

export const CLIENT_BYTES = 8;
const HEADER_BYTES = 16;

/** The result is little-endian, as are the payloads that we write. */
export function headerFor(client: Uint8Array, sn: number): Buffer {
  const header = Buffer.concat([client], HEADER_BYTES);
  header.writeBigInt64LE(BigInt(sn), CLIENT_BYTES);
  return header;
}

/** A little-endian copy. It is filled with zeros if the payload is too short, whose message then cannot be read. */
export function headerOf(payload: Uint8Array): Buffer {
  const header = Buffer.concat([payload.subarray(ENCAPSULATION_BYTES)], HEADER_BYTES);
  const isLittleEndian = ((payload[1] ?? 1) & 1) === 1;
  return isLittleEndian ? header : header.swap64();
}

/** The request's number, if the header is that of this client. */
export function numberIn(header: Buffer, client: Uint8Array): number | undefined {
  return header.subarray(0, CLIENT_BYTES).equals(client) ? Number(header.readBigInt64LE(CLIENT_BYTES)) : undefined;
}

export function withHeader(payload: Uint8Array, header: Buffer): Buffer {
  return Buffer.concat([payload.subarray(0, ENCAPSULATION_BYTES), header, payload.subarray(ENCAPSULATION_BYTES)]);
}

export function withoutHeader(payload: Uint8Array): Buffer {
  const message = payload.subarray(ENCAPSULATION_BYTES + HEADER_BYTES);
  return Buffer.concat([payload.subarray(0, ENCAPSULATION_BYTES), message]);
}
