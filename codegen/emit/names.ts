import type { NamedType } from "../../src/cdr/type-model.js";
import type { Declaration, TypeDeclaration } from "../resolve/resolver-context.js";

/** The names that TypeScript forbids for a type, namespace or constant, and the globals that generated code uses. */
const RESERVED = new Set(
  (
    "any arguments as asserts await bigint boolean break case catch class const continue debugger default delete do else " +
    "enum eval export extends false finally for function globalThis if implements import in infer Infinity instanceof " +
    "interface intrinsic keyof let NaN never new null number object package private protected public readonly return static " +
    "string super switch symbol this throw true try typeof undefined unique unknown var void while with yield"
  ).split(" "),
);

export function hasTypeSupport(declaration: Declaration): boolean {
  return declaration.kind === "type" && "members" in declaration.type;
}

/** What the declarations of one file and its includes are called in TypeScript. */
export class Names {
  readonly #declarations = new Map<NamedType, TypeDeclaration>();
  /** Scoped IDL names that are declared, and those of the TypeSupports that come with them. */
  readonly #declared = new Set<string>();
  readonly #supports = new Set<string>();

  constructor(declarations: readonly Declaration[]) {
    for (const declaration of declarations) {
      const name = declaration.path.join("::");
      this.#declared.add(name);
      if (hasTypeSupport(declaration)) this.#supports.add(`${name}TypeSupport`);
      if (declaration.kind !== "type") continue;
      this.#declarations.set(declaration.type, declaration);
    }
  }

  declarationOf(type: NamedType): TypeDeclaration {
    return this.#declarations.get(type) as TypeDeclaration;
  }

  /** The path in TypeScript. Underscores are appended to a name that is reserved or collides with a TypeSupport's. */
  pathOf({ path }: Declaration): string[] {
    let prefix = "";
    return path.map((name) => {
      const scoped = prefix + name;
      prefix = `${scoped}::`;
      if (!RESERVED.has(name) && !this.#supports.has(scoped)) return name;
      let suffix = "_";
      while (this.#declared.has(scoped + suffix)) suffix += "_";
      return name + suffix;
    });
  }

  /** The path of a struct's or union's TypeSupport. */
  supportPathOf(declaration: Declaration): string[] {
    return [...this.pathOf(declaration).slice(0, -1), `${declaration.path.at(-1)}TypeSupport`];
  }
}
