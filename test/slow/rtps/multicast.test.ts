// A writer's stream to several readers over UDP, in virtual time.
import {
  BEST_EFFORT_RELIABILITY_QOS,
  KEEP_ALL_HISTORY_QOS,
  milliseconds,
  seconds,
  TRANSIENT_LOCAL_DURABILITY_QOS,
} from "dcps";
import { SimulatedNetwork } from "dcps/testing";
import { describe, expect, test } from "vitest";
import { join, LOSSLESS, range, takeData } from "../../support/simulation.js";
import { BlobTypeSupport } from "../../support/types.js";

const BEST_EFFORT = { reliability: { kind: BEST_EFFORT_RELIABILITY_QOS }, history: { kind: KEEP_ALL_HISTORY_QOS } };
const KINDS = [
  ["reliable", LOSSLESS, "udp"],
  ["best-effort", BEST_EFFORT, "zmq"],
];
const PERIOD_MS = 5;
const bytesOf = (seq, size) => new Uint8Array(size).fill(seq);

/** A writer, and a participant for each reader. */
async function streamTo(count, qos, { transport = "udp", size = 1000, conditions, settings = () => ({}) } = {}) {
  const network = new SimulatedNetwork({ latency: milliseconds(0.2), ...conditions });
  const node = (index) => join(network, { type: BlobTypeSupport, qos: { network: { transport, ...settings(index) } } });
  const source = await node("writer");
  const writer = source.writer(qos);
  const writtenAt = [];
  const readers = [];

  function read(at, topic = at.topic) {
    const result = { ...at, id: network.id_of(at.participant), seqs: [], longestDelay: 0, damaged: 0 };
    result.reader = at.participant.create_subscriber().create_datareader(topic, qos, {
      on_data_available(reader) {
        for (const { seq, bytes } of takeData(reader)) {
          result.seqs.push(seq);
          result.longestDelay = Math.max(result.longestDelay, network.now - writtenAt[seq]);
          if (Buffer.compare(bytes, bytesOf(seq, size)) !== 0) result.damaged++;
        }
      },
    });
    return result;
  }

  /** Writes for that long, and gives what each reader was sent meanwhile, in multiples of the payload. */
  async function write(ms, perPeriod = 1) {
    const sent = new Map(readers.map(({ id }) => [id, { unicast: 0, multicast: 0 }]));
    const payload = (ms / PERIOD_MS) * perPeriod * size;
    const stop = network.observe(({ to, bytes, multicast }) => {
      if (sent.has(to)) sent.get(to)[multicast ? "multicast" : "unicast"] += bytes.length / payload;
    });
    for (let elapsed = 0; elapsed < ms; elapsed += PERIOD_MS) {
      for (const _ of range(perPeriod)) {
        const seq = writtenAt.push(network.now) - 1;
        await writer.write({ id: 0, seq, bytes: bytesOf(seq, size) });
      }
      await network.run_for(milliseconds(PERIOD_MS));
    }
    stop();
    return [...sent.values()];
  }

  async function expectAll(...complete) {
    await network.run_until(() => complete.every(({ seqs }) => seqs.at(-1) === writtenAt.length - 1));
    for (const { seqs, damaged } of complete) expect([seqs, damaged]).toEqual([range(writtenAt.length), 0]);
  }

  for (const index of range(count)) readers.push(read(await node(index)));
  await writer.wait_for_matched(count, seconds(30));
  await network.run_for(seconds(1));
  return { network, source, writer, readers, node, read, write, expectAll };
}

const pathOf = ({ unicast, multicast }) =>
  multicast > 0.9 && unicast < 0.1 ? "multicast" : unicast > 0.9 && multicast < 0.1 ? "unicast" : "both or neither";
const paths = (sent) => sent.map(pathOf);

