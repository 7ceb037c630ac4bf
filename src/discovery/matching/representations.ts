// Which encoding a writer offers to each reader.
//
// A writer offers one DATA_REPRESENTATION (XTypes 1.3 §7.6.3.1.1). For a type that can evolve, ours is XCDR2, which the
// default readers of some products refuse. So a writer that leaves the choice to us offers such a participant XCDR1, or
// XCDR2 if that is what its readers need, and serializes its changes again for them.
import type { Encoding } from "../../cdr/encoding.js";
import type { Type } from "../../cdr/type-model.js";
import { hasParameters } from "../../cdr/variant.js";
import type { OfferedQos } from "../../qos/matching.js";
import { XCDR_DATA_REPRESENTATION, XCDR2_DATA_REPRESENTATION } from "../../qos/policies.js";
import { type Endpoint, hasRole } from "../endpoint.js";
import type { ParticipantProxy } from "../spdp/participant-proxy.js";

type Writer = Endpoint<"writer">;
type Reader = Endpoint<"reader">;

export const REPRESENTATION_IDS = { XCDR1: XCDR_DATA_REPRESENTATION, XCDR2: XCDR2_DATA_REPRESENTATION } as const;

/** This property marks a writer that can serve either encoding. Its value says what XCDR1 needs for the type. */
const TRANSCODES = "dcps.transcodes";
const NEEDS_PARAMETERS = "parameters";

export function transcodingProperty(model: Type): [name: string, value: string] {
  return [TRANSCODES, hasParameters(model) ? NEEDS_PARAMETERS : "plain"];
}

export function canTranscode({ properties }: Writer["data"]): boolean {
  return properties.has(TRANSCODES);
}

/** The encoding in which the writer's cache holds its changes, and in which it sends them unless a reader objects. */
export function ownEncodingOf({ qos }: Writer["data"]): Encoding {
  return qos.representation.value[0] === XCDR2_DATA_REPRESENTATION ? "XCDR2" : "XCDR1";
}

/** The encoding that `reader` gets from `writer`. If the reader does not accept it, they are incompatible. */
export function encodingBetween(writer: Writer, reader: Reader): Encoding {
  const own = ownEncodingOf(writer.data);
  if (!isNegotiable(writer, reader.peer)) return own;
  // Of another participant's writer we do not know the choice, only that it would suit this reader if it were alone.
  const announced = writer.encodingsByPeer ? announcedEncoding(writer, reader.peer) : chooseEncoding([reader]);
  return accepts(reader, announced) && accepts(reader, own) ? own : announced;
}

/** The writer's QoS, as it applies to this reader. */
export function qosOfferedTo(writer: Writer, reader: Reader): OfferedQos {
  return isNegotiable(writer, reader.peer) ? offering(writer, encodingBetween(writer, reader)) : writer.data.qos;
}

/** The QoS in the SEDP announcement of one of our endpoints to `peer`. */
export function qosAnnouncedTo(endpoint: Endpoint, peer: ParticipantProxy): Endpoint["data"]["qos"] {
  const isChosen = hasRole(endpoint, "writer") && isNegotiable(endpoint, peer);
  return isChosen ? offering(endpoint, announcedEncoding(endpoint, peer)) : endpoint.data.qos;
}

/**
 * Chooses what one of our writers announces to `peer`, given all the readers of its topic, oldest first. Returns whether
 * the choice has changed.
 */
export function renegotiate(writer: Writer, peer: ParticipantProxy, readers: Iterable<Reader>): boolean {
  if (!isNegotiable(writer, peer)) return false;
  const chosen = chooseEncoding([...readers].filter((reader) => reader.peer === peer));
  if (chosen === announcedEncoding(writer, peer)) return false;
  writer.encodingsByPeer?.set(peer, chosen);
  return true;
}

/** The oldest reader that accepts only one encoding decides, so that a new reader never ends another's match. */
function chooseEncoding(readers: readonly Reader[]): Encoding {
  const decisive = readers.find((reader) => accepts(reader, "XCDR1") !== accepts(reader, "XCDR2"));
  return decisive && accepts(decisive, "XCDR2") ? "XCDR2" : "XCDR1";
}

function isNegotiable({ data }: Writer, { traits }: ParticipantProxy): boolean {
  const needs = traits.defaultsToXcdr1 ? data.properties.get(TRANSCODES) : undefined;
  return needs !== undefined && !(needs === NEEDS_PARAMETERS && traits.lacksXcdr1Parameters);
}

function announcedEncoding(writer: Writer, peer: ParticipantProxy): Encoding {
  return writer.encodingsByPeer?.get(peer) ?? "XCDR1";
}

/** An empty list means XCDR1. */
function accepts({ data }: Reader, encoding: Encoding): boolean {
  const listed = data.qos.representation.value;
  return listed.length > 0 ? listed.includes(REPRESENTATION_IDS[encoding]) : encoding === "XCDR1";
}

function offering({ data }: Writer, encoding: Encoding): OfferedQos {
  return { ...data.qos, representation: { value: [REPRESENTATION_IDS[encoding]] } };
}
