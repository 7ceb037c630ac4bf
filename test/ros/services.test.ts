import { readFileSync } from "node:fs";
import * as dds from "dcps";
import { loadTypes } from "dcps/codegen";
import { RemoteError, rosType, rosTypeName } from "dcps/ros";
import { describe, expect, test } from "vitest";
import { LOSSLESS, range } from "../support/simulation.js";
import { startNodes } from "./nodes.js";

const { seconds } = dds;
const { exchanges } = JSON.parse(readFileSync(new URL("fixtures/service-exchanges.json", import.meta.url), "utf8"));
const ADD = "example_interfaces/srv/AddTwoInts";
const UNKNOWN = -(2 ** 32);
/** The digits of the encapsulation header, and of the header of rmw_cyclonedds. */
const [ENCAPSULATION, HEADER] = [8, 32];

/** One side of a service, as a middleware has it. Its samples are hexadecimal, without the encapsulation header. */
async function imitate(network, side, { service, type, request, reply }, userData = "") {
  const participant = await network.factory.create_participant(0);
  const topic = async (name, suffix, payload) => {
    const text = `@final struct Raw { octet bytes[${(payload.length - ENCAPSULATION) / 2}]; };`;
    (await loadTypes({ text })).RawTypeSupport.register_type(participant, rosTypeName(type + suffix));
    return participant.create_topic(name, rosTypeName(type + suffix));
  };
  const topics = [
    await topic(`rq${service}Request`, "_Request", request),
    await topic(`rr${service}Reply`, "_Response", reply),
  ];
  const [outgoing, incoming] = side === "client" ? topics : topics.toReversed();
  const qos = { ...LOSSLESS, user_data: { value: Buffer.from(userData) } };
  const writer = participant.create_publisher().create_datawriter(outgoing, qos);
  const reader = participant.create_subscriber().create_datareader(incoming, qos);
  await network.run_for(seconds(1));
  return {
    writer,
    reader,
    send: (hex, related_sample_identity) =>
      writer.write_w_params({ bytes: Buffer.from(hex, "hex") }, { related_sample_identity }),
    async take() {
      await network.run_for(seconds(1));
      return reader.take().map(({ data, info }) => ({ hex: Buffer.from(data.bytes).toString("hex"), ...info }));
    },
  };
}

async function serviceTypeOf(name) {
  const [, action, part] = /^(.*)_(SendGoal|GetResult)$/.exec(name) ?? [];
  return action ? (await rosType(action))[part === "SendGoal" ? "sendGoal" : "getResult"] : rosType(name);
}

describe.each(exchanges)("$middleware: $note", (exchange) => {
  const hasHeader = exchange.middleware === "rmw_cyclonedds";
  const [request, reply] = [exchange.request, exchange.reply].map((hex) => hex.slice(ENCAPSULATION));
  const message = (hex) => hex.slice(hasHeader ? HEADER : 0);
  const read = ({ support }, hex) => support.deserialize(Buffer.from(`00010000${message(hex)}`, "hex"));

  test("our server reads the request, and sends that reply", async () => {
    const { network, nodes } = await startNodes(["server"]);
    const type = await serviceTypeOf(exchange.type);
    const seen = [];
    const name = exchange.service.replace("/peer/", "/other/");
    await nodes[0].createService(type, name, (given) => seen.push(given) && read(type.response, reply));
    const client = await imitate(network, "client", { ...exchange, service: name });
    const named = exchange.request_identity && { writer_guid: client.reader.get_guid(), sequence_number: UNKNOWN };
    const identity = await client.send(request, named);
    const related = hasHeader ? undefined : { ...(named ?? identity), sequence_number: identity.sequence_number };
    expect(await client.take()).toMatchObject([{ hex: reply, related_sample_identity: related }]);
    expect(seen).toEqual([read(type.request, request)]);
  });

  test("our client sends that request, and takes its own reply alone", async () => {
    const { network, nodes } = await startNodes(["client"]);
    const type = await serviceTypeOf(exchange.type);
    const client = await nodes[0].createClient(type, exchange.service);
    const server = await imitate(network, "server", exchange, hasHeader ? "serviceid=1.2;" : "");
    const response = client.call(read(type.request, request));
    const [sent, ...others] = await server.take();
    expect([message(sent.hex), others]).toEqual([message(request), []]);
    const blank = "0".repeat(message(reply).length);
    if (hasHeader) {
      expect(sent.hex.slice(HEADER / 2, HEADER)).toBe("0100000000000000");
      await server.send(reply.slice(0, HEADER) + blank);
      await server.send(sent.hex.slice(0, HEADER) + message(reply));
    } else {
      expect(sent.related_sample_identity).toEqual({
        writer_guid: expect.stringMatching(/04$/),
        sequence_number: UNKNOWN,
      });
      await server.send(blank, { writer_guid: server.reader.get_guid(), sequence_number: 1 });
      await server.send(reply, { ...sent.related_sample_identity, sequence_number: 1 });
    }
    expect(await response).toEqual(read(type.response, reply));
  });
});

