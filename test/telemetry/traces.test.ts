import { context, propagation, SpanKind, trace } from "@opentelemetry/api";
import { AlwaysOffSampler } from "@opentelemetry/sdk-trace-node";
import { seconds } from "dcps";
import { createConsumer, createProducer } from "dcps/delivery";
import { createReplier, createRequester } from "dcps/rpc";
import { instrument, traceSample } from "dcps/telemetry";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { LOSSLESS, matchedPair, range } from "../support/simulation.js";
import { MessageTypeSupport } from "../support/types.js";
import { instrumentAll } from "./instrument-all.js";
import { inSpan, pathsTo, registerSdk, unregisterSdk } from "./sdk.js";

afterEach(unregisterSdk);

const SAMPLE = { id: 1, seq: 0 };

async function tracedPair(tracerOptions) {
  const sdk = registerSdk(tracerOptions);
  const pair = await matchedPair({ writer: LOSSLESS, reader: LOSSLESS });
  instrumentAll(pair.a.participant, pair.b.participant);
  const takeHeaders = async () => {
    await pair.network.run_for(seconds(1));
    return pair.reader.take().map(({ info }) => info.headers);
  };
  return { ...pair, sdk, takeHeaders };
}

test("a trace follows a sample to its handling and what that writes, and a listener is in no span", async () => {
  const { sdk, network, b, writer, reader } = await tracedPair();
  const next = b.participant
    .create_publisher()
    .create_datawriter(b.participant.create_topic("Next", MessageTypeSupport));
  const activeInListener = [];
  reader.on("data_available", () => {
    activeInListener.push(trace.getActiveSpan());
    reader.read();
    for (const sample of reader.take())
      void traceSample(sample, () => Promise.resolve().then(() => next.write(SAMPLE)));
  });
  await inSpan("root", () => writer.write(SAMPLE));
  await network.run_for(seconds(1));
  expect(activeInListener).toEqual([undefined]);
  expect(pathsTo(sdk.spans(), "receive Messages")).toEqual(["root > send Messages > receive Messages"]);
  expect(pathsTo(sdk.spans(), "send Next")).toEqual(["root > send Messages > process Messages > send Next"]);
});

test("a write that fails, and a handler that throws, mark their spans", async () => {
  const { sdk, network, writer, reader } = await tracedPair();
  await expect(inSpan("root", () => writer.write({ id: "x" }))).rejects.toThrow(/id/);
  await inSpan("root", () => writer.write(SAMPLE));
  await network.run_for(seconds(1));
  expect(() => traceSample(reader.take()[0], () => JSON.parse("{"))).toThrow(SyntaxError);
  const failed = sdk.spans().filter(({ error }) => error);
  expect(failed.map(({ name, attributes }) => [name, attributes["error.type"]])).toEqual([
    ["send Messages", "DdsError"],
    ["process Messages", "SyntaxError"],
  ]);
});

test("outside any span, a writer starts one trace a second", async () => {
  const { sdk, writer, takeHeaders } = await tracedPair();
  for (const _ of range(2)) {
    for (const seq of range(50)) await writer.write({ id: 1, seq });
    expect((await takeHeaders()).filter(({ traceparent }) => traceparent)).toHaveLength(1);
  }
  expect(sdk.spans()).toHaveLength(4);
});

test("the decision not to sample travels too", async () => {
  const { sdk, writer, takeHeaders } = await tracedPair({ sampler: new AlwaysOffSampler() });
  await inSpan("root", () => writer.write(SAMPLE));
  expect(await takeHeaders()).toEqual([{ traceparent: expect.stringMatching(/-00$/) }]);
  expect(sdk.spans()).toEqual([]);
});

test("nothing is sent with no SDK, or after a stop", async () => {
  const { network, a, writer, reader } = await matchedPair({ writer: LOSSLESS, reader: LOSSLESS });
  const stop = instrument(a.participant);
  await inSpan("root", () => writer.write(SAMPLE));
  stop();
  registerSdk();
  await inSpan("root", () => writer.write(SAMPLE));
  await network.run_for(seconds(1));
  const samples = reader.take();
  expect(samples.map(({ info }) => info.headers)).toEqual([{}, {}]);
  expect(traceSample(samples[0], () => 7)).toBe(7);
});

test("the caller's headers win, and what does not fit is left out with a warning", async () => {
  const { writer, takeHeaders } = await tracedPair();
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const write = (value, headers) =>
    context.with(propagation.setBaggage(context.active(), propagation.createBaggage({ note: { value } })), () =>
      inSpan("root", () => writer.write_w_params(SAMPLE, { headers })),
    );
  const own = { traceparent: `00-${"1".repeat(32)}-${"2".repeat(16)}-01` };
  const full = { full: "x".repeat(16 * 1024 - 28) };
  await write("small", { tenant: "north" });
  await write("small", { baggage: "mine=1" });
  await write("small", own);
  await write("x".repeat(3000));
  await write("small", full);
  const traceparent = expect.any(String);
  expect(await takeHeaders()).toEqual([
    { traceparent, tenant: "north", baggage: "note=small" },
    { traceparent, baggage: "mine=1" },
    own,
    { traceparent },
    full,
  ]);
  expect(warn.mock.calls[0][0]).toMatch(/"baggage" was not sent/);
});

test("a request's handler runs in the server's span, and its error is on both spans", async () => {
  const { sdk, a, b } = await tracedPair();
  const service = { name: "Echo", request: MessageTypeSupport, reply: MessageTypeSupport };
  await createReplier(b.participant, service, async (request) => {
    await inSpan("work");
    if (request.seq > 0) throw new Error("No.");
    return request;
  });
  const requester = await createRequester(a.participant, service);
  await inSpan("root", () => requester.request(SAMPLE));
  await expect(requester.request({ id: 1, seq: 1 })).rejects.toThrow("No.");
  expect(pathsTo(sdk.spans(), "work")).toEqual(["root > Echo > Echo > work", "Echo > Echo > work"]);
  expect(sdk.spans().flatMap(({ name, kind, error }) => (name === "Echo" ? [[kind, error]] : []))).toEqual([
    [SpanKind.SERVER, undefined],
    [SpanKind.CLIENT, undefined],
    [SpanKind.SERVER, "No."],
    [SpanKind.CLIENT, "No."],
  ]);
});

test("each attempt at a delivered message is in the trace of its own send", async () => {
  const { sdk, a, b } = await tracedPair();
  const producer = await createProducer(a.topic, { groups: ["billing"] });
  for (const seq of range(40)) await inSpan(`root ${seq}`, () => producer.send({ id: 1, seq }));
  await createConsumer(b.topic, { group: "billing" }, async ({ seq }, { attempt }) => {
    await inSpan(`work ${seq}`);
    if (seq === 7 && attempt === 1) throw new Error("Again.");
  });
  await producer.flush();
  const spans = sdk.spans();
  for (const seq of range(40)) {
    const path = `root ${seq} > send Messages > process Messages > work ${seq}`;
    expect(pathsTo(spans, `work ${seq}`)).toEqual(seq === 7 ? [path, path] : [path]);
  }
  expect(
    spans.flatMap(({ error, attributes }) => (error ? [[error, attributes["dcps.delivery.attempt"]]] : [])),
  ).toEqual([["Again.", 1]]);
  expect(spans.filter(({ name }) => name.includes("dcps/"))).toEqual([]);
});
