import { debuglog } from "node:util";

/** Prints under `NODE_DEBUG=dcps`. Give remote text as `%j`, so that control characters stay text. */
export const trace: (format: string, ...values: unknown[]) => void = debuglog("dcps");
