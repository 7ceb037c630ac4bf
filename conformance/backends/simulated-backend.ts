import { inTime } from "../../src/base/in-time.js";
import { milliseconds } from "../../src/index.js";
import { SimulatedNetwork } from "../../src/testing/index.js";
import type { Backend, BackendOptions } from "./backend.js";

/** No sockets, and virtual time. */
export function simulatedBackend({ jitter = 0 }: BackendOptions): Backend {
  const network = new SimulatedNetwork({ jitter: milliseconds(jitter) });
  let isClosed = false;
  return {
    factory: network.factory,
    now: () => network.now,
    async run(condition, limit) {
      const isMet = await inTime(network.run_until(() => isClosed || condition(), milliseconds(limit)));
      if (isMet && isClosed) throw new Error("The case has ended.");
      return isMet;
    },
    idOf: (participant) => network.id_of(participant),
    intercept: (drops) => network.drop_all(drops),
    edit: (participant, edit) => network.edit_received(participant, (bytes) => void edit(bytes)),
    stepWallClock: (offset) => network.step_wall_clock(offset / 1000),
    pause: (participant) => network.pause(participant),
    close() {
      isClosed = true;
    },
  };
}
