import * as dds from "../../src/index.js";
import {
  about,
  byInstance,
  type CaseContext,
  choice,
  deleteReader,
  dispose,
  ensure,
  equal,
  found,
  has,
  holds,
  infoOf,
  inOrder,
  query,
  refuses,
  type Sample,
  send,
  standard,
  UNKNOWN_HANDLE,
  unregister,
} from "../harness/index.js";

const ALL = dds.LENGTH_UNLIMITED;

async function filled(t: CaseContext, samples: string) {
  const pair = await t.pair();
  await send(pair.writer, samples);
  return pair;
}

/** The samples of each instance in turn, from HANDLE_NIL to NO_DATA. */
function walk(next: (previous: number) => Sample[]): string[] {
  const steps: string[] = [];
  let previous: number = dds.HANDLE_NIL;
  for (let samples = next(previous); samples[0]; samples = next(previous)) {
    ensure(samples[0].info.instance_handle > previous, "handles to rise");
    previous = samples[0].info.instance_handle;
    steps.push(inOrder(samples));
  }
  return steps.sort();
}

export const reading = about("reading", [
  standard("READ-1", "read leaves samples and take removes them", async (t) => {
    const { writer, reader } = await filled(t, "a1 a2");
    holds(reader, "a1 a2");
    equal(inOrder(reader.take(ALL, dds.READ_SAMPLE_STATE)), "a1 a2");
    equal([reader.read(), reader.take()], [[], []]);
    await send(writer, "a3");
    has(infoOf(reader, "a"), { instance_state: dds.ALIVE_INSTANCE_STATE, no_writers_generation_count: 0 });
  }),

  standard("READ-2", "a sample must fit all three masks and max_samples, and is otherwise untouched", async (t) => {
    const { writer, reader } = await filled(t, "a1 a2 a3");
    equal(inOrder(reader.read(2)), "a1 a2");
    await send(writer, "b1 c1");
    await dispose(writer, "c");
    const select = (...masks: number[]) => byInstance(reader.read(ALL, ...masks));
    const [unread, fresh] = [dds.NOT_READ_SAMPLE_STATE, dds.NEW_VIEW_STATE];
    equal(select(dds.READ_SAMPLE_STATE), "a1 a2");
    equal(select(dds.READ_SAMPLE_STATE, fresh), "");
    equal(select(unread, fresh, dds.NOT_ALIVE_NO_WRITERS_INSTANCE_STATE), "");
    equal(select(unread, fresh, dds.ALIVE_INSTANCE_STATE), "b1");
    equal(select(unread, dds.ANY_VIEW_STATE, dds.NOT_ALIVE_INSTANCE_STATE), "c1 c-");
    equal(select(unread), "a3");
  }),

  standard("READ-3", "an instance's samples come side by side, oldest first, unless a query orders them", async (t) => {
    const { reader } = await filled(t, "a3 b2 a1 b4");
    const result = inOrder(reader.read());
    ensure(["a3 a1 b2 b4", "b2 b4 a3 a1"].includes(result), `each instance's samples side by side, not ${result}`);
    equal(inOrder(reader.read_w_condition(ALL, query(reader, "ORDER BY value"))), "a1 b2 a3 b4");
  }),

  standard("READ-4", "the next sample is one that has not been read", async (t) => {
    const { writer, reader } = await filled(t, "a1 a2");
    await dispose(writer, "a");
    const next = [reader.read_next_sample(), reader.take_next_sample(), reader.read_next_sample()];
    equal(inOrder(next.map((sample) => found(sample))), "a1 a2 a-");
    equal([reader.read_next_sample(), reader.take_next_sample()], [undefined, undefined]);
    holds(reader, "a1 a-");
  }),

  standard("READ-5", "read_instance and take_instance keep to one known instance", async (t) => {
    const { reader } = await filled(t, "a1 b1 a2");
    const handle = reader.lookup_instance({ id: "a" });
    equal(inOrder(reader.read_instance(ALL, handle)), "a1 a2");
    equal(reader.take_instance(ALL, handle, dds.NOT_READ_SAMPLE_STATE), []);
    equal(inOrder(reader.take_instance(ALL, handle)), "a1 a2");
    equal(reader.read_instance(ALL, handle), []);
    holds(reader, "b1");
    refuses(dds.RETCODE_BAD_PARAMETER, () => reader.read_instance(ALL, UNKNOWN_HANDLE));
    refuses(dds.RETCODE_BAD_PARAMETER, () => reader.take_instance(ALL, UNKNOWN_HANDLE));
  }),

  standard("READ-6", "next_instance walks by rising handle, past what does not fit or has gone", async (t) => {
    const { writer, reader } = await filled(t, "c1 a1 b1 a2");
    await unregister(writer, "a");
    const alive = [dds.ANY_SAMPLE_STATE, dds.ANY_VIEW_STATE, dds.ALIVE_INSTANCE_STATE] as const;
    equal(
      walk((previous) => reader.read_next_instance(ALL, previous, ...alive)),
      ["b1", "c1"],
    );
    equal(
      walk((previous) => reader.take_next_instance(ALL, previous)),
      ["a1 a2 a-", "b1", "c1"],
    );
    equal(reader.lookup_instance({ id: "a" }), dds.HANDLE_NIL);
    holds(reader, "");
  }),

  standard("READ-7", "a condition selects by its masks and query, on its own reader only", async (t) => {
    const { reader } = await filled(t, "a1 a2 b1 c3");
    const [large, seen] = [query(reader, "value > 1"), reader.create_readcondition(dds.READ_SAMPLE_STATE)];
    equal(byInstance(reader.read_w_condition(ALL, large)), "a2 c3");
    equal(
      walk((previous) => reader.read_next_instance_w_condition(ALL, previous, seen)),
      ["a2", "c3"],
    );
    equal(byInstance(reader.take_w_condition(ALL, seen)), "a2 c3");
    const onlyB = query(reader, "id = 'b'");
    equal(
      walk((previous) => reader.take_next_instance_w_condition(ALL, previous, onlyB)),
      ["b1"],
    );
    holds(reader, "a1");
    const other = t.reader();
    refuses(dds.RETCODE_PRECONDITION_NOT_MET, () => other.read_w_condition(ALL, large));
    refuses(dds.RETCODE_PRECONDITION_NOT_MET, () => other.take_w_condition(ALL, seen));
    refuses(dds.RETCODE_PRECONDITION_NOT_MET, () => other.read_next_instance_w_condition(ALL, dds.HANDLE_NIL, seen));
    refuses(dds.RETCODE_PRECONDITION_NOT_MET, () => other.take_next_instance_w_condition(ALL, dds.HANDLE_NIL, large));
  }),

  standard(["ENT-11", "ENT-12"], "a reader with a loan cannot be deleted, alone or with its parents", async (t) => {
    const { reader } = await filled(t, "a1");
    const loan = reader.take_loan();
    refuses(dds.RETCODE_PRECONDITION_NOT_MET, () => deleteReader(reader));
    refuses(dds.RETCODE_PRECONDITION_NOT_MET, () => reader.get_subscriber().delete_contained_entities());
    refuses(dds.RETCODE_PRECONDITION_NOT_MET, () => t.receiver.delete_contained_entities());
    equal(inOrder(loan), "a1");
    reader.return_loan(loan);
    deleteReader(reader);
  }),

  choice("READ-8", "results are copies, so no loan needs returning", async (t) => {
    const { reader } = await filled(t, "a1");
    const [returned, kept] = [reader.read(), reader.read()];
    found(returned[0]?.data).value = 7;
    reader.return_loan(returned);
    holds(reader, "a1");
    deleteReader(reader);
    equal([returned, kept].map(inOrder), ["a7", "a1"]);
  }),
]);
