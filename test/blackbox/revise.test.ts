import { describe, expect, test } from "vitest";
import { startForge } from "../stand-in/forges.js";
import { held, say, use } from "../stand-in/replies.js";
import { batchEnded, featureProject, runBatch, startBatch, writing } from "../support/features.js";
import { BUGGY, branchWith, FIX, git, repoWith, scratchRoot } from "../support/files.js";
import { startGitServer } from "../support/git-server.js";
import { pushTo, revise, startRevision } from "../support/revisions.js";
import { useService } from "../support/service.js";

const token = "git-token-for-tests-only";
const server = await startGitServer({ token });
const forges = {
  github: await startForge("github", { token }),
  "azure-devops": await startForge("azure-devops", { token }),
};
const remote = (provider) => ({
  token_env: "SIXPHASE_GIT_TOKEN",
  publish: true,
  provider,
  api_url: forges[provider].url,
});
const remotes = { [`${server.url}/hub`]: remote("github"), [`${server.url}/org`]: remote("azure-devops") };
const service = useService(
  { "service.yaml": JSON.stringify({ remotes }) },
  { SIXPHASE_REPOS: `${scratchRoot},${server.url}`, SIXPHASE_GIT_TOKEN: token },
);

const slow = { tags: "slow" };
const fixed = (options) => service.run({ action: [FIX, say("Fixed.")] }, options);
const write = (path, content = `${path}\n`) => use("write_file", { path, content });
const read = (path) => use("read_file", { path });
const subjects = (repo, range) =>
  git(repo, "log", "--reverse", "--first-parent", "--format=%s", range)
    .split("\n")
    .map((line) => line.replace(/ \[\w+\]$/, ""));
const refusal = async (run, body = { text: "More" }) => {
  const response = await run.post("revise", body);
  return `${response.status} ${(await response.json()).detail}`;
};
const BLOCKED = use("report_blocked", { reason: "I cannot go on." });

