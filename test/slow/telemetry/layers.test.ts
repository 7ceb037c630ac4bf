import { seconds } from "dcps";
import { Bus } from "dcps/bus";
import { createConsumer, createProducer } from "dcps/delivery";
import { SimulatedNetwork } from "dcps/testing";
import { afterEach, expect, test } from "vitest";
import { STRING, startNodes } from "../../ros/nodes.js";
import { LOSSLESS, matchedPair } from "../../support/simulation.js";
import { BlobTypeSupport } from "../../support/types.js";
import { instrumentAll } from "../../telemetry/instrument-all.js";
import { inSpan, pathsTo, registerSdk, unregisterSdk } from "../../telemetry/sdk.js";

afterEach(unregisterSdk);

test("a bus's receiver runs in the sender's trace", async () => {
  const sdk = registerSdk();
  const network = new SimulatedNetwork();
  const open = (name, role) =>
    Bus.open(
      { node: { name }, domain: { id: 0, [role]: { topic: { name: "tracks" } } } },
      { factory: network.factory },
    );
  const [radar, display] = [await open("radar", "publisher"), await open("display", "subscriber")];
  instrumentAll(...radar.participants, ...display.participants);
  display.setReceiver(() => inSpan("work"));
  await radar.waitForSubscribers("tracks");
  await inSpan("root", () => radar.send("tracks", "x"));
  await network.run_for(seconds(2));
  expect(pathsTo(sdk.spans(), "work")).toEqual(["root > send tracks > process tracks > work"]);
  expect(sdk.spans()).toHaveLength(4);
});

test("a trace follows a ROS 2 message, a service's call and a goal", async () => {
  const sdk = registerSdk();
  const { network, nodes } = await startNodes(["client", "server"]);
  const [client, server] = nodes;
  instrumentAll(client.participant, server.participant);
  const [TRIGGER, FIBONACCI] = ["std_srvs/srv/Trigger", "example_interfaces/action/Fibonacci"];
  await server.createSubscription(STRING, "chatter", () => inSpan("hear"));
  await server.createService(TRIGGER, "reset", () => inSpan("serve", () => ({ success: true })));
  await server.createActionServer(FIBONACCI, "count", async (_, { publishFeedback, abort }) => {
    await publishFeedback();
    abort();
  });
  const chatter = await client.createPublisher(STRING, "chatter");
  const [reset, count] = [
    await client.createClient(TRIGGER, "reset"),
    await client.createActionClient(FIBONACCI, "count"),
  ];
  await chatter.waitForSubscriptions();
  await inSpan("root", () => Promise.all([chatter.publish(), reset.call()]));
  await expect(count.call({}, { onFeedback: () => inSpan("follow") })).rejects.toMatchObject({ status: "aborted" });
  await network.run_for(seconds(1));
  const spans = sdk.spans();
  const [goal, feedback] = ["/count/_action/send_goal", "/count/_action/feedback"];
  expect(["hear", "serve", "follow"].flatMap((name) => pathsTo(spans, name))).toEqual([
    "root > send /chatter > process /chatter > hear",
    "root > /reset > /reset > serve",
    `/count > ${goal} > ${goal} > /count > send ${feedback} > process ${feedback} > follow`,
  ]);
  expect(spans.filter(({ error }) => error).map(({ name }) => name)).toEqual(["/count", "/count"]);
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(2);
  expect(await sdk.valuesOf("/chatter")).toMatchObject({ "dcps.writer.samples": 1, "dcps.reader.samples": 1 });
});

test.each(["zmq", "udp"])(
  "over %s, the largest sample and message reach a peer that is not instrumented",
  async (transport) => {
    registerSdk();
    const max_sample_bytes = 100_000;
    const qos = { network: { transport, limits: { max_sample_bytes } } };
    const { network, a, b, writer, reader } = await matchedPair({
      type: BlobTypeSupport,
      qos,
      writer: LOSSLESS,
      reader: LOSSLESS,
    });
    instrumentAll(a.participant);
    const emptyBytes = BlobTypeSupport.serialize(BlobTypeSupport.create()).length;
    const blobOf = (bytes) => BlobTypeSupport.create({ bytes: new Uint8Array(bytes - emptyBytes) });
    await expect(writer.write(blobOf(max_sample_bytes + 4))).rejects.toThrow(/max_sample_bytes/);
    await inSpan("root", () => writer.write(blobOf(max_sample_bytes)));
    await network.run_for(seconds(1));
    expect(reader.take().map(({ info }) => Object.keys(info.headers))).toEqual([["traceparent"]]);

    const handled = [];
    await createConsumer(b.topic, {}, ({ bytes }) => handled.push(bytes.length + emptyBytes));
    const producer = await createProducer(a.topic);
    await expect(producer.send(blobOf(max_sample_bytes - 252))).rejects.toThrow(/max_sample_bytes/);
    await inSpan("root", () => producer.send(blobOf(max_sample_bytes - 256)));
    await producer.flush(seconds(10));
    expect(handled).toEqual([max_sample_bytes - 256]);
  },
);
