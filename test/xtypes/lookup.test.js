import { milliseconds, RETCODE_BAD_PARAMETER, RETCODE_TIMEOUT, RETCODE_UNSUPPORTED, seconds } from "dcps";
import { loadTypes, printIdl } from "dcps/codegen";
import { SimulatedNetwork } from "dcps/testing";
import { describe, expect, test } from "vitest";
import { createDynamicTypeSupport } from "../../codegen/dynamic-type-support.js";
import { join } from "../support/simulation.js";
import { meet, typeT } from "./support.js";

// A member's name is in no message but a reply that holds its type.
const Old = await typeT("@appendable struct T { long told_in_replies; };");
const New = await typeT("@appendable struct T { long told_in_replies; long b; };");
const Other = await typeT("@appendable struct T { float told_in_replies; };");
const isReply = ({ bytes }) => bytes.includes("told_in_replies");
const isRequest = ({ bytes }) => bytes.includes("dds.builtin.TOS");

async function endpoints(network, written, read, readerQos) {
  const [a, b] = [await join(network, { type: written }), await join(network, { type: read })];
  for (const { topic } of [a, b]) topic.on("inconsistent_topic", () => {});
  return { a, b, writer: a.writer(), reader: b.reader(readerQos) };
}

describe("type lookup", () => {
  test("is not needed for equal hashes, even under other names, and costs one round trip otherwise", async () => {
    const { Renamed } = await loadTypes({
      text: "module Renamed { @appendable struct U { long told_in_replies; }; };",
    });
    const match = async (type) => {
      const network = new SimulatedNetwork({ latency: milliseconds(10) });
      let requests = 0;
      network.observe((message) => (requests += isRequest(message)));
      await (await endpoints(network, Old, type)).reader.wait_for_matched(1, seconds(5));
      return { requests, time: network.now };
    };
    const same = await match(Old);
    expect(same.requests).toBe(0);
    expect(await match(Renamed.UTypeSupport)).toEqual(same);
    expect(await match(New)).toEqual({ requests: 2, time: same.time + 20 });
  });

  test("gives way to the type's name after 3 s of silence, and a late answer still counts", async () => {
    const network = new SimulatedNetwork();
    const stopDropping = network.drop_all(isReply);
    const { b, reader } = await endpoints(network, Other, Old);
    const validating = b.reader({ type_consistency: { force_type_validation: true } });
    await network.run_for(milliseconds(2900));
    expect(reader.get_matched_publications()).toEqual([]);
    await reader.wait_for_matched(1, seconds(1));
    expect(validating.get_matched_publications()).toEqual([]);
    const unanswered = { code: RETCODE_TIMEOUT, message: expect.stringContaining("do not answer") };
    await expect(b.participant.find_type("Messages", seconds(1))).rejects.toMatchObject(unanswered);
    stopDropping();
    await network.run_until(() => reader.get_matched_publications().length === 0);
  });

  test("works again after one side has lost the other, and the other has not", async () => {
    const { network, a, b, matches } = await meet(Old, New);
    network.split(a.participant, b.participant, { one_way: true });
    await network.run_until(() => b.participant.get_discovered_participants().length === 0);
    network.heal();
    await network.run_until(() => b.participant.get_discovered_participants().length === 1);
    await network.run_for(seconds(1));
    expect(matches()).toEqual([1, 1]);
  });

  test("explains two other participants' types to a third", async () => {
    const network = new SimulatedNetwork();
    await endpoints(network, Other, Old);
    const onlooker = await network.factory.create_participant(0);
    await network.run_for(seconds(1));
    const [writer, reader] = ["DCPSPublication", "DCPSSubscription"].map(
      (name) => onlooker.get_builtin_subscriber().lookup_datareader(name).read()[0].info.instance_handle,
    );
    const explanation = expect.stringContaining(
      'member "told_in_replies" is float for the writer and long for the reader',
    );
    expect(await onlooker.explain_mismatch(writer, reader)).toEqual([{ cause: "type", explanation }]);
  });
});

test("INCONSISTENT_TOPIC counts each participant's type once, whatever endpoints come and go", async () => {
  const { network, a, b, writer } = await meet(Other, Old);
  a.writer();
  a.reader();
  b.reader();
  b.writer();
  writer.set_qos({ user_data: { value: Uint8Array.of(1) } });
  await network.run_for(seconds(1));
  expect(b.topic.reported.total_count).toBe(1);
  (await join(network, { type: Other })).topic.on("inconsistent_topic", () => {});
  await network.run_for(seconds(1));
  expect([a.topic.reported.total_count, b.topic.reported.total_count]).toEqual([1, 2]);
});

describe("a peer's type", () => {
  const withMember = (name, type = { kind: "int32" }) =>
    createDynamicTypeSupport({ kind: "struct", name: "T", extensibility: "final", members: [{ name, id: 0, type }] });

  test("whose names look like code is data, and no IDL", async () => {
    const name = '"}; globalThis.ran = true; ({"';
    const { b } = await meet(withMember(name), Old);
    const found = await b.participant.find_type("Messages", seconds(1));
    expect(found.deserialize(found.serialize({ [name]: 7 }))).toEqual({ [name]: 7 });
    expect(globalThis.ran).toBeUndefined();
    expect(() => printIdl(found)).toThrow(expect.objectContaining({ code: RETCODE_BAD_PARAMETER }));
  });

  const enumOf = (count) => {
    const literals = Array.from({ length: count }, (_, value) => ({ name: `${"x".repeat(1000)}${value}`, value }));
    return { kind: "enum", name: "E", extensibility: "final", bitBound: 32, literals };
  };

  test.each([
    ["a name is longer than 1024 characters", () => withMember("x".repeat(1025))],
    ["its description takes more than 1048576 bytes", () => withMember("a", enumOf(1100))],
    ["its description takes more than 1048576 bytes", () => withMember("a", enumOf(2200))],
  ])("is refused, and matches nothing, if %s (%#)", async (problem, make) => {
    const { b, matches } = await meet(make(), Old);
    expect(matches()).toEqual([0, 0]);
    expect(b.topic.reported.explanation).toContain(problem);
    const refusal = { code: RETCODE_UNSUPPORTED, message: expect.stringContaining(problem) };
    await expect(b.participant.find_type("Messages", seconds(1))).rejects.toMatchObject(refusal);
  });
});