describe.concurrent("a revision", () => {
  test("carries the conversation on from the branch as it now is, and adds one commit with a proof of the whole", async () => {
    const first = await fixed();
    const {
      repo,
      record: { branch },
    } = first;
    const theirs = pushTo(repo, branch, { "NOTES.md": "By a person.\n" }, "Add notes");
    const run = await revise(first, "Document it", read("NOTES.md"), write("README.md"), say("Documented."));

    expect(run.record).toMatchObject({
      status: "completed",
      verified: true,
      branch,
      base_commit: theirs,
      changed_files: ["README.md"],
      proof: { grade: "proven", fixed: ["sh test/add.sh"] },
      revision: { branch, first: first.id, of: first.id },
    });
    expect(subjects(repo, `main..${branch}`)).toEqual(["Fix the failing test", "Add notes", "Document it"]);
    expect(git(repo, "rev-parse", `${branch}~1`)).toBe(theirs);
    expect(git(repo, "branch", "--list", "sixphase/*")).toBe(branch);
    expect(run.outputs.at(-2)).toContain("By a person.");
    expect(run.script.requests[0].text).toMatch(
      /Fixed\..*Document it.*<tool_output>\n\w+ Test: Add notes\s+A\tNOTES.md\n<\/tool_output>/s,
    );
    expect(await run.diff()).not.toMatch(/NOTES|add\.sh/);
  });

  test(
    "of the first run carries on from the latest revision, and one that changes nothing adds no commit",
    slow,
    async () => {
      const first = await fixed();
      const second = await revise(first, "Document it", write("README.md"), say("Documented."));
      const tip = git(first.repo, "rev-parse", first.record.branch);
      const third = await revise(first, "Why a plus?", say("It adds."));

      expect(third.record).toMatchObject({
        answer: "It adds.",
        branch: first.record.branch,
        changed_files: [],
        revision: { of: second.id },
      });
      expect(third.script.requests[0].text).toContain("Documented.");
      expect(git(first.repo, "rev-parse", first.record.branch)).toBe(tip);
    },
  );

  test("takes in a commit that comes while it works, and proves the two together", async () => {
    const first = await fixed();
    const {
      repo,
      record: { branch },
    } = first;
    const answer = held(say("Documented."));
    const run = await startRevision(first, "Document it", write("README.md"), answer);
    await answer.requested;
    expect(await refusal(first)).toMatch(new RegExp(`^409 Run ${run.id} is revising`));
    const theirs = pushTo(repo, branch, { "NOTES.md": "Meanwhile.\n" });
    answer.release();
    await run.finished();

    expect(run.record).toMatchObject({ verified: true, changed_files: ["README.md"] });
    expect(git(repo, "rev-parse", `${branch}~1`)).toBe(theirs);
    expect(git(repo, "show", `${branch}:NOTES.md`)).toBe("Meanwhile.");
    expect(run.all("verification").at(-1).tree).toBe(git(repo, "rev-parse", `${branch}^{tree}`));
  });

  test(
    "hands its agent the conflicts with such a commit, and lets it roll nobody's work back",
    slow,
    async () => {
      const first = await fixed();
      const {
        repo,
        record: { branch },
      } = first;
      const answer = held(say("Documented."));
      const run = await startRevision(
        first,
        "Document it",
        write("README.md", "Ours.\n"),
        answer,
        use("rollback", { iteration: 2 }),
        say("Still done."),
        read("README.md"),
        write("README.md", "Theirs.\nOurs.\n"),
        say("Merged."),
      );
      await answer.requested;
      pushTo(repo, branch, { "README.md": "Theirs.\n" });
      answer.release();
      await run.finished();

      expect(run.outputs.join()).toMatch(
        /That would undo what the branch has gained.*<<<<<<<.*Theirs.*Ours/s,
      );
      expect(
        run
          .all("verification")
          .filter(({ inherited }) => !inherited)
          .map(({ passed }) => passed),
      ).toEqual([false, true]);
      expect(git(repo, "show", `${branch}:README.md`)).toBe("Theirs.\nOurs.");
    },
  );

  test("that fails leaves the branch alone, and the next carries its edits on", slow, async () => {
    const first = await fixed();
    const {
      repo,
      record: { branch },
    } = first;
    const tip = git(repo, "rev-parse", branch);
    const failed = await revise(first, "Document it", write("README.md"), BLOCKED);
    expect(failed.record.notices.join()).toContain(`${branch} is as it was`);
    expect(git(repo, "rev-parse", branch)).toBe(tip);

    const theirs = pushTo(repo, branch, { "NOTES.md": "Later.\n" });
    const run = await revise(first, "Go on", write("MORE.md"), say("Done."));
    expect(run.record).toMatchObject({ verified: true, changed_files: ["MORE.md", "README.md"] });
    expect(git(repo, "rev-parse", `${branch}~1`)).toBe(theirs);
    expect(git(repo, "show", `${branch}:NOTES.md`)).toBe("Later.");
  });

  test("that is cancelled pushes nothing, and the next starts without its edits", slow, async () => {
    const first = await fixed();
    const answer = held(say("Never."));
    const cancelled = await startRevision(first, "Document it", write("README.md"), answer);
    await answer.requested;
    await cancelled.post("cancel");
    await cancelled.finished();
    expect(await cancelled.diff()).toContain("README.md");

    const run = await revise(first, "Do this instead", write("OTHER.md"), say("Done."));
    expect(run.script.requests[0].text).toContain("they are not in your files");
    expect(git(first.repo, "diff", "--name-only", `main..${first.record.branch}`).split("\n")).toEqual([
      "OTHER.md",
      "add.sh",
    ]);
  });

  test(
    "keeps a branch that is reset at the last moment as it was left, and loses nothing",
    slow,
    async () => {
      const first = await fixed();
      const {
        repo,
        record: { branch },
      } = first;
      const tip = git(repo, "rev-parse", branch);
      pushTo(repo, branch, { "secret.txt": "Committed by mistake.\n" });
      const run = await startRevision(first, "Document it", write("README.md"), say("Documented."));
      run.script.replies.summary = () => {
        git(repo, "branch", "--force", branch, tip);
        return say("It wrote.");
      };
      await run.finished();

      expect(run.record).toMatchObject({
        stop_reason: "workspace_error",
        error: expect.stringMatching(/just moved.*is kept/),
      });
      expect(git(repo, "rev-parse", branch)).toBe(tip);
      expect(await run.diff()).toContain("README.md");
    },
  );

  test(
    "is not pushed if it passes only by gutting a test that a person added to the branch",
    slow,
    async () => {
      const files = {
        ...BUGGY,
        "sixphase.yaml": 'checks: ["node --test test/*.test.mjs"]\n',
        "test/add.test.mjs": nodeTest("adds", "2 3", 5),
      };
      const first = await fixed({ files });
      const theirs = pushTo(first.repo, first.record.branch, {
        "test/more.test.mjs": nodeTest("adds three", "1 2 3", 6),
      });
      const run = await revise(
        first,
        "Make my test pass",
        use("delete_file", { path: "test/more.test.mjs" }),
        say("Green."),
        say("Still green."),
      );

      expect(run.record).toMatchObject({
        verified: false,
        proof: { grade: "weakened", weakened: [expect.stringContaining("adds three")] },
      });
      expect(run.record.error).toContain("weakens a test");
      expect(git(first.repo, "rev-parse", first.record.branch)).toBe(theirs);
    },
  );

  test("does not make a weakened branch verified", slow, async () => {
    const first = await service.run({ action: [read("test/add.sh"), write("test/add.sh", "true\n")] });
    expect(first.record.proof.grade).toBe("weakened");
    const run = await revise(first, "Document it", write("README.md"));
    expect(run.record).toMatchObject({ verified: false, proof: { grade: "weakened" } });
  });

  test("is refused, at no cost, where there is no branch to add to", slow, async () => {
    const [answered, checkedOut, merged, deleted] = await Promise.all([
      service.run({}),
      fixed(),
      fixed(),
      fixed(),
    ]);
    git(checkedOut.repo, "switch", "-q", checkedOut.record.branch);
    git(merged.repo, "merge", "-q", merged.record.branch);
    git(deleted.repo, "branch", "-D", deleted.record.branch);

    expect(await refusal(answered)).toMatch(/^409 .* made no branch/);
    expect(await refusal(checkedOut)).toMatch(/^400 .* is checked out/);
    expect(await refusal(merged)).toMatch(/^409 .* has been merged into main/);
    expect(await refusal(deleted)).toMatch(/^400 .* has no branch/);
    expect(await refusal(merged, { text: " " })).toMatch(/^400 text: cannot be empty/);
  });

  test("is started once for one Idempotency-Key", slow, async () => {
    const first = await fixed();
    service.model.scriptAfter(first.script, {});
    const post = async () =>
      (
        await service.request(
          "POST",
          `runs/${first.id}/revise`,
          { text: "Why?" },
          { "idempotency-key": first.id },
        )
      ).json();
    const [one, other] = await Promise.all([post(), post()]);
    expect(one.id).toMatch(/^\w{14}$/);
    expect(other.id).toBe(one.id);
  });
});

