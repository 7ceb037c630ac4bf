import { type Diagnostics, quote } from "../diagnostics.js";
import type { Token } from "../preprocess/tokens.js";
import type { SourceFile, Span } from "../source-file.js";
import { escapedName, idlAt, inModules } from "./idl-tokens.js";
import { type InterfaceName, SECTION_SUFFIXES } from "./interface-name.js";
import { type Field, parseInterface, type Section } from "./interface-parser.js";

/** Includes the file of a message. If there is none, it reports that at `at` and returns false. */
export type IncludeMessage = (name: InterfaceName, at: Span) => boolean;

const INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"];
const IDL_TYPES: ReadonlyMap<string, string> = new Map([
  ...[...INTEGERS, "string", "wstring"].map((name) => [name, name] as const),
  ...Object.entries({ bool: "boolean", byte: "octet", char: "uint8", float32: "float", float64: "double" }),
]);
/** What to write instead of a type of ROS 1, or of another language. */
const REPLACEMENTS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    time: "builtin_interfaces/Time",
    duration: "builtin_interfaces/Duration",
    boolean: "bool",
    int: "int32",
    float: "float32",
    double: "float64",
  }),
);
const BOOLEANS: Readonly<Record<string, string>> = { true: "TRUE", 1: "TRUE", false: "FALSE", 0: "FALSE" };
const MESSAGE_TYPE = /^(?:(\w+)\/(?:msg\/)?)?([A-Z][A-Za-z\d]*)$/;

/** Turns a `.msg`, `.srv` or `.action` file into the IDL that rosidl makes of it. Each token has its place in that file. */
export class InterfaceTranslator {
  readonly #name: InterfaceName;
  readonly #include: IncludeMessage;
  readonly #diagnostics: Diagnostics;

  constructor(name: InterfaceName, include: IncludeMessage, diagnostics: Diagnostics) {
    this.#name = name;
    this.#include = include;
    this.#diagnostics = diagnostics;
  }

  translate(file: SourceFile): Token[] {
    const { kind, type } = this.#name;
    const sections = parseInterface(file, this.#diagnostics);
    const suffixes = SECTION_SUFFIXES[kind];
    const top = { file, start: 0, end: 0 };
    if (sections.length !== suffixes.length) {
      const parts = suffixes.map((suffix) => suffix.slice(1).toLowerCase()).join(", ");
      this.#diagnostics.error(
        sections[suffixes.length]?.start ?? top,
        "syntax",
        `a .${kind} file has ${["no '---'", "one '---'", "two '---'"][suffixes.length - 1]}, and this has ${sections.length - 1}`,
        kind === "msg" ? "Remove it, or make this a .srv or .action file." : `Write, with '---' between: ${parts}.`,
      );
    }
    const structs = suffixes.flatMap((suffix, index) => {
      return this.#message(type + suffix, sections[index] ?? { start: top, comments: [], fields: [] });
    });
    return inModules(top, [this.#name.package, kind], structs);
  }

  #message(name: string, { start, comments, fields }: Section): Token[] {
    const constants = fields.filter(({ isConstant }) => isConstant).flatMap((field) => this.#declaration(field));
    const members = fields.filter(({ isConstant }) => !isConstant).flatMap((field) => this.#declaration(field));
    return [
      ...(constants.length > 0 ? inModules(start, [`${name}_Constants`], constants) : []),
      ...idlAt(start, `@final struct _${name} {`, comments),
      ...(members.length > 0 ? members : idlAt(start, "uint8 structure_needs_at_least_one_member;")),
      ...idlAt(start, "};"),
    ];
  }

  #declaration(field: Field): Token[] {
    const { name, list, value, comments } = field;
    const element = this.#elementType(field);
    if (element === undefined) return [];
    const literal = value && this.#literal(field, value);
    if (value && literal === undefined) return [];
    const isSequence = list !== undefined && list.length === undefined;
    const type = isSequence ? `sequence<${element}${list.bound === undefined ? "" : `, ${list.bound}`}>` : element;
    const declarator = idlAt(name.span, `_${name.text}${list?.length === undefined ? "" : `[${list.length}]`}`);
    const [at, valueAt] = [field.type.span, value?.span ?? name.span];
    if (field.isConstant)
      return [...idlAt(at, `const ${type}`, comments), ...declarator, ...idlAt(valueAt, `= ${literal};`)];
    const annotation = value ? idlAt(valueAt, `@default(value=${literal})`, comments) : [];
    return [...annotation, ...idlAt(at, type, value ? [] : comments), ...declarator, ...idlAt(name.span, ";")];
  }

  #elementType({ type, stringBound }: Field): string | undefined {
    const primitive = IDL_TYPES.get(type.text);
    if (stringBound !== undefined) {
      if (primitive?.endsWith("string")) return `${primitive}<${stringBound}> `;
      const help = `For a list of at most ${stringBound}, write ${type.text}[<=${stringBound}].`;
      return this.#diagnostics.error(type.span, "bad-type", "only a string can have this bound", help);
    }
    if (primitive) return primitive;
    const [, ownPackage = this.#name.package, message] = MESSAGE_TYPE.exec(type.text) ?? [];
    if (message !== undefined) {
      const isFound = this.#include({ package: ownPackage, kind: "msg", type: message }, type.span);
      return isFound ? escapedName(ownPackage, "msg", message) : undefined;
    }
    const replacement = REPLACEMENTS.get(type.text);
    const help = replacement
      ? `Write ${replacement}.`
      : this.#diagnostics.suggest(type.text, IDL_TYPES.keys(), "Name a message as Type or package/Type.");
    return this.#diagnostics.error(type.span, "unknown-type", `${quote(type.text)} is not a type of ROS 2`, help);
  }

  /** The value as IDL. Whether it is within its type's range is checked later, as for any IDL. */
  #literal({ type, list }: Field, { texts, span }: NonNullable<Field["value"]>): string | undefined {
    if (!IDL_TYPES.has(type.text))
      return this.#diagnostics.error(span, "bad-constant", "a message cannot be given a value", "Remove the value.");
    const literals = texts.map((text) => literalOf(type.text, text));
    const wrong = texts[literals.indexOf(undefined)];
    if (wrong === undefined) return list ? JSON.stringify(`(${literals.join(", ")})`) : literals[0];
    const example =
      type.text === "bool" ? "true or false" : type.text.startsWith("float") ? "a finite number" : "an integer";
    return this.#diagnostics.error(
      span,
      "bad-constant",
      `${quote(wrong)} does not fit ${type.text}`,
      `Give ${example}.`,
    );
  }
}

/** Numbers are as Python reads them: a leading 0 does not make one octal. */
function literalOf(type: string, written: string): string | undefined {
  if (type.endsWith("string")) return JSON.stringify(written);
  const text = written.trim().toLowerCase();
  if (type === "bool") return Object.hasOwn(BOOLEANS, text) ? BOOLEANS[text] : undefined;
  const [, sign = "", digits = ""] = /^(?:(-)|\+?)(.*)$/s.exec(text.replace(/(?<=[\da-f])_(?=[\da-f])/g, "")) ?? [];
  if (!type.startsWith("float"))
    return /^(\d+|0x[\da-f]+|0o[0-7]+|0b[01]+)$/.test(digits) ? `${sign}${BigInt(digits)}` : undefined;
  const isNumber = /^(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/.test(digits) && Number.isFinite(Number(digits));
  return isNumber ? `${sign}${Number(digits).toExponential()}` : undefined;
}
