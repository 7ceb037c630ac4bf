import * as dds from "../../src/index.js";
import {
  about,
  byInstance,
  type CaseContext,
  choice,
  deleteWriter,
  dispose,
  equal,
  has,
  holds,
  infoOf,
  isInState,
  item,
  names,
  qos,
  type Reader,
  send,
  takes,
  unregister,
  type Writer,
  write,
} from "../harness/index.js";
import { depths, hasHistory, hearsFrom, lateReader, leave, source } from "../harness/late-readers.js";
import { block, counts, SHORT_LEASE_MS, split, timesOutWith } from "../harness/losses.js";
import { startService } from "../harness/services.js";

const ALIVE = dds.ALIVE_INSTANCE_STATE;
const NO_WRITERS = dds.NOT_ALIVE_NO_WRITERS_INSTANCE_STATE;
const FRAGILE = { participant: qos.participantLease(SHORT_LEASE_MS) };

function dataOf(reader: Reader): string {
  return byInstance(reader.read().filter(({ data }) => data));
}

/** A reader that has "a1" from a service alone, of a writer that is alive and that it cannot reach. */
async function servedFromAfar(t: CaseContext, writerQos = depths(1, 1)) {
  const service = await startService(t);
  const { host, writer } = await source(t, writerQos);
  await send(writer, "a1");
  const late = await lateReader(t, { isNew: true, without: [host] });
  await hasHistory(late.reader, "a1");
  isInState(late.reader, "a", ALIVE);
  return { service, writer, ...late };
}

const exclusive = (strength: number) => ({ ...depths(2, 2), ...qos.exclusive, ...qos.strength(strength) });

