// Services that stop, start and lose sight of each other. The stores are real, and time is virtual.
import * as dds from "dcps";
import { loadTypes } from "dcps/codegen";
import { DurabilityService } from "dcps/durability";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  domain,
  KEEP_ALL,
  keptByService,
  message,
  namesOf,
  PATIENCE,
  PERSISTENT,
  scratchDirectory,
  send,
  stored,
} from "../../durability/support.js";
import { LOSSLESS, range } from "../../support/simulation.js";

const notDisposed = (samples) =>
  samples.filter(({ info }) => info.instance_state !== dds.NOT_ALIVE_DISPOSED_INSTANCE_STATE);

/** A domain whose services are named, each with a directory of its own. */
function cluster(options) {
  const d = domain(options);
  const directories = new Map();
  const hosts = new Map();
  return {
    ...d,
    hosts,
    async start(...names) {
      for (const name of names) {
        directories.set(name, directories.get(name) ?? scratchDirectory());
        hosts.set(name, await d.service({ directory: directories.get(name) }));
      }
    },
    async stop(...names) {
      for (const name of names) await hosts.get(name).close();
      await d.pass(1);
    },
    /** A new writer makes the changes, where `"a-"` disposes, has them stored and leaves. */
    async change(names, qos = stored()) {
      const { participant, writer } = await d.writer(qos, { services: 0 });
      for (const name of names.split(" ")) {
        if (name[1] === "-") await erase(writer, message(name).id);
        else await send(writer, name);
      }
      await writer.wait_for_acknowledgments(PATIENCE);
      await participant.close();
      await d.pass(1);
    },
  };
}

async function erase(writer, id) {
  await writer.register_instance({ id });
  await writer.dispose({ id });
}

describe.each([0, 0.1])("with a loss of %d, a service that missed writes and erasures", (loss) => {
  async function diverged() {
    const c = cluster({ loss, latency: dds.milliseconds(2) });
    await c.start("A", "B");
    await c.change("a1 b1 c1");
    await c.pass(3);
    await c.stop("B");
    await c.change("a- b2 d1");
    return c;
  }

  test("serves nothing old when it returns, and then the right data alone, also after a restart", async () => {
    const c = await diverged();
    await c.start("B");
    expect(await c.served()).toBe("b2 c1 d1");
    await c.pass(5);
    await c.stop("A");
    expect(await c.served()).toBe("b2 c1 d1");
    await c.stop("B");
    await c.start("B");
    expect(await c.served()).toBe("b2 c1 d1");
  });

  test("catches up though it starts first, and a reader that it misled hears of the erasure", async () => {
    const c = await diverged();
    await c.stop("A");
    await c.start("B");
    const { reader } = await c.reader();
    await reader.wait_for_historical_data(PATIENCE);
    expect(namesOf(reader.take())).toBe("a1 b1 c1");
    await c.start("A");
    await c.pass(10);
    expect(namesOf(reader.take())).toBe("a- b2 d1");
    await c.stop("A");
    expect(await c.served()).toBe("b2 c1 d1");
  });

  test("catches up from a third that was new, and never saw the erased instance", async () => {
    const c = await diverged();
    await c.start("C");
    await c.pass(5);
    await c.stop("A");
    await c.start("B");
    await c.pass(5);
    await c.stop("C");
    expect(await c.served()).toBe("b2 c1 d1");
  });
});

test("a service that returns serves nothing old to a reader that cannot reach the other", async () => {
  const c = cluster();
  await c.start("A", "B");
  await c.change("a1 b1");
  await c.stop("B");
  await c.change("a-");
  const { participant, reader } = await c.reader();
  c.network.split(participant, c.hosts.get("A"));
  await c.start("B");
  await reader.wait_for_historical_data(PATIENCE);
  expect(namesOf(reader.take())).toBe("b1");
});

test("a reader that sees both sides of a split gets nothing that one side has erased", async () => {
  const c = cluster();
  await c.start("A", "B");
  await c.change("a1");
  c.network.split(c.hosts.get("B"));
  await c.pass(15);
  await c.change("a-");
  c.network.heal();
  c.network.split(c.hosts.get("A"), c.hosts.get("B"));
  expect(await c.served()).toBe("");
});

