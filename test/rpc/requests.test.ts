import { getEventListeners } from "node:events";
import * as dds from "dcps";
import { createReplier, createRequester, RemoteError } from "dcps/rpc";
import { describe, expect, test } from "vitest";
import { range } from "../support/simulation.js";
import { ASK, domain, echo, follow, KeyedTypeSupport, manual, question } from "./support.js";

const { seconds, milliseconds } = dds;
const failure = (code, message) => ({ code, message: expect.stringMatching(message) });

describe.each(["zmq", "udp"])("over %s", (transport) => {
  const qos = { network: { transport } };

  test.each(range(12))("the first request is answered, whichever side starts first (seed %i)", async (seed) => {
    const d = domain({ seed, loss: 0.2, latency: milliseconds(5), jitter: milliseconds(20) }, qos);
    const handler = echo();
    if (seed % 2) await d.replier(handler);
    const reply = (await d.requester()).request(question(7), { max_wait: seconds(60) });
    if (seed % 2 === 0) await d.replier(handler);
    expect((await reply).n).toBe(7);
    expect(handler.handled).toEqual([7]);
  });

  test("two repliers share the requests of two requesters, and each is handled once", async () => {
    const d = domain({ seed: 3, loss: 0.05, latency: milliseconds(1) }, qos);
    const handlers = [echo("a"), echo("b")];
    for (const [index, handler] of handlers.entries()) await d.replier(handler, { instance: `r${index}` });
    const requesters = [await d.requester(), await d.requester()];
    for (const each of requesters) for (const instance of ["r0", "r1"]) await each.waitForReplier({ instance });
    const replies = await Promise.all(range(2000).map((n) => requesters[n % 2].request(question(n))));
    expect(replies.map(({ n }) => n)).toEqual(range(2000));
    expect(handlers.flatMap(({ handled }) => handled).sort((a, b) => a - b)).toEqual(range(2000));
    expect(handlers.map(({ handled }) => handled.length)).toEqual([1000, 1000]);
  });
});

test("requesters and repliers may all be in one participant", async () => {
  const d = domain();
  const on = await d.join();
  const handlers = [echo(), echo()];
  for (const handler of handlers) await d.replier(handler, { on });
  const requesters = [await d.requester({ on }), await d.requester({ on })];
  const replies = await Promise.all(range(20).map((n) => requesters[n % 2].request(question(n))));
  expect(replies.map(({ n }) => n)).toEqual(range(20));
  expect(handlers.flatMap(({ handled }) => handled).sort((a, b) => a - b)).toEqual(range(20));
});

test("a request goes to the instance that it names, and waits for it without holding up others", async () => {
  const d = domain();
  await d.replier(echo("six"), { instance: "truck-6" });
  const requester = await d.requester();
  const named = requester.request(question(1), { instance: "truck-7" });
  expect((await requester.request(question(2))).by).toBe("six");
  await d.replier(echo("seven"), { instance: "truck-7" });
  expect((await named).by).toBe("seven");
  expect(requester.instances).toEqual(["truck-6", "truck-7"]);
});

test("handlers run side by side, and may answer in any order", async () => {
  const d = domain();
  const handler = manual();
  await d.replier(handler);
  const requester = await d.requester();
  const replies = range(3).map((n) => follow(requester.request(question(n), { headers: { turn: `${n}` } })));
  await d.network.run_until(() => handler.calls.length === 3);
  expect(handler.calls.map(({ headers }) => headers)).toEqual([{ turn: "0" }, { turn: "1" }, { turn: "2" }]);
  handler.calls[2].answer();
  await d.network.run_for(seconds(1));
  expect(replies.map(({ value }) => value?.n)).toEqual([undefined, undefined, 2]);
});

test("the caller may change its object once the call has returned", async () => {
  const d = domain();
  const requester = await d.requester();
  const request = question(1, 1);
  const reply = requester.request(request);
  [request.n, request.bytes[0]] = [2, 2];
  await d.replier(echo());
  expect(await reply).toEqual({ n: 1, by: "", bytes: Uint8Array.of(0) });
});

