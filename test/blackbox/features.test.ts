import { describe, expect, test } from "vitest";
import { call, calls, failing, hanging, held, say } from "../stand-in/replies.js";
import {
  ACCEPT,
  batchEnded,
  featureProject,
  history,
  reject,
  runBatch,
  startBatch,
  writing,
} from "../support/features.js";
import { folderWith, git, gitBytes, repoWith } from "../support/files.js";
import { until } from "../support/process.js";
import { GITHUB_TOKEN } from "../support/secrets.js";
import { useService } from "../support/service.js";

const service = useService({
  "workflows.yaml":
    "workflows:\n  coder: { permissions: { shell_exec: true }, approvals: { allow: [run_command] } }\n  critic: { thinking_level: off }",
});
const project = (features, options) => featureProject(service.model, features, options);
const SLOW = { timeout: 300_000 };

describe.concurrent("a batch", SLOW, () => {
  test("takes features by dependency, priority and file order, and marks each in its own commit", async () => {
    const { repo, text, landed } = project([
      { id: "last", priority: 2 },
      { id: "second", priority: 1, depends_on: ["first"] },
      { id: "first", priority: 1, steps: ["Open it"] },
    ]);
    const batch = await runBatch(service, { repo });

    expect(batch).toMatchObject({
      status: "completed",
      branch: "sixphase/features",
      accepted: ["last", "second", "first"],
    });
    expect(batch.features[2]).toMatchObject({
      id: "first",
      category: null,
      passes: true,
      attempts: [{ thinking_level: "low", outcome: "accepted" }],
    });
    expect(landed()).toEqual(["first", "second", "last"]);
    expect(git(repo, "show", "--name-only", "--format=", "sixphase/features").split("\n")).toEqual([
      "feature_list.json",
      "last.txt",
    ]);
    expect(String(gitBytes(repo, "show", "sixphase/features:feature_list.json"))).toBe(
      text.replaceAll("false", "true"),
    );
    expect(git(repo, "status", "--porcelain", "--branch")).toBe("## main");

    const { runs } = await service.get("runs?limit=200");
    const own = runs.filter(({ batch_id }) => batch_id === batch.id);
    expect(
      own
        .map(({ workflow }) => workflow)
        .sort()
        .join(),
    ).toMatch(/^(coder,){3}(critic,){3}gate,gate,gate$/);
    expect(batch.cost_usd).toBeCloseTo(
      own.reduce((sum, { cost_usd }) => sum + cost_usd, 0),
      6,
    );
  });

  test("shows the critic the diff, the summary and the changed tests, but no trace and no way to write", async () => {
    const coder = () => writing({ "A.txt": "ok\n", "test/unit.sh": "true\n" });
    const { repo, requestsOf } = project([{ id: "A", steps: ["Press the button"] }], { coder });
    await runBatch(service, { repo });

    const [{ text, body }] = requestsOf("critic", "A");
    expect(requestsOf("coder", "A")[0].text).toContain("- Press the button");
    expect(text).toMatch(
      /Press the button.*It looked\. It worked\..*define the checks">\ntest\/unit.sh.*-test ! -f broken.*\+ok/s,
    );
    expect(text).not.toContain("CODER-TRACE");
    expect(body.tools.map(({ name }) => name)).toEqual([
      "list_files",
      "search_files",
      "read_file",
      "use_skill",
    ]);
  });

  test("retries one level up with the reason, then leaves the feature and its dependants, and goes on", {
    tags: "slow",
  }, async () => {
    const coder = (id, attempt) =>
      id === "hard" && attempt === 2 ? writing({ "hard.txt": "wrong\n" }) : undefined;
    const critic = (id, nth) =>
      id === "hard" ? [reject("It is a stub."), ACCEPT, reject("It is still a stub.")][nth - 1] : ACCEPT;
    const features = [
      { id: "hard" },
      { id: "child", depends_on: ["hard"] },
      { id: "grandchild", depends_on: ["child"] },
      { id: "easy", category: "Hook" },
    ];
    const { repo, requestsOf, landed } = project(features, { coder, critic });
    const batch = await runBatch(service, { repo });

    const [hard, , , easy] = batch.features;
    expect(batch.features.map(({ status, passes }) => `${status} ${passes}`)).toEqual([
      "failed false",
      "skipped false",
      "skipped false",
      "passing true",
    ]);
    expect(history(hard)).toEqual(["low rejected", "med gate_failed", "high rejected"]);
    expect(hard.reason).toContain("still a stub");
    const openings = requestsOf("coder", "hard").filter(({ results }) => results.length === 0);
    expect([openings[1].text, openings[2].text]).toEqual([
      expect.stringContaining("It is a stub."),
      expect.stringContaining("hard does not work"),
    ]);
    expect(await service.get(`runs/${hard.attempts[1].run_id}`)).toMatchObject({
      thinking_level_source: "retry",
    });
    expect(await service.get(`runs/${easy.attempts[0].run_id}`)).toMatchObject({
      thinking_level: "med",
      thinking_level_source: "category",
    });
    expect([batch.status, landed()]).toEqual(["failed", ["easy"]]);

    // Running it again spends nothing, unless it is asked to retry.
    expect(await runBatch(service, { repo })).toMatchObject({ status: "failed", cost_usd: 0, accepted: [] });
    const retried = await runBatch(service, { repo, only: ["hard"], retry: true });
    expect(history(retried.features[0]).at(-1)).toBe("high accepted");
    expect([retried.status, landed()]).toEqual(["completed", ["easy", "hard"]]);
  });

  test("fails a feature that breaks an earlier one, but not for one that never worked", {
    tags: "slow",
  }, async () => {
    const coder = (_id, attempt) =>
      attempt === 1 ? writing({ "new.txt": "ok\n", "old.txt": "ruined\n" }) : undefined;
    const features = [{ id: "phantom", passes: true }, { id: "old", passes: true }, { id: "new" }];
    const { repo } = project(features, { coder, files: { "old.txt": "ok\n" } });
    const batch = await runBatch(service, { repo });
    const { attempts } = batch.features[2];

    expect(history({ attempts })).toEqual(["low gate_failed", "med accepted"]);
    expect(attempts[0].reason).toContain("breaks feature old");
    expect((await service.get(`runs/${attempts[1].runs.gate}`)).notices.join()).toContain(
      "phantom is marked as passing",
    );
    expect(batch.notices.join()).toContain("phantom is marked as passing");
    expect(git(repo, "show", "sixphase/features:old.txt")).toBe("ok");
  });

  test("lets no tool or command of the agent's change the list or the checks", { tags: "slow" }, async () => {
    const attempts = [
      call("edit_file", { path: "feature_list.json", old_text: "false", new_text: "true" }),
      call("write_file", { path: "alias", content: "e2e: 'true'" }),
      call("run_command", { command: "echo '[]' > feature_list.json" }),
      call("run_command", { command: "rm sixphase.yaml" }),
    ];
    const { repo, script } = project([{ id: "A" }], { files: { alias: { link: "sixphase.yaml" } } });
    const usual = script.replies.action;
    script.replies.action = (request) => {
      const isCoder = request.headers["x-sixphase-workflow"] === "coder";
      const moves = [...attempts.map((attempt) => calls(attempt)), writing({ "A.txt": "ok" })];
      return (isCoder && moves[request.results.length]) || usual(request);
    };
    const [{ run_id }] = (await runBatch(service, { repo })).features[0].attempts;

    const { events } = await service.get(`runs/${run_id}/events`);
    expect(events.filter(({ type }) => type === "denied").map(({ reason }) => reason)).toEqual(
      attempts.map(() => expect.stringContaining("No agent may change it")),
    );
    expect((await service.get(`runs/${run_id}`)).changed_files).toEqual(["A.txt"]);
  });

  test.each([
    ["the checks", "checks: [sh build.sh]"],
    ["setup", "setup: sh build.sh"],
  ])(
    "sees that an earlier feature broke when e2e tests what is built by %s",
    { tags: "exhaustive" },
    async (_name, building) => {
      const files = {
        "old.txt": "ok\n",
        ".gitignore": "dist\n",
        "build.sh": "mkdir -p dist && cp *.txt dist\n",
        "sixphase.yaml": `${building}\ne2e: cd dist && sh ../e2e.sh\n`,
      };
      const coder = (_id, attempt) =>
        attempt === 1 ? writing({ "new.txt": "ok\n", "old.txt": "ruined\n" }) : undefined;
      const { repo } = project([{ id: "old", passes: true }, { id: "new" }], { coder, files });
      expect(history((await runBatch(service, { repo })).features[1])).toEqual([
        "low gate_failed",
        "med accepted",
      ]);
    },
  );

  test("keeps a secret in the list out of its records, and in the list", { tags: "slow" }, async () => {
    const { repo, script } = project([{ id: "A" }, { id: "B", description: `Log in with ${GITHUB_TOKEN}` }]);
    const batch = await runBatch(service, { repo, only: ["A"] });
    const listed = await service.get(`features?repo=${encodeURIComponent(repo)}`);
    expect(JSON.stringify([batch, listed, script.of("action")])).not.toContain(GITHUB_TOKEN);
    expect(git(repo, "show", "sixphase/features:feature_list.json")).toContain(GITHUB_TOKEN);
  });

  test("carries unusual files and ids through the critic and the merge, and needs no change to accept", {
    tags: "slow",
  }, async () => {
    const id = `it's "$(odd)" one`;
    const command =
      "printf '\\0\\1' > blob.bin; mv from.md to.md; chmod +x tool.sh; printf 'a\\r\\nB\\r\\n' > dos.md; echo x > '日本 語.md'; printf 'x\\rGIT binary patch\\nIN-PLAIN-SIGHT\\n' > note.md";
    const files = { "from.md": "Moved.\n", "tool.sh": "", "dos.md": "a\r\nb\r\n", [`${id}.txt`]: "ok" };
    const { repo, script, requestsOf } = project([{ id: "A" }, { id }], {
      files: { ...files, "A.txt": "ok" },
      coder: (feature) =>
        feature === "A" ? calls(call("run_command", { command })) : say("It works already."),
    });
    expect(await runBatch(service, { repo })).toMatchObject({ status: "completed", accepted: ["A", id] });

    expect(requestsOf("critic", "A")[0].text).toMatch(
      /\(binary\).*IN-PLAIN-SIGHT.*rename to to.md.*new mode 100755/s,
    );
    const [{ headers }] = script.of("action");
    const coderBranch = `sixphase/${headers["x-sixphase-run"]}`;
    expect(git(repo, "diff", "--name-only", coderBranch, "sixphase/features")).toBe("feature_list.json");
  });

  test.each([
    [
      "commits to",
      (repo) =>
        git(
          repo,
          "branch",
          "-f",
          "sixphase/features",
          git(repo, "commit-tree", "sixphase/features^{tree}", "-p", "sixphase/features", "-m", "Mine"),
        ),
      ["A", "Mine", "B"],
    ],
    ["checks out", (repo) => git(repo, "switch", "-q", "sixphase/features"), ["A", "B"]],
  ])(
    "stops if the user %s its branch meanwhile, and loses neither's work",
    { tags: "exhaustive" },
    async (_name, meddle, commits) => {
      const gate = held(writing({ "B.txt": "ok" }));
      const { repo, requestsOf } = project([{ id: "A" }, { id: "B" }], {
        coder: (id) => (id === "B" ? gate() : undefined),
      });
      const id = await startBatch(service, { repo });
      await gate.requested;
      meddle(repo);
      gate.release();
      expect(await batchEnded(service, id)).toMatchObject({
        status: "failed",
        accepted: ["A"],
        error: expect.stringContaining("The branch could not be made"),
      });
      expect(git(repo, "status", "--porcelain")).toBe("");

      git(repo, "switch", "-q", "main");
      expect(history((await runBatch(service, { repo })).features[1])).toEqual(["low accepted"]);
      expect(new Set(requestsOf("coder", "B").map(({ headers }) => headers["x-sixphase-run"])).size).toBe(1);
      expect(git(repo, "log", "--reverse", "--format=%s", "main..sixphase/features").match(/^\w+/gm)).toEqual(
        commits,
      );
    },
  );

  test("uses no attempt on an outage", { tags: "slow" }, async () => {
    const outage = [
      failing(529, "overloaded_error"),
      failing(429, "rate_limit_error", "Later", { "retry-after": "1" }),
    ];
    const { repo } = project([{ id: "A" }], { coder: () => outage.pop() });
    expect(history((await runBatch(service, { repo })).features[0])).toEqual(["low accepted"]);
  });

  test("stops at a wrong key, uses no attempt, and next time keeps the work that was paid for", {
    tags: "slow",
  }, async () => {
    const critic = (_id, nth) => (nth === 1 ? failing(401, "authentication_error") : ACCEPT);
    const { repo, requestsOf } = project([{ id: "A" }, { id: "B", depends_on: ["A"] }], {
      critic: (id, nth) => (id === "A" ? critic(id, nth) : ACCEPT),
    });
    const stopped = await runBatch(service, { repo });
    expect(stopped).toMatchObject({
      status: "failed",
      branch: null,
      error: expect.stringContaining("ANTHROPIC_API_KEY"),
    });
    expect(stopped.features.map(({ status }) => status)).toEqual(["pending", "pending"]);

    expect((await runBatch(service, { repo })).features.map(history)).toEqual([
      ["low accepted"],
      ["low accepted"],
    ]);
    expect(new Set(requestsOf("coder", "A").map(({ headers }) => headers["x-sixphase-run"])).size).toBe(1);
    expect(await service.get(`features/${stopped.id}`)).toEqual({
      ...stopped,
      latest_batch: expect.stringMatching(/^features-/),
    });
  });

  test("stays under its cap, and uses no attempt on reaching it", { tags: "slow" }, async () => {
    const coder = (id) => ({ ...writing({ [`${id}.txt`]: "ok" }), outputTokens: 1e9 });
    const { repo } = project([{ id: "A" }, { id: "B" }, { id: "C" }], { coder });
    const batch = await runBatch(service, { repo, max_cost_usd: 0.5 });
    expect(batch).toMatchObject({
      status: "failed",
      accepted: ["A"],
      error: expect.stringContaining("batch cap"),
    });
    expect(batch.cost_usd).toBeLessThanOrEqual(0.5);
    expect(batch.features.map(history)).toEqual([["low accepted"], ["low interrupted"], []]);
  });

  test("is joined by a second start, and can be cancelled", async () => {
    const { repo, requestsOf } = project([{ id: "A" }, { id: "B" }], { coder: () => hanging });
    const id = await startBatch(service, { repo });
    await until(() => requestsOf("coder", "A")[0]);
    expect(await startBatch(service, { repo })).toBe(id);
    expect((await service.request("POST", "features", { repo, only: ["B"] })).status).toBe(409);

    expect((await service.request("POST", `features/${id}/cancel`)).status).toBe(202);
    const batch = await batchEnded(service, id);
    expect([batch.status, batch.features.map(history)]).toEqual(["cancelled", [["low interrupted"], []]]);
  });

  test("of 5,000 features can be listed, and one of them worked on", { tags: "exhaustive" }, async () => {
    const features = Array.from({ length: 5000 }, (_, index) => ({
      id: index + 1,
      depends_on: index > 0 ? [index] : [],
    }));
    const { repo } = project(features);
    expect((await service.get(`features?repo=${encodeURIComponent(repo)}`)).features).toHaveLength(5000);
    expect(await runBatch(service, { repo, only: [1] })).toMatchObject({
      status: "completed",
      accepted: ["1"],
    });
  });
});