test.each(["A", "B"])("services that each stored changes alone merge them in order (%s stays)", async (survivor) => {
  const c = cluster();
  const deep = stored({ history_depth: 3 }, LOSSLESS);
  for (const [name, changes] of [
    ["A", "a1 a2 b1 c1"],
    ["B", "a3 b- c2"],
    ["A", "a4 c-"],
    ["B", "c3"],
  ]) {
    await c.start(name);
    await c.change(changes, deep);
    await c.stop(name);
  }
  await c.start("A", "B");
  await c.pass(5);
  await c.stop(survivor === "A" ? "B" : "A");
  expect(await c.served()).toBe("a2 a3 a4 c3");
});

test("a service that returns takes the deeper history that a newer writer asked for", async () => {
  const c = cluster();
  await c.start("A", "B");
  await c.change("a1");
  await c.stop("B");
  await c.change("a2 a3", stored(KEEP_ALL, LOSSLESS));
  await c.start("B");
  await c.pass(3);
  await c.stop("A");
  expect(await c.served()).toBe("a1 a2 a3");
});

test("a sample that has expired has still replaced the one that a stopped service has", async () => {
  const c = cluster();
  await c.start("A", "B");
  await c.change("a1 b1");
  await c.stop("B");
  await c.change("a2", stored({}, { lifespan: { duration: dds.seconds(2) } }));
  await c.pass(5);
  await c.start("B");
  expect(await c.served()).toBe("b1");
});

test("20,000 erasures wait for a known service, across a restart, and then cause no more traffic", async () => {
  const c = cluster();
  await c.start("A", "B");
  const qos = stored({}, { ...LOSSLESS, writer_data_lifecycle: { autodispose_unregistered_instances: true } });
  const { participant, writer } = await c.writer(qos, { services: 2 });
  for (const id of range(20_000, 100)) await writer.write({ id, seq: 0 });
  await send(writer, "a1");
  await writer.wait_for_acknowledgments(PATIENCE);
  await c.stop("B");
  for (const id of range(20_000, 100)) await writer.unregister_instance({ id });
  await participant.close();
  await c.stop("A");
  await c.start("A", "C");
  await c.pass(100);
  await c.start("B");
  await c.pass(10);
  let bytes = 0;
  c.network.observe((sent) => {
    bytes += sent.bytes.length;
  });
  await c.pass(10);
  expect(bytes).toBeLessThan(50_000);
  await c.stop("A", "C");
  expect(await c.served()).toBe("a1");
});

test("a service with too little memory to catch up says so, and fetches the rest once it has room", async () => {
  const d = domain();
  const large = await d.service();
  const { participant, writer } = await d.writer({ ...LOSSLESS, durability: keptByService().durability });
  for (const id of range(100)) await writer.write({ id, seq: 0 });
  await writer.wait_for_acknowledgments(PATIENCE);
  await participant.close();
  await d.service({}, { network: { limits: { max_cache_bytes: 50_000 } } });
  await d.pass(1);
  expect(await d.history()).toHaveLength(100);
  const cutOff = await d.reader();
  d.network.split(cutOff.participant, large);
  await expect(cutOff.reader.wait_for_historical_data(dds.seconds(5))).rejects.toThrow("max_cache_bytes (50000)");
  await cutOff.participant.close();
  const eraser = await d.writer({ ...LOSSLESS, durability: keptByService().durability }, { services: 2 });
  for (const id of range(90)) {
    await eraser.writer.register_instance({ id });
    await eraser.writer.unregister_instance({ id });
  }
  await eraser.participant.close();
  await d.pass(20);
  await large.close();
  expect((await d.history()).map(({ data }) => data.id)).toEqual(range(10, 90));
});

