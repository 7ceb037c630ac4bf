import { expect, test } from "vitest";
import { scratchDirectory } from "../../store/support.js";
import { IS_POSIX, ROOT, startProgram } from "../../support/programs.js";

const WITH_LOW_LIMIT = ["-c", 'ulimit -n 128 && exec "$@"', "sh", process.execPath];

test.runIf(IS_POSIX).for([
  ["producer", "main"],
  ["service", "main"],
  ["producer", "worker"],
])("a %s on a %s thread reports a shortage of descriptors, and opens once it is over", async ([user, thread]) => {
  const args = [`${ROOT}test/slow/store/few-descriptors.js`, user, scratchDirectory(), thread];
  const { code, lines, errors } = await startProgram([...WITH_LOW_LIMIT, ...args], { command: "sh" }).ended;
  const shortage = "OUT_OF_RESOURCES: The process has too few free file descriptors ";
  expect({ code, errors }).toEqual({ code: 0, errors: "" });
  expect(lines.filter((line, index) => line !== lines[index - 1])).toEqual([
    shortage,
    "1 stored",
    shortage,
    "2 stored",
  ]);
});
