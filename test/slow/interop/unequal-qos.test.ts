// Writers and readers whose QoS is compatible but not the same, where vendors' habits differ most.
import { beforeAll, describe, expect, test } from "vitest";
import { buildPeers } from "./build-peers.js";
import { bothMatched, DIRECTIONS, twoHosts } from "./peer.js";

beforeAll(buildPeers);

describe.concurrent.each(DIRECTIONS)("%s to %s", (from, to) => {
  /** The reader joins once the writer has run `earlier`. */
  async function joinLate(context, writerOptions, earlier, readerOptions) {
    const [near, far] = twoHosts(context);
    const [writer, reader] = [near.start(from), far.start(to)];
    await writer.create("writer", writerOptions);
    await writer.send(...earlier);
    await reader.create("reader", readerOptions);
    await bothMatched(writer, reader);
    return { writer, reader, far };
  }

  test("a best-effort reader follows a reliable writer, through fragments too", async (context) => {
    const { writer, reader } = await joinLate(context, {}, ["write a 1"], { reliability: "best_effort" });
    await writer.send("write a 2", "write a 3 100000", "write a 4");
    expect(await reader.samples(3)).toEqual(["a 2", "a 3", "a 4"]);
  });

  test("a volatile reader gets none of a TRANSIENT_LOCAL writer's history", async (context) => {
    const { writer, reader } = await joinLate(context, { durability: "transient_local" }, ["write a 1", "write b 2"]);
    await writer.send("write a 3");
    expect(await reader.samples(1)).toEqual(["a 3"]);
  });

  test("a KEEP_LAST writer's last value of each key arrives through loss, in order", async (context) => {
    const { writer, reader, far } = await joinLate(context, { depth: 1 }, ["write a 0"], { depth: 1000 });
    far.host.lose(0.3, "meta l4proto udp");
    await writer.send("write b 1");
    for (let value = 2; value <= 30; value++) await writer.send(`write a ${value}`);
    // DDS orders the samples of one instance only, so "b" may be taken at any point among those of "a".
    const valuesOf = (wanted) => reader.events("sample").flatMap(({ key, value }) => (key === wanted ? [value] : []));
    await reader.until(() => valuesOf("a").includes(30) && valuesOf("b").length > 0);
    expect(valuesOf("b")).toEqual([1]);
    expect(valuesOf("a")).toEqual([...new Set(valuesOf("a"))].filter((value) => value >= 2).sort((a, b) => a - b));
  });
});
