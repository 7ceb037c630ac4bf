// Uses examples/ros2/calculator.js, and then has a goal running until that ends. It prints what it gets.
import { createNode } from "dcps/ros";

const node = await createNode("operator");
await node.waitForGraph(() => node.getNodes().some(({ name }) => name === "calculator"));

const adder = await node.createClient("example_interfaces/srv/AddTwoInts", "add_two_ints");
console.log(`sum ${(await adder.call({ a: 2n, b: 3n })).sum}`);

const setter = await node.createClient("rcl_interfaces/srv/SetParameters", "/calculator/set_parameters");
const setStep = (integer_value) =>
  setter.call({ parameters: [{ name: "step_ms", value: { type: 2, integer_value } }] });
const counter = await node.createActionClient("example_interfaces/action/Fibonacci", "fibonacci");
await setStep(0n);
console.log(`sequence ${(await counter.call({ order: 5 })).sequence}`);

await setStep(60_000n);
const goal = await counter.sendGoal({ order: 5 });
// The goal's result was asked for before this request, so the server has that by the time of the response.
await adder.call();
console.log("waiting");
console.log(await goal.result.catch(({ status }) => status));

await node.waitForGraph(() => node.getNodes().length === 1);
await node.close();
