import { seconds } from "dcps";
import { Bus } from "dcps/bus";
import { SimulatedNetwork } from "dcps/testing";
import { afterEach, expect, test } from "vitest";
import { STRING, startNodes } from "../../ros/nodes.js";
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
  await server.createService(TRIGGER, "reset", () => inSpan("serve"));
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
