import * as dds from "dcps";
import { describe, expect, test } from "vitest";
import { range } from "../support/simulation.js";
import { ASK, domain, echo, follow, manual, question } from "./support.js";

const { seconds, milliseconds, DURATION_INFINITE } = dds;
const FOREVER = { max_wait: DURATION_INFINITE };
const leaseOf = (count) => ({ network: { lease_duration: seconds(count) } });

/** A requester with one request in the hands of a replier's handler. */
async function inFlight(d = domain({ latency: milliseconds(5) }, leaseOf(4))) {
  const handler = manual();
  const [replier, requester] = [await d.replier(handler), await d.requester()];
  const reply = follow(requester.request(question(1), FOREVER));
  await d.network.run_until(() => handler.calls.length === 1);
  return { d, network: d.network, replier, requester, reply, call: handler.calls[0] };
}

test("a replier that dies fails its request at its lease, and no other is sent that request", async () => {
  const { d, network, replier, requester, reply } = await inFlight();
  const other = echo();
  await d.replier(other);
  network.crash(replier.participant);
  await network.run_for(seconds(2));
  expect(reply.isSettled).toBe(false);
  await network.run_for(seconds(2.1));
  expect(reply.error).toMatchObject({ code: dds.RETCODE_ERROR, message: expect.stringMatching(/lease has ended/) });
  await requester.request(question(2));
  expect(other.handled).toEqual([2]);
});

describe("while the lease of a dead replier runs", () => {
  async function failuresAfterRestart(instance) {
    const d = domain({}, leaseOf(60));
    const [dead, requester] = [await d.replier(echo(), { instance }), await d.requester()];
    await requester.request(question(0));
    d.network.crash(dead.participant);
    await d.replier(echo(), { instance });
    await d.network.run_for(seconds(1));
    let failures = 0;
    for (const n of range(10))
      await requester.request(question(n), { instance, max_wait: seconds(1) }).catch(() => failures++);
    return failures;
  }

  test("one request at most goes to it", async () => expect(await failuresAfterRestart(undefined)).toBe(1));

  test("none does that names the instance of its successor", async () =>
    expect(await failuresAfterRestart("truck")).toBe(0));
});

test("a replier that was only slow is used again", async () => {
  const d = domain();
  const handlers = [echo(), echo()];
  const repliers = [await d.replier(handlers[0], { instance: "a" }), await d.replier(handlers[1])];
  const requester = await d.requester();
  await d.network.run_for(seconds(1));
  const resume = d.network.pause(repliers[0].participant);
  await expect(requester.request(question(0), { instance: "a", max_wait: seconds(1) })).rejects.toThrow(/TIMEOUT/);
  resume();
  await d.network.run_for(seconds(11));
  for (const n of range(4, 1)) await requester.request(question(n));
  expect(handlers[1].handled).toHaveLength(2);
});

test("a replier whose handlers are stuck is avoided while another answers", async () => {
  const d = domain();
  const stuck = manual();
  for (const handler of [stuck, echo()]) await d.replier(handler);
  const requester = await d.requester();
  await d.network.run_for(seconds(1));
  for (const n of range(8)) await requester.request(question(n), { max_wait: seconds(1) }).catch(() => {});
  expect(stuck.calls).toHaveLength(1);
});

test("a handler may await its replier's close while a request waits for its place", async () => {
  const d = domain();
  const handler = async (request) => {
    await replier.close();
    return echo()(request);
  };
  const replier = await d.replier(handler, { concurrency: 1 });
  const requester = await d.requester();
  const replies = await Promise.all(range(2).map((n) => requester.request(question(n), { max_wait: seconds(1) })));
  expect(replies.map(({ n }) => n)).toEqual([0, 1]);
});

test.each([
  ["dies", ({ network, requester }) => network.crash(requester.participant)],
  ["closes", ({ requester }) => requester.close()],
  ["closes its participant", ({ requester }) => requester.participant.close()],
])("a requester that %s aborts its handlers' signals", async (how, end) => {
  const state = await inFlight();
  await end(state);
  await state.network.run_until(() => state.call.signal.aborted, seconds(5));
  if (how === "dies") return;
  expect(state.reply.error.code).toBe(dds.RETCODE_ALREADY_DELETED);
  await expect(state.requester.request(question(2))).rejects.toThrow(/ALREADY_DELETED/);
  await state.requester.close();
});

