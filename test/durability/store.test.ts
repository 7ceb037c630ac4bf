import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import * as dds from "dcps";
import { DurabilityService } from "dcps/durability";
import { open } from "lmdb";
import { describe, expect, test } from "vitest";
import { encodeKey, encodeSummary, seal } from "../../src/store/envelope.js";
import { LOSSLESS, range } from "../support/simulation.js";
import { domain, KEEP_ALL, message, namesOf, PATIENCE, PERSISTENT, scratchDirectory, send, stored } from "./support.js";

/** Each was written at the start of simulated time, by the release that had its format. Never write one anew. */
function copyOfFixture(name = "format-1") {
  const directory = scratchDirectory();
  cpSync(new URL(`fixtures/${name}`, import.meta.url), directory, { recursive: true });
  return { directory, file: joinPath(directory, "durability.mdb") };
}

test("a store of format 1 opens whole", async () => {
  const d = domain();
  const participant = await d.service({ directory: copyOfFixture().directory });
  const exclusive = { ownership: { kind: dds.EXCLUSIVE_OWNERSHIP_QOS } };
  const north = () => d.served(exclusive, { subscriber: { partition: { name: ["north"] } } });
  const samples = await d.history(PERSISTENT);
  expect(namesOf(samples)).toBe("a2 a3 b1 b-");
  expect(samples[0].info.source_timestamp).toEqual({ sec: 1002, nanosec: 7 });
  expect(await north()).toBe("c1");

  const other = await d.network.factory.create_participant(0);
  const topic = other.create_topic("Blobs", await other.find_type("Blobs", PATIENCE));
  const subscriber = other.create_subscriber({ partition: { name: ["blobs"] } });
  const reader = subscriber.create_datareader(topic, { ...LOSSLESS, ...PERSISTENT });
  await reader.wait_for_historical_data(PATIENCE);
  expect([...reader.take()[0].data.bytes]).toEqual(range(6000).map((index) => index % 251));
  await other.close();

  d.network.step_wall_clock(60);
  expect(await north()).toBe("");
  await d.pass(101);
  expect(await d.served()).toBe("a2 a3");
  await participant.close();
});

test("a store of format 1 keeps the order of changes whose timestamps go back, through its migration", async () => {
  const d = domain();
  const { directory } = copyOfFixture("format-1-unordered");
  for (const _ of range(2)) {
    const participant = await d.service({ directory });
    expect(await d.served()).toBe("a1 a2 a3 b1 b- b2 c1 c-");
    await participant.close();
  }
});

test("a store of format 2 opens whole", async () => {
  const d = domain();
  const exclusive = { ownership: { kind: dds.EXCLUSIVE_OWNERSHIP_QOS } };
  const north = { partition: { name: ["north"] } };
  const { participant, writer } = await d.writer(stored({}, exclusive), { services: 0, publisher: north });
  await writer.write_w_timestamp(message("d0"), dds.HANDLE_NIL, { sec: 1, nanosec: 0 });
  d.network.step_wall_clock(60);
  await d.service({ directory: copyOfFixture("format-2").directory });
  await participant.close();
  expect(await d.served()).toBe("a1 a2 a3 b1 b- b2 c1 c-");
  // Its tombstone of d overrules the writer's older sample.
  expect(await d.served(exclusive, { subscriber: north })).toBe("e1");
});

const RELATED = { writer_guid: "00112233445566778899aabbccddeeff", sequence_number: 2 ** 40 };
const PARAMS = [{ headers: { traceparent: "00-1", ünï: "🚚" } }, {}, { related_sample_identity: RELATED }];
const expectMetadata = (samples) =>
  expect(samples.map(({ info }) => [info.headers, info.related_sample_identity])).toEqual(
    PARAMS.map(({ headers = {}, related_sample_identity }) => [headers, related_sample_identity]),
  );

test("a sample keeps its identity, its headers and its related identity through a restart", async () => {
  const d = domain();
  const directory = scratchDirectory();
  const first = await d.service({ directory });
  const { participant, writer } = await d.writer(stored(KEEP_ALL, LOSSLESS));
  const identities = [];
  for (const [seq, params] of PARAMS.entries())
    identities.push(await writer.write_w_params(message(`a${seq}`), params));
  await participant.close();
  await first.close();
  await d.service({ directory });
  const samples = await d.history(PERSISTENT);
  expectMetadata(samples);
  expect(samples.map(({ info }) => info.sample_identity)).toEqual(identities);
});

test("a store of format 3 opens whole", async () => {
  const d = domain();
  await d.service({ directory: copyOfFixture("format-3").directory });
  const samples = await d.history(PERSISTENT);
  expect(namesOf(samples)).toBe("a0 a1 a2");
  expectMetadata(samples);
});

