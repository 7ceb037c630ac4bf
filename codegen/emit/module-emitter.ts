import { basename } from "node:path";
import { CodecEmitter } from "../../src/cdr/compile/codec-emitter.js";
import { indent, literalCode } from "../../src/cdr/compile/dialect.js";
import { isKeyed } from "../../src/cdr/key-holder.js";
import { isBigInt } from "../../src/cdr/layout.js";
import type { AggregateType, BitmaskType, EnumType, NamedType } from "../../src/cdr/type-model.js";
import { printable } from "../diagnostics.js";
import type { Declaration, MessageGroup, TypeDeclaration } from "../resolve/resolver-context.js";
import type { SourceFile } from "../source-file.js";
import { GENERATED_MARK } from "../write-outputs.js";
import type { CompilationUnit } from "./compilation-unit.js";
import { jsDoc, type TreeNode } from "./export-tree.js";
import { type Import, ModuleScope } from "./module-scope.js";
import { hasTypeSupport } from "./names.js";

/** `"script"` is JavaScript with no `import` or `export`: the body of a function that returns the exports. */
export type ModuleForm = "ts" | "js" | "d.ts" | "script";

/** A value that a module exports, or that is inside one: its expression or, in a declaration file, its type. */
interface Exported {
  readonly name: string;
  readonly doc?: string;
  readonly lines: readonly string[];
  /** An object literal, which `as const` makes read-only. */
  readonly isObject?: boolean;
}

function enclose(before: string, lines: readonly string[], after: string): string[] {
  const last = lines.length - 1;
  return lines.map((line, index) => (index === 0 ? before : "") + line + (index === last ? after : ""));
}

/** Generates the module of one IDL file in one form. */
export class ModuleEmitter {
  readonly #scope: ModuleScope;
  readonly #form: ModuleForm;
  readonly #codecs: CodecEmitter;
  readonly #exportedNames: readonly string[];
  /** The constant for each TypeSupport that is exported twice: on its own, and within a ROS service or action. */
  readonly #sharedSupports = new Map<NamedType, string>();
  /** The module's source, without its imports. */
  readonly body: string;

