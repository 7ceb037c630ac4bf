import { createNode } from "dcps/ros";
import { SimulatedNetwork } from "dcps/testing";

export const STRING = "std_msgs/msg/String";

/** A simulated network, with a node for each name. `join` adds another. */
export async function startNodes(names, options = {}) {
  const network = new SimulatedNetwork(options);
  const join = (name, nodeOptions = {}) => createNode(name, { factory: network.factory, ...nodeOptions });
  const nodes = [];
  for (const name of names) nodes.push(await join(name));
  return { network, join, nodes };
}

/** The errors that a node emits. */
export function errorsOf(node) {
  const errors = [];
  node.on("error", (error) => errors.push(error));
  return errors;
}

/** Subscribes to a topic of strings, and gives the array that they are added to. */
export async function listen(node, topic, options = {}) {
  const heard = [];
  await node.createSubscription(STRING, topic, ({ data }) => heard.push(data), options);
  return heard;
}
