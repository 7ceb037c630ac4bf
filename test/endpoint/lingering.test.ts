import * as dds from "dcps";
import { milliseconds, seconds } from "dcps";
import { SimulatedNetwork } from "dcps/testing";
import { describe, expect, test } from "vitest";
import { join, LOSSLESS, matchedPair, range, takeSeqs } from "../support/simulation.js";
import { BlobTypeSupport } from "../support/types.js";

const lossless = { writer: LOSSLESS, reader: LOSSLESS };
const remove = (writer) => writer.get_publisher().delete_datawriter(writer);

test.each(["deletion", "close"])("a blocked event loop does not use up the linger of a %s", async (ending) => {
  const { network, a, writer, reader } = await matchedPair(lossless);
  network.split(a.participant);
  await writer.write({ id: 1, seq: 7 });
  const closing = ending === "close" ? a.participant.close() : remove(writer);
  await network.run_for(milliseconds(10));
  const wake = network.pause(a.participant);
  await network.run_for(seconds(7));
  wake();
  network.heal();
  await network.run_for(seconds(1));
  expect(takeSeqs(reader)).toEqual([7]);
  expect(await (closing ?? a.participant.close())).toEqual({ undelivered: 0 });
});

test("what a deleted writer gave up is counted by a later close", async () => {
  const { network, a, writer } = await matchedPair(lossless);
  network.split(a.participant);
  for (const seq of range(4)) await writer.write({ id: 1, seq });
  remove(writer);
  await network.run_for(seconds(6));
  network.heal();
  await network.run_for(seconds(5));
  expect(await a.participant.close()).toEqual({ undelivered: 4 });
});

test("a deleted writer stays for as long as a slow reader makes progress", async () => {
  const reading = { ...LOSSLESS, resource_limits: { max_samples: 1, max_samples_per_instance: 1 } };
  const { network, a, writer, reader } = await matchedPair({ writer: LOSSLESS, reader: reading });
  for (const seq of range(6)) await writer.write({ id: 1, seq });
  remove(writer);
  const seqs = [];
  for (const _ of range(6)) {
    await network.run_for(seconds(3));
    seqs.push(...takeSeqs(reader));
  }
  expect(seqs).toEqual([0, 1, 2, 3, 4, 5]);
  expect(await a.participant.close()).toEqual({ undelivered: 0 });
});

test("max_wait covers the disposes that closing adds", async () => {
  const { network, a, writer, reader } = await matchedPair(lossless);
  await writer.write({ id: 1, seq: 0 });
  await writer.wait_for_acknowledgments(seconds(1));
  network.split(a.participant);
  const closing = a.participant.close({ max_wait: seconds(9) });
  await network.run_for(seconds(7));
  network.heal();
  expect(await closing).toEqual({ undelivered: 0 });
  expect(reader.take().at(-1).info.instance_state).toBe(dds.NOT_ALIVE_DISPOSED_INSTANCE_STATE);
});

test("a best-effort reader on a slow link gets every dispose", async () => {
  const { network, a, writer, reader } = await matchedPair({
    network: { bandwidth: 500_000 },
    qos: { network: { transport: "udp" } },
  });
  for (const id of range(5000)) await writer.write({ id, seq: 0 });
  await network.run_for(seconds(5));
  await a.participant.close();
  await network.run_for(seconds(1));
  const disposed = reader.take(undefined, undefined, undefined, dds.NOT_ALIVE_DISPOSED_INSTANCE_STATE);
  expect(disposed.filter(({ data }) => data).length).toBe(5000);
});

test("a silent best-effort reader holds a close for half a second", async () => {
  const { network, a, writer } = await matchedPair();
  network.split(a.participant);
  await writer.write({ id: 1, seq: 0 });
  const start = network.now;
  expect(await a.participant.close()).toEqual({ undelivered: 0 });
  expect(Math.round(network.now - start)).toBe(500);
});

test("a late joiner that has matched gets the history of a writer that closes at once", async () => {
  const durable = { ...LOSSLESS, durability: { kind: dds.TRANSIENT_LOCAL_DURABILITY_QOS } };
  const network = new SimulatedNetwork({ latency: milliseconds(5) });
  const [a, b] = [await join(network), await join(network)];
  const writer = a.writer(durable);
  for (const seq of range(3)) await writer.write({ id: 1, seq });
  await network.run_for(seconds(1));
  const reader = b.reader(durable);
  await network.run_until(() => writer.get_matched_subscriptions().length === 1);
  expect(await a.participant.close()).toEqual({ undelivered: 0 });
  expect(takeSeqs(reader)).toEqual([0, 1, 2]);
});

test("what a suspended publisher discards is counted", async () => {
  const { a, writer, reader } = await matchedPair(lossless);
  await writer.write({ id: 1, seq: 0 });
  writer.get_publisher().suspend_publications();
  for (const seq of [1, 2]) await writer.write({ id: 1, seq });
  expect(await a.participant.close()).toEqual({ undelivered: 2 });
  expect(takeSeqs(reader)).toEqual([0]);
});

