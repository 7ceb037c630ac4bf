/// <reference types="node" preserve="true" />
export type { SendOptions, WaitOptions } from "./arguments.js";
export { Bus, type BusEvents, type BusOptions } from "./bus.js";
export type { BusConfig, BusDomainConfig, BusTopicConfig } from "./config.js";
export type { NodeInfo } from "./directory.js";
export { closeSDDS, initSDDS, sendSDDSTopicData, setSDDSTopicDataRecver } from "./four-calls.js";
export type { Receiver } from "./inbox.js";
