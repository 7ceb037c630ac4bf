// Faults that DDS users run into, against each vendor.
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { connect, createHost } from "../../support/namespaces.js";
import { buildPeers } from "./build-peers.js";
import {
  BUILT,
  bothMatched,
  byKey,
  CYCLONE,
  DIRECTIONS,
  inCheckout,
  isCyclone,
  OURS,
  Peer,
  Program,
  SOURCES,
  twoHosts,
  VENDORS,
} from "./peer.js";

/** Announcements of participants and endpoints are longer than this, and a small sample is not. */
const ANNOUNCEMENTS = "udp length > 200";
const CLI = inCheckout("dist/src/cli/main.js");
const ALL = { network: { interface: "all" } };

beforeAll(buildPeers);

async function match(writer, reader, options) {
  await Promise.all([writer.create("writer", options), reader.create("reader", options)]);
  await bothMatched(writer, reader);
}

async function expectDelivery(writer, reader) {
  await match(writer, reader);
  await writer.send("write a 1");
  expect(await reader.samples(1)).toEqual(["a 1"]);
}

describe.concurrent("faults", () => {
  test.for(VENDORS)("a busy %s stays matched for 60 s with none of its announcements", async (vendor, context) => {
    const [near, far] = twoHosts(context);
    const [writer, reader] = [near.start(vendor), far.start(OURS)];
    await match(writer, reader);
    far.host.drop(ANNOUNCEMENTS);
    for (let value = 0; value < 120; value++) await Promise.all([writer.send(`write a ${value}`), sleep(500)]);
    expect(await reader.samples(120)).toHaveLength(120);
    expect(far.host.dropped).toBeGreaterThan(0);
    for (const peer of [writer, reader]) expect(peer.events("matched")).toEqual([{ count: 1 }]);
  });

  test.for(VENDORS)(
    "a write from the match callback reaches a %s that matches 500 ms later",
    async (vendor, context) => {
      const [near, far] = twoHosts(context);
      const [writer, reader] = [near.start(OURS), far.start(vendor)];
      await match(writer, reader);
      await writer.send("delete");
      await reader.matched(0);
      far.host.drop(ANNOUNCEMENTS);
      await writer.create("writer", { write_on_match: "early" });
      await writer.until(() => writer.events("matched").length > 1);
      await sleep(500);
      expect(reader.events("matched").at(-1)).toEqual({ count: 0 });
      far.host.heal();
      expect(await reader.samples(1)).toEqual(["early 0"]);
    },
  );

  test.for([...DIRECTIONS, [OURS, OURS]])(
    "70 kB and 4 MB reach a late reader through loss, from %s to %s",
    async ([from, to], context) => {
      const [near, far] = twoHosts(context);
      const start = (side, vendor) =>
        side.start(vendor, {
          network: { interface: side.address, transport: "udp" },
          nodeOptions: ["--import", `${SOURCES}/default-buffers.js`],
          env: { CYCLONEDDS_URI: '<Internal><SocketReceiveBufferSize min="default" max="104KiB"/></Internal>' },
        });
      const writer = start(near, from);
      await writer.create("writer", { durability: "transient_local" });
      await writer.send("write a 1 70000", "write b 2 4000000");
      const reader = start(far, to);
      await reader.create("reader", { topic: "Other" });
      for (const { host } of [near, far]) host.lose(0.05, "meta l4proto udp");
      await reader.create("reader", { durability: "transient_local" });
      expect(byKey(await reader.awaitEvents("sample", 2, 120_000))).toEqual([
        { key: "a", value: 1, size: 70_000 },
        { key: "b", value: 2, size: 4_000_000 },
      ]);
      if (from !== OURS) return;
      expect(far.host.dropped).toBeGreaterThan(50);
      // Sending a whole sample again, even once, would double this.
      const [{ stats64 }] = JSON.parse(near.host.ip("-json", "-stats", "link", "show", "veth0"));
      expect(stats64.tx.bytes).toBeLessThan(1.8 * 4_070_000);
    },
  );

  test.for([...VENDORS, OURS])('"all" finds a %s behind the last of three interfaces', async (vendor, context) => {
    const [ours, containers, unrelated, theirs, theirContainers] = [1, 2, 3, 4, 5].map(() =>
      createHost(context.onTestFinished),
    );
    connect(ours, containers, "172.17.0");
    connect(ours, unrelated, "10.1.0");
    connect(ours, theirs, "10.2.0");
    // The peer's own container bridge has the very same address as ours. Cyclone would have to be told which to use.
    if (!isCyclone(vendor)) connect(theirs, theirContainers, "172.17.0");
    const [near, far] = [new Peer(ours, OURS, ALL), new Peer(theirs, vendor, ALL)];
    await expectDelivery(near, far);
    await Promise.all([near.send("delete"), far.send("delete")]);
    await expectDelivery(far, near);
    const listing = new Program(ours, [process.execPath, CLI, "ls", "--interface", "all"]);
    expect(await listing.exited).toBe(0);
    expect(listing.lines.join("\n")).toContain("10.2.0.2:");
  });

  test("a participant whose address has changed is found again", async (context) => {
    const [near, far] = twoHosts(context);
    const [reader, writer] = [near.start(OURS), far.start(OURS)];
    await expectDelivery(writer, reader);
    near.host.ip("address", "flush", "dev", "veth0");
    near.host.ip("address", "add", "10.77.0.9/24", "dev", "veth0");
    // What is written while the two are unmatched need not reach the reader.
    for (let tries = 0; tries < 150 && reader.events("sample").length < 2; tries++) {
      await Promise.all([writer.send("write a 2"), sleep(200)]);
    }
    expect(reader.events("sample")[1]).toMatchObject({ value: 2 });
  });

  test.for(DIRECTIONS)("%s reaches %s on a host with only a loopback, unconfigured", async ([from, to], context) => {
    const host = createHost(context.onTestFinished);
    await expectDelivery(new Peer(host, from), new Peer(host, to));
  });

  test("one writer serves every vendor and a ZeroMQ reader at once", async (context) => {
    const [near, far] = twoHosts(context);
    const writer = near.start(OURS);
    const readers = [OURS, ...VENDORS].map((vendor) => far.start(vendor));
    await Promise.all([writer.create("writer"), ...readers.map((reader) => reader.create("reader"))]);
    await writer.matched(readers.length);
    await writer.send("write a 1", "write a 2 200000", "write a 3");
    for (const reader of readers) expect(await reader.samples(3)).toEqual(["a 1", "a 2", "a 3"]);
  });

  test('where the addon cannot load, the error names transport: "udp", which works', async (context) => {
    const host = createHost(context.onTestFinished);
    const nodeOptions = ["--no-addons"];
    const refused = new Peer(host, OURS, { nodeOptions });
    expect(await refused.exited).toBe(1);
    const gen = [CLI, "gen", `${SOURCES}/types.idl`, "--out", BUILT, "--target", "js", "--check"];
    expect(await new Program(host, [process.execPath, ...nodeOptions, ...gen]).exited).toBe(0);
    expect(refused.errors).toMatch(/DdsError.*zeromq addon cannot load.*transport: "udp"/);
    await expectDelivery(new Peer(host, OURS, { nodeOptions, network: { transport: "udp" } }), new Peer(host, CYCLONE));
  });

  test.for(VENDORS)("the ROS 2 example talks and listens on /chatter with %s", async (vendor, context) => {
    const [near, far] = twoHosts(context);
    const example = (...args) =>
      new Program(near.host, [process.execPath, inCheckout("examples/ros2/chatter.js"), ...args], {
        DCPS_INTERFACE: near.address,
      });
    const peer = far.start(vendor);
    const chatter = { type: "String", topic: "rt/chatter", depth: 10 };
    await peer.create("reader", chatter);
    expect(await example("talk", "2").exited).toBe(0);
    await peer.until(() => peer.events("sample").at(-1)?.key === "Hello World: 2");

    await peer.create("writer", chatter);
    const listener = example("listen", "1");
    await listener.until(() => void peer.send("write Hello").catch(() => {}) || listener.lines.length > 0);
    expect([listener.lines, await listener.exited]).toEqual([["I heard: Hello"], 0]);
  });
});
