// The delay of a small bus message behind a stream that saturates the link, at equal and at higher priority.
//   node bench/priority.js               on the loopback interface, as fast as the machine goes
//   node bench/priority.js --rate 100    in a private network namespace limited to 100 Mbit/s (Linux, with `tc`)
import { fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { Bus } from "dcps/bus";

const { values: options } = parseArgs({
  options: {
    rate: { type: "string" },
    size: { type: "string", default: "16384" },
    probes: { type: "string", default: "100" },
    subscriber: { type: "boolean" },
  },
});
const TARGET = 1 / 5;
const TOPICS = { topic: [{ name: "stream" }, { name: "other" }] };
const CASES = [0, 1].flatMap((priority) => ["stream", "other"].map((topic) => ({ topic, priority })));
const PROBES = Number(options.probes);
const script = fileURLToPath(import.meta.url);

/** The monotonic clock, which all processes of a machine share. */
const nowMs = () => Number(process.hrtime.bigint()) / 1e6;
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

async function subscribe() {
  const bus = await Bus.open({ node: { name: "subscriber" }, domain: { id: 29, subscriber: TOPICS } });
  const results = CASES.map(() => ({ delays: [] }));
  let bytes = 0;
  bus.setReceiver((_topic, _source, data) => {
    bytes += data.length;
    if (data[0] === 0) return;
    const [index, sentAt] = JSON.parse(new TextDecoder().decode(data));
    const result = results[index];
    result.delays.push(nowMs() - sentAt);
    result.start ??= { bytes, at: nowMs() };
    result.megabits = ((bytes - result.start.bytes) * 8) / 1000 / (nowMs() - result.start.at);
    if (results.every(({ delays }) => delays.length === PROBES)) process.send(results);
  });
  process.once("disconnect", () => bus.close());
}

async function publish() {
  const subscriber = fork(script, [...process.argv.slice(2), "--subscriber"]);
  const result = once(subscriber, "message", { signal: AbortSignal.timeout(300_000) });
  const bus = await Bus.open({ node: { name: "publisher" }, domain: { id: 29, publisher: TOPICS } });
  await Promise.all(TOPICS.topic.map(({ name }) => bus.waitForSubscribers(name)));

  let saturating = true;
  const filler = new Uint8Array(Number(options.size));
  const stream = (async () => {
    while (saturating) await bus.send("stream", filler);
  })();
  // Equal priority comes first: once a link has two priorities, the stream keeps its queue short for everyone.
  for (let probe = 0; probe < PROBES * CASES.length; probe++) {
    const index = Math.floor(probe / PROBES);
    if (probe % PROBES === 0) await sleep(1000);
    const { topic, priority } = CASES[index];
    void bus.send(topic, JSON.stringify([index, nowMs()]), { priority });
    await sleep(10 + Math.random() * 10);
  }
  const [measured] = await result;
  saturating = false;
  await stream;
  await bus.close();
  subscriber.disconnect();
  report(measured);
}

function report([sameEqual, otherEqual, sameHigh, otherHigh]) {
  const row = (equal, high) => {
    const ratio = median(high.delays) / median(equal.delays);
    return {
      "equal (ms)": Number(median(equal.delays).toFixed(2)),
      "higher (ms)": Number(median(high.delays).toFixed(2)),
      ratio: Number(ratio.toFixed(3)),
      "under a fifth": ratio < TARGET,
      "stream (Mbit/s)": `${Math.round(equal.megabits)}, then ${Math.round(high.megabits)}`,
    };
  };
  console.log(`Median of ${PROBES} delays, behind a stream of ${options.size}-byte messages`);
  console.table({ "on the stream's topic": row(sameEqual, sameHigh), "on another topic": row(otherEqual, otherHigh) });
}

function publishOnLimitedLink() {
  const limit = 'tc qdisc add dev lo root tbf rate "$0"mbit burst 128kb latency 500ms && exec "$@"';
  const command = [process.execPath, script, "--size", options.size, "--probes", options.probes];
  const isolated = fileURLToPath(new URL("../scripts/isolated", import.meta.url));
  process.exitCode =
    spawnSync(isolated, ["sh", "-c", limit, options.rate, ...command], { stdio: "inherit" }).status ?? 1;
}

if (options.subscriber) await subscribe();
else if (options.rate) publishOnLimitedLink();
else await publish();
