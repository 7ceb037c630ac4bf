// node peer.js write|read PLAN_AS_JSON. Every release runs this file, so it may use only the first release's API.
// It prints "ready", and at the end a report in JSON. A writer ends when its input does.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import * as dds from "dcps";
import { loadTypes } from "dcps/codegen";

const LIFETIME_MS = 90_000;
const LEASE_MS = 2000;
const PATIENCE = dds.seconds(30);
const [role, plan] = process.argv.slice(2);
const { network, small, sizes, bestEffort } = JSON.parse(plan);
setTimeout(() => process.exit(1), LIFETIME_MS).unref();

const { ParcelTypeSupport } = await loadTypes({
  text: "struct Parcel { @key string id; uint32 seq; sequence<octet> body; };",
});
const lease_duration = dds.milliseconds(LEASE_MS);
const participant = await dds.TheParticipantFactory.create_participant(93, { network: { lease_duration, ...network } });

const reliable = {
  reliability: { kind: dds.RELIABLE_RELIABILITY_QOS, max_blocking_time: PATIENCE },
  history: { kind: dds.KEEP_ALL_HISTORY_QOS },
};
const QOS = {
  Small: reliable,
  Large: reliable,
  BestEffort: { ...reliable, reliability: { kind: dds.BEST_EFFORT_RELIABILITY_QOS } },
  Disposed: reliable,
  Kept: {
    ...reliable,
    durability: { kind: dds.TRANSIENT_LOCAL_DURABILITY_QOS },
    history: { kind: dds.KEEP_LAST_HISTORY_QOS, depth: 2 },
  },
  Idle: { ...reliable, liveliness: { lease_duration } },
};

const perTopic = (make) => Object.fromEntries(Object.keys(QOS).map((name) => [name, make(name)]));
const topics = perTopic((name) => participant.create_topic(name, ParcelTypeSupport));

/** The period is a prime, so that a misplaced fragment shows. */
const bodyOf = (seq, size) => new Uint8Array(size).map((_, index) => (seq + index) % 251);
const parcel = (id, seq, size = 8) => ({ id, seq, body: bodyOf(seq, size) });

async function write() {
  const publisher = participant.create_publisher();
  const writers = perTopic((name) => publisher.create_datawriter(topics[name], QOS[name]));
  for (let seq = 0; seq < 6; seq++) await writers.Kept.write(parcel(seq % 2 ? "odd" : "even", seq));
  console.log("ready");
  for (const writer of Object.values(writers)) await writer.wait_for_matched(1, PATIENCE);

  for (let seq = 0; seq < small; seq++) await writers.Small.write(parcel("small", seq));
  for (const [seq, size] of sizes.entries()) await writers.Large.write(parcel("large", seq, size));
  await writers.Disposed.write(parcel("gone", 0));
  await writers.Idle.write(parcel("idle", 0));
  for (const writer of Object.values(writers)) await writer.wait_for_acknowledgments(PATIENCE);

  // The silence is what is tested.
  await sleep(2.5 * LEASE_MS);
  await writers.Idle.write(parcel("idle", 1));
  // Only now, when the sample has been taken, does the disposal come as a sample of its own, with the key.
  await writers.Disposed.dispose({ id: "gone" });

  // Any of these may be lost, so they go on until the reader has had enough.
  let seq = 0;
  const repeat = setInterval(() => writers.BestEffort.write(parcel("chance", seq++)), 5);
  await once(process.stdin.resume(), "end");
  clearInterval(repeat);
  const matches = perTopic((name) => writers[name].get_publication_matched_status().total_count);
  console.log(JSON.stringify({ matches, ...(await participant.close({ max_wait: PATIENCE })) }));
}

function describe({ data, key, info }) {
  if (!data) return `${key.id} ${info.instance_state === dds.NOT_ALIVE_DISPOSED_INSTANCE_STATE ? "disposed" : "left"}`;
  const isIntact = Buffer.compare(data.body, bodyOf(data.seq, data.body.length)) === 0;
  return `${data.id} ${data.seq} ${isIntact ? data.body.length : "damaged"}`;
}

async function read() {
  const subscriber = participant.create_subscriber();
  const readers = perTopic((name) => subscriber.create_datareader(topics[name], QOS[name]));
  const taken = perTopic(() => []);
  let lapses = 0;
  readers.Idle.on("liveliness_changed", (_reader, status) => (lapses += status.not_alive_count));
  console.log("ready");

  async function takeUntil(name, isEnough) {
    for await (const sample of readers[name]) {
      taken[name].push(describe(sample));
      if (isEnough(taken[name].length, sample)) return;
    }
  }
  await Promise.all([
    takeUntil("Small", (_count, { data }) => data?.seq === small - 1),
    takeUntil("Large", (_count, { data }) => data?.seq === sizes.length - 1),
    takeUntil("BestEffort", (count) => count === bestEffort),
    takeUntil("Kept", (count) => count === 4),
    takeUntil("Idle", (count) => count === 2),
    takeUntil("Disposed", (_count, { info }) => info.instance_state !== dds.ALIVE_INSTANCE_STATE),
  ]);
  const matches = perTopic((name) => readers[name].get_subscription_matched_status().total_count);
  console.log(JSON.stringify({ taken, matches, lapses }));
  await participant.close();
}

await (role === "write" ? write() : read());
