import type { NamedType } from "../../src/cdr/type-model.js";
import type { Preprocessed } from "../preprocess/preprocessor.js";
import type { Declaration, Resolved } from "../resolve/resolver-context.js";
import { byPath, type SourceFile } from "../source-file.js";
import { Names } from "./names.js";

/** One file and its includes, after resolution. It holds all that is needed to generate the module of any of them. */
export class CompilationUnit {
  readonly root: SourceFile;
  readonly includes: Preprocessed["includes"];
  readonly names: Names;
  readonly docs: Resolved["docs"];
  readonly keyedByOthers: Resolved["keyedByOthers"];
  readonly #declarations = new Map<SourceFile, Declaration[]>();
  readonly #order = new Map<SourceFile, number>();

  constructor(
    { root, includes }: Pick<Preprocessed, "root" | "includes">,
    { declarations, docs, keyedByOthers }: Resolved,
  ) {
    this.root = root;
    this.includes = includes;
    this.names = new Names(declarations);
    this.docs = docs;
    this.keyedByOthers = keyedByOthers;
    for (const file of includes.keys()) {
      this.#order.set(file, this.#order.size);
      this.#declarations.set(file, []);
    }
    for (const declaration of declarations) this.#declarations.get(declaration.file)?.push(declaration);
  }

  declarationsOf(file: SourceFile): readonly Declaration[] {
    return this.#declarations.get(file) ?? [];
  }

  /** Whether the module of `user` may import that of `file`. Of two files that include each other, only one may. */
  precedes(file: SourceFile, user: SourceFile): boolean {
    return (this.#order.get(file) ?? 0) < (this.#order.get(user) ?? 0);
  }

  /** A text that is the same in two units if, and only if, a file declares the same in both. */
  meaningOf(file: SourceFile): string {
    return this.declarationsOf(file)
      .map((each) => this.meaningOfDeclaration(each))
      .join("\n");
  }

  meaningOfDeclaration(declaration: Declaration): string {
    const path = this.names.pathOf(declaration).join(".");
    if (declaration.kind === "module" || declaration.kind === "ros-interface") return path;
    return `${path} ${declaration.kind === "type" ? this.#spell(declaration.type, true) : String(declaration.literal)}`;
  }

  /** Spells a part of a type's model. Another named type is spelt as the place of its declaration. */
  #spell(part: unknown, isOutermost = false): string {
    if (typeof part !== "object" || part === null)
      return typeof part === "string" ? `${part.length}:${part}` : `${part}`;
    if (!isOutermost && "kind" in part && "name" in part)
      return `${part.name}@${this.names.declarationOf(part as NamedType).file.absolutePath}`;
    let text = "{";
    for (const name in part) text += `${name}=${this.#spell(part[name as keyof object])},`;
    return `${text}}`;
  }

  /**
   * The declarations that a file's module exports: its own, and those that its includes put in IDL modules it reopens.
   */
  exportsOf(file: SourceFile): Declaration[] {
    const own = this.declarationsOf(file);
    const opened = new Set(own.filter(({ kind }) => kind === "module").map(({ path }) => path[0]));
    const reached = new Set([file]);
    for (const each of reached) for (const inclusion of this.includes.get(each) ?? []) reached.add(inclusion.file);
    const included = [...reached]
      .filter((each) => this.precedes(each, file))
      .sort(byPath)
      .flatMap((each) => this.declarationsOf(each));
    return [...included.filter(({ path }) => opened.has(path[0])), ...own];
  }
}
