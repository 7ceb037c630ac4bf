import * as dds from "dcps";
import { describe, expect, test } from "vitest";
import { join, LOSSLESS, matchedPair, range } from "../support/simulation.js";
import { BlobTypeSupport } from "../support/types.js";

const { seconds, milliseconds } = dds;
const pair = (more) => matchedPair({ writer: LOSSLESS, reader: LOSSLESS, ...more });
const RELATED = { writer_guid: "00112233445566778899aabbccddeeff", sequence_number: 2 ** 40 + 5 };
const message = (seq, id = 1) => ({ id, seq });

test("a participant's GUID has the prefix of its endpoints', and no two are equal", async () => {
  const { a, b, writer, reader } = await pair();
  const builtin = a.participant.get_builtin_subscriber().lookup_datareader("DCPSParticipant");
  const guids = [a.participant, writer, a.reader(), builtin, b.participant, reader].map((each) => each.get_guid());
  for (const guid of guids) expect(guid).toMatch(/^[0-9a-f]{32}$/);
  expect(new Set(guids).size).toBe(6);
  expect(new Set(guids.map((guid) => guid.slice(0, 24))).size).toBe(2);
  expect(guids[0].slice(24)).toBe("000001c1");
});

test("a sample has the identity that its write gave, among plain writes and disposals", async () => {
  const { network, writer, reader } = await pair({ network: { latency: milliseconds(250) } });
  writer.write(message(0));
  writer.write(message(1));
  const identity = writer.write_w_params(message(2));
  writer.dispose(message(0));
  await network.run_for(seconds(2));
  const infos = reader.take().map(({ info }) => info);
  const writer_guid = writer.get_guid();
  expect(infos.map((info) => info.sample_identity)).toEqual(
    [1, 2, 3, 4].map((sequence_number) => ({ writer_guid, sequence_number })),
  );
  expect(await identity).toEqual(infos[2].sample_identity);
  for (const { reception_timestamp: received, source_timestamp: sent, related_sample_identity, headers } of infos) {
    expect(received.sec - sent.sec + (received.nanosec - sent.nanosec) / 1e9).toBeCloseTo(0.25, 2);
    expect([related_sample_identity, headers]).toEqual([undefined, {}]);
  }
});

test("writes that wait for room get the identities that their samples have", async () => {
  const { network, writer, reader } = await pair({ qos: { network: { limits: { send_window_bytes: 4096 } } } });
  const identities = await network.run_until(Promise.all(range(120).map((seq) => writer.write_w_params(message(seq)))));
  await writer.wait_for_acknowledgments(seconds(5));
  expect(reader.take().map(({ info }) => info.sample_identity)).toEqual(identities);
});

test("the timestamp and the handle work as in write_w_timestamp", async () => {
  const { network, writer, reader } = await pair();
  const handle = await writer.register_instance(message(0));
  await writer.write_w_params(message(1), { handle, source_timestamp: { sec: 5, nanosec: 6 } });
  await expect(writer.write_w_params(message(1, 2), { handle })).rejects.toThrow(/another key/);
  await network.run_for(seconds(1));
  expect(reader.take().map(({ info }) => info.source_timestamp)).toEqual([{ sec: 5, nanosec: 6 }]);
});

describe.each(["zmq", "udp"])("over %s with losses", (transport) => {
  const HEADERS = {
    short: { traceparent: "00-ab-cd-01", "": "", "ünï 🚚": "a\nb", ["__proto__"]: "x", "dcps.stamp": "1" },
    long: { baggage: "x".repeat(16_000) },
  };
  test.each([0, 1300, 300_000].flatMap((size) => Object.keys(HEADERS).map((name) => [name, size])))(
    "%s headers and a related identity come with %i bytes, to a late joiner too",
    async (name, size) => {
      const qos = { ...LOSSLESS, durability: { kind: dds.TRANSIENT_LOCAL_DURABILITY_QOS } };
      const node = { type: BlobTypeSupport, qos: { network: { transport } } };
      const { network, writer, reader } = await pair({
        network: { seed: 1, loss: 0.1 },
        writer: qos,
        reader: qos,
        ...node,
      });
      const sample = { ...message(0), bytes: new Uint8Array(size).fill(7) };
      const headers = { ...HEADERS[name] };
      const written = writer.write_w_params(sample, { related_sample_identity: RELATED, headers });
      headers.later = "changed after the call";
      await written;
      await writer.write(sample);
      const late = (await join(network, node)).reader(qos);
      await network.run_for(seconds(20));
      for (const each of [reader, late]) {
        const [first, second] = each.read();
        expect(Buffer.compare(first.data.bytes, sample.bytes)).toBe(0);
        expect(Object.entries(first.info.headers)).toEqual(Object.entries(HEADERS[name]));
        expect(first.info.related_sample_identity).toEqual(RELATED);
        expect([second.info.headers, second.info.related_sample_identity]).toEqual([{}, undefined]);
      }
    },
  );
});