describe.concurrent("a branch whose base has moved", () => {
  test("is merged with it when the two conflict, and the agent resolves that", async () => {
    const first = await fixed();
    const {
      repo,
      record: { branch },
    } = first;
    const tip = git(repo, "rev-parse", branch);
    const main = pushTo(repo, "main", { "add.sh": "echo $(($1 - $2)) # main\n", "NEW.md": "New.\n" });
    const run = await revise(
      first,
      "Bring it up to date",
      read("add.sh"),
      write("add.sh", "echo $(($1 + $2)) # main\n"),
      say("Resolved."),
    );

    expect(run.script.requests[0].text).toMatch(/conflict markers.*"add.sh"/s);
    expect(run.record).toMatchObject({
      verified: true,
      proof: { grade: "proven" },
      changed_files: ["add.sh"],
    });
    expect(git(repo, "log", "-1", "--format=%P", branch)).toBe(`${tip} ${main}`);
    expect(git(repo, "diff", "--name-only", `main..${branch}`)).toBe("add.sh");
  });

  test("is otherwise merged only when asked, in a commit of its own", slow, async () => {
    const first = await fixed();
    const {
      repo,
      record: { branch },
    } = first;
    pushTo(repo, "main", { "NEW.md": "New.\n" });
    await revise(first, "Document it", write("README.md"));
    expect(git(repo, "ls-tree", "--name-only", branch)).not.toContain("NEW.md");

    const run = await revise(first, { text: "And more", update: true }, write("MORE.md"));
    expect(run.record).toMatchObject({ verified: true, changed_files: ["MORE.md"] });
    expect(subjects(repo, `main..${branch}`).slice(2)).toEqual([`Merge main into ${branch}`, "And more"]);
    expect(git(repo, "diff", "--name-only", `main..${branch}`).split("\n")).toEqual([
      "MORE.md",
      "README.md",
      "add.sh",
    ]);
  });

  test("keeps the commits that the run started on top of, though the base lacks them", slow, async () => {
    const repo = repoWith(BUGGY);
    const ref = git(repo, "rev-parse", branchWith(repo, "topic", { "PERSON.md": "Mine.\n" }));
    const first = await fixed({ repo, ref });
    pushTo(repo, "main", { "NEW.md": "New.\n" });
    await revise(first, { text: "Update", update: true });
    expect(git(repo, "ls-tree", "--name-only", first.record.branch).split("\n")).toEqual(
      expect.arrayContaining(["NEW.md", "PERSON.md"]),
    );
  });

  test("is not merged if both have changed a file that is not text", slow, async () => {
    const first = await fixed({ files: { ...BUGGY, "logo.png": "\0old" } });
    pushTo(first.repo, first.record.branch, { "logo.png": "\0theirs" });
    pushTo(first.repo, "main", { "logo.png": "\0main" });
    expect(await refusal(first, { text: "Update", update: true })).toMatch(
      /^409 update: Both branches have changed logo.png/,
    );
    const run = await revise(first, "Document it", write("README.md"));
    expect(run.record.notices.join()).toContain("logo.png");
    expect(git(first.repo, "show", `${first.record.branch}:logo.png`)).toBe("\0theirs");
  });

  test("is checked even if the conflict is resolved to the files as they were", slow, async () => {
    const first = await fixed();
    pushTo(first.repo, "main", { "add.sh": "echo $(($1 * $2))\n" });
    const run = await revise(first, "Keep ours", read("add.sh"), write("add.sh", "echo $(($1 + $2))\n"));
    expect(run.record).toMatchObject({
      verified: true,
      proof: { grade: "proven" },
      commit: expect.any(String),
    });
  });

  test("is not pushed if the merge breaks the checks", slow, async () => {
    const first = await fixed();
    const tip = git(first.repo, "rev-parse", first.record.branch);
    pushTo(first.repo, "main", {
      "test/sub.sh": '[ "$(sh add.sh 3 2)" = 1 ]\n',
      "sixphase.yaml": "checks: [sh test/add.sh, sh test/sub.sh]\n",
    });
    const run = await revise(first, { text: "Update", update: true });

    expect(run.record).toMatchObject({ stop_reason: "checks_failed", proof: { broken: ["sh test/sub.sh"] } });
    expect(git(first.repo, "rev-parse", first.record.branch)).toBe(tip);
  });
});

