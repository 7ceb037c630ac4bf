import { testHistories } from "../support/histories.js";
import { playHistory } from "./storage-history.js";

testHistories(playHistory, {
  quickCount: 50,
  variety: {
    "a writer reports a loss": [0.02, ({ reported }) => reported > 0],
    "a change is confirmed": [0.5, ({ ledger }) => ledger.changes.some(({ confirmedAt }) => confirmedAt < Infinity)],
  },
});
