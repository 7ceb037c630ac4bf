import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import zlib from "node:zlib";
import { McapIndexedReader, McapWriter, TempBuffer } from "@mcap/core";
import * as dds from "dcps";
import { loadTypes } from "dcps/codegen";
import { rosType } from "dcps/ros";
import { expect, test } from "vitest";
import { CONTROLS, eventually, HOSTILE, observed, onDomain, parseLines } from "../../cli/support.js";
import { LATE, withService } from "../../cli/with-service.js";
import { CLI, ROOT, startProgram } from "../../support/programs.js";
import { LOSSLESS, range, takeData } from "../../support/simulation.js";
import { countIn, finish, newFile, readTopic } from "./support.js";

const {
  NoteTypeSupport: type,
  OtherTypeSupport,
  Hard,
} = await loadTypes({
  text: `
    struct Note { @key string id; long n; sequence<octet> bytes; };
    struct Other { double x; };
    module Hard {
      enum Mode { OFF, @value(5) ON };
      @bit_bound(8) bitmask Flags { A, B };
      typedef long Row[2];
      @appendable struct Base { @key uint32 id; };
      @final union Choice switch (Mode) { case OFF: double real; case ON: string text; };
      @appendable struct All : Base {
        int64 big; Mode mode; Flags flags; Choice choice; Row rows[2];
        sequence<string> words; sequence<sequence<short> > lists; map<string, long> counts;
      };
      @mutable struct Changing { @id(7) long a; sequence<string> b; double c; };
    };`,
});
const note = (id, n, size = 0) => ({ id, n, bytes: new Uint8Array(size) });
const FIXTURE = `${ROOT}test/slow/recording/fixtures/format-1.mcap`;
const EXCLUSIVE = { ...LOSSLESS, ownership: { kind: dds.EXCLUSIVE_OWNERSHIP_QOS } };

let nextDomain = 150;
async function start(context) {
  const { dcps, join } = onDomain(nextDomain++, context);
  return { dcps, join, ours: await join(), file: newFile(context) };
}

/** The values that a reader gets, and the last state of each instance. */
function follow(reader) {
  const seen = { values: [], states: {}, infos: [] };
  reader.on("data_available", () => {
    for (let sample = reader.take_next_sample(); sample; sample = reader.take_next_sample()) {
      const { data, key, info } = sample;
      seen.states[(data ?? key).id] = info.instance_state;
      if (!data) continue;
      seen.values.push(`${data.id}${data.n}`);
      seen.infos.push(info);
    }
  });
  return seen;
}

const recorded = (file, counts) => eventually(() => expect(countIn(file)).toMatchObject(counts));
const succeeds = async (run) => expect(await run.ended).toMatchObject({ code: 0 });

