import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { say, use } from "../stand-in/replies.js";
import { BUGGY, FIX, folderWith, repoWith } from "../support/files.js";
import { environment, launch, PROJECT } from "../support/process.js";
import { useModel } from "../support/service.js";

const model = useModel();

/** `main.js` is the bundle that users run. `start.js` shows what is inside it, module by module. */
function start(entry, args, cwd) {
  const log = join(folderWith({ log: "" }), "log");
  const recorder = join(import.meta.dirname, "record-imports.mjs");
  const running = launch(
    process.execPath,
    ["--import", recorder, join(PROJECT, "dist/src/cli", entry), ...args],
    {
      env: environment(model, { IMPORT_LOG: log }),
      cwd,
    },
  );
  const imported = () => readFileSync(log, "utf8");
  const packages = () => [...new Set(imported().match(/(?<=\/node_modules\/)(@[^/]+\/)?[^/]+/g))].sort();
  return Object.assign(running, { imported, packages });
}

async function finished(...args) {
  const running = await start(...args).ended;
  expect(running.code, running.stderr).toBe(0);
  return running;
}

/** The loop is registered with the first on both hosts, and the Anthropic SDK imports the second. */
const ALWAYS_NEEDED = ["@azure/functions", "@opentelemetry/api"];
const isOptionalSdk = (name) =>
  /@azure|opentelemetry|modelcontextprotocol|flagsmith|openfeature|foundry/.test(name) &&
  !ALWAYS_NEEDED.includes(name);

describe.concurrent("what a command loads", () => {
  test("--help does without zod", async () => {
    const { packages } = await finished("start.js", ["--help"]);
    expect(packages()).toContain("commander");
    expect(packages()).not.toContain("zod");
  });

  test("list loads no SDK and no toolchain", async () => {
    const bundled = await finished("main.js", ["list"]);
    expect(bundled.packages()).toEqual(["commander", "env-paths", "is-safe-filename"]);
    const { imported } = await finished("start.js", ["list"]);
    expect(imported()).toContain("/api/");
    expect(imported()).not.toMatch(/\/(toolchains|activities|tools)\//);
  });

  test("run loads no SDK that is not configured", async () => {
    const { marker } = model.script({ action: [use("read_file", { path: "add.sh" }), FIX, say("Fixed.")] });
    const { packages } = await finished("main.js", ["run", `Fix it ${marker}`], repoWith(BUGGY));
    expect(packages()).toContain("@anthropic-ai/sdk");
    expect(packages().filter(isOptionalSdk)).toEqual([]);
  });

  test("nor does serve, which loads every route before an upgrade can replace it", async () => {
    const running = start("main.js", ["serve", "--port", "0"], folderWith());
    await running.printed(/Listening on/);
    await running.kill("SIGTERM");
    expect(running.packages()).toContain("durable-functions");
    expect(running.imported()).toMatch(/chunks\/steering-/);
    expect(running.packages().filter(isOptionalSdk)).toEqual([]);
  });
});