describe("TIMEOUT says", () => {
  test("that there was no replier, after 10 s by default", async () => {
    const d = domain();
    const reply = follow((await d.requester()).request(question(1)));
    await d.network.run_for(milliseconds(9990));
    expect(reply.isSettled).toBe(false);
    await d.network.run_for(milliseconds(20));
    expect(reply.error).toMatchObject(failure(dds.RETCODE_TIMEOUT, /10 s for "Test\/Ask"\. No replier was found/));
  });

  test("which instances there were", async () => {
    const d = domain();
    await d.replier(echo(), { instance: "truck-6" });
    await expect((await d.requester()).request(question(1), { instance: "truck-7" })).rejects.toMatchObject(
      failure(dds.RETCODE_TIMEOUT, /No replier .*"truck-7".*"truck-6"/),
    );
  });

  test("that a replier has other types", async () => {
    const d = domain();
    await d.replier(() => ({ n: 1 }), { service: { ...ASK, reply: KeyedTypeSupport } });
    await expect((await d.requester()).request(question(1))).rejects.toMatchObject(
      failure(dds.RETCODE_TIMEOUT, /No replier was found.*Keyed/),
    );
  });

  test("that a replier had the request, whose handler then sees its signal abort", async () => {
    const d = domain();
    const handler = manual();
    await d.replier(handler);
    await expect((await d.requester()).request(question(1), { max_wait: seconds(2) })).rejects.toMatchObject(
      failure(dds.RETCODE_TIMEOUT, /A replier was found, and was sent/),
    );
    await d.network.run_until(() => handler.calls[0].signal.aborted, seconds(1));
  });
});

test("a request that timed out unsent is not sent to a replier that comes later", async () => {
  const d = domain();
  const requester = await d.requester();
  await expect(requester.request(question(1), { max_wait: seconds(1) })).rejects.toThrow(/TIMEOUT/);
  const handler = echo();
  await d.replier(handler);
  await requester.request(question(2));
  expect(handler.handled).toEqual([2]);
});

test("a signal cancels its requests, sent or not, with one listener that is then removed", async () => {
  const d = domain();
  const handler = manual();
  await d.replier(handler, { concurrency: 10 });
  const requester = await d.requester({ maxOutstanding: 15 });
  const controller = new AbortController();
  const { signal } = controller;
  const replies = range(20).map((n) => follow(requester.request(question(n), { signal })));
  await d.network.run_for(seconds(1));
  expect(getEventListeners(signal, "abort")).toHaveLength(1);
  controller.abort("enough");
  await d.network.run_for(seconds(1));
  expect(replies.map(({ error }) => error)).toEqual(Array(20).fill("enough"));
  expect(handler.calls.map((call) => call.signal.aborted)).toEqual(Array(10).fill(true));
  expect(getEventListeners(signal, "abort")).toEqual([]);
  for (const call of handler.calls) call.answer();
  await d.network.run_for(seconds(1));
  expect(handler.calls).toHaveLength(10);
  await expect(requester.request(question(0), { signal })).rejects.toBe("enough");
});

test("maxOutstanding bounds what a replier is sent, and the rest follow in order", async () => {
  const d = domain();
  const handler = manual();
  await d.replier(handler);
  const requester = await d.requester({ maxOutstanding: 2 });
  const replies = range(4).map((n) => follow(requester.request(question(n), { max_wait: seconds(n < 3 ? 60 : 5) })));
  await d.network.run_for(seconds(1));
  expect(handler.calls.map(({ n }) => n)).toEqual([0, 1]);
  handler.calls[1].answer();
  await d.network.run_for(seconds(5));
  expect(handler.calls.map(({ n }) => n)).toEqual([0, 1, 2]);
  expect(replies[3].error).toMatchObject(failure(dds.RETCODE_TIMEOUT, /One was found.*not sent/));
});

describe("a handler that fails", () => {
  const thrown = (value) => () => {
    throw value;
  };
  test.each([
    ["throws", thrown(new Error("no fuel\nat all")), "no fuel\nat all"],
    ["rejects", () => Promise.reject(new RangeError("too far")), "too far"],
    ["throws a string", thrown("plain"), "plain"],
    ["throws undefined", thrown(undefined), "undefined"],
    ["throws a long text", thrown(new Error("€".repeat(50_000))), "€".repeat(4096)],
    ["returns nothing", () => {}, expect.stringMatching(/reply could not be sent.*Answer/)],
  ])("rejects its request if it %s, and the replier goes on", async (_, fail, message) => {
    const d = domain({}, { network: { transport: "udp" } });
    await d.replier((request) => (request.n === 1 ? fail() : echo()(request)));
    const requester = await d.requester();
    const error = await requester.request(question(1)).catch((caught) => caught);
    expect(error).toBeInstanceOf(RemoteError);
    expect(error).toMatchObject({ code: dds.RETCODE_ERROR, message });
    expect((await requester.request(question(2))).n).toBe(2);
  });

  test("cannot put control characters in the requester's message", async () => {
    const d = domain();
    await d.replier(thrown(new Error("\u001b[2Jgone")));
    const error = await (await d.requester()).request(question(1)).catch((caught) => caught);
    expect(error.message).toMatch(/^[ -~]+gone$/);
  });
});

