// What takes too many processes, or too much waiting, for the quick tests.
import { setTimeout as sleep } from "node:timers/promises";
import * as dds from "dcps";
import { expect, test } from "vitest";
import { CONTROLS, eventually, HOSTILE, observed, onDomain, PLANT_IDL, parseLines } from "../../cli/support.js";
import { connect, createHost } from "../../support/namespaces.js";
import { LOSSLESS, takeData } from "../../support/simulation.js";

const READING = { sensor: "a", celsius: 1 };
const PUB = ["pub", "Readings", "--idl", PLANT_IDL];
const ECHO = ["echo", "Readings", "--idl", PLANT_IDL];

test.for([["ls"], ["why"], ["typeof"], ["echo"], ["pub"], ["perf", "ping"]])(
  "%s has help with an example",
  async (args, context) => {
    const { code, stdout } = await onDomain(56, context).dcps([...args, "--help"]).ended;
    expect(stdout).toMatch(new RegExp(`--domain.*--interface.*--peer.*Examples?:\n  dcps ${args[0]}`, "s"));
    expect(code).toBe(0);
  },
);

test.for([
  [["ls", "--format", "svg"], 2, /text, mermaid, json/],
  [["ls", "--wait", "-1"], 2, /Give seconds/],
  [["echo", "Readings", "--count", "0"], 2, /whole number, 1 or more/],
  [["echo", "Readings", "--type", "Reading"], 2, /need --idl/],
  [["perf", "pub", "--size", "11"], 2, /from 12 to/],
  [["ls", "--interface", "nosuch0"], 1, /no such interface/],
  [["echo", "Readings", "--idl", "absent.idl"], 1, /absent\.idl/],
  [[...ECHO, "--type", "Nothing"], 1, /has no type Nothing\. It has Plant::Reading/],
  [[...ECHO, "--filter", "celcius > 1"], 1, /celcius/],
  [["pub", "Readings", "--idl", "idl/bus.idl", "{}", "--wait", 0], 1, /Choose with --type/],
  [[...PUB, '{"celsius":1}'], 1, /the argument: Plant::Reading.sensor is missing/],
  [[...PUB, JSON.stringify(READING), "--wait", 0], 1, /1 sample reached no one.*domain 56, interface loopback/],
  [[...PUB, "--durability", "lasting"], 2, /one of volatile, transient_local, transient, persistent/],
  [[...PUB, "--strength", "2147483648"], 2, /from -2147483648 to 2147483647/],
  [[...PUB, "--lifespan", "0"], 2, /above 0/],
  [[...PUB, "--profile", "Alarms"], 2, /--profile needs --qos/],
  [[...PUB, "--qos", "absent.xml"], 1, /absent\.xml/],
  [["typeof", "Readings", "--wait", 0], 1, /no writer or reader of "Readings"/],
])("mistake %# gets a message and no stack trace", async ([args, expectedCode, message], context) => {
  const { code, stdout, stderr } = await onDomain(56, context).dcps(args).ended;
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect({ code, stdout }).toEqual({ code: expectedCode, stdout: "" });
});

test("with no one in sight, why says where it listened and what to try", async (context) => {
  const { code, stdout } = await onDomain(57, context).dcps(["why"]).ended;
  expect(stdout).toMatch(/domain 57, interface loopback.*--domain.*--interface.*--peer/s);
  expect(code).toBe(0);
});

test("the reports in JSON hold remote names exactly, with no control character raw", async (context) => {
  const { dcps, join } = onDomain(58, context);
  const { writer, reader } = await join(HOSTILE);
  writer({ qos: { user_data: { value: [1, 2, 3] } } });
  reader({ group: { partition: { name: [HOSTILE] } } });
  const [ls, why, text] = [
    await dcps(["ls", "--json"]).ended,
    await dcps(["why", "--json"]).ended,
    await dcps(["why"]).ended,
  ];
  expect(ls.stdout + why.stdout + text.stdout).not.toMatch(CONTROLS);
  const { participants, topics } = JSON.parse(ls.stdout);
  expect(participants).toMatchObject([{ name: HOSTILE, vendor: "dcps", link: "zmq" }]);
  expect(topics[0].writers).toMatchObject([
    { participant: participants[0].guid_prefix, qos: { user_data: { value: "AQID" } } },
  ]);
  expect(JSON.parse(why.stdout).mismatches).toMatchObject([
    { writer: { participant: participants[0] }, causes: [{ cause: "partition" }] },
  ]);
  expect(why.code).toBe(1);
});

test("echo prints each sample of unlike writers once, history included", async (context) => {
  const { dcps, join } = onDomain(59, context);
  const ours = await join();
  const durable = ours.writer({ qos: { durability: { kind: dds.TRANSIENT_LOCAL_DURABILITY_QOS } } });
  await durable.write({ sensor: "early", celsius: 0 });
  const writers = [
    ours.writer(),
    ours.writer({ qos: { reliability: { kind: dds.BEST_EFFORT_RELIABILITY_QOS } } }),
    ours.writer({ qos: { ownership: { kind: dds.EXCLUSIVE_OWNERSHIP_QOS } } }),
    ours.writer({ group: { partition: { name: ["east*"] } } }),
  ];
  const echo = dcps(ECHO);
  await observed(durable, 3);
  for (const [index, writer] of writers.entries()) {
    await observed(writer, index === 0 ? 2 : 1);
    await writer.write({ sensor: `s${index}`, celsius: 0 });
  }
  const sensors = () =>
    parseLines(echo.stdout)
      .map(({ sensor }) => sensor)
      .sort();
  await eventually(() => expect(new Set(sensors()).size).toBe(5));
  echo.child.kill("SIGINT");
  expect(await echo.ended).toMatchObject({ code: 0, stderr: "" });
  expect(sensors()).toEqual(["early", "s0", "s1", "s2", "s3"]);
});

