import { seconds } from "dcps";
import { expect, test } from "vitest";
import { errorsOf, startNodes } from "../../ros/nodes.js";

const SERVICES = {
  get_parameters: "GetParameters",
  get_parameter_types: "GetParameterTypes",
  describe_parameters: "DescribeParameters",
  list_parameters: "ListParameters",
  set_parameters: "SetParameters",
  set_parameters_atomically: "SetParametersAtomically",
};

/** A node, and a way to call its parameter services from another, as `ros2 param` does. */
async function start() {
  const { network, nodes } = await startNodes(["robot", "tool"]);
  const [node, tool] = nodes;
  const call = async (service, request) => {
    const client = await tool.createClient(`rcl_interfaces/srv/${SERVICES[service]}`, `/robot/${service}`);
    return network.run_until(client.call(request));
  };
  const set = async (name, value) => (await call("set_parameters", { parameters: [{ name, value }] })).results[0];
  return { network, node, tool, call, set };
}

const double = (double_value) => ({ type: 3, double_value });
const integer = (integer_value) => ({ type: 2, integer_value });

test("each type of value is got and set by another node", async () => {
  const { node, call, set } = await start();
  const rows = [
    [true, {}, 1, "bool_value", true, false, false],
    [7n, {}, 2, "integer_value", 7n, 2n ** 62n, 2n ** 62n],
    [7, { type: "integer" }, 2, "integer_value", 7n, 8n, 8],
    [7, {}, 3, "double_value", 7, 0.5, 0.5],
    ["map", {}, 4, "string_value", "map", "odom", "odom"],
    [Buffer.of(1), {}, 5, "byte_array_value", Uint8Array.of(1), [2, 3], Uint8Array.of(2, 3)],
    [[true], {}, 6, "bool_array_value", [true], [false, true], [false, true]],
    [[1n], {}, 7, "integer_array_value", BigInt64Array.of(1n), [2n], [2n]],
    [[1], { type: "integer_array" }, 7, "integer_array_value", BigInt64Array.of(1n), [2n], [2]],
    [[1, 2.5], {}, 8, "double_array_value", Float64Array.of(1, 2.5), [], []],
    [[], { type: "string_array" }, 9, "string_array_value", [], ["a"], ["a"]],
  ];
  for (const [index, [first, options, type, member, sent, given, held]] of rows.entries()) {
    const parameter = node.declareParameter(`p${index}`, first, options);
    const [value] = (await call("get_parameters", { names: [parameter.name] })).values;
    expect([value.type, value[member]]).toEqual([type, sent]);
    expect(await set(parameter.name, { type, [member]: given })).toEqual({ successful: true, reason: "" });
    expect(parameter.get()).toEqual(held);
  }
});

test("a value that breaks a rule is refused with the reason, and changes nothing", async () => {
  const { node, set } = await start();
  const speed = node.declareParameter("speed", 0.1, { range: { min: 0, max: 1.05, step: 0.1 } });
  node.declareParameter("count", 2, { type: "integer", range: { min: 0, max: 9, step: 2 } });
  node.declareParameter("big", 0, { type: "integer" });
  node.declareParameter("serial", 1.5, { readOnly: true });
  const validate = (value) => (value === 1 ? "One is unlucky." : value === 2 ? JSON.parse("{") : value !== 3);
  node.declareParameter("gain", 0, { validate });
  const refusals = [
    ["speed", double(2), /from 0 to 1.05, in steps of 0.1/],
    ["speed", double(0.25), /steps/],
    ["speed", double(Number.NaN), /from 0/],
    ["speed", { type: 4, string_value: "fast" }, /'fast'.*double/],
    ["speed", { type: 0 }, /double/],
    ["count", integer(3n), /steps of 2/],
    ["count", double(0.5), /integer/],
    ["big", integer(2n ** 60n), /integer/],
    ["serial", double(1.5), /read-only/],
    ["gain", double(1), /One is unlucky/],
    ["gain", double(2), /JSON/],
    ["gain", double(3), /does not allow/],
    ["sped", double(1), /not declared.*sped/],
  ];
  for (const [name, value, reason] of refusals) {
    expect(await set(name, value)).toEqual({ successful: false, reason: expect.stringMatching(reason) });
  }
  expect(() => speed.set(2)).toThrow(/BAD_PARAMETER.*from 0 to 1.05/);
  expect(speed.get()).toBe(0.1);
  for (const [name, value] of [
    ["speed", double(0.3)],
    ["speed", double(1.05)],
    ["speed", integer(1n)],
    ["count", integer(9n)],
  ]) {
    expect((await set(name, value)).successful).toBe(true);
  }
  expect(speed.get()).toBe(1);
});

