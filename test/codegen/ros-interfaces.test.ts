import { join } from "node:path";
import { compile, loadTypes } from "dcps/codegen";
import { rosType } from "dcps/ros";
import { describe, expect, test } from "vitest";
import { PACKAGE } from "./ros-package.js";
import { project } from "./support.js";

const EMPTY = { structure_needs_at_least_one_member: 0 };
const WRAPPERS = ["goal", "result", "feedback", "feedbackMessage", "sendGoal", "getResult"];

const pathsOf = ({ outputs }) => outputs.map(({ path }) => path).sort();

describe("a package", () => {
  test.each([
    ["as it is", (text) => text],
    ["with CRLF and a byte order mark", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
    [
      "with tabs and blanks around its lines",
      (text) => text.replace(/^(\w\S*) (.*)|^---$/gm, (line) => `  ${line.replace(" ", "\t")} \t`),
    ],
  ])("gives its defaults and constants, %s", async (_, edit) => {
    const files = Object.fromEntries(Object.entries(PACKAGE).map(([path, text]) => [path, edit(text)]));
    const { msg, srv, action } = (await loadTypes(join(project(files), "robot"))).map;
    expect(msg.StateTypeSupport.get_type_name()).toBe("map::msg::dds_::State_");
    expect(msg.State_Constants).toEqual({ IDLE: 0, LABEL: "a # b", MASK: -16n });
    expect(msg.StateTypeSupport.create()).toEqual({
      header: { stamp: { sec: 0, nanosec: 0 }, frame_id: "" },
      age: { sec: 0, nanosec: 0 },
      raw: 10,
      letter: 65,
      armed: true,
      speed: -1,
      gains: Float64Array.of(1, 2.5, -300),
      none: Int32Array.of(),
      flags: [true, false],
      names: ["a, b", 'c"d', "e"],
      title: "héllo",
      sequence: 2n ** 64n - 1n,
      class: [EMPTY, EMPTY],
      default: EMPTY,
    });
    expect(srv.Reset).toEqual({ request: srv.Reset_RequestTypeSupport, response: srv.Reset_ResponseTypeSupport });
    expect(srv.Reset_Response_Constants).toEqual({ FAILED: -1 });
    expect(Object.keys(action.Dock)).toEqual(WRAPPERS);
    expect(action.Dock.feedbackMessage.create()).toEqual({
      goal_id: { uuid: new Uint8Array(16) },
      feedback: { left: 1.5 },
    });
  });

  test("is generated under its ROS names, with what it uses, and with its comments", () => {
    const result = compile(join(project(PACKAGE), "robot"), { ros: true, strict: true });
    expect(result.diagnostics).toEqual([]);
    expect(pathsOf(result)).toEqual([
      "builtin_interfaces/msg/Duration.ts",
      "builtin_interfaces/msg/Time.ts",
      "geometry_msgs/msg/Point.ts",
      "map/action/Dock.ts",
      "map/msg/Part.ts",
      "map/msg/State.ts",
      "map/srv/Reset.ts",
      "std_msgs/msg/Header.ts",
      "unique_identifier_msgs/msg/UUID.ts",
    ]);
    const { text } = result.outputs.find(({ path }) => path === "map/msg/State.ts");
    expect(text).toMatch(/\/\*\* The state of a robot\. \*\/\s+export interface State /);
    expect(text).toMatch(/\/\*\* At rest\. \*\/\s+IDLE: 0/);
    expect(text).toMatch(/\* Whether it may move\.\s+\* See the manual \*\\\/\s+\*\/\s+armed: boolean/);
  });
});

describe("a type that is referred to", () => {
  const FILES = {
    "app/msg/Top.msg": "Near near\nparts/Wheel wheel\nstd_msgs/Bool flag",
    "app/msg/Near.msg": "int8 a 1",
    "ws/src/repo/checkout/package.xml": "<package><name>parts</name></package>",
    "ws/src/repo/checkout/msg/Wheel.msg": "int8 b 2",
    "ws/build/COLCON_IGNORE": "",
    "ws/build/parts/msg/Wheel.msg": "int8 stale",
    "ws/std_msgs/msg/Bool.msg": "bool data true",
  };

  test("is found in the file's package, and below -I before the standard ones", async () => {
    const root = project(FILES);
    const { app } = await loadTypes(join(root, "app/msg/Top.msg"), { includeDirs: [join(root, "ws")] });
    expect(app.msg.TopTypeSupport.create()).toEqual({ near: { a: 1 }, wheel: { b: 2 }, flag: { data: true } });
  });

  test("is found in another package that is given, in either order", async () => {
    const root = project(FILES);
    const folders = [join(root, "app"), join(root, "ws/src/repo/checkout")];
    for (const given of [folders, folders.toReversed()]) {
      const { app } = await loadTypes(given, { ros: true });
      expect(app.msg.TopTypeSupport.create()).toMatchObject({ wheel: { b: 2 }, flag: { data: false } });
    }
  });
});

describe("the IDL that ROS installs", () => {
  const INSTALLED = {
    "share/example_interfaces/action/Fibonacci.action": "not read",
    "share/example_interfaces/action/Fibonacci.idl": `module example_interfaces { module action {
      struct Fibonacci_Goal { int32 order; };
      struct Fibonacci_Result { sequence<int32> sequence; };
      struct Fibonacci_Feedback { sequence<int32> sequence; }; }; };`,
    "share/example_interfaces/srv/Now_Request.msg": "not read",
    "share/example_interfaces/srv/Now.idl": `#include "builtin_interfaces/msg/Time.idl"
      module example_interfaces { module srv {
        struct Now_Request { uint8 structure_needs_at_least_one_member; };
        struct Now_Response { builtin_interfaces::msg::Time time; }; }; };`,
  };

  test("gives services and actions, with the standard types that are not installed", async () => {
    const { srv, action } = (await loadTypes(join(project(INSTALLED), "share"), { ros: true })).example_interfaces;
    expect((await rosType(srv.Now)).name).toBe("example_interfaces/srv/Now");
    const hashes = ({ feedbackMessage, sendGoal, getResult }) =>
      [feedbackMessage, sendGoal.request, sendGoal.response, getResult.request, getResult.response].map(
        ({ hash }) => hash,
      );
    expect(hashes(await rosType(action.Fibonacci))).toEqual(
      hashes(await rosType("example_interfaces/action/Fibonacci")),
    );
  });

  test("may have bare backslashes in its comments", () => {
    const text = String.raw`@verbatim (language="comment", text="\sum_i" "\n" "C:\0") struct A { int8 a; };`;
    const { diagnostics, outputs } = compile({ text }, { ros: true });
    expect(diagnostics).toEqual([]);
    expect(outputs[0].text).toContain(" * \\sum_i\n");
  });

  test("is used by a .msg file", async () => {
    const root = project({
      "app/msg/Top.msg": "parts/Wheel wheel",
      "share/parts/msg/Wheel.idl": "module parts { module msg { struct Wheel { @default(value=3) int8 b; }; }; };",
    });
    const { app } = await loadTypes(join(root, "app"), { includeDirs: [join(root, "share")] });
    expect(app.msg.TopTypeSupport.create()).toEqual({ wheel: { b: 3 } });
  });
});

test("without --ros, a folder that has IDL gives only that", () => {
  const root = project({ "types/plant.idl": "struct A { long a; };", "types/msg/Old.msg": "time stamp" });
  expect(pathsOf(compile(join(root, "types")))).toEqual(["plant.ts"]);
});

test.each([
  ["A.msg", "\nint32", "2:1 'int32' is not a field or a constant"],
  ["A.msg", "int32 a;", "1:7 'a;' cannot be the name of a field"],
  ["A.msg", `int32 ${"a".repeat(60)}B`, "cannot be the name of a field"],
  ["A.msg", "int32 a = 1", "A field's default has no '='"],
  ["A.msg", "int32 a\n  int8 a", "2:8 'a' is already declared at p/msg/A.msg:1:7"],
  ["A.msg", "flaot32 a", "1:1 'flaot32' is not a type of ROS 2 | Did you mean 'float32'?"],
  ["A.msg", "time a", "Write builtin_interfaces/Time."],
  ["A.msg", "Header a", "cannot find p/msg/Header | Did you mean 'std_msgs/Header'?"],
  ["A.msg", "geometry_msgs/Twsit a", "Did you mean 'geometry_msgs/Twist'?"],
  ["A.msg", "vendor/Gripper a", "add it with -I"],
  ["A.msg", "A a", "1:1"],
  ["A.msg", "int32 a 1.5", "1:9 '1.5' does not fit int32"],
  ["A.msg", "int32 a b", "'b' does not fit int32"],
  ["A.msg", "uint8 A=256", "1:9 256 does not fit uint8"],
  ["A.msg", "uint8 A=", "'' does not fit uint8"],
  ["A.msg", "int8[2] a [1]", "the default has 1 elements"],
  ["A.msg", "int8[] a [1, 200]", "'200' does not fit int8"],
  ["A.msg", "int8[] a 1", "is malformed"],
  ["A.msg", "int8[0] a", "cannot be 0"],
  ["A.msg", "int8[2] A=1", "a constant cannot be a list"],
  ["A.msg", "int8<=2 a", "write int8[<=2]"],
  ["A.msg", "string<=2 a abc", "no longer than 2"],
  ["A.msg", 'string a "open', "1:10"],
  ["A.msg", "std_msgs/Bool a 1", "a message cannot be given a value"],
  ["A.msg", "int8 a\n---", "2:1 a .msg file has no '---'"],
  ["A.srv", "int8 a", "a .srv file has one '---', and this has 0"],
  ["A.action", "---\n---\n---", "3:1 a .action file has two '---', and this has 3"],
  ["my_type.msg", "int8 a", "'my_type' cannot be the name of a ROS 2 type"],
  ["../../My-Pkg/msg/A.msg", "int8 a", "'My-Pkg' cannot be the name of a package"],
])("%s with %j has one error", (file, text, expected) => {
  const name = `p/msg/${file}`;
  const { diagnostics } = compile({ name, text });
  expect(diagnostics.map((each) => `${each.line}:${each.column} ${each.message} | ${each.help}`)).toEqual([
    expect.stringContaining(expected),
  ]);
  expect(diagnostics[0]).toMatchObject({ file: name, severity: "error" });
});
