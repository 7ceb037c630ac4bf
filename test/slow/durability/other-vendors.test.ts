import { fileURLToPath } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { buildPeers } from "../interop/build-peers.js";
import { Program, twoHosts, VENDORS } from "../interop/peer.js";

const SOURCE = fileURLToPath(new URL("vendor-source.js", import.meta.url));

beforeAll(buildPeers);

test.for(VENDORS)("a reader of %s gets a dead writer's data, and a live one's once", async (vendor, context) => {
  const [near, far] = twoHosts(context);
  const source = new Program(near.host, [process.execPath, SOURCE, near.address]);
  await source.until(() => source.lines.includes("ready"), 60_000);
  const reader = far.start(vendor);
  await reader.create("reader", { durability: "transient_local" });
  await reader.samples(2);
  source.child.stdin.write("\n");
  await reader.samples(3);
  await reader.send("pause", "pause", "pause");
  expect((await reader.samples(3)).sort()).toEqual(["gone 1", "live 2", "live 3"]);
});
