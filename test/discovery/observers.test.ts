import * as dds from "dcps";
import { milliseconds, seconds } from "dcps";
import { SimulatedNetwork } from "dcps/testing";
import { expect, test } from "vitest";
import { watchOnly } from "../support/probes.js";
import { collector, join, LOSSLESS, range } from "../support/simulation.js";
import { BlobTypeSupport, MessageTypeSupport } from "../support/types.js";

async function watched({ options, type = MessageTypeSupport, reading = LOSSLESS } = {}) {
  const network = new SimulatedNetwork(options);
  const a = await join(network, { qos: { network: { transport: "udp", limits: { send_window_bytes: 10_000 } } } });
  const writer = a.writer({ ...LOSSLESS, reliability: { max_blocking_time: milliseconds(1) } });
  const tool = await network.factory.create_participant(0, {}, { on_requested_incompatible_qos() {} });
  tool.on("inconsistent_topic", () => {});
  watchOnly(tool);
  const seen = collector();
  const reader = tool.create_subscriber().create_datareader(tool.create_topic("Messages", type), reading, seen);
  await network.run_for(seconds(3));
  return { network, a, writer, tool, reader, seqs: () => seen.samples.map(({ seq }) => seq) };
}

test("an observer's losses are repaired, and it counts in no match", async () => {
  const { a, writer, seqs } = await watched({ options: { loss: 0.2 } });
  await expect(writer.wait_for_matched(1, seconds(1))).rejects.toThrow("which has 0");
  expect(writer.get_publication_matched_status().total_count).toBe(0);
  for (const seq of range(100)) await writer.write({ id: 1, seq });
  await a.participant.close();
  expect(seqs()).toEqual(range(100));
});

test("a stopped observer holds nothing back, and then counts what it missed", async () => {
  const { network, a, writer, tool, reader, seqs } = await watched();
  const wake = network.pause(tool);
  for (const seq of range(5000)) await writer.write({ id: 1, seq });
  await writer.wait_for_acknowledgments(dds.DURATION_ZERO);
  expect(writer.get_statistics()).toMatchObject({ backlog: 0, drops: 0 });
  wake();
  await network.run_for(seconds(2));
  const lost = reader.get_sample_lost_status().total_count;
  expect([lost > 0, lost + seqs().length, seqs().at(-1)]).toEqual([true, 5000, 4999]);
  expect(await a.participant.close()).toEqual({ undelivered: 0 });
});

test("an observer that pauses for a few send windows misses nothing", async () => {
  const { network, writer, tool, seqs } = await watched();
  const wake = network.pause(tool);
  for (const seq of range(1000)) await writer.write({ id: 1, seq });
  expect(writer.get_statistics().bytes).toBeGreaterThan(10_000);
  wake();
  await network.run_for(seconds(2));
  expect(seqs()).toEqual(range(1000));
});

test("an observer that is lost counts as nothing undelivered", async () => {
  const { network, a, writer, tool } = await watched();
  network.crash(tool);
  await writer.write({ id: 1, seq: 0 });
  await network.run_for(seconds(12));
  expect(await a.participant.close()).toEqual({ undelivered: 0 });
});

test.each([
  ["QoS", { reading: { deadline: { period: seconds(1) } } }],
  ["type", { type: BlobTypeSupport }],
])("an observer with the wrong %s raises no alarm", async (_, setting) => {
  const { a, writer, reader } = await watched(setting);
  expect(reader.get_matched_publications()).toEqual([]);
  expect(writer.get_offered_incompatible_qos_status().total_count).toBe(0);
  expect(a.topic.get_inconsistent_topic_status().total_count).toBe(0);
});
