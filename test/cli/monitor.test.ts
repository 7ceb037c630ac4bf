import { EXCLUSIVE_OWNERSHIP_QOS, seconds } from "dcps";
import { loadTypes } from "dcps/codegen";
import { SimulatedNetwork } from "dcps/testing";
import { expect, test, vi } from "vitest";
import { Monitor } from "../../src/cli/monitor/monitor.js";
import { Plot } from "../../src/cli/monitor/plot.js";
import { formatSample, membersOf } from "../../src/cli/monitor/sample-text.js";
import { watchOnly } from "../support/probes.js";
import { imitateNode, STRING } from "./ros-imitation.js";
import { endpointsOf } from "./support.js";

const typeOf = async (members) => (await loadTypes({ text: `struct Item { ${members} };` })).ItemTypeSupport;

const NO_AUTODISPOSE = { writer_data_lifecycle: { autodispose_unregistered_instances: false } };

/** `look` keeps the topic Items open for some seconds of virtual time, and gives the last answer. */
async function monitorOf(network, { onTestFinished }) {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const tool = await network.factory.create_participant(0);
  watchOnly(tool);
  const monitor = new Monitor(tool, []);
  onTestFinished(() => {
    monitor.close();
    vi.useRealTimers();
  });
  const ask = (query) => monitor.answer({ topic: "Items", ...query });
  async function look(duration, query) {
    for (let tick = 0; tick < 4 * duration; tick++) {
      ask(query);
      await network.run_for(seconds(0.25));
      vi.advanceTimersByTime(250);
    }
    return ask(query);
  }
  return { tool, ask, look };
}

async function writerOf(network, type, qos) {
  const plant = endpointsOf(await network.factory.create_participant(0));
  return { participant: plant.participant, writer: plant.writer({ topic: "Items", type, qos }) };
}

test("the monitor learns the type of a writer that did not answer at first", async (context) => {
  const network = new SimulatedNetwork();
  const { tool, ask, look } = await monitorOf(network, context);
  const { participant, writer } = await writerOf(network, await typeOf("long count;"));
  await network.run_for(seconds(1));
  network.split([tool], [participant]);
  expect((await look(6)).topic.typeProblem).toMatch(/do not answer/);
  network.heal();
  await look(4);
  await writer.write({ count: 7 });
  await network.run_for(seconds(0.1));
  expect(ask().topic).toMatchObject({ data: { samples: [{ text: "count: 7" }] } });
  expect(ask().topic.typeProblem).toBeUndefined();
});

test("the monitor says that it leaves out a writer of another type, and reads it once it is alone", async (context) => {
  const network = new SimulatedNetwork();
  const { look } = await monitorOf(network, context);
  const plants = [await writerOf(network, await typeOf("long a;")), await writerOf(network, await typeOf("double b;"))];
  const { traffic, topic } = await look(3);
  expect(traffic).toMatchObject([{ otherTypeWriters: 1 }]);
  const [read, other] = topic.idl.join().includes("long a") ? plants : plants.toReversed();
  read.writer.get_publisher().delete_datawriter(read.writer);
  await look(2);
  await other.writer.write(other === plants[0] ? { a: 1 } : { b: 1 });
  expect(await look(1)).toMatchObject({
    traffic: [{ otherTypeWriters: 0 }],
    topic: { data: { samples: [{ text: other === plants[0] ? "a: 1" : "b: 1" }] } },
  });
});

test("a link to an instance plots that instance, in whatever order the instances arrive", async (context) => {
  const network = new SimulatedNetwork();
  const { ask, look } = await monitorOf(network, context);
  const { writer } = await writerOf(network, await typeOf("@key string name; long count;"));
  await look(2);
  for (const name of ["a", "b"]) await writer.write({ name, count: 1 });
  const link = { member: "count", instance: (await look(1)).topic.data.instances[0].id };
  expect((await look(3, { topic: undefined })).traffic).toEqual([]);
  await look(2, link);
  for (const name of ["b", "a"]) await writer.write({ name, count: 2 });
  await network.run_for(seconds(0.1));
  expect(ask(link).topic.data.plot.series).toMatchObject([{ label: 'name: "a"', values: [2] }]);
});

async function writeInstances(writer, count) {
  for (let id = 0; id < count; id++) await writer.write({ id });
}

function instancesHeldBy(tool) {
  const readers = [...tool.children].flatMap((child) => child.lookup_datareader?.("Items") ?? []);
  expect(readers).toHaveLength(1);
  return readers[0].impl.history.instances.size;
}

