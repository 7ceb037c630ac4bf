// `npm run bench -- [--repeats N] [PATTERN]` measures dcps, other products and bare sockets, all in one run.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { parseArgs } from "node:util";
import { barChart } from "./harness/chart.js";
import { buildZenohPeer, DDSPERF, isInstalled, runCyclone, runNats, runPeers } from "./harness/contenders.js";
import { rounded, summarize } from "./harness/statistics.js";

const RESULTS = "bench/results";
const UNITS = {
  rate: "samples/s",
  median: "µs median",
  p99: "µs p99",
  cpuPerSample: "ns of the reader's CPU a sample",
  bytesPerSample: "bytes on the wire a sample",
  memory: "MB",
  loopDelay: "ms p99 event-loop delay",
  match: "ms from create_participant to a match",
  firstSample: "ms from process start to a sample",
};

const dcps = (extra) => (role, options) => runPeers("dcps", role, { ...options, ...extra });
const peer = (name) => (role, options) => runPeers(name, role, options);
const Cyclone = isInstalled(DDSPERF) && runCyclone;
const NATS = isInstalled("nats-server") && runNats;
const { ZENOH_HOME } = process.env;
const Zenoh = ZENOH_HOME && peer("zenoh");
const udp = dcps({ transport: "udp" });
const shm = dcps({ transport: "shm" });
const loans = dcps({ transport: "shm", loans: true });
const curve = dcps({ curve: newSecurity() });
const SIZES = { "32 B": 32, "1 KiB": 1024, "64 KiB": 65_536, "1 MB": 1_000_000 };

const MEASURES = [
  ...Object.entries(SIZES).map(([label, size]) => ({
    title: `Throughput, ${label}`,
    role: "sub",
    options: { size },
    contenders: {
      dcps: dcps(),
      "dcps, V8 flag": dcps({ nodeFlags: ["--heap-growing-percent=1000"] }),
      "dcps with CURVE": curve,
      "dcps over UDP": udp,
      "dcps over shm": shm,
      "dcps, shm and loans": loans,
      Cyclone,
      Zenoh,
      NATS,
      "bare zeromq": peer("zeromq"),
    },
  })),
  ...["32 B", "1 KiB"].map((label) => ({
    title: `Four readers, ${label}`,
    role: "sub",
    options: { size: SIZES[label], readers: 4 },
    contenders: { dcps: dcps(), "dcps over UDP": udp, "dcps over shm": shm, Cyclone },
  })),
  {
    title: "Round trip, 32 B",
    role: "ping",
    options: { size: 32 },
    contenders: {
      dcps: dcps(),
      "bare zeromq": peer("zeromq"),
      "dcps over UDP": udp,
      "bare dgram": peer("dgram"),
      "dcps over shm": shm,
      Cyclone,
      Zenoh,
      NATS,
    },
  },
  {
    title: "Request and reply, 32 B",
    role: "requester",
    options: { size: 32, outstanding: 1 },
    contenders: {
      dcps: dcps(),
      "dcps, plain ping": (_role, options) => dcps()("ping", options),
      "dcps over UDP": udp,
      "UDP, plain ping": (_role, options) => udp("ping", options),
      NATS,
    },
  },
  ...["32 B", "1 KiB"].map((label) => ({
    title: `Requests, 64 outstanding, ${label}`,
    role: "requester",
    options: { size: SIZES[label], outstanding: 64 },
    contenders: { dcps: dcps(), NATS },
  })),
  {
    title: "Instances",
    role: "sub",
    contenders: {
      "1,000": dcps({ keys: 1000 }),
      "100,000": dcps({ keys: 100_000 }),
      "100,000, deadline": dcps({ keys: 100_000, deadline: 1 }),
    },
  },
  {
    title: "Filter",
    role: "sub",
    options: { countsBytes: process.platform === "linux" },
    contenders: { "passes all": dcps({ keys: 100 }), "passes 1%": dcps({ keys: 100, oneIn: 100 }) },
  },
  { title: "Start", role: "joiner", contenders: { dcps: dcps() } },
];

