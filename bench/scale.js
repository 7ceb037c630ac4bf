// How long a domain of many processes takes to match, and what a participant costs while nothing is written.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { DomainParticipantFactory, RELIABLE_RELIABILITY_QOS, seconds } from "dcps";
import { loadTypes } from "dcps/codegen";

const DOMAIN = 88;
const SETTLING_MS = 5000;
const { values } = parseArgs({
  options: {
    processes: { type: "string", default: "30" },
    topics: { type: "string", default: "20" },
    "idle-seconds": { type: "string", default: "20" },
  },
});
const topics = Number(values.topics);

/**
 * Runs in a child process, with a writer and a reader on every topic. It tells the parent when it joined, when it had
 * matched, and how much CPU it used while idle.
 */
async function member(processes) {
  const { ItemTypeSupport } = await loadTypes({ text: "struct Item { @key uint32 id; double value; };" });
  const joinedAt = Date.now();
  const participant = await DomainParticipantFactory.get_instance().create_participant(DOMAIN);
  const [publisher, subscriber] = [participant.create_publisher(), participant.create_subscriber()];
  const qos = { reliability: { kind: RELIABLE_RELIABILITY_QOS } };
  const endpoints = Array.from({ length: topics }, (_, index) => {
    const topic = participant.create_topic(`Topic${index}`, ItemTypeSupport);
    return [publisher.create_datawriter(topic, qos), subscriber.create_datareader(topic, qos)];
  });
  for (const endpoint of endpoints.flat()) await endpoint.wait_for_matched(processes, seconds(120));
  process.send({ joinedAt, matchedAt: Date.now() });
  process.on("message", reportIdleCpu);
}

async function reportIdleCpu() {
  const [usage, start] = [process.cpuUsage(), performance.now()];
  await sleep(1000 * Number(values["idle-seconds"]));
  const { user, system } = process.cpuUsage(usage);
  process.send({ percent: (user + system) / 10 / (performance.now() - start) });
}

async function measure(processes) {
  const args = [`--processes=${processes}`, `--topics=${topics}`, `--idle-seconds=${values["idle-seconds"]}`];
  const children = Array.from({ length: processes }, () => fork(new URL(import.meta.url), args));
  const spawnedAt = Date.now();
  for (const child of children) child.on("exit", (code) => code && process.exit(code));
  const reports = () => Promise.all(children.map(async (child) => (await once(child, "message"))[0]));
  const highest = (all, name) => Math.max(...all.map((report) => report[name]));
  const times = await reports();
  await sleep(SETTLING_MS);
  const measureIdle = async () => {
    for (const child of children) child.send("idle");
    return highest(await reports(), "percent").toFixed(2);
  };
  // The first period has the collections by which V8 gives back memory once a process has become idle.
  const idle = [await measureIdle(), await measureIdle()];
  for (const child of children) child.disconnect();
  const since = (start) => `${((highest(times, "matchedAt") - start) / 1000).toFixed(2)} s`;
  console.log(`${processes} processes, each with a writer and a reader on ${topics} topics`);
  console.log(`  all matched ${since(highest(times, "joinedAt"))} after the last one joined`);
  console.log(`  and ${since(spawnedAt)} after the last one was spawned`);
  console.log(`  idle, the busiest uses ${idle[0]}% of a core, and ${idle[1]}% in the period after that`);
}

if (process.send) {
  process.on("disconnect", () => process.exit());
  await member(Number(values.processes));
} else {
  for (const processes of [2, Number(values.processes)]) await measure(processes);
}
