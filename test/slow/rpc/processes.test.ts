import { expect, test } from "vitest";
import { startProgram } from "../../support/programs.js";
import { range } from "../../support/simulation.js";

const DOMAIN = 143;

function start(role, settings) {
  const program = startProgram(["test/slow/rpc/actor.js", JSON.stringify({ role, domain: DOMAIN, ...settings })]);
  const result = async () => {
    program.child.stdin.end();
    const { code, lines, errors } = await program.ended;
    expect({ code, errors }).toEqual({ code: 0, errors: "" });
    return JSON.parse(lines.at(-1));
  };
  return Object.assign(program, { result, name: settings.name });
}

/** Each request must have been handled once, and its requester must have had that handler's reply. */
async function expectEachOnce(outcomes, repliers, count) {
  const expected = Array(count).fill("unhandled");
  for (const replier of repliers) {
    for (const n of await replier.result())
      expected[n] = expected[n] === "unhandled" ? `${n} ${replier.name}` : "twice";
  }
  expect(outcomes).toHaveLength(count);
  expect(
    range(count)
      .filter((n) => outcomes[n] !== expected[n])
      .map((n) => [outcomes[n], expected[n]]),
  ).toEqual([]);
}

test.each(["zmq", "udp"])("two repliers and two requesters handle 100,000 requests over %s", async (transport) => {
  const instances = ["a", "b"];
  const requesters = [0, 50_000].map((from) => start("request", { transport, from, count: 50_000, instances }));
  const repliers = instances.map((name) => start("reply", { transport, name }));
  const outcomes = (await Promise.all(requesters.map(({ result }) => result()))).flat();
  await expectEachOnce(outcomes, repliers, 100_000);
  expect(new Set(outcomes.map((outcome) => outcome.at(-1)))).toEqual(new Set(instances));
});

test("a replier is replaced under load, and no request fails", async () => {
  const first = start("reply", { name: "a" });
  const requester = start("request", { from: 0, count: 40_000 });
  await requester.printed("under way");
  await first.result();
  const second = start("reply", { name: "b" });
  await expectEachOnce(await requester.result(), [first, second], 40_000);
});

test("a replier that is killed fails its request", async () => {
  const replier = start("reply", { name: "a", hangs: true });
  const requester = start("request", { from: 0, count: 1 });
  await replier.printed("handling");
  replier.child.kill("SIGKILL");
  expect(await requester.result()).toEqual([expect.stringMatching(/^ERROR: The replier .* lease has ended/)]);
});

test.each([
  ["has its reply sent", false, /^0 a$/],
  ["and exits fails its request, with no wait for the lease", true, /closed before its handler had finished/],
])("a handler that awaits the close of its participant %s", async (_, exits, outcome) => {
  const replier = start("shutDown", { name: "a", exits });
  expect(await start("request", { from: 0, count: 1 }).result()).toEqual([expect.stringMatching(outcome)]);
  await replier.result();
});
