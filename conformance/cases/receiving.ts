import { setImmediate } from "node:timers/promises";
import * as dds from "../../src/index.js";
import { BulkTypeSupport, ItemTypeSupport, SeriesTypeSupport, WeatherTypeSupport } from "../generated/types.js";
import {
  about,
  ago,
  builtinReader,
  type CaseContext,
  choice,
  dispose,
  equal,
  has,
  holds,
  isInState,
  names,
  PATIENCE,
  qos,
  send,
  sendAt,
  standard,
  takes,
  unregister,
  write,
  writeAndLose,
} from "../harness/index.js";
import { block, counts, limitedSubscriber, narrowTopic, series, writePadded } from "../harness/losses.js";
import { warningsAbout } from "../harness/warnings.js";

/** Collects the warnings about a topic. Warnings go to the whole process, so the topic's name is the case's own. */
function watchWarnings(t: CaseContext) {
  const topicName = `Watched${t.domain}`;
  const messages = warningsAbout(t, topicName);
  /** Expects one warning for each phrase, and no other. */
  async function warned(...phrases: string[]): Promise<void> {
    await setImmediate();
    equal(
      messages.map((message, index) => message.includes(phrases[index] ?? "no warning") || message),
      phrases.map(() => true),
    );
  }
  return { topicName, warned };
}

const DESCRIPTIONS = {
  ContentFilteredTopic: (t: CaseContext) =>
    t.receiver.create_contentfilteredtopic("Some", t.topic(t.receiver), "id = 'a'", []),
  MultiTopic: (t: CaseContext) =>
    t.receiver.create_multitopic("Rows", ItemTypeSupport, "SELECT id, value, id AS label FROM Items", []),
};

export const lostSamples = about("statuses", [
  choice("STAT-6", "each sample that cannot be read is lost, with one warning for all", async (t) => {
    const { topicName, warned } = watchWarnings(t);
    const [writer, reader] = [t.writer({}, t.publisher(), topicName), t.readerOn(narrowTopic(t.receiver, topicName))];
    await t.matched(writer, reader);
    await send(writer, "a1 a10 a11 a2 a12");
    takes(reader, "a1 a2");
    counts(reader, { lost: 3 });
    await warned("cannot read");
  }),

  ...Object.entries(DESCRIPTIONS).map(([kind, describe]) =>
    choice("STAT-6", `each sample of a ${kind} that cannot be read is lost`, async (t) => {
      narrowTopic(t.receiver);
      const [writer, reader] = [t.writer(), t.readerOn(describe(t))];
      await t.matched(writer, reader);
      await send(writer, "a1 a10 a11 a2 a12");
      takes(reader, "a1 a2");
      counts(reader, { lost: 3 });
    }),
  ),

  choice(
    ["STAT-6", "LIFE-2"],
    "a sample that has expired on arrival is lost, and a dispose never expires",
    async (t) => {
      const { writer, reader } = await t.pair(qos.lifespan(5000));
      await send(writer, "a1");
      await writer.dispose_w_timestamp({ id: "a" }, dds.HANDLE_NIL, ago(t.sender, 6000));
      await sendAt(writer, "b1", ago(t.sender, 6000));
      await sendAt(writer, "b2", ago(t.sender, 5000));
      await sendAt(writer, "c1", ago(t.sender, 2000));
      takes(reader, "a1 a- c1");
      counts(reader, { lost: 2 });
    },
  ),

  choice(["STAT-6", "LIFE-2"], "a sample that expires while the reader is full is lost", async (t) => {
    const { writer, reader } = await t.pair({}, qos.limits({ max_samples: 1 }));
    await send(writer, "a1");
    writer.set_qos(qos.lifespan(1000));
    await write(writer, "a2 a3");
    writer.set_qos(qos.lifespan(Infinity));
    await write(writer, "a4");
    await t.until(() => reader.get_sample_rejected_status().total_count === 1);
    await t.pass(1000);
    await t.receives(reader, "a1 a4");
    counts(reader, { lost: 2, rejected: 1 });
  }),

  ...Object.entries({
    "it is written": qos.volatile,
    "it is history": qos.transientLocal,
    "it is TRANSIENT": qos.transient,
  }).map(([situation, durability]) =>
    choice(
      ["RES-5", "STAT-6"],
      `a sample over max_sample_bytes is acknowledged and lost when ${situation}`,
      async (t) => {
        const { topicName, warned } = watchWarnings(t);
        const subscriber = await limitedSubscriber(t, { max_sample_bytes: 65_536 });
        const topicOf = (participant: dds.DomainParticipant) => participant.create_topic(topicName, BulkTypeSupport);
        const writer = t.writerOn(topicOf(t.sender), durability);
        // A payload has a header and a length, of four bytes each.
        const writeAll = () =>
          Promise.all([65_529, 65_528, 100_000, 1].map((size) => writer.write({ bytes: new Uint8Array(size) })));
        if (durability !== qos.volatile) await writeAll();
        const reader = t.readerOn(topicOf(subscriber.get_participant()), durability, subscriber);
        await t.matched(writer, reader);
        if (durability === qos.volatile) await writeAll();
        await t.until(() => reader.read().length === 2);
        equal(
          reader.take().map(({ data }) => data?.bytes.length),
          [65_528, 1],
        );
        counts(reader, { lost: 2 });
        await warned("max_sample_bytes (65536)");
      },
    ),
  ),
]);