export const servedInstances = about("durability_service", [
  choice(
    "DUR-9",
    "a service counts as a matched writer, and neither in liveliness nor in wait_for_matched",
    async (t) => {
      const service = await startService(t);
      await leave(t, { ...depths(1, 1), ...qos.manualByTopic(500) }, "a1");
      const { reader } = await lateReader(t);
      await hasHistory(reader, "a1");
      equal(reader.get_matched_publications(), [infoOf(reader, "a").publication_handle]);
      await timesOutWith("", reader.wait_for_matched(1, dds.milliseconds(600)));
      has(reader.get_liveliness_changed_status(), { alive_count: 0, not_alive_count: 0 });
      await service.close();
      await t.until(() => reader.get_matched_publications().length === 0);
      has(reader.get_liveliness_changed_status(), { alive_count: 0, not_alive_count: 0 });
    },
  ),

  choice("DUR-9", "the samples of a writer that is gone are first seen as NOT_ALIVE_NO_WRITERS", async (t) => {
    await startService(t);
    await leave(t, exclusive(9), "a1 b1");
    await leave(t, exclusive(5), "a2");
    await leave(t, exclusive(7), "b2");
    const { reader } = await lateReader(t, { reader: qos.exclusive });
    const states = new Set<number>();
    reader.set_listener({ on_data_available: () => void states.add(infoOf(reader, "a").instance_state) });
    await hasHistory(reader, "a1 a2 b1 b2");
    equal([...states], [NO_WRITERS]);
    has(infoOf(reader, "a"), { no_writers_generation_count: 0 });
    reader.set_listener(null);
    const { writer } = await source(t, exclusive(1));
    await t.matched(writer, reader);
    await send(writer, "a3");
    has(infoOf(reader, "a"), { instance_state: ALIVE, no_writers_generation_count: 1 });
  }),

  choice(
    "DUR-9",
    "an instance that a service has served stays alive until the service reports its writer gone",
    async (t) => {
      const { writer, reader } = await servedFromAfar(t);
      await send(writer, "a2");
      await t.comesToHold(reader, "a1 a2");
      deleteWriter(writer);
      await t.comesToHold(reader, "a1 a2 a-");
      isInState(reader, "a", NO_WRITERS);
    },
  ),

  choice("DUR-9", "an instance that a service has served ends when its writer unregisters it", async (t) => {
    const { writer, reader } = await servedFromAfar(t);
    await send(writer, "b1");
    await unregister(writer, "a");
    await t.comesToHold(reader, "a1 a- b1");
    isInState(reader, "a", NO_WRITERS);
    isInState(reader, "b", ALIVE);
  }),

  choice("DUR-9", "an instance that only a service vouches for ends with that service", async (t) => {
    const { service, reader } = await servedFromAfar(t);
    const other = await startService(t);
    await t.until(() => reader.get_matched_publications().length === 2);
    await hasHistory(reader, "a1");
    await service.close();
    await t.quiet();
    holds(reader, "a1");
    await other.close();
    await t.comesToHold(reader, "a1 a-");
  }),

  choice("DUR-9", "a writer that matches takes over the instances that a service has served", async (t) => {
    const { service, host, writer, reader, heal } = await servedFromAfar(t);
    heal();
    await hearsFrom(t, reader, 1);
    holds(reader, "a1");
    split(t, host, service);
    deleteWriter(writer);
    await t.until(() => t.publicationHandle(reader, writer) === undefined);
    holds(reader, "a1 a-");
  }),

  choice("DUR-9", "an instance that a service has served follows its writer's liveliness, each time", async (t) => {
    const { writer, reader } = await servedFromAfar(t, { ...depths(1, 1), ...qos.manualByTopic(2000) });
    await t.comesToHold(reader, "a1 a-");
    await send(writer, "a2");
    await t.until(() => dataOf(reader) === "a1 a2");
    isInState(reader, "a", ALIVE);
    await t.until(() => infoOf(reader, "a").instance_state === NO_WRITERS);
  }),

  choice("DUR-9", "a reader sees with two services what it would see with none", async (t) => {
    await startService(t);
    await startService(t);
    const exclusive = (strength: number) => ({ ...depths(1, 1), ...qos.exclusive, ...qos.strength(strength) });
    const { reader } = await lateReader(t, { reader: qos.exclusive });
    const [strong, weak] = [await source(t, exclusive(2)), await source(t, exclusive(1))];
    await hearsFrom(t, reader, 2);
    const steps: [() => unknown, string][] = [
      [() => send(strong.writer, "a1 b1"), "a1 b1"],
      [() => send(weak.writer, "a2 c1"), "c1"],
      [() => unregister(strong.writer, "b"), "b-"],
      [() => dispose(weak.writer, "c"), "c-"],
      [() => weak.writer.set_qos(qos.strength(3)), ""],
      [() => send(weak.writer, "a3"), "a3"],
      [() => send(strong.writer, "a4"), ""],
      [() => weak.host.close(), ""],
      [() => send(strong.writer, "a5"), "a5"],
      [() => strong.host.close(), "a-"],
    ];
    for (const [step, expected] of steps) {
      await step();
      await t.quiet();
      await t.receives(reader, expected);
    }
    counts(reader, {});
  }),

  choice(
    ["DUR-9", "OWN-2"],
    "a stored sample of a strong writer that is gone follows that of a weak one that is alive",
    async (t) => {
      await startService(t);
      await send((await source(t, exclusive(1))).writer, "a1");
      await leave(t, exclusive(9), "a2");
      await hasHistory((await lateReader(t, { reader: qos.exclusive })).reader, "a1 a2");
    },
  ),

  choice(["DUR-9", "LIVE-6"], "a service's copy does not count as a sign of life from a matched writer", async (t) => {
    await startService(t);
    const { writer } = await source(t, { ...depths(1, 1), ...qos.manualByTopic(500) });
    await send(writer, "a1");
    await t.pass(600);
    const { reader } = await lateReader(t);
    await hasHistory(reader, "a1");
    await t.until(() => infoOf(reader, "a").instance_state === NO_WRITERS);
    has(reader.get_liveliness_changed_status(), { alive_count: 0, not_alive_count: 1 });
  }),

  choice("DUR-9", "what a second service brings of a writer that is gone is not alive either", async (t) => {
    const [first, second] = [await startService(t), await startService(t)];
    split(t, first, second);
    const { host, writer } = await source(t, depths(1, 1));
    await send(writer, "a1");
    await t.quiet();
    t.drop(({ to, bytes }) => to === t.idOf(first) && bytes.includes(item("b1").label));
    await write(writer, "b1");
    await t.quiet();
    await host.close({ max_wait: dds.DURATION_ZERO });
    const { reader, heal } = await lateReader(t, { isNew: true, without: [second] });
    await t.comesToHold(reader, "a1");
    heal();
    await t.comesToHold(reader, "a1 b1");
    await t.until(() => infoOf(reader, "b").instance_state === NO_WRITERS);
  }),

  choice(
    ["DUR-9", "STATE-4"],
    "a reader learns of the dispose of any of a thousand stored instances that it has taken",
    async (t) => {
      const { writer, reader } = await t.pair(depths(1, 1), qos.transient);
      for (let index = 0; index < 1200; index++) await writer.write({ id: `${index}`, value: 1, label: "" });
      await t.until(() => reader.lookup_instance({ id: "1199" }));
      await t.sender.close({ max_wait: dds.DURATION_ZERO });
      await t.until(() => reader.get_matched_publications().length === 0);
      reader.take();
      const successor = (await source(t, depths(1, 1))).writer;
      await t.matched(successor, reader);
      await successor.dispose({ id: "0" });
      await t.receives(reader, "0-");
    },
  ),
]);

