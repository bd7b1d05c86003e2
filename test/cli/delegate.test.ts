// @module-tag slow

import { expect, test } from "vitest";
import { hanging, say, use } from "../stand-in/replies.js";
import { BUGGY, FIX, repoWith } from "../support/files.js";
import { cli, environment, startCli, until } from "../support/process.js";
import { useModel } from "../support/service.js";

const model = useModel();

test("a parent killed while its child works carries on with that child, and pays for no stored reply again", async () => {
  const env = environment(model);
  const child = model.script({ action: [FIX, hanging, say("Fixed.")] });
  const parent = model.script({ action: [use("delegate", { workflow: "coder", task: child.marker })] });
  const first = startCli(["run", parent.marker, "--thinking", "off"], env, repoWith(BUGGY));
  const [, id] = await first.printed(/Started run (\w+)/);
  await until(() => child.of("action")[1]);
  await first.kill();

  const record = JSON.parse((await cli(["resume", id, "--json"], env)).stdout);
  expect(record).toMatchObject({ verified: true, changed_files: ["add.sh"] });
  expect(record.unconfirmed_cost_usd).toBeGreaterThan(0);
  expect([parent, child].map((script) => script.of("action").length)).toEqual([2, 3]);
  expect(JSON.parse((await cli(["list", "--json"], env)).stdout).runs).toHaveLength(2);
});

test("a paused parent carries on after its waiting child was cancelled, and pruning spares that child", {
  tags: "exhaustive",
}, async () => {
  const env = environment(model);
  const child = model.script({ action: [use("ask_user", { question: "Which one?" })] });
  const parent = model.script({ action: [use("delegate", { workflow: "coder", task: child.marker })] });
  const first = startCli(["run", parent.marker, "--thinking", "off"], env, repoWith(BUGGY));
  const [, id] = await first.printed(/Started run (\w+)/);
  const list = async () => JSON.parse((await cli(["list", "--json"], env)).stdout).runs;
  const waiting = await until(async () => (await list()).find(({ status }) => status === "waiting"));
  await first.kill();
  await cli(["cancel", waiting.id], env);
  await cli(["prune", "--older-than", "0"], env);
  expect(await list()).toHaveLength(2);

  expect(JSON.parse((await cli(["resume", id, "--json"], env)).stdout).status).toBe("completed");
  expect(parent.of("action")[1].text).toContain('It ended as "cancelled"');
});
