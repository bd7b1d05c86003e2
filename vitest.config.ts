import { defineConfig } from "vitest/config";

const project = (name, include, more = {}) => ({
  test: { name, include, testTimeout: 120_000, hookTimeout: 120_000, maxConcurrency: 4, ...more },
});

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      project("unit", ["test/unit/**/*.test.ts"]),
      project("embedded", ["test/{blackbox,cli,upgrade}/**/*.test.ts"]),
      project("engine", ["test/{blackbox,engine}/*.test.ts"], {
        provide: { host: "engine" },
        // These spend minutes in package managers and sandboxes, inside steps that no engine affects.
        exclude: ["test/blackbox/{packages,environments}.test.ts"],
        testTimeout: 400_000,
        hookTimeout: 300_000,
      }),
      project("web", ["test/web/*.test.ts"], { expect: { poll: { timeout: 30_000 } } }),
      project("screenshot", ["test/web/screenshot.ts"]),
      project("infra", ["test/infra/*.test.ts"]),
      project("measure", ["test/infra/*.measure.ts"], { testTimeout: 400_000 }),
      project("smoke", ["test/smoke/*.test.ts"], { testTimeout: 600_000 }),
    ],
  },
});