describe.each([0, -3600, 3600])("after the clock has stepped by %d s", (step) => {
  test("a new writer's first changes replace the old, also at a service that was stopped", async () => {
    const c = cluster();
    c.network.step_wall_clock(10_000);
    await c.start("A", "B");
    await c.change("a1 b1");
    await c.stop("A", "B");
    c.network.step_wall_clock(step);
    await c.start("A");
    await c.change("a2 b-");
    await c.start("B");
    expect(await c.served()).toBe("a2");
    await c.stop("A");
    expect(await c.served()).toBe("a2");
  });

  test("so they do BY_SOURCE_TIMESTAMP", async () => {
    const c = cluster();
    const qos = stored({}, { destination_order: { kind: dds.BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS } });
    c.network.step_wall_clock(10_000);
    await c.start("A");
    await c.change("a1", qos);
    await c.stop("A");
    c.network.step_wall_clock(step);
    await c.start("A");
    await c.change("a2", qos);
    expect(await c.served()).toBe("a2");
  });

  test.each(["A", "B"])("a live writer's history undoes nothing that another did (%s stays)", async (survivor) => {
    const c = cluster();
    c.network.step_wall_clock(10_000);
    await c.start("A");
    const { participant, writer } = await c.writer(stored());
    await send(writer, "a1 b1 c1");
    await writer.wait_for_acknowledgments(PATIENCE);
    await c.pass(1);
    c.network.step_wall_clock(step);
    await c.change("a- b2");
    await c.stop("A");
    await c.start("A", "B");
    await c.pass(3);
    await c.stop(survivor === "A" ? "B" : "A");
    const samples = await c.history({ history: { kind: dds.KEEP_LAST_HISTORY_QOS, depth: 1 } });
    expect(namesOf(notDisposed(samples))).toBe("b2 c1");
    await participant.close();
    await c.pass(1);
    expect(await c.served()).toBe("b2 c1");
  });
});

test("a member that was dropped, and comes back as another type, is not read from the old samples", async () => {
  const version = async (more) => ({
    type: (await loadTypes({ text: `@appendable struct M { @key uint32 id; uint32 seq; ${more} };` })).MTypeSupport,
  });
  const [first, narrower, changed] = await Promise.all(
    ["@optional uint32 more;", "", "@optional float more;"].map(version),
  );
  const c = cluster();
  await c.start("A", "B");
  await c.leave(stored(), "a1", first);
  await c.leave(stored(), "b1", narrower);
  await c.stop("A", "B");
  await c.start("A", "B");
  await c.leave(stored(), "c1", changed);
  await c.pass(3);
  expect([await c.served({}, first), await c.served({}, narrower)]).toEqual(["a1 b1", "a1 b1 c1"]);
});

test("a lone service gets from the writer the erasure that it missed", async () => {
  const c = cluster();
  await c.start("A");
  const { participant, writer } = await c.writer(stored());
  await send(writer, "a1 b1");
  await writer.wait_for_acknowledgments(PATIENCE);
  await c.stop("A");
  await writer.dispose(message("a"));
  await writer.unregister_instance(message("a"));
  await c.start("A");
  expect(namesOf(notDisposed(await c.history()))).toBe("b1");
  expect(await participant.close()).toEqual({ undelivered: 0 });
  expect(await c.served()).toBe("b1");
});

test("a restart does not let a weaker writer take an instance from its owner", async () => {
  const c = cluster();
  const ownership = { kind: dds.EXCLUSIVE_OWNERSHIP_QOS };
  await c.start("A");
  const strong = await c.writer(stored({}, { ownership, ownership_strength: { value: 2 } }));
  const weak = await c.writer(stored({}, { ownership, ownership_strength: { value: 1 } }));
  await send(strong.writer, "a1");
  await strong.writer.wait_for_acknowledgments(PATIENCE);
  await c.stop("A");
  await send(weak.writer, "a2");
  await c.start("A");
  await weak.writer.wait_for_acknowledgments(PATIENCE);
  await weak.participant.close();
  await strong.participant.close();
  expect(await c.served({ ownership })).toBe("a1");
});

test("a reader that was waiting gets the data of a service that starts in a participant that it knows", async () => {
  const d = domain({ latency: dds.milliseconds(5), loss: 0.2, seed: 3 });
  const directory = scratchDirectory();
  const host = await d.network.factory.create_participant(0);
  const first = await DurabilityService.start(host, { directory });
  await d.leave(stored(), "a1");
  await first.close();
  const { reader } = await d.reader(PERSISTENT);
  await d.pass(3);
  const atEnd = reader.wait_for_historical_data(dds.DURATION_INFINITE).then(() => namesOf(reader.take()));
  const second = await DurabilityService.start(host, { directory });
  onTestFinished(() => second.close());
  expect(await atEnd).toBe("a1");
});
