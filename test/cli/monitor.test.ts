import { seconds } from "dcps";
import { loadTypes } from "dcps/codegen";
import { SimulatedNetwork } from "dcps/testing";
import { expect, test } from "vitest";
import { Monitor } from "../../src/cli/monitor/monitor.js";
import { Plot } from "../../src/cli/monitor/plot.js";
import { formatSample, membersOf } from "../../src/cli/monitor/sample-text.js";
import { watchOnly } from "../support/probes.js";
import { imitateNode, STRING } from "./ros-imitation.js";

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
