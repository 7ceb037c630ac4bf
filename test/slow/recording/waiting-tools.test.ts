// A tool creates its reader only once it has seen a writer, so the commands that write must wait for it.
import * as dds from "dcps";
import { rosType } from "dcps/ros";
import { expect, test } from "vitest";
import { eventually, observed, onDomain, PLANT_IDL, parseLines, ReadingTypeSupport } from "../../cli/support.js";
import { LOSSLESS, range } from "../../support/simulation.js";
import { countIn, finish, newFile } from "./support.js";

const COUNT = 20;
const READINGS = { topic: "Readings", type: ReadingTypeSupport, sample: (n) => ({ sensor: "a", celsius: n }) };
const CHATTER = {
  topic: "rt/chatter",
  type: (await rosType("std_msgs/msg/String")).support,
  sample: (n) => ({ data: String(n) }),
};
const BEST_EFFORT = { reliability: { kind: dds.BEST_EFFORT_RELIABILITY_QOS } };

/** A file in which each of the writers, one after the other, starts and writes `COUNT` samples with no pause. */
async function recording(context, { topic, type, sample }, writerQos = [LOSSLESS]) {
  const { dcps, join } = onDomain(140, context);
  const [ours, file] = [await join(), newFile(context)];
  const recorder = dcps(["record", file]);
  for (const [index, qos] of writerQos.entries()) {
    const writer = ours.writer({ topic, type, qos });
    await observed(writer, index + 1);
    for (const n of range(COUNT)) await writer.write(type.create(sample(n)));
    await eventually(() => expect(countIn(file).samples).toBe((index + 1) * COUNT));
  }
  await finish(recorder);
  await ours.participant.close();
  return file;
}

/** Starts a tool, and waits until it has joined the domain. */
async function waiting({ dcps, join }, args, toolCount = 1) {
  const { participant } = await join();
  const tool = dcps([...args, "--interface", "loopback"]);
  await eventually(() => expect(participant.get_discovered_participants()).toHaveLength(toolCount));
  await participant.close();
  return tool;
}

async function printedBy(echo, count) {
  await expect.poll(() => parseLines(echo.stdout).length, { timeout: 5000 }).toBe(count);
  await finish(echo);
}

test.for([
  ["Readings", READINGS, []],
  ["Readings", READINGS, ["--idl", PLANT_IDL]],
  ["/chatter", CHATTER, []],
])("echo prints the start of a replay (%#: %s)", async ([name, subject, options], context) => {
  const file = await recording(context, subject);
  const domain = onDomain(141, context);
  const echo = await waiting(domain, ["echo", name, ...options]);
  expect(await domain.dcps(["replay", file]).ended).toMatchObject({ code: 0 });
  await printedBy(echo, COUNT);
});

test("echo prints the start of a replayed writer that needs another reader than the first", async (context) => {
  const file = await recording(context, READINGS, [BEST_EFFORT, LOSSLESS]);
  const domain = onDomain(142, context);
  const echo = await waiting(domain, ["echo", "Readings"]);
  await domain.dcps(["replay", file, "--rate", 1000]).ended;
  await printedBy(echo, 2 * COUNT);
});

test.for([[[]], [["Readings"]]])("record has the start of a replay (%j)", async ([topics], context) => {
  const [file, copy] = [await recording(context, READINGS), newFile(context)];
  const domain = onDomain(143, context);
  const recorder = await waiting(domain, ["record", copy, ...topics]);
  await domain.dcps(["replay", file]).ended;
  await finish(recorder);
  expect(countIn(copy).samples).toBe(COUNT);
});

test.for([
  ["its topic", ["Readings"]],
  ["another topic", ["Alarms"]],
  ["another type", ["Readings", "--type", "std_msgs/msg/String"]],
])("a replay uses up no wait for an echo of %s", async ([, args], context) => {
  const file = await recording(context, READINGS);
  const domain = onDomain(145, context);
  await waiting(domain, ["echo", ...args]);
  const reader = (await domain.join()).reader({ qos: LOSSLESS });
  domain.dcps(["replay", file]);
  await reader.wait_for_matched(1, dds.seconds(30));
  await expect.poll(() => reader.read().length, { timeout: 2000 }).toBeGreaterThan(0);
});

test.for([
  ["Readings", READINGS, ["--idl", PLANT_IDL]],
  ["/chatter", CHATTER, ["--type", "std_msgs/msg/String"]],
])("echo and record have the sample of pub %s, which another reader is ready for", async (row, context) => {
  const [name, { topic, type, sample }, options] = row;
  const [domain, file] = [onDomain(144, context), newFile(context)];
  const [echo, recorder] = [await waiting(domain, ["echo", name]), await waiting(domain, ["record", file], 2)];
  (await domain.join()).reader({ topic, type });
  const pub = domain.dcps(["pub", name, JSON.stringify(sample(1)), ...options, "--interface", "loopback"]);
  expect(await pub.ended).toMatchObject({ code: 0 });
  await printedBy(echo, 1);
  await finish(recorder);
  expect(countIn(file).samples).toBe(1);
});
