import type { Literal, Member, NamedType, StructType, Type } from "../../src/cdr/type-model.js";
import { type Diagnostics, quote } from "../diagnostics.js";
import type { CompileOptions } from "../options.js";
import type { Name, ScopedName } from "../parse/ast.js";
import { DATA_KEYWORDS } from "../parse/keywords.js";
import { placeOf, type SourceFile, type Span } from "../source-file.js";
import { admitsCollision, checkAmbiguity, checkDeclaration, introduce } from "./name-rules.js";
import { type Entry, Scope } from "./scope.js";

/** A type as the resolver builds it. */
export type Draft<T> = { -readonly [Name in keyof T]: T[Name] };

/** A declaration for which code is generated. `file` is the file in which its outermost enclosing definition starts. */
export type Declaration = { readonly path: readonly string[]; readonly file: SourceFile; readonly doc?: string } & (
  | { readonly kind: "module" }
  | { readonly kind: "type"; readonly type: NamedType }
  | { readonly kind: "constant"; readonly literal: Literal }
  | { readonly kind: "ros-interface"; readonly messages: MessageGroup }
);
export type TypeDeclaration = Declaration & { kind: "type" };

/** The messages of a ROS service or action, by the part that each plays. An action has services among its parts. */
export interface MessageGroup extends Map<string, TypeDeclaration | MessageGroup> {}

export interface Resolved {
  readonly declarations: readonly Declaration[];
  /** The comments of members, enumerators and bitfields. */
  readonly docs: ReadonlyMap<object, string>;
  /** The files with a member that is a key only by a pragma in another file. */
  readonly keyedByOthers: ReadonlySet<SourceFile>;
}

const TYPES_OF_OTHER_LANGUAGES = new Map([
  ["int", "long"],
  ["bool", "boolean"],
  ["byte", "octet"],
  ["float32", "float"],
  ["float64", "double"],
]);

export function spellName({ absolute, parts }: ScopedName): string {
  return (absolute ? "::" : "") + parts.join("::");
}

/** An object without the flags that are off and the values that are absent, as the type model wants it. */
export function compact<T extends object>(object: T): T {
  const result: Partial<T> = {};
  for (const name in object) {
    if (object[name] !== undefined && (object[name] !== false || name === "default")) result[name] = object[name];
  }
  return result as T;
}

/** The state of resolving one file with its includes: scopes, and what has been declared. */
export class ResolverContext implements Resolved {
  declarations: Declaration[] = [];
  readonly docs = new Map<object, string>();
  readonly keyedByOthers = new Set<SourceFile>();
  /** Where each key was asked for. */
  readonly keys = new Map<Member, Span>();
  /** The types that an annotation or pragma declares to be topics. */
  readonly topics = new Set<Type>();
  /** What stands for interfaces and the other types that are skipped. */
  readonly placeholders = new Set<StructType>();
  /** The name in each type's declaration. */
  readonly typeSpans = new Map<Type, Span>();
  /** The names of the members that were left out for an error in their type. */
  readonly faultyMembers = new Set<string>();
  readonly global = new Scope();
  /** Structs and unions that are declared, but not yet defined to their end. */
  readonly incomplete = new Map<Type, { readonly span: Span; used: boolean }>();
  /** How deeply each struct and union nests others. */
  readonly depths = new Map<Type, number>();
  /** The names within each enum and bitmask. */
  readonly literalScopes = new Map<Type, Scope>();
  readonly diagnostics: Diagnostics;
  readonly options: CompileOptions;
  /** The scoped name of the latest type with each simple name. It is suggested when a use omits the module. */
  readonly #scopedNames = new Map<string, string>();
  readonly #isExplainedByError: (name: string) => boolean;
  scope = this.global;
  file: SourceFile;

  /** `isExplainedByError` says whether an earlier error explains why a name is unknown. */
  constructor(
    root: SourceFile,
    options: CompileOptions,
    diagnostics: Diagnostics,
    isExplainedByError: (name: string) => boolean,
  ) {
    this.file = root;
    this.options = options;
    this.diagnostics = diagnostics;
    this.#isExplainedByError = isExplainedByError;
  }