test("a declaration that cannot hold is refused", async () => {
  const { node } = await start();
  node.declareParameter("taken", 1);
  const mistakes = [
    ["taken", 1, {}, /declared already/],
    ["a b", 1, {}, /name/],
    ["a", [], {}, /empty array needs a type/],
    ["a", [1, "2"], {}, /double_array/],
    ["a", 2n ** 63n, {}, /integer/],
    ["a", 1, { type: "int" }, /one of bool, integer/],
    ["a", 1, { read_only: true }, /readOnly/],
    ["a", "text", { range: { min: 0, max: 1 } }, /range only/],
    ["a", 1, { range: { min: 2, max: 1 } }, /The range/],
    ["a", 5, { range: { min: 0, max: 1 } }, /from 0 to 1/],
    ["a", 1, { validate: async () => true }, /async/],
  ];
  for (const [name, value, options, message] of mistakes) {
    expect(() => node.declareParameter(name, value, options)).toThrow(message);
  }
});

test("an atomic change is made whole or not at all, and is told to callbacks and on /parameter_events", async () => {
  const { network, node, tool, call } = await start();
  const [events, changes, errors] = [[], [], errorsOf(node)];
  await tool.createSubscription("rcl_interfaces/msg/ParameterEvent", "/parameter_events", (event) =>
    events.push(event),
  );
  const low = node.declareParameter("low", 1, { onChange: (...values) => changes.push([...values, high.get()]) });
  const high = node.declareParameter("high", 2, {
    range: { min: 0, max: 9 },
    onChange: () => Promise.reject("failed"),
  });
  const setBoth = (...values) => {
    const parameters = ["low", "high"].map((name, index) => ({ name, value: double(values[index]) }));
    return call("set_parameters_atomically", { parameters });
  };
  expect((await setBoth(5, 10)).result.successful).toBe(false);
  expect(low.get()).toBe(1);
  expect((await setBoth(5, 6)).result.successful).toBe(true);
  await network.run_for(seconds(1));
  expect(changes).toEqual([[5, 1, 6]]);
  expect(errors).toEqual(["failed"]);
  expect(events).toMatchObject([
    { node: "/robot", new_parameters: [{ name: "low", value: double(1) }], changed_parameters: [] },
    { new_parameters: [{ name: "high" }] },
    {
      new_parameters: [],
      changed_parameters: [
        { name: "low", value: double(5) },
        { name: "high", value: double(6) },
      ],
    },
  ]);
});

test("parameters are listed and described", async () => {
  const { node, call } = await start();
  node.declareParameter("rate", 10n, { description: "Hertz", readOnly: true, range: { min: 1, max: 50 } });
  for (const name of ["arm.p", "arm.wrist.p", "armor"]) node.declareParameter(name, 0);
  const list = async (request) => (await call("list_parameters", request)).result;
  expect(await list({})).toEqual({ names: ["rate", "arm.p", "arm.wrist.p", "armor"], prefixes: ["arm", "arm.wrist"] });
  expect((await list({ depth: 1n })).names).toEqual(["rate", "armor"]);
  expect((await list({ prefixes: ["arm"] })).names).toEqual(["arm.p", "arm.wrist.p"]);
  expect((await list({ prefixes: ["arm", "rate"], depth: 1n })).names).toEqual(["rate", "arm.p"]);
  const names = ["rate", "missing"];
  expect([...(await call("get_parameter_types", { names })).types]).toEqual([2, 0]);
  expect((await call("get_parameters", { names })).values).toMatchObject([integer(10n), { type: 0 }]);
  expect((await call("describe_parameters", { names })).descriptors).toMatchObject([
    {
      name: "rate",
      type: 2,
      description: "Hertz",
      read_only: true,
      integer_range: [{ from_value: 1n, to_value: 50n, step: 0n }],
    },
    { name: "missing", type: 0 },
  ]);
});