/** A reader that has matched a service and a writer, and has taken "a1". */
async function liveReader(t: CaseContext, writerQos = depths(1, 9), options = {}) {
  const service = await startService(t);
  const { host, writer } = await source(t, writerQos, options);
  await send(writer, "a1");
  const { reader, host: own } = await lateReader(t, options);
  await hearsFrom(t, reader, 1);
  takes(reader, "a1");
  return { service, host, writer, reader, own };
}

/** Writes samples one at a time, so that a service stores and forwards each. */
async function forwarded(t: CaseContext, writer: Writer, list: string): Promise<void> {
  for (const name of names(list)) {
    await write(writer, name);
    await t.quiet();
  }
}

export const servedGaps = about("durability_service", [
  choice("DUR-9", "a service's copy waits for the matched writer, and fills in what that has replaced", async (t) => {
    const { host, writer, reader } = await liveReader(t);
    const restore = block(t, host, t.receiver);
    await forwarded(t, writer, "a2");
    holds(reader, "");
    await forwarded(t, writer, "b1 c1");
    restore();
    await t.receives(reader, "a2 b1 c1");
    await t.quiet();
    holds(reader, "");
    counts(reader, {});
  }),

  choice("DUR-9", "a service brings what a writer that has crashed could not", async (t) => {
    const { host, writer, reader, own } = await liveReader(t, depths(1, 9), FRAGILE);
    block(t, host, own);
    await forwarded(t, writer, "a2 a3");
    t.cut(host);
    await t.until(() => dataOf(reader) === "a2 a3" && infoOf(reader, "a").instance_state === NO_WRITERS);
    counts(reader, {});
  }),

  ...[
    { brought: "all", alone: "", lost: 0 },
    { brought: "some", alone: "a5 a6 a7", lost: 2 },
  ].map(({ brought, alone, lost }) =>
    choice(
      ["DUR-9", "STAT-6"],
      `a writer returns, and a service has brought ${brought} of what it has replaced`,
      async (t) => {
        const { service, host, writer, reader, own } = await liveReader(t, depths(1, 1), FRAGILE);
        const heal = split(t, host, own);
        await t.unmatched(writer, reader);
        await forwarded(t, writer, "a2 a3 a4");
        await t.until(() => dataOf(reader) === "a2 a3 a4");
        split(t, service, own);
        await forwarded(t, writer, alone);
        heal();
        await hearsFrom(t, reader, 1);
        equal(dataOf(reader), alone ? "a2 a3 a4 a7" : "a2 a3 a4");
        isInState(reader, "a", ALIVE);
        counts(reader, { lost });
      },
    ),
  ),

  choice(["DUR-9", "STAT-6"], "what a service has replaced before it could send it is not lost", async (t) => {
    const { service, writer, reader } = await liveReader(t, depths(9, 1));
    const restore = block(t, service, t.receiver);
    for (const name of names("a2 a3 a4")) await send(writer, name);
    restore();
    await leave(t, depths(9, 1), "b1");
    await t.pass(500);
    equal(dataOf(reader), "a2 a3 a4 b1");
    counts(reader, {});
  }),

  choice(
    "DUR-9",
    "a service that returns after its lease repeats nothing, and vouches for its writers again",
    async (t) => {
      const service = await startService(t, undefined, FRAGILE.participant);
      const { host, writer } = await source(t, depths(1, 9));
      await send(writer, "a1");
      const { reader, host: own } = await lateReader(t, { isNew: true, without: [host] });
      await hasHistory(reader, "a1");
      const restore = block(t, service, own);
      await t.comesToHold(reader, "a1 a-");
      await send(writer, "a2");
      restore();
      await t.until(() => dataOf(reader) === "a1 a2");
      await t.quiet();
      isInState(reader, "a", ALIVE);
    },
  ),

  choice(["DUR-9", "LIVE-3"], "a TRANSIENT writer's samples and assertions renew its liveliness", async (t) => {
    await startService(t);
    const { writer, reader } = await t.pair({ ...depths(1, 1), ...qos.manualByTopic(500) }, qos.transient);
    await t.until(() => reader.get_liveliness_changed_status().not_alive_count === 1);
    await send(writer, "a1");
    await t.comesToHold(reader, "a1");
    await t.repeat(() => writer.assert_liveliness(), 800);
    holds(reader, "a1");
    await t.comesToHold(reader, "a1 a-");
  }),
]);