export const readerStatistics = about("statuses", [
  choice("STAT-7", "a reader counts the samples that it stores and their bytes, and no other change", async (t) => {
    const { writer, reader } = await t.pair({}, qos.limits({ max_samples: 3 }));
    await send(writer, "a1 a2 b1");
    await dispose(writer, "b");
    // A header, the key and its padding, the value, and the label and its padding.
    const bytes = 4 + 8 + 4 + 12;
    has(reader.get_statistics(), { samples: 3, bytes: 3 * bytes, drops: 0 });
    await write(writer, "c1");
    await t.until(() => reader.get_sample_rejected_status().total_count === 1);
    has(reader.get_statistics(), { samples: 3, bytes: 3 * bytes, drops: 0 });
    await t.receives(reader, "a1 a2 b1 b- c1");
    has(reader.get_statistics(), { samples: 4, bytes: 4 * bytes, drops: 0 });
  }),

  choice("STAT-7", "a reader counts as drops the unread samples that KEEP_LAST evicts", async (t) => {
    const { writer, reader } = await t.pair({}, qos.keepLast(1));
    await send(writer, "a1 a2 a3");
    holds(reader, "a3");
    await send(writer, "a4");
    counts(reader, { drops: 2 });
  }),

  ...Object.entries({ VOLATILE: qos.volatile, TRANSIENT: qos.transient }).map(([kind, durability]) =>
    choice("STAT-7", `a ${kind} reader counts the changes that it asks for again`, async (t) => {
      const { writer, reader } = await t.pair(durability, durability);
      await write(writer, "a1");
      await t.receives(reader, "a1");
      const before = reader.get_statistics().repairs;
      const loss = await writeAndLose(t, writer, "a2");
      await t.until(() => reader.get_statistics().repairs >= before + 2);
      loss.stop();
      await t.receives(reader, "a2");
    }),
  ),

  choice(["STAT-7", "REL-2"], "a BEST_EFFORT reader asks for nothing again", async (t) => {
    const { writer, reader } = await t.pair({}, qos.bestEffort);
    await writer.wait_for_matched(1, PATIENCE);
    await writeAndLose(t, writer, "a1");
    await write(writer, "a2");
    await t.receives(reader, "a2");
    has(reader.get_statistics(), { repairs: 0, drops: 1 });
  }),
]);

