import { isComposite } from "../../src/cdr/compile/kinds.js";
import { isIntegerKind } from "../../src/cdr/layout.js";
import {
  type Extensibility,
  type Literal,
  type Member,
  resolveAlias,
  type Type,
  type ValueAnnotations,
} from "../../src/cdr/type-model.js";
import { Diagnostics, quote } from "../diagnostics.js";
import { intendedAnnotation } from "../near-misses.js";
import type { Annotation, Decorated, Expression } from "../parse/ast.js";
import type { Span } from "../source-file.js";
import { constantOf, describeType, integerOf } from "./constants.js";
import { literalValue } from "./literals.js";
import { compact, type ResolverContext, spellName } from "./resolver-context.js";
import { defaultElementsOf } from "./ros-defaults.js";

const VALUE = ["default", "range", "min", "max", "unit"];
const EXTENSIBILITY = ["final", "appendable", "mutable", "extensibility"];
const AGGREGATE = [...EXTENSIBILITY, "autoid", "nested", "topic"];
const MEMBER = [...VALUE, "id", "hashid", "external", "must_understand", "try_construct"];

/** The standard annotations that mean something in each place. */
const APPLICABLE = {
  module: ["autoid", "default_nested"],
  interface: ["nested"],
  struct: AGGREGATE,
  union: AGGREGATE,
  "struct member": [...MEMBER, "key", "optional", "non_serialized"],
  "union member": MEMBER,
  discriminator: ["key", "default", "id"],
  enum: [...EXTENSIBILITY, "bit_bound", "nested"],
  enumerator: ["value", "default_literal"],
  bitmask: [...EXTENSIBILITY, "bit_bound", "nested"],
  flag: ["position"],
  bitset: ["final", "nested"],
  bitfield: [],
  typedef: [...VALUE, "external", "nested"],
  constant: ["unit"],
  element: ["external"],
  "forward declaration": [...AGGREGATE],
} satisfies Record<string, string[]>;

type Place = keyof typeof APPLICABLE;

/** Standard annotations that may stand anywhere, and change no data. */
const ANYWHERE = ["verbatim", "service", "oneway", "ami", "data_representation", "ignore_literal_names"];
const STANDARD = new Set([...Object.values(APPLICABLE).flat(), ...ANYWHERE]);
/**
 * Standard annotations that belong in certain places, but that can be ignored elsewhere because they change no data.
 */
const DESCRIPTIVE = ["unit", "nested", "default_nested", "topic"];
const NO_PARAMETERS = ["final", "appendable", "mutable", "default_literal"];
const PARAMETERS: Readonly<Record<string, readonly string[]>> = { range: ["min", "max"], topic: ["name", "platform"] };
const OTHER_SPELLINGS: Readonly<Record<string, string>> = { EXTENSIBLE: "APPENDABLE" };

/** The checked standard annotations of one declaration. On a wrong value, a method reports it and returns undefined. */
export class Annotations {
  /** The comment, with the text of any `@verbatim(language="comment")`. */
  readonly doc: string | undefined;
  readonly #context: ResolverContext;
  readonly #found = new Map<string, Annotation>();

  constructor(context: ResolverContext, { annotations, doc }: Decorated, place: Place) {
    this.#context = context;
    this.doc = doc;
    for (const annotation of annotations) {
      const name = this.#identify(annotation, place);
      if (name === "verbatim") this.doc = [this.doc, this.#verbatimComment(annotation)].filter(Boolean).join("\n");
      else if (name === "data_representation") this.#warnOfRepresentation(annotation);
      else if (name !== undefined && !ANYWHERE.includes(name)) this.#add(name, annotation, place);
    }
  }

  #identify(annotation: Annotation, place: Place): string | undefined {
    const { name } = annotation;
    const { diagnostics, scope } = this.#context;
    const written = spellName(name);
    const standard = written.toLowerCase().replace(/^::/, "");
    if (STANDARD.has(written)) return written;
    const owner = name.parts.slice(0, -1).reduce((outer, part) => outer.lookup(part)?.scope ?? outer, scope);
    const declared = standard === "key" ? undefined : owner.lookup(`@${name.parts.at(-1)}`)?.parameters;
    if (declared) return this.#checkParameters(annotation, declared);
    if (STANDARD.has(standard)) {
      diagnostics.nonstandard(name.span, `@${written} is taken as @${standard}`, `Write @${standard}.`);
      return standard;
    }
    const unknown = `the annotation ${quote(`@${written}`)} is unknown`;
    const affectingData = ["key", ...APPLICABLE[place]].filter((each) => !DESCRIPTIVE.includes(each));
    const intended = intendedAnnotation(name.parts.at(-1) ?? "", affectingData);
    if (intended) {
      const help = `Did you mean ${quote(intended)}? If it is another compiler's, declare it with @annotation.`;
      return diagnostics.error(name.span, "unknown-annotation", unknown, help);
    }
    const help = diagnostics.suggest(written, STANDARD, "Declare it with @annotation, or remove it.");
    return diagnostics.warning(name.span, "unknown-annotation", `${unknown}, and ignored`, help);
  }

