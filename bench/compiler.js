// The time of `dcps gen`, from process start to files on disk. Run `npm run build` first.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const DCPS = fileURLToPath(new URL("../dist/src/cli/main.js", import.meta.url));
const RUNS = 3;

/** Modules of five types each: an enum, a union, and a struct of each extensibility. */
function idlOf(types) {
  const modules = Array.from(
    { length: types / 5 },
    (_, index) => `module M${index} {
  enum Mode { OFF, ON, FAULT };
  /** A place. */
  struct Point { double x; double y; double z; };
  union Detail switch (Mode) { case ON: Point at; case FAULT: string<80> reason; };
  @appendable struct Track { @key uint32 id; string name; sequence<Point> path; float gains[4]; Detail state; };
  @mutable struct Report { @key string site; @optional Track latest; map<string, long> counts; M${Math.max(0, index - 1)}::Track earlier; };
};\n`,
  );
  return modules.join("");
}

function medianMs(args) {
  const times = Array.from({ length: RUNS }, (_, run) => {
    const start = performance.now();
    execFileSync(process.execPath, [DCPS, ...args(run)]);
    return performance.now() - start;
  });
  return Math.round(times.sort((a, b) => a - b)[RUNS >> 1]);
}

const directory = mkdtempSync(join(tmpdir(), "dcps-bench-"));
try {
  console.log(`dcps --help: ${medianMs(() => ["--help"])} ms`);
  for (const types of [5, 1000, 10_000]) {
    const file = join(directory, `types${types}.idl`);
    writeFileSync(file, idlOf(types));
    console.log(`${types} types: ${medianMs((run) => ["gen", file, "--out", join(directory, `out${run}`)])} ms`);
  }
} finally {
  rmSync(directory, { recursive: true });
}
