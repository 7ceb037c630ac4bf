import { readFileSync } from "node:fs";
import { RETCODE_BAD_PARAMETER, seconds } from "dcps";
import { loadTypes, printIdl } from "dcps/codegen";
import { rosType } from "dcps/ros";
import { SimulatedNetwork } from "dcps/testing";
import { afterEach, describe, expect, test, vi } from "vitest";
import { join, LOSSLESS, takeData } from "../support/simulation.js";
import { Id, submessagesOf } from "../support/submessages.js";
import { CYCLONE_0, FAST_3, joinAs, qosToPassFor } from "../xtypes/products.js";
import { meet, typeT } from "../xtypes/support.js";

const fixture = (name) => JSON.parse(readFileSync(new URL(`fixtures/${name}.json`, import.meta.url), "utf8"));
const hex = (bytes) => Buffer.from(bytes).toString("hex");
const refusal = (text) => ({ code: RETCODE_BAD_PARAMETER, message: expect.stringContaining(text) });

const { probe_msgs, rmw_dds_common } = await loadTypes(
  Object.entries({
    "probe_msgs/msg/Wide.msg": "wstring w\nuint8 after",
    "probe_msgs/msg/Nest.msg": "Wide[] inner\nwstring<=2[1] short",
    "probe_msgs/msg/Kinds.msg":
      "char c\nbyte b\nstring<=5[<=3] names\nwstring<=4[2] wide\nWide[<=7] inner\nfloat32[] f",
    "rmw_dds_common/msg/Gid.msg": "char[16] data",
    "rmw_dds_common/msg/NodeEntitiesInfo.msg":
      "string<=256 node_namespace\nstring<=256 node_name\nGid[] reader_gid_seq\nGid[] writer_gid_seq",
    "rmw_dds_common/msg/ParticipantEntitiesInfo.msg": "Gid gid\nNodeEntitiesInfo[] node_entities_info_seq",
  }).map(([name, text]) => ({ name, text })),
);
const { WideTypeSupport } = probe_msgs.msg;
const NOT_STANDARD = {
  "probe_msgs::msg::dds_::Wide_": WideTypeSupport,
  "rmw_dds_common/msg/ParticipantEntitiesInfo": rmw_dds_common.msg.ParticipantEntitiesInfoTypeSupport,
};

afterEach(() => vi.unstubAllEnvs());

describe("as ROS 2 was seen to", () => {
  function asCaptured(_, value) {
    if (value instanceof Uint8Array) return hex(value);
    return typeof value === "bigint" ? String(value) : ArrayBuffer.isView(value) ? [...value] : value;
  }

  test.each(fixture("message-payloads").samples)("$type is read and written", async ({ type, hex: payload, value }) => {
    const { support } = await rosType(NOT_STANDARD[type] ?? type);
    const sample = support.deserialize(Buffer.from(payload, "hex"));
    expect(JSON.parse(JSON.stringify(sample, asCaptured))).toEqual(value);
    expect(hex(support.serialize(sample))).toBe(payload);
  });

  test.each(Object.entries(fixture("type-hashes")))("%s is hashed", async (name, hash) => {
    expect(await rosType(NOT_STANDARD[name] ?? name)).toMatchObject({ name, hash });
  });
});

test("char, byte and each kind of bound have the hash that Jazzy's rosidl computes", async () => {
  expect((await rosType(probe_msgs.msg.KindsTypeSupport)).hash).toBe(
    "RIHS01_01643badbcbb0e2bfee0b53a8b86803af64a5f280d8e2b5d9920317ba91b3def",
  );
  expect((await rosType("example_interfaces/Fibonacci")).getResult.response.hash).toBe(
    "RIHS01_6021dc98ab9b4bbe395e48aa4de81ee5f68eb570f88358affcc648146668b24f",
  );
  expect((await rosType("std_msgs/ByteMultiArray")).hash).toBe(
    "RIHS01_972fec7f50ab3c1d06783c228e79e8a9a509021708c511c059926261ada901d4",
  );
});

describe("a standard type", () => {
  test.each(["geometry_msgs/Quaternion", " geometry_msgs/msg/Quaternion\n", "geometry_msgs::msg::Quaternion"])(
    "is found as %j, and has its defaults",
    async (name) => {
      const type = await rosType(name);
      expect(type.name).toBe("geometry_msgs/msg/Quaternion");
      expect(type.support.create()).toEqual({ x: 0, y: 0, z: 0, w: 1 });
    },
  );

  test("has its constants, also within a service", async () => {
    expect((await rosType("action_msgs/GoalStatus")).constants.STATUS_ABORTED).toBe(6);
    expect((await rosType("action_msgs/srv/CancelGoal_Response")).constants.ERROR_GOAL_TERMINATED).toBe(3);
  });

  test.each([
    ["std_msgs/msg/Strng", 'Did you mean "std_msgs/msg/String"?'],
    ["std_msgs/string", 'Did you mean "std_msgs/msg/String"?'],
    ["Twist", 'Did you mean "geometry_msgs/msg/Twist"?'],
    ["std_srvs/msg/SetBool", 'Did you mean "std_srvs/srv/SetBool"?'],
    ["", "is not a standard type of ROS 2. For a type of your own"],
    ["constructor", "is not a standard type"],
    [undefined, "cannot be undefined"],
    [{ request: WideTypeSupport, response: WideTypeSupport }, "are not the request and the response of one service"],
  ])("is not %j", async (name, text) => {
    await expect(rosType(name)).rejects.toMatchObject(refusal(text));
  });

  test("is Humble's where ROS_DISTRO says so, and Jazzy's Range reads Humble's", async () => {
    const definitions = async (distro) => {
      vi.stubEnv("ROS_DISTRO", distro);
      const { own } = await loadTypes({ name: "own/msg/Sonar.msg", text: "sensor_msgs/Range range" });
      return {
        range: (await rosType("sensor_msgs/Range")).support,
        status: (await rosType("sensor_msgs/NavSatFix")).support.create().status.status,
        hasVariance: "variance" in own.msg.SonarTypeSupport.create().range,
      };
    };
    const [humble, jazzy] = [await definitions("Humble "), await definitions(undefined)];
    expect(humble).toMatchObject({ status: 0, hasVariance: false });
    expect(jazzy).toMatchObject({ status: -2, hasVariance: true });
    const old = humble.range.create({ range: 2 });
    expect(old).not.toHaveProperty("variance");
    expect(jazzy.range.deserialize(humble.range.serialize(old))).toEqual({ ...old, variance: 0 });
    expect(jazzy.range.deserialize(jazzy.range.serialize({ ...old, variance: 0.5 })).variance).toBe(0.5);
  });
});

