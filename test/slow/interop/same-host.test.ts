// Another vendor's participant on our own host, which has a network interface besides the loopback.
import { beforeAll, describe, expect, test } from "vitest";
import { buildPeers } from "./build-peers.js";
import { bothMatched, DIRECTIONS, OURS, Peer, twoHosts } from "./peer.js";

beforeAll(buildPeers);

describe.concurrent.each(DIRECTIONS)("from %s to %s", (from, to) => {
  test("data passes when we name the interface, beside a participant on the loopback", async (context) => {
    const [{ host, start }] = twoHosts(context);
    // It holds the first standard port on the loopback, and leaves that port free on the interface.
    await new Peer(host, OURS).create("reader", { topic: "Other" });
    const [writer, reader] = [start(from), start(to)];
    await Promise.all([writer.create("writer"), reader.create("reader")]);
    await bothMatched(writer, reader);
    await writer.send("write a 1");
    expect(await reader.samples(1)).toEqual(["a 1"]);
  });
});