  constructor(unit: CompilationUnit, file: SourceFile, form: ModuleForm) {
    const scope = new ModuleScope(unit, file);
    this.#scope = scope;
    this.#form = form;
    this.#codecs = new CodecEmitter(scope.dialect(form === "ts"), scope.keys);
    // The order matters: each step records further types, functions or models for the later steps to generate.
    const types = form === "ts" || form === "d.ts" ? this.#types(scope.tree).map((lines) => lines.join("\n")) : [];
    const sharedSupports = form === "d.ts" ? [] : this.#declareSharedSupports();
    const values = this.#values(scope.tree);
    this.#exportedNames = values.map(({ name }) => name);
    const functions = this.#codecs.finish();
    const models = scope.models.finish(form === "ts");
    const paragraphs = [
      ...types,
      ...scope.privateTypes(),
      scope.importedTypes().join("\n"),
      ...models,
      ...functions,
      ...sharedSupports,
      ...values.map((value) => this.#export(value).join("\n")),
    ];
    if (form === "script") paragraphs.push(`return { ${this.#exportedNames.join(", ")} };`);
    // Without this, a declaration file exports its private types too.
    else if (form === "d.ts" || values.length === 0) paragraphs.push("export {};");
    this.body = `${paragraphs.filter(Boolean).join("\n\n")}\n`;
  }

  get imports(): ReadonlyMap<SourceFile, Import> {
    return this.#scope.imports;
  }

  /** The whole file, which for a script is CommonJS. `specifierOf` gives the path by which it imports the module of another. */
  text(specifierOf: (file: SourceFile) => string): string {
    const isScript = this.#form === "script";
    const line = (name: string, from: string, isLoaded: boolean) =>
      isScript
        ? `const ${name} = require(${JSON.stringify(from)});`
        : `import ${isLoaded ? "" : "type "}* as ${name} from ${JSON.stringify(from)};`;
    const head = [
      `${GENERATED_MARK} from ${printable(basename(this.#scope.file.name))}. Do not edit.`,
      ...(isScript ? ['"use strict";'] : []),
      ...(this.body.includes("$cdr.") ? [line("$cdr", "dcps/cdr", this.#form !== "d.ts")] : []),
      ...Array.from(this.imports, ([file, { name, isLoaded }]) => line(name, specifierOf(file), isLoaded)),
    ];
    return `${head.join("\n")}\n\n${isScript ? this.#commonJsBody() : this.body}`;
  }

  /** The function lets IDL declare `exports` or `require`. Node finds the names for `import` only in such assignments. */
  #commonJsBody(): string {
    const assignments = this.#exportedNames.map((name) => `exports.${name} = $$.${name};\n`);
    return `const $$ = (() => {\n${this.body}})();\n\n${assignments.join("")}`;
  }

  #types(parent: TreeNode): string[][] {
    const scope = this.#scope;
    return [...parent.children].flatMap(([name, node]) => {
      const { declaration } = node;
      const paragraphs: string[][] = [];
      if (declaration?.kind === "type") {
        const lines =
          declaration.file === scope.file
            ? scope.types.declare(name, declaration.type)
            : [`type ${name} = ${scope.types.typeOf(declaration.type)};`];
        paragraphs.push([...jsDoc(node.doc), ...enclose("export ", lines, "")]);
      }
      const inner = this.#types(node).flatMap((lines, index) => (index === 0 ? lines : ["", ...lines]));
      const keyword = this.#form === "d.ts" && parent === scope.tree ? "declare namespace" : "namespace";
      if (inner.length > 0)
        paragraphs.push([
          ...jsDoc(declaration ? undefined : node.doc),
          `export ${keyword} ${name} {`,
          ...indent(inner),
          "}",
        ]);
      return paragraphs;
    });
  }

  #values(parent: TreeNode): Exported[] {
    const scope = this.#scope;
    return [...parent.children].flatMap(([name, node]) => {
      const { declaration, doc } = node;
      const inner = this.#values(node);
      const values: Exported[] = node.isModule || inner.length > 0 ? [{ name, doc, ...this.#object(inner) }] : [];
      if (!declaration) return values;
      if (declaration.kind === "constant")
        return [{ name, doc, lines: [literalCode(declaration.literal, JSON.stringify)] }];
      if (declaration.kind === "ros-interface") {
        if (declaration.file === scope.file) return [{ name, doc, ...this.#group(declaration.messages) }];
        return [{ name, doc, lines: this.#foreign(declaration, scope.unit.names.pathOf(declaration)) }];
      }
      const { type } = declaration;
      if (type.kind === "enum") return [{ name, doc, lines: this.#enum(type) }];
      if (type.kind === "bitmask") return [{ name, doc, ...this.#object(this.#literals(type)) }];
      if (!hasTypeSupport(declaration)) return values;
      const path = scope.unit.names.supportPathOf(declaration);
      const lines =
        declaration.file === scope.file ? this.#typeSupport(type as AggregateType) : this.#foreign(declaration, path);
      return [...values, { name: path.at(-1) as string, doc, lines }];
    });
  }

  #foreign(declaration: Declaration, path: readonly string[]): string[] {
    const isDeclared = this.#form === "d.ts";
    return [(isDeclared ? "typeof " : "") + this.#scope.foreign(declaration, path, !isDeclared)];
  }

  #declareSharedSupports(): string[] {
    const { unit, file } = this.#scope;
    const messagesIn = (group: MessageGroup): TypeDeclaration[] =>
      [...group.values()].flatMap((part) => (part instanceof Map ? messagesIn(part) : part));
    const shared = unit
      .declarationsOf(file)
      .flatMap((each) => (each.kind === "ros-interface" ? messagesIn(each.messages) : []));
    return shared.map(({ path, type }) => {
      const name = `support$${path.join("$")}`;
      const lines = enclose(`const ${name} = `, this.#typeSupport(type as AggregateType), ";");
      this.#sharedSupports.set(type, name);
      return lines.join("\n");
    });
  }

  #group(messages: MessageGroup): Pick<Exported, "lines" | "isObject"> {
    return this.#object(
      Array.from(messages, ([name, part]) =>
        part instanceof Map
          ? { name, ...this.#group(part) }
          : { name, lines: this.#typeSupport(part.type as AggregateType) },
      ),
    );
  }

  #enum(type: EnumType): string[] {
    const { lines } = this.#object(this.#literals(type));
    return this.#form === "d.ts" ? enclose("$cdr.Enum<", lines, ">") : enclose("$cdr.defineEnum(", lines, ")");
  }

  #literals(type: EnumType | BitmaskType): Exported[] {
    const items = type.kind === "enum" ? type.literals : type.flags;
    return items.map((item) => {
      const value = "value" in item ? `${item.value}` : `${1n << BigInt(item.position)}${isBigInt(type) ? "n" : ""}`;
      return { name: item.name, doc: this.#scope.unit.docs.get(item), lines: [value] };
    });
  }

  #typeSupport(type: AggregateType): string[] {
    const shared = this.#sharedSupports.get(type);
    if (shared) return [shared];
    const { types, keys, models } = this.#scope;
    const parameters = () =>
      `<${types.typeOf(type)}, ${isKeyed(type) ? types.typeOf(keys.flat.of(type)) : "$cdr.NoKey"}>`;
    if (this.#form === "d.ts") return [`$cdr.TypeSupport${parameters()}`];
    const call = `$cdr.defineType${this.#form === "ts" ? parameters() : ""}(${models.reference(type)}, {`;
    return [call, ...indent(this.#codecs.functionsOf(type)), "})"];
  }

  #object(values: readonly Exported[]): Pick<Exported, "lines" | "isObject"> {
    const declared = this.#form === "d.ts";
    const properties = values.flatMap(({ name, doc, lines }) => [
      ...jsDoc(doc),
      ...enclose(`${declared ? "readonly " : ""}${name}: `, lines, declared ? ";" : ","),
    ]);
    return { lines: properties.length > 0 ? ["{", ...indent(properties), "}"] : ["{}"], isObject: true };
  }

  #export({ name, doc, lines, isObject }: Exported): string[] {
    const form = this.#form;
    const before =
      form === "d.ts" ? `export declare const ${name}: ` : `${form === "script" ? "" : "export "}const ${name} = `;
    return [...jsDoc(doc), ...enclose(before, lines, isObject && form === "ts" ? " as const;" : ";")];
  }
}
