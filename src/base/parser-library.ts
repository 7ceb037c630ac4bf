import { createRequire } from "node:module";
import { join } from "node:path";

export type Chevrotain = typeof import("chevrotain");

/** Chevrotain's one-file build. Its main entry is some 700 modules, and would hold the event loop for 350 ms. */
export function loadChevrotain(): Chevrotain {
  const require = createRequire(import.meta.url);
  return require(join(require.resolve("chevrotain"), "../../chevrotain.mjs"));
}
