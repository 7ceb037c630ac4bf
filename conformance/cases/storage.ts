import { DurabilityService } from "../../src/durability/index.js";
import * as dds from "../../src/index.js";
import {
  about,
  between,
  builtinReader,
  choice,
  deleteWriter,
  ensure,
  equal,
  has,
  item,
  PATIENCE,
  PATIENCE_MS,
  qos,
  rejects,
  send,
  staysPendingUntil,
  TOPIC,
  write,
} from "../harness/index.js";
import { closesWith, failsWith, labelled, limitedPublisher } from "../harness/outcomes.js";
import { deleteWriters, scratchDirectory, served, startService, waitsBecause } from "../harness/services.js";
import { warningsAbout } from "../harness/warnings.js";

const NO_SERVICE = "There is no durability service in the domain. Run `dcps durability`.";
const NO_SERVICE_FOR_DISK = "There is no durability service in the domain. Run `dcps durability --dir DIR`.";
const NO_DIRECTORY = "has no directory, and so keeps no PERSISTENT data. Run `dcps durability --dir DIR`.";
const keptAll = { ...qos.transient, durability_service: { history_kind: dds.KEEP_ALL_HISTORY_QOS } } as const;

export const storage = about("storage", [
  ...[
    { kind: "TRANSIENT", durability: qos.transient, service: "no service", cause: NO_SERVICE },
    { kind: "PERSISTENT", durability: qos.persistent, service: "no service", cause: NO_SERVICE_FOR_DISK },
    { kind: "PERSISTENT", durability: qos.persistent, service: "no directory", cause: NO_DIRECTORY },
  ].map(({ kind, durability, service, cause }) =>
    choice(
      ["STORE-1", "LOSS-2"],
      `with ${service}, a ${kind} writer warns, waits and counts its samples`,
      async (t) => {
        const topicName = `${kind} with ${service}`;
        const warnings = warningsAbout(t, topicName);
        if (service === "no directory") await startService(t);
        const elapsed = t.stopwatch();
        const writer = t.writer(durability, t.publisher(), topicName);
        await writer.wait_for_acknowledgments(dds.DURATION_ZERO);
        await write(writer, "a1 b1");
        await waitsBecause(t, writer, cause);
        await t.until(() => warnings.length > 0);
        between(elapsed(), 1000);
        ensure(warnings[0]?.endsWith(cause), `a warning that ends in "${cause}"`);
        has(writer.get_statistics(), { backlog: 2 });
        await closesWith(t.sender, 2);
      },
    ),
  ),

  choice("STORE-1", "a writer does not warn if it has met a service, or has ended in time", async (t) => {
    const warnings = warningsAbout(t, "Unwarned");
    const ended = t.writer(qos.persistent, t.publisher(), "Unwarned");
    deleteWriter(ended);
    const writer = t.writer(qos.transient, t.publisher(), "Unwarned");
    const host = await startService(t);
    await send(writer, "a1");
    await host.close();
    await t.pass(1200);
    equal(warnings, []);
  }),

  choice("STORE-1", "a writer does not warn of a service that is slow to match it", async (t) => {
    const warnings = warningsAbout(t, "Unmatched");
    await t.discovered(await startService(t), t.sender);
    t.lose("x0");
    t.writer(qos.transient, t.publisher(labelled("x0")), "Unmatched");
    await t.pass(1200);
    equal(warnings, []);
  }),

  choice("STORE-1", "a wait names a service that is cut off, and then one that has stopped", async (t) => {
    const host = await startService(t, await scratchDirectory(t));
    const writer = t.writer(qos.transient);
    await send(writer, "a1");
    const restoreLink = t.cut(host);
    await write(writer, "a2");
    await waitsBecause(t, writer, "it is paused, cut off or slow");
    restoreLink();
    await writer.wait_for_acknowledgments(PATIENCE);
    await host.close();
    await write(writer, "a3 b1");
    await waitsBecause(t, writer, NO_SERVICE);
    await closesWith(t.sender, 2);
  }),

  choice("STORE-1", "once a service has stored a sample, a wait names the reader that lacks it", async (t) => {
    await startService(t);
    const { writer } = await t.pair(qos.transient, qos.limits({ max_samples: 1 }));
    await write(writer, "a1 b1");
    await waitsBecause(t, writer, "to acknowledge 1 more changes");
  }),

  choice("STORE-1", "a service that restarts stores what it has missed", async (t) => {
    const directory = await scratchDirectory(t);
    const host = await startService(t, directory);
    const writer = t.writer(qos.persistent);
    await send(writer, "a1 b1 c1");
    await host.close();
    await write(writer, "a2");
    await writer.unregister_instance({ id: "b" });
    await waitsBecause(t, writer, NO_SERVICE_FOR_DISK);
    await startService(t, directory);
    await writer.wait_for_acknowledgments(PATIENCE);
    await closesWith(t.sender, 0, PATIENCE);
    equal(await served(t, qos.persistent), "a2 c1");
  }),

  ...[
    { kind: "RELIABLE", reliability: {} },
    { kind: "BEST_EFFORT", reliability: qos.bestEffort },
  ].flatMap(({ kind, reliability }) => [
    choice(
      "STORE-1",
      `a deleted ${kind} writer gives a late service its depth, and what was unregistered`,
      async (t) => {
        const shallow = { ...qos.transient, ...qos.keepLast(1), ...qos.noAutodispose, ...reliability };
        const writer = t.writer({ ...shallow, durability_service: { history_depth: 3 } });
        await write(writer, "a1 a2 a3 a4 a5 b1");
        await writer.unregister_instance({ id: "b" });
        const closed = closesWith(t.sender, 0, PATIENCE);
        await t.pass(700);
        await startService(t);
        await closed;
        equal(await served(t), "a3 a4 a5 b1");
      },
    ),

    choice(
      "STORE-1",
      `a ${kind} writer sends a service again what was lost, though it was replaced since`,
      async (t) => {
        const host = await startService(t);
        const writer = t.writer({ ...keptAll, ...qos.keepLast(1), ...qos.limits({ max_samples: 5 }), ...reliability });
        await send(writer, "a1");
        const restoreLink = t.cut(host);
        await write(writer, "a2 a3");
        await t.quiet();
        restoreLink();
        await closesWith(t.sender, 0, PATIENCE);
        equal(await served(t), "a1 a2 a3");
      },
    ),
  ]),

  choice("STORE-1", "with no service, a writer keeps only as many samples as one would", async (t) => {
    const writer = t.writer({ ...qos.transient, ...qos.keepLast(1), durability_service: { history_depth: 2 } });
    await write(writer, "a1 a2 a3 b1");
    await t.receives(t.reader(qos.transientLocal), "a2 a3 b1");
    await closesWith(t.sender, 3);
  }),

  choice("STORE-1", "a writer keeps every sample for a late service that is to keep all", async (t) => {
    await write(t.writer({ ...keptAll, ...qos.keepLast(1) }), "a1 a2 a3");
    await startService(t);
    await closesWith(t.sender, 0, PATIENCE);
    equal(await served(t), "a1 a2 a3");
  }),

  choice("STORE-1", "a wait does not cover what is written after it began", async (t) => {
    await startService(t);
    const writer = t.writer(qos.transient);
    await send(writer, "a1");
    await write(writer, "a2");
    const stored = writer.wait_for_acknowledgments(PATIENCE);
    writer.get_publisher().suspend_publications();
    const elapsed = t.stopwatch();
    await write(writer, "b3");
    await stored;
    between(elapsed(), 0, PATIENCE_MS / 2);
  }),

  choice("STORE-1", "a replaced sample counts as stored only with the one that has replaced it", async (t) => {
    const writer = t.writer({ ...qos.transient, ...qos.keepLast(1) });
    await write(writer, "a1");
    const stored = writer.wait_for_acknowledgments(PATIENCE);
    await write(writer, "a2");
    const full = await startService(t, undefined, { network: { limits: { max_cache_bytes: 1 } } });
    await waitsBecause(t, writer, "max_cache_bytes");
    await staysPendingUntil(t, stored, async () => {
      await full.close();
      await waitsBecause(t, writer, NO_SERVICE);
      await startService(t);
    });
  }),

  choice(
    ["STORE-1", "PRES-3"],
    "without coherent access beyond one instance, a service waits for no end of a set",
    async (t) => {
      await startService(t);
      for (const presentation of [qos.topicScope(), qos.instanceScope("coherent")]) {
        const publisher = t.publisher(presentation);
        publisher.begin_coherent_changes();
        await send(t.writer(qos.transient, publisher), "a1");
      }
    },
  ),

  choice("STORE-1", "a writer lets go of what it kept for a service, once that is stored", async (t) => {
    const host = await startService(t);
    const writer = t.writer({ ...keptAll, ...qos.keepLast(1) });
    await send(writer, "a1 a2 a3");
    has(writer.get_statistics(), { backlog: 0 });
    await host.close();
    await t.until(() => t.sender.get_discovered_participants().length === 1);
    await t.discovered();
    const elapsed = t.stopwatch();
    await t.receives(t.reader(qos.transientLocal), "a3");
    between(elapsed(), 0, 900);
  }),

  choice(
    ["STORE-1", "REL-3"],
    "a full writer waits for a service rather than evict what none has stored",
    async (t) => {
      const writer = t.writer({ ...qos.transient, ...qos.limits({ max_samples: 2 }), ...qos.blocking(1000) });
      await write(writer, "a1 b1");
      await failsWith(dds.RETCODE_TIMEOUT, "no durability service has stored the samples", writer.write(item("c1")));
      await startService(t);
      await writer.wait_for_acknowledgments(PATIENCE);
      await write(writer, "c2 d3 e4 f5");
      await closesWith(t.sender, 0, PATIENCE);
      equal(await served(t), "a1 b1 c2 d3 e4 f5");
    },
  ),

  choice(["STORE-1", "BLOCK-2"], "a writer at max_cache_bytes says that it keeps what is not stored", async (t) => {
    const writer = t.writer(qos.transient, await limitedPublisher(t, { max_cache_bytes: 1 }));
    await write(writer, "a1");
    const hint = "It also keeps what no durability service has stored yet.";
    await failsWith(dds.RETCODE_OUT_OF_RESOURCES, hint, writer.write(item("b1")));
    await startService(t);
    await writer.wait_for_acknowledgments(PATIENCE);
    const refusal = String(await writer.write(item("b1")).catch(String));
    ensure(refusal.endsWith("or raise the limit."), `a refusal with no such hint, not "${refusal}"`);
  }),

  choice(["STORE-1", "LIFE-2"], "a sample that expires needs no storing", async (t) => {
    const host = await startService(t);
    const writer = t.writer(qos.transient);
    await send(writer, "a1");
    await host.close();
    writer.set_qos(qos.lifespan(500));
    await write(writer, "b1");
    await staysPendingUntil(t, writer.wait_for_acknowledgments(PATIENCE), () => {});
    await closesWith(t.sender, 0);
  }),

  choice(
    ["STORE-1", "WAIT-4"],
    "a service is none of a writer's matches, and no built-in topic lists its reader",
    async (t) => {
      const host = await startService(t);
      const writer = t.writer(qos.transient);
      await send(writer, "a1");
      await rejects(dds.RETCODE_TIMEOUT, writer.wait_for_matched(1, dds.DURATION_ZERO));
      equal(writer.get_matched_subscriptions(), []);
      equal(builtinReader(t.sender, "DCPSSubscription").read(), []);
      const topics = builtinReader(t.sender, "DCPSPublication")
        .read()
        .map(({ data }) => data?.topic_name);
      equal(topics, [TOPIC]);
      await host.close();
      await write(writer, "a2");
      await waitsBecause(t, writer, NO_SERVICE);
      has(writer.get_publication_matched_status(), { total_count: 0, current_count: 0 });
    },
  ),

  choice(
    "STORE-1",
    "a service serves the writers and readers of its own participant, until it is closed",
    async (t) => {
      const writer = t.writer(qos.transient, t.receiver.create_publisher());
      await write(writer, "a1");
      for (let round = 0; round < 2; round++) {
        const service = await DurabilityService.start(t.receiver);
        await rejects(dds.RETCODE_PRECONDITION_NOT_MET, DurabilityService.start(t.receiver));
        await writer.wait_for_acknowledgments(PATIENCE);
        equal(await served(t), round === 0 ? "a1" : "a1 a2");
        equal(await served(t, qos.transient, "Other"), "");
        const persistent = t.reader(qos.persistent, t.subscriber(), "Other");
        await failsWith(dds.RETCODE_TIMEOUT, NO_DIRECTORY, persistent.wait_for_historical_data(dds.DURATION_ZERO));
        await service.close();
        await write(writer, `a${round + 2}`);
        await waitsBecause(t, writer, NO_SERVICE);
        const remote = t.writer(qos.transient, t.publisher(), "Remote");
        await write(remote, "b1");
        await waitsBecause(t, remote, NO_SERVICE);
      }
    },
  ),

  choice(
    ["STORE-1", "HINT-2"],
    "nothing is stored while the publisher is suspended, and a deletion counts it",
    async (t) => {
      await startService(t);
      const writer = t.writer(qos.transient);
      await send(writer, "a1");
      writer.get_publisher().suspend_publications();
      await write(writer, "b1 c1");
      await waitsBecause(t, writer, "Its publisher is suspended");
      await closesWith(t.sender, 2, PATIENCE);
      equal(await served(t), "a1");
    },
  ),

  ...["another", "its own"].map((place) =>
    choice(
      ["STORE-1", "WAIT-3"],
      `a reader that has waited long hears at once of a service in ${place} participant`,
      async (t) => {
        const reader = t.reader(qos.transient);
        const host = place === "another" ? t.sender : t.receiver;
        await t.pass(1100);
        await staysPendingUntil(t, reader.wait_for_historical_data(), () => DurabilityService.start(host));
      },
    ),
  ),

  choice(["STORE-1", "WAIT-3"], "a service that has closed is not taken for one that holds nothing", async (t) => {
    const host = await t.participant();
    const service = await DurabilityService.start(host);
    const writer = t.writer(qos.transient);
    await send(writer, "a1");
    await deleteWriters(t, writer);
    const earlier = t.reader(qos.transient);
    await t.receives(earlier, "a1");
    // Only a participant's own announcements have this property, so the others learn only that the data has gone.
    t.drop(({ from, bytes }) => from === t.idOf(host) && bytes.includes("dcps.wire"));
    await service.close();
    await t.until(() => earlier.get_matched_publications().length === 0);
    await t.quiet();
    await rejects(dds.RETCODE_TIMEOUT, t.reader(qos.transient).wait_for_historical_data(dds.milliseconds(300)));
  }),
]);
