import { testHistories } from "../support/histories.js";
import { playHistory } from "./request-history.js";

const hasFailure = (pattern) => (world) => world.requests.some(({ error }) => pattern.test(error?.message));

testHistories(playHistory, {
  quickCount: 50,
  variety: {
    "ten requests are answered": [0.5, ({ requests }) => requests.filter(({ reply }) => reply).length >= 10],
    "a replier is lost with a request": [0.05, hasFailure(/may or may not/)],
    "a request times out unsent": [0.05, hasFailure(/No replier was found/)],
    "a handler is cancelled": [0.1, ({ requests }) => requests.some(({ wasAborted }) => wasAborted)],
  },
});
