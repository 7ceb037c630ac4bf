import { beforeAll, expect, test } from "vitest";
import { eventually, onDomain } from "../../cli/support.js";
import { createHost } from "../../support/namespaces.js";
import { buildPeers } from "../interop/build-peers.js";
import { byKey, CYCLONE, FAST, OURS, Peer } from "../interop/peer.js";
import { countIn, finish, newFile, readTopic } from "./support.js";

beforeAll(buildPeers);

/** Records a writer of each vendor, which writes two instances and disposes one, and gives what a replay needs. */
async function record(vendors, context) {
  const host = createHost(context.onTestFinished);
  const { dcps } = onDomain(0, context, host);
  const file = newFile(context);
  const peer = async (vendor, role) => {
    const started = new Peer(host, vendor);
    await started.create(role, { type: "Rich", durability: "transient_local" });
    return started;
  };
  const recorder = dcps(["record", file, "Interop"]);
  const writers = [];
  for (const [index, vendor] of vendors.entries()) {
    const writer = await peer(vendor, "writer");
    writers.push(writer);
    await writer.send(`write kept${index} 1`, `write disposed${index} 2`);
    await eventually(() => expect(countIn(file).samples).toBe(2 * index + 2));
    await writer.send(`dispose disposed${index}`);
    await eventually(() => expect(countIn(file).state).toBe(index + 1));
  }
  await finish(recorder);
  await Promise.all(writers.map((writer) => writer.stop()));
  return { file, peer, dcps, messages: recorder.stderr };
}

test.concurrent("a recording of Cyclone's traffic and ours replays to both, and Foxglove decodes it", async (context) => {
  const { file, peer, dcps } = await record([CYCLONE, OURS], context);
  const written = ["kept0 1", "disposed0 2", "kept1 1", "disposed1 2"];
  const values = (await readTopic(file, "Interop")).map(({ value }) => value);
  expect(values.map(({ name, value }) => `${name} ${value}`)).toEqual(written);
  expect(values[0]).toMatchObject({ words: ["Zürich 温度", "", "kept0"], big: -(2n ** 60n) - 1n });

  const readers = [await peer(CYCLONE, "reader"), await peer(OURS, "reader")];
  expect(await dcps(["replay", file]).ended).toMatchObject({ code: 0 });
  for (const reader of readers) {
    expect((await reader.samples(4)).toSorted()).toEqual(written.toSorted());
    expect(byKey(await reader.awaitEvents("no_writers", 2))).toEqual([{ key: "kept0" }, { key: "kept1" }]);
    expect(new Set(reader.events("disposed").map(({ key }) => key))).toEqual(new Set(["disposed0", "disposed1"]));
  }
});

test.concurrent("a writer that describes no type is recorded with no schema, and replays", async (context) => {
  const { file, peer, dcps, messages } = await record([FAST], context);
  expect(messages).toContain('the type "interop::Rich" of "Interop" was not found');
  const readers = [await peer(FAST, "reader"), await peer(OURS, "reader")];
  expect(await dcps(["replay", file]).ended).toMatchObject({ code: 0 });
  for (const reader of readers) expect((await reader.samples(2)).toSorted()).toEqual(["disposed0 2", "kept0 1"]);
});
