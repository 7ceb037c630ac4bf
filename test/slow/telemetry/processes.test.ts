import { expect, onTestFinished, test } from "vitest";
import { startProgram } from "../../support/programs.js";
import { pathsTo } from "../../telemetry/sdk.js";
import { NatsServer } from "../delivery/nats-server.js";

const PEER = "test/slow/telemetry/peer.js";
const PROCESSED = "root > send Jobs > process Jobs > work";

async function reportOf(program) {
  const { code, lines, errors } = await program.ended;
  expect({ code, errors }).toEqual({ code: 0, errors: "" });
  return JSON.parse(lines[0]);
}

async function exchange(...args) {
  const receiving = startProgram([PEER, "receiver", ...args]);
  const sender = await reportOf(startProgram([PEER, "sender", ...args]));
  receiving.child.stdin.end();
  const receiver = await reportOf(receiving);
  return { sender, receiver, paths: pathsTo([...sender.spans, ...receiver.spans], "work") };
}

test("one trace follows a sample to another process, and both have metrics", async () => {
  const { sender, receiver, paths } = await exchange("sample");
  expect(paths).toEqual([PROCESSED]);
  expect([sender.metrics["dcps.writer.samples"], receiver.metrics["dcps.reader.samples"]]).toEqual([1, 1]);
});

test("one trace follows a request", async () => {
  expect((await exchange("request")).paths).toEqual(["root > Jobs > Jobs > work"]);
});

test("one trace follows a message and its retry", async () => {
  expect((await exchange("message")).paths).toEqual([PROCESSED, PROCESSED]);
});

test("one trace follows a message and its retry through a broker", async () => {
  const server = new NatsServer();
  onTestFinished(() => server.remove());
  await server.start();
  expect((await exchange("message", server.url)).paths).toEqual([PROCESSED, PROCESSED]);
});
