// Foxglove's parser reads only a part of IDL: no inheritance, maps, bitmasks, bitsets, fixed-point numbers or nested
// sequences, no leading `::`, and only numbers as labels. So each of those is printed as a type with the same bytes.
import {
  type AggregateType,
  allMembers,
  type EnumType,
  type Literal,
  type Member,
  resolveAlias,
  type Type,
  type UnionCase,
} from "../../cdr/type-model.js";
import { spellDimensions, spellType } from "../../xtypes/idl-spelling.js";
import type { SchemaText } from "./mcap-output.js";

const KEYWORDS =
  /^(struct|module|enum|const|typedef|union|switch|case|boolean|w?string|sequence|TRUE|FALSE|byte|octet|w?char|double|float|u?int(8|16|32|64)|unsigned|short|long)$/;

function identifier(name: string): string {
  const plain = name.replace(/\W/g, "_").replace(/^\d|^$/, "_$&");
  return KEYWORDS.test(plain) ? `${plain}_` : plain;
}

function scopedName({ name }: { readonly name: string }): string {
  return name.split("::").map(identifier).join("::");
}

function integerOf(bits: number, sign: "int" | "uint"): Type {
  return { kind: `${sign}${([8, 16, 32] as const).find((size) => bits <= size) ?? 64}` };
}

function labelOf(label: Literal): string {
  if (typeof label === "boolean") return label ? "TRUE" : "FALSE";
  return String(typeof label === "string" ? label.charCodeAt(0) : label);
}

function holder(name: string, members: Record<string, Type>): Type {
  const listed = Object.entries(members).map(([name, type], id) => ({ name, id, type }));
  return { kind: "struct", name, extensibility: "final", members: listed };
}

/** The type with the same bytes that the parser knows. `stem` starts the name of any struct that this takes. */
function simplify(given: Type, stem: string): Type {
  const type = resolveAlias(given);
  switch (type.kind) {
    case "enum":
      return type.bitBound > 16 ? type : integerOf(type.bitBound, "int");
    case "bitmask":
      return integerOf(type.bitBound, "uint");
    case "bitset":
      return integerOf(type.bits, "uint");
    case "wchar":
      return { kind: "uint16" };
    case "float128":
      return { kind: "array", element: { kind: "uint64" }, dimensions: [2] };
    case "fixed":
      return { kind: "array", element: { kind: "octet" }, dimensions: [Math.floor(type.digits / 2) + 1] };
    case "map":
      return { kind: "sequence", element: holder(`${stem}_Entry`, { key: type.key, value: type.value }) };
    case "array":
    case "sequence": {
      const element = simplify(type.element, stem);
      if (type.kind === "array" && element.kind === "array")
        return { ...element, dimensions: [...type.dimensions, ...element.dimensions] };
      return { ...type, element: "element" in element ? holder(`${stem}_Item`, { value: element }) : element };
    }
    default:
      return type;
  }
}

class Printer {
  readonly declarations: string[] = [];
  readonly #declared = new Set<string>();

  declare(type: Type): void {
    if ("element" in type) this.declare(type.element);
    if (!(type.kind === "enum" || "members" in type) || this.#declared.has(type.name)) return;
    this.#declared.add(type.name);
    const modules = scopedName(type).split("::");
    const name = modules.pop() as string;
    const lines = type.kind === "enum" ? this.#enum(type, name) : this.#aggregate(type, name);
    const opening = modules.map((module) => `module ${module} {`).join(" ");
    this.declarations.push([opening, ...lines, modules.map(() => "};").join(" ")].filter(Boolean).join("\n"));
  }

  #enum({ literals }: EnumType, name: string): string[] {
    const items = literals.map(({ name, value }) => `  @value(${value}) ${identifier(name)}`);
    return [`enum ${name} {`, items.join(",\n"), "};"];
  }

  #aggregate(type: AggregateType, name: string): string[] {
    const head = `@${type.extensibility} ${type.kind} ${name}`;
    if (type.kind === "struct") {
      const members = allMembers(type).filter(({ nonSerialized }) => !nonSerialized);
      return [`${head} {`, ...members.map((member) => `  ${this.#member(type, member)}`), "};"];
    }
    const simple = simplify(type.discriminator, type.name);
    const discriminator = simple.kind === "enum" ? "long" : spellType(simple, scopedName);
    const labelsOf = ({ labels, isDefault }: UnionCase) =>
      labels.map((label) => `case ${labelOf(label)}: `).join("") + (isDefault ? "default: " : "");
    const cases = type.members.map((member) => `  ${labelsOf(member)}${this.#member(type, member)}`);
    return [`${head} switch (${discriminator}) {`, ...cases, "};"];
  }

  #member(parent: AggregateType, { name, id, key, optional, type: given }: Member): string {
    const type = simplify(given, `${parent.name}_${name}`);
    this.declare(type);
    const annotations = [parent.extensibility === "mutable" && `@id(${id})`, key && "@key", optional && "@optional"];
    const specifier = spellType(type.kind === "array" ? type.element : type, scopedName);
    const declarator = identifier(name) + (type.kind === "array" ? spellDimensions(type.dimensions) : "");
    return `${[...annotations, specifier, declarator].filter(Boolean).join(" ")};`;
  }
}

export function omgidlSchemaOf(model: AggregateType): SchemaText {
  const printer = new Printer();
  printer.declare(model);
  return { name: scopedName(model), encoding: "omgidl", text: `${printer.declarations.join("\n\n")}\n` };
}