test.each([
  ["struct T { long a; };", "T has no ROS 2 name"],
  ["module p { struct T { long a[2][2]; }; };", "ROS 2 has no type for p::T.a"],
  ["module p { struct T { wstring a; }; };", "Compile it with --ros"],
])("%s is no type of ROS 2", async (text, message) => {
  const types = await loadTypes({ text });
  await expect(rosType((types.p ?? types).TTypeSupport)).rejects.toMatchObject(refusal(message));
});

describe("a wstring", () => {
  const SAMPLE = { w: "h😀", after: 9 };
  const BODY = "03000000 68000000 3dd80000 00de0000 09000000".replaceAll(" ", "");
  const bodyOf = (support, sample = SAMPLE) => hex(support.serialize(sample).subarray(4));
  const plainType = () => typeT("struct T { wstring w; uint8 after; };");

  test("has four bytes for each UTF-16 unit in a ROS type, at any depth, and two in any other", async () => {
    const { NestTypeSupport } = probe_msgs.msg;
    const nest = { inner: [SAMPLE], short: ["é"] };
    expect(bodyOf(NestTypeSupport, nest)).toBe(`01000000${BODY}01000000e9000000`);
    expect(NestTypeSupport.deserialize(NestTypeSupport.serialize(nest))).toEqual(nest);
    expect(() => NestTypeSupport.serialize({ ...nest, short: ["a😀"] })).toThrow("at most 2");
    expect(() => WideTypeSupport.deserialize(Buffer.from("00010000ffffff7f", "hex"))).toThrow("Wide_");
    const plain = await plainType();
    expect(bodyOf(plain)).toBe("0600000068003dd800de0900");
    expect(plain.deserialize(plain.serialize(SAMPLE))).toEqual(SAMPLE);
  });

  test.each(["", "h", "h\n", "a\tb\t", "h😀", "x".repeat(99)])(
    "is read as release 0.1 has stored it: %j",
    async (w) => {
      const sample = { w, after: 9 };
      expect(WideTypeSupport.deserialize((await plainType()).serialize(sample))).toEqual(sample);
    },
  );

  test("keeps its form in a type that came over the network, and in the IDL that is printed for that", async () => {
    const network = new SimulatedNetwork();
    await join(network, { type: WideTypeSupport });
    const found = await (await network.factory.create_participant(0)).find_type("Messages", seconds(5));
    expect(bodyOf(found)).toBe(BODY);
    expect(bodyOf((await loadTypes({ text: printIdl(found) })).probe_msgs.msg.dds_.Wide_TypeSupport)).toBe(BODY);
  });

  test.each([
    ["Cyclone DDS", CYCLONE_0],
    ["Fast DDS", FAST_3],
  ])("keeps its form to and from %s", async (_, product) => {
    const network = new SimulatedNetwork();
    const ours = await join(network, { type: WideTypeSupport, qos: qosToPassFor(product) });
    const theirs = await joinAs(network, product, ours.participant, WideTypeSupport);
    const sent = [];
    network.edit_received(theirs.participant, (datagram) => {
      sent.push(...submessagesOf(datagram).flatMap((each) => (each[0] === Id.DATA ? hex(each) : [])));
    });
    const [writer, reader] = [ours.writer(LOSSLESS), theirs.reader(LOSSLESS)];
    await network.run_for(seconds(1));
    await writer.write(SAMPLE);
    await network.run_for(seconds(1));
    expect(sent.filter((data) => data.endsWith(BODY))).toHaveLength(1);
    expect(takeData(reader)).toEqual([SAMPLE]);
  });

  test("of ROS does not match one of XTypes, although their types are alike", async () => {
    const { a, matches } = await meet(WideTypeSupport, await plainType());
    expect(matches()).toEqual([0, 0]);
    expect(a.topic.reported.explanation).toContain("the form of wstring is XTypes there and ROS 2 here");
    const renamed = await loadTypes({ name: "other/msg/Wide.msg", text: "wstring w\nuint8 after" });
    expect((await meet(WideTypeSupport, renamed.other.msg.WideTypeSupport)).matches()).toEqual([1, 1]);
  });
});