test("a requester that the replier alone had lost is told so when it returns", async () => {
  const d = domain();
  const handler = manual();
  const replier = await d.replier(handler, { on: await d.network.factory.create_participant(0, leaseOf(60)) });
  const requester = await d.requester({ on: await d.network.factory.create_participant(0, leaseOf(2)) });
  const reply = follow(requester.request(question(1), FOREVER));
  await d.network.run_until(() => handler.calls.length === 1);
  d.network.split(requester.participant, replier.participant);
  await d.network.run_for(seconds(3));
  const later = follow(requester.request(question(2), FOREVER));
  d.network.heal();
  await d.network.run_until(() => reply.isSettled && handler.calls.length === 2);
  expect(reply.error.message).toMatch(/lost touch/);
  handler.calls[1].answer();
  await d.network.run_until(() => later.value);
  expect(handler.calls.map(({ n }) => n)).toEqual([1, 2]);
});

test("a cut that is shorter than the leases loses nothing", async () => {
  const { network, replier, requester, reply, call } = await inFlight();
  network.split(requester.participant, replier.participant);
  call.answer();
  await network.run_for(seconds(1));
  network.heal();
  await network.run_until(() => reply.isSettled);
  expect(reply.value.n).toBe(1);
});

describe.each([
  ["a replier", (replier, options) => replier.close(options)],
  ["a replier's participant", (replier, options) => replier.participant.close(options)],
])("%s that closes", (_, close) => {
  test("finishes its requests first", async () => {
    const { network, replier, reply, call } = await inFlight();
    const closed = follow(close(replier));
    await network.run_for(seconds(10));
    expect([closed.isSettled, call.signal.aborted]).toEqual([false, false]);
    call.answer();
    await network.run_until(() => closed.isSettled);
    expect(reply.value.n).toBe(1);
  });

  test("fails those that are left after max_wait", async () => {
    const { network, replier, reply, call } = await inFlight();
    await close(replier, { max_wait: seconds(1) });
    await network.run_until(() => reply.isSettled, seconds(1));
    expect(reply.error.code).toBe(dds.RETCODE_ERROR);
    expect(call.signal.aborted).toBe(true);
  });

  test("passes to its successor the requests that were on their way to it", async () => {
    const d = domain({ latency: milliseconds(20) });
    const [first, second] = [echo(), echo()];
    const [replier, requester] = [await d.replier(first), await d.requester()];
    await requester.request(question(0));
    const replies = Promise.all(range(5, 1).map((n) => requester.request(question(n))));
    await close(replier);
    await d.replier(second);
    expect((await replies).map(({ n }) => n)).toEqual(range(5, 1));
    expect([first.handled, second.handled]).toEqual([[0], range(5, 1)]);
  });

  test("from its own handler still sends that handler's reply", async () => {
    const d = domain();
    let closed;
    const replier = await d.replier(async (request) => {
      await null;
      closed = close(replier);
      await null;
      return echo()(request);
    });
    expect((await (await d.requester()).request(question(1))).n).toBe(1);
    await closed;
  });
});

test("a handler may await the close of its own replier", async () => {
  const d = domain();
  const replier = await d.replier(async (request) => {
    await replier.close();
    return echo()(request);
  });
  expect((await (await d.requester()).request(question(1))).n).toBe(1);
});