const [CYCLONE, FAST_DDS] = exchanges.filter(({ note }) => note === "service request");

test("clients of both middlewares share a server, and neither is sent the other's reply", async () => {
  const { network, nodes } = await startNodes(["server"]);
  await nodes[0].createService(ADD, "add_two_ints", ({ a, b }) => ({ sum: a + b }));
  const clients = [await imitate(network, "client", CYCLONE), await imitate(network, "client", FAST_DDS)];
  await clients[0].send(CYCLONE.request.slice(ENCAPSULATION));
  await clients[1].send(FAST_DDS.request.slice(ENCAPSULATION));
  for (const [index, { reply }] of [CYCLONE, FAST_DDS].entries()) {
    expect(await clients[index].take()).toMatchObject([{ hex: reply.slice(ENCAPSULATION) }]);
  }
});

test("a server of ROS 2 is sent no more requests than its history holds", async () => {
  const { network, nodes } = await startNodes(["client"]);
  const client = await nodes[0].createClient(ADD, "add_two_ints");
  const server = await imitate(network, "server", FAST_DDS);
  for (const a of range(15)) client.call({ a: BigInt(a) }).catch(() => {});
  const requests = await server.take();
  expect(requests).toHaveLength(10);
  await server.send(FAST_DDS.reply.slice(ENCAPSULATION), requests[3].sample_identity);
  expect(await server.take()).toHaveLength(1);
});

test("what is no message is refused, and not sent as one with defaults", async () => {
  const { nodes } = await startNodes(["node"]);
  const [node] = nodes;
  const publisher = await node.createPublisher("std_msgs/msg/Header", "headers");
  for (const message of [{ stamp: new Date() }, Promise.resolve({}), new Map()]) {
    await expect(publisher.publish(message)).rejects.toThrow(/BAD_PARAMETER/);
  }
  for (const type of ["SetBool", "Empty"]) await node.createService(`std_srvs/srv/${type}`, type, () => {});
  await expect((await node.createClient("std_srvs/srv/SetBool", "SetBool")).call()).rejects.toThrow(
    /response is undefined/,
  );
  await (await node.createClient("std_srvs/srv/Empty", "Empty")).call();
  await expect(node.waitForGraph(async () => false)).rejects.toThrow(/not async/);
});

test("between nodes, members take their defaults, and a handler's error reaches the caller", async () => {
  const { nodes } = await startNodes(["server", "client"]);
  const client = await nodes[1].createClient("std_srvs/srv/SetBool", "arm");
  const first = client.call({ data: true });
  const server = await nodes[0].createService("std_srvs/srv/SetBool", "arm", ({ data }) => {
    if (!data) throw new Error("Not while flying.");
    return { success: true };
  });
  expect(await first).toEqual({ success: true, message: "" });
  await expect(client.call()).rejects.toEqual(expect.any(RemoteError));
  await expect(client.call({ dat: true })).rejects.toThrow(/BAD_PARAMETER.*dat/);
  await server.close();
  await expect(client.call({}, { max_wait: seconds(1) })).rejects.toThrow(/TIMEOUT.*"\/arm"/);
  expect(client.isAvailable).toBe(false);
});

test("a handler may await the close of its node, and its response is still sent", async () => {
  const { nodes, network } = await startNodes(["robot", "console"]);
  await nodes[0].createService("std_srvs/srv/Trigger", "shut_down", async () => {
    await nodes[0].close();
    return { success: true };
  });
  const client = await nodes[1].createClient("std_srvs/srv/Trigger", "shut_down");
  expect(await client.call()).toEqual({ success: true, message: "" });
  await network.run_until(() => nodes[1].getNodes().length === 1, seconds(1));
});

test("a close ends though the rule of an action server awaits it", async () => {
  const { nodes, network } = await startNodes(["robot", "console"]);
  const [robot, FIBONACCI] = [nodes[0], "example_interfaces/action/Fibonacci"];
  let proceed;
  const accept = () => new Promise((resolve) => (proceed = resolve)).then(() => robot.close());
  await robot.createActionServer(FIBONACCI, "count", () => ({}), { accept });
  const outcome = (await nodes[1].createActionClient(FIBONACCI, "count")).call().catch((error) => error);
  await network.run_until(() => proceed !== undefined);
  const closed = robot.close();
  proceed();
  expect(await closed).toEqual({ undelivered: 0 });
  expect(await outcome).toMatchObject({ status: "rejected" });
});

test.each([0, 0.5])(
  "a node with an action server keeps to a max_wait of %d s though its client is dead",
  async (wait) => {
    const { nodes, network } = await startNodes(["robot", "console"]);
    const FIBONACCI = "example_interfaces/action/Fibonacci";
    await nodes[0].createActionServer(FIBONACCI, "count", () => ({}));
    await (await nodes[1].createActionClient(FIBONACCI, "count")).call();
    network.crash(nodes[1].participant);
    let isClosed = false;
    void nodes[0].close({ max_wait: seconds(wait) }).then(() => (isClosed = true));
    await network.run_for(seconds(wait + 0.1));
    expect(isClosed).toBe(true);
  },
);
