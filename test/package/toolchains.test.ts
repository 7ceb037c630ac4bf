// Installs the package as a user would, and runs the service in ./project under each toolchain of docs/toolchains.md.
import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { ROOT } from "../support/programs.js";

const TOOLS = [
  "@arethetypeswrong/cli@0.18",
  "@types/node@20",
  "esbuild@0.28",
  "jest@30",
  "pnpm@10",
  "publint@0.3",
  "ts-jest@29",
  "tsx@4",
  "typescript@5",
  "vitest@4",
];
const STRICTEST = {
  strict: true,
  skipLibCheck: false,
  exactOptionalPropertyTypes: true,
  noUncheckedIndexedAccess: true,
  noPropertyAccessFromIndexSignature: true,
  noImplicitOverride: true,
  noImplicitReturns: true,
  noFallthroughCasesInSwitch: true,
  noUnusedLocals: true,
  noUnusedParameters: true,
  allowUnreachableCode: false,
  isolatedModules: true,
  erasableSyntaxOnly: true,
  declaration: true,
};
const FORMATS = {
  esm: { type: "module", target: "js", options: { verbatimModuleSyntax: true } },
  cjs: { type: "commonjs", target: "cjs", options: {} },
};
const PROGRAM_TIMEOUT_MS = 240_000;
const TEST_TIMEOUT = "--testTimeout=60000";

const tarball = inject("tarball");
const scratch = mkdtempSync(join(tmpdir(), "dcps-toolchains-"));
const installed = join(scratch, "installed");
const bin = (name) => join(installed, "node_modules/.bin", name);
const writeJson = (path, value) => writeFileSync(path, JSON.stringify(value));
const copyProject = (folder) => cpSync(join(ROOT, "test/package/project"), folder, { recursive: true });
let publicKey;

/** Gives the output, or rejects with it if the command fails. */
function run(cwd, command, ...args) {
  // The runners under test must not take themselves for part of this one.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(VITEST|NODE_ENV)/.test(name)));
  return new Promise((resolve, reject) => {
    execFile(command, args, { cwd, env, timeout: PROGRAM_TIMEOUT_MS }, (error, stdout, stderr) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve({ stdout, stderr }),
    );
  });
}

const runIsolated = (cwd, ...command) => run(cwd, join(ROOT, "scripts/isolated"), ...command);

async function expectToPass(cwd, ...command) {
  expect(await runIsolated(cwd, ...command)).toEqual({ stdout: "passed\n", stderr: "" });
}

async function bundle(cwd, entry, outfile, ...flags) {
  const common = ["--bundle", "--platform=node", "--log-level=warning"];
  expect((await run(cwd, bin("esbuild"), entry, `--outfile=${outfile}`, ...common, ...flags)).stderr).toBe("");
}

/** A project with TypeScript in src/, and with the same as JavaScript in js/. Each has its own generated code. */
async function createProject(cwd, { type, target, options }) {
  copyProject(cwd);
  cpSync(join(installed, "node.key"), join(cwd, "node.key"));
  writeJson(join(cwd, "package.json"), { type });
  const compilerOptions = { ...STRICTEST, ...options, module: "nodenext", target: "es2023", types: ["node"] };
  writeJson(join(cwd, "tsconfig.json"), {
    compilerOptions: { ...compilerOptions, rootDir: "." },
    files: ["src/main.ts"],
  });
  await run(cwd, bin("dcps"), "gen", "idl/plant.idl", "--out", "src/generated");
  await run(cwd, bin("dcps"), "gen", "idl/plant.idl", "--out", "js/generated", "--target", target);
  const format = type === "module" ? "esm" : "cjs";
  await run(
    cwd,
    bin("esbuild"),
    "src/*.ts",
    "--outdir=js",
    `--format=${format}`,
    `--supported:dynamic-import=${format === "esm"}`,
  );
  for (const name of ["main.ts", "checks.ts"]) cpSync(join(cwd, "src", name), join(cwd, "typed", name));
  cpSync(join(cwd, "js/generated"), join(cwd, "typed/generated"), { recursive: true });
  writeJson(join(cwd, "tsconfig.both.json"), { extends: "./tsconfig.json", files: ["src/main.ts", "typed/main.ts"] });
}

