// DCPS_SEED replays one history. `npm run test:simulation` plays 10,000 of each kind.
import { expect, test } from "vitest";
import { range } from "./simulation.js";

const SEEDS_PER_TEST = 50;
const SIMULATION_COUNT = 10_000;
const { DCPS_SEED, DCPS_HISTORIES, npm_lifecycle_event: script } = process.env;

/**
 * Histories in which nothing arrived, or nothing went wrong, would prove nothing. So each of `variety` is a question
 * about a history's outcome, and the least share of histories for which the answer must be yes.
 */
export function testHistories(playHistory, { quickCount, variety }) {
  if (DCPS_SEED) {
    test(`history ${DCPS_SEED} keeps the ledger`, () => playHistory(Number(DCPS_SEED)));
    return;
  }
  const count = Number(DCPS_HISTORIES ?? (script === "test:simulation" ? SIMULATION_COUNT : quickCount));
  const firstSeeds = range(Math.ceil(count / SEEDS_PER_TEST)).map((index) => index * SEEDS_PER_TEST);
  const questions = Object.entries(variety).map(([name, [share, holds]]) => ({ name, share, holds, yeses: 0 }));
  test.each(firstSeeds)(`${SEEDS_PER_TEST} random histories from seed %i keep the ledger`, async (first) => {
    for (const seed of range(SEEDS_PER_TEST, first)) {
      const outcome = await playHistory(seed);
      for (const question of questions) if (question.holds(outcome)) question.yeses++;
    }
  });
  test.each(questions)("in enough of them, $name", ({ share, yeses }) => {
    expect(yeses).toBeGreaterThanOrEqual(share * count);
  });
}
