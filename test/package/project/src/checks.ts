// A user's service, which touches every entry point and everything that the library loads on first use.
import assert from "node:assert/strict";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { mkdtempSync } from "node:fs";
import { isMainThread } from "node:worker_threads";
import * as dcps from "dcps";
import { closeSDDS, initSDDS, sendSDDSTopicData, setSDDSTopicDataRecver } from "dcps/bus";
import { loadTypes } from "dcps/codegen";
import { createConsumer, createProducer } from "dcps/delivery";
import { DurabilityService } from "dcps/durability";
import { createNode, rosTopicName } from "dcps/ros";
import { createReplier, createRequester } from "dcps/rpc";
import { type MatchMessage, traceSample } from "dcps/telemetry";
import { SimulatedNetwork } from "dcps/testing";
import { Plant } from "./generated/plant.js";
import { Units } from "./generated/units.js";

type Checks = Record<string, () => Promise<void>>;
type Join = () => Promise<dcps.DomainParticipant>;

const WAIT = dcps.seconds(30);
const RELIABLE = { reliability: { kind: dcps.RELIABLE_RELIABILITY_QOS } } as const;
const PERSISTENT = { ...RELIABLE, durability: { kind: dcps.PERSISTENT_DURABILITY_QOS } } as const;

const reading = (amount: number): Plant.Reading => ({
  sensor: "boiler",
  value: { amount, scale: Units.Scale.KELVIN },
  raw: Uint8Array.of(1, 2),
  history: Float32Array.of(0.5),
  tags: new Map([["floor", 3]]),
});
const topicOf = (participant: dcps.DomainParticipant) => participant.create_topic("Readings", Plant.ReadingTypeSupport);

async function exchangeFiltered(join: Join): Promise<void> {
  const [sensor, monitor] = [await join(), await join()];
  const writer = sensor.create_publisher().create_datawriter(topicOf(sensor), RELIABLE);
  const hot = monitor.create_contentfilteredtopic("Hot", topicOf(monitor), "value.amount > %0", ["80"]);
  const reader = monitor.create_subscriber().create_datareader(hot, RELIABLE);
  await writer.wait_for_matched(1, WAIT);
  // Under Jest, this copy and its Map belong to another realm.
  await writer.write(structuredClone(reading(81.5)));
  await writer.write(reading(20));
  await writer.wait_for_acknowledgments(WAIT);
  assert.deepEqual(reader.take_next_sample()?.data, reading(81.5));
  assert.deepEqual(writer.get_offered_incompatible_qos_status().policies, []);
  assert.equal((await monitor.find_type("Readings", WAIT)).get_type_name(), "Plant::Reading");
  await assert.rejects(writer.wait_for_matched(2, dcps.milliseconds(20)), dcps.DdsError);
  assert.throws(() => monitor.delete_topic(hot.get_related_topic()), /ContentFilteredTopic "Hot"/);
  await Promise.all([sensor.close(), monitor.close()]);
}

async function borrowFromSharedMemory(): Promise<void> {
  const join = real({ transport: "shm" });
  const [sensor, monitor] = [await join(), await join()];
  const writer = sensor.create_publisher().create_datawriter(topicOf(sensor), RELIABLE);
  const reader = monitor.create_subscriber().create_datareader(topicOf(monitor), RELIABLE);
  await writer.wait_for_matched(1, WAIT);
  const large = { ...reading(5), raw: new Uint8Array(1_000_000).fill(7) };
  await writer.write(large);
  await writer.wait_for_acknowledgments(WAIT);
  const peers = monitor.get_discovered_participants().map((peer) => monitor.get_discovered_participant_details(peer));
  const peer = peers.find(({ guid_prefix }) => sensor.get_guid().startsWith(guid_prefix));
  assert.equal(peer?.link, isMainThread ? "shm" : "zmq");
  const samples = reader.take_loan();
  assert.deepEqual(samples[0]?.data, large);
  reader.return_loan(samples);
  await Promise.all([sensor.close(), monitor.close()]);
}

async function deliver(join: Join, options: { directory?: string }): Promise<void> {
  const participant = await join();
  const topic = topicOf(participant);
  const producer = await createProducer(topic, { ...options, groups: ["log"] });
  const handled: Plant.Reading[] = [];
  await createConsumer(topic, { group: "log", mode: "shared" }, (sample, { attempt }) => {
    if (attempt === 1) throw new Error("Try again.");
    handled.push(sample);
  });
  await producer.send(reading(1));
  await producer.flush(WAIT);
  assert.deepEqual(handled, [reading(1)]);
  await participant.close();
}

