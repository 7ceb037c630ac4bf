import * as dds from "../../src/index.js";
import {
  about,
  ago,
  type CaseContext,
  choice,
  deleteWriter,
  equal,
  found,
  has,
  PATIENCE,
  qos,
  type Reader,
  type ReaderQos,
  send,
  sendAt,
  standard,
  takes,
  type WriterQos,
  write,
  writeAndLose,
} from "../harness/index.js";
import { block, counts, SHORT_LEASE_MS, timesOutWith } from "../harness/losses.js";

const ROOM_FOR_TWO = qos.limits({ max_samples: 2 });

/** A writer whose participant has a short lease, and its reader. */
async function fragilePair(t: CaseContext, writerQos: WriterQos = {}, readerQos: ReaderQos = {}) {
  const source = await t.participant(qos.participantLease(SHORT_LEASE_MS));
  const [writer, reader] = [t.writer(writerQos, source.create_publisher()), t.reader(readerQos)];
  await t.matched(writer, reader);
  /** Ends the match at the reader alone. Gives a function that lets it begin again. */
  async function silence() {
    const restore = block(t, source, t.receiver);
    await t.until(() => reader.get_matched_publications().length === 0);
    return async () => {
      restore();
      await reader.wait_for_matched(1, PATIENCE);
    };
  }
  return { source, writer, reader, silence };
}

function moveTo(reader: Reader, ...partitions: string[]): void {
  reader.get_subscriber().set_qos(qos.partition(...partitions));
}

function takesData(reader: Reader, expected: string): void {
  equal(
    reader
      .take()
      .flatMap(({ data }) => (data ? `${data.id}${data.value}` : []))
      .join(" "),
    expected,
  );
}

const shortLeased = (t: CaseContext) => t.participant(qos.participantLease(SHORT_LEASE_MS));

export const rematching = about("reliability", [
  choice("REL-6", "a writer that returns after its lease repeats nothing", async (t) => {
    const { writer, reader, silence } = await fragilePair(t, qos.transientLocal, qos.transientLocal);
    await send(writer, "a0");
    takes(reader, "a0");
    for (const name of ["a1", "a2"]) {
      const restore = await silence();
      await write(writer, name);
      await restore();
      await t.until(() => reader.read().some(({ data }) => data));
      takesData(reader, name);
    }
    counts(reader, {});
  }),

  choice(["REL-6", "STAT-6"], "what a writer has replaced while it was out of reach counts as lost", async (t) => {
    const writer = t.writer({ ...qos.transientLocal, ...qos.keepLast(1) }, (await shortLeased(t)).create_publisher());
    const reader = t.reader(qos.transientLocal, (await shortLeased(t)).create_subscriber());
    await t.matched(writer, reader);
    await send(writer, "a0");
    const restore = t.cut(writer.get_publisher().get_participant());
    await t.unmatched(writer, reader);
    await write(writer, "a1 a2 a3");
    restore();
    await t.matched(writer, reader);
    await reader.wait_for_historical_data(PATIENCE);
    takesData(reader, "a0 a3");
    counts(reader, { lost: 2 });
  }),

  choice(
    ["REL-6", "STAT-6"],
    "samples that a full reader had to leave count as lost once, and may still come",
    async (t) => {
      const { writer, reader, silence } = await fragilePair(t, qos.transientLocal, {
        ...qos.transientLocal,
        ...ROOM_FOR_TWO,
      });
      await write(writer, "a1 a2 a3 a4");
      await t.until(() => reader.get_sample_rejected_status().total_count === 1);
      await t.quiet();
      for (const _ of [1, 2]) {
        const restore = await silence();
        equal(reader.get_sample_lost_status().total_count, 2);
        await restore();
      }
      takesData(reader, "a1 a2");
      await t.until(() => reader.read().some(({ data }) => data?.value === 4));
      takesData(reader, "a3 a4");
      equal(reader.get_sample_lost_status().total_count, 2);
    },
  ),

  choice(
    ["STAT-6", "IGN-2"],
    "samples that a full reader had to leave are not lost if it ignores their writer",
    async (t) => {
      const { writer, reader } = await t.pair({}, ROOM_FOR_TWO);
      await write(writer, "a1 a2 a3 a4");
      await t.until(() => reader.get_sample_rejected_status().total_count === 1);
      t.receiver.ignore_publication(found(t.publicationHandle(reader, writer)));
      takesData(reader, "a1 a2");
      await t.quiet();
      takesData(reader, "");
      counts(reader, { rejected: 1 });
    },
  ),

  ...Object.entries({ VOLATILE: "a3", TRANSIENT_LOCAL: "a1 a2 a3" }).map(([kind, expected]) =>
    choice(
      "REL-6",
      `a ${kind} reader that leaves a partition and returns gets ${expected}, and loses nothing`,
      async (t) => {
        const { writer, reader, silence } = await fragilePair(
          t,
          qos.transientLocal,
          kind === "VOLATILE" ? {} : qos.transientLocal,
        );
        await send(writer, "a1");
        // An earlier break leaves no trace in the next one.
        await (await silence())();
        takesData(reader, "a1");
        moveTo(reader, "Away");
        await t.unmatched(writer, reader);
        await write(writer, "a2");
        moveTo(reader);
        await t.matched(writer, reader);
        await send(writer, "a3");
        takesData(reader, expected);
        counts(reader, {});
      },
    ),
  ),

  choice("REL-6", "a reader that returns before its writer has noticed gets nothing twice", async (t) => {
    const { writer, reader } = await t.pair();
    await send(writer, "a1");
    const restore = block(t, t.receiver, t.sender);
    await write(writer, "a2");
    await t.receives(reader, "a1 a2");
    moveTo(reader, "Away");
    moveTo(reader);
    await t.quiet();
    restore();
    await reader.wait_for_matched(1, PATIENCE);
    await t.discovered();
    await send(writer, "a3");
    takesData(reader, "a3");
    counts(reader, {});
  }),
]);

