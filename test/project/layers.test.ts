import { relative } from "node:path";
import { rolldown } from "rolldown";
import { describe, expect, test } from "vitest";
import { LIBRARY } from "../../scripts/bundle-options.js";
import { ROOT, startProgram } from "../support/programs.js";
import { IMPORTS, importCircles, reachableFrom } from "./import-graph.js";

/** Lowest first. A folder may import from itself, and from the rows above its own. */
const LAYERS = [
  ["base"],
  ["cdr", "config", "store", "transport"],
  ["qos"],
  ["rtps"],
  ["filter", "xtypes"],
  ["codegen", "discovery", "history"],
  ["curve"],
  ["endpoint"],
  ["dcps"],
  ["index.ts"],
  ["rpc"],
  ["testing", "durability", "bus", "delivery", "ros", "telemetry"],
  ["conformance"],
  ["cli"],
];
const SOCKET_MODULES = /^(zeromq|node:(dgram|net))$/;

/** All that the layers on top of DCPS may import, besides their own files. */
const EXTENSION_API = /^src\/(index\.ts|dcps\/extension\.ts|cdr\/index\.ts|store\/.*|config\/.*|rpc\/.*)$/;
/** The standard makes each of these refer to its parent and its children. */
const ENTITIES = [
  "src/dcps/domain/participant.ts",
  "src/dcps/publication/publisher.ts",
  "src/dcps/publication/data-writer.ts",
  "src/dcps/subscription/subscriber.ts",
  "src/dcps/subscription/data-reader.ts",
  "src/dcps/topic/topic.ts",
];
const MAX_CIRCLE = 4;

const folderOf = (path) => path.replace(/^src\//, "").split("/")[0];
const layerOf = (path) => LAYERS.findIndex((layer) => layer.includes(folderOf(path)));

/** The imports from one folder into another for which `isForbidden(file, target)` holds. */
const edgesWhere = (isForbidden) =>
  IMPORTS.filter(({ file, target, isLocal }) => isLocal && folderOf(file) !== folderOf(target))
    .filter(({ file, target }) => isForbidden(file, target))
    .map(({ file, target }) => `${file} imports ${target}`);

test("every folder has its layer, and imports point down", () => {
  expect(IMPORTS.length).toBeGreaterThan(500);
  expect(IMPORTS.filter(({ file }) => layerOf(file) < 0)).toEqual([]);
  expect(edgesWhere((file, target) => layerOf(target) < 0 || layerOf(target) >= layerOf(file))).toEqual([]);
});

test("endpoint never imports dcps", () => {
  expect(edgesWhere((file, target) => folderOf(file) === "endpoint" && folderOf(target) === "dcps")).toEqual([]);
});

test("durability never imports dcps/infrastructure", () => {
  const isInfrastructure = (path) => path.startsWith("src/dcps/infrastructure/");
  expect(edgesWhere((file, target) => folderOf(file) === "durability" && isInfrastructure(target))).toEqual([]);
});

test.each(["bus", "delivery", "rpc", "ros", "telemetry"])(
  "%s imports only the public API and the extension API",
  (folder) => {
    expect(edgesWhere((file, target) => folderOf(file) === folder && !EXTENSION_API.test(target))).toEqual([]);
  },
);

test("only the command line imports codegen", () => {
  expect(edgesWhere((file, target) => folderOf(target) === "codegen" && folderOf(file) !== "cli")).toEqual([]);
});

test("only the transport opens sockets", () => {
  const folders = IMPORTS.filter(({ target }) => SOCKET_MODULES.test(target)).map(({ file }) => folderOf(file));
  expect(new Set(folders)).toEqual(new Set(["transport"]));
});

test("the only large import circle is that of the standard's entities", () => {
  const large = importCircles().filter((circle) => circle.length > MAX_CIRCLE);
  expect(large).toEqual([expect.arrayContaining(ENTITIES)]);
  expect(large[0].filter((file) => folderOf(file) !== "dcps")).toEqual([]);
});

describe("the bundle", () => {
  /** What must load only when it is used: packages by name, and source by folder. */
  const LAZY =
    /^(chevrotain|tweetnacl|ajv|lmdb|zeromq|codegen\/|src\/(store|cli)\/)|(parse-xml|jsonc-parser|encoding-sniffer)/;

  /** The lazy modules that Node would load before `import "dcps"` returns, if src/index.ts ended with `addition`. */
  async function lazyModulesLoadedAtStart(addition = "") {
    const { output: outputOptions, ...inputOptions } = LIBRARY;
    const transform = { filter: { id: /[\\/]src[\\/]index\.ts$/ }, handler: (code) => code + addition };
    const bundle = await rolldown({ ...inputOptions, plugins: [LIBRARY.plugins, { name: "addition", transform }] });
    const { output } = await bundle.generate({ ...outputOptions, format: "esm" }).finally(() => bundle.close());
    const chunks = new Map(output.map((chunk) => [chunk.fileName, chunk]));
    const modulesIn = (name) => chunks.get(name)?.moduleIds.map((id) => relative(ROOT, id).replaceAll("\\", "/"));
    // A chunk's `imports` list the packages that it requires on first use too, which this format tells apart.
    const importsOf = ({ imports, code }) =>
      imports.filter((name) => chunks.has(name) || code.includes(`from "${name}"`));
    const loaded = [...reachableFrom("src/index.js", (name) => (chunks.has(name) ? importsOf(chunks.get(name)) : []))];
    const modules = loaded.flatMap((name) => modulesIn(name) ?? name);
    expect(modules).toContain(ENTITIES[0]);
    return modules.filter((module) => LAZY.test(module));
  }

  test("loads no compiler, parser, schema checker, store or addon with its main entry point", async () => {
    expect(await lazyModulesLoadedAtStart()).toEqual([]);
  });

  test("would be caught if it did", async () => {
    const addition = 'export { compile } from "../codegen/index.js"; export { Ajv } from "ajv";';
    expect(await lazyModulesLoadedAtStart(addition)).toEqual(expect.arrayContaining(["codegen/compile.ts", "ajv"]));
  });
});

// That test cannot tell when a `require` runs, so this test watches the built package load.
test("loading dcps requires no parser, schema checker, store or addon", async () => {
  const hook = `export function resolve(name, context, next) {
    if (/chevrotain|ajv|lmdb|zeromq/.test(name)) throw new Error(name);
    return next(name, context);
  }`;
  const program = `
    import { createRequire, register } from "node:module";
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    await import("dcps");
    const isAllowed = (file) => /eventemitter3|damerau|dist.(src|chunks)/.test(file) && !/chevrotain|nacl/.test(file);
    for (const file in createRequire(import.meta.url).cache) if (!isAllowed(file)) console.log(file);`;
  // Node 26 deprecates `register`, and Node 20 lacks its successor.
  const flags = ["--disable-warning=DEP0205", "--input-type=module"];
  expect(await startProgram([...flags, "--eval", program]).ended).toEqual({
    code: 0,
    lines: [],
    errors: "",
  });
});
