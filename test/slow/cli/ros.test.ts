import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { loadTypes } from "dcps/codegen";
import { rosType } from "dcps/ros";
import { expect, test } from "vitest";
import { imitateNode, OTHER_HASH, rosEndpoint, STRING } from "../../cli/ros-imitation.js";
import { eventually, observed, onDomain, parseLines } from "../../cli/support.js";
import { CLI, startProgram } from "../../support/programs.js";
import { takeData } from "../../support/simulation.js";

const SUCCESS = { code: 0, stdout: "", stderr: "" };
const textOf = ({ user_data }) => Buffer.from(user_data.value).toString();

/** A name of ROS 2 would take a command to every interface. */
function onLoopback(domain, context) {
  const { dcps, join } = onDomain(domain, context);
  return { join, dcps: (args) => dcps([...args, "--interface", "loopback"]) };
}

test("pub and echo take a name of ROS and a standard type, and send its hash", async (context) => {
  const { dcps, join } = onLoopback(44, context);
  const { participant, reader: createReader, writer: createWriter } = await join();
  const pose = await rosType("geometry_msgs/msg/Pose");
  const reader = createReader(rosEndpoint("rt/pose", pose, { profile: "transient_local", hash: null }));
  const pub = dcps(["pub", "/pose", "--wait", 30]);
  pub.child.stdin.write('{"position":{"x":1}}\n');
  const orientation = { x: 0, y: 0, z: 0, w: 1 };
  await eventually(() => expect(takeData(reader)).toEqual([{ position: { x: 1, y: 0, z: 0 }, orientation }]));
  expect(textOf(reader.get_matched_publication_data(reader.get_matched_publications()[0]))).toBe(
    `typehash=${pose.hash};`,
  );
  pub.child.stdin.end();
  expect(await pub.ended).toEqual(SUCCESS);

  const writer = createWriter(rosEndpoint("rt/scan", STRING, { profile: "sensor_data" }));
  const echo = dcps(["echo", "/scan", "--count", 1]);
  await observed(writer);
  const readers = participant.get_builtin_subscriber().lookup_datareader("DCPSSubscription");
  expect(takeData(readers).map(textOf)).toEqual([`typehash=${STRING.hash};`]);
  await writer.write({ data: "hello" });
  expect(await echo.ended).toEqual({ ...SUCCESS, stdout: '{"data":"hello"}\n' });
});

test("pub names the type of a topic that no one has, and a waiting echo gets the sample", async (context) => {
  const { dcps } = onLoopback(45, context);
  const echo = dcps(["echo", "/chatter", "--count", 1]);
  const pub = dcps(["pub", "/chatter", '{"data":"hello"}', "--type", "std_msgs/msg/String", "--wait", 30]);
  expect(await pub.ended).toEqual(SUCCESS);
  expect(parseLines((await echo.ended).stdout)).toEqual([{ data: "hello" }]);
});

test("a DDS topic of exactly the given name comes before that of ROS", async (context) => {
  const { dcps, join } = onLoopback(46, context);
  const { writer } = await join();
  writer(rosEndpoint("rt/chatter", STRING));
  writer({ topic: "/chatter" });
  const typeOf = async (name) =>
    JSON.parse((await dcps(["typeof", name, "--json", "--wait", 30]).ended).stdout).type_name;
  expect(await typeOf("/chatter")).toBe("Plant::Reading");
  expect(await typeOf("rt/chatter")).toBe("std_msgs::msg::dds_::String_");
});

test("a package folder gives the type, and one with another hash is refused", async (context) => {
  const { dcps, join } = onLoopback(47, context);
  const directory = mkdtempSync(`${tmpdir()}/dcps-cli-`);
  context.onTestFinished(() => rmSync(directory, { recursive: true }));
  const folder = `${directory}/robot_msgs`;
  mkdirSync(`${folder}/msg`, { recursive: true });
  writeFileSync(`${folder}/msg/Battery.msg`, "std_msgs/Header header\nuint8 percent 100\n");
  writeFileSync(`${folder}/msg/Wheel.msg`, "float64 speed\n");
  const { robot_msgs } = await loadTypes(folder);
  const battery = await rosType(robot_msgs.msg.BatteryTypeSupport);
  const { reader: createReader } = await join();
  const reader = createReader(rosEndpoint("rt/battery", battery));
  const other = createReader(rosEndpoint("rt/other", battery, { hash: OTHER_HASH }));
  const pub = (topic, ...args) => dcps(["pub", topic, "{}", "--wait", 30, "--idl", ...args]).ended;
  expect(await pub("/battery", folder)).toEqual(SUCCESS);
  expect(await pub("/battery", `${folder}/msg/Battery.msg`, "--type", "robot_msgs/msg/Battery")).toEqual(SUCCESS);
  expect(takeData(reader)).toMatchObject([{ percent: 100 }, { percent: 100 }]);
  expect(await pub("/other", folder)).toMatchObject({ code: 1, stderr: expect.stringMatching(/another definition/) });
  expect(takeData(other)).toEqual([]);
});

test("ls and why follow ROS_DOMAIN_ID, and see a healthy node", async (context) => {
  const { participant } = await onDomain(48, context).join();
  await (await imitateNode(participant, "/", "talker", 24)).announce();
  const env = { ...process.env, ROS_DOMAIN_ID: "48", ROS_LOCALHOST_ONLY: "1" };
  const dcps = (command) => startProgram([CLI, command], { env }).ended;
  // A busy machine may not answer within the time that the command listens.
  await eventually(async () =>
    expect((await dcps("ls")).lines).toContainEqual(expect.stringMatching(/^\/talker +plant/)),
  );
  const lines = ["Writers and readers on domain 48, interface loopback: 0 pairs matched, 0 not."];
  await eventually(async () => expect(await dcps("why")).toEqual({ code: 0, lines, errors: "" }));
});
