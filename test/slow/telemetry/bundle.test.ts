import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "rolldown";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, startProgram } from "../../support/programs.js";

test("a bundle holds the OpenTelemetry API, and runs with no node_modules", async () => {
  const cwd = mkdtempSync(join(tmpdir(), "dcps-bundle-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const [input, file] = [join(ROOT, "test/slow/telemetry/bundled.js"), join(cwd, "main.mjs")];
  await build({ input, platform: "node", output: { file, codeSplitting: false } });
  expect(await startProgram([file], { cwd, env: { NODE_PATH: "" } }).ended).toEqual({
    code: 0,
    lines: ["function"],
    errors: "",
  });
});
