import { expect, test } from "vitest";
import { testHistories } from "../support/histories.js";
import { playHistory } from "./history.js";

testHistories(playHistory, {
  quickCount: 50,
  variety: {
    "messages are counted as undelivered": [0.1, ({ counted }) => counted > 0],
    "every message is delivered": [0.1, ({ accepted, counted }) => accepted > 0 && counted === 0],
  },
});

test("a seed replays its history", async () => {
  expect(await playHistory(8)).toEqual(await playHistory(8));
});
