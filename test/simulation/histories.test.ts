import { expect, test } from "vitest";
import { testHistories } from "../support/histories.js";
import { playHistory } from "./history.js";

testHistories(playHistory, {
  quickCount: 200,
  variety: {
    "two readers get samples": [0.5, ({ readers }) => readers.filter(({ taken }) => taken.size > 0).length > 1],
    "a reliable reader loses some": [0.02, ({ readers }) => readers.some(({ reliable, lost }) => reliable && lost > 0)],
    "a writer reports a loss": [0.02, ({ reported }) => reported > 0],
  },
});

test("a seed replays its history", async () => {
  const outcomeOf = ({ story, readers }) => [story, readers.map(({ taken, lost }) => [[...taken.values()], lost])];
  expect(outcomeOf(await playHistory(7))).toEqual(outcomeOf(await playHistory(7)));
});
