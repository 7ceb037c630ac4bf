import { expect, test } from "vitest";
import { typeCheck } from "../codegen/support.js";

const USAGE = `
import type { BusConfig } from "dcps/bus";
export const named: BusConfig = { node: { name: "radar" }, domain: { id: 0 } };
export const unnamed: BusConfig = { node: {}, domain: { id: 0 } };
// @ts-expect-error
export const misnamed: BusConfig = { node: { name: 1 }, domain: { id: 0 } };
`;

test("a configuration that leaves the node's name to DCPS_NAME compiles", () => {
  expect(typeCheck([{ path: "usage.ts", text: USAGE }], { types: ["node"] })).toBe("");
});
