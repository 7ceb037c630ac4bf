// Runs one measurement of one contender, in separate processes on the loopback interface.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { median } from "./statistics.js";

const COMMON = { domain: 200, port: 17_400, warmUp: 2000, duration: 2000 };
const TIME_LIMIT_MS = 60_000;
const CYCLONE_ON_LOOPBACK =
  '<General><Interfaces><NetworkInterface address="127.0.0.1" multicast="true"/></Interfaces></General>';
/** For each role that measures, the role of the process at the other end. */
const PARTNERS = { sub: "pub", ping: "pong", requester: "replier", joiner: "resident" };

const { CYCLONE_HOME } = process.env;
export const DDSPERF = CYCLONE_HOME ? `${CYCLONE_HOME}/bin/ddsperf` : "ddsperf";
const ZENOH_PEER = "generated/zenoh-peer";

export const isInstalled = (program) => !spawnSync(program, ["-h"]).error;

function start(program, args, { env, output = "stdout" } = {}) {
  const stdio = ["pipe", "pipe", output === "stderr" ? "pipe" : "inherit"];
  const child = spawn(program, args.map(String), { stdio, timeout: TIME_LIMIT_MS, env: { ...process.env, ...env } });
  const lines = createInterface(child[output])[Symbol.asyncIterator]();
  const closed = once(child, "close");
  async function next(pattern) {
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const match = pattern.exec(line.value);
      if (match) return match;
    }
    throw new Error(`${program} ${args.join(" ")} ended without printing ${pattern}`);
  }
  return { child, next, stop: () => Promise.all([child.kill("SIGKILL"), closed]) };
}

const sourceOf = (file) => fileURLToPath(new URL(`../peers/${file}`, import.meta.url));

/** `home` has the `include` and `lib` of zenoh-c. */
export function buildZenohPeer(home) {
  const library = [`-I${home}/include`, `-L${home}/lib`, `-Wl,-rpath,${home}/lib`, "-lzenohc"];
  execFileSync("cc", ["-O2", "-o", ZENOH_PEER, sourceOf("zenoh.c"), ...library], { stdio: "inherit" });
}

async function startPeer(name, role, options) {
  const { port, warmUp, duration } = COMMON;
  const peer =
    name === "zenoh"
      ? start(ZENOH_PEER, [role, options.size, port, warmUp, duration])
      : start(process.execPath, [
          ...(options.nodeFlags ?? []),
          sourceOf(`${name}.js`),
          role,
          JSON.stringify({ ...COMMON, ...options }),
        ]);
  await peer.next(/^ready$/);
  return { ...peer, result: async () => JSON.parse((await peer.next(/^{.*/))[0]) };
}

/** The slowest reader's rate, and the worst of every process's memory and event-loop delay. */
function combine(results, partner = {}) {
  const worst = (field) => Math.max(...[...results, partner].map((result) => result[field] ?? 0));
  const [slowest] = results.toSorted((a, b) => a.rate - b.rate);
  if (worst("lost") > 0) throw new Error(`Samples were lost: ${JSON.stringify(results)}`);
  return { ...slowest, memory: worst("memory"), loopDelay: worst("loopDelay") };
}

export async function runPeers(name, role, options) {
  const early = role === "sub" ? undefined : await startPeer(name, PARTNERS[role], options);
  const peers = await Promise.all(Array.from({ length: options.readers ?? 1 }, () => startPeer(name, role, options)));
  const partner = early ?? (await startPeer(name, PARTNERS[role], options));
  try {
    const results = await Promise.all(peers.map((peer) => peer.result()));
    partner.child.stdin.end();
    return combine(results, name === "dcps" ? await partner.result() : undefined);
  } finally {
    await Promise.all([partner, ...peers].map((peer) => peer.stop()));
  }
}

export async function runNats(role, options) {
  const server = start("nats-server", ["--addr", "127.0.0.1", "--port", COMMON.port], { output: "stderr" });
  try {
    await server.next(/Server is ready/);
    return await runPeers("nats", role, options);
  } finally {
    await server.stop();
  }
}

/**
 * `ddsperf` prints a line a second. The first two lines are its warm-up, which is as long as that of the other
 * contenders. It reports half of each round trip.
 */
export async function runCyclone(role, { size, readers = 1 }) {
  const ddsperf = (...args) =>
    start(DDSPERF, ["-i", COMMON.domain, ...args], { env: { CYCLONEDDS_URI: CYCLONE_ON_LOOPBACK } });
  const sized = ["size", size];
  const peers = Array.from({ length: readers }, () => (role === "sub" ? ddsperf("sub") : ddsperf("ping", ...sized)));
  const partner = role === "sub" ? ddsperf("pub", ...sized) : ddsperf("pong");
  const pattern =
    role === "sub" ? /total \d+ lost (\d+) .* rate ([\d.]+) kS\/s ([\d.]+) Mb\/s/ : / 50% ([\d.]+)us .* 99% ([\d.]+)us/;
  async function measure(peer) {
    const seconds = [];
    while (seconds.length < 2 + COMMON.duration / 1000) seconds.push((await peer.next(pattern)).slice(1).map(Number));
    const column = (index) => median(seconds.slice(2).map((values) => values[index]));
    // Megabits have more digits than kilosamples when samples are large.
    return role === "sub"
      ? { lost: seconds.at(-1)[0] - seconds[1][0], rate: (column(2) * 1e6) / 8 / size }
      : { median: 2 * column(0), p99: 2 * column(1) };
  }
  try {
    return combine(await Promise.all(peers.map(measure)));
  } finally {
    await Promise.all([partner, ...peers].map((peer) => peer.stop()));
  }
}
