import type { GuidPrefix } from "../../base/network.js";

/** The 4 bytes that name an entity within its participant, read as a big-endian number. */
export type EntityId = number;
/** A prefix and an entity id, as 32 hexadecimal digits. Such strings sort as the bytes do. */
export type Guid = string;

export const GUID_UNKNOWN: Guid = "0".repeat(32);
export const ENTITY_UNKNOWN = 0;
export const PARTICIPANT_ENTITY = 0x000001c1;
/** The SPDP writer. */
export const PARTICIPANT_ANNOUNCER = 0x000100c2;

/** The writer of introductions and of requests for them. Its kind is that of a vendor-specific writer with no key. */
export const INTRODUCTION_WRITER = 0x00010043;

export const EntityKind = {
  KEYED_WRITER: 0x02,
  WRITER: 0x03,
  READER: 0x04,
  KEYED_READER: 0x07,
  TOPIC: 0x0a,
} as const;

export function guidOf(prefix: GuidPrefix, entityId: EntityId): Guid {
  return prefix + entityId.toString(16).padStart(8, "0");
}

export function prefixOf(guid: Guid): GuidPrefix {
  return guid.slice(0, 24);
}

/** Whether the GUID is that of an application's writer or reader whose type has a key. */
export function isKeyedEntity(guid: Guid): boolean {
  const kind = entityIdOf(guid) & 0xff;
  return kind === EntityKind.KEYED_WRITER || kind === EntityKind.KEYED_READER;
}

export function entityIdOf(guid: Guid): EntityId {
  return Number.parseInt(guid.slice(24), 16);
}
