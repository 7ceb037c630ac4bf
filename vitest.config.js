import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path) => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^dcps$/, replacement: source("src/index.ts") },
      { find: /^dcps\/codegen$/, replacement: source("codegen/index.ts") },
      { find: /^dcps\/(\w+)$/, replacement: source("src/$1/index.ts") },
    ],
  },
  test: {
    // Only on the main thread of a process does a participant use libzmq, as most programs will.
    pool: "forks",
    // Tests provoke these by the hundred, and those that expect one listen for it.
    execArgv: ["--disable-warning=DdsWarning"],
    maxWorkers: "100%",
    testTimeout: 60_000,
    // On a busy disk, removing a test's folder takes longer than the 10 s that Vitest gives a hook.
    hookTimeout: 300_000,
    coverage: {
      include: ["{src,codegen}/**/*.ts"],
      exclude: ["**/generated/**"],
      reporter: ["text-summary", "html"],
      reportsDirectory: "reports/coverage",
      reportOnFailure: true,
    },
    projects: [
      {
        extends: true,
        test: { name: "quick", isolate: false, include: ["test/**/*.test.ts"], exclude: ["test/{slow,package}/**"] },
      },
      {
        extends: true,
        test: {
          name: "package",
          include: ["test/package/*.test.ts"],
          globalSetup: "test/package/pack.ts",
          maxConcurrency: 3,
          testTimeout: 600_000,
        },
      },
      { extends: true, test: { name: "slow", include: ["test/slow/**/*.test.ts"], testTimeout: 600_000 } },
    ],
  },
});
