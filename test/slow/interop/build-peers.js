import { execFile } from "node:child_process";
import { mkdir } from "node:fs/promises";
import { promisify } from "node:util";
import { BUILT, SOURCES } from "./peer.js";

/** Rebuilds what has changed, in an ignored folder. Test files run in parallel, hence the lock. */
export async function buildPeers() {
  await mkdir(BUILT, { recursive: true });
  await promisify(execFile)("flock", [".", "make", "--jobs=2", "--file", `${SOURCES}/Makefile`], { cwd: BUILT });
}
