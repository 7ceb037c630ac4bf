import * as dds from "../../src/index.js";
import { ItemTypeSupport, LevelTypeSupport } from "../generated/types.js";
import {
  about,
  between,
  builtinReader,
  type CaseContext,
  choice,
  equal,
  PATIENCE,
  qos,
  type Reader,
  send,
  staysPendingUntil,
  takes,
  write,
} from "../harness/index.js";
import { depths, hasHistory, lateReader, leave, SLACK_MS, source } from "../harness/late-readers.js";
import { block, SHORT_LEASE_MS, split, timesOutWith } from "../harness/losses.js";
import { startService } from "../harness/services.js";

const BRIEFLY = dds.milliseconds(300);
/** How long a new participant allows for the others to answer it. */
const ANSWER_MS = 200;

function isHeldUp(reader: Pick<Reader, "wait_for_historical_data">, cause: string, wait = BRIEFLY): Promise<void> {
  return timesOutWith(cause, reader.wait_for_historical_data(wait));
}

async function newReader(t: CaseContext): Promise<Reader> {
  return t.reader(qos.transientLocal, (await t.participant()).create_subscriber());
}

export const writersHistory = about("durability", [
  choice("WAIT-3", "a reader of a new participant first waits for the running writers to be discovered", async (t) => {
    await write(t.writer(qos.transientLocal), "a1");
    const elapsed = t.stopwatch();
    const reader = await newReader(t);
    await isHeldUp(reader, "still discovering writers", dds.DURATION_ZERO);
    await hasHistory(reader, "a1");
    between(elapsed(), ANSWER_MS, ANSWER_MS + SLACK_MS);
  }),

  choice(
    ["WAIT-3", "BIT-2"],
    "a built-in reader of a new participant waits for what there is to discover",
    async (t) => {
      t.writer();
      const reader = builtinReader(await t.participant(), "DCPSPublication");
      await reader.wait_for_historical_data(PATIENCE);
      equal(
        reader.take().map(({ data }) => data?.topic_name),
        ["Items"],
      );
    },
  ),

  choice(
    "WAIT-3",
    "a participant that does not announce its writers delays a reader's first wait by a second",
    async (t) => {
      await t.pass(ANSWER_MS);
      const done = t.reader(qos.transientLocal);
      await done.wait_for_historical_data(PATIENCE);
      t.drop(({ bytes }) => bytes.includes("Unannounced"));
      const silent = await t.participant();
      t.writer({}, silent.create_publisher(), "Unannounced");
      await t.until(() => t.receiver.get_discovered_participants().length === 2);
      await done.wait_for_historical_data(dds.DURATION_ZERO);
      const reader = t.reader(qos.transientLocal);
      const elapsed = t.stopwatch();
      await isHeldUp(reader, "still discovering writers", dds.milliseconds(600));
      await reader.wait_for_historical_data(PATIENCE);
      between(elapsed(), 1000, 1000 + SLACK_MS);
    },
  ),

  choice(
    "WAIT-3",
    "a wait covers the writers that had matched when it began, and the next wait the others",
    async (t) => {
      await t.pass(ANSWER_MS);
      const writers = [t.writer(qos.transientLocal), t.writer(qos.transientLocal)];
      for (const [index, writer] of writers.entries()) await write(writer, `a${index}`);
      const losses = [t.lose("a0"), t.lose("a1")];
      const reader = t.reader(qos.transientLocal);
      await t.matched(writers, reader);
      await isHeldUp(reader, "Of the writers, 2 are slow or gone");
      await staysPendingUntil(t, reader.wait_for_historical_data(PATIENCE), async () => {
        const { writer } = await source(t, qos.transientLocal);
        t.lose("b1");
        await write(writer, "b1");
        await t.matched(writer, reader);
        for (const loss of losses) loss.stop();
      });
      await isHeldUp(reader, "Of the writers, 1 are slow or gone");
    },
  ),

  choice("WAIT-3", "a wait ends when a writer that has not sent its history leaves", async (t) => {
    const { host, writer } = await source(t, qos.transientLocal);
    await write(writer, "a1");
    t.lose("a1");
    await t.pass(ANSWER_MS);
    const reader = t.reader(qos.transientLocal);
    await t.matched(writer, reader);
    await staysPendingUntil(t, reader.wait_for_historical_data(PATIENCE), () =>
      host.close({ max_wait: dds.DURATION_ZERO }),
    );
  }),

  choice("WAIT-3", "a wait names a full reader, and ends once that has made room", async (t) => {
    const writer = t.writer(qos.transientLocal);
    await write(writer, "a1 a2");
    const reader = t.reader({ ...qos.transientLocal, ...qos.limits({ max_samples: 1 }) });
    await t.comesToHold(reader, "a1");
    await isHeldUp(reader, "The reader is full");
    await staysPendingUntil(t, reader.wait_for_historical_data(PATIENCE), () => takes(reader, "a1"));
    takes(reader, "a2");
  }),

  choice("WAIT-3", "a TRANSIENT_LOCAL reader of a TRANSIENT writer needs no service", async (t) => {
    await write(t.writer(depths(1, 1)), "a1");
    await hasHistory(await newReader(t), "a1");
  }),

  choice("WAIT-3", "a participant that joins during a wait does not send that back to discovery", async (t) => {
    await t.pass(ANSWER_MS);
    const writer = t.writer(qos.transientLocal);
    await write(writer, "a1");
    t.lose("a1");
    const reader = t.reader(qos.transientLocal);
    await t.matched(writer, reader);
    const wait = isHeldUp(reader, "Of the writers, 1 are slow", dds.milliseconds(600));
    t.drop(({ bytes }) => bytes.includes("Unannounced"));
    t.writer({}, (await t.participant()).create_publisher(), "Unannounced");
    await wait;
  }),
]);

