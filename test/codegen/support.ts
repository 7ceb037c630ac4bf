import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { compile } from "dcps/codegen";
import { onTestFinished } from "vitest";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const DCPS = join(ROOT, "dist/src/cli/main.js");

/** A folder with these files, outside the checkout, where `dcps` can be imported. It lasts as long as the test. */
export function project(files = {}) {
  const directory = mkdtempSync(join(tmpdir(), "dcps-idl-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  mkdirSync(join(directory, "node_modules"));
  symlinkSync(ROOT, join(directory, "node_modules/dcps"), "junction");
  for (const [path, text] of Object.entries({ "package.json": '{ "type": "module" }', ...files })) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), text);
  }
  return directory;
}

/** What tsc says of these outputs under its strictest options, with no types for Node unless `types` names them. */
export function typeCheck(outputs, { types = [] } = {}) {
  const flags = `strict erasableSyntaxOnly verbatimModuleSyntax isolatedModules exactOptionalPropertyTypes noEmit declaration
    noUnusedLocals noUnusedParameters noImplicitReturns noImplicitOverride noFallthroughCasesInSwitch
    noUncheckedIndexedAccess noPropertyAccessFromIndexSignature noUncheckedSideEffectImports`;
  const compilerOptions = {
    ...Object.fromEntries(flags.split(/\s+/).map((flag) => [flag, true])),
    allowUnreachableCode: false,
    allowUnusedLabels: false,
    module: "nodenext",
    target: "es2022",
    types,
    typeRoots: [join(ROOT, "node_modules/@types")],
  };
  const files = Object.fromEntries(outputs.map(({ path, text }) => [path, text]));
  const cwd = project({ ...files, "tsconfig.json": JSON.stringify({ compilerOptions }) });
  const { stdout, stderr } = spawnSync(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc")], {
    cwd,
    encoding: "utf8",
  });
  return stdout + stderr;
}

/** The diagnostics of some IDL, each as `line:column severity: message | help`. */
export function problemsOf(text, options) {
  return compile({ text }, options).diagnostics.map(
    (each) => `${each.line}:${each.column} ${each.severity}: ${each.message} | ${each.help}`,
  );
}
