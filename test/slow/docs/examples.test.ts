import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderFor, PAGES } from "../../support/docs.js";
import { fencedBlocks } from "../../support/markdown.js";
import { ROOT, startProgram } from "../../support/programs.js";

/** A ROS 2 node would otherwise join the network of whoever runs the tests. */
const LOOPBACK_ONLY = { ...process.env, ROS_LOCALHOST_ONLY: "1", ROS_DISTRO: "" };

for (const page of PAGES) {
  const blocks = fencedBlocks(join(ROOT, page));
  for (const [index, { text }] of blocks.filter(({ runs }) => runs).entries()) {
    test(`example ${index + 1} of ${page} runs`, async () => {
      const cwd = await folderFor(blocks);
      writeFileSync(join(cwd, "example.js"), text);
      const { code, errors } = await startProgram(["example.js"], { cwd, env: LOOPBACK_ONLY }).ended;
      expect(code, errors).toBe(0);
    });
  }
}