test("pub reaches readers of both ownership kinds, and tells of one in another partition", async (context) => {
  const { dcps, join } = onDomain(60, context);
  const ours = await join();
  const exclusive = { ...LOSSLESS, ownership: { kind: dds.EXCLUSIVE_OWNERSHIP_QOS } };
  const specs = [{ qos: LOSSLESS }, { qos: exclusive }, { qos: LOSSLESS, group: { partition: { name: ["east"] } } }];
  const readers = specs.map(ours.reader);
  const { code, stderr } = await dcps([...PUB, JSON.stringify(READING)]).ended;
  expect(stderr).toMatch(/not reaching 1 reader.*"east".*--partition/);
  expect(code).toBe(0);
  expect(readers.map(takeData)).toEqual([[READING], [READING], []]);
  await dcps([...PUB, JSON.stringify(READING), "--partition", "east"]).ended;
  expect(readers.map(takeData)).toEqual([[], [], [READING]]);
});

test("Ctrl-C ends pub while it waits for input", async (context) => {
  const { dcps, join } = onDomain(62, context);
  const reader = (await join()).reader({ qos: LOSSLESS });
  const pub = dcps(PUB);
  pub.child.stdin.write(`${JSON.stringify(READING)}\n`);
  await eventually(() => expect(takeData(reader)).toEqual([READING]));
  pub.child.kill("SIGINT");
  expect(await pub.ended).toMatchObject({ code: 130, stderr: "" });
});

test.for([[[]], [["--best-effort", "--rate", 200]]])(
  "perf measures between two hosts: %j",
  async ([sending], context) => {
    const hosts = [createHost(context.onTestFinished), createHost(context.onTestFinished)];
    const [near, far] = connect(...hosts).map(({ name }, index) => {
      const { dcps } = onDomain(63, context, hosts[index]);
      return (...args) => dcps(["perf", ...args, "--interface", name, "--json"]);
    });
    const totalOf = async (run) => parseLines((await run.ended).stdout).at(-1);
    const [sub, pong] = [far("sub", ...sending.slice(0, 1)), far("pong", ...sending.slice(0, 1))];
    const sent = await totalOf(near("pub", "--size", 1000, "--duration", 1, ...sending));
    const trips = await totalOf(near("ping", "--duration", 1, ...sending));
    for (const { child } of [sub, pong]) child.kill("SIGINT");
    const received = await totalOf(sub);
    expect(received).toMatchObject({ span: "total", samples: sent.samples, lost: 0 });
    expect((received.megabits_per_second * received.seconds) / received.samples).toBeCloseTo(0.008, 6);
    if (sending.length > 0) expect(sent.samples).toBeLessThan(200 * sent.seconds + 2);
    expect(trips.min_us).toBeGreaterThan(0);
    expect(trips.median_us).toBeLessThanOrEqual(trips.p99_us);
    expect((await pong.ended).code).toBe(0);
  },
);

test("perf pub counts no sample that its sub left without", async (context) => {
  const { dcps } = onDomain(68, context);
  const runs = [dcps(["perf", "pub", "--json"]), dcps(["perf", "sub", "--json", "--duration", 0.5])];
  const [sent, received] = await Promise.all(runs.map(async ({ ended }) => parseLines((await ended).stdout).at(-1)));
  expect(sent.samples).toBeGreaterThan(0);
  expect(sent.samples).toBeLessThanOrEqual(received.samples);
});

test("perf pub fails, with no total, when its sub is killed", async (context) => {
  const { dcps } = onDomain(68, context);
  const [pub, sub] = [dcps(["perf", "pub", "--rate", 100]), dcps(["perf", "sub"])];
  await eventually(() => expect(sub.stdout).toMatch(/samples/));
  sub.child.kill("SIGKILL");
  const { code, stdout, stderr } = await pub.ended;
  expect(stderr).toMatch(/samples did not reach/);
  expect(stdout).not.toMatch(/total/);
  expect(code).toBe(1);
});

/** A `pub` that takes seconds to end, as it waits for a durability service that does not exist. */
async function slowToEnd(context) {
  const { dcps, join } = onDomain(62, context);
  const reader = (await join()).reader();
  const pub = dcps(["pub", "Readings", "--durability", "transient"]);
  pub.child.stdin.write('{"sensor":"boiler"}\n');
  await eventually(() => expect(reader.take()).not.toEqual([]));
  return pub;
}

test.for(["SIGINT", "SIGTERM"])(
  "a %s that comes twice at once, as from `timeout`, counts once",
  async (signal, context) => {
    const pub = await slowToEnd(context);
    pub.child.kill(signal);
    await sleep(20);
    pub.child.kill(signal);
    const { stderr } = await pub.ended;
    expect(pub.child.signalCode).toBeNull();
    expect(stderr).toContain("1 sample did not reach");
  },
);

test("a later Ctrl-C ends a command at once", async (context) => {
  const pub = await slowToEnd(context);
  const presses = setInterval(() => pub.child.kill("SIGINT"), 100);
  await pub.ended.finally(() => clearInterval(presses));
  expect(pub.child.signalCode).toBe("SIGINT");
});
