import { milliseconds, PUBLICATION_MATCHED_STATUS, seconds } from "dcps";
import { createConsumer, createProducer } from "dcps/delivery";
import { createRequester } from "dcps/rpc";
import { instrument } from "dcps/telemetry";
import { SimulatedNetwork } from "dcps/testing";
import { afterEach, expect, test } from "vitest";
import { join, LOSSLESS, matchedPair, RELIABLE, range } from "../support/simulation.js";
import { MessageTypeSupport } from "../support/types.js";
import { instrumentAll } from "./instrument-all.js";
import { registerSdk, unregisterSdk } from "./sdk.js";

afterEach(unregisterSdk);

const writeSome = (writer, count) => Promise.all(range(count).map((seq) => writer.write({ id: 1, seq })));

test("every counter of endpoints that already exist is reported, and no status is reset", async () => {
  const sdk = registerSdk();
  const deadline = { period: seconds(1) };
  const { network, a, b, writer, reader } = await matchedPair({
    network: { seed: 1, loss: 0.3 },
    qos: { network: { transport: "udp" } },
    writer: { ...LOSSLESS, deadline },
    reader: { ...RELIABLE, deadline, history: { depth: 5 } },
  });
  instrumentAll(a.participant, b.participant);
  for (const seq of range(20)) {
    await writer.write({ id: 1, seq });
    await network.run_for(milliseconds(5));
  }
  await network.run_for(seconds(3));
  const values = await sdk.valuesOf("Messages");
  const [written, read] = [writer.get_statistics(), reader.get_statistics()];
  expect(writer.get_status_changes() & PUBLICATION_MATCHED_STATUS).not.toBe(0);
  const missed = [writer.get_offered_deadline_missed_status(), reader.get_requested_deadline_missed_status()];
  expect(values).toEqual({
    "dcps.writer.samples": 20,
    "dcps.writer.bytes": 20 * 12,
    "dcps.writer.backlog": 0,
    "dcps.writer.repairs": written.repairs,
    "dcps.writer.losses": 0,
    "dcps.writer.matches": 1,
    "dcps.writer.mismatches": 0,
    "dcps.writer.missed_deadlines": missed[0].total_count_change,
    "dcps.reader.samples": 20,
    "dcps.reader.bytes": 20 * 12,
    "dcps.reader.backlog": 5,
    "dcps.reader.repairs": read.repairs,
    "dcps.reader.losses": 15,
    "dcps.reader.matches": 1,
    "dcps.reader.mismatches": 0,
    "dcps.reader.missed_deadlines": missed[1].total_count_change,
  });
  expect([written.repairs, read.repairs, ...missed.map(({ total_count }) => total_count)]).not.toContain(0);
});

test("totals add up over endpoints and participants, and outlast them", async () => {
  const sdk = registerSdk();
  const network = new SimulatedNetwork();
  const [a, b] = [await join(network), await join(network)];
  instrumentAll(a.participant, b.participant);
  a.reader();
  const [first, second] = [a.writer(), b.writer()];
  await network.run_for(seconds(1));
  await writeSome(first, 3);
  await writeSome(second, 4);
  expect(await sdk.valuesOf("Messages")).toMatchObject({ "dcps.writer.samples": 7, "dcps.writer.matches": 2 });
  await writeSome(first, 1);
  first.get_publisher().delete_datawriter(first);
  await writeSome(a.writer(), 2);
  await Promise.all([a.participant.close(), b.participant.close()]);
  expect(await sdk.valuesOf("Messages")).toMatchObject({
    "dcps.writer.samples": 10,
    "dcps.writer.matches": 0,
    "dcps.reader.backlog": 0,
  });
  expect(() => instrument(a.participant)).toThrow(/has been deleted/);
});

test("a writer's losses count what it gives up when leases end, and when it closes", async () => {
  const sdk = registerSdk();
  const { network, a, b, writer } = await matchedPair({ writer: LOSSLESS, reader: LOSSLESS });
  instrumentAll(a.participant);
  const losses = async () => (await sdk.valuesOf("Messages"))["dcps.writer.losses"];
  b.reader(LOSSLESS);
  await writer.wait_for_matched(2, seconds(5));
  network.crash(b.participant);
  await writeSome(writer, 7);
  await network.run_for(seconds(15));
  expect([await losses(), writer.get_statistics().drops]).toEqual([7, 7]);

  const c = await join(network);
  c.reader(LOSSLESS);
  await writer.wait_for_matched(1, seconds(5));
  network.crash(c.participant);
  await writeSome(writer, 3);
  expect([await a.participant.close(), await losses()]).toEqual([{ undelivered: 10 }, 10]);
});

test("two calls count once, until both are stopped, and a later call goes on from there", async () => {
  const sdk = registerSdk();
  const node = await join(new SimulatedNetwork());
  const writer = node.writer();
  const samples = async () => (await sdk.valuesOf("Messages"))["dcps.writer.samples"];
  const [stopFirst, stopSecond] = [instrument(node.participant), instrument(node.participant)];
  stopFirst();
  stopFirst();
  await writeSome(writer, 2);
  expect(await samples()).toBe(2);
  stopSecond();
  await writeSome(writer, 3);
  expect((await samples()) ?? 2).toBe(2);
  instrumentAll(node.participant);
  expect(await samples()).toBe(5);
});

test("an SDK that is registered later gets the metrics and the spans", async () => {
  const node = await join(new SimulatedNetwork());
  instrumentAll(node.participant);
  await writeSome(node.writer(), 2);
  const sdk = registerSdk();
  await writeSome(node.writer(), 1);
  expect(await sdk.valuesOf("Messages")).toMatchObject({ "dcps.writer.samples": 3 });
  expect(sdk.spans().map(({ name }) => name)).toEqual(["send Messages"]);
});

test("the endpoints of layers have the application's names, and built-in readers are left out", async () => {
  const sdk = registerSdk();
  const node = await join(new SimulatedNetwork());
  instrumentAll(node.participant);
  node.participant.get_builtin_subscriber().lookup_datareader("DCPSParticipant");
  await createRequester(node.participant, { name: "Echo", request: MessageTypeSupport, reply: MessageTypeSupport });
  await createConsumer(node.topic, { group: "billing" }, () => {});
  const producer = await createProducer(node.topic);
  await Promise.all(range(3).map((seq) => producer.send({ id: 1, seq })));
  await node.participant.close();
  const points = (await sdk.collect()).flatMap(({ dataPoints }) => dataPoints);
  expect(new Set(points.map(({ attributes }) => attributes["messaging.destination.name"]))).toEqual(
    new Set(["Echo", "Messages"]),
  );
  expect(await sdk.valuesOf("Messages")).toMatchObject({
    "messaging.client.sent.messages": 3,
    "messaging.client.consumed.messages": 3,
  });
});

test("what is not a participant is refused", () => {
  expect(() => instrument({})).toThrow(/create_participant/);
});
