import * as dds from "dcps";
import { loadTypes } from "dcps/codegen";
import { SimulatedNetwork } from "dcps/testing";
import { describe, expect, test } from "vitest";
import { Chance } from "../support/chance.js";
import { join, LOSSLESS, range, takeSeqs } from "../support/simulation.js";
import { BlobTypeSupport } from "../support/types.js";

const { seconds, milliseconds } = dds;
const KEEP_ALL = { history: LOSSLESS.history };
const DURABLE = { ...LOSSLESS, durability: { kind: dds.TRANSIENT_LOCAL_DURABILITY_QOS } };

async function start({
  conditions,
  transport = "zmq",
  writerQos = LOSSLESS,
  readerQos = LOSSLESS,
  readerType,
  before,
} = {}) {
  const network = new SimulatedNetwork({ latency: milliseconds(1), ...conditions });
  const qos = { network: { transport } };
  const a = await join(network, { type: BlobTypeSupport, qos });
  const b = await join(network, { type: readerType ?? BlobTypeSupport, qos });
  const writer = a.writer(writerQos);
  const write = (seq, size = 1000) => writer.write({ id: seq % 100, seq, bytes: new Uint8Array(size) });
  await before?.(write);
  const traffic = { bytes: 0 };
  network.observe(({ bytes }) => (traffic.bytes += bytes.length));
  const filtered = b.participant.create_contentfilteredtopic("Some", b.topic, "id < %0", ["1"]);
  const reader = b.participant.create_subscriber().create_datareader(filtered, readerQos);
  await writer.wait_for_matched(1, seconds(30));
  const outcome = async () => {
    await writer.wait_for_acknowledgments(seconds(60));
    await network.run_for(milliseconds(500));
    return { seqs: takeSeqs(reader).sort((x, y) => x - y), lost: reader.get_sample_lost_status().total_count };
  };
  return { network, b, writer, reader, filtered, write, traffic, outcome };
}

const everyHundredth = (count) => ({ seqs: range(count / 100).map((index) => 100 * index), lost: 0 });

describe("a filter that passes 1% takes under 5% of the payloads' bytes, and counts no loss", () => {
  test.each([
    ["over ZeroMQ", {}],
    ["over UDP with losses", { transport: "udp", conditions: { seed: 1, loss: 0.1, jitter: milliseconds(2) } }],
    ["best-effort", { readerQos: KEEP_ALL }],
    ["from a KEEP_LAST writer", { writerQos: { history: { depth: 50 } } }],
  ])("%s", async (_, options) => {
    const { write, traffic, outcome } = await start(options);
    for (const seq of range(3000)) await write(seq);
    expect(await outcome()).toEqual(everyHundredth(3000));
    expect(traffic.bytes).toBeLessThan(0.05 * 3000 * 1000);
  });

  test("at one sample a millisecond", async () => {
    const { network, write, traffic, outcome } = await start();
    for (const seq of range(1000)) await write(seq).then(() => network.run_for(milliseconds(1)));
    expect(await outcome()).toEqual(everyHundredth(1000));
    expect(traffic.bytes).toBeLessThan(0.05 * 1000 * 1000);
  });

  test("of the history", async () => {
    const before = (write) => Promise.all(range(3000).map((seq) => write(seq)));
    const { traffic, outcome } = await start({ writerQos: DURABLE, readerQos: DURABLE, before });
    expect(await outcome()).toEqual(everyHundredth(3000));
    expect(traffic.bytes).toBeLessThan(0.05 * 3000 * 1000);
  });
});

test("another reader in the same participant still gets every sample", async () => {
  const { b, writer, write, outcome } = await start();
  const other = b.reader(LOSSLESS);
  await writer.wait_for_matched(2, seconds(5));
  for (const seq of range(300)) await write(seq, 8);
  expect(await outcome()).toEqual(everyHundredth(300));
  expect(takeSeqs(other)).toHaveLength(300);
});

test("new parameters apply to what is written before the writer has heard of them, and to nothing that had arrived", async () => {
  const { network, filtered, write, outcome } = await start({ conditions: { latency: milliseconds(50) } });
  for (const seq of range(10)) await write(seq);
  await network.run_for(seconds(1));
  filtered.set_expression_parameters(["15"]);
  for (const seq of range(10, 10)) await write(seq);
  expect(await outcome()).toEqual({ seqs: [0, ...range(5, 10)], lost: 0 });
});

test.each([
  ["reliable", LOSSLESS, ["3"], [0, 1, 2]],
  ["best-effort", KEEP_ALL, ["3"], [0]],
])(
  "a %s reader of a KEEP_LAST writer counts no loss as it sets its parameters",
  async (_, readerQos, parameters, seqs) => {
    const conditions = { latency: milliseconds(50) };
    const { filtered, write, outcome } = await start({ conditions, writerQos: {}, readerQos });
    filtered.set_expression_parameters(parameters);
    for (const seq of range(200)) await write(seq, 8);
    const { seqs: taken, lost } = await outcome();
    expect([taken, lost]).toEqual([[...seqs, ...seqs.map((seq) => seq + 100)], 0]);
  },
);

test.each(range(10))("parameters that keep changing lose no sample that all of them pass (seed %i)", async (seed) => {
  const chance = new Chance(seed);
  const conditions = { seed, loss: chance.pick([0, 0.2]), latency: milliseconds(5), jitter: milliseconds(5) };
  const { network, filtered, reader, write, outcome } = await start({
    conditions,
    transport: chance.pick(["zmq", "udp"]),
  });
  filtered.set_expression_parameters(["10"]);
  for (const seq of range(400)) {
    await write(seq, chance.pick([0, 8, 3000]));
    if (chance.happens(0.3)) await network.run_for(milliseconds(chance.pick([1, 8])));
    if (chance.happens(0.2)) filtered.set_expression_parameters([String(10 + chance.below(40))]);
  }
  expect(reader.get_statistics().samples).toBeGreaterThan(0);
  const { seqs, lost } = await outcome();
  expect([seqs.filter((seq) => seq % 100 < 10), lost]).toEqual([range(400).filter((seq) => seq % 100 < 10), 0]);
  expect(seqs.filter((seq) => seq % 100 >= 50)).toEqual([]);
});

test("rejected samples keep a manual writer alive", async () => {
  const liveliness = { kind: dds.MANUAL_BY_TOPIC_LIVELINESS_QOS, lease_duration: milliseconds(200) };
  const { network, reader, write } = await start({ writerQos: { ...LOSSLESS, liveliness } });
  await write(1);
  await network.run_for(milliseconds(50));
  let lapses = 0;
  reader.on("liveliness_changed", (_, { not_alive_count }) => (lapses += not_alive_count));
  for (const seq of range(20, 1)) await write(seq).then(() => network.run_for(milliseconds(100)));
  expect(lapses).toBe(0);
});

test("a reader with another version of the type filters by its own members", async () => {
  const text = "struct Blob { @key uint32 seq; uint32 id; sequence<octet> bytes; };";
  const readerQos = { ...LOSSLESS, type_consistency: { ignore_member_names: true } };
  const { BlobTypeSupport: readerType } = await loadTypes({ text });
  const { reader, write, writer } = await start({ readerType, readerQos });
  for (const seq of [0, 100]) await write(seq);
  await writer.write({ id: 5, seq: 0, bytes: [] });
  await writer.wait_for_acknowledgments(seconds(5));
  expect(takeSeqs(reader)).toEqual([0, 5]);
});
