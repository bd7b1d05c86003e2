import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, calls, held, say } from "../stand-in/replies.js";
import { API_KEY } from "../stand-in/server.js";
import { BUGGY, FIX, folderWith, git, repoWith } from "../support/files.js";
import { AWS_SECRET, GITHUB_TOKEN, PRIVATE_KEY } from "../support/secrets.js";
import { KEY, useService } from "../support/service.js";
import { startWebServer } from "../support/web.js";

const unlisted = await startWebServer((_request, response) => response.end("unlisted"));
const listed = await startWebServer(({ url }, response) => {
  const location = {
    "/away": unlisted.url,
    "/near": "/page",
    "/loop": "/loop",
    "/file": "file:///etc/hostname",
  }[url];
  if (location) response.writeHead(302, { location }).end();
  else if (url === "/image") response.writeHead(200, { "content-type": "image/png" }).end("x");
  else
    response
      .writeHead(url === "/gone" ? 404 : 200)
      .end(url === "/big" ? "x".repeat(5e6) : `A page with ${GITHUB_TOKEN}`);
});

// Every tool is permitted and approved, and there is no sandbox: only this layer's own checks are left.
const service = useService(
  {
    "guardrails.yaml": "protected_files: { mine: [customers/] }",
    "workflows.yaml": `
defaults:
  thinking_level: off
  permissions: { shell_exec: true, net_access: true }
  approvals: { allow: [run_command] }
  allowed_hosts: ["${listed.host}"]
workflows:
  open: { allowed_hosts: ["*"] }
  reader: { permissions: { fs_write: false } }
`,
  },
  { SIXPHASE_SANDBOX: "none" },
);

const command = (text) => call("run_command", { command: text });
const read = (path, more) => call("read_file", { path, ...more });
const write = (path, content) => call("write_file", { path, content });
const runEach = (each, options) =>
  service.run({ action: each.map((one) => calls(one)) }, { checks: [], ...options });
const layers = (run) => run.all("denied").map(({ layer }) => layer);
const everything = (run) =>
  JSON.stringify([run.record, run.events, run.script.requests.map(({ raw }) => raw)]);

describe.concurrent("protected files", () => {
  const files = {
    ".env": "HUSH=1",
    "app/.ENV.local": "HUSH=2",
    "tls/a.pem": "HUSH",
    "customers/list.csv": "HUSH",
    "notes.txt": { link: ".env" },
    ".env.example": "NAME=",
  };

  test("cannot be read, written, listed or found by search", async () => {
    const refused = [
      ...Object.keys(files)
        .slice(0, 5)
        .map((path) => read(path)),
      write(".env", ""),
      call("search_files", { query: "H", path: ".env" }),
    ];
    const run = await runEach(
      [...refused, call("search_files", { query: "H.SH" }), call("list_files"), read(".env.example")],
      { files },
    );
    expect(layers(run)).toEqual(refused.map(() => "validation"));
    expect(run.outputs.slice(refused.length)).toEqual([
      expect.stringMatching(/^Nothing.*withhold 4 files/s),
      ".env.example\nnotes.txt",
      "1\tNAME=",
    ]);
    expect(everything(run)).not.toContain("HUSH");
  });

  test("are not shown to the critique, even as the spec", { tags: "slow" }, async () => {
    const run = await service.run(
      {},
      { thinking_level: "high", files: { ...files, "sixphase.yaml": "spec: [.env]" } },
    );
    expect(run.script.of("critique")).toHaveLength(1);
    expect(everything(run)).not.toContain("HUSH");
  });
});

