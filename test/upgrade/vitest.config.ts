import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/upgrade/record.ts"], testTimeout: 60_000, hookTimeout: 60_000 },
});