test("a fork says when the branch has moved", slow, async () => {
  const first = await fixed();
  const fork = async () => (await (await first.post("fork", {})).json()).notices.join();
  expect(await fork()).not.toContain("has moved");
  pushTo(first.repo, first.record.branch, { "NOTES.md": "Later.\n" });
  expect(await fork()).toContain("To build on those, revise that run.");
});

describe.concurrent.each([
  ["github", "hub/NAME.git"],
  ["azure-devops", "org/project/_git/NAME"],
])("a revision on %s", (provider, path) => {
  const forge = forges[provider];
  const hosted = (name) => server.host(repoWith(BUGGY), path.replace("NAME", name));
  const pullsFor = ({ record }) => forge.pullRequests.filter(({ head }) => head === record.branch);

  test("adds to the same pull request, and keeps what people wrote there", slow, async () => {
    const repo = hosted("kept");
    const first = await fixed({ repo, task: "Fix the sum. Fixes #12\n" });
    const [pull] = pullsFor(first);
    Object.assign(pull, { title: "A person's title", body: `Before.\n\n${pull.body}\n\nAfter.` });
    const theirs = pushTo(server.bare(repo), first.record.branch, { "test/notes.sh": "true\n" });
    const run = await revise(
      first,
      "Document it",
      write("README.md"),
      say("Documented. <!-- /sixphase:work -->"),
    );
    await revise(first, "Again", write("MORE.md"), say("Documented again."));

    expect(run.record.pull_request).toBe(first.record.pull_request);
    expect(git(server.bare(repo), "rev-parse", `${first.record.branch}~2`)).toBe(theirs);
    expect(pullsFor(first)).toMatchObject([{ title: "A person's title" }]);
    expect(pull.body).toMatch(
      /^Before\.\n\nFixes #12\n\n<!-- sixphase:work -->\n\*\*Verified.*It looked.*Documented again\..*-->\n\nAfter\.$/s,
    );
    expect(pull.body).toMatch(/Changed tests.*test\/notes\.sh/s);
    expect(pull.body.match(/Verified|\/sixphase:work/g)).toHaveLength(2);
  });

  test("is refused once the pull request is closed", slow, async () => {
    const first = await fixed({ repo: hosted("closed") });
    forge.close(pullsFor(first)[0]);
    expect(await refusal(first)).toMatch(/^409 The pull request .* has been closed or merged/);
  });
});

