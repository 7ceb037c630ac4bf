// Services and the graph, with programs that follow the conventions of each of ROS 2's middlewares.
import { beforeAll, describe, expect, test } from "vitest";
import { CYCLONE, FAST, FAST_3, isCyclone, OURS } from "./peer.js";
import { buildNodes, hostsForNodes, MIDDLEWARES } from "./ros/nodes.js";

const GID_SIZES = { humble: 24, jazzy: 16 };
const PEERS = [
  [CYCLONE, "humble"],
  [CYCLONE, "jazzy"],
  [FAST, "humble"],
  [FAST_3, "jazzy"],
].filter(([vendor]) => MIDDLEWARES.includes(vendor));

beforeAll(buildNodes);

/** The first call is made as the client starts, so it races with discovery. */
async function expectSums(client, a) {
  for (let call = 1; call <= 20; call++) expect(await client.call(a, call)).toEqual({ call, sum: a + call });
}

/** Waits until the peer has read that our node has a reader and a writer, and checks each GID. */
async function expectInGraph(ours, peer, release) {
  const [{ guid }] = await ours.awaitEvents("started");
  const node = await peer.until(() => peer.events("node").find(({ name, readers }) => name === "ours" && readers));
  const padding = "00".repeat(GID_SIZES[release] - 16);
  expect(node).toMatchObject({ gid: guid + padding, namespace: "/" });
  const gidsOfKind = (kind) => new RegExp(`^(${guid.slice(0, 24)}[0-9a-f]{6}${kind}${padding} )+$`);
  expect(node.readers).toMatch(gidsOfKind("04"));
  expect(node.writers).toMatch(gidsOfKind("03"));
}

describe.concurrent.each(PEERS)("with %s, as in %s", (vendor, release) => {
  test("we answer its calls, and each of us is in the other's graph", async (context) => {
    const [here, there] = hostsForNodes(context);
    const [server, client] = [here(OURS, "server"), there(vendor, "client", release)];
    await expectSums(client, 100);
    await expectInGraph(server, client, release);
    await server.until(() => server.events("nodes").at(-1)?.names.join() === "/ours,/peer");
    expect(await server.awaitEvents("request", 20)).toHaveLength(20);
    expect(client.errors).toBe("");
  });

  test.for(["plain", "traced"])("it answers our %s calls", async (convention, context) => {
    const [here, there] = hostsForNodes(context);
    const [client, server] = [here(OURS, "client", convention), there(vendor, "server", release)];
    await expectSums(client, -100);
    expect(await server.awaitEvents("request", 20)).toHaveLength(20);
    expect(server.errors).toBe("");
  });
});

describe.concurrent("with Cyclone DDS as in humble, and Fast DDS as in jazzy, at once", () => {
  test("each client gets only its own replies, and the graph in its own size of GID", async (context) => {
    const [here, first, second] = hostsForNodes(context, 2);
    const server = here(OURS, "server");
    const [humble, jazzy] = [first(CYCLONE, "client", "humble"), second(FAST, "client", "jazzy")];
    await Promise.all([expectInGraph(server, humble, "humble"), expectInGraph(server, jazzy, "jazzy")]);
    await Promise.all([expectSums(humble, 100), expectSums(jazzy, 200)]);
    for (const client of [humble, jazzy]) {
      expect(client.events("reply")).toHaveLength(20);
      expect(client.events("foreign")).toEqual([]);
      expect(client.events("nodeless")).toEqual([]);
      // Cyclone DDS warns of a sample that it cannot read.
      expect(client.errors).toBe("");
    }
  });
});

describe.concurrent.each(MIDDLEWARES.filter((vendor) => !isCyclone(vendor)))("dcps/rpc with %s", (vendor) => {
  test.for([
    [OURS, vendor],
    [vendor, OURS],
  ])("a requester of %s knows each reply of %s by its related sample identity", async ([from, to], context) => {
    const [here, there] = hostsForNodes(context);
    there(to, "server", "rpc");
    await expectSums(here(from, "client", "rpc"), 100);
  });
});
