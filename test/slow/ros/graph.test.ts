import { readFileSync } from "node:fs";
import { seconds } from "dcps";
import { loadTypes } from "dcps/codegen";
import { rosQos } from "dcps/ros";
import { describe, expect, test } from "vitest";
import { graphType } from "../../../src/ros/graph/graph-type.js";
import { STRING, startNodes } from "../../ros/nodes.js";
import { takeData } from "../../support/simulation.js";

const fixture = (name) => new URL(`../../ros/fixtures/${name}`, import.meta.url);
const CAPTURES = JSON.parse(readFileSync(fixture("graph-messages.json"), "utf8"));
const HASH = "typehash=RIHS01_91a0593bacdcc50ea9bdcf849a938b128412cc1ea821245c663bcd26f83c295e;";

const graphTypeOf = async (size) =>
  (await loadTypes(fixture("graph.idl"), { ros: true, defines: { GID_SIZE: String(size) } })).rmw_dds_common.msg
    .ParticipantEntitiesInfoTypeSupport;
const HUMBLE = { size: 24, type: await graphTypeOf(24), userData: "" };
const JAZZY = { size: 16, type: await graphTypeOf(16), userData: HASH };

const hex = ({ data }) => Buffer.from(data).toString("hex");
const textOf = ({ user_data }) => Buffer.from(user_data.value).toString();
const namesIn = (node) => node.getNodes().map(({ fullName }) => fullName);

/** A participant with the graph's endpoints as a release of ROS 2 has them. A null `name` makes it write nothing. */
async function startRosPeer(network, { type, userData }, name) {
  const participant = await network.factory.create_participant(0, { network: { transport: "udp" } });
  const topic = participant.create_topic("ros_discovery_info", type);
  const qos = { ...rosQos({ durability: "transient_local", depth: 100 }), user_data: { value: Buffer.from(userData) } };
  const reader = participant.create_subscriber().create_datareader(topic, qos);
  const publisher = participant.create_publisher();
  const addWriter = () => publisher.create_datawriter(topic, qos);
  if (name) {
    await addWriter().write(type.create({ node_entities_info_seq: [{ node_namespace: "/", node_name: name }] }));
  }
  /** The messages that came from a `dcps` node, as those of these peers have a GID of zeros. */
  const take = () => takeData(reader).filter(({ gid }) => gid.data.some(Boolean));
  return { participant, reader, addWriter, take };
}

/** Collects the size of GID in each of the node's messages that reaches the peer, whether or not that can read it. */
function sizesSentTo(network, peer, node) {
  const sizes = new Set();
  // The name of the root namespace follows the GID and the number of nodes.
  const ending = Buffer.from("01000000020000002f00", "hex");
  const gid = Buffer.from(node.participant.get_guid(), "hex");
  network.edit_received(peer.participant, (bytes) => {
    const has = (padding) => Buffer.from(bytes).includes(Buffer.concat([gid, Buffer.alloc(padding), ending]));
    for (const size of [16, 24]) if (has(size - 16)) sizes.add(size);
  });
  return sizes;
}

test.each(CAPTURES)("the message of $peer decodes, and is what we would send", ({ hex: payload, value }) => {
  const guid = ({ data }) => data.slice(0, 32);
  const message = {
    gidSize: value.gid.data.length / 2,
    participant: guid(value.gid),
    nodes: value.node_entities_info_seq.map((node) => ({
      namespace: node.node_namespace,
      name: node.node_name,
      readers: node.reader_gid_seq.map(guid),
      writers: node.writer_gid_seq.map(guid),
    })),
  };
  expect(graphType().deserialize(Buffer.from(payload, "hex"))).toEqual(message);
  expect(hex({ data: graphType().serialize(message) })).toBe(payload);
});

test.each([HUMBLE, JAZZY])("a message with no nodes shows its size of $size", ({ size, type }) => {
  expect(graphType().deserialize(type.serialize(type.create()))).toMatchObject({ gidSize: size, nodes: [] });
});

describe("the size of GID", () => {
  test.each([
    ["Humble, then Jazzy", [HUMBLE, JAZZY]],
    ["Jazzy, then Humble", [JAZZY, HUMBLE]],
    ["one with no hash that writes 16 bytes", [HUMBLE, { ...JAZZY, userData: "" }]],
  ])("is each peer's own: %s", async (_, releases) => {
    const { network, nodes } = await startNodes(["ours"]);
    const peers = [];
    for (const [index, release] of releases.entries()) {
      const peer = await startRosPeer(network, release, `peer_${index}`);
      peers.push({ ...peer, size: release.size, sizes: sizesSentTo(network, peer, nodes[0]) });
      await network.run_for(seconds(1));
    }
    await nodes[0].createPublisher(STRING, "chatter");
    await network.run_for(seconds(5));
    for (const { sizes, size, take } of peers) {
      expect([...sizes]).toEqual([size]);
      expect(take().at(-1).node_entities_info_seq).toMatchObject([{ node_namespace: "/", node_name: "ours" }]);
    }
    expect(namesIn(nodes[0])).toEqual(["/ours", "/peer_0", "/peer_1"]);
  });

  test("follows a release that replaces the other", async () => {
    const { network, nodes } = await startNodes(["ours"]);
    for (const release of [JAZZY, HUMBLE, JAZZY, HUMBLE]) {
      const peer = await startRosPeer(network, release, "tool");
      const sizes = sizesSentTo(network, peer, nodes[0]);
      await network.run_for(seconds(1));
      expect([...sizes]).toEqual([release.size]);
      await peer.participant.close();
    }
  });

  test("is not guessed for a reader that gives no sign of it", async () => {
    const { network, nodes } = await startNodes(["ours", "other"]);
    const peer = await startRosPeer(network, HUMBLE, null);
    const sizes = sizesSentTo(network, peer, nodes[0]);
    await network.run_for(seconds(30));
    expect([...sizes]).toEqual([]);
    peer.addWriter();
    await network.run_for(seconds(1));
    expect([...sizes]).toEqual([24]);
  });
});

