import type { Literal, NamedType, Type } from "../../src/cdr/type-model.js";
import type { Span } from "../source-file.js";

/** The value of a constant expression. */
export type Value =
  | { readonly kind: "integer"; readonly value: bigint }
  | { readonly kind: "float"; readonly value: number }
  | { readonly kind: "fixed"; readonly value: bigint; readonly scale: number }
  | { readonly kind: "boolean"; readonly value: boolean }
  | { readonly kind: "char" | "string"; readonly value: string }
  | { readonly kind: "enumerator"; readonly value: number; readonly type: NamedType };

/** A constant as a sample would hold it, and as further expressions see it. */
export interface Constant {
  readonly literal: Literal;
  readonly value: Value;
}

/** What a name stands for. A type or constant whose declaration was wrong has no `type` or `value`. */
export interface Entry {
  readonly kind: "module" | "interface" | "annotation" | "type" | "constant" | "member";
  readonly name: string;
  span: Span;
  readonly type?: Type;
  readonly value?: Value;
  scope?: Scope;
}

export class Scope {
  readonly parent: Scope | undefined;
  readonly path: readonly string[];
  /** By lower-case name, as IDL names that differ only by case collide. */
  readonly entries = new Map<string, Entry>();
  /** The interfaces that this one inherits from. */
  readonly bases = new Set<Scope>();
  /** From `@autoid` and `@default_nested` on this module or one around it. */
  defaults: { readonly autoidHash?: boolean; readonly nested?: boolean };

  constructor(parent?: Scope, name?: string) {
    this.parent = parent;
    this.path = parent && name !== undefined ? [...parent.path, name] : [];
    this.defaults = parent?.defaults ?? {};
  }

  /** Finds a name in exactly this spelling, here or in a base. */
  find(name: string): Entry | undefined {
    for (const scope of this.bases.size > 0 ? [this, ...this.bases] : [this]) {
      const entry = scope.entries.get(name.toLowerCase());
      if (entry?.name === name && entry.kind !== "member") return entry;
    }
    return undefined;
  }

  /** Finds a name here or further out. */
  lookup(name: string): Entry | undefined {
    return this.find(name) ?? this.parent?.lookup(name);
  }

  *names(outward: boolean): Generator<string> {
    for (const entry of this.entries.values()) if (entry.kind !== "member") yield entry.name;
    if (outward && this.parent) yield* this.parent.names(true);
  }
}
