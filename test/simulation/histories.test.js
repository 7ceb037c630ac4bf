// DCPS_SEED replays one history. `npm run test:simulation` plays 10,000.
import { expect, test } from "vitest";
import { range } from "../support/simulation.js";
import { playHistory } from "./history.js";

const SEEDS_PER_TEST = 50;
const { DCPS_SEED, npm_lifecycle_event: script } = process.env;
const seeds = script === "test:simulation" ? 10_000 : 200;
const firstSeeds = range(seeds / SEEDS_PER_TEST).map((index) => index * SEEDS_PER_TEST);

if (DCPS_SEED) {
  test(`history ${DCPS_SEED} keeps the promises`, () => playHistory(Number(DCPS_SEED)));
} else {
  test.each(firstSeeds)(`${SEEDS_PER_TEST} random histories from seed %i keep the promises`, async (first) => {
    const readers = [];
    for (const seed of range(SEEDS_PER_TEST, first)) readers.push(...(await playHistory(seed)).readers);
    // Histories in which nothing arrived, or nothing went wrong, would prove nothing.
    expect(readers.filter(({ taken }) => taken.size > 0).length).toBeGreaterThan(SEEDS_PER_TEST);
    expect(readers.some(({ reliable, lost }) => reliable && lost > 0)).toBe(true);
  });

  test("a seed replays its history", async () => {
    const outcomeOf = ({ story, readers }) => [story, readers.map(({ taken, lost }) => [[...taken.values()], lost])];
    expect(outcomeOf(await playHistory(7))).toEqual(outcomeOf(await playHistory(7)));
  });
}
