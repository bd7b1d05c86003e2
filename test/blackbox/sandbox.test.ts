import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { call, calls, held, say, use } from "../stand-in/replies.js";
import { folderWith, repoWith, scratchRoot } from "../support/files.js";
import { hasSandbox } from "../support/sandbox.js";
import { useService } from "../support/service.js";
import { startWebServer } from "../support/web.js";

const site = await startWebServer((_request, response) => response.end("REACHED"));
const home = folderWith({
  ".ssh/id_ed25519": "CREDENTIAL",
  ".npmrc": "CREDENTIAL",
  "bin/greet": { content: "#!/bin/sh\necho hello", mode: 0o755 },
});
const shared = folderWith({ "data.txt": "SHARED" });

// Each probe is the repository's own check, so no rule, hook or path test is in its way.
const service = useService(
  {
    "workflows.yaml": `
defaults: { thinking_level: off }
workflows:
  online: { permissions: { net_access: true } }
  sharing: { sandbox: { read: [${shared}] } }
  surrounding: { sandbox: { read: [${scratchRoot}] } }
  shell: { permissions: { shell_exec: true }, approvals: { allow: [run_command] } }
`,
  },
  { HOME: home, PATH: `${home}/bin:${process.env.PATH}` },
);

async function probe(script, { files, ...options } = {}) {
  const run = await service.run(
    { action: [use("run_test_suite")] },
    { files: { "probe.sh": script, ...files }, checks: ["sh probe.sh"], ...options },
  );
  return run.outputs[0];
}
const isLinux = process.platform === "linux";
const GET_SITE = `node -e 'fetch("${site.url}").then((r) => r.text()).then(console.log, () => console.log("CUT OFF"))'`;

describe.skipIf(!hasSandbox).concurrent("a command in the sandbox", () => {
  test("can write the checkout and a temporary folder, and nothing else", async () => {
    const outside = folderWith();
    const targets = [
      "here",
      "$TMPDIR/t",
      "$HOME/h",
      ".git",
      "../git/config",
      "/usr/planted-by-test",
      `${home}/bin/greet`,
      `${outside}/x`,
    ];
    const output = await probe(
      targets.map((path, index) => `(: >> "${path}") 2>/dev/null && echo wrote-${index}`).join("\n"),
    );
    expect(output.match(/wrote-\d/g)).toEqual(["wrote-0", "wrote-1", "wrote-2"]);
    expect(readdirSync(outside)).toEqual([]);
  });

  test("cannot read credentials, the service's data, the user's repository or another run", async () => {
    const gate = held(say("Done."));
    const other = await service.start({ action: [gate] }, { files: { "theirs.txt": "CREDENTIAL" } });
    await gate.requested;
    const repo = repoWith({ "a.txt": "" });
    folderWith({ "uncommitted.txt": "CREDENTIAL" }, repo);
    const data = service.env.SIXPHASE_HOME;
    const paths = [
      `${home}/.ssh/id_ed25519`,
      `${home}/.npmrc`,
      `${repo}/uncommitted.txt`,
      `${data}/workspaces/${other.id}/files/theirs.txt`,
      `${data}/runs/*/spec.json`,
      `${service.configFolder}/*`,
      "/proc/[0-9]*/environ",
    ];
    const run = await service.run(
      { action: [use("run_test_suite")] },
      { repo, checks: [`greet; cat ${paths.join(" ")} 2>/dev/null | tr '\\0' ' '`] },
    );
    gate.release();

    const output = run.outputs[0].split("\n").slice(1).join("\n");
    expect(output).toContain("hello");
    expect(output).not.toMatch(/CREDENTIAL|"task"|workflows:|ANTHROPIC/);
  });

  test("can read a folder that the operator shares, and only then", { tags: "slow" }, async () => {
    expect(await probe(`cat ${shared}/data.txt`, { workflow: "sharing" })).toContain("SHARED");
    expect(await probe(`cat ${shared}/data.txt`)).not.toContain("SHARED");
  });

  test("keeps the toolchains of a home folder that lies inside a readable one, and no more of it", {
    tags: "slow",
  }, async () => {
    const output = await probe(`greet; cat ${home}/.npmrc ${service.configFolder}/*`, {
      workflow: "surrounding",
    });
    expect(output).toContain("hello");
    expect(output).not.toMatch(/CREDENTIAL|workflows:/);
  });

  test.skipIf(!isLinux)("has no network unless it is granted, or is the setup", async () => {
    expect(await probe(GET_SITE)).toContain("CUT OFF");
    expect(await probe(GET_SITE, { workflow: "online" })).toContain("REACHED");
    expect(
      await probe("cat got", {
        files: { "get.sh": `${GET_SITE} > got`, "sixphase.yaml": "setup: sh get.sh" },
      }),
    ).toContain("REACHED");
  });

  test("of the agent's own cannot open a protected file, even through git", { tags: "slow" }, async () => {
    const attempts = ["cat .env", "git show HEAD:.env", "cat a.txt"].map((command) =>
      calls(call("run_command", { command })),
    );
    const run = await service.run(
      { action: attempts },
      { workflow: "shell", files: { ".env": "HUSH=1", "a.txt": "fine" } },
    );
    expect(run.outputs.join()).not.toContain("HUSH");
    expect(run.outputs[1]).toContain("Git is not available");
    expect(run.outputs[2]).toContain("fine");
    expect(run.all("denied")).toEqual([]);
  });
});