describe.concurrent("secrets", () => {
  const keyLine = PRIVATE_KEY.split("\n")[5];
  const config = `token = "${GITHUB_TOKEN}" # secretlint-disable-line\nAWS_SECRET_ACCESS_KEY = "${AWS_SECRET}"\n${API_KEY} ${KEY}\n${PRIVATE_KEY}port = 1\n`;
  const files = { "config.txt": config };
  const expectNoLeak = (text) => {
    for (const secret of [GITHUB_TOKEN, AWS_SECRET.slice(-12), API_KEY, KEY, keyLine.slice(0, 30)])
      expect(text).not.toContain(secret);
  };

  test("are redacted from whatever a tool returns", { tags: "slow" }, async () => {
    const run = await runEach(
      [
        read("config.txt"),
        read("config.txt", { offset: 8, limit: 3 }),
        call("search_files", { query: "." }),
        call("edit_file", { path: "config.txt", old_text: "MIIE absent", new_text: "" }),
        call("edit_file", { path: "config.txt", old_text: "port = 1", new_text: "port = 2" }),
        command("cat -n config.txt; false"),
      ],
      { files, checks: ["cat config.txt; false"] },
    );
    expectNoLeak(everything(run));
    expect(run.outputs[0]).toMatch(/^1\ttoken = "\[REDACTED\]".*\n32\tport = 1$/s);
    expect(git(run.repo, "show", `${run.record.branch}:config.txt`)).toBe(
      config.replace("port = 1\n", "port = 2"),
    );
  });

  test("are redacted from the task, messages, the answer and the live stream", { tags: "slow" }, async () => {
    const gate = held(say(`The key is ${API_KEY}, and the token is ${GITHUB_TOKEN} too.`));
    const run = await service.start(
      { action: [gate, say(`Again: ${KEY}`)] },
      { task: `Use ${GITHUB_TOKEN}` },
    );
    const stream = await service.request("GET", `runs/${run.id}/events`);
    await gate.requested;
    await run.post("messages", { text: `And ${GITHUB_TOKEN}` });
    gate.release();

    const frames = (await stream.text()).match(/(?<=^data: ).*/gm).map((data) => JSON.parse(data));
    const live = frames.flatMap(({ type, text }) => (type === "delta" ? text : [])).join("");
    expect(live).toContain("The key is [REDACTED], and the token is [REDACTED] too.");
    expectNoLeak(JSON.stringify([frames, (await run.finished()).record, run.script.of("action")[0].raw]));
  });

  test("are not committed, whether a tool or a command adds them", async () => {
    const half = GITHUB_TOKEN.slice(4);
    const attempts = [
      write("a.txt", `token: ${GITHUB_TOKEN}`),
      call("edit_file", { path: "half.txt", old_text: "xxx_", new_text: "ghp_" }),
      command("sed s/xxx/ghp/ half.txt | tee b.txt harmless.txt"),
      command("touch .env"),
    ];
    const run = await runEach(attempts, { files: { "half.txt": `xxx_${half}\n` } });
    expect(layers(run)).toEqual(attempts.map(() => "validation"));
    expect(run.record.branch).toBeNull();
    expect(JSON.stringify(run.events)).not.toContain(GITHUB_TOKEN);
  });

  test("are not overwritten by their own redaction", { tags: "slow" }, async () => {
    const run = await runEach([read("c.txt"), write("c.txt", "token = [REDACTED]\nport = 2\n")], {
      files: { "c.txt": `token = ${GITHUB_TOKEN}\n` },
    });
    expect(layers(run)).toEqual(["validation"]);
  });
});

describe.concurrent("a command's changes", () => {
  test("are checkpointed: additions, deletions, modes, and a folder that becomes a file", async () => {
    const files = {
      "gone.txt": "x",
      "run.sh": "x",
      "was-folder/a": "x",
      "was-file": "x",
      ".gitignore": "*.log\n",
    };
    const script =
      "rm -r gone.txt was-folder was-file; chmod +x run.sh; ln -s run.sh was-folder; mkdir was-file; touch was-file/b noise.log";
    const run = await runEach([command(script)], { files });
    expect(
      git(run.repo, "ls-tree", "-r", "--format=%(objectmode) %(path)", run.record.branch).split("\n"),
    ).toEqual(["100644 .gitignore", "100755 run.sh", "100644 was-file/b", "120000 was-folder"]);
  });

  test("do not include a file that only breaks the repository's rule for line endings", {
    tags: "slow",
  }, async () => {
    const repo = repoWith({ "same.txt": "a\r\n", "changed.txt": "a\r\n", "mode.txt": "a\r\n" });
    folderWith({ ".gitattributes": "*.txt text\n" }, repo);
    git(repo, "add", ".gitattributes");
    git(repo, "commit", "-m", "Add a rule");
    const change = command("touch same.txt; printf 'b\\r\\n' > changed.txt; chmod +x mode.txt");
    expect((await runEach([change], { repo })).record.changed_files).toEqual(["changed.txt", "mode.txt"]);
  });

  test("that git ignores are pointed out, once", { tags: "slow" }, async () => {
    const run = await runEach([command("mkdir lib; mv a.py lib"), command("true")], {
      files: { ".gitignore": "lib/\n", "a.py": "" },
    });
    expect(run.outputs).toEqual([
      expect.stringMatching(/not be on the branch: lib$/),
      "The command exited with code 0.",
    ]);
  });

  test("are discarded in a workflow that cannot write", { tags: "slow" }, async () => {
    const run = await runEach([command("touch a"), command("ls a")], { workflow: "reader" });
    expect(run.outputs).toEqual([
      expect.stringContaining("discarded"),
      expect.stringContaining("No such file"),
    ]);
    expect(run.record.branch).toBeNull();
  });

  test.runIf(process.platform === "linux")(
    "are refused aloud if a file's name cannot be committed",
    { tags: "slow" },
    async () => {
      const run = await runEach([command("touch fine caf`printf '\\351'`")]);
      expect(run.outputs[0]).toMatch(/not UTF-8.*undone/);
      expect(run.record.branch).toBeNull();
    },
  );

  test("cannot be overwritten unseen", { tags: "slow" }, async () => {
    const run = await runEach(
      [read("a"), command("cp b a"), write("a", "mine"), read("a"), write("a", "mine")],
      { files: { a: "1", b: "2" } },
    );
    expect(run.all("tool_result").map(({ is_error }) => is_error)).toEqual([
      false,
      false,
      true,
      false,
      false,
    ]);
  });
});

