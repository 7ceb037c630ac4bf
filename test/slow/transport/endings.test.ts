import { describe, expect, test } from "vitest";
import { newKey } from "../../curve/support.js";
import { createHost } from "../../support/namespaces.js";
import { startProgram } from "../../support/programs.js";
import { expectAllToArrive } from "../../transport/exiting.js";

const DOMAIN = 15;
const LINKS = ["zmq", "udp", "CURVE"];
const SURVIVED = { code: 0, lines: ["survived"], errors: "" };

const PLACES = LINKS.flatMap((link) => [false, true].map((isInWorker) => ({ link, isInWorker })));

describe.each([...PLACES, { link: "shm", isInWorker: false }])("over $link, in a worker: $isInWorker", (where) => {
  test.each([
    { ending: "exit", count: 10, size: 8 },
    { ending: "exit", count: 10, size: 8, exitHandler: "added early" },
    { ending: "exit", count: 10, size: 8, exitHandler: "added last" },
    { ending: "throw", count: 10, size: 8, exitHandler: "added last" },
    { ending: "throw", count: 10, size: 8 },
    { ending: "exit", count: 100, size: 100, isBestEffort: true },
    { ending: "exit", count: 20_000, size: 100 },
    { ending: "throw", count: 1, size: 4_000_000 },
    { ending: "exit", count: 100, size: 100_000 },
  ])("all that was written before the end arrives: %j", (plan) => expectAllToArrive(DOMAIN, { ...where, ...plan }));

  test("a stopped reader does not hold the exit for ever", async () => {
    const plan = { domain: DOMAIN, network: await networkFor(where.link), ...where, ending: "exit" };
    const reader = startProgram(["test/slow/transport/starved.js", JSON.stringify(plan)]);
    const writer = startProgram([
      "test/transport/exiting-writer.js",
      JSON.stringify({ ...plan, count: 1, size: 16_000_000 }),
    ]);
    await writer.printed("matched");
    reader.child.kill("SIGSTOP");
    writer.child.stdin.write("go\n");
    expect(await writer.ended).toEqual({ code: 0, lines: ["matched"], errors: "" });
  });
});

test.each([false, true])(
  "an exit waits for a link of 100 Mbit/s to take 4 MB (in a worker: %s)",
  async (isInWorker) => {
    const host = createHost();
    host.ip("link", "set", "lo", "mtu", "1500");
    host.run("tc", "qdisc add dev lo root tbf rate 100mbit burst 64kb latency 20ms".split(" "));
    const plan = { domain: DOMAIN, isInWorker, ending: "exit", count: 40, size: 100_000 };
    const reader = startProgram(["test/slow/transport/starved.js", JSON.stringify({ domain: DOMAIN })], { host });
    const writer = startProgram(["test/transport/exiting-writer.js", JSON.stringify(plan)], { host });
    await writer.printed("matched");
    writer.child.stdin.write("go\n");
    expect((await writer.ended).code).toBe(0);
    reader.child.stdin.write("take 40 large samples\n");
    await reader.printed("take 40 large samples");
  },
  30_000,
);

async function networkFor(link) {
  const key = await newKey();
  return link === "CURVE" ? { security: key.allowing(key) } : { transport: link };
}

describe.each(LINKS)("over %s, the process survives", (link) => {
  const run = async (plan) => {
    const text = JSON.stringify({ domain: DOMAIN + 1, network: await networkFor(link), ...plan });
    return startProgram(["test/transport/terminated-workers.js", text]).ended;
  };

  test.each(["opening", "connecting", "streaming", "closing"])("workers that end while %s", async (moment) => {
    expect(await run({ rounds: 3, endings: ["terminate", "terminate", "throw", "exit"], moment })).toEqual(SURVIVED);
  });

  test("workers that are terminated while blocked", async () => {
    expect(await run({ rounds: 3, endings: ["terminate", "terminate"], moment: "blocked" })).toEqual(SURVIVED);
  });

  test.each(["streaming", "blocked"])("its own exit while workers are %s", async (moment) => {
    expect(await run({ rounds: 1, endings: ["main exit", "main exit"], moment })).toEqual({ ...SURVIVED, lines: [] });
  });
});
