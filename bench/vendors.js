// Reliable throughput to and from other vendors, between two network namespaces. Needs what `npm run test:interop` does.
import { buildPeers } from "../test/slow/interop/build-peers.js";
import { bothMatched, DIRECTIONS, twoHosts } from "../test/slow/interop/peer.js";
import { median, rounded } from "./harness/statistics.js";

const SIZES = { "10 kB": 10_000, "1 MB": 1_000_000 };
const BYTES_PER_RUN = 30_000_000;
const REPEATS = 3;

/** The peers make and check every byte, so this is less than the link alone could carry. */
async function megabytesPerSecond([from, to], size) {
  const cleanups = [];
  try {
    const [near, far] = twoHosts({ onTestFinished: (cleanup) => cleanups.push(cleanup) });
    const [writer, reader] = [near.start(from), far.start(to)];
    await Promise.all([writer.create("writer"), reader.create("reader")]);
    await bothMatched(writer, reader);
    const writes = new Array(BYTES_PER_RUN / size).fill(`write a 1 ${size}`);
    const start = performance.now();
    await writer.send(...writes);
    await reader.samples(writes.length, 60_000);
    return BYTES_PER_RUN / 1000 / (performance.now() - start);
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

await buildPeers();
for (const direction of DIRECTIONS) {
  for (const [label, size] of Object.entries(SIZES)) {
    const runs = [];
    for (let repeat = 0; repeat < REPEATS; repeat++) runs.push(await megabytesPerSecond(direction, size));
    console.log(`${direction.join(" to ").padEnd(20)} ${label.padEnd(6)} ${rounded(median(runs))} MB/s`);
  }
}
