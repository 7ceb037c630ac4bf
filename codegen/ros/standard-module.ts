// The build runs this, to generate the standard types that `dcps/ros` knows by name.
import type { RosDistro } from "../../src/base/ros-distro.js";
import { formatDiagnostic } from "../diagnostics.js";
import { CompilationUnit } from "../emit/compilation-unit.js";
import { ModuleEmitter } from "../emit/module-emitter.js";
import { FrontEnd } from "../front-end.js";

/** One TypeScript module with the interfaces named and all that they use, and tables of them by their ROS names. */
export function standardModule(names: readonly string[], distro: RosDistro): string {
  const text = names.map((name) => `#include "${name}.idl"\n`).join("");
  const frontEnd = new FrontEnd([{ text, name: `the definitions of ${distro}` }], { ros: true }, distro);
  const [separate] = frontEnd.units;
  if (!separate || frontEnd.diagnostics.failed) throw new Error(frontEnd.report().map(formatDiagnostic).join("\n"));
  const { root } = separate;
  const declarations = [...separate.includes.keys()].flatMap((file) => separate.declarationsOf(file));
  const unit = new CompilationUnit(separate, {
    ...separate,
    declarations: declarations.map((declaration) => ({ ...declaration, file: root })),
  });
  const tables = {
    MESSAGES: new Set<string>(),
    SERVICES: new Set<string>(),
    ACTIONS: new Set<string>(),
    CONSTANTS: new Set<string>(),
  };
  for (const declaration of declarations) {
    const [name, path] = [declaration.path.join("/"), unit.names.pathOf(declaration).join(".")];
    if (declaration.kind === "type")
      tables.MESSAGES.add(`"${name}": ${unit.names.supportPathOf(declaration).join(".")}`);
    else if (declaration.kind === "ros-interface")
      tables[name.includes("/srv/") ? "SERVICES" : "ACTIONS"].add(`"${name}": ${path}`);
    else if (name.endsWith("_Constants")) tables.CONSTANTS.add(`"${name.replace(/_Constants$/, "")}": ${path}`);
  }
  const exports = Object.entries(tables).map(
    ([table, entries]) => `\nexport const ${table} = {\n${[...entries].map((entry) => `  ${entry},\n`).join("")}};\n`,
  );
  return new ModuleEmitter(unit, root, "ts").text(String) + exports.join("");
}
