export * from "./kind-order.js";
export * from "./kinds.js";
export * from "./policy-ids.js";
export * from "./policy-structs.js";
