import { seconds } from "dcps";
import { createNode, rosType } from "dcps/ros";
import { SimulatedNetwork } from "dcps/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { listAsJson, listAsText } from "../../src/cli/commands/ls/listing.js";
import { diagnose } from "../../src/cli/commands/why/diagnosis.js";
import { DomainSnapshot } from "../../src/cli/domain-snapshot.js";
import { flagsForTopics } from "../../src/cli/recording/topic-selection.js";
import { ignoreOtherDefinitions } from "../../src/cli/ros/other-definitions.js";
import { withRosEnvironment } from "../../src/cli/ros/ros-environment.js";
import { standardTypeOf } from "../../src/cli/ros/standard-type.js";
import { watchOnly } from "../support/probes.js";
import { imitateNode, OTHER_HASH, STRING } from "./ros-imitation.js";
import { CONTROLS, endpointsOf, HOSTILE } from "./support.js";

const SET_BOOL = "std_srvs/srv/SetBool";

/** A node of Jazzy, one of Humble, and a tool. `settle` has the nodes announce themselves. */
async function rosDomain(talkerName = "talker") {
  const network = new SimulatedNetwork();
  const join = (name) => network.factory.create_participant(0, { network: { name } });
  const talker = await imitateNode(await join("jazzy"), "/", talkerName);
  const listener = await imitateNode(await join("humble"), "/robot_1", "listener", 24);
  const tool = await join("tool");
  watchOnly(tool);
  const snapshot = new DomainSnapshot(tool, { readsRosGraph: true });
  const settle = async () => {
    await Promise.all([talker.announce(), listener.announce()]);
    await network.run_for(seconds(1));
  };
  return { factory: network.factory, join, talker, listener, snapshot, settle };
}

test("ls names the nodes of both sizes of GID, and shows services and actions as such", async () => {
  const { talker, listener, snapshot, settle } = await rosDomain();
  talker.writer("rt/chatter", STRING);
  listener.reader("rt/chatter", STRING);
  await talker.serve("/arm", SET_BOOL);
  await listener.call("/arm", SET_BOOL);
  await talker.serveAction("/fibonacci", "example_interfaces/action/Fibonacci");
  await settle();
  const text = listAsText(snapshot).join("\n");
  expect(text).toMatch(/^2 participants and 3 topics/);
  expect(text).toMatch(/^ROS NODE +PARTICIPANT\n\/robot_1\/listener +humble.*\n\/talker +jazzy/m);
  expect(text).toMatch(
    /, in ROS \/chatter \(std_msgs\/msg\/String\)\n +writer +\/talker.*\n +reader +\/robot_1\/listener/,
  );
  expect(text).toMatch(/^\/arm +std_srvs\/srv\/SetBool +\/talker +\/robot_1\/listener$/m);
  expect(text).toMatch(/^ROS ACTION.*\n\/fibonacci +example_interfaces\/action\/Fibonacci +\/talker +-$/m);
  expect(text).not.toMatch(/r[qr]\/|_action|ros_discovery_info/);

  const { nodes, topics, services } = JSON.parse(listAsJson(snapshot)[0]);
  expect(nodes.map(({ name }) => name)).toEqual(["/robot_1/listener", "/talker"]);
  expect(topics.find(({ name }) => name === "rt/chatter")).toMatchObject({
    ros: { kind: "topic", name: "/chatter", type_names: ["std_msgs/msg/String"] },
    writers: [{ node: "/talker", participant: nodes[1].participant, type_hash: STRING.hash }],
  });
  expect(topics.map(({ name }) => name)).toContain("rq/armRequest");
  expect(services[0]).toMatchObject({ kind: "service", name: "/arm", clients: [{ node: "/robot_1/listener" }] });
});

test("a tool reads the graph as an observer with USER_DATA, and writes nothing", async () => {
  const { join, settle } = await rosDomain();
  const other = new DomainSnapshot(await join("other"));
  await settle();
  const isOfTool = ({ participant_key }) => other.detailsOf(participant_key).name === "tool";
  expect([...other.writers.values(), ...other.readers.values()].filter(isOfTool)).toEqual([]);
  expect([...other.observers.values()].map(({ user_data }) => user_data.value.length > 0)).toEqual([true]);
});

