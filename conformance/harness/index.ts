export * from "./case.js";
export * from "./expect.js";
export * from "./items.js";
export * from "./moves.js";
export * as qos from "./qos.js";
export * from "./stage.js";