test.concurrent("history, partitions, headers, states and a failover are replayed", async (context) => {
  const { dcps, join, ours, file } = await start(context);
  const group = { partition: { name: ["east"] } };
  const writerOf = (value) =>
    ours.writer({ type, group, qos: { ...EXCLUSIVE, ...LATE, ownership_strength: { value } } });
  const strong = writerOf(9);
  const related_sample_identity = { writer_guid: "ab".repeat(16), sequence_number: 3 };
  const source_timestamp = { sec: 1000, nanosec: 5 };
  await strong.write_w_params(note("a", 1), { headers: { h: "x" }, related_sample_identity, source_timestamp });
  const recorder = dcps(["record", file]);
  await observed(strong);
  await recorded(file, { samples: 1 });
  const weak = writerOf(1);
  await observed(weak);
  for (const sample of [note("a", 2), note("b", 3), note("c", 4), note("d", 5)]) await weak.write(sample);
  await weak.dispose({ id: "b" });
  await weak.unregister_instance({ id: "c" });
  await recorded(file, { state: 2 });
  strong.set_qos({ writer_data_lifecycle: { autodispose_unregistered_instances: false } });
  strong.get_publisher().delete_datawriter(strong);
  await recorded(file, { left: 1 });
  await weak.write(note("a", 6));
  await recorded(file, { samples: 6 });
  await finish(recorder, "SIGTERM");
  await ours.participant.close();

  const messages = await readTopic(file, "Readings");
  expect(messages.map(({ value }) => value.n)).toEqual([1, 2, 3, 4, 5, 6]);
  expect(messages[0].publishTime).toBe(1000_000_000_005n);
  const events = (await readTopic(file, "dcps/events")).map(({ value }) => value);
  expect(events).toContainEqual(expect.objectContaining({ key: { id: "b" }, disposed: true, unregistered: false }));

  const later = await join();
  const seen = follow(later.reader({ type, group, qos: EXCLUSIVE }));
  const elsewhere = follow(later.reader({ type, qos: EXCLUSIVE }));
  await succeeds(dcps(["replay", file]));
  expect(seen.values).toEqual(["a1", "b3", "c4", "d5", "a6"]);
  expect(seen.infos[0]).toMatchObject({ headers: { h: "x" }, related_sample_identity });
  const [gone, disposed] = [dds.NOT_ALIVE_NO_WRITERS_INSTANCE_STATE, dds.NOT_ALIVE_DISPOSED_INSTANCE_STATE];
  expect(seen.states).toEqual({ a: gone, b: disposed, c: disposed, d: gone });
  expect(elsewhere.values).toEqual([]);
});

test.concurrent("Foxglove decodes what its parser lacks words for, ROS 2, and two types on a topic", async (context) => {
  const { dcps, join, ours, file } = await start(context);
  const pose = (await rosType("geometry_msgs/msg/PoseStamped")).support;
  const all = { id: 1, big: -5n, mode: 5, flags: 2, words: ["a", "bc"] };
  const rest = {
    choice: { discriminator: 5, text: "t" },
    rows: [
      [1, 2],
      [3, 4],
    ],
    lists: [[1], [2, 3]],
    counts: new Map([["k", 7]]),
  };
  const cases = [
    ["All", Hard.AllTypeSupport, { ...all, ...rest }],
    ["Changing", Hard.ChangingTypeSupport, { a: 1, b: ["x"], c: 0.5 }],
    ["rt/pose", pose, { header: { frame_id: "map" }, pose: { position: { x: 1.5 } } }],
    ["Mixed", type, note("a", 1)],
    ["Mixed", OtherTypeSupport, { x: 2 }],
  ];
  const second = await join();
  const endpoints = (index) => (index === cases.length - 1 ? second : ours);
  const writers = cases.map(([topic, type], index) => endpoints(index).writer({ topic, type, qos: LATE }));
  for (const [index, [, type, sample]] of cases.entries()) await writers[index].write(type.create(sample));
  const recorder = dcps(["record", file, "All", "Changing", "/pose", "Mixed", "--interface", "loopback"]);
  await recorded(file, { samples: cases.length });
  await finish(recorder);

  const valuesOf = async (topic) => (await readTopic(file, topic)).map(({ value }) => value);
  expect(await valuesOf("All")).toEqual([
    {
      ...all,
      choice: { text: "t" },
      rows: [Int32Array.of(1, 2), Int32Array.of(3, 4)],
      lists: [{ value: Int16Array.of(1) }, { value: Int16Array.of(2, 3) }],
      counts: [{ key: "k", value: 7 }],
    },
  ]);
  expect(await valuesOf("Changing")).toEqual([{ a: 1, b: ["x"], c: 0.5 }]);
  expect(await readTopic(file, "/pose")).toMatchObject([
    { schema: { name: "geometry_msgs/msg/PoseStamped", encoding: "ros2msg" }, value: cases[2][2] },
  ]);
  expect(await valuesOf("Mixed")).toEqual(expect.arrayContaining([note("a", 1), { x: 2 }]));

  const readers = cases.map(([topic, type], index) => endpoints(index).reader({ topic, type, qos: LOSSLESS }));
  const { code, stderr } = await dcps(["replay", file, "--interface", "loopback"]).ended;
  expect([code, stderr.includes("no reader matched")]).toEqual([0, false]);
  expect(readers.map(takeData)).toEqual(cases.map(([, type, sample]) => [type.create(sample)]));
});