test("the monitor follows the instances that it lists, and forgets the others", async (context) => {
  const network = new SimulatedNetwork();
  const { tool, look } = await monitorOf(network, context);
  const { writer } = await writerOf(network, await typeOf("@key long id;"), NO_AUTODISPOSE);
  await look(1);
  await writeInstances(writer, 3000);
  await look(0.5);
  await writer.dispose({ id: 1 });
  await writer.unregister_instance({ id: 2 });
  const { data } = (await look(0.5)).topic;
  expect(data.instances.slice(0, 4).map(({ state }) => state)).toEqual(["alive", "disposed", "no writers", "alive"]);
  expect(data).toMatchObject({ hasMoreInstances: true, mayShowWeakerWriters: false });
  expect(instancesHeldBy(tool)).toBeLessThanOrEqual(1000);
  writer.get_publisher().delete_datawriter(writer);
  expect((await look(0.5)).topic.data.instances.map(({ key, state }) => `${key} ${state}`)).toEqual(
    Array.from({ length: 500 }, (_, id) => `id: ${id} ${id === 1 ? "disposed" : "no writers"}`),
  );
});

test("the monitor applies EXCLUSIVE ownership to the instances that it lists, and says when not to all", async (context) => {
  const network = new SimulatedNetwork();
  const { tool, look } = await monitorOf(network, context);
  const type = await typeOf("@key long id;");
  const withStrength = (value) => ({ ownership: { kind: EXCLUSIVE_OWNERSHIP_QOS }, ownership_strength: { value } });
  const [weak, strong] = [
    await writerOf(network, type, withStrength(1)),
    await writerOf(network, type, withStrength(2)),
  ];
  await look(1);
  for (const [count, hidden, mayShowWeakerWriters] of [
    [2000, 600, false],
    [17_000, 0, true],
  ]) {
    await writeInstances(strong.writer, count);
    await look(0.5);
    await weak.writer.write({ id: hidden });
    const { data } = (await look(0.5)).topic;
    expect([data.samples[0].text, data.mayShowWeakerWriters]).toEqual([`id: ${count - 1}`, mayShowWeakerWriters]);
  }
  expect(instancesHeldBy(tool)).toBeLessThanOrEqual(16_384);
});

test("the monitor names ROS 2 nodes, and tells their topics from those that ROS 2 makes", async (context) => {
  const network = new SimulatedNetwork();
  const talker = await imitateNode(await network.factory.create_participant(0), "/", "talker");
  talker.writer("rt/chatter", STRING);
  await talker.serve("/arm", "std_srvs/srv/SetBool");
  await talker.announce();
  const tool = await network.factory.create_participant(0);
  watchOnly(tool);
  const monitor = new Monitor(tool, []);
  context.onTestFinished(() => monitor.close());
  await network.run_for(seconds(1));
  const { participants, topics } = monitor.answer({}).domain;
  expect(participants).toMatchObject([{ name: "/talker" }]);
  expect(topics.filter(({ isInternal }) => !isInternal)).toMatchObject([
    { id: "rt%2Fchatter", rosName: "/chatter", typeNames: ["std_msgs/msg/String"] },
  ]);
});

test("every member that the monitor offers to plot gives its value", async () => {
  const { AllTypeSupport: type } = await loadTypes({
    text: `enum Mode { IDLE, RUN };
      union Either switch (long) { case 1: short one; case 2: string two; };
      struct All {
        Mode mode; Either either; long grid[2][1]; map<string, double> limits; fixed<4, 2> price; boolean on;
        @optional long absent; char digit;
      };`,
  });
  const limits = new Map([["a].b", -0.5]]);
  const sample = type.create({ mode: 1, either: { one: 2 }, grid: [[3], [4]], limits, price: "12.50", digit: "5" });
  expect(formatSample(type.model, sample)).toBe(
    'mode: RUN, either: {discriminator: 1, one: 2}, grid: [[3], [4]], limits: {["a].b"]: -0.5}, price: 12.50, ' +
      'on: false, digit: "5"',
  );
  const plotted = membersOf(type.model, sample)
    .filter(({ isNumeric }) => isNumeric)
    .flatMap(({ path }) => {
      const plot = new Plot(path, undefined);
      plot.add({ key: () => "", time: 0 }, sample);
      return plot.view().series[0].values;
    });
  expect(plotted).toEqual([1, 1, 2, 3, 4, -0.5, 12.5, 0]);
});
