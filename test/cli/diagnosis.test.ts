import * as dds from "dcps";
import { loadTypes } from "dcps/codegen";
import { SimulatedNetwork } from "dcps/testing";
import { expect, test } from "vitest";
import { listAsMermaid } from "../../src/cli/commands/ls/diagram.js";
import { listAsJson, listAsText } from "../../src/cli/commands/ls/listing.js";
import { planWriters } from "../../src/cli/commands/pub/plan-writers.js";
import { diagnose } from "../../src/cli/commands/why/diagnosis.js";
import { DomainSnapshot } from "../../src/cli/domain-snapshot.js";
import { qosToRead } from "../../src/cli/reader-choice.js";
import { watchOnly } from "../support/probes.js";
import { CONTROLS, endpointsOf, HOSTILE } from "./support.js";

const { seconds } = dds;
const { OtherTypeSupport } = await loadTypes({ text: "struct Other { long n; };" });
const { Plant } = await loadTypes({
  text: "module Plant { struct Reading { @key string<32> sensor; long celsius; }; };",
});
const partition = (...name) => ({ group: { partition: { name } } });
const qos = (policies) => ({ qos: policies });

/** Writers in one participant, readers in another, and a third that watches. */
async function observe(writers, readers, name = "source") {
  const network = new SimulatedNetwork();
  const join = async (name) => endpointsOf(await network.factory.create_participant(0, { network: { name } }));
  const [source, sink, tool] = [await join(name), await join("sink"), await join("tool")];
  const snapshot = new DomainSnapshot(tool.participant);
  const made = { writers: writers.map(source.writer), readers: readers.map(sink.reader) };
  await network.run_for(seconds(1));
  return { network, snapshot, tool, sink, ...made };
}

const causesIn = ({ mismatched }) => mismatched.flatMap(({ mismatches }) => mismatches.map(({ cause }) => cause));

/** The cause, the writer, the reader, and both values. */
const CONFLICTS = [
  [
    "reliability",
    qos({ reliability: { kind: dds.BEST_EFFORT_RELIABILITY_QOS } }),
    qos({ reliability: { kind: dds.RELIABLE_RELIABILITY_QOS } }),
    /BEST_EFFORT.*RELIABLE/,
  ],
  ["durability", {}, qos({ durability: { kind: dds.TRANSIENT_LOCAL_DURABILITY_QOS } }), /VOLATILE.*TRANSIENT_LOCAL/],
  ["deadline", qos({ deadline: { period: seconds(2) } }), qos({ deadline: { period: seconds(1) } }), /2 s.*1 s/],
  ["latency_budget", qos({ latency_budget: { duration: seconds(1) } }), {}, /1 s.*0 ms/],
  ["ownership", qos({ ownership: { kind: dds.EXCLUSIVE_OWNERSHIP_QOS } }), {}, /EXCLUSIVE.*SHARED/],
  ["liveliness", {}, qos({ liveliness: { kind: dds.MANUAL_BY_TOPIC_LIVELINESS_QOS } }), /AUTOMATIC.*MANUAL_BY_TOPIC/],
  ["liveliness", {}, qos({ liveliness: { lease_duration: seconds(3) } }), /infinite.*3 s/],
  [
    "destination_order",
    {},
    qos({ destination_order: { kind: dds.BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS } }),
    /BY_RECEPTION.*BY_SOURCE/,
  ],
  ["presentation", {}, { group: { presentation: { access_scope: dds.GROUP_PRESENTATION_QOS } } }, /INSTANCE.*GROUP/],
  ["presentation", {}, { group: { presentation: { coherent_access: true } } }, /coherent_access false.*true/],
  ["representation", {}, qos({ representation: { value: [dds.XCDR2_DATA_REPRESENTATION] } }), /XCDR_.*XCDR2_/],
  ["partition", partition("east"), {}, /"east".*default partition/],
  ["partition", partition("a*"), partition("a?"), /Two patterns never match/],
];

test.each([
  ...CONFLICTS,
  ["type", {}, { type: Plant.ReadingTypeSupport }, /celsius/],
  ["type", {}, { type: OtherTypeSupport }, /string<32> for the writer and long for the reader/],
  ["topic", {}, { topic: "Redingss" }, /"Readings".*"Redingss"/],
  ["topic", {}, { topic: "Raedings" }, /"Readings".*"Raedings"/],
  ["topic", { topic: "rt/cmd_vel" }, { topic: "/CmdVel" }, /"rt\/cmd_vel".*"\/CmdVel"/],
])("a mismatch in %s is named, with both values", async (cause, writer, reader, values) => {
  const { snapshot, writers } = await observe([writer], [reader]);
  expect(writers[0].get_matched_subscriptions()).toEqual([]);
  const { matched, mismatched } = await diagnose(snapshot, undefined);
  expect(matched).toBe(0);
  expect(mismatched.map(({ mismatches }) => mismatches)).toEqual([
    [{ cause, explanation: expect.stringMatching(values) }],
  ]);
});