test("a node's name stays text", async () => {
  const { talker, snapshot, settle } = await rosDomain(HOSTILE);
  await talker.call("/arm", SET_BOOL);
  await settle();
  const text = listAsText(snapshot).join("\n");
  expect(text).toMatch(/^\/arm .* \/\\u001b/m);
  expect(text).not.toMatch(CONTROLS);
});

test("why is quiet on healthy nodes, and on a replier with no requester", async () => {
  const { join, talker, listener, snapshot, settle } = await rosDomain();
  talker.writer("rt/scan2", STRING);
  talker.reader("rt/scan", STRING);
  listener.writer("rt/scan", STRING);
  listener.reader("rt/scan2", STRING);
  talker.writer("rt/unheard", STRING);
  for (const name of ["/arm1", "/arm2"]) await talker.serve(name, SET_BOOL);
  await talker.serveAction("/fibonacci", "example_interfaces/action/Fibonacci");
  const replier = endpointsOf(await join("replier"));
  for (const name of ["Stop", "Step"]) {
    replier.reader({ topic: `${name}_Request` });
    replier.writer({ topic: `${name}_Reply` });
  }
  await settle();
  expect(await diagnose(snapshot, undefined)).toEqual({ matched: 2, mismatched: [], notes: [] });
  expect((await diagnose(snapshot, "/unheard")).notes).toEqual(['"rt/unheard", in ROS "/unheard", has no reader.']);
  expect((await diagnose(snapshot, "/fibonacci")).notes).toEqual(['The action "/fibonacci" has no client.']);
  expect((await diagnose(snapshot, "/unherd")).notes).toEqual([expect.stringMatching(/Did you mean "\/unheard"/)]);
});

test("nodes of dcps are listed, and are healthy beside those of both releases", async () => {
  const { factory, snapshot, settle } = await rosDomain();
  const [server, client] = [await createNode("server", { factory }), await createNode("client", { factory })];
  await server.createService(SET_BOOL, "arm", () => ({}));
  await client.createClient(SET_BOOL, "arm");
  // A match counts as unacknowledged only after a second.
  for (let second = 0; second < 3; second++) await settle();
  expect(listAsText(snapshot).join("\n")).toMatch(/^\/arm .* \/server +\/client$/m);
  expect(snapshot.rosGraph.isComplete).toBe(true);
  expect(await diagnose(snapshot, undefined)).toEqual({ matched: 2, mismatched: [], notes: [] });
});

test("similar names are a mismatch between two nodes, and not within one", async () => {
  const { talker, listener, snapshot, settle } = await rosDomain();
  talker.writer("rt/scan2", STRING);
  talker.reader("rt/scan", STRING);
  await settle();
  expect((await diagnose(snapshot, undefined)).mismatched).toEqual([]);
  listener.reader("rt/scan", STRING);
  await settle();
  expect((await diagnose(snapshot, undefined)).mismatched).toMatchObject([{ mismatches: [{ cause: "topic" }] }]);
});

test("a client with no server gets advice", async () => {
  const { talker, listener, snapshot, settle } = await rosDomain();
  await talker.serve("/reset", SET_BOOL);
  await listener.call("/rest", SET_BOOL);
  await settle();
  const notes = ['The service "/rest" has no server. Did you mean "/reset"?'];
  expect(await diagnose(snapshot, undefined)).toEqual({ matched: 0, mismatched: [], notes });
});

test.each([
  ["reliability", "std_msgs/msg/String", { profile: "sensor_data" }, /BEST_EFFORT.*RELIABLE/],
  ["type", "std_msgs/msg/Int32", {}, /writer has std_msgs\/msg\/Int32 and the reader has std_msgs\/msg\/String/],
  ["type_hash", "std_msgs/msg/String", { hash: OTHER_HASH }, new RegExp(`${OTHER_HASH}.*${STRING.hash}`)],
])("a mismatch in %s is found by the topic's name in ROS", async (cause, written, options, values) => {
  const { talker, listener, snapshot, settle } = await rosDomain();
  talker.writer("rt/chatter", await rosType(written), options);
  listener.reader("rt/chatter", STRING, { hash: STRING.hash });
  await settle();
  expect((await diagnose(snapshot, "/chatter")).mismatched.map(({ mismatches }) => mismatches)).toEqual([
    [{ cause, explanation: expect.stringMatching(values) }],
  ]);
});

