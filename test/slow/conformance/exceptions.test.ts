import { describe, expect, test } from "vitest";
import { expectToFailAlone, PLACES, runWith } from "./planted-exceptions.js";

describe.each([
  ["simulated", "zmq"],
  ["real", "zmq"],
  ["real", "udp"],
])("on the %s network over %s", (network, transport) => {
  test.each(Object.keys(PLACES))("an exception in %s fails its case alone, and the reports are written", (place) =>
    expectToFailAlone(PLACES[place], network, transport),
  );
});

test("an exception that comes only once, and from no participant, still fails its case", () => {
  const once = 'globalThis.planted ??= Promise.reject(new RangeError("planted"));';
  const { status, stdout } = runWith(once, ["--json", "--network", "real"]);
  const faulty = JSON.parse(stdout).cases.find(({ title }) => title === "the faulty case");
  expect(faulty.failure).toContain("RangeError: planted");
  expect(status).toBe(1);
});

test("the table is printed after an exception in the receive path", () => {
  const { stdout } = runWith(PLACES["the receive path"], []);
  expect(stdout).toMatch(/^Total .* 1\n\nFAILED READ-1: the faulty case .*\n {2}RangeError: planted$/m);
});

test.each([
  ["real", 1, 0],
  ["real", 2, 1],
  ["simulated", 1, 1],
])("on the %s network, a case that takes too long in %i runs gives the exit code %i", (network, lateRuns, code) => {
  const late = `
    const { holding } = await import("${new URL("../../../dist/conformance/cases/writing.js", import.meta.url)}");
    globalThis.runs = (globalThis.runs ?? 0) + 1;
    if (runs <= ${lateRuns}) t.stopwatch = () => () => 9999;
    await holding[0].run(t);`;
  const { status, stdout } = runWith(late, ["--json", "--network", network]);
  const failures = JSON.parse(stdout).cases.flatMap(({ failure }) => failure ?? []);
  expect(failures).toEqual(Array(code).fill(expect.stringContaining("ms to pass, not 9999")));
  expect(status).toBe(code);
});
