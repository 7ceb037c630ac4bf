// The ROS Interface Hashing Standard, version 1 (REP 2016): SHA-256 of a JSON description of the type.
import { createHash } from "node:crypto";
import { allMembers, resolveAlias, type StructType, type Type } from "../../dcps/extension.js";
import { DdsError, RETCODE_BAD_PARAMETER } from "../../index.js";
import { fullTypeName } from "./type-names.js";

/** From type_description_interfaces/msg/FieldType. A `char` here is IDL's: that of a `.msg` file is a `uint8`. */
const TYPE_IDS: Partial<Record<Type["kind"], number>> = {
  struct: 1,
  int8: 2,
  uint8: 3,
  int16: 4,
  uint16: 5,
  int32: 6,
  uint32: 7,
  int64: 8,
  uint64: 9,
  float32: 10,
  float64: 11,
  float128: 12,
  char: 13,
  wchar: 14,
  boolean: 15,
  octet: 16,
  string: 17,
  wstring: 18,
};
/** What is added to the id of a string with a bound, and to that of a list's elements. */
const OFFSETS = { boundedString: 4, array: 48, boundedSequence: 96, sequence: 144 };

function refuse(problem: string): never {
  throw new DdsError(RETCODE_BAD_PARAMETER, problem);
}

/** A struct's name as ROS writes it. */
export function rosNameOfStruct({ name }: { readonly name: string }): string {
  return (
    fullTypeName(name) ??
    refuse(`The type ${name} has no ROS 2 name. Define it in a .msg file, or in IDL within the modules PACKAGE::msg.`)
  );
}

function listOf(type: Type): { element: Type; offset: number; capacity: number } {
  if (type.kind === "array" && type.dimensions.length === 1)
    return { element: type.element, offset: OFFSETS.array, capacity: type.dimensions[0] as number };
  if (type.kind !== "sequence") return { element: type, offset: 0, capacity: 0 };
  return {
    element: type.element,
    offset: type.bound ? OFFSETS.boundedSequence : OFFSETS.sequence,
    capacity: type.bound ?? 0,
  };
}

/** Adds the structs that the members hold to `structs`. The order of the properties is part of the hash. */
function describe(struct: StructType, structs: Set<StructType>) {
  const fields = allMembers(struct).map(({ name, type }) => {
    const list = listOf(resolveAlias(type));
    const element = resolveAlias(list.element);
    const id =
      TYPE_IDS[element.kind] ??
      refuse(`ROS 2 has no type for ${struct.name}.${name}. Use numbers, strings, structs, and flat lists of those.`);
    const stringBound = ("bound" in element && element.bound) || 0;
    if (element.kind === "struct") structs.add(element);
    return {
      name,
      type: {
        type_id: id + (stringBound && OFFSETS.boundedString) + list.offset,
        capacity: list.capacity,
        string_capacity: stringBound,
        nested_type_name: element.kind === "struct" ? rosNameOfStruct(element) : "",
      },
    };
  });
  return { type_name: rosNameOfStruct(struct), fields };
}

/** A type that ROS 2 cannot describe is BAD_PARAMETER. */
export function typeHashOf(struct: StructType): string {
  const structs = new Set<StructType>();
  const description = describe(struct, structs);
  const referenced = new Map<string, object>();
  for (const each of structs) referenced.set(rosNameOfStruct(each), describe(each, structs));
  const json = JSON.stringify({
    type_description: description,
    referenced_type_descriptions: [...referenced.keys()].sort().map((name) => referenced.get(name)),
  });
  // ROS puts a space after each separator. No name has a comma or a colon.
  return `RIHS01_${createHash("sha256").update(json.replace(/[,:]/g, "$& ")).digest("hex")}`;
}
