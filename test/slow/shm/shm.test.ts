import { once } from "node:events";
import { closeSync, fstatSync, ftruncateSync, openSync, readdirSync, readlinkSync, writeSync } from "node:fs";
import { connect } from "node:net";
import { seconds } from "dcps";
import { describe, expect, test, vi } from "vitest";
import { newKey } from "../../curve/support.js";
import { Chance } from "../../support/chance.js";
import { startProgram } from "../../support/programs.js";
import { range } from "../../support/simulation.js";

const DOMAIN = 144;
const MB = 1_000_000;
const MIXED_SIZES = [0, 100, 20_000, 70_000, 300_000, MB];
const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 50 });

async function start(role, settings = {}) {
  const argument = JSON.stringify({ domain: DOMAIN, role, ...settings });
  const { child } = startProgram(["test/slow/shm/peer.js", argument], { stdio: ["ignore", "pipe", "pipe", "ipc"] });
  const exited = once(child, "exit").then(([code, signal]) =>
    Promise.reject(new Error(`It ended with ${code ?? signal}`)),
  );
  exited.catch(() => {});
  const answer = async () => (await Promise.race([once(child, "message"), exited]))[0].answer;
  const order = (...message) => child.send(message) && answer();
  await answer();
  return { child, order, state: () => order("state") };
}

/** A writer that has matched a reader with each of these settings. */
async function startAll(writerSettings, ...readerSettings) {
  const [writer, ...readers] = await Promise.all([
    start("writer", writerSettings),
    ...readerSettings.map((each) => start("reader", each)),
  ]);
  await writer.order("match", readers.length);
  return [writer, ...readers];
}

/** The paths by which root can open the segments that a process has mapped. */
function segmentsOf({ child }, kind = "") {
  const folder = `/proc/${child.pid}/map_files`;
  const paths = readdirSync(folder).map((name) => `${folder}/${name}`);
  return paths.filter((path) => {
    try {
      return readlinkSync(path).startsWith(`/memfd:dcps-${kind}`);
    } catch {
      // Other mappings come and go meanwhile.
      return false;
    }
  });
}

