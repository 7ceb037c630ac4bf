import { seconds } from "dcps";
import { expect, test } from "vitest";
import { LOSSLESS, matchedPair, takeData } from "../support/simulation.js";
import { BlobTypeSupport } from "../support/types.js";

test("transferring the buffer of one sample's few octets leaves another's whole", async () => {
  const { network, writer, reader } = await matchedPair({ type: BlobTypeSupport, writer: LOSSLESS, reader: LOSSLESS });
  for (const seq of [1, 2]) writer.write({ id: 0, seq, bytes: [seq, seq] });
  await network.run_for(seconds(1));
  const [first, second] = takeData(reader).map(({ bytes }) => bytes);
  expect(first.buffer).toBe(second.buffer);
  try {
    structuredClone(first, { transfer: [first.buffer] });
  } catch (error) {
    // Node 20 copies such a buffer, and later versions refuse it.
    expect(error.name).toBe("DataCloneError");
  }
  expect([...second]).toEqual([2, 2]);
});
