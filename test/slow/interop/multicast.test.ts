// Data that another vendor sends to several readers at once.
import { beforeAll, describe, expect, test } from "vitest";
import { bridge, createHost } from "../../support/namespaces.js";
import { buildPeers } from "./build-peers.js";
import { OURS, Peer, VENDORS } from "./peer.js";

const SAMPLES = ["a 1", "a 2", "a 3"];
const MULTICAST = "ip daddr 224.0.0.0/4";
const UNICAST = "ip daddr != 239.255.0.1";
const CYCLONE_ON_STANDARD_PORTS = "<Discovery><ParticipantIndex>auto</ParticipantIndex></Discovery>";

beforeAll(buildPeers);

/** Best-effort by default, so that no repair by unicast can stand in for what was lost. */
async function match(writer, readers, first, reliability = "best_effort") {
  const create = (peer) => peer.create(peer === writer ? "writer" : "reader", { reliability });
  for (const peer of first === "writer" ? [writer, ...readers] : [...readers, writer]) await create(peer);
  await Promise.all([writer.matched(readers.length), ...readers.map((reader) => reader.matched())]);
}

async function expectDelivery(writer, readers) {
  await writer.send(...SAMPLES.map((sample) => `write ${sample}`));
  for (const reader of readers) {
    await reader.until(() => samplesOf(reader, "a").length >= SAMPLES.length);
    expect(samplesOf(reader, "a")).toEqual(SAMPLES);
  }
}

function samplesOf(reader, wanted) {
  return reader.events("sample").flatMap(({ key, value }) => (key === wanted ? `${key} ${value}` : []));
}

/** Writes a key every 100 ms, for up to 30 s, until each reader has had `count` samples of it. */
async function writeUntilReceived(writer, readers, key, count = 1, size = 0) {
  const isReceived = () => readers.every((reader) => samplesOf(reader, key).length >= count);
  for (let value = 0; value < 300 && !isReceived(); value++)
    await writer.send(`write ${key} ${value} ${size}`, "pause");
  expect(isReceived(), `samples of ${key}`).toBe(true);
}

describe.concurrent.each(VENDORS)("%s", (vendor) => {
  function threeHosts({ onTestFinished }) {
    const hosts = [0, 1, 2].map(() => createHost(onTestFinished));
    return { hosts, ends: bridge(hosts, undefined, onTestFinished) };
  }

  test.for(["writer", "reader"])("reaches our readers by multicast alone, %s first", async (first, context) => {
    const { hosts } = threeHosts(context);
    const writer = new Peer(hosts[0], vendor);
    const readers = hosts.slice(1).map((host) => new Peer(host, OURS, { network: { interface: "veth0" } }));
    await match(writer, readers, first);
    for (const host of hosts.slice(1)) host.drop(UNICAST);
    // The group is offered to the writer once its host's next announcement has shown that multicast arrives.
    await writeUntilReceived(writer, readers, "early");
    await expectDelivery(writer, readers);
  });

  /** Makes new endpoints on another topic, which shows that discovery works too. */
  async function expectNewMatch(writer, readers) {
    await Promise.all([writer, ...readers].map((peer) => peer.send("delete")));
    const create = (peer) => peer.create(peer === writer ? "writer" : "reader", { topic: "Later" });
    for (const peer of [...readers, writer]) await create(peer);
    await writeUntilReceived(writer, readers, "later");
  }

  test.for([
    ["its own", [1, 2]],
    ["our", [0]],
  ])("reaches our readers from the first sample where %s multicast is lost", async ([, deaf], context) => {
    const { hosts, ends } = threeHosts(context);
    for (const index of deaf) hosts[index].drop(`${MULTICAST} ip saddr != ${ends[index].address}`);
    const writer = new Peer(hosts[0], vendor);
    const readers = hosts.slice(1).map((host) => new Peer(host, OURS, { network: { interface: "veth0" } }));
    await match(writer, readers, "writer");
    await expectDelivery(writer, readers);
    await expectNewMatch(writer, readers);
  });

  test.for(["best_effort", "reliable"])(
    "goes on reaching our %s readers when multicast stops",
    async (reliability, context) => {
      const { hosts } = threeHosts(context);
      const writer = new Peer(hosts[0], vendor);
      const readers = hosts.slice(1).map((host) => new Peer(host, OURS, { network: { interface: "veth0" } }));
      await match(writer, readers, "writer", reliability);
      for (const host of hosts.slice(1)) host.drop(`${UNICAST} udp length > 1000`);
      // Only multicast can bring a sample of this size.
      await writeUntilReceived(writer, readers, "early", 40, 1100);
      for (const host of hosts) host.heal();
      for (const host of hosts) host.drop(MULTICAST);
      await writeUntilReceived(writer, readers, "after", 3);
      for (const reader of readers) {
        expect(reader.events("matched")).toEqual([{ count: 1 }]);
        if (reliability === "reliable") expect(samplesOf(reader, "after")[0]).toBe("after 0");
      }
      await expectNewMatch(writer, readers);
    },
  );

  test("reaches our readers by unicast where the network drops multicast", async (context) => {
    const { hosts, ends } = threeHosts(context);
    for (const host of hosts) host.drop(MULTICAST);
    const writer = new Peer(hosts[0], vendor, { env: { CYCLONEDDS_URI: CYCLONE_ON_STANDARD_PORTS } });
    const network = { interface: "veth0", peers: [ends[0].address] };
    const readers = hosts.slice(1).map((host) => new Peer(host, OURS, { network }));
    await match(writer, readers, "writer");
    await expectDelivery(writer, readers);
  });

  test("reaches two of our readers on a host with only a loopback", async ({ onTestFinished }) => {
    const host = createHost(onTestFinished);
    const writer = new Peer(host, vendor);
    const readers = [new Peer(host, OURS), new Peer(host, OURS)];
    await match(writer, readers, "writer");
    await expectDelivery(writer, readers);
  });
});