describe.each(KINDS)("a %s stream", (_, qos, transport) => {
  test.each([1000, 30_000])(
    "of %i-byte samples is sent once to three readers, and not to a bystander",
    async (size) => {
      const { network, readers, node, write, expectAll } = await streamTo(3, qos, { transport, size });
      const bystander = network.id_of((await node("bystander")).participant);
      await write(500);
      let overheard = 0;
      network.observe(({ to, bytes }) => (overheard += to === bystander ? bytes.length : 0));
      const sent = await write(500);
      expect(paths(sent)).toEqual(["multicast", "multicast", "multicast"]);
      expect(sent[0].multicast).toBeLessThan(1.25);
      expect(overheard).toBeLessThan(5000);
      await expectAll(...readers);
      expect(Math.max(...readers.map(({ longestDelay }) => longestDelay))).toBeLessThan(5);
    },
  );

  test("goes by unicast to a reader that multicast never reaches, which loses nothing", async () => {
    const { network, readers, write, expectAll } = await streamTo(3, qos, { transport });
    network.drop_all(({ to, multicast }) => multicast && to === readers[0].id);
    await write(1500);
    expect(paths(await write(500))).toEqual(["unicast", "multicast", "multicast"]);
    await expectAll(...readers);
  });

  test("returns to unicast within half a second when multicast stops, and to multicast when that returns", async () => {
    const { network, readers, write, expectAll } = await streamTo(3, qos, { transport });
    await write(500);
    const heal = network.drop_all(({ to, multicast }) => multicast && to === readers[0].id);
    await write(500);
    expect(paths(await write(200))).toEqual(["unicast", "multicast", "multicast"]);
    heal();
    await write(5500);
    expect(paths(await write(200))).toEqual(["multicast", "multicast", "multicast"]);
    await expectAll(...readers.slice(qos === LOSSLESS ? 0 : 1));
    const { total_count } = readers[0].reader.get_sample_lost_status();
    expect(readers[0].seqs.length + total_count).toBe(readers[1].seqs.length);
    expect(total_count).toBeLessThanOrEqual(500 / PERIOD_MS);
  });

  test("leaves multicast that loses a fifth of its datagrams", async () => {
    const { network, readers, write } = await streamTo(3, qos, { transport });
    await write(500);
    let count = 0;
    network.drop_all(({ to, multicast }) => multicast && to === readers[0].id && (count++ * 0.618) % 1 < 0.2);
    await write(3000);
    expect(paths(await write(500))).toEqual(["unicast", "multicast", "multicast"]);
  });

  test.each(["crash", "pause"])("is not held back for long by a reader's %s", async (event) => {
    const { network, readers, write, expectAll } = await streamTo(3, qos, { transport });
    await write(500, 5);
    const resume = network[event](readers[0].participant);
    await write(1500, 5);
    resume?.();
    await write(500, 5);
    await expectAll(...readers.slice(resume ? 0 : 1));
    expect(readers[1].longestDelay).toBeLessThan(100);
  });

  test("takes in a reader that comes late, and goes by unicast when one reader is left", async () => {
    const { readers, node, read, write, expectAll } = await streamTo(2, qos, { transport });
    await write(500);
    readers.push(read(await node("late")));
    await write(500);
    expect(paths(await write(200))).toEqual(["multicast", "multicast", "multicast"]);
    const late = readers[2].seqs;
    expect(late).toEqual(range(late.length, late[0]));
    for (const { reader } of readers.splice(1)) reader.get_subscriber().delete_datareader(reader);
    await write(500);
    expect(paths(await write(200))).toEqual(["unicast"]);
    await expectAll(...readers);
  });

  test("goes by unicast to a participant that gains a second reader, whose filter then holds", async () => {
    const { readers, read, write, expectAll } = await streamTo(3, qos, { transport });
    await write(500);
    const { participant, topic } = readers[0];
    const filtered = read(readers[0], participant.create_contentfilteredtopic("Few", topic, "seq = 150", []));
    await write(300);
    expect(paths(await write(200))).toEqual(["unicast", "multicast", "multicast"]);
    await expectAll(...readers);
    expect(filtered.seqs).toEqual([150]);
  });

  test.each([
    ["writer", ["unicast", "unicast", "unicast"]],
    [0, ["unicast", "multicast", "multicast"]],
  ])("heeds multicast_data: false in participant %j", async (which, expected) => {
    const settings = (index) => ({ multicast_data: index !== which });
    const { readers, write, expectAll } = await streamTo(3, qos, { transport, settings });
    await write(500);
    expect(paths(await write(200))).toEqual(expected);
    await expectAll(...readers);
  });
});

