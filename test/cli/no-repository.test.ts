// @module-tag slow

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { call, calls, json, say, use } from "../stand-in/replies.js";
import { folderWith } from "../support/files.js";
import { appWith, defineTool } from "../support/library.js";
import { CLI, cli, environment, startCli } from "../support/process.js";
import { useModel } from "../support/service.js";

const model = useModel();

const WORKFLOWS = `
defaults: { thinking_level: off }
workflows:
  typed: { output_schema: { type: object, properties: { total: { type: integer } }, required: [total] } }
  desk: { tools: [look_up] }
`;
const configured = () => environment(model, { SIXPHASE_CONFIG: folderWith({ "workflows.yaml": WORKFLOWS }) });
const write = (path, content) => call("write_file", { path, content });
const idIn = ({ stderr }) => stderr.match(/Started run (\w+)/)[1];
const OF_GIT = /branch|repository/i;

describe.concurrent("run --no-repo", () => {
  test("works in any folder, and its files are listed, printed and saved", async () => {
    const [env, folder] = [configured(), folderWith({ "in.csv": "a,1\n" })];
    const report = "é\x1b[2J\r\nno end";
    const action = [
      use("read_file", { path: "attachments/in.csv" }),
      calls(write("out/report.txt", report), write("b.txt", "B\n")),
      say("Written."),
    ];
    const run = await cli(
      ["run", model.script({ action }).marker, "--no-repo", "--attach", "in.csv"],
      env,
      folder,
    );
    const id = idIn(run);
    const files = (...args) => cli(["files", id, ...args], env, folder);

    expect(run.code, run.stderr).toBe(0);
    expect(run.stdout).toMatch(new RegExp(`b.txt, out/report.txt\n.*sixphase files ${id} --out`));
    expect(run.stdout).toContain(`sixphase revise ${id}`);
    expect(run.stdout + run.stderr).not.toMatch(OF_GIT);
    expect((await files()).stdout).toBe("BYTES  PATH\n2      b.txt\n14     out/report.txt\n");
    expect((await files("./out/report.txt")).stdout).toBe(report);
    expect(JSON.parse((await files("b.txt", "--json")).stdout)).toEqual({
      path: "b.txt",
      size: 2,
      data: "Qgo=",
    });
    expect(await files("out")).toMatchObject({ code: 2, stderr: expect.stringContaining('no file "out"') });

    const saved = JSON.parse((await files("--out", "new", "--json")).stdout).files;
    expect(saved.map(({ saved_to }) => readFileSync(saved_to, "utf8"))).toEqual(["B\n", report]);
    expect(readFileSync(join(folder, "new/b.txt"), "utf8")).toBe("B\n");

    if (process.platform !== "linux") return;
    const onTerminal = ["-qec", `${process.execPath} ${CLI} files ${id} out/report.txt`, "/dev/null"];
    expect(execFileSync("script", onTerminal, { env, encoding: "utf8" })).toBe("é\r\nno end\r\n");
  });

  test("gives a typed output, takes the next turn, and feeds another run", async () => {
    const env = configured();
    const script = model.script({ action: [json({ total: 41 })] });
    const first = await cli(["run", script.marker, "--no-repo", "--workflow", "typed"], env);
    expect(first.stdout).toMatch(/^Output +\{\n +"total": 41\n/m);
    expect(first.stdout).not.toMatch(/^Answer/m);

    const next = model.scriptAfter(script, { action: [json({ total: 42 })] });
    const second = await cli(["revise", idIn(first), `One more ${next.marker}`], env);
    expect(second.stdout).toMatch(new RegExp(`^Follows +${idIn(first)}`, "m"));
    expect(second.stderr).toContain(`Next turn: after run ${idIn(first)}`);
    expect(second.stdout + second.stderr).not.toMatch(/fork|branch/i);

    const fed = model.script();
    const from = [first, second].flatMap((run) => ["--from", idIn(run)]);
    const third = await cli(["run", fed.marker, "--no-repo", ...from], env);
    expect(third.stdout).toContain(`${idIn(first)}, ${idIn(second)}`);
    expect(fed.of("action")[0].text).toMatch(/"total": 41.*"total": 42/s);
  });

  test.for([["--repo", "."], ["--ref", "main"], ["--push"], ["--pull-request"]])(
    "refuses %s",
    async (flag) => {
      const { code, stderr } = await cli(["run", "x", ...flag, "--no-repo"], environment(model));
      expect([code, stderr]).toEqual([
        2,
        expect.stringMatching(new RegExp(`--no-repo.*cannot be used.*${flag[0]}`)),
      ]);
    },
  );

  test("is suggested outside a repository", async () => {
    const { code, stderr } = await cli(["run", "x"], environment(model), folderWith());
    expect([code, stderr]).toEqual([2, expect.stringContaining("--no-repo")]);
  });
});

describe.concurrent("with a program's tools", () => {
  test("no command offers to resume its run, or to follow it up", async () => {
    const env = { ...configured(), ANTHROPIC_API_KEY: "" };
    const tools = [
      defineTool({ name: "look_up", description: "Looks.", input: z.object({}), run: () => "" }),
    ];
    const app = await appWith([{ calls: [["ask_user", { question: "Who?" }]] }], {
      home: env.SIXPHASE_HOME,
      tools,
      workflows: { desk: { tools: ["look_up"] } },
    });
    const { id } = await app.run({ workflow: "desk", task: "Look" });
    await app.close();

    const watching = startCli(["watch", id], env);
    await watching.printed(/Answer with/);
    const said = [await watching.kill("SIGINT")];
    for (const args of [
      ["list"],
      ["show", id],
      ["resume", id],
      ["approve", id, "--reason", "Ann"],
      ["send", id, "Hi"],
    ])
      said.push(await cli(args, env));
    for (const { stderr } of said) {
      expect(stderr).toContain(`Run ${id} needs the tool look_up`);
      expect(stderr).not.toMatch(/sixphase resume|It goes on|ANTHROPIC_API_KEY/);
    }

    const { stderr } = await cli(["cancel", id], env);
    expect(stderr).toContain(`sixphase files ${id}`);
    expect(stderr).not.toMatch(OF_GIT);
    const { stdout } = await cli(["show", id], env);
    expect(stdout).toContain("cancelled");
    expect(stdout).not.toContain("sixphase revise");
  });

  test("doctor names a workflow that lists them, and checks the rest", async () => {
    const { code, stdout } = await cli(["doctor", "--json"], configured(), folderWith());
    expect(code, stdout).toBe(0);
    expect(JSON.parse(stdout)).toEqual(
      expect.arrayContaining([
        {
          subject: "workflow",
          status: "warning",
          detail: expect.stringContaining('"desk" needs the tool look_up'),
        },
        expect.objectContaining({ subject: "model", status: "ok" }),
      ]),
    );
  });
});
