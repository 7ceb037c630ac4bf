import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { compile } from "dcps/codegen";
import { describe, expect, onTestFinished, test } from "vitest";
import { fencedBlocks } from "../support/markdown.js";
import { ROOT, startProgram } from "../support/programs.js";

const PAGES = [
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

/** A ROS 2 node would otherwise join the network of whoever runs the tests. */
const LOOPBACK_ONLY = { ...process.env, ROS_LOCALHOST_ONLY: "1", ROS_DISTRO: "" };

/** A folder with the page's named blocks as files, and its IDL compiled. It is inside the checkout, where "dcps" resolves. */
async function folderFor(blocks) {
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

describe.each(PAGES)("%s", (page) => {
  const blocks = fencedBlocks(join(ROOT, page));

  test("links only to files that exist", () => {
    const links = [...readFileSync(join(ROOT, page), "utf8").matchAll(/\]\((?!https?:|#)([^)#\s]+)[^)]*\)/g)];
    expect(
      links.map(([, target]) => target).filter((target) => !existsSync(join(ROOT, dirname(page), target))),
    ).toEqual([]);
  });

  for (const [index, { text }] of blocks.filter(({ runs }) => runs).entries()) {
    test(`example ${index + 1} runs`, async () => {
      const cwd = await folderFor(blocks);
      writeFileSync(join(cwd, "example.js"), text);
      const { code, errors } = await startProgram(["example.js"], { cwd, env: LOOPBACK_ONLY }).ended;
      expect(code, errors).toBe(0);
    });
  }
});

test("the README's two programs find each other", async () => {
  const cwd = await folderFor(fencedBlocks(join(ROOT, "README.md")));
  const [monitor, sensor] = ["monitor.js", "sensor.js"].map((program) => startProgram([program], { cwd }));
  expect(await sensor.ended).toEqual({ code: 0, lines: [], errors: "" });
  expect(await monitor.ended).toEqual({ code: 0, lines: ["boiler 81.5"], errors: "" });
});

test("the architecture page names only files that exist", () => {
  const page = readFileSync(join(ROOT, "docs/architecture.md"), "utf8");
  const paths = [...page.matchAll(/`([a-z]+\/[\w./-]*)`/g)].map(([, path]) => path);
  expect(paths.length).toBeGreaterThan(50);
  expect(paths.filter((path) => !existsSync(join(ROOT, "src", path)) && !existsSync(join(ROOT, path)))).toEqual([]);
});