function withFile(path, use) {
  const fd = openSync(path, "r+");
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

const arenaBytesOf = (peer) =>
  segmentsOf(peer, "arena").reduce((sum, path) => sum + 512 * withFile(path, fstatSync).blocks, 0);

test("samples of every size reach readers that take, borrow, take late or use ZeroMQ", async () => {
  const kinds = [{}, { takes: "loan" }, { takes: "late" }, { network: { transport: "zmq" } }];
  const [writer, ...readers] = await startAll({}, ...kinds);
  await writer.order("write", { count: 300, sizes: MIXED_SIZES });
  await writer.order("write", { from: 300, count: 2, sizes: [30 * MB, 40 * MB] });
  for (const reader of readers) expect(await reader.state()).toMatchObject({ seqs: range(302), damaged: 0 });
  expect((await writer.state()).links).toEqual(["shm", "shm", "shm", "zmq"]);
});

test.each([false, true])("a large sample is written once for all readers (best-effort: %s)", async (isBestEffort) => {
  const readerSettings = { isBestEffort, takes: "keep" };
  const [writer, ...readers] = await startAll({ isBestEffort }, readerSettings, readerSettings, readerSettings);
  await writer.order("write", { count: 1, sizes: [16 * MB] });
  for (const reader of readers) await until(async () => (await reader.state()).seqs.length === 1);
  expect(arenaBytesOf(writer)).toBeGreaterThanOrEqual(16 * MB);
  expect(arenaBytesOf(writer)).toBeLessThan(20 * MB);
});

test("segments are private and sealed, and their memory is given back when idle and when a peer has died", async () => {
  const [writer, reader] = await startAll({}, {});
  await writer.order("write", { count: 100, sizes: [MB] });
  expect(segmentsOf(reader)).toHaveLength(4);
  for (const path of segmentsOf(reader)) {
    expect(withFile(path, fstatSync).mode & 0o777).toBe(0o600);
    expect(() => withFile(path, (fd) => ftruncateSync(fd, 0))).toThrow(/EPERM/);
  }
  await until(() => arenaBytesOf(writer) < 8 * MB);
  writer.child.kill("SIGKILL");
  await until(() => segmentsOf(reader).length === 1);
});

describe("a loan stays whole", () => {
  test("while its reader keeps more than the arena holds, and holds up no other", async () => {
    const [writer, keeper, other] = await startAll({}, { takes: "keep" }, { takes: "loan" });
    await writer.order("write", { count: 200, sizes: [MB] });
    expect(await keeper.state()).toMatchObject({ seqs: range(200), damaged: 0, damagedLoans: 0 });
    expect(await other.state()).toMatchObject({ seqs: range(200), damaged: 0 });
    expect(arenaBytesOf(writer)).toBeLessThanOrEqual(128 * 2 ** 20);
  });

  test.each([
    ["closed", (writer) => writer.order("close")],
    ["died", (writer) => writer.child.kill("SIGKILL")],
  ])("after its writer has %s", async (_, end) => {
    const [writer, keeper] = await startAll({ network: { lease_duration: seconds(2) } }, { takes: "keep" });
    await writer.order("write", { count: 5, sizes: [MB] });
    await end(writer);
    await until(async () => (await keeper.state()).links.length === 0);
    expect(await keeper.state()).toMatchObject({ seqs: range(5), damagedLoans: 0 });
  });

  test("while its reader is stopped beyond its lease, and the writer goes on", async () => {
    const [writer, keeper, other] = await startAll({}, { takes: "keep", network: { lease_duration: seconds(2) } }, {});
    await writer.order("write", { count: 5, sizes: [MB] });
    keeper.child.kill("SIGSTOP");
    await writer.order("write", { from: 5, count: 100, sizes: [MB] });
    keeper.child.kill("SIGCONT");
    await writer.order("match", 2);
    await writer.order("write", { from: 105, count: 1, sizes: [MB] });
    expect(await other.state()).toMatchObject({ seqs: range(106), damaged: 0 });
    const { seqs, ...rest } = await keeper.state();
    expect([seqs.at(-1), rest]).toEqual([105, { damaged: 0, damagedLoans: 0, links: ["shm", "shm"] }]);
  });
});

describe("ZeroMQ is used", () => {
  async function expectZeroMq(writerSettings, readerSettings) {
    const [writer, reader] = await startAll(writerSettings, readerSettings);
    await writer.order("write", { count: 12, sizes: MIXED_SIZES });
    expect(await reader.state()).toMatchObject({ seqs: range(12), damaged: 0, links: ["zmq"] });
    expect((await writer.state()).links).toEqual(["zmq"]);
  }

  test("under security", async () => {
    const key = await newKey();
    const settings = { network: { security: key.allowing(key) } };
    await expectZeroMq(settings, settings);
  });

  test("with another user", async () => {
    const writer = await start("writer");
    writer.child.kill("SIGSTOP");
    const reader = await start("reader", { user: 65534 });
    writer.child.kill("SIGCONT");
    await writer.order("match", 1);
    await writer.order("write", { count: 12, sizes: MIXED_SIZES });
    expect(await reader.state()).toMatchObject({ seqs: range(12), damaged: 0, links: ["zmq"] });
  });
});

test.each(range(3))("a peer that writes noise into the segments crashes no other (seed %i)", async (seed) => {
  const chance = new Chance(seed);
  const [writer, ...readers] = await startAll({}, {}, { takes: "loan" }, { takes: "late" });
  const writing = writer.order("write", { count: 600, sizes: MIXED_SIZES });
  const noise = (length) => Buffer.from(range(length).map(() => chance.below(256)));
  for (let round = 0; round < 20; round++) {
    for (const path of segmentsOf(readers[round % 3], "ring").slice(0, 2)) {
      try {
        withFile(path, (fd) =>
          writeSync(fd, noise(64), 0, 64, chance.pick([0, 128, 256, 1024, 4096 + 16 * chance.below(500)])),
        );
      } catch (error) {
        // The segment may have been replaced since it was listed.
        if (error.code !== "ENOENT") throw error;
      }
    }
    await readers[round % 3].state();
  }
  await writing;
  await writer.order("write", { from: 600, count: 1, sizes: [MB] });
  for (const reader of readers) expect((await reader.state()).seqs.at(-1)).toBe(600);
});

test("what is no offer, or names another file, is refused", async () => {
  const [writer, reader] = await startAll({}, {});
  const [, prefix] = /dcps-arena-(\w+)/.exec(readlinkSync(segmentsOf(reader, "arena")[0]));
  for (const text of ["x".repeat(100_000), `${"a".repeat(24)} ${process.pid} 0 1 ${"b".repeat(32)}\n`]) {
    const socket = connect(`\0dcps-${prefix}`).on("error", () => {});
    socket.write(text);
    await new Promise((resolve) => socket.resume().on("close", resolve));
    expect(socket.bytesRead).toBe(0);
  }
  await writer.order("write", { count: 6, sizes: MIXED_SIZES });
  expect(await reader.state()).toMatchObject({ seqs: range(6), links: ["shm"] });
});
