import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { parseIDL } from "@foxglove/omgidl-parser";
import { MessageReader as IdlReader } from "@foxglove/omgidl-serialization";
import { parse as parseMsg } from "@foxglove/rosmsg";
import { MessageReader as RosReader } from "@foxglove/rosmsg2-serialization";
import { McapIndexedReader, McapStreamReader, TempBuffer } from "@mcap/core";
import { expect } from "vitest";

export function newFile({ onTestFinished }) {
  const directory = mkdtempSync(`${tmpdir()}/dcps-recording-`);
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return `${directory}/test.mcap`;
}

/** Chooses a decoder as Foxglove does. */
function decode({ name, encoding, data: schema }, data) {
  const text = Buffer.from(schema).toString();
  if (encoding === "jsonschema") return JSON.parse(Buffer.from(data).toString());
  if (encoding === "omgidl") return new IdlReader(name, parseIDL(text)).readMessage(data);
  return new RosReader(parseMsg(text, { ros2: true })).readMessage(data);
}

/** The messages of one topic, found through the index and decoded by Foxglove's libraries. */
export async function readTopic(file, topic) {
  const reader = await McapIndexedReader.Initialize({ readable: new TempBuffer(readFileSync(file)) });
  const messages = [];
  for await (const message of reader.readMessages({ topics: [topic], validateCrcs: true })) {
    const schema = reader.schemasById.get(reader.channelsById.get(message.channelId).schemaId);
    messages.push({ ...message, schema, value: schema && decode(schema, message.data) });
  }
  return messages;
}

/** How many samples and events a file has, which may be unfinished. */
export function countIn(file) {
  const reader = new McapStreamReader();
  reader.append(readFileSync(file));
  const counts = { samples: 0 };
  for (let record = reader.nextRecord(); record; record = reader.nextRecord()) {
    if (record.type !== "Message") continue;
    const kind = record.channelId === 0 ? JSON.parse(Buffer.from(record.data).toString()).event : "samples";
    counts[kind] = (counts[kind] ?? 0) + 1;
  }
  return counts;
}

export async function finish(recorder, signal = "SIGINT") {
  recorder.child.kill(signal);
  expect(await recorder.ended).toMatchObject({ code: 0 });
}
