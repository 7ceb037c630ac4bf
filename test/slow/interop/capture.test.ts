// What Wireshark makes of our traffic, and of the traffic that other tests say they rely on.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { buildPeers } from "./build-peers.js";
import { bothMatched, CYCLONE, isCyclone, OURS, Program, twoHosts, VENDORS } from "./peer.js";

const SUBMESSAGES = { ACKNACK: 0x06, HEARTBEAT: 0x07, GAP: 0x08, NACK_FRAG: 0x12, DATA: 0x15, DATA_FRAG: 0x16 };
const [START_PORT, END_PORT] = [4001, 4002];

beforeAll(buildPeers);

/** Records a host's cable. `finish` gives a function that lists the packets that pass a display filter. */
async function capture(side, other) {
  const folder = mkdtempSync(join(tmpdir(), "dcps-capture-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "capture.pcapng");
  const fields = ["-T", "fields", "-e", "udp.dstport"];
  const tshark = new Program(side.host, ["tshark", "-i", "veth0", "-f", "udp", "-w", file, "-P", "-l", ...fields]);
  // A datagram to a spare port shows that all before it has been recorded.
  const mark = (port) =>
    tshark.until(() => {
      side.host.run("bash", ["-c", `echo > /dev/udp/${other.address}/${port}`]);
      return tshark.lines.includes(`${port}`);
    }, 60_000);
  await mark(START_PORT);
  return async function finish() {
    await mark(END_PORT);
    tshark.child.kill("SIGINT");
    await tshark.exited;
    const options = { encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 28 };
    // tshark takes some random ports for those of other protocols: the marks' ports, and Cyclone's.
    const reading = ["-r", file, "-o", "udp.try_heuristic_first:TRUE"];
    const isNoMark = `!(udp.dstport in {${START_PORT}, ${END_PORT}})`;
    return (filter, ...more) =>
      execFileSync("tshark", [...reading, "-Y", `${isNoMark} && (${filter})`, ...more], options)
        .split("\n")
        .filter(Boolean);
  };
}

/** Every value of a numeric field, in the packets that pass a filter. */
function numbers(packets, filter, field) {
  return packets(filter, "-T", "fields", "-e", field).flatMap((line) => line.split(",").map(Number));
}

test("tshark decodes every kind of message that we send, with nothing malformed", async (context) => {
  const [near, far] = twoHosts(context);
  const finish = await capture(near, far);
  const [writer, reader] = [near, far].map((side) =>
    side.start(OURS, { network: { interface: side.address, transport: "udp" } }),
  );
  const qos = { durability: "transient_local", partition: "plant", deadline: 60_000, strength: 3, lease: 60_000 };
  await writer.create("writer", { ...qos, depth: 1, liveliness: "participant" });
  await writer.send("write kept 1", "write b 2", "write b 3");
  await reader.create("reader", qos);
  await reader.samples(2);
  far.host.lose(0.1, "meta l4proto udp");
  await writer.send("write c 4 500001", "flush", "dispose b", "unregister c", "assert_participant", "assert_writer");
  await writer.send("flush");
  far.host.heal();
  for (const type of ["Rich", "Mutable"]) {
    for (const peer of [writer, reader])
      await peer.create(peer === writer ? "writer" : "reader", { type, topic: type });
    await writer.matched();
    await writer.send("write a 1", "dispose a", "flush");
  }
  expect(await Promise.all([writer.stop(), reader.stop()])).toEqual([0, 0]);

  const packets = await finish();
  expect(packets("_ws.malformed || _ws.expert.severity >= warning || (!rtps && udp.dstport >= 7400)")).toEqual([]);
  const sent = numbers(packets, "rtps", "rtps.sm.id");
  expect(Object.keys(SUBMESSAGES).filter((name) => !sent.includes(SUBMESSAGES[name]))).toEqual([]);
});

test("Cyclone replies to fragment probes within a large sample, and gets a lost fragment before the rest has left", async (context) => {
  const [near, far] = twoHosts(context);
  const finish = await capture(near, far);
  const [writer, reader] = [near.start(OURS), far.start(CYCLONE)];
  await Promise.all([writer.create("writer"), reader.create("reader")]);
  await bothMatched(writer, reader);
  // The 100th of every 10,000 full datagrams.
  far.host.drop("udp length > 1200 numgen inc mod 10000 == 99");
  await writer.send("write a 1 2000000", "flush");
  expect(await reader.samples(1)).toEqual(["a 1"]);
  expect(far.host.dropped).toBe(1);

  const packets = await finish();
  expect(packets("_ws.malformed")).toEqual([]);
  expect(packets(`ip.src == ${far.address} && rtps.sm.id == ${SUBMESSAGES.NACK_FRAG}`).length).toBeGreaterThan(10);
  const sent = numbers(packets, `ip.src == ${near.address} && rtps.data_frag.number`, "rtps.data_frag.number");
  const last = Math.max(...sent);
  expect(sent.slice(0, sent.indexOf(last)).filter((number) => number === 100)).toHaveLength(2);
  // Most of what Cyclone asks for is on its way, and is not sent again.
  expect(sent.length - last).toBeLessThan(10);
});

const FAST_VERSIONS = VENDORS.filter((vendor) => !isCyclone(vendor));

test.for(FAST_VERSIONS)("a long key that %s disposes by its hash alone is disposed", async (vendor, context) => {
  const [near, far] = twoHosts(context);
  const finish = await capture(near, far);
  const [writer, reader] = [near.start(vendor), far.start(OURS)];
  const key = "k".repeat(40);
  await Promise.all([writer.create("writer"), reader.create("reader")]);
  await Promise.all([writer.matched(), reader.matched()]);
  await writer.send(`write ${key}`, "write other", "flush", `dispose ${key}`);
  expect(await reader.awaitEvents("disposed")).toEqual([{ key }]);

  const packets = await finish();
  const disposals = `ip.src == ${near.address} && rtps.param.status_info`;
  expect(packets(disposals)).not.toEqual([]);
  expect(packets(`${disposals} && frame contains "${key}"`)).toEqual([]);
});
