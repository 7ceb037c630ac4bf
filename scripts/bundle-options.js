// Node takes longer to load 200 small modules than a participant takes to start, so the package ships a few large ones.
// They are CommonJS, which every toolchain can load, so that `import` and `require` share one copy of the library.
import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { posix } from "node:path";
import { fileURLToPath } from "node:url";

const cwd = fileURLToPath(new URL("..", import.meta.url));
const { bin, dependencies, exports, peerDependencies } = JSON.parse(readFileSync(`${cwd}package.json`, "utf8"));
const installedPackages = Object.keys({ ...dependencies, ...peerDependencies });

/** The CommonJS file of each entry point. */
export const ENTRY_FILES = Object.values(exports).flatMap((entry) => entry.default ?? []);

const entries = [bin.dcps, ...ENTRY_FILES].map((path) => path.replace(/^(\.\/)?dist\/|\.js$/g, ""));
// A failed conformance case is reported by its file and line. Being an entry gives each file a chunk of its own.
const cases = readdirSync(`${cwd}conformance/cases`).map((file) => [
  `conformance/cases/${file.slice(0, -3)}`,
  `conformance/cases/${file}`,
]);

function chunkFileNames({ moduleIds }) {
  const caseName = /conformance.cases.([\w-]+)\.ts$/.exec(moduleIds.at(-1))?.[1];
  return caseName ? `chunks/conformance/cases/${caseName}.js` : "chunks/[name].js";
}

/**
 * Packages that are loaded synchronously on first use, and so need a file each. Chevrotain is published as 700 ES
 * modules, which would take 350 ms to load. TweetNaCl requires `crypto`, which fails in an ES bundle.
 */
const SEPARATE_PACKAGES = ["chevrotain", "tweetnacl"];
const fileOfPackage = (name) => `packages/${name}.js`;

/** Replaces each `require("name")` in the output for which `replace(name, chunk)` gives a text. */
const replacingRequires = (replace) => (code, chunk) =>
  code.replace(/(?<![\w.$])require\("([^"]+)"\)/g, (call, name) => replace(name, chunk) ?? call);

const separatePackages = {
  name: "separate-packages",
  resolveId: (name) => (SEPARATE_PACKAGES.includes(name) ? { id: name, external: true } : null),
  renderChunk: replacingRequires((name, { fileName }) =>
    SEPARATE_PACKAGES.includes(name)
      ? `require("${posix.relative(posix.dirname(fileName), fileOfPackage(name))}")`
      : undefined,
  ),
};

/** An application's ES bundle has no `require` with which to load Node's own modules. */
const builtinModules = {
  name: "builtin-modules",
  renderChunk: replacingRequires((name) => (isBuiltin(name) ? `process.getBuiltinModule("${name}")` : undefined)),
};

const COMMONJS = { format: "cjs", strict: true, dynamicImportInCjs: false };

/** Rolldown's options for the library. A package from `devDependencies` that it imports becomes part of it. */
export const LIBRARY = {
  cwd,
  input: Object.fromEntries([...entries.map((name) => [name, `${name}.ts`]), ...cases]),
  platform: "node",
  // The `main` of jsonc-parser is a UMD module, whose `require` calls no bundler can follow.
  resolve: { mainFields: ["module", "main"] },
  external: (name) => name.startsWith("node:") || installedPackages.some((each) => name.startsWith(each)),
  plugins: [separatePackages, builtinModules],
  output: { ...COMMONJS, dir: "dist", cleanDir: true, chunkFileNames, keepNames: true, externalLiveBindings: false },
};

/** Rolldown's options for each separate package, by its name. */
export const PACKAGES = SEPARATE_PACKAGES.map((name) => [
  name,
  {
    cwd,
    input: name,
    platform: "node",
    plugins: [builtinModules],
    output: { ...COMMONJS, file: `dist/${fileOfPackage(name)}` },
  },
]);

/** Rolldown's options for the script of the page that `dcps monitor` serves. */
export const MONITOR_PAGE = {
  cwd,
  input: "monitor-page/main.tsx",
  platform: "browser",
  output: { file: "dist/monitor/page.js", minify: true },
};