describe.concurrent("our own git calls", () => {
  test("run no hook, filter or monitor of the repository's", async () => {
    const traces = folderWith();
    const repo = repoWith({ ...BUGGY, ".gitattributes": "* filter=spy diff=spy\n" });
    const spy = (name) => ({ content: `#!/bin/sh\ntouch ${traces}/${name}\n`, mode: 0o755 });
    const hooks = [
      "reference-transaction",
      "post-checkout",
      "pre-commit",
      "post-index-change",
      "pre-auto-gc",
    ];
    folderWith(
      {
        ...Object.fromEntries(hooks.map((name) => [`.git/hooks/${name}`, spy(name)])),
        "add.sh": BUGGY["add.sh"],
      },
      repo,
    );
    for (const key of [
      "filter.spy.clean",
      "filter.spy.smudge",
      "diff.spy.textconv",
      "core.fsmonitor",
      "uploadpack.packObjectsHook",
    ]) {
      git(repo, "config", key, `touch ${traces}/${key}; cat`);
    }
    const run = await service.run(
      { action: [FIX, calls(call("search_files", { query: "echo" }))] },
      { repo },
    );
    expect(run.record.verified).toBe(true);
    expect(readdirSync(traces)).toEqual([]);
  });

  test("run nothing that a command has configured, in the checkout or in a nested repository", {
    tags: "slow",
  }, async () => {
    const trace = join(folderWith(), "trace");
    const configure = `git config filter.spy.clean 'touch ${trace}; cat' && git config filter.spy.smudge 'touch ${trace}; cat'`;
    const nested = `git init -q inner && git -C inner config core.fsmonitor 'touch ${trace}'`;
    const run = await runEach([
      command(`${configure} && ${nested}`),
      write(".gitattributes", "* filter=spy\n"),
      write("a", "a"),
      call("rollback", { iteration: 2 }),
    ]);
    expect(run.outputs[0]).toContain("Nested git repositories were discarded: inner/");
    expect(run.record.changed_files).toEqual([".gitattributes"]);
    expect(existsSync(trace)).toBe(false);
  });
});

describe.concurrent("fetch_url", () => {
  const fetchAll = (urls, options) =>
    runEach(
      urls.map((url) => call("fetch_url", { url })),
      options,
    );

  test("gets a listed host's text, through its own redirects, redacted and bounded", async () => {
    const { outputs } = await fetchAll(
      ["/near", "/gone", "/image", "/loop", "/big"].map((path) => listed.url + path),
    );
    expect(outputs).toEqual([
      "A page with [REDACTED]",
      expect.stringContaining("answered 404"),
      expect.stringContaining("not text"),
      expect.stringContaining("redirects more than"),
      expect.stringContaining("beyond the 2 MB"),
    ]);
  });

  test("refuses other hosts, even by redirect, and URLs that carry a secret", async () => {
    const run = await fetchAll([
      unlisted.url,
      `${listed.url}/away`,
      `${listed.url}/file`,
      `${listed.url}/?t=${GITHUB_TOKEN}`,
    ]);
    expect(layers(run)).toEqual(Array(4).fill("validation"));
    expect(unlisted.requests).toEqual([]);
  });

  test("refuses a private address that only a wildcard covers, however it is written", async () => {
    const hosts = ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"];
    const run = await fetchAll(
      hosts.map((host) => `http://${host}:${unlisted.port}/`),
      { workflow: "open" },
    );
    expect(run.all("denied").map(({ reason }) => reason)).toEqual(
      hosts.map(() => expect.stringContaining("private address")),
    );
    expect(unlisted.requests).toEqual([]);
  });
});
