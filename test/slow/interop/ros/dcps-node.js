// This package as the node /ours, with the arguments, the input and the events that node.hpp lists.
// It also reports the graph, as "nodes {names}", and the GUID of its participant, as "started {guid}".
// With "traced" in place of a release, its calls carry a trace context.
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { DomainParticipantFactory, seconds } from "dcps";
import { loadTypes } from "dcps/codegen";
import { createNode } from "dcps/ros";
import { createReplier, createRequester } from "dcps/rpc";

const [role, convention] = process.argv.slice(2);
const report = (event, fields) => console.log(JSON.stringify({ event, ...fields }));
const options = { max_wait: seconds(30) };

function add({ a, b }) {
  report("request", { a: Number(a), b: Number(b) });
  return { sum: a + b };
}

/** Gives the function that makes a call, if it is a client. */
async function startRos() {
  const type = "example_interfaces/srv/AddTwoInts";
  const node = await createNode("ours");
  if (convention === "traced") {
    (await import("../../../telemetry/sdk.js")).registerSdk();
    (await import("dcps/telemetry")).instrument(node.participant);
  }
  const reportNodes = () => report("nodes", { names: node.getNodes().map(({ fullName }) => fullName) });
  report("started", { guid: node.participant.get_guid() });
  node.on("graph", reportNodes);
  reportNodes();
  if (role === "server") return void (await node.createService(type, "add", add));
  const client = await node.createClient(type, "add");
  return (request) => client.call(request, options);
}

async function startRpc() {
  const { wire } = await loadTypes(fileURLToPath(new URL("wire.idl", import.meta.url)));
  const service = { name: "Add", request: wire.RequestTypeSupport, reply: wire.ResponseTypeSupport };
  const participant = await DomainParticipantFactory.get_instance().create_participant(0, {
    network: { interface: "all" },
  });
  if (role === "server") return void (await createReplier(participant, service, add));
  const requester = await createRequester(participant, service);
  return (request) => requester.request(request, options);
}

const send = await (convention === "rpc" ? startRpc() : startRos());
let calls = 0;
for await (const line of createInterface({ input: process.stdin })) {
  const [a, b] = line.split(" ").map(BigInt);
  const call = ++calls;
  send({ a, b }).then(({ sum }) => report("reply", { call, sum: Number(sum) }));
}
