import { expect, test } from "vitest";
import { connect, createHost } from "../../support/namespaces.js";
import { startProgram } from "../../support/programs.js";

const start = (host, args, variables = {}) => startProgram(args, { host, env: { ...process.env, ...variables } });

function twoHosts() {
  const hosts = [createHost(), createHost()];
  connect(...hosts);
  return hosts;
}

test("nodes on two hosts meet with no settings, and each process ends once its node has closed", async () => {
  const [near, far] = twoHosts();
  const calculator = start(far, ["examples/ros2/calculator.js"]);
  await calculator.printed("Ready");
  const operator = start(near, ["test/slow/ros/operator.js"]);
  await operator.printed("waiting");
  calculator.child.kill("SIGTERM");
  expect(await calculator.ended).toEqual({ code: 0, lines: ["Ready"], errors: "" });
  const lines = ["sum 5", "sequence 0,1,1,2,3,5", "waiting", "aborted"];
  expect(await operator.ended).toEqual({ code: 0, lines, errors: "" });
});

test.each([{ ROS_LOCALHOST_ONLY: "1" }, { ROS_AUTOMATIC_DISCOVERY_RANGE: "LOCALHOST" }])(
  "under %j, a node is met by a default one on its host, and by none on another",
  async (variables) => {
    const [near, far] = twoHosts();
    await start(near, ["examples/ros2/calculator.js"], variables).printed("Ready");
    const listOn = async (host, ...awaited) =>
      (await start(host, ["test/slow/ros/listing.js", ...awaited]).ended).lines;
    expect(await listOn(near, "calculator")).toEqual(["calculator,listing"]);
    expect(await listOn(far)).toEqual(["listing"]);
  },
);