test("a node lists all its endpoints, each of which has a type hash", async () => {
  const { network, nodes } = await startNodes(["ours"]);
  const peer = await startRosPeer(network, JAZZY, "tool");
  const publisher = await nodes[0].createPublisher(STRING, "chatter");
  await nodes[0].createClient("std_srvs/srv/SetBool", "arm");
  await network.run_for(seconds(1));
  const announced = (topic) => takeData(peer.participant.get_builtin_subscriber().lookup_datareader(topic));
  const [writers, readers] = [announced("DCPSPublication"), announced("DCPSSubscription")];
  const idsOf = (endpoints) =>
    endpoints.flatMap(({ topic_name, key }) => (topic_name === "ros_discovery_info" ? [] : key.value[2])).sort();
  const idsIn = (gids) => gids.map(({ data }) => Buffer.from(data).readInt32BE(12)).sort();
  const { gid, node_entities_info_seq } = peer.take().at(-1);
  expect(hex(gid)).toBe(nodes[0].participant.get_guid());
  expect(idsIn(node_entities_info_seq[0].writer_gid_seq)).toEqual(idsOf(writers));
  expect(idsIn(node_entities_info_seq[0].reader_gid_seq)).toEqual(idsOf(readers));
  for (const endpoint of [...writers, ...readers]) expect(textOf(endpoint)).toMatch(/typehash=RIHS01_[0-9a-f]{64};$/);
  expect(textOf(writers.find(({ topic_name }) => topic_name === "ros_discovery_info"))).toBe(HASH);
  expect(announced("DCPSParticipant").map(textOf)).toEqual(["enclave=/;"]);
  await publisher.close();
  await network.run_for(seconds(1));
  expect(peer.take().at(-1).node_entities_info_seq[0].writer_gid_seq).toHaveLength(idsOf(writers).length - 1);
});

test("a new node knows the nodes, topics, services and actions that were there", async () => {
  const { join } = await startNodes([]);
  const robot = await join("arm", { namespace: "/robot" });
  await robot.createPublisher(STRING, "state");
  await robot.createService("std_srvs/srv/SetBool", "~/enable", () => ({}));
  await robot.createActionServer("example_interfaces/action/Fibonacci", "count", () => ({}));
  const node = await join("monitor");
  await node.createSubscription(STRING, "/robot/state", () => {});
  expect(node.getNodes()).toEqual([
    { name: "monitor", namespace: "/", fullName: "/monitor" },
    { name: "arm", namespace: "/robot", fullName: "/robot/arm" },
  ]);
  expect(node.getTopics()).toEqual([
    { name: "/parameter_events", types: ["rcl_interfaces/msg/ParameterEvent"], publishers: 2, subscriptions: 0 },
    { name: "/robot/state", types: [STRING], publishers: 1, subscriptions: 1 },
  ]);
  expect(node.getServices().filter(({ name }) => !name.includes("parameter"))).toEqual([
    { name: "/robot/arm/enable", types: ["std_srvs/srv/SetBool"], servers: 1, clients: 0 },
  ]);
  expect(node.getServices()).toHaveLength(13);
  expect(node.getActions()).toEqual([
    { name: "/robot/count", types: ["example_interfaces/action/Fibonacci"], servers: 1, clients: 0 },
  ]);
});

test("a node leaves the graph when it closes or is cut off, and returns when the network heals", async () => {
  const { network, nodes } = await startNodes(["a", "b", "c"]);
  const [a, b, c] = nodes;
  const seen = [];
  a.on("graph", () => seen.push(namesIn(a).join()));
  const until = (names) => a.waitForGraph(() => namesIn(a).join() === names, { max_wait: seconds(30) });
  await c.close();
  await until("/a,/b");
  network.split(b.participant);
  await until("/a");
  network.heal();
  await until("/a,/b");
  expect(seen).toContain("/a");
});

test("waitForGraph gives what its condition finds or throws, and names the nodes when time is up", async () => {
  const { network, nodes } = await startNodes(["a", "b"]);
  const topic = nodes[0].waitForGraph(() => nodes[0].getTopics().find(({ name }) => name === "/late"));
  await nodes[1].createPublisher(STRING, "late");
  expect(await network.run_until(topic)).toMatchObject({ publishers: 1 });
  await expect(nodes[0].waitForGraph(() => JSON.parse("{"))).rejects.toThrow(SyntaxError);
  await expect(nodes[0].waitForGraph(() => false)).rejects.toThrow(/TIMEOUT.*\/a, \/b/);
});
