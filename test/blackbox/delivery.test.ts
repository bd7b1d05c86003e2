import { describe, expect, test } from "vitest";
import { startForge } from "../stand-in/forges.js";
import { say, use } from "../stand-in/replies.js";
import { featureProject, runBatch } from "../support/features.js";
import { BUGGY, branchWith, FIX, git, repoWith } from "../support/files.js";
import { startGitServer } from "../support/git-server.js";
import { useService } from "../support/service.js";

const token = "git-token-for-tests-only";
const server = await startGitServer({ token });
const github = await startForge("github", { token });
const azure = await startForge("azure-devops", { token });
const refusing = await startForge("github", { token: "another" });

const remote = (more) => ({ token_env: "SIXPHASE_GIT_TOKEN", ...more });
const publishingTo = (provider, forge) => remote({ publish: true, provider, api_url: forge.url });
const remotes = {
  [`${server.url}/quiet`]: remote(),
  [`${server.url}/hub`]: publishingTo("github", github),
  [`${server.url}/org`]: publishingTo("azure-devops", azure),
  [`${server.url}/refusing`]: publishingTo("github", refusing),
};
const service = useService(
  { "service.yaml": JSON.stringify({ remotes }) },
  { SIXPHASE_REPOS: server.url, SIXPHASE_GIT_TOKEN: token },
);

const hosted = (path) => server.host(repoWith(BUGGY), path);
const branchesOf = (url) => git(server.bare(url), "for-each-ref", "--format=%(refname:short)").split("\n");
const pullsFor = (forge, head) => forge.pullRequests.filter((pull) => pull.head === head);

describe.concurrent("a repository given by URL", { timeout: 300_000 }, () => {
  test("is cloned with a token that the agent never sees, and nothing is pushed by default", async () => {
    const repo = hosted("quiet/a.git");
    const checks = ["env; cat .git ../git/config ../git/FETCH_HEAD; git config --list; true"];
    const run = await service.run({ action: [use("run_test_suite"), FIX] }, { repo, checks });

    expect(run.outputs[0]).toContain("PATH=");
    expect(run.outputs[0]).not.toMatch(new RegExp(`${token}|REDACTED|extraheader|authorization`, "i"));
    expect(run.record).toMatchObject({ verified: true, branch: null, pull_request: null });
    expect(run.record.notices.join()).toContain("kept in the run's diff");
    expect(await run.diff()).toContain("+echo");
    expect(branchesOf(repo)).toEqual(["main"]);
  });

  test("with no token is refused before any money is spent", async () => {
    await expect(service.start({}, { repo: hosted("unlisted/a.git") })).rejects.toThrow(
      /could not fetch.*"remotes"/,
    );
  });

  test.each([
    ["GitHub", github, "hub/a.git"],
    ["Azure DevOps", azure, "org/project/_git/a"],
  ])("gets its branch and one pull request on %s, though the step is retried", async (_name, forge, path) => {
    const repo = hosted(path);
    forge.loseNextReply();
    const { record } = await service.run({ action: [FIX, say("Fixed. @everyone")] }, { repo });

    expect(git(server.bare(repo), "show", `${record.branch}:add.sh`)).toContain("+");
    expect(record.pull_request).toMatch(/^http/);
    const body = expect.stringMatching(
      /Verified.*Cost: \$.*### Proof.*proven.*sh test\/add.sh.*It looked\. It worked.*```\w*\nFixed\. @everyone/s,
    );
    expect(pullsFor(forge, record.branch)).toMatchObject([{ base: "main", draft: false, body }]);
  });

  test("gets a draft, against the branch it started from, for work that failed its checks", {
    tags: "slow",
  }, async () => {
    const repo = hosted("hub/b.git");
    git(server.bare(repo), "branch", "release");
    const { record } = await service.run(
      { action: [use("write_file", { path: "a", content: "" })] },
      { repo, ref: "release" },
    );
    expect(pullsFor(github, record.branch)).toMatchObject([
      { base: "release", draft: true, body: expect.stringContaining("Not verified") },
    ]);
  });

  test("keeps its branch, and says so, if the pull request is refused", { tags: "slow" }, async () => {
    const repo = hosted("refusing/a.git");
    const { record } = await service.run({ action: [FIX] }, { repo });
    expect(record).toMatchObject({ status: "completed", pull_request: null });
    expect(record.notices.join()).toContain("no pull request was opened");
    expect(branchesOf(repo)).toContain(record.branch);
  });

  test("gets one branch and one pull request for its features, across batches", {
    tags: "slow",
  }, async () => {
    const { repo: folder } = featureProject(service.model, [{ id: "A" }, { id: "B" }]);
    const repo = server.host(folder, "hub/features.git");
    await runBatch(service, { repo, only: ["A"] });
    const batch = await runBatch(service, { repo });

    expect(batch).toMatchObject({
      status: "completed",
      accepted: ["B"],
      pull_request: expect.stringMatching(/^http/),
    });
    expect(branchesOf(repo)).toEqual(["main", "sixphase/features"]);
    expect(pullsFor(github, "sixphase/features")).toMatchObject([
      {
        title: "Features: 2 of 2 pass",
        body: expect.stringMatching(
          /cost \$.*### Next.*### Accepted\n.*B {2}.*earlier batches.*A {2}.*e2e.sh/s,
        ),
      },
    ]);

    const quiet = await service.request("POST", "features", {
      repo: server.host(folder, "quiet/features.git"),
    });
    expect((await quiet.json()).detail).toContain("Turn publishing on");
  });

  test("has a long list staged and swept, takes in its main, and is pruned once that has the work", {
    tags: "slow",
  }, async () => {
    const old = [..."UVWXYZ"];
    const features = [...old.map((id) => ({ id, passes: true })), { id: "A" }, { id: "B" }];
    const files = Object.fromEntries(old.map((id) => [`${id}.txt`, "ok\n"]));
    const { repo: folder } = featureProject(service.model, features, { files });
    const repo = server.host(folder, "org/project/_git/night");
    const bare = server.bare(repo);
    await runBatch(service, { repo, only: ["A"] });
    git(folder, "push", bare, `${branchWith(folder, "news", { NEWS: "" })}:main`);

    const batch = await runBatch(service, { repo });
    expect([batch.status, batch.accepted, batch.error]).toEqual(["completed", ["B"], null]);
    expect(branchesOf(repo)).toEqual(["main", "sixphase/features"]);
    expect(git(bare, "diff", "--name-only", "main", "sixphase/features")).toBe(
      "A.txt\nB.txt\nfeature_list.json",
    );

    git(bare, "branch", "--force", "main", "sixphase/features");
    await service.request("POST", "prune", { branches: true, repo });
    expect(branchesOf(repo)).toEqual(["main"]);
  });
});
