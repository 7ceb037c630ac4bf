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
