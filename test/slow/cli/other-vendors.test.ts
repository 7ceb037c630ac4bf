import { hostname } from "node:os";
import { loadTypes } from "dcps/codegen";
import { beforeAll, expect, test } from "vitest";
import { eventually, onDomain, parseLines } from "../../cli/support.js";
import { createHost } from "../../support/namespaces.js";
import { buildPeers } from "../interop/build-peers.js";
import {
  CYCLONE,
  FAST,
  inCheckout,
  OURS,
  Peer,
  Program,
  readSources,
  SOURCES,
  twoHosts,
  VENDORS,
  VendorProgram,
} from "../interop/peer.js";

const policyProgram = new VendorProgram(CYCLONE, {
  "main.cpp": '#include "cyclone-policy.cpp"\n',
  ...readSources(inCheckout("test/slow/cli"), "cyclone-policy.cpp"),
  ...readSources(SOURCES, "types.idl"),
});

beforeAll(() => Promise.all([buildPeers(), policyProgram.build()]));

function start(context) {
  const host = createHost(context.onTestFinished);
  const { dcps } = onDomain(0, context, host);
  const peer = async (vendor, role, options) => {
    const started = new Peer(host, vendor);
    await started.create(role, options);
    return started;
  };
  return { host, dcps, peer };
}

test("ls, echo and typeof work on unmodified ddsperf, with no IDL", async (context) => {
  const { host, dcps } = start(context);
  new Program(host, ["ddsperf", "-D", "120", "pub", "100Hz", "size", "15"]);
  const samples = parseLines((await dcps(["echo", "DDSPerfRDataKS", "--count", 20]).ended).stdout);
  expect(samples).toHaveLength(20);
  expect(samples).toEqual(
    samples.map((_, n) => ({ seq: samples[0].seq + n, keyval: 0, baggage: expect.stringMatching(/^.{4}$/) })),
  );

  const printed = await loadTypes({ text: (await dcps(["typeof", "DDSPerfRDataKS"]).ended).stdout });
  const known = await loadTypes(`${SOURCES}/ddsperf.idl`);
  expect(printed.KeyedSeqTypeSupport.json_schema).toEqual(known.KeyedSeqTypeSupport.json_schema);

  const { participants } = JSON.parse((await dcps(["ls", "--json"]).ended).stdout);
  expect(participants).toMatchObject([
    { name: "ddsperf", vendor: "Cyclone DDS", link: "udp", host: expect.stringMatching(/./) },
  ]);
});

test.for([
  ["reliability", { reliability: "best_effort" }, {}],
  ["durability", {}, { durability: "transient_local" }],
  ["deadline", { deadline: 2000 }, { deadline: 1000 }],
  ["ownership", { strength: 1 }, {}],
  ["liveliness", { lease: 5000 }, { lease: 5000, liveliness: "topic" }],
  ["partition", { partition: "east" }, { partition: "west" }],
  ["type", { type: "Keyed" }, { type: "Rich" }],
  ["topic", { topic: "Interop" }, { topic: "Interpo" }],
])("why names the %s between two Cyclone programs", async ([cause, offered, requested], context) => {
  const { dcps, peer } = start(context);
  const writer = await peer(CYCLONE, "writer", offered);
  await peer(CYCLONE, "reader", requested);
  const { code, stdout } = await dcps(["why", "--json", "--wait", 2]).ended;
  expect(JSON.parse(stdout).mismatches).toMatchObject([{ causes: [{ cause }] }]);
  if (cause === "type") expect(stdout).toMatch(/payload|words/);
  expect(code).toBe(1);
  expect(writer.events("matched")).toEqual([]);
});

test.for([
  ["latency_budget", "writer"],
  ["destination_order", "reader"],
  ["presentation", "reader"],
  ["representation", "reader"],
])("why names the %s that a Cyclone %s has and its counterpart lacks", async ([cause, unusual], context) => {
  const { host, dcps } = start(context);
  for (const role of ["writer", "reader"]) {
    const program = new Program(host, policyProgram.commandLine(role, role === unusual ? cause : ""));
    await program.until(() => program.lines.includes("ready"));
  }
  const { stdout } = await dcps(["why", "--wait", 2]).ended;
  expect(stdout.match(/^ {2}\w+:/gm)).toEqual([`  ${cause}:`]);
});

test("why names the middleware between a service of Cyclone DDS and a client of Fast DDS", async (context) => {
  const { dcps, peer } = start(context);
  const requests = { type: "String", topic: "rq/armRequest" };
  await Promise.all([peer(CYCLONE, "reader", requests), peer(FAST, "writer", requests)]);
  const { code, stdout } = await dcps(["why", "/arm", "--wait", 2]).ended;
  expect(stdout).toMatch(/^rq\/armRequest, in ROS the service \/arm: .*\n {2}middleware: .*RMW_IMPLEMENTATION/);
  expect(code).toBe(1);
});

