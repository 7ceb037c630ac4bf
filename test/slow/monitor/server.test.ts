import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { TRANSIENT_LOCAL_DURABILITY_QOS } from "dcps";
import { loadTypes } from "dcps/codegen";
import { expect, test } from "vitest";
import { eventually, onDomain } from "../../cli/support.js";
import { createHost } from "../../support/namespaces.js";
import { startProgram } from "../../support/programs.js";
import { buildPeers } from "../interop/build-peers.js";
import { CYCLONE, FAST, Peer, SOURCES } from "../interop/peer.js";
import { keepWriting, monitored } from "./support.js";

const typeOf = async (members) => (await loadTypes({ text: `struct Item { ${members} };` })).ItemTypeSupport;

test("the server only reads, and answers only its own page", async (context) => {
  const { url, dcps } = await monitored(155, context);
  const { port } = new URL(url);
  expect(url).toBe(`http://127.0.0.1:${port}/`);
  const send = async (options) => {
    const [response] = await once(request(url, { path: "/state", ...options }).end(), "response");
    await text(response);
    return response;
  };
  const crossSite = { "sec-fetch-site": "cross-site" };
  for (const [options, status] of [
    [{}, 200],
    [{ headers: { host: `localhost:${port}`, origin: `http://localhost:${port}` } }, 200],
    [{ path: "/state?topic=%&measure=,%ff&logged=x&member=[" }, 200],
    [{ path: "/", headers: { ...crossSite, "sec-fetch-dest": "document" } }, 200],
    [{ headers: { host: `site.example:${port}` } }, 403],
    [{ headers: { origin: "http://site.example" } }, 403],
    [{ headers: { origin: "http://127.0.0.1:1" } }, 403],
    [{ headers: { origin: "null" } }, 403],
    [{ headers: crossSite }, 403],
    [{ method: "POST" }, 405],
    [{ path: "/../package.json" }, 404],
    [{ path: "//" }, 404],
  ]) {
    const { statusCode, headers } = await send(options);
    expect(statusCode, JSON.stringify(options)).toBe(status);
    expect(headers["content-security-policy"]).toMatch(/^default-src 'none'/);
  }
  expect(await dcps(["monitor", "--port", port]).ended).toEqual({
    code: 1,
    stdout: "",
    stderr: `dcps: port ${port} is in use. Give another with --port, or 0 for any free one.\n`,
  });
});

test("an answer stays small with huge samples and very many instances, whose states stay true", async (context) => {
  const { join, ask } = await monitored(156, context);
  const type = await typeOf("@key long id; sequence<octet> bytes; string text;");
  const plant = await join();
  const qos = { durability: { kind: TRANSIENT_LOCAL_DURABILITY_QOS } };
  const [huge, many] = ["Huge", "Many"].map((topic) => plant.writer({ topic, type, qos }));
  await huge.write({ id: 0, bytes: new Uint8Array(5_000_000).fill(7), text: "x".repeat(5_000_000) });
  for (let id = 0; id < 20_000; id++) await many.write(type.create({ id }));
  const dataOnceNewestIs = (text, query) =>
    eventually(async () => {
      const answer = await ask(query);
      expect(answer.topic.data.samples[0].text).toMatch(text);
      expect(JSON.stringify(answer).length).toBeLessThan(100_000);
      return answer.topic.data;
    });
  const cutShort = /… 5000000 in all\], text: "x+"… \(5000000 characters\)$/;
  const { plot } = await dataOnceNewestIs(cutShort, { topic: "Huge", member: "bytes[4999999]" });
  expect(plot.series).toMatchObject([{ label: "id: 0", values: [7] }]);
  const { instances, hasMoreInstances } = await dataOnceNewestIs(/^id: 19999,/, { topic: "Many" });
  expect(hasMoreInstances).toBe(true);
  expect(instances.map(({ state }) => state)).toEqual(Array(500).fill("alive"));
});

test("a topic is read with its new type after its program has changed", async (context) => {
  const { join, ask } = await monitored(157, context);
  for (const [members, shown] of [
    ["long before;", "before: 0"],
    ["string after;", 'after: ""'],
  ]) {
    const [plant, type] = [await join(), await typeOf(members)];
    const writer = plant.writer({ topic: "Items", type });
    await eventually(async () => {
      await writer.write(type.create());
      expect((await ask({ topic: "Items" })).topic.data.samples[0].text).toBe(shown);
    });
    await plant.participant.close();
  }
});

test("it reads Cyclone DDS and ROS 2, and Fast DDS 2 with IDL, which it otherwise only counts", async (context) => {
  await buildPeers();
  const host = createHost(context.onTestFinished);
  const { dcps } = onDomain(0, context, host);
  const start = async (...args) => {
    const monitor = dcps(["monitor", ...args]);
    await eventually(() => expect(monitor.lines).toHaveLength(1));
    return monitor.lines[0];
  };
  // The second finds the default port in use.
  const [plain, withIdl] = [await start(), await start("--idl", `${SOURCES}/types.idl`)];
  expect(plain).toBe("http://127.0.0.1:7380/");
  for (const [vendor, type, topic] of [
    [CYCLONE, "Keyed", "Cyclone"],
    [FAST, "Keyed", "Fast"],
    [FAST, "String", "rt/chatter"],
  ]) {
    const peer = new Peer(host, vendor);
    await peer.create("writer", { type, topic });
    keepWriting(peer.child.stdin, (count) => `write a ${count}\n`, context);
  }
  const poll = `for (let count = 0; count < 300; count++) {
    console.log(await (await fetch(process.argv[1])).text());
    await new Promise((resolve) => setTimeout(resolve, 200));
  }`;
  const look = (url, topic, expected) => {
    const query = new URLSearchParams({ topic: encodeURIComponent(topic) });
    const { lines } = startProgram(["--input-type=module", "--eval", poll, `${url}state?${query}`], { host });
    return eventually(() => {
      const answer = JSON.parse(lines.at(-1));
      expect(answer.topic).toMatchObject(expected);
      expect(answer.traffic.find((each) => each.topic === answer.topic.id).rates.bytes).toBeGreaterThan(0);
    });
  };
  const withMember = (path) => ({ data: { members: expect.arrayContaining([expect.objectContaining({ path })]) } });
  await Promise.all([
    look(plain, "Cyclone", withMember("value")),
    look(plain, "rt/chatter", withMember("data")),
    look(plain, "Fast", { typeProblem: expect.stringContaining("--idl") }),
  ]);
  // This comes last, since its reader would describe the type to the other monitor.
  await look(withIdl, "Fast", withMember("value"));
});
