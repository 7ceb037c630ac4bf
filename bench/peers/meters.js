// What every Node peer shares: its arguments, and the measuring. A peer prints "ready", and later one line of JSON.
import { readFileSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";

export const role = process.argv[2];
/** `size` counts the whole sample. `warmUp` and `duration` are in milliseconds. */
export const options = JSON.parse(process.argv[3]);

const loopDelay = monitorEventLoopDelay({ resolution: 1 });

export function report(result) {
  const memory = process.resourceUsage().maxRSS / 1024;
  console.log(JSON.stringify({ ...result, memory, loopDelay: loopDelay.percentile(99) / 1e6 }));
  process.exit();
}

/** Prints that the peer has started. A peer that measures nothing reports its memory when its input ends. */
export function ready() {
  console.log("ready");
  process.stdin.on("end", () => report({})).resume();
  if (role === "pub") sleep(options.warmUp).then(() => loopDelay.enable());
}

/** All that the loopback interface has carried, in both directions and with the headers of IP. */
function loopbackBytes() {
  return options.countsBytes ? Number(/lo:\s*(\d+)/.exec(readFileSync("/proc/net/dev", "utf8"))[1]) : 0;
}

/** Gives a function to call with each sample's number, which checks that each key's samples come with no gap. */
export function throughputMeter() {
  const { keys = 1, oneIn = 1 } = options;
  const next = new Uint32Array(keys);
  let [received, lost] = [0, 0];
  async function measure() {
    await sleep(options.warmUp);
    loopDelay.enable();
    const [bytes, start, before, cpu] = [loopbackBytes(), performance.now(), received, process.cpuUsage()];
    await sleep(options.duration);
    const { user, system } = process.cpuUsage(cpu);
    const samples = (received - before) * oneIn;
    report({
      rate: (1000 * samples) / (performance.now() - start),
      cpuPerSample: (1000 * (user + system)) / samples,
      bytesPerSample: (loopbackBytes() - bytes) / samples,
      lost,
    });
  }
  return (seq) => {
    const key = seq % keys;
    if (received++ === 0) measure();
    if (seq !== (next[key] || key)) lost++;
    next[key] = seq + keys;
  };
}

/** Calls `ping`, and returns a function to call for each pong. That records the round trip, and calls `ping` again. */
export function roundTripMeter(ping) {
  const times = [];
  const start = performance.now() + options.warmUp;
  let sentAt = performance.now();
  ping();
  return () => {
    const now = performance.now();
    if (sentAt > start) times.push(1000 * (now - sentAt));
    if (now > start + options.duration) {
      times.sort((a, b) => a - b);
      report({ median: times[times.length >> 1], p99: times[Math.floor(0.99 * times.length)] });
    }
    sentAt = performance.now();
    ping();
  };
}

/** Keeps `outstanding` requests under way. With one it measures round trips, and with more the rate. */
export async function makeRequests(request) {
  if (options.outstanding === 1) {
    const onReply = roundTripMeter(() => request(0).then(() => onReply()));
    return;
  }
  const count = throughputMeter();
  let [sent, answered] = [0, 0];
  async function requestForEver() {
    for (;;) {
      const seq = sent++;
      if ((await request(seq)) !== seq) throw new Error(`Request ${seq} got another's reply.`);
      count(answered++);
    }
  }
  await Promise.all(Array.from({ length: options.outstanding }, requestForEver));
}
