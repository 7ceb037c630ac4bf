// The ways in which products differ in how they serialize one and the same sample.

import type { Encoding } from "./encoding.js";
import { flattenArray, isPrimitive, partsOf } from "./layout.js";
import { type ArrayType, type MapType, resolveAlias, type SequenceType, type Type } from "./type-model.js";

/** How a product departs from XTypes 1.3 §7.4, or reads it where it is unclear. */
export interface CdrVariant {
  /**
   * The payload of a dispose or unregister.
   * - `framed`: the key members in the order of their declaration, with their types' DHEADERs and member headers.
   * - `flat`: the key members in the order of their ids, with no such headers, as for the key hash.
   * - `absent`: none, since the key hash is enough.
   */
  readonly keyPayload: "framed" | "flat" | "absent";
  /** The length before a `wstring` counts characters, and not bytes. */
  readonly countsWideCharacters: boolean;
  /** A wide character takes 4 bytes, and not 2. */
  readonly hasFourByteWchar: boolean;
  /** Under XCDR1, alignment goes on counting from the start of an optional or mutable member after that has ended. */
  readonly keepsParameterOrigin: boolean;
  /** Under XCDR1, a PID_EXTENDED header has the member's flags in its first word, and none beside the member id. */
  readonly hasBareExtendedIds: boolean;
  /** Under XCDR2, it leaves out the DHEADER of a collection for which `hasScalarElements` holds. */
  readonly omitsScalarDHeaders: boolean;
}

export const STANDARD_CDR: CdrVariant = {
  keyPayload: "framed",
  countsWideCharacters: false,
  hasFourByteWchar: false,
  keepsParameterOrigin: false,
  hasBareExtendedIds: false,
  omitsScalarDHeaders: false,
};

/** Fast CDR 2, the serializer of Fast DDS since 2.12. Read in the source of 2.3.5, and measured with 2.2.5. */
export const FAST_CDR: CdrVariant = {
  ...STANDARD_CDR,
  countsWideCharacters: true,
  keepsParameterOrigin: true,
  hasBareExtendedIds: true,
  omitsScalarDHeaders: true,
};

type Collection = SequenceType | ArrayType | MapType;

function elementOf(type: Collection): Type {
  return type.kind === "map" ? type.value : type.kind === "array" ? flattenArray(type).element : type.element;
}

/** Whether XCDR2 puts a DHEADER before the collection (XTypes 1.3 §7.4.3.5.3). */
export function isDelimited(type: Collection): boolean {
  return !isPrimitive(elementOf(type)) || (type.kind === "map" && !isPrimitive(type.key));
}

/** Whether the elements, or a map's values, are primitives, enums or bitmasks. */
export function hasScalarElements(type: Collection): boolean {
  const element = resolveAlias(elementOf(type));
  return isPrimitive(element) || element.kind === "enum" || element.kind === "bitmask";
}

/** Which of the things that products differ on occur anywhere in a type. */
interface Features {
  readonly wstring: boolean;
  readonly wchar: boolean;
  readonly parameters: boolean;
  readonly scalarDHeaders: boolean;
}

const features = new WeakMap<Type, Features>();

function featuresOf(root: Type): Features {
  const known = features.get(root);
  if (known) return known;
  const types = new Set([root]);
  for (const type of types) for (const part of partsOf(type)) types.add(part);
  const has = (test: (type: Type) => boolean) => [...types].some(test);
  const found = {
    wstring: has(({ kind }) => kind === "wstring"),
    wchar: has(({ kind }) => kind === "wchar"),
    parameters: has(
      (type) => "members" in type && (type.extensibility === "mutable" || type.members.some((each) => each.optional)),
    ),
    scalarDHeaders: has(
      (type) => ("element" in type || type.kind === "map") && isDelimited(type) && hasScalarElements(type),
    ),
  };
  features.set(root, found);
  return found;
}

/** Whether XCDR1 writes any part of the type as a parameter: an optional member, or a member of a mutable type. */
export function hasParameters(type: Type): boolean {
  return featuresOf(type).parameters;
}

/** Whether this is a name that ROS 2 gives a type on the wire, such as `std_msgs::msg::dds_::String_`. */
export function isRosTypeName(name: string): boolean {
  return /(^|::)dds_::\w+_$/.test(name);
}

/**
 * The form of the `wstring` values in a sample of the type, or undefined if there are none. It goes by the type's name,
 * so that a model which was stored or sent to a peer keeps it.
 */
export function wstringFormOf(type: Type): "XTypes" | "ROS 2" | undefined {
  if (!featuresOf(type).wstring) return undefined;
  return "name" in type && isRosTypeName(type.name) ? "ROS 2" : "XTypes";
}

/** Whether `variant` may write a sample of the type otherwise than the standard does. */
export function samplesDiffer(type: Type, variant: CdrVariant, encoding: Encoding): boolean {
  const { wchar, parameters, scalarDHeaders } = featuresOf(type);
  const wstring = wstringFormOf(type) === "XTypes";
  if ((wstring && variant.countsWideCharacters) || ((wstring || wchar) && variant.hasFourByteWchar)) return true;
  if (encoding === "XCDR2") return scalarDHeaders && variant.omitsScalarDHeaders;
  return parameters && (variant.keepsParameterOrigin || variant.hasBareExtendedIds);
}