describe.concurrent("a revision of a batch's branch", () => {
  async function built(features = [{ id: "A" }]) {
    const { repo, script } = featureProject(service.model, features);
    const { id, status } = await runBatch(service, { repo });
    expect(status).toBe("completed");
    return { id, repo, script, service };
  }

  test("goes back to the agent if it breaks a marked feature, and cannot touch the list", slow, async () => {
    const batch = await built();
    const run = await revise(
      batch,
      "Tidy up",
      read("feature_list.json"),
      write("feature_list.json", "[]"),
      read("A.txt"),
      write("A.txt", "tidy\n"),
      say("Tidied."),
      write("A.txt", "ok, tidy\n"),
      say("Mended."),
    );

    expect(run.all("denied")).toHaveLength(1);
    expect(run.all("verification")[0].output).toContain("The change breaks feature A");
    expect(run.record).toMatchObject({
      verified: true,
      branch: "sixphase/features",
      revision: { first: batch.id, of: null },
    });
    expect(git(batch.repo, "show", "sixphase/features:A.txt")).toBe("ok, tidy");
  });

  test("is kept off the branch if it is weakened, since it meets no critic", slow, async () => {
    const batch = await built();
    const tip = git(batch.repo, "rev-parse", "sixphase/features");
    const run = await revise(
      batch,
      "Tidy up",
      read("test/unit.sh"),
      writing({ broken: "", "test/unit.sh": "true\n" }),
    );
    expect(run.record.error).toContain("takes only what is verified, and the change is weakened");
    expect(git(batch.repo, "rev-parse", "sixphase/features")).toBe(tip);
  });

  test(
    "resolves the conflict with main that halts a batch, and keeps both sides of the list",
    slow,
    async () => {
      const batch = await built();
      const list = git(batch.repo, "show", "main:feature_list.json").replace(
        /\}\s*\]\s*$/,
        '},{"id":"B","description":"More","passes":false}]',
      );
      pushTo(batch.repo, "main", { "A.txt": "From main.\n", "feature_list.json": list });
      const run = await revise(batch, "Take in main", read("A.txt"), write("A.txt", "From main.\nok\n"));

      expect(run.record).toMatchObject({ status: "completed", verified: true });
      const { features, notices } = await service.get(`features?repo=${batch.repo}`);
      expect(features.map(({ id, passes }) => [id, passes])).toEqual([
        ["A", true],
        ["B", false],
      ]);
      expect(notices.join()).not.toContain("lacks");
    },
  );

  test("and a batch never work on it at once", slow, async () => {
    const batch = await built();
    const answer = held(say("Nothing to do."));
    const run = await startRevision(batch, "Look", answer);
    await answer.requested;
    const refused = await service.request("POST", "features", { repo: batch.repo });
    expect((await refused.json()).detail).toContain(`Run ${run.id} is revising sixphase/features`);
    answer.release();

    const work = held(writing({ "A.txt": "ok\n" }));
    const { repo } = featureProject(service.model, [{ id: "A" }], { coder: work });
    const id = await startBatch(service, { repo });
    await work.requested;
    const response = await service.request("POST", `runs/${id}/revise`, { text: "Now" });
    expect((await response.json()).detail).toContain(`The batch ${id} is building`);
    work.release();
    await batchEnded(service, id);
  });
});

function nodeTest(name, input, sum) {
  return `import test from "node:test"; import assert from "node:assert"; import { execSync } from "node:child_process";
test("${name}", () => assert.equal(Number(execSync("sh add.sh ${input}")), ${sum}));\n`;
}
