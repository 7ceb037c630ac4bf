// Makes a checkout ready to run: installs the dependencies if they are missing or stale, and builds.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const isInstalled = changedAt("node_modules/.package-lock.json") >= changedAt("package-lock.json");
// Installing builds too, through the `prepare` script.
const command = isInstalled ? "npm run --silent build" : "npm install --include=dev --no-save --no-audit --no-fund";
process.exitCode = spawnSync(command, { shell: true, stdio: "inherit" }).status ?? 1;
