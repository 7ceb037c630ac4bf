import { isDeepStrictEqual } from "node:util";
import type { AliasType } from "../../src/cdr/type-model.js";
import { type Diagnostics, quote } from "../diagnostics.js";
import type { CompileOptions } from "../options.js";
import type { Decorated, Definition, ScopeNode, SkippedNode, Specification, TypedefNode } from "../parse/ast.js";
import type { Preprocessed } from "../preprocess/preprocessor.js";
import { placeOf } from "../source-file.js";
import { defineAggregate } from "./aggregates.js";
import { Annotations } from "./annotations.js";
import { defineConstant } from "./constant-declaration.js";
import { describeType } from "./constants.js";
import { defineBitmask, defineBitset, defineEnum } from "./enumerations.js";
import { checkOperation, inherit } from "./interfaces.js";
import { applyKeyPragmas } from "./key-pragmas.js";
import { checkNestedKeys, dropIdleExclusions } from "./keys.js";
import { type Resolved, ResolverContext } from "./resolver-context.js";
import { declareRosInterfaces } from "./ros-interfaces.js";
import { Scope } from "./scope.js";
import { placeholderFor, removeSkippedTypes } from "./skipped-types.js";
import { checkNesting, type DefineType, innermost, resolveType, withDimensions } from "./types.js";

/** Turns syntax into the type model, and reports what is wrong with it. */
export function resolve(
  unit: Preprocessed,
  specification: Specification,
  options: CompileOptions,
  diagnostics: Diagnostics,
): Resolved {
  const context = new ResolverContext(
    unit.root,
    options,
    diagnostics,
    (name) => unit.incomplete || specification.skippedWords.has(name),
  );
  for (const definition of specification.definitions) {
    context.file = definition.start.file;
    resolveDefinition(context, definition);
  }
  for (const [type, { span, used }] of context.incomplete) {
    const message = `${quote(describeType(type))} is declared, but never defined`;
    if (!used) diagnostics.nonstandard(span, message, "Define it, or remove this.");
    else if (!unit.incomplete)
      diagnostics.error(span, "incomplete-type", message, "Define it, or include the file that does.");
  }
  applyKeyPragmas(context, specification.pragmas);
  dropIdleExclusions(context);
  checkNestedKeys(context);
  removeSkippedTypes(context);
  if (options.ros) declareRosInterfaces(context);
  return context;
}

const define: DefineType = (context, node) => {
  if (node.kind === "struct" || node.kind === "union") return defineAggregate(context, node, define);
  if (node.kind === "bitset") return defineBitset(context, node, define);
  return node.kind === "enum" ? defineEnum(context, node) : defineBitmask(context, node);
};

function resolveDefinition(context: ResolverContext, node: Definition): void {
  switch (node.kind) {
    case "module":
    case "interface":
    case "annotation":
      defineScope(context, node);
      break;
    case "const":
      defineConstant(context, node, define);
      break;
    case "typedef":
      defineAliases(context, node);
      break;
    case "skipped":
      skip(context, node);
      break;
    default:
      define(context, node);
  }
}

function skip(context: ResolverContext, node: SkippedNode): void {
  const { what, name } = node;
  if (what === "annotation member" || what === "repository id") return;
  const description = `the ${what} ${quote(name.text)}`;
  const help =
    what === "value type"
      ? "Value types are not supported. Write 'struct', with no 'public' or 'private' before the members."
      : "Only data types are generated.";
  context.diagnostics.warning(name.span, "skipped", `${description} is skipped`, help);
  if (what === "operation" || what === "attribute") {
    if (context.options.strict) checkOperation(context, node, define);
  } else if (
    what === "native type" ||
    describeType(context.existing(name)?.type ?? { kind: "octet" }) !== description
  ) {
    context.declare(name, { kind: "type", type: placeholderFor(context, description) });
  }
}

