// Two hosts on a cable that `tc` slows. Each transfer is 16 s of the link.
import { expect, test } from "vitest";
import { newKeys } from "../../curve/support.js";
import { connect, createHost } from "../../support/namespaces.js";
import { ROOT, startProgram } from "../../support/programs.js";

const LOADS = [
  [500, 1, 1_000_000],
  [100, 1, 200_000],
  [100, 1400, 100],
];

async function transfer(link, rate, count, size) {
  const hosts = [createHost(), createHost()];
  for (const [index, { name }] of connect(...hosts).entries()) {
    hosts[index].run("tc", `qdisc add dev ${name} root tbf rate ${rate}kbit burst 16kb latency 100ms`.split(" "));
  }
  const keys = await newKeys(2);
  const [writer, reader] = await Promise.all(
    ["write", "read"].map(async (role, index) => {
      const way = link === "curve" ? { security: keys[index].allowing(...keys) } : { transport: link };
      const args = [`${ROOT}test/slow/links/bulk.js`, role, JSON.stringify({ interface: "all", ...way }), count, size];
      const { code, lines, errors } = await startProgram(args, { host: hosts[index] }).ended;
      expect([code, errors]).toEqual([0, ""]);
      return JSON.parse(lines.at(-1));
    }),
  );
  const load = `${count} samples of ${size} bytes at ${rate} kbit/s`;
  expect([writer.undelivered, reader.bulk, reader.lapses], load).toEqual([0, count, 0]);
  expect(reader.otherMeanwhile, load).toBeGreaterThan(20);
  expect(writer.repairs, load).toBeLessThan(20);
}

// Each load has hosts of its own, so they can run side by side.
test.each(["zmq", "curve"])("over %s, large or many samples starve no lease and no other topic", async (link) => {
  await Promise.all(LOADS.map((load) => transfer(link, ...load)));
});

// These run alone, because the count of repairs rises when the processor is busy.
test.each(LOADS)("over udp at %i kbit/s, %i samples of %i bytes starve no lease and no other topic", (...load) =>
  transfer("udp", ...load),
);
