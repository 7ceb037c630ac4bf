// A reader whose filter rejects most samples passes over their bulk, which must not show.
import { seconds } from "dcps";
import { loadTypes } from "dcps/codegen";
import { expect, test } from "vitest";
import { LOSSLESS, matchedPair, range, takeData } from "../support/simulation.js";

const { ScanTypeSupport } = await loadTypes({
  text: "struct Scan { sequence<octet> tag; sequence<double> ranges; int16 grid[40]; uint32 seq; };",
});
const scan = (seq) => ({
  tag: new Uint8Array(3 + (seq % 3) * 50).fill(seq),
  ranges: new Float64Array(20).fill(seq),
  grid: new Int16Array(40).fill(seq),
  seq,
});

test.each(["seq", "tag[2]", "ranges[19]", "grid[39]"])("a rare match on %s comes whole", async (field) => {
  const { a, b, writer } = await matchedPair({ writer: LOSSLESS, type: ScanTypeSupport });
  const readers = [a, b].map(({ participant, topic }) => {
    const some = participant.create_contentfilteredtopic("Some", topic, `${field} = 20 OR ${field} BETWEEN 50 AND 52`);
    return participant.create_subscriber().create_datareader(some, LOSSLESS);
  });
  await writer.wait_for_matched(3, seconds(1));
  for (const seq of range(100)) await writer.write(scan(seq));
  await writer.wait_for_acknowledgments(seconds(1));
  for (const reader of readers) expect(takeData(reader)).toEqual([20, 50, 51, 52].map(scan));
});
