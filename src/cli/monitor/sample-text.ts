// Turns a sample into a bounded amount of text. `to_json` would convert all of a sample of 10 MB.
import { allMembers, keyMembers, resolveAlias, type Type } from "../../cdr/type-model.js";
import type { MemberView } from "./protocol.js";

const MAX_LINE_LENGTH = 400;
const MAX_STRING_LENGTH = 200;
const MAX_ELEMENTS = 8;
const MAX_MEMBERS = 200;
const MAX_DEPTH = 16;
const TEXT_KINDS = ["string", "wstring", "char", "wchar"];

interface Part {
  /** A member's name, or an index or key in brackets. */
  readonly step: string;
  readonly type: Type;
  readonly value: unknown;
}

interface Parts {
  readonly parts: Part[];
  /** Only a collection has this. It may be more than the number of `parts`. */
  readonly length?: number;
}

/** Undefined for a value that has no parts. */
function partsOf(declared: Type, value: unknown): Parts | undefined {
  const type = resolveAlias(declared);
  const named = (members: readonly { name: string; type: Type }[]) => ({
    parts: members
      .map(({ name, type }) => ({ step: name, type, value: (value as Record<string, unknown>)[name] }))
      .filter(({ step, value: part }) => Object.hasOwn(value as object, step) && part !== undefined),
  });
  const indexed = (element: Type) => {
    const { length } = value as ArrayLike<unknown>;
    const first: unknown[] = Array.prototype.slice.call(value, 0, MAX_ELEMENTS);
    return { length, parts: first.map((each, index) => ({ step: `[${index}]`, type: element, value: each })) };
  };
  switch (type.kind) {
    case "struct":
      return named(allMembers(type));
    case "union":
      return named([{ name: "discriminator", type: type.discriminator }, ...type.members]);
    case "bitset":
      return named(type.fields.map(({ name, holder }) => ({ name, type: { kind: holder } })));
    case "sequence":
      return indexed(type.element);
    case "array":
      return indexed(type.dimensions.length > 1 ? { ...type, dimensions: type.dimensions.slice(1) } : type.element);
    case "map": {
      const map = value as Map<unknown, unknown>;
      const parts: Part[] = [];
      for (const [key, element] of map) {
        const step = `[${typeof key === "string" ? quote(key) : key}]`;
        if (parts.push({ step, type: type.value, value: element }) === MAX_ELEMENTS) break;
      }
      return { length: map.size, parts };
    }
    default:
      return undefined;
  }
}

function quote(text: string): string {
  const quoted = JSON.stringify(text.slice(0, MAX_STRING_LENGTH));
  return text.length > MAX_STRING_LENGTH ? `${quoted}… (${text.length} characters)` : quoted;
}

function formatScalar(declared: Type, value: unknown): string {
  const type = resolveAlias(declared);
  if (TEXT_KINDS.includes(type.kind)) return quote(value as string);
  if (type.kind === "enum") return type.literals.find((literal) => literal.value === value)?.name ?? String(value);
  if (Object.is(value, -0)) return "-0";
  if (type.kind !== "float32") return String(value);
  // As a double, a float has digits that its writer never gave.
  const shorter = [7, 8, 9].map((digits) => Number((value as number).toPrecision(digits)));
  return String(shorter.find((each) => Math.fround(each) === value) ?? value);
}

/** The sample, or its key, on one line. */
export function formatSample(type: Type, data: unknown): string {
  let line = "";
  const write = (part: Omit<Part, "step">, isOutermost = false) => {
    const { parts, length } = partsOf(part.type, part.value) ?? {};
    if (!parts) {
      line += formatScalar(part.type, part.value);
      return;
    }
    const isList = length !== undefined && !(part.value instanceof Map);
    if (!isOutermost) line += isList ? "[" : "{";
    for (const [index, each] of parts.entries()) {
      if (line.length > MAX_LINE_LENGTH) return;
      line += (index > 0 ? ", " : "") + (isList ? "" : `${each.step}: `);
      write(each);
    }
    if (length !== undefined && length > parts.length) line += `, … ${length} in all`;
    if (!isOutermost) line += isList ? "]" : "}";
  };
  write({ type, value: data }, true);
  return line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line;
}

/** The sample's first members that have no parts, and the length of each collection that is empty or cut short. */
export function membersOf(type: Type, data: unknown): MemberView[] {
  const members: MemberView[] = [];
  const keys = type.kind === "struct" ? keyMembers(type).map(({ name }) => name) : [];
  const visit = (part: Omit<Part, "step">, steps: string[]) => {
    if (members.length >= MAX_MEMBERS || steps.length > MAX_DEPTH) return;
    const path = steps.map((step, index) => (index === 0 || step.startsWith("[") ? step : `.${step}`)).join("");
    const add = (text: string, isNumeric: boolean) =>
      members.push({ path, text, isNumeric, isKey: keys.includes(steps[0] ?? "") });
    const { parts, length } = partsOf(part.type, part.value) ?? {};
    if (!parts) add(formatScalar(part.type, part.value), !TEXT_KINDS.includes(resolveAlias(part.type).kind));
    else if (length === 0 || (length ?? 0) > parts.length) add(`${length} elements`, false);
    for (const each of parts ?? []) visit(each, [...steps, each.step]);
  };
  visit({ type, value: data }, []);
  return members;
}
