// @module-tag slow

import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { use } from "../stand-in/replies.js";
import { BUGGY, folderWith, repoWith } from "../support/files.js";
import { overStdio } from "../support/mcp.js";
import { cli, environment, startCli, until } from "../support/process.js";
import { useModel } from "../support/service.js";

const model = useModel();
const holds = (folder, text) => spawnSync("grep", ["-rqF", text, folder]).status === 0;

test("a call that a crash interrupted is not repeated, its server is stopped, and no token is stored", async () => {
  const [mark, token] = [randomUUID(), randomUUID()];
  const config = folderWith({
    "mcp.yaml": JSON.stringify({
      servers: { slow: { ...overStdio(mark), env_from: { TOKEN: "SIXPHASE_MCP_SLOW" } } },
    }),
    "workflows.yaml":
      "defaults: { thinking_level: off, mcp_servers: [slow], approvals: { allow: ['mcp__*'] } }",
  });
  const env = environment(model, { SIXPHASE_CONFIG: config, SIXPHASE_MCP_SLOW: token });
  const action = [
    use("mcp__slow__get-env"),
    use("mcp__slow__trigger-long-running-operation", { duration: 50, steps: 1 }),
  ];
  const script = model.script({ action });
  const running = startCli(["run", script.marker], env, repoWith(BUGGY));
  const [, id] = await running.printed(/Started run (\w+)\n/);
  await until(() => holds(env.SIXPHASE_HOME, '"2.call.0"'));
  await running.kill();

  expect((await cli(["resume", id], env)).code).toBe(0);
  expect(script.of("action").at(-1).results[1].content).toMatch(
    /interrupted.*outcome of this call is unknown/,
  );
  expect(execFileSync("ps", ["-axww", "-o", "command="], { encoding: "utf8" })).not.toContain(mark);
  expect([holds(env.SIXPHASE_HOME, "SIXPHASE_MCP_SLOW"), holds(env.SIXPHASE_HOME, token)]).toEqual([
    true,
    false,
  ]);
});