function defineScope(context: ResolverContext, node: ScopeNode & Decorated): void {
  const { kind, name } = node;
  const { diagnostics } = context;
  const annotations = new Annotations(context, node, kind === "module" ? kind : "interface");
  const holdsDeclarations = node.definitions.some((definition) => definition.kind !== "skipped");
  if (context.scope.kind !== "module")
    diagnostics.strictly(name.span, `this ${kind} is not in a module`, `Move it out of the ${context.scope.kind}.`);
  if (kind === "module" && node.definitions.length === 0)
    diagnostics.strictly(name.span, "a module needs a definition", "Add one, or remove the module.");
  if (kind === "annotation") {
    // Annotations have a namespace of their own. The plain name is declared only if the annotation contains
    // declarations.
    const members = node.definitions.flatMap((each) => (each.kind === "skipped" ? each : []));
    const parameters = new Map(members.map((each) => [each.name.text, each.hasDefault === true]));
    const own = { ...name, text: `@${name.text}` };
    // An annotation may be declared again alike (IDL 4.2 §7.4.15.4.1).
    if (isDeepStrictEqual(context.existing(own)?.parameters, parameters)) return;
    context.declare(own, { kind, parameters });
    if (!holdsDeclarations) return;
  }
  let entry = context.existing(name);
  if (entry?.kind !== kind) {
    const type = kind === "interface" ? placeholderFor(context, `the interface ${quote(name.text)}`) : undefined;
    entry = context.declare(name, { kind, type, scope: new Scope(context.scope, name.text, kind) });
  }
  const scope = entry.scope as Scope;
  inherit(context, scope, node.bases);
  if (kind === "interface" && !node.isForward) {
    if (entry.isDefined)
      diagnostics.nonstandard(name.span, `${quote(name.text)} is already defined`, "Keep one definition.");
    entry.isDefined = true;
  }
  scope.defaults = {
    autoidHash: annotations.autoidHash() ?? context.scope.defaults.autoidHash,
    nested: annotations.flag("default_nested") ?? context.scope.defaults.nested,
  };
  if (kind === "module" || holdsDeclarations) {
    context.declarations.push({ kind: "module", path: scope.path, file: context.file, doc: annotations.doc });
  }
  context.within(scope, () => {
    for (const definition of node.definitions) resolveDefinition(context, definition);
  });
}

function defineAliases(context: ResolverContext, node: TypedefNode & Decorated): void {
  // In `@mutable typedef struct A {...} B`, the annotations can only be meant for the struct.
  const inline =
    node.type.kind === "inline" ? { ...node.type.definition, annotations: node.annotations, doc: node.doc } : undefined;
  const annotations = new Annotations(context, inline ? { annotations: [], doc: node.doc } : node, "typedef");
  const element = inline ? define(context, inline) : resolveType(context, node.type, define);
  for (const declarator of node.declarators) {
    const { name } = declarator;
    const type = withDimensions(context, element, declarator);
    const alias =
      type &&
      checkNesting<AliasType>(
        context,
        { kind: "alias", name: context.wireName(name), type, ...annotations.values(type) },
        name.span,
      );
    if (type && context.incomplete.has(innermost(type, false))) {
      const message = `${quote(describeType(innermost(type, false)))} is not defined yet`;
      context.diagnostics.strictly(
        node.type.span,
        message,
        "Define it first. Until then, only a sequence can hold it.",
      );
    }
    const earlier = context.existing(name);
    // ROS repeats the typedef of an array in every file that uses it.
    if (alias && earlier && isDeepStrictEqual(earlier.type, alias) && earlier.span !== name.span) {
      const message = `${quote(name.text)} is already declared at ${placeOf(earlier.span)}`;
      if (!context.options.ros) context.diagnostics.unlessLenient(name.span, "name-collision", message, "Keep one.");
      context.scope.add({ ...earlier, type: alias });
    } else context.declare(name, { kind: "type", type: alias });
    if (alias) context.emitType(name, alias, annotations.doc);
  }
}