test("a writer with another definition is ignored and reported, and fails the command if it is the only one", async () => {
  const { talker, listener, snapshot, settle } = await rosDomain();
  const reports = [];
  const ignore = (topic) =>
    ignoreOtherDefinitions(
      snapshot,
      () => snapshot.writersOf(topic),
      STRING,
      (it) => reports.push(it),
    );
  talker.writer("rt/odd", STRING, { hash: OTHER_HASH });
  listener.writer("rt/chatter", STRING);
  await settle();
  expect(() => ignore("rt/odd")).toThrow(/writer in \/talker.* another definition of std_msgs\/msg\/String.*--idl/);
  ignore("rt/chatter");
  const reader = endpointsOf(snapshot.participant).reader({ topic: "rt/chatter", type: STRING.support });
  talker.writer("rt/chatter", STRING, { hash: OTHER_HASH });
  await settle();
  expect(reports).toEqual([expect.stringContaining(OTHER_HASH)]);
  expect(reader.get_matched_publications()).toHaveLength(1);
});

test("the definition of a standard type is that of the peer's release", async () => {
  const hasVariance = async (userData) => {
    const user_data = { value: Buffer.from(userData) };
    const type = await standardTypeOf([
      { type_name: "sensor_msgs::msg::dds_::Range_", user_data, discovered: { data: {} } },
    ]);
    return "variance" in type.support.create();
  };
  expect(await hasVariance(`typehash=${(await rosType("sensor_msgs/msg/Range")).hash};`)).toBe(true);
  expect(await hasVariance("")).toBe(false);
});

const SOURCED = { ROS_DOMAIN_ID: "7", ROS_LOCALHOST_ONLY: "0" };

test.each([
  ["/chatter", {}, {}, [0, "all"]],
  [undefined, {}, {}, [undefined, undefined]],
  ["rt/chatter", {}, {}, [undefined, undefined]],
  ["/chatter", {}, { ROS_LOCALHOST_ONLY: "1" }, [0, "loopback"]],
  [undefined, {}, { ROS_DOMAIN_ID: " 7\n" }, [7, "all"]],
  ["/chatter", {}, SOURCED, [7, "all"]],
  [undefined, {}, { ROS_DISTRO: "jazzy" }, [0, "all"]],
  ["rt/chatter", {}, SOURCED, [7, "all"]],
  [undefined, {}, { ...SOURCED, ROS_LOCALHOST_ONLY: "1" }, [7, "loopback"]],
  ["Readings", {}, SOURCED, [undefined, undefined]],
  ["/chatter", { domain: 0, interface: ["eth0"] }, SOURCED, [0, undefined]],
  ["/chatter", {}, { ROS_LOCALHOST_ONLY: "1", DCPS_INTERFACE: "eth0" }, [0, undefined]],
])("for %s with %j and %j, ROS sets the domain and interface %j", (topic, flags, environment, expected) => {
  const { domain, network } = withRosEnvironment(flags, topic, environment);
  expect([domain, network?.interface]).toEqual(expected);
});

test.each([
  [["Readings", "rt/chatter"], "7", 7],
  [["Readings", "rq/addRequest"], "7", 7],
  [["Readings", "rt/chatter"], "", undefined],
  [["rt/chatter", "/scan"], "", 0],
  [["Readings", "Alarms"], "7", undefined],
  [[], "7", 7],
])("record and replay take %j in any order, and with ROS_DOMAIN_ID=%j join %j", (topics, variable, domain) => {
  onTestFinished(() => vi.unstubAllEnvs());
  for (const name of Object.keys(process.env)) if (name.startsWith("ROS_")) vi.stubEnv(name, "");
  vi.stubEnv("ROS_DOMAIN_ID", variable);
  expect(flagsForTopics({}, topics).domain).toBe(domain);
  expect(flagsForTopics({}, topics.toReversed())).toEqual(flagsForTopics({}, topics));
});
