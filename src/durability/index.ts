export { DurabilityService, type DurabilityServiceOptions } from "./service.js";