  within<T>(scope: Scope, work: () => T): T {
    const outer = this.scope;
    this.scope = scope;
    const result = work();
    this.scope = outer;
    return result;
  }

  existing(name: Name): Entry | undefined {
    return this.scope.entries.get(name.text);
  }

  declare(name: Name, details: Omit<Entry, "name" | "span">, scope = this.scope): Entry {
    const entry = { name: name.text, span: name.span, ...details };
    checkDeclaration(this, scope, entry);
    const earlier = scope.like(name.text);
    if (!earlier || admitsCollision(this.diagnostics, entry, earlier)) scope.add(entry);
    return entry;
  }

  /** The name of a type declared here, as peers know it. */
  wireName(name: Name, isAggregate = false): string {
    const { path } = this.scope;
    // Some IDL for ROS has the names of the wire already.
    const isMangled = this.options.ros && isAggregate && !path.includes("dds_");
    return (isMangled ? [...path, "dds_", `${name.text}_`] : [...path, name.text]).join("::");
  }

  emitType(name: Name, type: NamedType, doc: string | undefined): void {
    const path = [...this.scope.path, name.text];
    this.typeSpans.set(type, name.span);
    this.#scopedNames.set(name.text, path.join("::"));
    this.declarations.push({ kind: "type", path, file: this.file, doc, type });
  }

  document(item: object, doc: string | undefined): void {
    if (doc) this.docs.set(item, doc);
  }

  /** Looks up a scoped name (IDL 4.2 §7.5.2), and reports an error if it is not declared. */
  lookup(name: ScopedName): Entry | undefined {
    let scope = name.absolute ? this.global : this.scope;
    let entry: Entry | undefined;
    for (const [index, part] of name.parts.entries()) {
      const outward = index === 0 && !name.absolute;
      if (entry?.type && this.literalScopes.has(entry.type) && entry.type.kind === "enum") {
        this.diagnostics.nonstandard(
          name.span,
          "an enumerator belongs to the scope around its enum",
          `Leave out '${entry.name}::'.`,
        );
      }
      if (entry) scope = entry.scope ?? new Scope();
      entry = outward ? scope.lookup(part) : scope.find(part);
      if (!entry) return this.#reportUnknown(name, part, scope, outward);
      if (outward) introduce(this, { text: part, span: name.span });
      checkAmbiguity(this.diagnostics, scope, { text: part, span: name.span }, outward);
    }
    return entry;
  }

  #reportUnknown(name: ScopedName, part: string, scope: Scope, outward: boolean): undefined {
    if (this.#isExplainedByError(part)) return;
    const known = TYPES_OF_OTHER_LANGUAGES.get(part);
    const candidates = function* () {
      yield* scope.names(outward);
      if (outward) yield* DATA_KEYWORDS;
    };
    const elsewhere = this.#scopedNames.get(part);
    let help = "Declare it before this use, include its file, or name its module.";
    if (elsewhere) help = `Did you mean ${quote(elsewhere)}?`;
    else help = known ? `Did you mean '${known}'?` : this.diagnostics.suggest(part, candidates(), help);
    this.diagnostics.error(name.span, "unknown-name", `${quote(spellName(name))} is not declared`, help);
  }

  lookupType(name: ScopedName): Type | undefined {
    const entry = this.lookup(name);
    if (entry?.isException)
      this.diagnostics.strictly(
        name.span,
        `the exception ${quote(entry.name)} is not a data type`,
        "Make it a struct.",
      );
    if (!entry || entry.kind === "type" || entry.kind === "interface") return entry?.type;
    const message = `${quote(spellName(name))} is not a data type`;
    return this.diagnostics.error(
      name.span,
      "wrong-kind",
      message,
      `It is the ${entry.kind} at ${placeOf(entry.span)}.`,
    );
  }
}