test("a service that restarts under a live writer keeps each sample once, and so does a live reader", async () => {
  const d = domain();
  const directory = scratchDirectory();
  const first = await d.service({ directory });
  const live = await d.reader(PERSISTENT);
  const { participant, writer } = await d.writer(stored(KEEP_ALL, LOSSLESS), { readers: 1 });
  await send(writer, "a1 a2");
  await writer.wait_for_acknowledgments(PATIENCE);
  await first.close();
  await send(writer, "a3");
  await d.service({ directory });
  await d.pass(2);
  expect(namesOf(live.reader.take())).toBe("a1 a2 a3");
  await participant.close();
  expect(await d.served(PERSISTENT)).toBe("a1 a2 a3");
});

test("what is forgotten stays so, and a restart does not prolong the cleanup delay", async () => {
  const d = domain();
  const directory = scratchDirectory();
  const first = await d.service({ directory });
  const { participant, writer } = await d.writer(stored({ service_cleanup_delay: dds.seconds(10) }));
  await send(writer, "a1 b1 b2");
  await writer.dispose(message("a"));
  await participant.close();
  await d.pass(6);
  expect(await d.served()).toBe("a1 a- b2");
  await first.close();
  await d.pass(6);
  await d.service({ directory });
  expect(await d.served()).toBe("b2");
});

test("a sample is acknowledged only once a copy of the file would have it", async () => {
  const d = domain();
  const [directory, snapshot] = [scratchDirectory(), scratchDirectory()];
  await d.service({ directory });
  const { writer } = await d.writer(stored());
  await d.pass(1);
  await send(writer, "a1");
  await writer.wait_for_acknowledgments(PATIENCE);
  cpSync(directory, snapshot, { recursive: true });
  const elsewhere = domain();
  await elsewhere.service({ directory: snapshot });
  expect(await elsewhere.served()).toBe("a1");
});

test("a service that dies has acknowledged nothing by that, and the next one stores what it missed", async () => {
  const d = domain();
  const dying = await d.service({ directory: scratchDirectory() });
  const [waiting, leaving] = [await d.writer(stored()), await d.writer(stored())];
  d.network.crash(dying);
  await send(waiting.writer, "a1");
  await send(leaving.writer, "b1");
  await expect(waiting.writer.wait_for_acknowledgments(dds.seconds(15))).rejects.toThrow("TIMEOUT");
  expect(await leaving.participant.close()).toEqual({ undelivered: 1 });
  await d.service({ directory: scratchDirectory() });
  await waiting.writer.wait_for_acknowledgments(PATIENCE);
  d.network.crash(waiting.participant);
  expect(await d.served()).toBe("a1");
});

describe("a store is refused, and left as it is", () => {
  const rewrite = (change) => (file) => writeFileSync(file, change(readFileSync(file)));
  const edit = (change) => async (file) => {
    const database = open({ path: file, encoding: "binary", keyEncoding: "binary", overlappingSync: false });
    database.transactionSync(() => void change(database));
    await database.close();
  };
  const flipPayloadBit = (bytes) => {
    bytes[bytes.indexOf(Buffer.from(range(100, 100)))] ^= 1;
    return bytes;
  };
  const nextFormat = seal(0, encodeSummary({ format: 4, digest: 0 }));

  test.each([
    ["it is empty", rewrite(() => ""), "is damaged"],
    ["it is another kind of file", rewrite(() => "id,seq\n1,2\n".repeat(1000)), "is damaged"],
    ["it is cut short", rewrite((bytes) => bytes.subarray(0, 8192)), "is damaged"],
    ["its pages are overwritten", rewrite((bytes) => bytes.fill(0xab, 8192)), "is damaged"],
    ["its list of free pages is overwritten", rewrite((bytes) => bytes.fill(0xab, bytes.length - 4096)), "is damaged"],
    ["its header is overwritten", rewrite((bytes) => bytes.fill(0xab, 40, 4096)), "is damaged"],
    ["a bit of a sample has flipped", rewrite(flipPayloadBit), "fails its checksum"],
    ["a record is missing", edit((it) => it.removeSync([...it.getKeys({ reverse: true })][0])), "records are missing"],
    ["it is newer", edit((it) => it.putSync(encodeKey(0), nextFormat)), "version 4, from a newer dcps"],
  ])("when %s", async (_, spoil, text) => {
    const { directory, file } = copyOfFixture();
    await spoil(file);
    const before = readFileSync(file);
    const participant = await domain().network.factory.create_participant(0);
    const error = await DurabilityService.start(participant, { directory }).catch((error) => error);
    expect(error).toBeInstanceOf(dds.DdsError);
    expect(error.message).toContain(text);
    expect(error.message).toContain("durability.mdb");
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  test("when another service in this process has it", async () => {
    const d = domain();
    const directory = scratchDirectory();
    await d.service({ directory });
    await expect(d.service({ directory: `${directory}/.` })).rejects.toThrow("in use by another durability service");
  });

  test("when the directory is a file", async () => {
    const { file } = copyOfFixture();
    await expect(domain().service({ directory: file })).rejects.toThrow(`Cannot store data in ${file}`);
  });
});