beforeAll(async () => {
  copyProject(installed);
  writeJson(join(installed, "package.json"), { private: true });
  await run(installed, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", tarball, ...TOOLS);
  publicKey = (await run(installed, bin("dcps"), "keygen", "node.key")).stdout.trim();
  await Promise.all(Object.entries(FORMATS).map(([name, format]) => createProject(join(installed, name), format)));
}, 600_000);

afterAll(() => rmSync(scratch, { recursive: true }));

describe.concurrent("the package", () => {
  test("passes publint", () => run(installed, bin("publint"), "run", tarball, "--strict"));

  test("has the right types under every module resolution", () =>
    run(installed, bin("attw"), tarball, "--no-definitely-typed", "--exclude-entrypoints", "schema.json"));

  test("gives one copy to import and require, with no need to require an ES module", async () => {
    await expectToPass(installed, "node", "--no-experimental-require-module", "one-copy.mjs");
    await expectToPass(installed, bin("tsx"), "one-copy.mjs");
  });

  test.each(["forks", "threads"])("runs under Vitest in %s", async (pool) => {
    const { stdout } = await runIsolated(
      join(installed, "esm"),
      bin("vitest"),
      "run",
      "--no-color",
      "--no-file-parallelism",
      `--pool=${pool}`,
      TEST_TIMEOUT,
      "src/vitest-",
    );
    expect(stdout).toMatch(/Tests +29 passed/);
  });

  test("runs from pnpm, with nothing hoisted and no build script approved", async () => {
    const cwd = join(scratch, "pnpm");
    cpSync(join(installed, "esm"), cwd, {
      recursive: true,
      filter: (path) => !/store-|bundle|node_modules/.test(path),
    });
    await run(cwd, bin("pnpm"), "add", "--config.hoist=false", "--store-dir", join(scratch, "pnpm-store"), tarball);
    await run(cwd, bin("pnpm"), "exec", "dcps", "gen", "idl/plant.idl", "--check");
    await expectToPass(cwd, "node", "js/main.js");
    await expectToPass(cwd, "node", "js/main.js", "worker", publicKey);
  });
});

describe.concurrent.each(Object.keys(FORMATS))("a project in %s", (name) => {
  const cwd = join(installed, name);
  const isEsm = name === "esm";

  test.each([
    ["5", () => bin("tsc")],
    ["of this checkout", () => join(ROOT, "node_modules/.bin/tsc")],
  ])("passes the strictest settings of TypeScript %s", (_, tsc) =>
    run(cwd, tsc(), "--noEmit", "-p", "tsconfig.both.json"),
  );

  test("runs under tsx", () => expectToPass(cwd, bin("tsx"), "src/main.ts"));

  test("runs under node:test", async () => {
    const files = ["js/node-early.test.js", "js/node-late.test.js"];
    const { stdout } = await runIsolated(cwd, "node", "--test", "--test-reporter=tap", ...files);
    expect(stdout).toMatch(/# pass 29\n/);
  });

  // Both files run in one process, which must load the addons for each.
  test.each(isEsm ? ["no transform"] : ["ts-jest", "babel-jest"])("runs under Jest with %s", async (transform) => {
    const config = {
      "no transform": { roots: ["js"], transform: {} },
      "babel-jest": { roots: ["js"] },
      "ts-jest": {
        roots: ["src"],
        transform: {
          "\\.ts$": [
            "ts-jest",
            { tsconfig: { module: "commonjs", moduleResolution: "node10", esModuleInterop: true } },
          ],
        },
        moduleNameMapper: { "^(\\.{1,2}/.*)\\.js$": "$1" },
      },
    }[transform];
    const flags = ["--config", JSON.stringify(config), "--runInBand", "--no-cache", TEST_TIMEOUT];
    const node = ["node", ...(isEsm ? ["--experimental-vm-modules"] : [])];
    const { stderr } = await runIsolated(cwd, ...node, bin("jest"), ...flags, "/jest-");
    expect(stderr).toMatch(/Tests: +29 passed/);
    expect(stderr).not.toMatch(/did not exit/);
  });

  test.each(["esm", "cjs"])("runs as a bundle in %s, minified or not", async (format) => {
    const extension = format === "esm" ? "mjs" : "cjs";
    const [plain, minified] = [`bundle.${extension}`, `bundle.min.${extension}`];
    await bundle(cwd, "src/main.ts", plain, `--format=${format}`);
    await bundle(cwd, "src/main.ts", minified, `--format=${format}`, "--minify");
    await expectToPass(cwd, "node", minified);
    await expectToPass(cwd, "node", minified, "worker", publicKey);

    const bare = mkdtempSync(join(scratch, "bare-"));
    copyProject(bare);
    writeFileSync(join(bare, plain), readFileSync(join(cwd, plain)));
    await expectToPass(bare, "node", plain, "portable");
  });
});
