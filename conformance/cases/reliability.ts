import * as dds from "../../src/index.js";
import {
  about,
  between,
  choice,
  ensure,
  equal,
  found,
  holds,
  item,
  PATIENCE,
  PATIENCE_MS,
  qos,
  rejects,
  send,
  standard,
  staysPendingUntil,
  takes,
  unregister,
  write,
  writeAndLose,
} from "../harness/index.js";

export const reliability = about("reliability", [
  standard("REL-1", "a RELIABLE reader hides later samples until an earlier one is repaired", async (t) => {
    const { writer, reader } = await t.pair();
    const bestEffort = t.reader(qos.bestEffort);
    await t.matched(writer, bestEffort);
    await send(writer, "a1");
    const loss = await writeAndLose(t, writer, "a2");
    await write(writer, "a3");
    await t.receives(bestEffort, "a1 a3");
    holds(reader, "a1");
    loss.stop();
    await t.receives(reader, "a1 a2 a3");
  }),

  standard("REL-20", "a KEEP_LAST writer's last sample is repaired, though none follows it", async (t) => {
    const { writer, reader } = await t.pair(qos.keepLast(1));
    await send(writer, "a1");
    (await writeAndLose(t, writer, "a2")).stop();
    await t.receives(reader, "a1 a2");
  }),

  standard("REL-2", "BEST_EFFORT never sends a sample again", async (t) => {
    const { writer, reader } = await t.pair(qos.bestEffort, qos.bestEffort);
    await write(writer, "a1");
    await t.receives(reader, "a1");
    (await writeAndLose(t, writer, "a2")).stop();
    const repairs = t.watch(item("a2").label);
    await write(writer, "a3");
    await t.pass(1000);
    await t.receives(reader, "a3");
    equal(repairs.count, 0);
  }),

  standard(
    "REL-2",
    "BEST_EFFORT drops a sample that a newer one has overtaken",
    async (t) => {
      // Only datagrams can overtake each other.
      t.receiver = await t.participant({ network: { transport: "udp" } });
      const { writer, reader } = await t.pair(qos.bestEffort, qos.bestEffort);
      await t.repeat(
        () => write(writer, "a0"),
        () => reader.read().length > 0,
      );
      for (let value = 1; value <= 30; value++) {
        await write(writer, `a${value}`);
        await t.pass(2);
      }
      await t.until(() => reader.read().at(-1)?.data?.value === 30);
      await t.quiet();
      const values = reader.take().map(({ data }) => found(data).value);
      equal(
        values,
        values.toSorted((a, b) => a - b),
      );
      ensure(values.filter(Boolean).length < 30, "some samples to be overtaken");
    },
    { jitter: 60 },
  ),

  standard("REL-3", "a write with no room waits for max_blocking_time, then fails and stores nothing", async (t) => {
    const { writer, reader } = await t.pair({ ...qos.limits({ max_samples: 2 }), ...qos.blocking(300) });
    const restoreLink = t.cut(t.receiver);
    await write(writer, "a1 a2");
    const elapsed = t.stopwatch();
    await rejects(dds.RETCODE_TIMEOUT, writer.write(item("a3")));
    between(elapsed(), 300, 600);
    restoreLink();
    await writer.wait_for_acknowledgments(PATIENCE);
    await send(writer, "a4");
    takes(reader, "a1 a2 a4");
  }),

  standard("REL-3", "a waiting write goes ahead once there is room", async (t) => {
    const { writer, reader } = await t.pair({ ...qos.limits({ max_samples: 1 }), ...qos.blocking(PATIENCE_MS) });
    const restoreLink = t.cut(t.receiver);
    await write(writer, "a1");
    await staysPendingUntil(t, writer.write(item("a2")), restoreLink);
    await t.receives(reader, "a1 a2");
  }),

  choice("REL-4", "a write that waiting cannot help is OUT_OF_RESOURCES at once", async (t) => {
    const { writer, reader } = await t.pair({ ...qos.limits({ max_instances: 1 }), ...qos.blocking(5000) });
    await send(writer, "a1");
    const elapsed = t.stopwatch();
    await rejects(dds.RETCODE_OUT_OF_RESOURCES, writer.write(item("b1")));
    await rejects(dds.RETCODE_OUT_OF_RESOURCES, writer.register_instance({ id: "b" }));
    between(elapsed(), 0, 1000);
    await unregister(writer, "a");
    await send(writer, "b2");
    takes(reader, "a1 a- b2");
  }),

  standard("REL-5", "KEEP_LAST at either end loses samples that KEEP_ALL at both would keep", async (t) => {
    const [keepLast, keepAll] = [t.writer(qos.keepLast(1)), t.writer()];
    const [shallow, deep] = [t.reader(qos.keepLast(1)), t.reader()];
    await t.matched([keepLast, keepAll], [shallow, deep]);
    await writeAndLose(t, keepLast, "a1");
    await send(keepLast, "a2");
    const loss = await writeAndLose(t, keepAll, "b1");
    await write(keepAll, "b2");
    loss.stop();
    await keepAll.wait_for_acknowledgments(PATIENCE);
    takes(deep, "a2 b1 b2");
    takes(shallow, "a2 b2");
  }),

  standard("WAIT-1", "a writer waits for the acknowledgments of RELIABLE readers only", async (t) => {
    const { writer, reader } = await t.pair();
    const unreliable = t.writer(qos.bestEffort, t.publisher(), "Other");
    const unmatched = t.writer({}, t.publisher(), "Other");
    await t.matched([unreliable, unmatched], t.reader(qos.bestEffort, t.subscriber(), "Other"));
    const restoreLink = t.cut(t.receiver);
    for (const each of [writer, unreliable, unmatched]) await write(each, "a1");
    await unreliable.wait_for_acknowledgments(dds.DURATION_ZERO);
    await unmatched.wait_for_acknowledgments(dds.DURATION_ZERO);
    await rejects(dds.RETCODE_TIMEOUT, writer.wait_for_acknowledgments(dds.milliseconds(200)));
    restoreLink();
    await writer.wait_for_acknowledgments(PATIENCE);
    takes(reader, "a1");
  }),

  choice("WAIT-1", "a TRANSIENT writer's wait lasts while no service has stored its data", async (t) => {
    const { writer, reader } = await t.pair(qos.transient);
    await write(writer, "a1");
    await t.receives(reader, "a1");
    await rejects(dds.RETCODE_TIMEOUT, writer.wait_for_acknowledgments(dds.milliseconds(300)));
  }),

  standard("WAIT-2", "a publisher waits for all its writers under one max_wait, and not for a read", async (t) => {
    const publisher = t.publisher();
    const writers = [t.writer({}, publisher), t.writer({}, publisher), t.writer({}, publisher)] as const;
    const reader = t.reader();
    await t.matched([...writers], reader);
    await send(writers[0], "a1");
    const first = await writeAndLose(t, writers[1], "b1");
    const second = await writeAndLose(t, writers[2], "c1");
    const elapsed = t.stopwatch();
    const waiting = rejects(dds.RETCODE_TIMEOUT, publisher.wait_for_acknowledgments(dds.seconds(1)));
    await t.pass(500);
    first.stop();
    await waiting;
    between(elapsed(), 1000, 1400);
    second.stop();
    await publisher.wait_for_acknowledgments(PATIENCE);
    takes(reader, "a1 b1 c1");
  }),
]);
