// What `dcps` adds to RTPS so that a writer can send its changes once, to a multicast group of its own.
import { MESSAGE_HEADER_BYTES } from "../messages/constants.js";
import type { EntityId } from "../messages/guid.js";

/** How many readers one group can name. Any further reader is served by unicast. */
export const GROUP_SLOTS = 64;
/** The value of a GROUP_INVITATION that tells the reader to leave the group. */
export const NO_SLOT = -1;

/** The value of a GROUP_REPORT: whether the group's datagrams reach the reader. */
export const Reception = { UNKNOWN: 0, GOOD: 1, BAD: 2 } as const;

const DESTINATION_OFFSET = MESSAGE_HEADER_BYTES + 4;
const WRITER_ID_DIGITS = 8;

/**
 * Makes the header of a message to one participant into that of a message to the readers in `slots`. In place of a GUID
 * prefix its INFO_DST has the writer's entity id and a bit for each slot, so any other receiver skips what follows.
 */
export function groupHeader(directedHeader: Buffer, writerId: EntityId, slots: readonly number[]): Buffer {
  const header = Buffer.from(directedHeader);
  header.writeUInt32BE(writerId, DESTINATION_OFFSET);
  const bits = slots.reduce((sum, slot) => sum | (1n << BigInt(slot)), 0n);
  header.writeBigUInt64BE(bits, DESTINATION_OFFSET + 4);
  return header;
}

/** The entity id in the destination of a `groupHeader`, as the end of a `Guid`. */
export function writerIn(destination: string): string {
  return destination.slice(0, WRITER_ID_DIGITS);
}

export function namesSlot(destination: string, slot: number): boolean {
  const digit = destination.charAt(destination.length - 1 - (slot >> 2));
  return (Number.parseInt(digit, 16) & (1 << (slot & 3))) !== 0;
}
