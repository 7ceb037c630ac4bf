import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { compile } from "dcps/codegen";
import { expect, onTestFinished } from "vitest";
import { ROOT } from "./programs.js";

export const PAGES = [
  "README.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  "SECURITY.md",
  ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`),
].filter((name) => name.endsWith(".md"));

function place(folder, path, text) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text);
}

/** A folder with the page's named blocks as files, and its IDL compiled. It is inside the checkout, where "dcps" resolves. */
export async function folderFor(blocks) {
  mkdirSync(join(ROOT, "generated"), { recursive: true });
  const folder = mkdtempSync(join(ROOT, "generated", "docs-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const { file, text } of blocks) if (file) place(folder, file, text);
  const files = blocks.flatMap(({ file }) => (/\.(idl|msg|srv|action)$/.test(file) ? join(folder, file) : []));
  if (files.length === 0) return folder;
  const { ok, outputs, diagnostics } = await compile(files, { target: "js" });
  expect(ok, JSON.stringify(diagnostics)).toBe(true);
  for (const { path, text } of outputs) place(folder, join("generated", path), text);
  return folder;
}
