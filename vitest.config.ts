import { defineConfig } from "vitest/config";

/** A test with neither tag runs in `npm test`. docs/development.md says how to choose. */
const TAGS = [
  { name: "slow", description: "Left out of npm test, and run by CI" },
  { name: "exhaustive", description: "Left out of npm test and of CI, and run by npm run test:all" },
];

const project = (name, include, more = {}) => ({
  test: {
    name,
    include,
    tags: TAGS,
    isolate: false,
    // The library is tested as Node loads it.
    server: { deps: { external: [/\/dist\//] } },
    setupFiles: ["test/support/file-setup.ts"],
    testTimeout: 300_000,
    hookTimeout: 300_000,
    maxConcurrency: 4,
    ...more,
  },
});

/** These use the engine's own parts: HTTP, entities, timers, queues, children and purging. The others test what steps do. */
const DEPEND_ON_THE_ENGINE = [
  "api",
  "approval-layer",
  "damage",
  "delays",
  "delegate",
  "deployment-check",
  "feature-retries",
  "forge",
  "images",
  "limits",
  "page",
  "prune",
  "routing",
  "steering",
];
const ON_ENGINE = { provide: { host: "engine" }, testTimeout: 400_000, hookTimeout: 300_000 };

export default defineConfig({
  test: {
    maxWorkers: 3,
    tags: TAGS,
    globalSetup: ["test/support/global-setup.ts"],
    projects: [
      project("unit", ["test/unit/**/*.test.ts"]),
      project("embedded", ["test/{blackbox,cli,library,upgrade}/**/*.test.ts"]),
      project(
        "engine",
        ["test/engine/*.test.ts", `test/blackbox/{${DEPEND_ON_THE_ENGINE}}.test.ts`],
        ON_ENGINE,
      ),
      project("engine-all", ["test/{blackbox,engine}/*.test.ts"], ON_ENGINE),
      project("web", ["test/web/*.test.ts"], { expect: { poll: { timeout: 30_000 } } }),
      project("screenshot", ["test/web/screenshot.ts"]),
      project("faults", ["test/faults/*.test.ts"], { testTimeout: 600_000 }),
      project("infra", ["test/infra/*.test.ts"]),
      project("measure", ["test/infra/*.measure.ts"], { testTimeout: 400_000 }),
      project("smoke", ["test/smoke/*.test.ts"], { testTimeout: 600_000 }),
    ],
  },
});
