import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { folderFor, PAGES } from "../support/docs.js";
import { fencedBlocks } from "../support/markdown.js";
import { ROOT, startProgram } from "../support/programs.js";

test.each(PAGES)("%s links only to files that exist", (page) => {
  const links = [...readFileSync(join(ROOT, page), "utf8").matchAll(/\]\((?!https?:|#)([^)#\s]+)[^)]*\)/g)];
  expect(links.map(([, target]) => target).filter((target) => !existsSync(join(ROOT, dirname(page), target)))).toEqual(
    [],
  );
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