describe("a handler that awaits the close of its participant", () => {
  async function closingReplier({ options, concurrency, afterClose = echo() } = {}) {
    const d = domain({ latency: milliseconds(5) });
    const results = [];
    const handler = async (request) => {
      results.push(await participant.close(options));
      return afterClose(request);
    };
    const { participant } = await d.replier(handler, { concurrency });
    return { network: d.network, participant, results, requester: await d.requester() };
  }

  test.each([undefined, milliseconds(0), milliseconds(300)])("has its reply sent, at max_wait %o", async (max_wait) => {
    const { participant, requester, results } = await closingReplier({ options: { max_wait } });
    expect((await requester.request(question(1))).n).toBe(1);
    expect(results).toEqual([{ undelivered: 0 }]);
    await participant.close();
    expect(() => participant.get_guid()).toThrow(/ALREADY_DELETED/);
  });

  test.each([1, 8])("is one of several that are all answered, at a concurrency of %i", async (concurrency) => {
    const { requester } = await closingReplier({ concurrency });
    const replies = await Promise.all(range(3).map((n) => requester.request(question(n))));
    expect(replies.map(({ n }) => n)).toEqual(range(3));
  });

  test("goes on once the other writers are deleted, and is told what they did not deliver", async () => {
    const { network, participant, requester, results } = await closingReplier();
    const qos = { reliability: { kind: dds.RELIABLE_RELIABILITY_QOS } };
    const other = await network.factory.create_participant(0);
    other.create_subscriber().create_datareader(other.create_topic("Log", ASK.request), qos);
    const writer = participant.create_publisher().create_datawriter(participant.create_topic("Log", ASK.request), qos);
    await writer.wait_for_matched();
    network.pause(other);
    await writer.write(question(0));
    expect((await requester.request(question(1), FOREVER)).n).toBe(1);
    expect(results).toEqual([{ undelivered: 1 }]);
  });

  test("holds up the close for other callers, until its time is up", async () => {
    const afterClose = () => new Promise(() => {});
    const { network, participant, requester, results } = await closingReplier({ afterClose });
    const reply = follow(requester.request(question(1), FOREVER));
    await network.run_until(() => results.length === 1);
    const closed = follow(participant.close());
    await network.run_for(seconds(25));
    expect([closed.isSettled, reply.isSettled]).toEqual([false, false]);
    await network.run_for(seconds(10));
    expect(closed.isSettled).toBe(true);
    expect(reply.error.message).toMatch(/closed before/);
  });
});

test("a close that a handler does not await resolves only once its reply has arrived", async () => {
  const d = domain({ latency: milliseconds(5) });
  let closed;
  const { participant } = await d.replier(async (request) => {
    closed = participant.close();
    await d.network.run_for(milliseconds(500));
    return echo()(request);
  });
  const reply = follow((await d.requester()).request(question(1)));
  await d.network.run_until(() => closed !== undefined);
  await closed;
  expect(reply.value.n).toBe(1);
});

test("a handler that is finishing while its participant closes can still make requests", async () => {
  const d = domain();
  const service = { ...ASK, name: "Outer" };
  const gate = manual();
  await d.replier(echo("inner"));
  const inner = await d.requester();
  const on = inner.participant;
  await d.replier((request, context) => gate(request, context).then(() => inner.request(request)), { on, service });
  const reply = (await d.requester({ service })).request(question(1));
  await d.network.run_until(() => gate.calls.length === 1);
  const closed = on.close();
  await d.network.run_for(seconds(1));
  gate.calls[0].answer();
  expect((await reply).by).toBe("inner");
  expect(await closed).toEqual({ undelivered: 0 });
});

describe("with 1 MB of cache, a peer that has stopped holds up no other", () => {
  const qos = {
    network: { limits: { max_cache_bytes: 2 ** 20, send_window_bytes: 2 ** 16 }, lease_duration: seconds(100) },
  };

  test("as a replier", async () => {
    const d = domain({}, qos);
    const stopped = await d.replier(echo(), { instance: "stopped" });
    await d.replier(echo(), { instance: "live" });
    const requester = await d.requester();
    await requester.request(question(0), { instance: "stopped" });
    d.network.pause(stopped.participant);
    follow(requester.request(question(0, 200_000), { instance: "stopped", ...FOREVER }));
    const options = { instance: "live", max_wait: seconds(1) };
    for (const n of range(100)) expect((await requester.request(question(n, 50_000), options)).n).toBe(n);
  });

  test("as a requester", async () => {
    const d = domain({}, qos);
    const handler = manual();
    await d.replier((request, context) => (request.n === 0 ? handler(request, context) : echo()(request)));
    const [stopped, live] = [await d.requester(), await d.requester()];
    follow(stopped.request(question(0, 200_000), FOREVER));
    await d.network.run_until(() => handler.calls.length === 1);
    d.network.pause(stopped.participant);
    handler.calls[0].answer();
    for (const n of range(100, 1))
      expect((await live.request(question(n, 50_000), { max_wait: seconds(1) })).n).toBe(n);
  });
});
