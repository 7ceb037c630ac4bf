import { allMembers, resolveAlias, type StructType, type Type } from "../../cdr/type-model.js";
import { rosNameOfStruct } from "../../ros/types/type-hash.js";
import type { SchemaText } from "./mcap-output.js";

const SEPARATOR = "=".repeat(80);
const MSG_NAMES: Partial<Record<Type["kind"], string>> = { boolean: "bool", octet: "byte", wchar: "uint16" };

/** A `.msg` file names another message without the `msg` in the middle. */
const shortNameOf = (struct: StructType) => rosNameOfStruct(struct).replace(/\/\w+\//, "/");

/** Adds the structs that it meets to `structs`. */
function spell(given: Type, structs: Set<StructType>): string {
  const type = resolveAlias(given);
  const bound = "bound" in type && type.bound ? `<=${type.bound}` : "";
  if (type.kind === "array") return `${spell(type.element, structs)}[${type.dimensions[0]}]`;
  if (type.kind === "sequence") return `${spell(type.element, structs)}[${bound}]`;
  if (type.kind !== "struct") return (MSG_NAMES[type.kind] ?? type.kind) + bound;
  structs.add(type);
  return shortNameOf(type);
}

/** The message's definition, followed by those that it uses. ROS 2 must be able to describe the type. */
export function ros2msgSchemaOf(model: StructType): SchemaText {
  const structs = new Set([model]);
  const lines: string[] = [];
  for (const struct of structs) {
    if (struct !== model) lines.push(SEPARATOR, `MSG: ${shortNameOf(struct)}`);
    for (const { name, type } of allMembers(struct)) lines.push(`${spell(type, structs)} ${name}`);
  }
  return { name: rosNameOfStruct(model), encoding: "ros2msg", text: `${lines.join("\n")}\n` };
}