test.each(CONFLICTS)(
  "echo and pub choose QoS that meets either side of a conflict in %s",
  async (_, writer, reader) => {
    const { network, snapshot, tool } = await observe([writer], [reader]);
    const readers = snapshot.readersOf("Readings");
    const forEcho = qosToRead(snapshot.writersOf("Readings")[0], []);
    const [forPub] = planWriters({ readers, writers: [], stored: [] }, { group: {}, endpoint: {} }, seconds(1));
    const echo = tool.reader({ group: forEcho.group, qos: forEcho.endpoint });
    const pub = tool.writer({ group: forPub.group, qos: forPub.endpoint });
    await network.run_for(seconds(1));
    expect(echo.get_matched_publications()).toContain([...snapshot.writers.keys()][0]);
    expect(pub.get_matched_subscriptions()).toContain(readers[0].handle);
  },
);

test("every cause is told at once, and only for the topic that was asked about", async () => {
  const strict = { ...partition("west"), ...qos({ deadline: { period: seconds(1) } }) };
  const { snapshot } = await observe([{}, { topic: "Alarms" }], [strict, { topic: "Alarms" }]);
  expect(causesIn(await diagnose(snapshot, "Readings"))).toEqual(["partition", "deadline"]);
  expect(await diagnose(snapshot, "Alarms")).toEqual({ matched: 1, mismatched: [], notes: [] });
});

test("a misspelt reader is found beside one that is spelt right, by either name", async () => {
  const { snapshot } = await observe([{}], [{}, { topic: "Reading" }]);
  for (const topic of ["Readings", "Reading"]) expect(causesIn(await diagnose(snapshot, topic))).toEqual(["topic"]);
});

test.each([
  ["partitions that each have both sides", [partition("a"), partition("b")], [partition("a"), partition("b")]],
  ["a series of topics", [{ topic: "Sensor1" }, { topic: "Sensor2" }], [{ topic: "Sensor1" }]],
  ["a near name with another type", [{ topic: "Pose" }], [{ topic: "Post", type: OtherTypeSupport }]],
  ["names three edits apart", [{ topic: "Headless" }], [{}]],
  ["unrelated names", [{ topic: "Alarms" }], [{}]],
])("there is no mismatch in %s", async (_, writers, readers) => {
  const { mismatched, notes } = await diagnose((await observe(writers, readers)).snapshot, undefined);
  expect(mismatched).toEqual([]);
  expect(notes).not.toEqual([]);
});

test("an observer is listed as one, and is no reader to the diagnosis", async () => {
  const { network, snapshot } = await observe([{}], []);
  const echo = endpointsOf(await network.factory.create_participant(0, { network: { name: "echo" } }));
  watchOnly(echo.participant);
  echo.reader({ type: OtherTypeSupport, ...qos({ deadline: { period: seconds(1) } }) });
  await network.run_for(seconds(1));
  expect(await diagnose(snapshot, undefined)).toEqual({
    matched: 0,
    mismatched: [],
    notes: ['"Readings" has no reader.'],
  });
  expect(listAsText(snapshot).join("\n")).toMatch(
    /^Readings \(Plant::Reading\)\n +writer +source.*\n +observer +echo/m,
  );
  expect(JSON.parse(listAsJson(snapshot)[0]).topics).toMatchObject([
    { readers: [], observers: [{ type_name: "Other" }] },
  ]);
  expect((await listAsMermaid(snapshot)).at(-1)).toMatch(/t0 ---\|observer\| p/);
});

test("a participant that leaves is forgotten, with its endpoints", async () => {
  const { network, snapshot, sink } = await observe([{}], [{}]);
  await sink.participant.close();
  await network.run_for(seconds(1));
  expect([snapshot.participants.size, snapshot.writers.size, snapshot.readers.size]).toEqual([1, 1, 0]);
});

test("wait_for_discovery ends when a new participant's endpoints are known", async () => {
  const network = new SimulatedNetwork({ latency: dds.milliseconds(20) });
  endpointsOf(await network.factory.create_participant(0)).writer();
  const snapshot = new DomainSnapshot(await network.factory.create_participant(0));
  await network.run_until(() => snapshot.participants.size === 1, seconds(1));
  expect(snapshot.writers.size).toBe(0);
  await snapshot.participant.wait_for_discovery(seconds(5));
  expect(snapshot.writers.size).toBe(1);
  await expect(snapshot.participant.explain_mismatch(0, 0)).rejects.toThrow(/BAD_PARAMETER.*DCPSPublication/);
});

test("the diagram dots what matches no one, and names stay inside their labels", async () => {
  const name = `"] --> x; click x <img src=y> %%{init}%% \`_a_\` ${HOSTILE}`;
  const { snapshot } = await observe([{}, { topic: "Alarms" }], [{}], name);
  const [heading, ...lines] = await listAsMermaid(snapshot);
  expect(heading).toBe("flowchart LR");
  expect(lines.join("")).not.toMatch(CONTROLS);
  const nodes = lines.filter((line) => /^ {2}\w+\(?\["([\w ./-]|#\d+;|<br>)+"\]\)?$/.test(line));
  const arrows = lines.filter((line) => !nodes.includes(line)).map((line) => line.trim().replace(/p\w{24}/, "p"));
  expect(nodes).toHaveLength(4);
  expect(arrows).toEqual(["p -.-> t0", "p --> t1", "t1 --> p"]);
});
