import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const main = fileURLToPath(new URL("../../dist/src/cli/main.js", import.meta.url));

/** Runs `dcps conformance` in a process of its own. `preload` is the source of a module that runs first. */
export function conformance(args, preload = "") {
  const flags = ["--import", `data:text/javascript,${encodeURIComponent(preload)}`];
  return spawnSync(process.execPath, [...flags, main, "conformance", ...args], { encoding: "utf8", timeout: 500_000 });
}
