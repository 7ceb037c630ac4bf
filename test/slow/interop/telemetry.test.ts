import { beforeAll, describe, expect, test } from "vitest";
import { buildPeers } from "./build-peers.js";
import { bothMatched, OURS, twoHosts, VENDORS } from "./peer.js";

beforeAll(buildPeers);

describe.concurrent.each(VENDORS)("%s", (vendor) => {
  test("reads samples that carry a trace context, whole or in fragments", async (context) => {
    const [near, far] = twoHosts(context);
    const [writer, reader] = [near.start(OURS), far.start(vendor)];
    await Promise.all([writer.create("writer"), reader.create("reader")]);
    await bothMatched(writer, reader);
    await writer.send("traced write a 1", "traced write a 2 100000", "write a 3", "flush");
    expect(writer.events("spans")).toEqual([{ count: 2 }, { count: 4 }]);
    expect(await reader.samples(3)).toEqual(["a 1", "a 2", "a 3"]);
    expect(reader.errors).toBe("");
  });
});
