// What reaches a reader is shown, or counted in SAMPLE_LOST.
import * as dds from "dcps";
import { milliseconds, seconds } from "dcps";
import { loadTypes } from "dcps/codegen";
import { SimulatedNetwork } from "dcps/testing";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { join, LOSSLESS, matchedPair, range, takeData, takeSeqs } from "../support/simulation.js";
import { Id, submessagesOf } from "../support/submessages.js";
import { BlobTypeSupport } from "../support/types.js";

const lostBy = (reader) => reader.get_sample_lost_status().total_count;
const noteOf = async (text) =>
  (await loadTypes({ text: `struct Note { @key string id; ${text} text; };` })).NoteTypeSupport;
const [WIDE, NARROW] = [await noteOf("string"), await noteOf("string<4>")];

beforeEach(() => void vi.spyOn(process, "emitWarning").mockImplementation(() => {}));
afterEach(() => void process.emitWarning.mockRestore());

describe("an unreadable sample", () => {
  async function exchange(describeTopic, group) {
    const network = new SimulatedNetwork();
    const [a, b] = [await join(network, { type: WIDE }), await join(network, { type: NARROW })];
    const publisher = a.participant.create_publisher(group);
    const writer = publisher.create_datawriter(a.topic, LOSSLESS);
    const reader = b.participant.create_subscriber(group).create_datareader(describeTopic(b), LOSSLESS);
    await writer.wait_for_matched(1, seconds(5));
    if (group) publisher.begin_coherent_changes();
    for (const text of ["one", "too long", "two"]) await writer.write({ id: "a", text });
    if (group) publisher.end_coherent_changes();
    await writer.write({ id: "a", text: "last" });
    await writer.wait_for_acknowledgments(seconds(5));
    return [takeData(reader).map(({ text }) => text), lostBy(reader), reader.get_statistics().drops];
  }

  test.each([
    ["Topic", ({ topic }) => topic],
    [
      "ContentFilteredTopic",
      ({ participant, topic }) => participant.create_contentfilteredtopic("Some", topic, "id = 'a'"),
    ],
    ["MultiTopic", ({ participant }) => participant.create_multitopic("Rows", "Note", "SELECT * FROM Messages")],
  ])("of a %s is lost", async (_, describeTopic) => {
    expect(await exchange(describeTopic)).toEqual([["one", "two", "last"], 1, 1]);
  });

  test("takes its coherent set with it", async () => {
    const group = { presentation: { access_scope: dds.TOPIC_PRESENTATION_QOS, coherent_access: true } };
    expect(await exchange(({ topic }) => topic, group)).toEqual([["last"], 3, 3]);
  });
});

test("a coherent set that takes most of max_cache_bytes is shown whole", async () => {
  const group = { presentation: { access_scope: dds.TOPIC_PRESENTATION_QOS, coherent_access: true } };
  const network = new SimulatedNetwork();
  const { participant, topic } = await join(network, { qos: { network: { limits: { max_cache_bytes: 100_000 } } } });
  const source = await join(network);
  const publisher = source.participant.create_publisher(group);
  const writer = publisher.create_datawriter(source.topic, LOSSLESS);
  const reader = participant.create_subscriber(group).create_datareader(topic, LOSSLESS);
  await writer.wait_for_matched(1, seconds(5));
  publisher.begin_coherent_changes();
  for (const seq of range(120)) await writer.write({ id: seq, seq });
  publisher.end_coherent_changes();
  await writer.wait_for_acknowledgments(seconds(5));
  expect([takeSeqs(reader), lostBy(reader)]).toEqual([range(120), 0]);
});

describe("BY_SOURCE_TIMESTAMP", () => {
  const qos = { ...LOSSLESS, destination_order: { kind: dds.BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS } };
  const hourAgo = ({ participant }) => ({ sec: participant.get_current_time().sec - 3600, nanosec: 0 });

  async function afterFirstSample() {
    const pair = await matchedPair({ writer: qos, reader: qos });
    await pair.writer.write({ id: 0, seq: 1 });
    await pair.network.run_for(seconds(1));
    async function writeFromNewHost(timestampOf) {
      const node = await join(pair.network);
      const writer = node.writer(qos);
      await writer.wait_for_matched(1, seconds(5));
      await writer.write_w_timestamp({ id: 0, seq: 2 }, dds.HANDLE_NIL, timestampOf(node));
      await writer.wait_for_acknowledgments(seconds(5));
    }
    return { ...pair, writeFromNewHost };
  }

  test("keeps the samples of a new writer after the clock was set back", async () => {
    const { network, reader, writeFromNewHost } = await afterFirstSample();
    network.step_wall_clock(-3600);
    await writeFromNewHost(({ participant }) => participant.get_current_time());
    expect([takeSeqs(reader), lostBy(reader)]).toEqual([[1, 2], 0]);
  });

  test("keeps those of a restarted writer whose clock is behind", async () => {
    const { a, reader, writeFromNewHost } = await afterFirstSample();
    await a.participant.close();
    await writeFromNewHost(hourAgo);
    expect([takeSeqs(reader), lostBy(reader)]).toEqual([[1, 2], 0]);
  });

  test("counts one that is older than a present writer's", async () => {
    const { reader, writeFromNewHost } = await afterFirstSample();
    await writeFromNewHost(hourAgo);
    expect([takeSeqs(reader), lostBy(reader)]).toEqual([[1], 1]);
  });
});

