// @module-tag slow

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { use } from "../stand-in/replies.js";
import { git, repoWith } from "../support/files.js";
import { startGitServer } from "../support/git-server.js";
import { useService } from "../support/service.js";

const token = "git-token-for-tests-only";
const server = await startGitServer({ token });
const service = useService(
  { "service.yaml": `remotes: { "${server.url}": { token_env: SIXPHASE_GIT_TOKEN } }` },
  { SIXPHASE_REPOS: server.url, SIXPHASE_GIT_TOKEN: token },
);
const seenIn = async (repo, check) =>
  (await service.run({ action: [use("run_test_suite")] }, { repo, checks: [check] })).outputs[0];

test("a private repository's submodule is fetched from its relative address, with the token", async () => {
  const library = repoWith({ "lib.txt": "library" });
  server.host(library, "/acme/lib.git");
  const outer = repoWith({ ".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../lib.git\n' });
  git(outer, "update-index", "--add", "--cacheinfo", `160000,${git(library, "rev-parse", "HEAD")},lib`);
  git(outer, "commit", "-qm", "Add a submodule");
  expect(await seenIn(server.host(outer, "/acme/outer.git"), "cat lib/lib.txt")).toMatch(
    /^PASSED.*\nlibrary$/,
  );
});

test.runIf(process.env.CI || spawnSync("git", ["lfs", "version"]).status === 0)(
  "its LFS content comes from its own server, whatever .lfsconfig says",
  async () => {
    const oid = createHash("sha256").update("large").digest("hex");
    server.lfs.set(oid, "large");
    const repo = repoWith({
      ".gitattributes": "*.big filter=lfs -text\n",
      ".lfsconfig": `[lfs]\nurl = ${server.url}/elsewhere\n`,
      "a.big": `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize 5\n`,
    });
    expect(await seenIn(server.host(repo, "/acme/large.git"), "cat a.big")).toMatch(/^PASSED.*\nlarge$/);
    expect(server.requests.filter(({ url }) => url.startsWith("/elsewhere"))).toEqual([]);
  },
);
