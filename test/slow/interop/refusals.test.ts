// Pairs on which the two sides could disagree: both must match, or neither.
import { PARTITION_QOS_POLICY_ID } from "dcps";
import { beforeAll, describe, expect, test } from "vitest";
import { buildPeers } from "./build-peers.js";
import { bothMatched, isCyclone, OURS, twoHosts, VENDORS } from "./peer.js";

beforeAll(buildPeers);

describe.concurrent.each(VENDORS)("%s", (vendor) => {
  describe.each([
    ["writer", "reader"],
    ["reader", "writer"],
  ])("and our %s", (ourRole, theirRole) => {
    function start(context) {
      const [near, far] = twoHosts(context);
      return [near.start(OURS), far.start(vendor)];
    }

    /** Our partition, theirs, and whether the product matches them as the standard does. */
    const PARTITIONS = [
      ["*", undefined, isCyclone(vendor)],
      ["a[bc]", "ab", !isCyclone(vendor)],
      ["a\\.*", "a.b", false],
    ];

    test.for(PARTITIONS)("agree on the partitions %j and %j", async ([partition, theirs, matches], context) => {
      const [ours, other] = start(context);
      const theirOptions = theirs ? { partition: theirs } : {};
      await other.create(theirRole, theirOptions);
      await ours.create(ourRole, { partition });
      if (!matches) {
        expect(await ours.awaitEvents("incompatible")).toEqual([{ policy: PARTITION_QOS_POLICY_ID }]);
        // SEDP is ordered, so once the peer has matched this second endpoint, it has decided on the first.
        await ours.create(ourRole, theirOptions);
      }
      await Promise.all([ours.matched(), other.matched()]);
      expect([ours.events("matched"), other.events("matched")]).toEqual([[{ count: 1 }], [{ count: 1 }]]);
    });

    test("match on equal durations that are no whole number of 2^-32 s", async (context) => {
      const [ours, other] = start(context);
      // To the nearest, the first is rounded down and the second up.
      const qos = { deadline: 60_200, lease: 60_300 };
      await Promise.all([ours.create(ourRole, qos), other.create(theirRole, qos)]);
      await (ourRole === "writer" ? bothMatched(ours, other) : bothMatched(other, ours));
      expect([ours.events("incompatible"), other.events("incompatible")]).toEqual([[], []]);
    });
  });
});
