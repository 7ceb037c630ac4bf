import { warnProcess } from "../src/base/diagnostics.js";
import { DdsError, RETCODE_BAD_PARAMETER } from "../src/base/errors.js";
import * as runtime from "../src/cdr/index.js";
import { type Diagnostic, formatDiagnostic, quote } from "./diagnostics.js";
import { ModuleEmitter } from "./emit/module-emitter.js";
import { FrontEnd } from "./front-end.js";
import type { CompileOptions, IdlSource } from "./options.js";
import type { SourceFile } from "./source-file.js";

type Namespace = Record<string, unknown>;

/**
 * Compiles an IDL file, or `{ text }`, in memory, and gives what its generated module would export. For a folder or a
 * list, it gives the exports of all the files together.
 * Errors in the IDL reject with BAD_PARAMETER, whose `cause` is the array of diagnostics.
 * Its warnings are emitted as one `DdsWarning`.
 */
export async function loadTypes<Exports = Record<string, unknown>>(
  files: IdlSource | readonly IdlSource[],
  options: CompileOptions = {},
): Promise<Exports> {
  const { joined, warnings } = loadModules(files, options);
  const report = warnings.map(formatDiagnostic).join("\n");
  if (report) warnProcess(`The IDL has warnings.\n${report}`);
  return joined as Exports;
}

/** Gives the exports of each file, included ones too, and those of the given files `joined` into one object. */
export function loadModules(
  files: IdlSource | readonly IdlSource[],
  options: CompileOptions,
): { modules: Namespace[]; joined: Namespace; warnings: Diagnostic[] } {
  const frontEnd = new FrontEnd([files].flat(), options);
  const { roots } = frontEnd.inputs;
  if (roots.size > 1) frontEnd.attempt(() => checkDistinct(frontEnd));
  if (frontEnd.diagnostics.failed) {
    const diagnostics = frontEnd.report();
    const errors = diagnostics.filter(({ severity }) => severity === "error").map(formatDiagnostic);
    // A tab becomes a space in the source line and under it alike, so the carets stay in place.
    const lines = errors.flatMap((error) => error.replaceAll("\t", " ").split("\n"));
    throw new DdsError(RETCODE_BAD_PARAMETER, ["The IDL has errors.", ...lines], { cause: diagnostics });
  }
  const modules = new Map<SourceFile, Namespace>();
  const joined: Namespace = {};
  for (const [file, unit] of frontEnd.modules) {
    const { imports, body } = new ModuleEmitter(unit, file, "script");
    const evaluate = new Function(
      "$cdr",
      ...Array.from(imports.values(), ({ name }) => name),
      `"use strict";\n${body}`,
    );
    const exported = evaluate(runtime, ...Array.from(imports.keys(), (other) => modules.get(other)));
    modules.set(file, exported);
    if (!roots.has(file)) continue;
    const idlModules = unit.exportsOf(file).filter(({ kind }) => kind === "module");
    merge(joined, exported, new Set(idlModules.map((each) => `.${unit.names.pathOf(each).join(".")}`)));
  }
  return { modules: [...modules.values()], joined, warnings: frontEnd.report() };
}

/** Generated files can each have a type of the same name, but one object cannot. */
function checkDistinct({ modules, inputs, diagnostics }: FrontEnd): void {
  const seen = new Map<string, { file: SourceFile; meaning: string }>();
  for (const [root, unit] of modules) {
    for (const declaration of inputs.roots.has(root) ? unit.exportsOf(root) : []) {
      const { file, path } = declaration;
      const name = path.join("::");
      const earlier = seen.get(name);
      if (earlier?.file === file) continue;
      const meaning = unit.meaningOfDeclaration(declaration);
      if (!earlier) seen.set(name, { file, meaning });
      else if (earlier.meaning !== meaning) {
        const message = `${quote(name)} is something else in ${earlier.file.name}`;
        diagnostics.error(file.name, "name-collision", message, "Rename one of them, or load the files separately.");
      }
    }
  }
}

/** Copies `source` into `target`, and joins the IDL modules that both have. `idlModules` holds their dotted paths. */
function merge(target: Namespace, source: Namespace, idlModules: ReadonlySet<string>, path = ""): void {
  for (const [name, value] of Object.entries(source)) {
    const isModule = idlModules.has(`${path}.${name}`);
    if (!Object.hasOwn(target, name)) target[name] = isModule ? {} : value;
    if (isModule) merge(target[name] as Namespace, value as Namespace, idlModules, `${path}.${name}`);
  }
}
