// Matches that another product refuses, or that the other side never acknowledges.
import * as dds from "dcps";
import { describe, expect, test } from "vitest";
import { listAsText } from "../../src/cli/commands/ls/listing.js";
import { diagnose } from "../../src/cli/commands/why/diagnosis.js";
import { DomainSnapshot } from "../../src/cli/domain-snapshot.js";
import {
  ackNack,
  HEARTBEAT,
  heartbeat,
  meet,
  parameter,
  QUIET,
  RELIABLE_KIND,
  string,
  u32,
  Vendor,
} from "../rtps/stand-in.js";
import { RELIABLE } from "../support/simulation.js";

const { seconds } = dds;
const partition = (names) => parameter(0x29, u32(names.length), ...names.map(string));
const FAST_DDS_3 = [parameter(0x8000, Buffer.of(3, 1, 2, 0))];

/** As `meet`, with a tool that has discovered both sides. */
async function meetWithTool(vendor, parameters = []) {
  const met = await meet(vendor, parameters);
  const tool = await met.network.factory.create_participant(0);
  const snapshot = new DomainSnapshot(tool);
  met.peer.audience.push(tool);
  await met.peer.start(...parameters);
  async function why() {
    await met.network.run_for(seconds(2));
    return (await diagnose(snapshot, undefined)).mismatched.flatMap(({ mismatches }) => mismatches);
  }
  return { ...met, snapshot, why };
}

describe("partitions that match by the standard", () => {
  /** The publisher's names, the subscriber's, and the products that refuse them. */
  const CASES = [
    [["a*"], ["ab"], []],
    [["*"], [""], []],
    [["*", ""], [], []],
    [["a\\b"], ["a\\b"], []],
    [["*"], [], ["FAST_DDS", "OPENDDS"]],
    [[], ["*"], ["FAST_DDS"]],
    [["a[bc]"], ["ab"], ["CYCLONE_DDS"]],
    [["ab"], ["a[bc]", "?b"], []],
    [["a.b"], ["a\\.*"], ["CYCLONE_DDS", "FAST_DDS"]],
    [["a\\b"], ["ab"], ["CYCLONE_DDS", "FAST_DDS", "OPENDDS"]],
  ];

  test.each(CASES)("%j and %j are refused by %j, in either role", async (published, subscribed, refusing) => {
    for (const product of ["CYCLONE_DDS", "FAST_DDS", "OPENDDS", "OTHER"]) {
      const { node, peer } = await meet(Vendor[product]);
      const { participant, topic } = node;
      const writer = participant.create_publisher({ partition: { name: published } }, QUIET).create_datawriter(topic);
      await peer.reader(partition(subscribed));
      const statuses = [[writer.get_matched_subscriptions().length, writer.get_offered_incompatible_qos_status()]];
      writer.get_publisher().delete_datawriter(writer);
      const reader = participant.create_subscriber({ partition: { name: subscribed } }, QUIET).create_datareader(topic);
      await peer.writer(partition(published));
      statuses.push([reader.get_matched_publications().length, reader.get_requested_incompatible_qos_status()]);
      const expected = refusing.includes(product)
        ? [0, { last_policy_id: dds.PARTITION_QOS_POLICY_ID }]
        : [1, { total_count: 0 }];
      expect(statuses, product).toMatchObject([expected, expected]);
    }
  });

  test("are explained by `why`, with the product and its version, which `ls` shows too", async () => {
    const { node, peer, why, snapshot } = await meetWithTool(Vendor.FAST_DDS, FAST_DDS_3);
    node.participant.create_publisher({ partition: { name: ["*"] } }, QUIET).create_datawriter(node.topic);
    await peer.reader();
    expect(await why()).toEqual([
      { cause: "partition", explanation: expect.stringContaining("Fast DDS 3.1.2 does not let a pattern match") },
    ]);
    expect(listAsText(snapshot).join("\n")).toMatch(/\[04050607] +Fast DDS 3\.1\.2 +udp/);
  });
});

test("partitions that do not match by the standard raise no status", async () => {
  const { node, peer } = await meet(Vendor.FAST_DDS);
  const writer = node.writer();
  await peer.reader(partition(["a"]));
  expect(writer.get_offered_incompatible_qos_status().total_count).toBe(0);
});

