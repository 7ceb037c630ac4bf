import { beforeAll, describe, expect, test } from "vitest";
import { buildPeers } from "./build-peers.js";
import { bothMatched, DIRECTIONS, isCyclone, twoHosts } from "./peer.js";

const BOTH_FAMILIES = ["10.77.0", "fd00:77", "fe80"];
const CYCLONE_ON_IPV6 = { CYCLONEDDS_URI: "<General><Transport>udp6</Transport></General>" };

beforeAll(buildPeers);

async function expectDelivery([from, to], [near, far], env) {
  const [writer, reader] = [near.start(from, { env }), far.start(to, { env })];
  await Promise.all([writer.create("writer"), reader.create("reader")]);
  await bothMatched(writer, reader);
  await writer.send("write a 1", "write a 2 100000");
  expect(await reader.samples(2)).toEqual(["a 1", "a 2"]);
}

describe.concurrent.each(DIRECTIONS)("from %s to %s", (...vendors) => {
  test("data passes over IPv4 between hosts that have both families", (context) =>
    expectDelivery(vendors, twoHosts(context, BOTH_FAMILIES)));
});

describe.concurrent.each(DIRECTIONS.filter((vendors) => vendors.some(isCyclone)))("from %s to %s", (...vendors) => {
  test.for([[["fd00:77", "fe80"]], [["fe80"]], [BOTH_FAMILIES]])(
    "data passes over IPv6 between hosts on %j",
    ([subnets], context) => expectDelivery(vendors, twoHosts(context, subnets), CYCLONE_ON_IPV6),
  );
});
