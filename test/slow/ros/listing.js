// Prints the nodes in the graph, once those that the arguments name are among them.
import { createNode } from "dcps/ros";

const node = await createNode("listing");
const names = () => node.getNodes().map(({ name }) => name);
await node.waitForGraph(() => process.argv.slice(2).every((name) => names().includes(name)));
console.log(names().join());
await node.close();
