export { rosTopicName, rosTypeName } from "./names.js";
export { type RosProfile, rosQos } from "./profiles.js";
