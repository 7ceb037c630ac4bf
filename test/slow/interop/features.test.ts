// Each feature between two hosts, with each vendor, in both directions and either start order.
import { beforeAll, describe, expect, test } from "vitest";
import { buildPeers } from "./build-peers.js";
import { bothMatched, byKey, DIRECTIONS, FAST, isCyclone, twoHosts } from "./peer.js";

const RELIABILITY_POLICY = 11;
const range = (count) => Array.from({ length: count }, (_, index) => index);
const writes = (samples) => samples.map((sample) => `write ${sample}`);
/** The peer keeps the time itself, so that a busy test runner cannot make it late. */
const repeated = (count, command) => range(count).flatMap(() => [command, "pause"].flat());
const CASES = DIRECTIONS.flatMap(([from, to]) => ["writer", "reader"].map((first) => ({ from, to, first })));

beforeAll(buildPeers);

describe.concurrent.each(CASES)("$from to $to, $first first", ({ from, to, first }) => {
  async function start(context, writerOptions = {}, readerOptions = writerOptions) {
    const [near, far] = twoHosts(context);
    const ends = { writer: [near, from, writerOptions], reader: [far, to, readerOptions] };
    const peers = { near };
    for (const role of first === "writer" ? ["writer", "reader"] : ["reader", "writer"]) {
      const [side, vendor, options] = ends[role];
      peers[role] = side.start(vendor);
      await peers[role].create(role, options);
    }
    return peers;
  }

  async function match(...args) {
    const peers = await start(...args);
    await bothMatched(peers.writer, peers.reader);
    return peers;
  }

  test("reliable, then an orderly exit", async (context) => {
    const { writer, reader } = await match(context);
    const samples = range(500).map((value) => `a ${value}`);
    await writer.send(...writes(samples), "flush");
    expect(await reader.samples(500)).toEqual(samples);
    expect(await writer.stop()).toBe(0);
    // Well within every vendor's lease.
    await reader.until(() => reader.events("matched").at(-1)?.count === 0, 5000);
  });

  test("best-effort", async (context) => {
    const { writer, reader } = await match(context, { reliability: "best_effort" });
    const samples = range(20).map((value) => `a ${value}`);
    await writer.send(...writes(samples));
    expect(await reader.samples(20)).toEqual(samples);
  });

  test("dispose and unregister, with a short key and one of 40 characters", async (context) => {
    const { writer, reader } = await match(context);
    const [disposed, unregistered] = [
      ["a", "b".repeat(40)],
      ["c", "d".repeat(40)],
    ];
    await writer.send(...writes([...disposed, ...unregistered, "untouched"]));
    await reader.samples(5);
    await writer.send(...disposed.map((key) => `dispose ${key}`), ...unregistered.map((key) => `unregister ${key}`));
    expect(byKey(await reader.awaitEvents("no_writers", 2))).toEqual(unregistered.map((key) => ({ key })));
    expect(byKey(await reader.awaitEvents("disposed", 2))).toEqual(disposed.map((key) => ({ key })));
  });

  test("TRANSIENT_LOCAL gives a late reader the last three of each key", async (context) => {
    const durable = { durability: "transient_local" };
    const { writer, reader } = await start(context, { ...durable, depth: 3 }, { topic: "Other" });
    await writer.send(...writes(range(6).flatMap((index) => [`a ${index + 1}`, `b ${index + 1}`])));
    await reader.create("reader", durable);
    expect((await reader.samples(6)).sort()).toEqual(["a 4", "a 5", "a 6", "b 4", "b 5", "b 6"]);
  });

  test("partitions", async (context) => {
    const { writer, reader } = await match(context, { partition: "plant/north" }, { partition: "plant/*" });
    await writer.send("write a 1");
    expect(await reader.samples(1)).toEqual(["a 1"]);
    await writer.create("writer", { partition: "office" });
    await reader.matched(0);
    await writer.send("write a 2", "flush");
    await writer.create("writer", { partition: "plant/south" });
    await bothMatched(writer, reader);
    await writer.send("write a 3");
    expect(await reader.samples(2)).toEqual(["a 1", "a 3"]);
  });

  test("exclusive ownership", async (context) => {
    const { writer: strong, reader, near } = await match(context, { strength: 9 });
    const weak = near.start(from);
    await weak.create("writer", { strength: 2 });
    await Promise.all([weak.matched(), reader.matched(2)]);
    await weak.send("flush", "write a 1", "flush");
    await reader.samples(1);
    await strong.send("write a 2", "flush");
    await reader.samples(2);
    await weak.send("write a 3", "write b 4", "flush");
    await reader.samples(3);
    await strong.send("delete");
    await reader.matched(1);
    await weak.send("write a 5");
    expect(await reader.samples(4)).toEqual(["a 1", "a 2", "b 4", "a 5"]);
  });

  test("deadline", async (context) => {
    const { writer, reader } = await match(context, { deadline: 1000 });
    await writer.send(...repeated(15, "write a 1"));
    await reader.samples(15);
    expect(amidSamples(reader, /deadline_missed/)).toEqual([]);
    await reader.awaitEvents("deadline_missed");
  });

  test.for([
    ["automatic", undefined],
    ["participant", "assert_participant"],
    ["topic", "assert_writer"],
  ])("liveliness: %s", async ([liveliness, assertion], context) => {
    const { writer, reader } = await match(context, { liveliness, lease: 1000 });
    await writer.send("write a 1", ...repeated(22, assertion ?? []), "write a 2");
    await reader.samples(2);
    expect(amidSamples(reader, /"alive":0/)).toEqual([]);

    if (!assertion) writer.child.kill("SIGSTOP");
    await reader.until(() => reader.events("liveliness").at(-1)?.alive === 0);
    const changes = reader.events("liveliness").length;
    writer.child.kill("SIGCONT");
    // A Cyclone reader takes nothing but data as a sign that a lost writer is back, from a Cyclone writer too.
    if (isCyclone(to)) await writer.send("write a 3");
    else if (assertion) await writer.send(assertion);
    expect((await reader.awaitEvents("liveliness", changes + 1))[changes]).toEqual({ alive: 1 });
    expect(reader.events("matched")).toEqual([{ count: 1 }]);
  });

  test("incompatible QoS is seen on both sides", async (context) => {
    const { writer, reader } = await start(context, { reliability: "best_effort" }, {});
    for (const peer of [writer, reader]) {
      expect((await peer.awaitEvents("incompatible"))[0]).toEqual({ policy: RELIABILITY_POLICY });
      expect(peer.events("matched")).toEqual([]);
    }
  });

  test("a 1 MB sample", async (context) => {
    const { writer, reader } = await match(context);
    await writer.send("write a 1 1000000");
    expect(await reader.awaitEvents("sample")).toEqual([{ key: "a", value: 1, size: 1_000_000 }]);
  });

  const types = [from, to].includes(FAST) ? ["Rich"] : ["Rich", "Appendable", "Mutable"];
  test.for(types)("type %s", async (type, context) => {
    const { writer, reader } = await match(context, { type });
    const samples = ["a 0", "a 1", "a 2"];
    await writer.send(...writes(samples));
    expect(await reader.samples(3)).toEqual(samples);
    await writer.send("dispose a");
    expect(await reader.awaitEvents("disposed")).toEqual([{ key: "a" }]);
  });
});

/** The lines that match, from a reader's first sample to its last. */
function amidSamples({ lines }, pattern) {
  const isSample = (line) => line.includes('"sample"');
  return lines.slice(lines.findIndex(isSample), lines.findLastIndex(isSample)).filter((line) => pattern.test(line));
}
