import { Writable } from "node:stream";
import { McapIndexedReader, TempBuffer } from "@mcap/core";
import { expect, test } from "vitest";
import { McapOutput } from "../../src/cli/recording/mcap-output.js";

test("a stalled disk makes the output full at 48 MiB, and gets all that was accepted once it goes on", async () => {
  const parts = [];
  const disk = new Writable({
    write(bytes, _, done) {
      parts.push(Buffer.from(bytes));
      done();
    },
  });
  const output = new McapOutput(disk, "test");
  const channelId = output.addChannel({ topic: "T", messageEncoding: "cdr", metadata: new Map() }, undefined);
  const payload = new Uint8Array(3 * 2 ** 20);
  disk.cork();
  let sequence = 0;
  while (!output.isFull && sequence < 100)
    output.addMessage({ channelId, sequence: sequence++, logTime: 1n, publishTime: 1n }, payload);
  expect([sequence, output.savedCounts.size]).toEqual([17, 0]);
  await output.end();
  const reader = await McapIndexedReader.Initialize({ readable: new TempBuffer(Buffer.concat(parts)) });
  expect([reader.statistics.messageCount, output.savedCounts.get(channelId)]).toEqual([17n, 17n]);
});
