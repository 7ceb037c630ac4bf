import { loadTypes } from "dcps/codegen";

export const ENCODINGS = ["XCDR1", "XCDR2"];

export const typesOf = (text, options) => loadTypes({ text }, options);
export const hex = (bytes) => Buffer.from(bytes).toString("hex");
/** Spaces are for the reader. */
export const bytesOf = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");

/** Every TypeSupport among a module's exports. */
export function typeSupportsIn(exports) {
  return Object.values(exports).flatMap((value) => {
    if (typeof value !== "object") return [];
    return typeof value.serialize === "function" ? [value] : typeSupportsIn(value);
  });
}
