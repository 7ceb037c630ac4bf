/// <reference types="node" preserve="true" />
export { DurabilityService, type DurabilityServiceOptions } from "./service.js";
