import { parse } from "@foxglove/rosmsg";
import { type Diagnostics, quote } from "../diagnostics.js";
import type { SourceFile, Span } from "../source-file.js";
import { SNAKE_CASE } from "./interface-name.js";

/** A piece of a line. */
export interface Written {
  readonly text: string;
  readonly span: Span;
}

/** A field or a constant. */
export interface Field {
  /** Without its bounds and brackets. */
  readonly type: Written;
  readonly name: Written;
  readonly isConstant: boolean;
  readonly stringBound?: number;
  /** It has a `length` if its size is fixed. */
  readonly list?: { readonly length?: number; readonly bound?: number };
  /** A constant's value or a field's default, without quotes and escapes. A list has a text for each element. */
  readonly value?: { readonly texts: readonly string[]; readonly span: Span };
  readonly comments: string[];
}

/** What stands between two `---`: one message. */
export interface Section {
  readonly start: Span;
  readonly comments: string[];
  readonly fields: Field[];
}

const CONSTANT_NAME = /^[A-Z][A-Z\d]*(?:_[A-Z\d]+)*$/;
const FIELD =
  /^(?<type>[\w/]+)(?<bounds>(?:<=\d+)?(?:\[(?:<=)?\d*\])?)\s+(?<name>[^\s=]+)\s*(?<equals>=\s*)?(?<value>.*)$/ds;
/** A quote opens a string only where a value or an element starts. */
const STRING_OR_COMMENT = /(?<=[\s=[,])(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|#/g;

/** Reads a `.msg`, `.srv` or `.action` file. A line with a mistake is reported and left out. */
export function parseInterface(file: SourceFile, diagnostics: Diagnostics): Section[] {
  let section: Section = { start: { file, start: 0, end: 0 }, comments: [], fields: [] };
  const sections = [section];
  // As in rosidl, the comments that open a section describe its message, and others the next field.
  let comments = section.comments;
  for (const { 0: line, index } of file.text.matchAll(/(?<=^|\n)[^\n]*/g)) {
    const hash = [...line.matchAll(STRING_OR_COMMENT)].find(([text]) => text === "#")?.index;
    const comment = hash === undefined ? [] : [line.slice(hash).replace(/^#+ ?/, "").trimEnd()];
    const text = line.slice(0, hash).trim();
    const start = index + line.indexOf(text);
    const span = { file, start, end: start + text.length };
    if (text === "" && hash !== undefined) {
      const continued = hash > 0 ? section.fields.at(-1)?.comments : undefined;
      (continued ?? comments).push(...comment);
    } else if (text === "---") {
      section = { start: span, comments: [], fields: [] };
      sections.push(section);
      comments = section.comments;
    } else {
      if (comments === section.comments) comments = [];
      if (text === "") continue;
      const field = parseField({ text, span }, diagnostics);
      if (field) section.fields.push({ ...field, comments: [...comments, ...comment] });
      comments = [];
    }
  }
  return sections;
}

function parseField(line: Written, diagnostics: Diagnostics): Omit<Field, "comments"> | undefined {
  const match = FIELD.exec(line.text);
  if (!match) {
    const help = /^-+$/.test(line.text)
      ? "Separate sections with exactly three dashes."
      : "Write a type and a name, as in 'float64[3] position'. Comments start with #.";
    return diagnostics.error(line.span, "syntax", `${quote(line.text)} is not a field or a constant`, help);
  }
  const part = (group: string): Written => {
    const [start = 0, end = 0] = match.indices?.groups?.[group] ?? [];
    const span = { file: line.span.file, start: line.span.start + start, end: line.span.start + end };
    return { text: line.text.slice(start, end), span };
  };
  const [type, bounds, name, value] = [part("type"), part("bounds"), part("name"), part("value")];
  const isConstant = part("equals").text !== "";
  if (!(isConstant ? CONSTANT_NAME : SNAKE_CASE).test(name.text)) {
    const help = isConstant
      ? "Use capitals, digits and single underscores, as in MAX_SPEED. A field's default has no '='."
      : "Use small letters, digits and single underscores, as in max_speed. No ';' follows.";
    const message = `${quote(name.text)} cannot be the name of a ${isConstant ? "constant" : "field"}`;
    return diagnostics.error(name.span, "bad-name", message, help);
  }
  if (isConstant && bounds.text.includes("["))
    return diagnostics.error(bounds.span, "bad-constant", "a constant cannot be a list", "Remove the brackets.");
  try {
    return { type, name, isConstant, ...boundsAndValue(bounds.text, value, isConstant) };
  } catch (error) {
    const help = 'Write bounds as in string<=8[<=3], and values as in 42, "text" or [1, 2].';
    const problem = (error as Error).message.replace(/:.*/s, "").toLowerCase();
    const at = value.text === "" ? bounds.span : value.span;
    return diagnostics.error(at, "syntax", `${quote(line.text)} is malformed (${problem})`, help);
  }
}

/**
 * The parser is told that every field is a string called `x`. With the real type, it would take `byte` for `uint8` and
 * 1.5 for the integer 1. With the real name, its check of names can take exponential time.
 */
function boundsAndValue(
  bounds: string,
  value: Written,
  isConstant: boolean,
): Pick<Field, "stringBound" | "list" | "value"> {
  const written = bounds.includes("[") ? value.text.replace(/^\[\s+/, "[") : value.text;
  const [field] = parse(`string${bounds} ${isConstant ? "X=" : "x "}${written}`, { ros2: true })[0]?.definitions ?? [];
  const given = isConstant ? (field?.value ?? "") : field?.defaultValue;
  return {
    stringBound: field?.upperBound,
    list: field?.isArray ? { length: field.arrayLength, bound: field.arrayUpperBound } : undefined,
    value: given === undefined ? undefined : { texts: [given].flat().map(String), span: value.span },
  };
}