test.concurrent.for([
  ["volatile", {}],
  ["durable", { durability: LATE.durability }],
])("a killed recording of a %s writer replays whole to a slow reader", async ([, durability], context) => {
  const { dcps, ours, file } = await start(context);
  const writer = ours.writer({ type, qos: { ...durability, history: { depth: 50 } } });
  const recorder = dcps(["record", file]);
  await observed(writer);
  for (const samples of [50, 100, 150]) {
    for (const n of range(50)) await writer.write(note("a", samples - 50 + n, 50_000));
    // Parsing so large a file at each poll would starve the writer, which is in this process.
    await eventually(() => expect(statSync(file).size).toBeGreaterThan(samples * 50_000));
  }
  await recorded(file, { samples: 150 });
  recorder.child.kill("SIGKILL");
  await recorder.ended;
  const resource_limits = { max_samples: 5, max_samples_per_instance: 5 };
  const reader = ours.reader({ type, qos: { ...LOSSLESS, resource_limits } });
  const replay = dcps(["replay", file, "--rate", 1000]);
  const numbers = [];
  await eventually(() => {
    numbers.push(...takeData(reader).map(({ n }) => n));
    expect(numbers.length).toBe(150);
  });
  expect(numbers).toEqual(range(150));
  await eventually(() => expect(reader.take() && replay.child.exitCode).toBe(0));
  expect((await replay.ended).stderr).toContain("is cut short");
});

test.concurrent("each loop repeats the order of source timestamps, within LIFESPAN", async (context) => {
  const { dcps, ours, file } = await start(context);
  const qos = { ...LOSSLESS, destination_order: { kind: dds.BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS } };
  const writer = ours.writer({ type, qos: { ...qos, lifespan: { duration: dds.seconds(100) } } });
  const recorder = dcps(["record", file]);
  await observed(writer);
  const now = Math.floor(Date.now() / 1000);
  for (const n of [2, 1, 3]) await writer.write_w_timestamp(note("a", n), undefined, { sec: now + n, nanosec: 0 });
  await recorded(file, { samples: 3 });
  recorder.child.kill("SIGHUP");
  await recorder.ended;
  expect(await readTopic(file, "Readings")).toHaveLength(3);
  const seen = follow(ours.reader({ type, qos }));
  const replay = dcps(["replay", file, "--loop"]);
  await eventually(() => expect(seen.values.slice(0, 6)).toEqual(["a2", "a3", "a2", "a3", "a2", "a3"]));
  await finish(replay);
});

test.concurrent("what a durability service holds is recorded once", async (context) => {
  const { dcps, store } = await withService(nextDomain++, context);
  const file = newFile(context);
  await store([note("a", 1), note("b", 2)], { type });
  const recorder = dcps(["record", file]);
  await recorded(file, { samples: 2 });
  await finish(recorder);
  expect((await readTopic(file, "Readings")).map(({ value }) => value.n)).toEqual([1, 2]);
  const elsewhere = await start(context);
  const reader = elsewhere.ours.reader({ type, qos: LATE });
  await succeeds(elsewhere.dcps(["replay", file]));
  expect(takeData(reader)).toEqual([note("a", 1), note("b", 2)]);

  // No writer of an earlier pass stays to wait for a service.
  const replay = elsewhere.dcps(["replay", file, "--loop"]);
  const status = () => reader.get_subscription_matched_status();
  await eventually(() => expect(status().total_count).toBeGreaterThan(12));
  expect(status().current_count).toBeLessThan(8);
  await finish(replay);
  expect(replay.stderr.match(/is not stored/g)).toHaveLength(1);
});

