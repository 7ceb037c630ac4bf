// A node with a service, an action and a parameter: node examples/ros2/calculator.js
//   ros2 node info /calculator
//   ros2 service call /add_two_ints example_interfaces/srv/AddTwoInts "{a: 2, b: 3}"
//   ros2 action send_goal --feedback /fibonacci example_interfaces/action/Fibonacci "{order: 5}"
//   ros2 param set /calculator step_ms 100
import { setTimeout as sleep } from "node:timers/promises";
import { createNode } from "dcps/ros";

/** The next Fibonacci number would not fit an int32. */
const MAX_ORDER = 46;

const node = await createNode("calculator");
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => node.close());

const stepMs = node.declareParameter("step_ms", 500, {
  type: "integer",
  description: "How long each Fibonacci number takes",
  range: { min: 0, max: 60_000 },
});

async function fibonacci({ order }, { signal, publishFeedback }) {
  const sequence = [0, 1];
  while (sequence.length <= order) {
    await sleep(stepMs.get(), undefined, { signal });
    sequence.push(sequence.at(-1) + sequence.at(-2));
    await publishFeedback({ sequence });
  }
  return { sequence };
}

await node.createService("example_interfaces/srv/AddTwoInts", "add_two_ints", ({ a, b }) => ({ sum: a + b }));
await node.createActionServer("example_interfaces/action/Fibonacci", "fibonacci", fibonacci, {
  accept: ({ order }) => order >= 1 && order <= MAX_ORDER,
});
console.log("Ready");
