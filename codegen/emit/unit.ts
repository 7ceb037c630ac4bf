import type { Preprocessed } from "../preprocess/preprocessor.js";
import type { Declaration, Resolved } from "../resolve/context.js";
import type { SourceFile } from "../source-file.js";
import { Names } from "./names.js";

/** One file with its includes, resolved: all that generating a module for any of them needs. */
export class Unit {
  readonly root: SourceFile;
  readonly includes: Preprocessed["includes"];
  readonly names: Names;
  readonly docs: Resolved["docs"];
  readonly #declarations = new Map<SourceFile, Declaration[]>();
  readonly #order = new Map<SourceFile, number>();

  constructor({ root, includes }: Preprocessed, { declarations, docs }: Resolved) {
    this.root = root;
    this.includes = includes;
    this.names = new Names(declarations);
    this.docs = docs;
    for (const file of includes.keys()) {
      this.#order.set(file, this.#order.size);
      this.#declarations.set(file, []);
    }
    for (const declaration of declarations) this.#declarations.get(declaration.file)?.push(declaration);
  }

  /** Whether the module of `user` can load that of `file` first. Files that include each other cannot both do so. */
  precedes(file: SourceFile, user: SourceFile): boolean {
    return (this.#order.get(file) ?? 0) < (this.#order.get(user) ?? 0);
  }

  /** What a file's module exports: what its includes put in the modules that it opens too, then its own declarations. */
  exportsOf(file: SourceFile): Declaration[] {
    const own = this.#declarations.get(file) ?? [];
    const opened = new Set(own.filter(({ kind }) => kind === "module").map(({ path }) => path[0]));
    const reached = new Set([file]);
    for (const each of reached) for (const inclusion of this.includes.get(each) ?? []) reached.add(inclusion.file);
    const included = [...reached]
      .filter((each) => this.precedes(each, file))
      .flatMap((each) => this.#declarations.get(each) ?? []);
    return [...included.filter(({ path }) => opened.has(path[0])), ...own];
  }
}