export async function persist(join: Join): Promise<void> {
  const directory = mkdtempSync("store-");
  const [host, sensor] = [await join(), await join()];
  const service = await DurabilityService.start(host, { directory });
  await sensor.create_publisher().create_datawriter(topicOf(sensor), PERSISTENT).write(reading(2));
  assert.deepEqual(await sensor.close({ max_wait: WAIT }), { undelivered: 0 });
  await service.close();
  await DurabilityService.start(host, { directory });
  const late = await join();
  const reader = late.create_subscriber().create_datareader(topicOf(late), PERSISTENT);
  await reader.wait_for_historical_data(WAIT);
  assert.deepEqual(reader.take_next_sample()?.data, reading(2));
  await Promise.all([late.close(), host.close()]);
}

function simulated(): Join {
  const { factory } = new SimulatedNetwork({ loss: 0.1 });
  return () => factory.create_participant(0);
}

export function real(network: Partial<dcps.DomainParticipantQos["network"]> = {}): Join {
  // Test files may run at the same time.
  const domain = process.pid % 100;
  return () => dcps.TheParticipantFactory.create_participant(domain, { network });
}

/** These need no native addon. */
export const PORTABLE_CHECKS: Checks = {
  async profiles() {
    for (const file of ["qos.xml", "qos.json"]) {
      assert.equal((await dcps.QosProvider.load(file)).get_datawriter_qos("Plant::Kept").history.depth, 7);
    }
  },
  async types() {
    const loaded = await loadTypes<{ Plant: typeof Plant }>("idl/plant.idl");
    const type = loaded.Plant.ReadingTypeSupport;
    assert.deepEqual(Plant.ReadingTypeSupport.deserialize(type.serialize(reading(3))), reading(3));
    assert.deepEqual(type.from_json(type.to_json(reading(3))), reading(3));
    assert.equal(rosTopicName("/chatter"), "rt/chatter");
  },
  "simulated samples": () => exchangeFiltered(simulated()),
  "simulated delivery": () => deliver(simulated(), {}),
  async "simulated requests"() {
    const participant = await simulated()();
    const service = { name: "Double", request: Plant.ReadingTypeSupport, reply: Plant.ReadingTypeSupport };
    await createReplier(participant, service, ({ value }) => reading(2 * value.amount));
    const reply = await (await createRequester(participant, service)).request(reading(2));
    assert.equal(reply.value.amount, 4);
    await participant.close();
  },
  async "simulated ROS service"() {
    const node = await createNode("checker", { factory: new SimulatedNetwork().factory });
    await node.createService("std_srvs/srv/SetBool", "arm", ({ data }) => ({ success: data }));
    const { success } = await (await node.createClient("std_srvs/srv/SetBool", "arm")).call({ data: true });
    assert.equal(success, true);
    await node.close();
  },
  async "telemetry without OpenTelemetry"() {
    const events: string[] = [];
    const onMatch = (message: unknown) => events.push((message as MatchMessage).event);
    subscribe("dcps:match", onMatch);
    const participant = await simulated()();
    const reader = participant.create_subscriber().create_datareader(topicOf(participant));
    await participant.create_publisher().create_datawriter(topicOf(participant)).write(reading(4));
    for await (const sample of reader) {
      assert.equal(
        traceSample(sample, () => sample.data?.value.amount),
        4,
      );
      break;
    }
    await participant.close();
    unsubscribe("dcps:match", onMatch);
    assert.deepEqual(events, ["matched", "unmatched"]);
  },
  async "simulated clock"() {
    const network = new SimulatedNetwork();
    const signal = network.clock.timeout(60_000);
    await network.clock.sleep(59_000);
    assert.equal(signal.aborted, false);
    await network.run_for(dcps.seconds(1));
    assert.equal(signal.aborted, true);
  },
};

export const CHECKS: Checks = {
  ...PORTABLE_CHECKS,
  "samples over ZeroMQ": () => exchangeFiltered(real()),
  "samples over UDP": () => exchangeFiltered(real({ transport: "udp" })),
  "loans over shared memory": borrowFromSharedMemory,
  "stored delivery": () => deliver(real(), { directory: mkdtempSync("store-") }),
  durability: () => persist(real()),
  async bus() {
    const topics = { topic: { name: "tracks" } };
    await initSDDS({
      node: { name: "radar" },
      domain: { id: 100 + (process.pid % 100), publisher: topics, subscriber: topics },
    });
    const received = new Promise<Uint8Array>((resolve) =>
      setSDDSTopicDataRecver((_topic, _source, data) => resolve(data)),
    );
    await sendSDDSTopicData("tracks", "north");
    assert.equal(Buffer.from(await received).toString(), "north");
    assert.deepEqual(await closeSDDS(), { undelivered: 0 });
  },
};
