import * as dds from "dcps";
import { loadTypes } from "dcps/codegen";
import { expect, test } from "vitest";
import { eventually, observed, onDomain, PLANT_IDL, parseLines } from "../../cli/support.js";
import { LATE, withService } from "../../cli/with-service.js";
import { matchesOf } from "../../support/probes.js";
import { LOSSLESS, range } from "../../support/simulation.js";

const { seconds } = dds;
const { NoteTypeSupport: type } = await loadTypes({ text: "struct Note { long n; string text; };" });
/** More than the writer keeps for an observer, and than `echo` holds for its output. */
const COUNT = 60_000;
const text = "x".repeat(1000);

/** A writer whose own reader keeps up, watched by `echo`. */
async function watchedStream(context) {
  const { dcps, join } = onDomain(64, context);
  const ours = await join();
  const reliability = { kind: dds.RELIABLE_RELIABILITY_QOS, max_blocking_time: seconds(5) };
  const writer = ours.writer({ type, qos: { ...LOSSLESS, reliability } });
  let received = 0;
  ours.reader({ type, qos: LOSSLESS }).on("data_available", (reader) => (received += reader.take().length));
  const echo = dcps(["echo", "Readings"]);
  await observed(writer);
  const stream = async () => {
    for (const n of range(COUNT)) await writer.write({ n, text });
    await writer.wait_for_acknowledgments(seconds(5));
    expect(received).toBe(COUNT);
  };
  return { echo, stream, writer, participant: ours.participant };
}

function missedBy({ stderr }) {
  const total = /in all, .*/.exec(stderr)[0];
  return [...total.matchAll(/(\d+) samples? (dropped|lost)/g)].reduce((sum, [, count]) => sum + Number(count), 0);
}

test.for([
  ["its output is blocked", ({ stdout }) => stdout.pause(), ({ stdout }) => stdout.resume()],
  ["it is stopped", (child) => child.kill("SIGSTOP"), (child) => child.kill("SIGCONT")],
])("echo holds no writer back while %s, and counts all that it did not print", async ([, block, release], context) => {
  const { echo, stream } = await watchedStream(context);
  block(echo.child);
  await stream();
  release(echo.child);
  await eventually(() => expect(echo.stdout.slice(-1100)).toContain(`{"n":${COUNT - 1},`));
  await eventually(() => expect(echo.stderr).toMatch(/^dcps: so far, \d+ samples/m));
  echo.child.kill("SIGINT");
  const result = await echo.ended;
  const numbers = parseLines(result.stdout).map(({ n }) => n);
  expect(numbers).toEqual(numbers.toSorted((a, b) => a - b));
  expect(numbers.length + missedBy(result)).toBe(COUNT);
  expect(result.code).toBe(0);
});

test("Ctrl-C ends an echo whose output stays blocked, with whole lines and the count of the rest", async (context) => {
  const { echo, writer } = await watchedStream(context);
  echo.child.stdout.pause();
  for (const n of range(2000)) await writer.write({ n, text });
  await eventually(() => expect(matchesOf(writer).every(({ proxy }) => proxy.isIdle)).toBe(true));
  echo.child.kill("SIGINT");
  const result = await echo.ended;
  expect(parseLines(result.stdout).length + missedBy(result)).toBe(2000);
  expect(result.code).toBe(0);
});

test("echo warns when it continues, but not for the SIGCONT with which `timeout` follows its signal", async (context) => {
  const { echo } = await watchedStream(context);
  echo.child.kill("SIGSTOP");
  echo.child.kill("SIGCONT");
  await eventually(() => expect(echo.stderr).toMatch(/^dcps: continuing\./));
  echo.child.kill("SIGTERM");
  echo.child.kill("SIGCONT");
  const { code, stderr } = await echo.ended;
  expect([code, stderr.match(/continuing/g).length]).toEqual([0, 1]);
});

test("an echo that is killed leaves nothing undelivered", async (context) => {
  const { echo, stream, participant } = await watchedStream(context);
  echo.child.kill("SIGKILL");
  await stream();
  expect(await participant.close()).toEqual({ undelivered: 0 });
});

test("echo raises no alarm at writers whose QoS or type its readers do not suit", async (context) => {
  const { dcps, join } = onDomain(65, context);
  const [ours, others] = [await join(), await join()];
  const durable = ours.writer({ qos: LATE });
  const plain = ours.writer({ qos: { reliability: { kind: dds.BEST_EFFORT_RELIABILITY_QOS } } });
  const alien = others.writer({ type, topic: "Notes" });
  dcps(["echo", "Readings"]);
  const mistyped = dcps(["echo", "Notes", "--idl", PLANT_IDL]);
  await observed(durable, 2);
  await eventually(() => expect(mistyped.stderr).toMatch(/does not match/));
  const why = await dcps(["why", "--json"]).ended;
  expect(JSON.parse(why.stdout)).toMatchObject({ matched: 0, mismatches: [] });
  for (const writer of [durable, plain, alien]) {
    expect(writer.get_offered_incompatible_qos_status().total_count).toBe(0);
    expect(writer.get_publication_matched_status().total_count).toBe(0);
    expect(writer.get_topic().get_inconsistent_topic_status().total_count).toBe(0);
  }
});

test("echo prints stored data", async (context) => {
  const { dcps, store } = await withService(66, context);
  await store([{ sensor: "a", celsius: 1 }]);
  const { stdout } = await dcps(["echo", "Readings", "--count", 1]).ended;
  expect(stdout).toBe('{"sensor":"a","celsius":1}\n');
});

test.for([1, 300_000])("echo alone gets all %i lines of pub, in order", async (count, context) => {
  const { dcps } = onDomain(61, context);
  const input = range(count)
    .map((n) => `${JSON.stringify({ sensor: `s${n % 7}`, celsius: n })}\n`)
    .join("");
  const echo = dcps(["echo", "Readings", "--count", count]);
  const pub = dcps(["pub", "Readings", "--idl", PLANT_IDL, "--wait", 30], input);
  expect(await pub.ended).toEqual({ code: 0, stdout: "", stderr: "" });
  expect((await echo.ended).stdout === input).toBe(true);
});

test("echo prints every sample of more instances than it remembers, once", async (context) => {
  const { dcps, join } = onDomain(65, context);
  const writer = (await join()).writer({ qos: LOSSLESS });
  const echo = dcps(["echo", "Readings", "--count", 40_000]);
  await observed(writer);
  for (const n of range(40_000)) await writer.write({ sensor: `s${n % 20_000}`, celsius: n });
  const { stdout, stderr } = await echo.ended;
  expect(parseLines(stdout).map(({ celsius }) => celsius)).toEqual(range(40_000));
  expect(stderr).toBe("");
});