test.concurrent("a writer that ends while the recorder is stopped makes it fail", async (context) => {
  const { dcps, ours, file } = await start(context);
  const writer = ours.writer({ type, qos: LOSSLESS });
  const recorder = dcps(["record", file]);
  await observed(writer);
  await recorded(file, { joined: 1 });
  recorder.child.kill("SIGSTOP");
  await ours.participant.close();
  recorder.child.kill("SIGCONT");
  await recorded(file, { left: 1 });
  recorder.child.kill("SIGINT");
  const stderr = expect.stringContaining('a writer of "Readings" ended while the recorder was stopped');
  expect(await recorder.ended).toMatchObject({ code: 1, stderr });
});

test.concurrent("replay tells its position, that no reader matched, and that one holds it back", async (context) => {
  const { dcps, ours } = await start(context);
  const alone = dcps(["replay", FIXTURE, "--rate", 0.001]);
  await eventually(() => expect(alone.stderr).toContain("1 sample, with 49% of the file read.\n"));
  alone.child.kill("SIGINT");
  expect(await alone.ended).toMatchObject({ code: 130, stderr: expect.stringContaining("no reader matched") });
  const resource_limits = { max_samples: 1, max_samples_per_instance: 1 };
  ours.reader({ type, qos: { ...LOSSLESS, resource_limits } });
  const replay = dcps(["replay", FIXTURE]);
  await eventually(() => expect(replay.stderr).toContain("Waiting for a reader"));
});

test.concurrent("a file that cannot grow ends the recording, and what it lacks is counted", async (context) => {
  const { ours, file } = await start(context);
  const writer = ours.writer({ type, qos: LATE });
  for (const n of range(20)) await writer.write(note("a", n, 10_000));
  const command = [process.execPath, CLI, "record", file, "--domain", ours.participant.get_domain_id()];
  const options = { command: "prlimit", onFinished: context.onTestFinished };
  const { code, errors } = await startProgram(["--fsize=9000", ...command], options).ended;
  expect(code).toBe(1);
  expect(errors).toMatch(/cannot write .*EFBIG.*\d+ samples? dropped because the file could not be written/s);
  expect(existsSync(file)).toBe(false);
});

test.concurrent("a file of format 1 replays, no faster than it was recorded", async (context) => {
  const { dcps, ours } = await start(context);
  const seen = follow(ours.reader({ type, qos: LOSSLESS }));
  await succeeds(dcps(["replay", FIXTURE, "Readings", "--rate", 0.5]));
  expect(seen.values).toEqual(["a1", "b2"]);
  expect(seen.states.a).toBe(dds.NOT_ALIVE_DISPOSED_INSTANCE_STATE);
  // They were recorded 1 s apart.
  const [first, second] = seen.infos.map(({ source_timestamp: { sec, nanosec } }) => sec + nanosec / 1e9);
  expect(second - first).toBeGreaterThan(1.5);
});

async function rosBag(topic, options = {}) {
  const writable = new TempBuffer();
  const bag = new McapWriter({ writable, ...options });
  await bag.start({ profile: "ros2", library: "test" });
  const schemaId = await bag.registerSchema({
    name: "std_msgs/msg/String",
    encoding: "ros2msg",
    data: Buffer.from("string data"),
  });
  const channelId = await bag.registerChannel({ topic, schemaId, messageEncoding: "cdr", metadata: new Map() });
  const data = Buffer.from("\0\x01\0\0\x03\0\0\0hi\0");
  await bag.addMessage({ channelId, sequence: 0, logTime: 1n, publishTime: 1n, data });
  await bag.end();
  return writable.get();
}

