export type { EndpointMessage, MatchMessage, ParticipantMessage, WarningMessage } from "../dcps/extension.js";
export { instrument } from "./instrument.js";
export { traceSample } from "./trace-sample.js";
