// What is in flight, and the size of messages, follow the rate of the link.
import * as dds from "dcps";
import { describe, expect, test } from "vitest";
import { collector, LOSSLESS, matchedPair, range, takeSeqs } from "../support/simulation.js";
import { BlobTypeSupport as type } from "../support/types.js";

const { milliseconds, seconds } = dds;
const blob = (seq, size) => ({ id: 0, seq, bytes: new Uint8Array(size).fill(seq) });
const lossless = { writer: LOSSLESS, reader: LOSSLESS, type };

/** The lengths of the messages that `node` sends from now on. */
function record(network, node) {
  const lengths = [];
  network.observe(({ from, bytes }) => from === network.id_of(node.participant) && lengths.push(bytes.length));
  return lengths;
}

/** Writes on a second topic twice a second until `isDone`, and gives the longest delay of a sample. */
async function secondTopic({ network, a, b }) {
  const [near, far] = [a, b].map(({ participant }) => participant.create_topic("Other", type));
  const writer = a.participant.create_publisher().create_datawriter(near, LOSSLESS);
  const reader = b.participant.create_subscriber().create_datareader(far, LOSSLESS);
  await writer.wait_for_matched(1, seconds(10));
  await network.run_for(seconds(3));
  return async (isDone) => {
    let longest = 0;
    for (let seq = 0; seq < 200 && !isDone(); seq++) {
      const start = network.now;
      await writer.write(blob(seq, 0));
      await network.run_until(() => reader.take().length > 0, seconds(60));
      longest = Math.max(longest, network.now - start);
      await network.run_for(milliseconds(500));
    }
    return longest;
  };
}

describe.each(["zmq", "udp"])("over %s at 100 kbit/s", (transport) => {
  const slow = { ...lossless, network: { bandwidth: 12_500 }, qos: { network: { transport } } };

  test.each([
    ["one large sample", 1, 1, 200_000],
    ["a stream of small samples", 1, 1300, 100],
    ["the samples of 20 writers", 20, 40, 5000],
  ])("%s: the link is filled, and no lease or other topic waits long", async (_, writerCount, count, size) => {
    const qos = { ...LOSSLESS, liveliness: { lease_duration: seconds(2) } };
    const listener = collector();
    const pair = await matchedPair({ ...slow, writer: qos, reader: qos, listener });
    const { network, a, reader } = pair;
    const writers = [pair.writer, ...range(writerCount - 1).map(() => a.writer(qos))];
    await reader.wait_for_matched(writerCount, seconds(30));
    const longestDelayUntil = await secondTopic(pair);
    const lapses = [];
    reader.on("liveliness_changed", (_, { not_alive_count }) => not_alive_count > 0 && lapses.push(network.now));
    const start = network.now;
    for (const seq of range(count)) await writers[seq % writerCount].write(blob(seq, size));
    expect(await longestDelayUntil(() => listener.samples.length === count)).toBeLessThan(1500);
    // The bytes alone take 16 s.
    expect(network.now - start).toBeLessThan(21_000);
    expect(listener.samples.filter(({ seq, bytes }) => !Buffer.alloc(size, seq).equals(bytes))).toEqual([]);
    expect([lapses, writers.filter((writer) => writer.get_statistics().repairs > 0)]).toEqual([[], []]);
  });

  test("the fragments of a long sample keep its MANUAL_BY_TOPIC writer alive", async () => {
    const liveliness = { kind: dds.MANUAL_BY_TOPIC_LIVELINESS_QOS, lease_duration: seconds(3) };
    const qos = { ...LOSSLESS, liveliness };
    const { network, writer, reader } = await matchedPair({ ...slow, writer: qos, reader: qos });
    await writer.write(blob(0, 100_000));
    await network.run_for(seconds(6));
    expect([reader.get_liveliness_changed_status().alive_count, takeSeqs(reader)]).toEqual([1, []]);
  });

  test("a large best-effort sample arrives", async () => {
    const qos = { reliability: { kind: dds.BEST_EFFORT_RELIABILITY_QOS } };
    const { network, writer, reader } = await matchedPair({ ...slow, writer: qos, reader: qos });
    await writer.write(blob(1, 200_000));
    await network.run_for(seconds(21));
    expect(takeSeqs(reader)).toEqual([1]);
  });

  test("under loss, little but what was lost is sent again", async () => {
    const { network, a, writer, reader } = await matchedPair(slow);
    network.set_loss(0.1);
    const sent = record(network, a);
    await writer.write(blob(1, 200_000));
    await writer.wait_for_acknowledgments(seconds(60));
    expect(Buffer.alloc(200_000, 1).equals(reader.take()[0].data.bytes)).toBe(true);
    expect(writer.get_statistics().repairs).toBeGreaterThan(0);
    expect(sent.reduce((sum, length) => sum + length)).toBeLessThan(270_000);
  });
});

