import { join } from "node:path";
import { compile } from "dcps/codegen";
import { build } from "rolldown";
import { expect, test } from "vitest";
import { PACKAGE } from "../../codegen/ros-package.js";
import { DCPS, project, typeCheck } from "../../codegen/support.js";
import { startProgram } from "../../support/programs.js";

const printing = (...lines) => ({ code: 0, lines, errors: "" });

test("a package is typed in both targets, as are the standard names", () => {
  const folder = join(project(PACKAGE), "robot");
  const outputs = ["ts", "js"].flatMap((target) =>
    compile(folder, { target }).outputs.map(({ path, text }) => ({ path: `${target}/${path}`, text })),
  );
  const text = `import { type FeedbackOf, type MessageOf, type ResponseOf, rosType } from "dcps/ros";
      import { map as dock } from "./ts/map/action/Dock.js";
      import { map as reset } from "./js/map/srv/Reset.js";
      export const left: number = (await rosType(dock.action.Dock)).feedbackMessage.support.create().feedback.left;
      export const part: ResponseOf<typeof reset.srv.Reset>["part"] = { structure_needs_at_least_one_member: 0 };
      export const sum: ResponseOf<"example_interfaces/srv/AddTwoInts"> = { sum: 1n };
      export const fix: 0 = (await rosType("sensor_msgs/NavSatStatus")).constants.STATUS_FIX;
      // @ts-expect-error
      export const feedback: FeedbackOf<typeof dock.action.Dock> = { left: "far" };
      // @ts-expect-error
      export const message: MessageOf<"std_msgs/msg/String"> = { data: 1 };
      // @ts-expect-error
      await rosType("std_msgs/msg/Strng");`;
  expect(typeCheck([...outputs, { path: "use.ts", text }], { types: ["node"] })).toBe("");
});

test.each(["js", "cjs"])("dcps gen --ros --target %s gives an action that runs", async (target) => {
  const cwd = project({
    ...PACKAGE,
    "out/package.json": JSON.stringify({ type: target === "js" ? "module" : "commonjs" }),
    "main.js": `import { rosType } from "dcps/ros";
      import { map } from "./out/map/action/Dock.js";
      console.log((await rosType(map.action.Dock)).sendGoal.request.name);`,
  });
  const generated = await startProgram([DCPS, "gen", "--ros", "robot", "--out", "out", "--target", target], { cwd })
    .ended;
  expect(generated).toMatchObject({ code: 0, errors: "" });
  expect(await startProgram(["main.js"], { cwd }).ended).toEqual(printing("map/action/Dock_SendGoal_Request"));
});

test("the standard types are loaded on first use, and need no code made from strings", async () => {
  const cwd = project({
    "main.cjs": `const { rosType } = require("dcps/ros");
      const report = () => console.log(Object.keys(require.cache).some((file) => file.endsWith("jazzy.js")));
      report();
      rosType("std_msgs/String").then(report);`,
  });
  const { ended } = startProgram(["--disallow-code-generation-from-strings", "main.cjs"], { cwd });
  expect(await ended).toEqual(printing("false", "true"));
});

test.each(["esm", "cjs"])("an application's %s bundle has the standard types and the parser", async (format) => {
  const cwd = project({
    "main.js": `import { loadTypes } from "dcps/codegen";
      import { rosType } from "dcps/ros";
      Promise.all([rosType("geometry_msgs/Quaternion"), loadTypes({ name: "p/msg/A.msg", text: "geometry_msgs/Quaternion q" })])
        .then(([{ support }, { p }]) => console.log(support.create().w + p.msg.ATypeSupport.create().q.w));`,
  });
  const file = format === "esm" ? "bundle.mjs" : "bundle.cjs";
  const output = { format, file: join(cwd, file), codeSplitting: false };
  await build({ input: join(cwd, "main.js"), platform: "node", external: [/^@nats-io/], output });
  expect(await startProgram([file], { cwd }).ended).toEqual(printing("2"));
});
