// A writer's stream to three other hosts on one switch. The writer's link has 40 Mbit/s.
import { expect, test } from "vitest";
import { bridge, createHost } from "../../support/namespaces.js";
import { ROOT, startProgram } from "../../support/programs.js";

const READERS = 3;
const throttle = (host, name, rate) =>
  host.run("tc", `qdisc add dev ${name} root tbf rate ${rate} burst 32kb latency 50ms`.split(" "));

/** Gives what left the writer's host, in multiples of the payload, and each reader's longest delay. */
async function stream(options, prepare = () => {}) {
  const hosts = Array.from({ length: 1 + READERS }, () => createHost());
  const ends = bridge(hosts);
  throttle(hosts[0], ends[0].name, "40mbit");
  prepare(hosts[1], ends[1]);
  const [writer, ...readers] = await Promise.all(
    hosts.map(async (host, index) => {
      const role = index === 0 ? "write" : "read";
      const args = [`${ROOT}test/slow/links/fan-out.js`, role, JSON.stringify({ readers: READERS, ...options })];
      const { code, lines, errors } = await startProgram(args, { host }).ended;
      expect([code, errors]).toEqual([0, ""]);
      return JSON.parse(lines.at(-1));
    }),
  );
  expect(writer.undelivered).toBe(0);
  expect(readers.map(({ inOrder }) => inOrder)).toEqual(readers.map(() => options.count));
  const sent = Number(hosts[0].run("cat", [`/sys/class/net/${ends[0].name}/statistics/tx_bytes`]));
  return { copies: sent / (options.count * options.size), delays: readers.map((tally) => tally.longestDelay) };
}

const FLAT_OUT = { transport: "udp", reliable: true, count: 10_000, size: 1200 };
const PACED = { count: 1500, size: 1200, perSecond: 500 };

test.each([
  ["reliable samples that fill the link", FLAT_OUT],
  ["large reliable samples", { ...FLAT_OUT, count: 12, size: 1_000_000 }],
  ["best-effort samples, by the default transport", { ...PACED, reliable: false }],
])("%s leave the writer's host once", async (_, options) => {
  expect((await stream(options)).copies).toBeLessThan(1.7);
});

test("a host whose firewall drops the groups gets a copy of its own", async () => {
  const { copies } = await stream({ ...PACED, reliable: false }, (host) => host.drop("udp dport 7401"));
  expect(copies).toBeGreaterThan(2);
  expect(copies).toBeLessThan(2.8);
});

test("a host that loses datagrams gets every reliable sample", async () => {
  await stream({ ...FLAT_OUT, count: 4000 }, (host) => host.lose(0.02, "meta l4proto udp"));
});

test("a host on a slow link does not set the pace of the others", async () => {
  const slowDown = (_, { hub, port }) => throttle(hub, port, "2mbit");
  const { delays } = await stream({ ...PACED, transport: "udp", reliable: true }, slowDown);
  expect(Math.max(...delays.slice(1))).toBeLessThan(delays[0] / 3);
});