test("on a fast link, samples of 1 MB soon go whole, and after a pause it is measured again", async () => {
  const { network, a, writer } = await matchedPair(lossless);
  const sent = record(network, a);
  async function longestMessageOf(seq) {
    await writer.write(blob(seq, 1_000_000));
    await writer.wait_for_acknowledgments(seconds(1));
    return Math.max(...sent.splice(0));
  }
  expect(await longestMessageOf(0)).toBeLessThan(500_000);
  await longestMessageOf(1);
  expect(await longestMessageOf(2)).toBeGreaterThan(1_000_000);
  await network.run_for(seconds(5));
  expect(await longestMessageOf(3)).toBeLessThan(500_000);
});

test("a sample that went whole is repaired in fragments once the link seems slow", async () => {
  const { network, a, b, writer, reader } = await matchedPair(lossless);
  for (const seq of range(2)) await writer.write(blob(seq, 2_000_000));
  await writer.wait_for_acknowledgments(seconds(1));
  network.split(a.participant, b.participant);
  for (const seq of range(2000, 2)) await writer.write(blob(seq, seq % 1000 === 2 ? 500_000 : 100));
  await network.run_for(seconds(5));
  const sent = record(network, a);
  network.heal();
  await writer.wait_for_acknowledgments(seconds(5));
  expect(sent.find((length) => length > 1000)).toBeLessThan(5000);
  expect(takeSeqs(reader)).toEqual(range(2002));
});

test.each([
  ["zmq", 12_000_000, 300],
  ["udp", 2_000_000, 450],
])("%s carries %i bytes within %i ms over a round trip of 50 ms", async (transport, bytes, limit) => {
  const options = { network: { latency: milliseconds(25) }, qos: { network: { transport } } };
  const { network, writer } = await matchedPair({ ...lossless, ...options });
  const start = network.now;
  for (const seq of range(bytes / 1_000_000)) await writer.write(blob(seq, 1_000_000));
  await writer.wait_for_acknowledgments(seconds(5));
  expect(network.now - start).toBeLessThanOrEqual(limit + 1);
});

describe.each(["zmq", "udp"])("a writer over %s whose event loop is blocked for 900 ms at a time", (transport) => {
  /** Runs `node` for a millisecond between blocks, until `isDone`. Gives the number of blocks. */
  async function blockUntil(network, node, isDone) {
    let blocks = 0;
    for (; blocks < 100 && !isDone(); blocks++) {
      const resume = network.pause(node.participant);
      await network.run_for(milliseconds(900));
      resume();
      await network.run_for(milliseconds(1));
    }
    return blocks;
  }

  async function sendWhileBlocked(network, count, size) {
    const listener = collector();
    const pair = await matchedPair({ ...lossless, network, qos: { network: { transport } }, listener });
    for (const seq of range(count)) await pair.writer.write(blob(seq, size));
    const blocks = await blockUntil(pair.network, pair.a, () => listener.samples.length === count);
    return { ...pair, blocks };
  }

  test("does not take that for a queue on a local network", async () => {
    const { blocks } = await sendWhileBlocked({ latency: milliseconds(0.5) }, 40, 50_000);
    expect(blocks).toBeLessThan(25);
  });

  test("does not fill a slow link for longer than its lease", async () => {
    const { blocks, reader, writer } = await sendWhileBlocked({ bandwidth: 12_500 }, 10, 50_000);
    expect(blocks).toBeLessThan(60);
    expect(reader.get_subscription_matched_status().total_count).toBe(1);
    expect(writer.get_publication_matched_status().total_count).toBe(1);
  });
});