test("headers go with a coherent set and a lifespan, and nothing of those shows among them", async () => {
  const { network, a, b } = await pair();
  const presentation = { access_scope: dds.GROUP_PRESENTATION_QOS, coherent_access: true, ordered_access: true };
  const publisher = a.participant.create_publisher({ presentation, partition: { name: ["sets"] } });
  const subscriber = b.participant.create_subscriber({ presentation, partition: { name: ["sets"] } });
  const writer = publisher.create_datawriter(a.topic, { ...LOSSLESS, lifespan: { duration: seconds(60) } });
  const reader = subscriber.create_datareader(b.topic, LOSSLESS);
  await writer.wait_for_matched(1, seconds(5));
  publisher.begin_coherent_changes();
  for (const seq of range(2)) await writer.write_w_params(message(seq), { headers: { seq: `${seq}` } });
  publisher.end_coherent_changes();
  await network.run_for(seconds(1));
  subscriber.begin_access();
  const infos = subscriber.get_datareaders().flatMap((each) => each.take().map(({ info }) => info));
  subscriber.end_access();
  expect(infos.map(({ headers }) => headers)).toEqual([{ seq: "0" }, { seq: "1" }]);
  expect(reader.get_statistics().samples).toBe(2);
});

test("headers count against a reader's max_cache_bytes", async () => {
  const { network, writer, reader } = await pair({ qos: { network: { limits: { max_cache_bytes: 2 ** 20 } } } });
  const headers = { baggage: "x".repeat(16_000) };
  for (const seq of range(50)) await writer.write_w_params(message(seq), { headers });
  await network.run_for(seconds(1));
  expect(reader.get_statistics().backlog).toBeLessThan(30);
});

test("what one read returns cannot change what the next returns", async () => {
  const { network, writer, reader } = await pair();
  await writer.write_w_params(message(0), { related_sample_identity: RELATED, headers: { a: "b" } });
  await network.run_for(seconds(1));
  const [{ info }] = reader.read();
  const { related_sample_identity, reception_timestamp, headers } = structuredClone(info);
  info.related_sample_identity.sequence_number = info.reception_timestamp.sec = 0;
  Reflect.set(info.headers, "a", "c");
  expect(reader.read()[0].info).toMatchObject({ related_sample_identity, reception_timestamp, headers });
});

test.each([
  [{ header: {} }, /header/],
  [{ headers: new Map([["a", "b"]]) }, /plain object/],
  [{ headers: { count: 1 } }, /header count is 1/],
  [{ headers: { a: "\0" } }, /NUL/],
  [{ headers: { a: "\ud800" } }, /well-formed/],
  [{ headers: { a: "x".repeat(16_384) } }, /at most 16384 bytes/],
  [{ related_sample_identity: null }, /related_sample_identity/],
  [{ related_sample_identity: { ...RELATED, writer_guid: "0011" } }, /32 hexadecimal/],
  [{ related_sample_identity: { ...RELATED, sequence_number: 1.5 } }, /whole number/],
  [{ source_timestamp: 5 }, /not a time/],
])("a mistake in the parameters writes nothing (%#)", async (params, text) => {
  const { writer } = await pair();
  const refusal = { code: dds.RETCODE_BAD_PARAMETER, message: expect.stringMatching(text) };
  await expect(writer.write_w_params(message(0), params)).rejects.toMatchObject(refusal);
  expect(writer.get_statistics().samples).toBe(0);
});