describe("LIFESPAN", () => {
  const writer = { ...LOSSLESS, lifespan: { duration: seconds(2) } };
  const slowPair = () => matchedPair({ network: { latency: milliseconds(100) }, writer, reader: LOSSLESS });

  test.each([3600, 5, -5, -3600])("is as long as ever when the clock steps by %i s during delivery", async (step) => {
    const { network, writer, reader } = await slowPair();
    await writer.write({ id: 0, seq: 1 });
    await network.run_for(milliseconds(50));
    network.step_wall_clock(step);
    await writer.write({ id: 0, seq: 2 });
    await network.run_for(milliseconds(1900));
    expect(reader.read().map(({ data }) => data.seq)).toEqual([1, 2]);
    await network.run_for(milliseconds(300));
    expect([takeSeqs(reader), lostBy(reader)]).toEqual([[], 0]);
  });

  test("counts a sample that arrives expired", async () => {
    const { network, writer, reader } = await slowPair();
    writer.set_qos({ lifespan: { duration: milliseconds(50) } });
    await writer.write({ id: 0, seq: 1 });
    await network.run_for(seconds(1));
    expect([takeSeqs(reader), lostBy(reader)]).toEqual([[], 1]);
  });
});

// A writer that ends in good order also unregisters its instance, and that change counts too.
describe.each([
  ["is deleted", 8, ({ writer }) => writer.get_publisher().delete_datawriter(writer)],
  ["is closed", 8, ({ a }) => a.participant.close({ max_wait: seconds(1) })],
  ["crashes", 7, ({ network, a }) => network.crash(a.participant)],
])("when a writer %s, a full reader", (_, lost, leave) => {
  test.each(["new samples", "history"])("counts the %s that it had no room for", async (kind) => {
    const durable = { ...LOSSLESS, durability: { kind: dds.TRANSIENT_LOCAL_DURABILITY_QOS } };
    const network = new SimulatedNetwork();
    const [a, b] = [await join(network), await join(network)];
    const writer = a.writer(durable);
    const write = () => Promise.all(range(10).map((seq) => writer.write({ id: 0, seq })));
    if (kind === "history") await write();
    const reader = b.reader({ ...durable, resource_limits: { max_samples: 3, max_samples_per_instance: 3 } });
    await writer.wait_for_matched(1, seconds(5));
    if (kind !== "history") await write();
    await network.run_for(seconds(1));
    await leave({ network, a, writer });
    await network.run_until(() => reader.get_matched_publications().length === 0, seconds(600));
    expect(takeSeqs(reader)).toEqual([0, 1, 2]);
    expect(lostBy(reader)).toBe(lost);
  });
});

test("a sample over the reader's size limit is acknowledged, and reported at the reader", async () => {
  const network = new SimulatedNetwork();
  const a = await join(network, { type: BlobTypeSupport });
  const b = await join(network, { type: BlobTypeSupport, qos: { network: { limits: { max_sample_bytes: 100_000 } } } });
  const [writer, reader] = [a.writer(LOSSLESS), b.reader(LOSSLESS)];
  await writer.wait_for_matched(1, seconds(5));
  for (const [seq, size] of [300_000, 10].entries()) await writer.write({ id: 1, seq, bytes: new Uint8Array(size) });
  await writer.wait_for_acknowledgments(seconds(5));
  expect(reader.take().map(({ data }) => data.seq)).toEqual([1]);
  expect([reader.get_sample_lost_status().total_count, reader.discardedCount]).toEqual([1, 1]);
});

test.each([
  ["is not lost to a HEARTBEAT that overtakes it", true],
  ["that never comes is counted as lost", false],
])("a last best-effort sample %s", async (_, arrives) => {
  const { network, b, writer, reader } = await matchedPair({
    network: { latency: milliseconds(5) },
    writer: { reliability: { kind: dds.BEST_EFFORT_RELIABILITY_QOS } },
  });
  const sent = [];
  network.observe(({ bytes }) => sent.push({ bytes, ids: submessagesOf(bytes).map(([id]) => id) }));
  network.drop_next();
  await writer.write({ id: 1, seq: 7 });
  await network.run_until(() => sent.some(({ ids }) => ids.includes(Id.ACKNACK)));
  expect(sent[0].ids).toContain(Id.DATA);
  if (arrives) network.inject(b.participant, sent[0].bytes);
  await network.run_for(seconds(2));
  expect([takeSeqs(reader), reader.get_sample_lost_status().total_count]).toEqual(arrives ? [[7], 0] : [[], 1]);
});
