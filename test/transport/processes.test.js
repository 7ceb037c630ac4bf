import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { expect, test } from "vitest";
import { startBare } from "./start-bare.js";

test("a listener's exception is uncaught but ends no receive loop, and a stopped peer delays no exit", async () => {
  const [a, b] = [startBare({ name: "a", throws: true }), startBare({ name: "b" })];
  await a.prints("uncaught zmq", "uncaught udp");
  await a.prints("zmq from b", "udp from b");
  b.child.kill("SIGSTOP");
  expect(await a.stop()).toBe(0);
});

test("a worker thread may be terminated as soon as it has closed", async () => {
  const network = new URL("../../dist/src/transport/system-network.js", import.meta.url);
  const source = `
    import(${JSON.stringify(network)}).then(async ({ systemNetwork }) => {
      const guidPrefix = systemNetwork.newGuidPrefix();
      const options = { domainId: 12, guidPrefix, interfaces: ["loopback"], multicast: false, peers: [], zmq: true };
      const onZmqReady = () => transport.close().then(() => require("node:worker_threads").parentPort.postMessage("closed"));
      const transport = await systemNetwork.open(options, { onZmqReady });
      transport.openZmq(guidPrefix, { host: "127.0.0.1", port: transport.zmqPort });
    });`;
  const worker = new Worker(source, { eval: true });
  expect(await once(worker, "message")).toEqual(["closed"]);
  await worker.terminate();
});
