// Records 1 KiB samples at a fixed rate, and replays them. Linux only: it reads the commands' use of /proc.
//   scripts/isolated node bench/record.js [SAMPLES_PER_SECOND [SECONDS]]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import * as dds from "dcps";
import { loadTypes } from "dcps/codegen";

const [rate = 100_000, duration = 10] = process.argv.slice(2).map(Number);
const CLI = fileURLToPath(new URL("../dist/src/cli/main.js", import.meta.url));
const MICROSECONDS_PER_TICK = 10_000;
const total = rate * duration;

/** Starts a command. `usage` follows its CPU time and its peak of memory for as long as it runs. */
function startCommand(...args) {
  const child = spawn(process.execPath, [CLI, ...args], { stdio: "inherit" });
  const usage = { microseconds: 0, megabytes: 0 };
  const timer = setInterval(() => {
    const [user, system] = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
    const [, peak] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8")) ?? [];
    usage.microseconds = (Number(user) + Number(system)) * MICROSECONDS_PER_TICK;
    if (peak) usage.megabytes = (peak * 1024) / 1e6;
  }, 50);
  return { child, usage, ended: once(child, "exit").finally(() => clearInterval(timer)) };
}

async function report(name, { usage, ended }) {
  const [code] = await ended;
  const cpu = (usage.microseconds / total).toFixed(2);
  console.log(`${name}: ${cpu} µs of CPU for each sample, ${usage.megabytes.toFixed(0)} MB at most, exit code ${code}`);
  process.exitCode ||= code;
}

async function publish(writer) {
  const sample = { id: 0, number: 0, bytes: new Uint8Array(1024 - 12) };
  const start = performance.now();
  while (sample.number < total) {
    const due = Math.min(total, ((performance.now() - start) * rate) / 1000, sample.number + rate / 100);
    for (; sample.number < due; sample.number++) await writer.write(sample);
    await sleep(1);
  }
  console.log(`wrote ${total} samples at ${Math.round((total * 1000) / (performance.now() - start))} a second`);
}

const { BlockTypeSupport } = await loadTypes({
  text: "struct Block { @key long id; long number; sequence<octet> bytes; };",
});
const directory = mkdtempSync(`${tmpdir()}/dcps-bench-`);
const file = `${directory}/bench.mcap`;
try {
  const participant = await dds.DomainParticipantFactory.get_instance().create_participant(0);
  const topic = participant.create_topic("Blocks", BlockTypeSupport);
  const writer = participant
    .create_publisher()
    .create_datawriter(topic, { history: { kind: dds.KEEP_ALL_HISTORY_QOS } });
  const recorder = startCommand("record", file);
  // No status of a writer shows an observer.
  await sleep(3000);
  await publish(writer);
  await sleep(1000);
  recorder.child.kill("SIGINT");
  await report("record", recorder);
  await participant.close();
  await report("replay", startCommand("replay", file));
} finally {
  rmSync(directory, { recursive: true });
}