test("why finds nothing wrong between two Cyclone programs that match", async (context) => {
  const { dcps, peer } = start(context);
  await peer(CYCLONE, "writer");
  await (await peer(CYCLONE, "reader")).matched();
  const { code, stdout } = await dcps(["why", "--json", "--wait", 2]).ended;
  expect(JSON.parse(stdout)).toMatchObject({ matched: 1, mismatches: [] });
  expect(code).toBe(0);
});

test.for(VENDORS.filter((vendor) => vendor !== FAST))(
  "pub reaches a reader of %s with no IDL",
  async (vendor, context) => {
    const { dcps, peer } = start(context);
    const reader = await peer(vendor, "reader", { partition: "east", deadline: 60_000 });
    expect(await dcps(["pub", "Interop", '{"name":"a","value":7,"payload":[7,8]}']).ended).toMatchObject({
      code: 0,
      stderr: "",
    });
    expect(await reader.samples(1)).toEqual(["a 7"]);
  },
);

test("Fast DDS 2.9 describes no type, so echo asks for the IDL and then works", async (context) => {
  const { dcps, peer } = start(context);
  const writer = await peer(FAST, "writer", { durability: "transient_local" });
  await writer.send("write a 7 0");
  expect(await dcps(["ls"]).ended).toMatchObject({ stdout: expect.stringContaining("Fast DDS"), stderr: "" });
  expect(await dcps(["echo", "Interop"]).ended).toMatchObject({ code: 1, stderr: expect.stringContaining("--idl") });
  const { stdout } = await dcps(["echo", "Interop", "--count", 1, "--idl", `${SOURCES}/types.idl`]).ended;
  expect(parseLines(stdout)).toEqual([{ name: "a", value: 7, payload: "" }]);
});

test("echo and pub need no flags for ROS 2 on another host, and ls tells Fast DDS processes apart", async (context) => {
  const [near, far] = twoHosts(context);
  const { dcps } = onDomain(0, context, near.host);
  const chatter = { type: "String", topic: "rt/chatter", durability: "transient_local" };
  const [writer, reader] = [far.start(FAST), far.start(FAST)];
  await Promise.all([writer.create("writer", chatter), reader.create("reader", chatter)]);
  expect(await dcps(["pub", "/chatter", '{"data":"hello"}', "--wait", 30]).ended).toMatchObject({
    code: 0,
    stderr: "",
  });
  expect(await reader.awaitEvents("sample")).toMatchObject([{ key: "hello" }]);
  await writer.send("write world 0 0");
  expect((await dcps(["echo", "/chatter", "--count", 1]).ended).stdout).toBe('{"data":"world"}\n');
  const { stdout } = await dcps(["ls", "--interface", "all", "--wait", 2]).ended;
  for (const { child } of [writer, reader])
    expect(stdout).toContain(`RTPSParticipant@${hostname()} pid ${child.pid} [`);
});

test.for(VENDORS)("an echo that is stopped does not hold back a reliable writer of %s", async (vendor, context) => {
  const { dcps, peer } = start(context);
  const writer = await peer(vendor, "writer");
  const echo = dcps(["echo", "Interop", "--idl", `${SOURCES}/types.idl`]);
  await writer.matched();
  const { topics } = JSON.parse((await dcps(["ls", "--json"]).ended).stdout);
  expect(topics.find(({ name }) => name === "Interop").observers).toMatchObject([
    {
      qos: { reliability: { kind: "BEST_EFFORT_RELIABILITY_QOS" }, durability: { kind: "VOLATILE_DURABILITY_QOS" } },
    },
  ]);
  await writer.send("write a 7 0");
  await eventually(() => expect(parseLines(echo.stdout)).toEqual([{ name: "a", value: 7, payload: "" }]));
  echo.child.kill("SIGSTOP");
  await writer.send("write a 8 0", "flush");
  // A wait for echo would have ended only with its lease, and so with the match.
  expect(writer.events("matched").at(-1).count).toBe(1);
});

test("echo gives up its reliable reader when a volatile writer of another vendor appears", async (context) => {
  const { dcps, peer } = start(context);
  const ours = await peer(OURS, "writer", { durability: "transient_local" });
  await ours.send("write a 1 0");
  const echo = dcps(["echo", "Interop"]);
  await eventually(() => expect(parseLines(echo.stdout)).toHaveLength(1));
  const theirs = await peer(CYCLONE, "writer");
  await theirs.matched();
  const { topics } = JSON.parse((await dcps(["ls", "--json"]).ended).stdout);
  expect(topics[0].observers).toMatchObject([{ qos: { reliability: { kind: "BEST_EFFORT_RELIABILITY_QOS" } } }]);
  await Promise.all([ours.send("write b 2 0"), theirs.send("write c 3 0")]);
  await eventually(() =>
    expect(
      parseLines(echo.stdout)
        .map(({ value }) => value)
        .sort(),
    ).toEqual([1, 2, 3]),
  );
  expect(echo.stderr).toMatch(/changing to a reader that does not disturb/);
});