describe("a batch is refused", () => {
  const list = '[{"description": "A", "passes": false}]';
  const checkedOut = project([{ id: "A" }]).repo;
  git(checkedOut, "switch", "-qc", "sixphase/features");

  test.each([
    ["with no list", { repo: repoWith({ "a.txt": "" }) }, "has no feature_list.json"],
    [
      "with nothing to run",
      { repo: repoWith({ "feature_list.json": list }) },
      'Set "checks" or "e2e" in sixphase.yaml',
    ],
    ["for a cycle", { repo: project([{ id: "A", depends_on: ["A"] }]).repo }, '"A"'],
    ["for an unknown id", { repo: project([{ id: "A" }]).repo, only: ["Z"] }, 'no feature "Z"'],
    ["while its branch is checked out", { repo: checkedOut }, "is checked out"],
  ])("%s", async (_name, body, detail) => {
    const response = await service.request("POST", "features", body);
    expect([response.status, (await response.json()).detail]).toEqual([400, expect.stringContaining(detail)]);
  });
});

describe("features in parallel", { ...SLOW, tags: "slow" }, () => {
  test("keep to the limit, are gated as merged, and a conflict costs no attempt", async () => {
    folderWith({ "service.yaml": "features: { parallel: 3, max_attempts: 1 }" }, service.configFolder);
    const gates = { A: held(), B: held(), C: held() };
    const changes = {
      A: { "shared.txt": "A\n", "a-here": "" },
      B: { "shared.txt": "B\n" },
      C: { "c-here": "" },
    };
    const coder = async (id, attempt) => {
      if (attempt === 1) await gates[id]?.();
      return writing({ [`${id}.txt`]: "ok\n", ...changes[id] });
    };
    // A and C each pass alone, and fail together.
    const files = { "shared.txt": "\n", "test/unit.sh": "! { test -f a-here && test -f c-here; }" };
    const { repo, requestsOf, landed } = project(
      ["A", "B", "C", "D"].map((id) => ({ id })),
      { coder, files },
    );

    const id = await startBatch(service, { repo });
    await Promise.all(Object.values(gates).map(({ requested }) => requested));
    expect(requestsOf("coder", "D")).toEqual([]);
    gates.A.release();
    await until(async () => (await service.get(`features/${id}`)).features[0].passes);
    gates.B.release();
    gates.C.release();

    const batch = await batchEnded(service, id);
    expect(batch.features.map(history)).toEqual([
      ["low accepted"],
      ["low conflict", "low accepted"],
      ["low gate_failed"],
      ["low accepted"],
    ]);
    expect(landed().sort()).toEqual(["A", "B", "D"]);
  });
});
