export type { Encoding } from "./payload-codec.js";
export type { Input, JsonValue, PartialInput, TypeSupport } from "./type-support.js";