test("a few samples a second go by unicast", async () => {
  const { write } = await streamTo(3, LOSSLESS, { size: 20 });
  expect((await write(2000)).map(({ multicast }) => multicast < 0.5)).toEqual([true, true, true]);
});

test("the probes end after the stream does", async () => {
  const { network, write } = await streamTo(2, LOSSLESS);
  await write(1000);
  await network.run_for(seconds(11));
  let messages = 0;
  network.observe(() => messages++);
  await network.run_for(seconds(1));
  expect(messages).toBeLessThan(20);
});

test("readers on equally slow links stay in the group while the writer fills those links", async () => {
  const { readers, write, expectAll } = await streamTo(3, LOSSLESS, { conditions: { bandwidth: 1_000_000 } });
  await write(500, 2);
  const sent = await write(1000, 10);
  expect(sent.map(({ unicast, multicast }) => multicast > 0.4 && unicast < 0.02)).toEqual([true, true, true]);
  await expectAll(...readers);
});

test("a reader that cannot keep up leaves the group at once, though dismissals are lost, and is not invited again", async () => {
  const { network, readers, write, expectAll } = await streamTo(3, LOSSLESS);
  await write(500, 2);
  // Its link now passes half of the stream's rate, and drops the rest.
  let [credit, creditedAt] = [0, network.now];
  const heal = network.drop_all(({ to, bytes }) => {
    if (to !== readers[0].id) return false;
    credit = Math.min(credit + 200 * (network.now - creditedAt), 4000);
    creditedAt = network.now;
    if (credit < 1500) return true;
    credit -= bytes.length;
    return false;
  });
  await write(700, 2);
  const [slow, ...others] = await write(3000, 2);
  expect(slow.multicast).toBeLessThan(0.01);
  expect(paths(others)).toEqual(["multicast", "multicast"]);
  heal();
  await expectAll(...readers);
});

test("a late reader gets a durable writer's history by unicast, and then joins the group", async () => {
  const qos = { ...LOSSLESS, durability: { kind: TRANSIENT_LOCAL_DURABILITY_QOS } };
  const { readers, node, read, write, expectAll } = await streamTo(2, qos);
  await write(500);
  readers.push(read(await node("late")));
  await write(500);
  expect(paths(await write(200))).toEqual(["multicast", "multicast", "multicast"]);
  await expectAll(...readers);
});

test("a writer that closes in mid-stream delivers everything", async () => {
  const { source, readers, write, expectAll } = await streamTo(3, LOSSLESS, { conditions: { bandwidth: 2_000_000 } });
  await write(500, 2);
  await write(100, 30);
  expect(await source.participant.close()).toEqual({ undelivered: 0 });
  await expectAll(...readers);
});

const SEEDS = range(Number(process.env.DCPS_HISTORIES ?? 6));

test.each(SEEDS)(
  "reliable readers get each sample once and in order through loss, splits and pauses: seed %i",
  async (seed) => {
    const conditions = { seed, jitter: milliseconds(seed % 3), duplication: 0.01, bandwidth: 20_000_000 };
    const { network, source, readers, write, expectAll } = await streamTo(4, LOSSLESS, {
      conditions,
      size: [300, 1400, 9000][seed % 3],
    });
    network.set_loss(0.01);
    let multicast = 0;
    for (const step of range(6)) {
      const { participant, id } = readers[(seed + step * step) % 4];
      const faults = [
        () => () => {},
        () => network.pause(participant),
        () => network.drop_all((message) => message.multicast && message.to === id),
        () => network.drop_all((message) => !message.multicast && message.to === id),
        () => network.drop_all(({ from }) => from === id),
        () => network.pause(source.participant),
      ];
      multicast += (await write(200, 2))[0].multicast + (await write(50, 2))[1].multicast;
      const fault = faults[(seed * 5 + step) % faults.length];
      const end = fault();
      const ms = 20 + ((seed * 130 + step * 70) % 400);
      await (fault === faults.at(-1) ? network.run_for(milliseconds(ms)) : write(ms, 2));
      end();
    }
    await expectAll(...readers);
    expect(multicast).toBeGreaterThan(1);
  },
);
