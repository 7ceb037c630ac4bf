export type * from "../src/cli/monitor/protocol.js";