test.each([
  ["CYCLONE_DDS", 0, ["type"]],
  ["FAST_DDS", 0, ["type"]],
  ["OPENDDS", 1, []],
])("a reader of %s whose type has our name and no key makes %i matches", async (product, count, causes) => {
  const { node, peer, why } = await meetWithTool(Vendor[product]);
  node.topic.set_listener({ on_inconsistent_topic() {} });
  const writer = node.writer();
  await peer.endpoint("reader", "04");
  expect((await why()).map(({ cause }) => cause)).toEqual(causes);
  expect(writer.get_matched_subscriptions()).toHaveLength(count);
  expect(node.topic.get_inconsistent_topic_status().total_count).toBe(1 - count);
});

test("a Fast DDS reader that disables positive acknowledgements is incompatible", async () => {
  const { node, peer, why } = await meetWithTool(Vendor.FAST_DDS);
  const writer = node.writer({}, QUIET);
  await peer.reader(RELIABLE_KIND, parameter(0x8005, u32(1)));
  expect(await why()).toEqual([
    { cause: "reliability", explanation: expect.stringContaining("disable_positive_acks") },
  ]);
  expect(writer.get_matched_subscriptions()).toEqual([]);
});

describe("a match that is not acknowledged", () => {
  const silent = (role) => [
    { cause: "acknowledgment", explanation: expect.stringContaining(`The ${role}, of OpenDDS,`) },
  ];

  test("by a reliable reader holds up wait_for_matched, and is named until the reader answers", async () => {
    const { network, node, peer, why, snapshot } = await meetWithTool(Vendor.OPENDDS);
    const writer = node.writer();
    const readerId = await peer.reader(RELIABLE_KIND);
    await expect(network.run_until(writer.wait_for_matched(1, seconds(1)))).rejects.toMatchObject({
      code: dds.RETCODE_TIMEOUT,
    });
    expect(await why()).toEqual(silent("reader"));
    expect(listAsText(snapshot).filter((line) => line.includes("has not acknowledged"))).toEqual([
      expect.stringMatching(/^ {2}reader/),
    ]);

    const toReader = peer.received.find((one) => one[0] === HEARTBEAT && one.toString("hex", 4, 8) === readerId);
    const matched = writer.wait_for_matched(1, seconds(1));
    await peer.send(ackNack(readerId, toReader.toString("hex", 8, 12), 1));
    await matched;
    expect(await why()).toEqual([]);
  });

  test("by a reliable writer is named until the writer sends a HEARTBEAT", async () => {
    const { node, peer, why } = await meetWithTool(Vendor.OPENDDS);
    node.reader(RELIABLE);
    const writerId = await peer.writer();
    expect(await why()).toEqual(silent("writer"));
    await peer.send(heartbeat(writerId, 0));
    expect(await why()).toEqual([]);
  });

  /** Five readers come at once. Those of `answerAt` answer then, in milliseconds. Gives when our SPDP named a match. */
  async function announcedAt(answerAt) {
    const { network, node, peer } = await meet(Vendor.OPENDDS);
    node.writer();
    const ids = [];
    for (let count = 0; count < 5; count++) ids.push(await peer.reader(RELIABLE_KIND));
    const toReader = peer.received.findLast((one) => one[0] === HEARTBEAT && ids.includes(one.toString("hex", 4, 8)));
    const [start, times] = [network.now, []];
    network.observe(({ bytes, time }) => bytes.includes("dcps.unacknowledged") && times.push(time - start));
    for (const [index, at] of answerAt.entries()) {
      await network.run_for(dds.milliseconds(start + at - network.now));
      await peer.send(ackNack(ids[index], toReader.toString("hex", 8, 12), 1));
    }
    await network.run_for(seconds(3));
    return times;
  }

  test("is announced after a second, though others beside it were acknowledged", async () => {
    expect((await announcedAt([0, 20, 40, 60]))[0]).toBeLessThan(1300);
  });

  test("is not announced while a busy domain acknowledges others late", async () => {
    expect(await announcedAt([400, 1000, 1600, 2200, 2800])).toEqual([]);
    expect((await announcedAt([400, 1000, 1600, 2200]))[0]).toBeGreaterThan(3200);
  });

  test("is no fault of a best-effort reader, which never does", async () => {
    const { node, peer, why } = await meetWithTool(Vendor.OPENDDS);
    const writer = node.writer();
    await peer.reader();
    await writer.wait_for_matched(1, seconds(1));
    expect(await why()).toEqual([]);
  });
});