export const successors = about("destination_order", [
  choice("ORD-2", "a new writer whose clock is behind is accepted once the last writer has left", async (t) => {
    const settings = { ...qos.bySource, ...qos.noAutodispose, ...qos.transientLocal };
    const { writer, reader } = await t.pair(settings, { ...qos.bySource, ...qos.transientLocal });
    await send(writer, "a1 b1");
    deleteWriter(writer);
    await t.until(() => reader.get_matched_publications().length === 0);
    await t.quiet();
    const publisher = t.publisher(qos.partition("Away"));
    const successor = t.writer(settings, publisher);
    // What it wrote before the match may really be older.
    await sendAt(successor, "a2", ago(t.sender, 60_000));
    publisher.set_qos(qos.partition());
    await t.matched(successor, reader);
    await sendAt(successor, "b2", ago(t.sender, 50_000));
    takesData(reader, "a1 b1 b2");
    counts(reader, { lost: 1 });
  }),
]);

export const mutualMatches = about("matching", [
  choice("WAIT-4", "a reader's wait_for_matched counts only the writers that have matched it in turn", async (t) => {
    const { writer, reader } = await t.pair();
    const source = await t.participant();
    const other = t.writer({}, source.create_publisher());
    await t.matched(other, reader);
    await reader.wait_for_matched(2, PATIENCE);
    const restore = block(t, t.receiver, source);
    const late = t.reader();
    await t.matched(writer, late);
    await late.wait_for_matched(1, PATIENCE);
    equal(late.get_matched_publications().length, 2);
    await timesOutWith("", late.wait_for_matched(2, dds.milliseconds(200)));
    restore();
    await late.wait_for_matched(2, PATIENCE);
  }),
]);

export const endedMatches = about("liveliness", [
  standard("LIVE-5", "the lease of a writer that was deleted changes no count when its time is up", async (t) => {
    const { writer, reader } = await t.pair(qos.manualByTopic(500));
    writer.assert_liveliness();
    deleteWriter(writer);
    await t.until(() => reader.get_matched_publications().length === 0);
    await t.pass(600);
    has(reader.get_liveliness_changed_status(), { alive_count: 0, not_alive_count: 0 });
  }),

  ...Object.entries({ alive: Infinity, "not alive": 500 }).map(([state, lease]) =>
    choice(
      ["STATE-6", "REL-6"],
      `a change of partition ends for good the instances of a writer that is ${state}`,
      async (t) => {
        const { writer, reader } = await t.pair(qos.manualByTopic(lease));
        await send(writer, "a1");
        if (lease < Infinity) await t.comesToHold(reader, "a1 a-");
        moveTo(reader, "Away");
        await t.unmatched(writer, reader);
        takes(reader, "a1 a-");
        moveTo(reader);
        await t.matched(writer, reader);
        await send(writer, "b1");
        takes(reader, "b1");
      },
    ),
  ),

  choice(
    ["STATE-6", "REL-6"],
    "a writer that returns revives nothing if the reader lacked a change when it left",
    async (t) => {
      const { writer, reader, silence } = await fragilePair(t);
      await send(writer, "a1");
      const loss = await writeAndLose(t, writer, "b1");
      await t.until(() => reader.get_statistics().repairs > 0);
      const restore = await silence();
      takes(reader, "a1 a-");
      loss.stop();
      await restore();
      await write(writer, "c1");
      await t.until(() => reader.lookup_instance({ id: "c" }));
      equal(reader.lookup_instance({ id: "a" }), dds.HANDLE_NIL);
    },
  ),

  choice(
    ["STATE-6", "REL-6"],
    "a writer that returns revives its instances only once the reader has caught up",
    async (t) => {
      const writer = t.writer(qos.transientLocal, (await shortLeased(t)).create_publisher());
      const reader = t.reader(qos.transientLocal, (await shortLeased(t)).create_subscriber());
      await t.matched(writer, reader);
      await send(writer, "a1");
      const restore = t.cut(writer.get_publisher().get_participant());
      await t.unmatched(writer, reader);
      takes(reader, "a1 a-");
      await write(writer, "b1");
      const loss = t.lose("b1");
      restore();
      await reader.wait_for_matched(1, PATIENCE);
      await t.quiet();
      takes(reader, "");
      loss.stop();
      await t.receives(reader, "a- b1");
    },
  ),
]);
