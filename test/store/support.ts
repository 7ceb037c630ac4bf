import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ROOT, startProgram } from "../support/programs.js";
import { USERS } from "./store-users.js";

export function scratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "dcps-store-"));
  onTestFinished(() => rmSync(directory, { recursive: true, maxRetries: 5 }));
  return directory;
}

function startWorkers(user, directory, ending, delays) {
  return startProgram([`${ROOT}test/store/in-worker.js`, user, directory, ending, ...delays]);
}

/** Ends a worker after each delay, and checks that the next worker, and then this process, finds all that was stored. */
export async function expectStoreSurvives(user, ending, delays) {
  const directory = scratchDirectory();
  const endsProcess = ending.startsWith("main-");
  let confirmed = 0;
  for (const ofOneProcess of endsProcess ? delays.map((delay) => [delay]) : [delays]) {
    const { code, lines, errors } = await startWorkers(user, directory, ending, ofOneProcess).ended;
    expect({ code, errors }).toEqual({ code: ending === "main-kill" ? null : 0, errors: "" });
    expect(lines).toHaveLength(ofOneProcess.length);
    for (const counts of lines.map((line) => JSON.parse(line))) {
      if (ending !== "terminate-opening") expect(counts.found).toBeGreaterThanOrEqual(confirmed);
      confirmed = Math.max(confirmed, counts.confirmed);
    }
  }
  const opened = await USERS[user](directory);
  expect(await opened.count()).toBeGreaterThanOrEqual(confirmed);
  await opened.close();
}