/** Creates one key for all the peers. It is deleted at the end of the run. */
function newSecurity() {
  const folder = mkdtempSync(`${tmpdir()}/dcps-bench-`);
  process.on("exit", () => rmSync(folder, { recursive: true }));
  const secret_key_file = `${folder}/bench.key`;
  const publicKey = execFileSync(process.execPath, ["dist/src/cli/main.js", "keygen", secret_key_file], {
    stdio: "pipe",
  });
  return { secret_key_file, allowed_keys: [String(publicKey).trim()] };
}

function describe(name, summary) {
  const isOurs = !/Cyclone|Zenoh|NATS|bare/.test(name);
  const fields =
    isOurs && summary.rate
      ? ["rate", "cpuPerSample", "bytesPerSample", "memory", "loopDelay"]
      : ["rate", "median", "p99", "match", "firstSample"];
  const figures = fields
    .filter((field) => summary[field]?.max > 0)
    .map((field, index) => {
      const { median, min, max } = summary[field];
      return `${rounded(median)}${index === 0 ? ` (${rounded(min)} to ${rounded(max)})` : ""} ${UNITS[field]}`;
    });
  return `  ${name.padEnd(21)}${figures.join(", ")}`;
}

/** The contenders take turns, so that a machine that gets busy slows them all alike. */
async function run({ title, role, options = {}, contenders }, repeats) {
  const present = Object.entries(contenders).filter(([, contender]) => contender);
  const runs = present.map(() => []);
  process.stdout.write(`${title} `);
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const [index, [, contender]] of present.entries()) {
      runs[index].push(await contender(role, options));
      process.stdout.write(".");
    }
  }
  const results = Object.fromEntries(present.map(([name], index) => [name, summarize(runs[index])]));
  console.log(["", ...Object.entries(results).map(([name, summary]) => describe(name, summary))].join("\n"));
  if (results.Cyclone?.rate)
    console.log(`  dcps / Cyclone       ${rounded(results.dcps.rate.median / results.Cyclone.rate.median)}`);
  return { title, results };
}

function drawChart(file, title, measures, field) {
  const bars = (results) => Object.entries(results).map(([name, summary]) => ({ name, value: summary[field].median }));
  const groups = measures.map((measure) => ({ title: measure.title, bars: bars(measure.results) }));
  if (groups.length > 0) writeFileSync(`${RESULTS}/${file}`, barChart(title, groups));
}

const { values, positionals } = parseArgs({
  options: { repeats: { type: "string", default: "3" } },
  allowPositionals: true,
});
const wanted = new RegExp(positionals.join("|"), "i");
if (!Cyclone) console.log(`${DDSPERF} is not installed (Debian: cyclonedds-tools), so Cyclone DDS is left out.`);
if (!Zenoh) console.log("ZENOH_HOME is not set (conda-forge: libzenohc), so Zenoh is left out.");
if (!NATS) console.log("nats-server is not installed, so NATS is left out.");
execFileSync(process.execPath, ["dist/src/cli/main.js", "gen", "idl/perf.idl", "--out", "generated", "--target", "js"]);
if (Zenoh) buildZenohPeer(ZENOH_HOME);

const measures = [];
for (const measure of MEASURES)
  if (wanted.test(measure.title)) measures.push(await run(measure, Number(values.repeats)));

const machine = { cpu: cpus()[0].model, cores: cpus().length, node: process.version };
const titled = (pattern) => measures.filter(({ title }) => pattern.test(title));
mkdirSync(RESULTS, { recursive: true });
writeFileSync(`${RESULTS}/results.json`, JSON.stringify({ machine, measures }, null, 2));
drawChart("throughput.svg", "Samples per second: longer is better", titled(/^(Throughput|Four)/), "rate");
drawChart("round-trip.svg", "Median round trip in microseconds: shorter is better", titled(/^Round/), "median");
console.log(`The figures and charts are in ${RESULTS}.`);
