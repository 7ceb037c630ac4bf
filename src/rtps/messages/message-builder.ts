import type { GuidPrefix, Link } from "../../base/network.js";
import { VENDOR_ID } from "../../base/vendor-id.js";
import {
  Flag,
  INFO_DST_BYTES,
  MAX_SUBMESSAGE_BODY_BYTES,
  MESSAGE_HEADER_BYTES,
  PROTOCOL_VERSION,
  RTPS_MAGIC,
  Submessage,
} from "./constants.js";

/** A message for one participant starts with the RTPS header and an INFO_DST. */
export const DIRECTED_HEADER_BYTES = MESSAGE_HEADER_BYTES + INFO_DST_BYTES;
/** An estimate of the headers beneath RTPS, for each message. */
const LOWER_HEADER_BYTES = 64;
const SCRATCH_BYTES = 32 * 1024;
/** Up to this size, a copy costs less than handing the socket one more buffer. */
const MAX_COPIED_BYTES = 4096;

/** Where messages go. */
export interface Route {
  readonly link: Pick<Link, "send">;
  /** The RTPS header and INFO_DST that each message starts with. */
  readonly header: Buffer;
}

export function messageHeader(source: GuidPrefix): Buffer {
  const header = Buffer.alloc(MESSAGE_HEADER_BYTES);
  header.writeUInt32BE(RTPS_MAGIC);
  header.set(PROTOCOL_VERSION, 4);
  header.writeUInt16BE(VENDOR_ID, 6);
  header.write(source, 8, "hex");
  return header;
}

export function directedHeader(source: GuidPrefix, destination: GuidPrefix): Buffer {
  const infoDst = Buffer.from([Submessage.INFO_DST, Flag.LITTLE_ENDIAN, INFO_DST_BYTES - 4, 0]);
  return Buffer.concat([messageHeader(source), infoDst, Buffer.from(destination, "hex")]);
}

export function setSubmessageHeader(view: DataView, at: number, id: number, flags: number, size: number): void {
  const length = size - 4 > MAX_SUBMESSAGE_BODY_BYTES ? 0 : size - 4;
  view.setInt32(at, id | ((flags | Flag.LITTLE_ENDIAN) << 8) | (length << 16), true);
}

export function setSequenceNumber(view: DataView, at: number, sn: number): void {
  view.setInt32(at, sn < 2 ** 32 ? 0 : Math.floor(sn / 2 ** 32), true);
  view.setUint32(at + 4, sn, true);
}

/**
 * Packs submessages into messages for one link at a time, and sends each when the next submessage would not fit.
 * A message is a list of pieces: slices of the scratch buffer `bytes`, and of writers' batches.
 * The scratch buffer is never overwritten, since a socket may still hold what was sent.
 */
export class MessageBuilder {
  bytes = Buffer.alloc(0);
  view = new DataView(this.bytes.buffer);
  /** A running total of what messages have cost the links' buffers. Callers take the difference of two readings. */
  cost = 0;
  /** A running total of the bytes on the wire, with an estimate for the headers beneath RTPS. */
  wireBytes = 0;
  /** The size limit of a message on the current link. */
  maxBytes = 0;
  #overheadBytes = 0;
  #count = 0;
  #route: Route = { link: { send() {} }, header: this.bytes };
  #pieces: Buffer[] = [];
  #pieceStart = 0;
  #position = 0;
  #length = 0;

  /**
   * The `count` for a HEARTBEAT, ACKNACK or the like. One counter serves all, so that none goes back after a rematch.
   */
  nextCount(): number {
    this.#count = (this.#count + 1) | 0;
    return this.#count;
  }

  setLimits(maxBytes: number, overheadBytes: number): void {
    this.#overheadBytes = overheadBytes;
    this.maxBytes = maxBytes;
  }

  /** What is written from now on takes this route. A message that was begun on another is sent. */
  switchTo(route: Route): void {
    if (route === this.#route) return;
    this.send();
    this.#route = route;
  }

  /** Counts messages that have reached the current link's peer by multicast, as if they had been written here. */
  charge({ cost, wireBytes }: { readonly cost: number; readonly wireBytes: number }): void {
    this.cost += cost;
    this.wireBytes += wireBytes;
  }

  get isEmpty(): boolean {
    return this.#length === 0;
  }

  /** How many more bytes fit in the current message. */
  get room(): number {
    return this.maxBytes - (this.#length || DIRECTED_HEADER_BYTES);
  }

  /** Returns the offset of `size` new bytes in `bytes`, all of which the caller must write. */
  reserve(size: number): number {
    this.#makeRoom(size);
    return this.#takeScratch(size);
  }

  /** Adds whole submessages, by reference if they are large. */
  append(source: Buffer, start: number, end: number): void {
    const size = end - start;
    this.#makeRoom(size);
    if (size <= MAX_COPIED_BYTES) {
      const at = this.#takeScratch(size);
      source.copy(this.bytes, at, start, end);
    } else {
      this.endPiece();
      this.#pieces.push(source.subarray(start, end));
    }
  }

  send(): void {
    if (this.#length === 0) return;
    this.endPiece();
    const pieces = this.#pieces;
    this.#pieces = [];
    this.#length = 0;
    this.#route.link.send(pieces);
  }

  #makeRoom(size: number): void {
    if (size > this.room) this.send();
    if (this.#length === 0) {
      const at = this.#takeScratch(DIRECTED_HEADER_BYTES);
      this.bytes.set(this.#route.header, at);
      this.#length = DIRECTED_HEADER_BYTES;
      this.cost += this.#overheadBytes;
      this.wireBytes += LOWER_HEADER_BYTES + DIRECTED_HEADER_BYTES;
    }
    this.#length += size;
    this.wireBytes += size;
    this.cost += size;
  }

  #takeScratch(size: number): number {
    if (this.#position + size > this.bytes.length) {
      this.endPiece();
      this.bytes = Buffer.allocUnsafeSlow(Math.max(SCRATCH_BYTES, size, Math.min(4 * size, 8 * SCRATCH_BYTES)));
      this.view = new DataView(this.bytes.buffer);
      this.#pieceStart = this.#position = 0;
    }
    this.#position += size;
    return this.#position - size;
  }

  /** Starts a new piece. A DATA that states no length must be the last submessage of its piece. */
  endPiece(): void {
    if (this.#position > this.#pieceStart) this.#pieces.push(this.bytes.subarray(this.#pieceStart, this.#position));
    this.#pieceStart = this.#position;
  }
}