test("a coherent set that is never ended is counted", async () => {
  const presentation = { access_scope: dds.TOPIC_PRESENTATION_QOS, coherent_access: true };
  const network = new SimulatedNetwork();
  const [a, b] = [await join(network), await join(network)];
  const publisher = a.participant.create_publisher({ presentation });
  const writer = publisher.create_datawriter(a.topic, LOSSLESS);
  const reader = b.participant.create_subscriber({ presentation }).create_datareader(b.topic, LOSSLESS);
  await writer.wait_for_matched(1, seconds(5));
  publisher.begin_coherent_changes();
  for (const seq of range(3)) await writer.write({ id: 1, seq });
  expect(await a.participant.close()).toEqual({ undelivered: 3 });
  expect(takeSeqs(reader)).toEqual([]);
});

test("close(seconds(30)) is refused, and leaves the participant open", async () => {
  const { a, writer, reader } = await matchedPair(lossless);
  await expect(a.participant.close(seconds(30))).rejects.toMatchObject({ code: dds.RETCODE_BAD_PARAMETER });
  await writer.write({ id: 1, seq: 1 });
  expect(await a.participant.close("SIGTERM")).toEqual({ undelivered: 0 });
  expect(takeSeqs(reader)).toEqual([1]);
});

test("the standard's way to end counts too", async () => {
  const { network, a, writer } = await matchedPair(lossless);
  network.split(a.participant);
  await writer.write({ id: 1, seq: 1 });
  a.participant.delete_contained_entities();
  expect(await network.factory.delete_participant(a.participant)).toEqual({ undelivered: 1 });
});

test("the end of an `await using` fails for undelivered samples, unless close has counted them", async () => {
  const { network, a, b, writer } = await matchedPair(lossless);
  network.split(a.participant);
  await writer.write({ id: 1, seq: 1 });
  await expect(a.participant[Symbol.asyncDispose]()).rejects.toThrow("closed with 1 sample undelivered");
  await a.participant[Symbol.asyncDispose]();
  await b.participant[Symbol.asyncDispose]();
});

describe.each([
  ["zmq", 0],
  ["udp", 0],
  ["udp", 0.1],
])("a sample that takes 20 s to cross a %s link with loss %d", (transport, loss) => {
  async function sendLargeSample() {
    const network = { bandwidth: 100_000, latency: milliseconds(5), loss };
    const pair = await matchedPair({ ...lossless, network, type: BlobTypeSupport, qos: { network: { transport } } });
    await pair.writer.write({ id: 1, seq: 7, bytes: new Uint8Array(2_000_000) });
    return pair;
  }

  test.each([
    ["the writer's deletion", remove],
    ["a change of partition", (writer) => writer.get_publisher().set_qos({ partition: { name: ["other"] } })],
  ])("arrives after %s", async (_, end) => {
    const { network, a, writer, reader } = await sendLargeSample();
    end(writer);
    await network.run_for(seconds(90));
    expect(takeSeqs(reader)).toEqual([7]);
    expect(await a.participant.close()).toEqual({ undelivered: 0 });
  });

  test("is given up 5 s after the link fails", async () => {
    const { network, a, writer } = await sendLargeSample();
    remove(writer);
    await network.run_for(seconds(8));
    network.split(a.participant);
    await network.run_for(milliseconds(5500));
    const start = network.now;
    expect(await a.participant.close()).toEqual({ undelivered: 1 });
    expect(network.now - start).toBeLessThan(500);
  });
});

test("under GROUP presentation, a reader that meets a deleted writer does not stall its subscriber", async () => {
  const network = new SimulatedNetwork();
  const presentation = { access_scope: dds.GROUP_PRESENTATION_QOS, coherent_access: true, ordered_access: true };
  const [a, b] = [await join(network), await join(network)];
  const publisher = a.participant.create_publisher({ presentation });
  const subscriber = b.participant.create_subscriber({ presentation });
  const writer = publisher.create_datawriter(a.topic, LOSSLESS);
  const reader = subscriber.create_datareader(b.topic, LOSSLESS);
  await writer.wait_for_matched(1, seconds(5));
  network.split(a.participant);
  publisher.begin_coherent_changes();
  await writer.write({ id: 1, seq: 1 });
  publisher.end_coherent_changes();
  await writer.write({ id: 2, seq: 2 });
  publisher.delete_datawriter(writer);
  subscriber.create_datareader(b.topic, LOSSLESS);
  await network.run_for(milliseconds(500));
  network.heal();
  expect(await a.participant.close()).toEqual({ undelivered: 0 });
  subscriber.begin_access();
  // The new reader has missed the set, so the subscriber shows none of it.
  expect([reader.get_sample_lost_status().total_count, reader.take(1)[0].data.seq]).toEqual([1, 2]);
});
