export { compileFilter, compileQuery, type Filter } from "./filter.js";
export type { Join, JoinRow } from "./join.js";
export { compileJoin, type JoinPlan } from "./join-plan.js";