  /** Checks a use of an annotation that the IDL declares. `declared` says whether each member has a default. */
  #checkParameters({ name, parameters }: Annotation, declared: ReadonlyMap<string, boolean>): undefined {
    const members = [...declared.keys()];
    // The value of an only member needs no name.
    const given = parameters.map((each) => (each.name === "value" && members.length === 1 ? members[0] : each.name));
    const hasWrong = given.some((each = "", index) => !declared.has(each) || given.indexOf(each) < index);
    if (!hasWrong && members.every((each) => declared.get(each) || given.includes(each))) return;
    const help =
      members.length > 0 ? `Its members are ${members.join(", ")}. Give each that has no default.` : "It has none.";
    this.#context.diagnostics.strictly(name.span, `wrong parameters for @${spellName(name)}`, help);
  }

  #reportMisplaced(name: string, span: Span, place: Place): void {
    const { diagnostics } = this.#context;
    const message = `@${name} has no meaning on this ${place}`;
    if (DESCRIPTIVE.includes(name)) diagnostics.nonstandard(span, `${message}, and is ignored`, "Remove it.");
    else if (name === "try_construct" && (place === "element" || place === "discriminator"))
      diagnostics.unlessLenient(span, "bad-annotation", message, "Remove it, or put it on the member.", "ignores it");
    else if (name === "key")
      diagnostics.error(span, "key", message, "Put it on a struct's member or a union's discriminator.");
    else {
      const places = Object.entries<readonly string[]>(APPLICABLE)
        .filter(([other, names]) => other !== "forward declaration" && names.includes(name))
        .map(([other]) => other);
      diagnostics.error(
        span,
        "bad-annotation",
        message,
        `Remove it, or put it where it applies: ${places.join(", ")}.`,
      );
    }
  }

  #add(name: string, annotation: Annotation, place: Place): void {
    const { diagnostics } = this.#context;
    const { span } = annotation.name;
    const allowed = NO_PARAMETERS.includes(name) ? [] : (PARAMETERS[name] ?? ["value"]);
    const given = annotation.parameters.map((parameter) => parameter.name);
    const earlier = this.#found.get(name);
    if (!(APPLICABLE[place] as string[]).includes(name)) {
      this.#reportMisplaced(name, span, place);
    } else if (given.some((each, index) => !allowed.includes(each) || given.indexOf(each) < index)) {
      const help =
        allowed.length > 0 ? `Write @${name}(${allowed.map((each) => `${each}=...`).join(", ")}).` : "It has none.";
      diagnostics.error(span, "bad-annotation", `wrong parameters for @${name}`, help);
    } else if (earlier && earlier.parameters.length + given.length > 0) {
      diagnostics.error(span, "bad-annotation", `@${name} is given twice`, "Keep one.");
    } else this.#found.set(name, annotation);
  }

  /**
   * Other vendors' readers accept only the representations that this annotation names, so ignoring it may prevent a
   * match.
   */
  #warnOfRepresentation({ name, parameters }: Annotation): void {
    const named = parameters
      .flatMap(({ value }) => value.terms)
      .map((term) => term.kind === "name" && term.name.parts[0]);
    if (named.includes("XCDR1") && named.includes("XCDR2")) return;
    const help = "Set the writer's representation QoS instead. Readers take both encodings.";
    this.#context.diagnostics.warning(name.span, "ignored", "@data_representation is ignored", help);
  }

  #verbatimComment({ parameters }: Annotation): string | undefined {
    const [language, text] = ["language", "text"].map((name) => parameters.find((each) => each.name === name)?.value);
    if (!language || !text || this.#string(language) !== "comment") return undefined;
    const [term] = text.terms;
    if (!this.#context.options.ros || term?.kind !== "literal") return this.#string(text);
    // ROS does not escape the backslashes in a comment, so what is wrong with one is not reported.
    const value = literalValue(term.tokens, new Diagnostics());
    return value?.kind === "string" ? value.value : undefined;
  }

  #string(expression: Expression): string | undefined {
    return constantOf(this.#context, expression, { kind: "string" })?.literal as string | undefined;
  }

  spanOf(name: string): Span | undefined {
    return this.#found.get(name)?.name.span;
  }

  #parameter(name: string, parameter = "value"): Expression | undefined {
    return this.#found.get(name)?.parameters.find((each) => each.name === parameter)?.value;
  }

  #required(name: string, parameter = "value"): Expression | undefined {
    const [span, value] = [this.spanOf(name), this.#parameter(name, parameter)];
    if (!span || value) return value;
    return this.#context.diagnostics.error(
      span,
      "bad-annotation",
      `@${name} lacks its ${parameter}`,
      `Write @${name}(${parameter}=...).`,
    );
  }

  flag(name: string): boolean | undefined {
    if (!this.#found.has(name)) return undefined;
    const value = this.#parameter(name);
    return !value || constantOf(this.#context, value, { kind: "boolean" })?.literal === true;
  }

  integer(name: string, min: number, max: number): number | undefined {
    const value = this.#required(name);
    return value && integerOf(this.#context, value, min, max, `@${name}`);
  }

  /** Empty if the annotation has no parameter. */
  text(name: string): string | undefined {
    const value = this.#parameter(name);
    return value ? this.#string(value) : this.#found.has(name) ? "" : undefined;
  }

  /** One of `words`, in lower case. With no parameter it is `implied`. */
  word<Word extends string>(name: string, words: readonly Word[], implied?: Word): Word | undefined {
    const value = implied ? this.#parameter(name) : this.#required(name);
    if (!value) return this.#found.has(name) ? implied : undefined;
    const [term] = value.terms;
    const written = value.terms.length === 1 && term?.kind === "name" ? (term.name.parts.at(-1) ?? "") : "";
    const stem = written.toUpperCase().replace(/_EXTENSIBILITY$/, "");
    const word = words.find((each) => each.toUpperCase() === (OTHER_SPELLINGS[stem] ?? stem));
    const help = `Give ${words.map((each) => each.toUpperCase()).join(" or ")}.`;
    return word ?? this.#context.diagnostics.error(value.span, "bad-annotation", `wrong value for @${name}`, help);
  }

  extensibility(): Extensibility | undefined {
    const kinds = ["final", "appendable", "mutable"] as const;
    const given = new Set([...kinds.filter((kind) => this.#found.has(kind)), this.word("extensibility", kinds)]);
    const [first, second] = [...given];
    if (first && second) {
      const span = (this.spanOf(second) ?? this.spanOf(first)) as Span;
      this.#context.diagnostics.error(
        span,
        "bad-annotation",
        `a type cannot be both ${first} and ${second}`,
        "Keep one.",
      );
    }
    return first;
  }

  autoidHash(): boolean | undefined {
    const kind = this.word("autoid", ["sequential", "hash"], "hash");
    return kind && kind === "hash";
  }

  #defaultElements(type: Type): Literal[] | undefined {
    const expression = this.#required("default");
    const text = expression && this.#string(expression);
    return expression && text !== undefined ? defaultElementsOf(this.#context, text, type, expression.span) : undefined;
  }

  /** `@default`, `@range`, `@min`, `@max` and `@unit`, for a value of `type`. */
  values(type: Type, isMember = false): ValueAnnotations & Pick<Member, "defaultElements"> {
    if (this.#found.size === 0) return {};
    const { diagnostics } = this.#context;
    const { kind } = resolveAlias(type);
    const numeric = isIntegerKind(kind) || kind.startsWith("float");
    const value = (name: string, applies: boolean, parameter?: string) => {
      const expression = this.#required(name, parameter);
      if (!expression || applies) return expression && constantOf(this.#context, expression, type)?.literal;
      const [span, message] = [this.spanOf(name) as Span, `@${name} cannot apply to ${describeType(type)}`];
      const help = "Put it on a typedef of a single value, or remove it.";
      // The IDL that ROS generates cannot be edited.
      if (this.#context.options.ros) return diagnostics.warning(span, "ignored", `${message}, and is ignored`, help);
      return diagnostics.error(span, "bad-annotation", message, help);
    };
    const limit = (name: "min" | "max") =>
      (value(name, numeric) ?? value("range", numeric, name)) as number | bigint | undefined;
    const isRosList = isMember && this.#context.options.ros && (kind === "array" || kind === "sequence");
    const defaultElements = isRosList ? this.#defaultElements(type) : undefined;
    const [initial, min, max] = [
      isRosList ? undefined : value("default", !isComposite(type)),
      limit("min"),
      limit("max"),
    ];
    const at = this.spanOf("range") ?? this.spanOf("min") ?? this.spanOf("max");
    const [low, high] = [min ?? -Infinity, max ?? Infinity];
    if (at && low > high)
      diagnostics.error(at, "bad-annotation", `the range from ${min} to ${max} is empty`, "Swap the limits.");
    else if (at && numeric && initial !== undefined && ((initial as number) < low || (initial as number) > high)) {
      diagnostics.error(at, "bad-annotation", `the default, ${initial}, is outside the range`, "Change one of them.");
    }
    return compact({ default: initial, defaultElements, min, max, unit: this.text("unit") });
  }
}
