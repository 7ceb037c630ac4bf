import { expect, test } from "vitest";
import { nearestName } from "../../src/base/nearest-name.js";
import { isMisspelling } from "../../src/config/nearest-name.js";

const NAMES = ["kind", "case", "max_samples_per_instance", "max_samples", "RELIABLE_RELIABILITY_QOS", "deadline"];

test.each([
  ["knid", "kind"],
  ["maxSamples", "max_samples"],
  ["max_sample", "max_samples"],
  ["reliable", "RELIABLE_RELIABILITY_QOS"],
  ["dedlin", "deadline"],
  ["Pose", undefined],
  ["ki", undefined],
  ["", undefined],
])("the name nearest to %j is %s", (name, nearest) => {
  expect(nearestName(name, NAMES)).toBe(nearest);
});

test("a misspelling has at most two letters wrong, and a swap is two", () => {
  const verdicts = ["daedline", "dedlin", "daedlien"].map((name) => isMisspelling(name, NAMES));
  expect(verdicts).toEqual([true, true, false]);
});