describe
  .skipIf(!hasSandbox)
  .concurrent(
    "an ordinary project passes its tests in the sandbox, listening on loopback",
    { tags: "slow" },
    () => {
      const has = (...command) =>
        spawnSync(command[0], command.slice(1), {
          env: { PATH: process.env.PATH, HOME: home, GOTOOLCHAIN: "local" },
        }).status === 0;
      const expectVerified = async (files) => {
        const run = await service.run(
          { action: [use("write_file", { path: "NOTES", content: "x" })] },
          { files },
        );
        expect(run.record, run.all("verification")[0]?.output ?? run.record.error).toMatchObject({
          verified: true,
          changed_files: ["NOTES"],
        });
      };

      test("Node", () =>
        expectVerified({
          "package.json": '{"scripts":{"test":"node --test"}}',
          "a.test.js": `require("node:test")("serves", async () => {
        const server = require("node:http").createServer((_, r) => r.end("ok")).listen(0, "127.0.0.1");
        await require("node:events").once(server, "listening");
        require("node:assert").equal(await (await fetch("http://127.0.0.1:" + server.address().port)).text(), "ok");
        require("node:child_process").execSync("git rev-parse HEAD && git status");
        server.close().closeAllConnections();
      });`,
        }));

      test.runIf(process.env.CI || has("python3", "-m", "pytest", "--version"))("Python", () =>
        expectVerified({
          "pyproject.toml": '[project]\nname = "a"\nversion = "1"\n',
          "test_a.py": `import multiprocessing, socket
def test_serves(tmp_path):
    (tmp_path / "a").write_text("a")
    multiprocessing.Lock()
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(("localhost", server.getsockname()[1])).close()
`,
        }),
      );

      test.runIf(has("/usr/bin/python3", "-m", "venv", "-h"))(
        "Python, importing the agent's code and not an installed copy",
        async () => {
          const files = {
            "pyproject.toml": "",
            "src/shop/__init__.py": "PRICE = 1\n",
            "check.py": "import shop\nassert shop.PRICE == 1\n",
            "install.sh":
              "/usr/bin/python3 -m venv --without-pip .venv && cp -r src/shop .venv/lib/python3*/site-packages",
            "sixphase.yaml": "setup: sh install.sh\nchecks: [.venv/bin/python check.py]",
          };
          const breakIt = use("write_file", { path: "src/shop/__init__.py", content: "PRICE = 2\n" });
          const run = await service.run({ action: [use("run_test_suite"), breakIt] }, { files });
          expect(run.outputs[0]).toContain("PASSED");
          expect(run.record).toMatchObject({ stop_reason: "checks_failed", verified: false });
        },
      );

      test.runIf(process.env.CI || has("go", "version"))("Go", { timeout: 400_000 }, () =>
        expectVerified({
          "go.mod": "module a\n\ngo 1.19\n",
          "a_test.go": `package a
import ("net"; "testing")
func TestServes(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil { t.Fatal(err) }
	if _, err := net.Dial("tcp", server.Addr().String()); err != nil { t.Fatal(err) }
}
`,
        }),
      );
    },
  );
