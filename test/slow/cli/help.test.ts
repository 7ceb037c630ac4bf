import { expect, test } from "vitest";
import { CLI, startProgram } from "../../support/programs.js";

const FOR_ROS_TOO = ["ls", "why", "monitor", "typeof", "echo", "pub", "record", "replay"];
const NEVER_FOR_ROS = ["durability", "perf pub", "perf sub", "perf ping", "perf pong"];

async function helpOf(command, { onTestFinished }) {
  const run = startProgram([CLI, ...command.split(" "), "--help"], { onFinished: onTestFinished });
  await run.ended;
  return run.stdout.replace(/\s+/g, " ");
}

test.for(FOR_ROS_TOO)("the help of %s gives the defaults for ROS 2", async (command, context) => {
  expect(await helpOf(command, context)).toMatch(/0, or ROS_DOMAIN_ID for ROS 2.*loopback, or all for ROS 2/);
});

test.for(NEVER_FOR_ROS)("the help of %s promises nothing for ROS 2", async (command, context) => {
  const help = await helpOf(command, context);
  expect(help).toMatch(/to join \(default: 0\).*DCPS_INTERFACE, else loopback\)/);
  expect(help).not.toContain("ROS");
});