test("a keyed type leaves no instance behind, and keeps the order of requests", async () => {
  const d = domain({}, { network: { limits: { max_cache_bytes: 2 ** 18 } } });
  const service = { name: "Keyed", request: KeyedTypeSupport, reply: KeyedTypeSupport };
  const handled = [];
  await d.replier((request) => handled.push(request.n) && request, { service });
  const requester = await d.requester({ service, maxOutstanding: 50 });
  const keys = [1, 2, 1, ...range(3000, 10)];
  const replies = await Promise.all(keys.map((n) => requester.request({ n }, { max_wait: seconds(60) })));
  expect(replies.map(({ n }) => n)).toEqual(keys);
  expect(handled).toEqual(keys);
});

test("requests that exceed max_cache_bytes together wait their turn", async () => {
  const d = domain({}, { network: { limits: { max_cache_bytes: 2 ** 20, send_window_bytes: 2 ** 16 } } });
  await d.replier(echo());
  const requester = await d.requester();
  await requester.waitForReplier();
  const replies = await Promise.all(range(60).map((n) => requester.request(question(n, 100_000))));
  expect(replies.map(({ n, bytes }) => [n, bytes.length])).toEqual(range(60).map((n) => [n, 100_000]));
});

test("the participant's listener and default QoS do not disturb it, and its default partition applies", async () => {
  const d = domain({}, { entity_factory: { autoenable_created_entities: false } });
  const calls = [];
  const join = async (name) => {
    const on = await d.join();
    on.set_listener({ on_data_on_readers: () => calls.push(1), on_subscription_matched: () => calls.push(2) });
    on.set_default_publisher_qos({ partition: { name: [name] } });
    on.set_default_subscriber_qos({ partition: { name: [name] }, presentation: { coherent_access: true } });
    return on;
  };
  await d.replier(echo("south"), { on: await join("south") });
  await d.replier(echo("north"), { on: await join("north") });
  const requester = await d.requester({ on: await join("north") });
  await d.network.run_for(seconds(1));
  const replies = await Promise.all(range(4).map((n) => requester.request(question(n))));
  expect(replies.map(({ by }) => by)).toEqual(Array(4).fill("north"));
  expect(calls).toEqual([]);
});

test("a mistake is refused at once, with its name", async () => {
  const d = domain();
  const requester = await d.requester();
  const { participant } = requester;
  const mistakes = [
    [() => requester.request({ n: -1, bytes: [] }), /Question\.n/],
    [() => requester.request(question(1), { timeout: 5 }), /timeout/],
    [() => requester.request(question(1), { max_wait: 5 }), /max_wait/],
    [() => requester.request(question(1), { instance: "" }), /instance/],
    [() => requester.request(question(1), { signal: {} }), /signal/],
    [() => requester.request(question(1), { headers: { "dcps.rpc": "cancel" } }), /reserved/],
    [() => createRequester(undefined, ASK), /participant/],
    [() => createRequester(participant, "Ask"), /service/],
    [() => createRequester(participant, { ...ASK, reply: undefined }), /reply/],
    [() => createRequester(participant, ASK, { maxOutstanding: 0 }), /maxOutstanding/],
    [() => createReplier(participant, ASK, {}), /handler/],
    [() => createReplier(participant, ASK, echo(), { concurrency: 1.5 }), /concurrency/],
  ];
  for (const [call, message] of mistakes) {
    await expect(call()).rejects.toMatchObject(failure(dds.RETCODE_BAD_PARAMETER, message));
  }
  await d.replier(echo());
  await requester.waitForReplier();
  await expect(requester.request({ n: -1, bytes: [] })).rejects.toThrow(/Question\.n/);
  expect((await requester.request(question(1))).n).toBe(1);
});