export const fullReaders = about("resource_limits", [
  choice("RES-2", "a sample that waits for room is rejected once, however often it is offered", async (t) => {
    const { topicName, warned } = watchWarnings(t);
    const writer = t.writer({}, t.publisher(), topicName);
    const reader = t.reader(qos.limits({ max_samples_per_instance: 1 }), t.subscriber(), topicName);
    await t.matched(writer, reader);
    await send(writer, "a1 b1 c1");
    await write(writer, "a2 a3");
    await t.until(() => reader.get_sample_rejected_status().total_count > 0);
    for (const id of "bc") {
      reader.take_instance(1, reader.lookup_instance({ id }));
      await t.quiet();
    }
    counts(reader, { rejected: 1 });
    await t.receives(reader, "a1 a2 a3");
    counts(reader, { rejected: 2 });
    await warned();
  }),

  choice(["RES-2", "STAT-7"], "a BEST_EFFORT reader at max_instances drops each sample that it rejects", async (t) => {
    const { topicName, warned } = watchWarnings(t);
    const writer = t.writer({}, t.publisher(), topicName);
    const reader = t.reader({ ...qos.bestEffort, ...qos.limits({ max_instances: 1 }) }, t.subscriber(), topicName);
    await writer.wait_for_matched(1, PATIENCE);
    await write(writer, "a1 b1 c1");
    await t.until(() => reader.get_sample_rejected_status().total_count === 2);
    counts(reader, { rejected: 2, drops: 2 });
    await warned();
  }),

  ...Object.entries({ expiry: "", "a purge": "a" }).map(([cause, disposed]) =>
    standard("RES-3", `a sample that waits for room arrives when ${cause} makes room`, async (t) => {
      const { writer, reader } = await t.pair({}, { ...qos.limits({ max_samples: 1 }), ...qos.purgeDisposed(500) });
      if (!disposed) writer.set_qos(qos.lifespan(500));
      await write(writer, "a1");
      writer.set_qos(qos.lifespan(Infinity));
      if (disposed) await writer.dispose({ id: disposed });
      await send(writer, "b1");
      holds(reader, "b1");
    }),
  ),

  choice("RES-5", "a reader whose instances fill max_cache_bytes rejects new ones, with one warning", async (t) => {
    const { topicName, warned } = watchWarnings(t);
    const reader = t.reader(qos.bestEffort, await limitedSubscriber(t, { max_cache_bytes: 30_000 }), topicName);
    const writer = t.writer({}, t.publisher(), topicName);
    await writer.wait_for_matched(1, PATIENCE);
    const taken = [];
    for (const id of "abcd") {
      await writer.write({ id: id.repeat(6000), value: 1, label: "" });
      await t.quiet();
      taken.push(reader.take().length);
    }
    equal(taken, [1, 1, 0, 0]);
    counts(reader, { rejected: 2, drops: 2 });
    equal(reader.get_sample_rejected_status().last_reason, dds.REJECTED_BY_INSTANCES_LIMIT);
    await warned("max_cache_bytes (30000)");
  }),

  choice(["RES-5", "BIT-1"], "a built-in reader that is at max_cache_bytes rejects what it cannot hold", async (t) => {
    const observer = (await limitedSubscriber(t, { max_cache_bytes: 30_000 })).get_participant();
    const reader = builtinReader(observer, "DCPSPublication");
    const publisher = t.publisher({ group_data: { value: new Uint8Array(40_000) } });
    for (const name of "ABC") t.writer({}, publisher, name);
    await t.until(() => reader.get_sample_rejected_status().total_count === 2);
    equal(
      reader.read().map(({ data }) => data?.topic_name),
      ["A"],
    );
    publisher.delete_contained_entities();
    await t.until(() => reader.read().length === 2);
    await t.quiet();
    equal(reader.read().length, 2);
    counts(reader, { rejected: 2, drops: 2 });
  }),

  standard(["RES-3", "LIVE-6"], "a sample that waited for room does not make a lost writer count again", async (t) => {
    const { writer, reader } = await t.pair(qos.manualByTopic(500), qos.limits({ max_samples: 1 }));
    await write(writer, "a1 b1");
    await t.until(() => reader.get_sample_rejected_status().total_count === 1);
    block(t, t.sender, t.receiver, "b1");
    await t.until(() => reader.get_liveliness_changed_status().not_alive_count === 1);
    takes(reader, "a1 a-");
    await t.comesToHold(reader, "b1 b-");
    isInState(reader, "b", dds.NOT_ALIVE_NO_WRITERS_INSTANCE_STATE);
  }),

  choice("RES-5", "a reader's samples count against max_cache_bytes by their size", async (t) => {
    const [writer, reader] = [t.writer(), t.reader({}, await limitedSubscriber(t, { max_cache_bytes: 30_000 }))];
    await t.matched(writer, reader);
    for (const name of names(series("a", 1, 4))) await writePadded(writer, name, 10_000);
    await t.until(() => reader.get_sample_rejected_status().total_count === 1);
    takes(reader, "a1 a2 a3");
    await t.receives(reader, "a4");
  }),
]);

export const filteredStreams = about("filters", [
  ...["number > 0", "points[0] > 0"].map((expression) =>
    standard(
      "CFT-1",
      `after any number of samples that fail "${expression}", one that passes arrives whole`,
      async (t) => {
        const topic = t.receiver.create_topic("Series", SeriesTypeSupport);
        const reader = t.readerOn(t.receiver.create_contentfilteredtopic("Positive", topic, expression, []));
        const writer = t.writerOn(t.sender.create_topic("Series", SeriesTypeSupport));
        await t.matched(writer, reader);
        const samples = [0, 0, 1, 0, 0, 0, 2, 3, 0, 0, 0, 0, 0, 4, 0].map((number) => ({
          number,
          points: new Int32Array(100).fill(number),
        }));
        for (const sample of samples) await writer.write(sample);
        await writer.wait_for_acknowledgments(PATIENCE);
        equal(
          reader.take().map(({ data }) => data),
          samples.filter(({ number }) => number > 0),
        );
        counts(reader, {});
      },
    ),
  ),

  choice("CFT-2", "a filtered reader hears of the end of the instances that it knows, and of no others", async (t) => {
    const reader = t.readerOn(t.receiver.create_contentfilteredtopic("High", t.topic(t.receiver), "value > 5", []));
    const writer = t.writer(qos.noAutodispose);
    await t.matched(writer, reader);
    await send(writer, "a6 b7 c1 c2 c3 c4 a1 b8");
    for (const id of "ac") await dispose(writer, id);
    await unregister(writer, "b");
    takes(reader, "a6 a- b7 b8 b-");
    counts(reader, {});
  }),
]);

export const keylessEnds = about("instances", [
  standard(["INST-1", "STATE-4"], "the one instance of a topic with no key can be disposed", async (t) => {
    const writer = t.writerOn(t.sender.create_topic("Weather", WeatherTypeSupport));
    const reader = t.readerOn(t.receiver.create_topic("Weather", WeatherTypeSupport));
    await t.matched(writer, reader);
    await writer.write({ wind: 7 });
    await writer.dispose({ wind: 7 });
    await writer.wait_for_acknowledgments(PATIENCE);
    equal(
      reader.take().map(({ data, info }) => [data, info.instance_state]),
      [
        [{ wind: 7 }, dds.NOT_ALIVE_DISPOSED_INSTANCE_STATE],
        [undefined, dds.NOT_ALIVE_DISPOSED_INSTANCE_STATE],
      ],
    );
    counts(reader, {});
  }),
]);