test.concurrent("a file of ros2 bag replays, compressed if Node has Zstandard", async (context) => {
  const { dcps, ours, file } = await start(context);
  const zstd = (bytes) => ({ compression: "zstd", compressedData: zlib.zstdCompressSync(bytes) });
  writeFileSync(file, await rosBag("/chatter", zlib.zstdCompressSync && { compressChunk: zstd }));
  const reader = ours.reader({
    topic: "rt/chatter",
    type: (await rosType("std_msgs/msg/String")).support,
    qos: LOSSLESS,
  });
  await succeeds(dcps(["replay", file, "/chatter", "--interface", "loopback"]));
  expect(takeData(reader)).toEqual([{ data: "hi" }]);
});

const edited = (from, to) => () => Buffer.from(readFileSync(FIXTURE, "latin1").replace(from, to), "latin1");
/** Changes one byte of the last chunk's opcode or length, which no CRC covers. */
const withChunkByte = (offset, value) => async () => {
  const bytes = readFileSync(FIXTURE);
  const { chunkIndexes } = await McapIndexedReader.Initialize({ readable: new TempBuffer(bytes) });
  bytes[Number(chunkIndexes.at(-1).chunkStartOffset) + offset] = value;
  return bytes;
};
const compressChunk = (compressedData) => ({ compression: "lz4", compressedData });

test.concurrent.for([
  ["is empty", () => ""],
  ["is not an MCAP file", () => "hello\n"],
  ["has no samples", () => readFileSync(FIXTURE).subarray(0, 40)],
  ["is damaged", edited('"joined"', '"joinex"')],
  ["runs past the end of the file", withChunkByte(3, 9)],
  ["messages can be read", withChunkByte(0, 0x46)],
  ["has recording format 2", edited("format_version\x01\0\0\x001", "format_version\x01\0\0\x002")],
  ["is compressed with LZ4", () => rosBag("/chatter", { compressChunk })],
  ['Did you mean "Readings"?', () => readFileSync(FIXTURE), "Reading"],
  ['has no topic "Other"', () => rosBag(HOSTILE), "Other"],
])("replay says of a file: %s", async ([message, content, ...topics], context) => {
  const file = newFile(context);
  writeFileSync(file, await content());
  const { code, stderr } = await onDomain(nextDomain++, context).dcps(["replay", file, ...topics]).ended;
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(message) });
  expect(stderr).not.toMatch(CONTROLS);
});

test.concurrent("record overwrites no file, leaves none if it cannot join, and ends after --duration", async (context) => {
  const { dcps, file } = await start(context);
  expect(await dcps(["record", file, "--interface", "no-such"]).ended).toMatchObject({ code: 1 });
  expect(existsSync(file)).toBe(false);
  const first = await dcps(["record", file, "Absent", "--duration", 0.1]).ended;
  expect(first).toMatchObject({ code: 0, stderr: expect.stringContaining('no writer of "Absent"') });
  const content = readFileSync(file);
  expect(await dcps(["record", file]).ended).toMatchObject({ code: 1, stderr: expect.stringContaining("exists") });
  expect(readFileSync(file)).toEqual(content);
  expect(await dcps(["replay", file, "--rate", 0]).ended).toMatchObject({ code: 2 });
});

test.concurrent("echo --info prints timestamps, writers and disposals", async (context) => {
  const { dcps, ours } = await start(context);
  const writer = ours.writer({ type, qos: LOSSLESS });
  const echo = dcps(["echo", "Readings", "--info", "--count", 2]);
  await observed(writer);
  await writer.write_w_timestamp(note("a", 1), undefined, { sec: 86_400, nanosec: 7 });
  await eventually(() => expect(echo.lines).toHaveLength(1));
  await writer.dispose({ id: "a" });
  const [sample, disposal] = parseLines((await echo.ended).stdout);
  const source_timestamp = "1970-01-02T00:00:00.000000007Z";
  expect(sample).toMatchObject({ data: { id: "a", n: 1 }, writer: writer.get_guid(), source_timestamp });
  expect([disposal.key, disposal.instance_state]).toEqual([{ id: "a" }, "NOT_ALIVE_DISPOSED"]);
});
