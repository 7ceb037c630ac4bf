import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const BYTES_PER_COLLECTION = 4 * 1024 * 1024;

type Collector = (options: { type: "minor" }) => void;

let collect: Collector | undefined;
let bytesSinceCollection = 0;

/** The flag affects only contexts made while it is set, so the application's globals stay as they are. */
function loadCollector(): Collector {
  setFlagsFromString("--expose-gc");
  const collector = runInNewContext("gc") as Collector;
  if (!("gc" in globalThis)) setFlagsFromString("--no-expose-gc");
  return collector;
}

/**
 * Received buffers lie outside V8's heap and barely fill its young generation, so left alone they are freed only
 * by full collections, which then never stop. Young collections cost a twentieth as much.
 */
export function noteReceived(bytes: number): void {
  bytesSinceCollection += bytes;
  if (bytesSinceCollection < BYTES_PER_COLLECTION) return;
  bytesSinceCollection = 0;
  collect ??= loadCollector();
  collect({ type: "minor" });
}