export const servicesHistory = about("durability_service", [
  choice("WAIT-3", "a service that holds nothing ends a wait, and later waits do not need it", async (t) => {
    const reader = t.reader(qos.transient);
    await isHeldUp(reader, "no durability service in the domain. Run `dcps durability`.");
    const service = await startService(t);
    await hasHistory(reader, "");
    await service.close();
    await t.quiet();
    await reader.wait_for_historical_data(dds.DURATION_ZERO);
  }),

  choice("WAIT-3", "a reader of a new participant allows time for every service to answer", async (t) => {
    await startService(t);
    const elapsed = t.stopwatch();
    const { host, reader } = await lateReader(t, { isNew: true });
    const wait = reader.wait_for_historical_data(PATIENCE);
    await t.until(() => host.get_discovered_participants().length === 3);
    await wait;
    // The reader joins once the domain is quiet, which takes as long again.
    between(elapsed(), 2 * ANSWER_MS, 2 * ANSWER_MS + SLACK_MS);
  }),

  choice("WAIT-3", "a reader that a service has served needs it no longer, though it had not waited", async (t) => {
    const service = await startService(t);
    await leave(t, depths(1, 1), "a1");
    const { reader } = await lateReader(t);
    await t.comesToHold(reader, "a1");
    await service.close();
    await t.until(() => reader.get_matched_publications().length === 0);
    await hasHistory(reader, "a1");
  }),

  choice(
    "WAIT-3",
    "a PERSISTENT reader, or one with a PERSISTENT writer, needs a service with a directory",
    async (t) => {
      const [persistent, transient] = [t.reader(qos.persistent, t.subscriber(), "Other"), t.reader(qos.transient)];
      await t.matched([t.writer(qos.transient), t.writer(qos.persistent)], transient);
      for (const reader of [persistent, transient]) {
        await isHeldUp(reader, "no durability service in the domain. Run `dcps durability --dir DIR`.");
      }
      await startService(t);
      await t.quiet();
      for (const reader of [persistent, transient]) await isHeldUp(reader, "has no directory");
    },
  ),

  choice("WAIT-3", "a wait names a service that has not announced what it holds", async (t) => {
    await startService(t);
    const silent = await startService(t);
    const restore = t.drop(({ from, bytes }) => from === t.idOf(silent) && bytes.includes("dcps.content"));
    const { reader } = await lateReader(t, { isNew: true });
    await isHeldUp(reader, "has not told what it holds", dds.milliseconds(600));
    restore();
    await hasHistory(reader, "");
  }),

  choice("WAIT-3", "a wait names a service that is silent, unless another has caught up with it", async (t) => {
    const silent = await startService(t);
    await leave(t, depths(1, 1), "a1");
    const { host, reader } = await lateReader(t, { without: [silent] });
    await isHeldUp(reader, "has not sent it all", dds.milliseconds(1200));
    const other = await startService(t);
    const restore = block(t, other, host, "a1");
    await t.until(() => reader.get_matched_publications().length === 2);
    await isHeldUp(reader, "has not sent it all");
    restore();
    await hasHistory(reader, "a1");
  }),

  choice("WAIT-3", "a wait names a service that lacks a sample, unless one that has all stands in", async (t) => {
    const full = await startService(t);
    const { host, writer } = await source(t, depths(1, 1));
    await writer.write({ id: "a", value: 1, label: "".padEnd(100_000) });
    await send(writer, "b1");
    await host.close();
    await startService(t, undefined, { network: { limits: { max_sample_bytes: 65_536 } } });
    await t.pass(500);
    const { reader, heal } = await lateReader(t, { without: [full] });
    await isHeldUp(reader, "", dds.milliseconds(1500));
    heal();
    await hasHistory(reader, "a1 b1");
    await full.close();
    await isHeldUp((await lateReader(t)).reader, "max_sample_bytes");
  }),

  choice("WAIT-3", "a service that stops part way holds a wait up, until a new one has answered", async (t) => {
    const service = await startService(t);
    await leave(t, depths(1, 1), "a1");
    block(t, service, t.receiver, "a1");
    const { reader } = await lateReader(t);
    await isHeldUp(reader, "has not sent it all");
    await service.close();
    await t.until(() => reader.get_matched_publications().length === 0);
    await isHeldUp(reader, "part way");
    await startService(t);
    await hasHistory(reader, "");
  }),

  choice("WAIT-3", "a service that is cut off part way holds a wait up, until it has returned", async (t) => {
    const service = await startService(t, undefined, qos.participantLease(SHORT_LEASE_MS));
    await leave(t, depths(1, 1), "a1");
    const restore = block(t, service, t.receiver, "a1");
    const { reader } = await lateReader(t);
    await isHeldUp(reader, "has not sent it all");
    const heal = split(t, service, t.receiver);
    await t.until(() => reader.get_matched_publications().length === 0);
    await isHeldUp(reader, "");
    restore();
    heal();
    await hasHistory(reader, "a1");
  }),

  choice("WAIT-3", "a service that stops part way is not missed if another has caught up with it", async (t) => {
    const service = await startService(t);
    await leave(t, depths(1, 1), "a1");
    await startService(t);
    block(t, service, t.receiver, "a1");
    const { reader } = await lateReader(t);
    await t.pass(500);
    await service.close();
    await hasHistory(reader, "a1");
  }),

  choice("WAIT-3", "a service that stops before it has answered leaves the wait to the others", async (t) => {
    const [service, empty] = [await startService(t), await startService(t)];
    split(t, service, empty);
    const { host, writer } = await source(t, depths(1, 1));
    split(t, host, empty);
    await send(writer, "a1");
    await host.close();
    block(t, t.receiver, service);
    const { reader } = await lateReader(t);
    await isHeldUp(reader, "has not sent it all");
    await service.close();
    await hasHistory(reader, "");
  }),

  choice(["WAIT-3", "MULTI-4"], "a reader of a MultiTopic waits for the history of each of its topics", async (t) => {
    const service = await startService(t);
    await leave(t, depths(1, 1), "a1 b2");
    const host = await t.participant();
    const levels = t.writerOn(host.create_topic("Levels", LevelTypeSupport), depths(1, 1), host.create_publisher());
    await levels.write({ value: 1 });
    await levels.wait_for_acknowledgments(PATIENCE);
    await t.quiet();
    const restore = block(t, service, t.receiver, "a1");
    t.topic(t.receiver);
    t.receiver.create_topic("Levels", LevelTypeSupport);
    const joined = t.receiver.create_multitopic(
      "Joined",
      ItemTypeSupport,
      "SELECT * FROM Levels NATURAL JOIN Items",
      [],
    );
    const reader = t.readerOn(joined, qos.transient);
    await isHeldUp(reader, "has not sent it all");
    restore();
    await reader.wait_for_historical_data(PATIENCE);
    equal(
      reader.take().flatMap(({ data }) => data?.id ?? []),
      ["a"],
    );
  }),

  choice("WAIT-3", "with no service, nothing stands in for a TRANSIENT writer that is silent", async (t) => {
    const { host } = await source(t, depths(1, 1));
    const { reader } = await lateReader(t, { without: [host], reader: qos.transientLocal });
    await isHeldUp(reader, "Of the writers, 1 are slow");
  }),

  ...Object.entries({
    "TRANSIENT_LOCAL writer that is silent": qos.transientLocal,
    "TRANSIENT writer that stops part way": depths(1, 1),
  }).map(([which, writerQos]) =>
    choice("WAIT-3", `a service does not stand in for a ${which}`, async (t) => {
      const service = await startService(t);
      await leave(t, depths(1, 1), "b1");
      const host = await t.participant();
      split(t, host, service);
      await write(t.writer(writerQos, host.create_publisher()), "a1");
      t.lose("a1");
      const without = writerQos === qos.transientLocal ? [host] : [];
      const { reader } = await lateReader(t, { without, reader: qos.transientLocal });
      await t.comesToHold(reader, "b1");
      await isHeldUp(reader, "Of the writers, 1 are slow");
    }),
  ),

  choice(
    "WAIT-3",
    "a TRANSIENT_LOCAL reader waits while it collects history for a service that it has not found",
    async (t) => {
      const service = await startService(t);
      await send((await source(t, depths(1, 1))).writer, "a1");
      const { reader } = await lateReader(t, { isNew: true, without: [service], reader: qos.transientLocal });
      await hasHistory(reader, "a1");
    },
  ),

  choice("WAIT-3", "one service is enough, when a writer and another service leave part way", async (t) => {
    const [first] = [await startService(t), await startService(t)];
    await leave(t, depths(1, 1), "a1");
    const { host, writer } = await source(t, depths(1, 1));
    await send(writer, "b1");
    block(t, host, t.receiver, "b1");
    const { reader } = await lateReader(t);
    await t.quiet();
    await first.close();
    await host.close({ max_wait: dds.DURATION_ZERO });
    await hasHistory(reader, "a1 b1");
  }),

  choice("WAIT-3", "a service that has not caught up with a silent one does not stand in for it", async (t) => {
    const [silent, other] = [await startService(t), await startService(t)];
    split(t, silent, other);
    await leave(t, depths(1, 1), "a1");
    const { reader } = await lateReader(t, { without: [silent] });
    await t.comesToHold(reader, "a1");
    await isHeldUp(reader, "has not sent it all");
  }),
]);
