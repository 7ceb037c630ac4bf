// Whatever is released must keep working. After adding to the API, build, and run `npx vitest run test/project -u`.
// A line that leaves or changes in the snapshot is a break.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/programs.js";

const { exports: entryPoints } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const DECLARATION =
  /^export (?:declare )?(?:abstract |async )?(?:class|interface|type|const|function) (\w+).*\n(?:[ })\]].*\n)*/gm;

const read = (file) =>
  readFileSync(file, "utf8").replace(/^ *\/\*\*[\s\S]*?\*\/\n|^ *(#private|private [^(\n]*);\n/gm, "");

/** The declarations that a `.d.ts` file exports, by name. */
function exportsOf(file) {
  const text = read(file);
  const found = new Map();
  for (const [declaration, name] of text.matchAll(DECLARATION)) found.set(name, (found.get(name) ?? "") + declaration);
  for (const [, names, from] of text.matchAll(/^export (?:type )?(\*|{[^}]*}) from "(.*)\.js";/gm)) {
    for (const [name, declaration] of exportsOf(join(dirname(file), `${from}.d.ts`))) {
      if (names === "*" || names.match(/\w+/g).includes(name)) found.set(name, declaration);
    }
  }
  return found;
}

/** Users call what these declare, though they cannot import them. */
const INHERITED = [
  ["dcps/subscription/sample-reader", "SampleReader"],
  ["dcps/topic/derived-topics", "DerivedTopic"],
  ["dcps/infrastructure/emitter", "Emitter"],
].map(([file, name]) => exportsOf(join(ROOT, `dist/src/${file}.d.ts`)).get(name));

test.each(Object.keys(entryPoints).filter((name) => entryPoints[name].types))("%s is as released", async (name) => {
  const declarations = exportsOf(join(ROOT, entryPoints[name].types));
  const values = Object.keys(await import(join(ROOT, entryPoints[name].default)));
  expect(values.filter((value) => !declarations.has(value))).toEqual([]);
  const lines = [
    ...[...declarations.keys()].sort().map((each) => declarations.get(each)),
    ...(name === "." ? INHERITED : []),
  ];
  await expect(lines.join("")).toMatchFileSnapshot(`fixtures/${name.slice(2) || "dcps"}.api.txt`);
});
