import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Profile, readProfile, type Snapshot } from "../config/repository.js";
import type { Settings } from "../config/settings.js";
import { UserError } from "../errors.js";
import type { Source } from "../runs/spec.js";
import { Git, GitError, transportFor } from "./git.js";
import { locate, requireAllowed } from "./location.js";

export interface Inspection {
  source: Source;
  profile: Profile;
  entries: string[];
  notices: string[];
}

const FETCH_LIMIT_MS = 180_000;

/** Finds the commit that a run would start at, and reads what it says about itself. Changes nothing. */
export async function inspectSource(
  repo: string,
  ref: string,
  allowed: Settings["repos"],
): Promise<Inspection> {
  if (!/^[^-+\s:\p{Cc}][^\s:*\p{Cc}]*$/u.test(ref)) {
    throw new UserError(`ref: ${JSON.stringify(ref)} is not a branch, tag or commit.`);
  }
  const location = await locate(repo, allowed);
  return location.kind === "url"
    ? inspectUrl(location.repo, ref)
    : inspectFolder(location.repo, ref, allowed);
}

async function inspectFolder(folder: string, ref: string, allowed: Settings["repos"]): Promise<Inspection> {
  const [isBare, gitFolder = ""] = await new Git(folder)
    .text(["rev-parse", "--is-bare-repository", "--absolute-git-dir"])
    .then(
      (text) => text.split("\n"),
      (error) => refuse(error, notARepository(folder, error)),
    );
  const repo =
    isBare === "true"
      ? gitFolder
      : await new Git(folder).text(["rev-parse", "--show-toplevel"]).catch(() => gitFolder);
  // Git looks upwards for a repository, and may have found one above the allowed folder.
  await requireAllowed({ kind: "folder", repo }, allowed);

  const git = new Git(repo);
  const commit = await git.text(["rev-parse", "--quiet", "--verify", `${ref}^{commit}`], { accept: [1] });
  if (!commit) {
    throw new UserError(
      ref === "HEAD"
        ? `repo: ${repo} has no commits yet. Commit the files that the agent should start from.`
        : `ref: ${repo} has no branch, tag or commit "${ref}".`,
    );
  }
  const [inspection, isDirty] = await Promise.all([
    inspect(git, { repo, kind: "folder", ref, commit }),
    repo !== gitFolder && hasUncommittedWork(git),
  ]);
  if (isDirty) {
    inspection.notices.push(
      `${repo} has uncommitted changes. The run starts from commit ${commit.slice(0, 8)} and will not see them.`,
    );
  }
  return inspection;
}

async function inspectUrl(url: string, ref: string): Promise<Inspection> {
  const scratch = await mkdtemp(join(tmpdir(), "sixphase-"));
  try {
    const git = new Git(scratch, transportFor("url"));
    await git.text(["init", "--quiet", "--bare", "--template="]);
    await git
      .text(["fetch", "--quiet", "--depth=1", "--", url, ref], {
        signal: AbortSignal.timeout(FETCH_LIMIT_MS),
      })
      .catch((error) => refuse(error, `repo: could not fetch "${ref}" from ${url}. ${error.message}`));
    const commit = await git.text(["rev-parse", "FETCH_HEAD^{commit}"]);
    return await inspect(git, { repo: url, kind: "url", ref, commit });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function inspect(git: Git, at: Omit<Source, "tree">): Promise<Inspection> {
  const [tree, listing] = await Promise.all([
    git.text(["rev-parse", `${at.commit}^{tree}`]),
    git.list(["ls-tree", "-z", at.commit]),
  ]);
  const entries = listing.map(
    (line) => line.slice(line.indexOf("\t") + 1) + (line.startsWith("040") ? "/" : ""),
  );
  const snapshot: Snapshot = {
    entries,
    read: (path) => git.bytes(["cat-file", "blob", `${at.commit}:${path}`]),
    files: (paths) =>
      paths.length === 0
        ? Promise.resolve([])
        : git.list(["ls-tree", "-z", "-r", "--name-only", at.commit, "--", ...paths]).catch(() => []),
  };
  const notices = entries.includes(".gitmodules")
    ? ["Submodules are not checked out for the agent, and it cannot change them."]
    : [];
  return { source: { ...at, tree }, profile: await readProfile(snapshot), entries, notices };
}

async function hasUncommittedWork(git: Git): Promise<boolean> {
  // `git status` pipes changed files through the repository's filters, so they are switched off by name.
  const filters = await git.list(["config", "-z", "--name-only", "--get-regexp", "^filter\\."], {
    accept: [1],
  });
  const env = Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(filters.length)],
    ...filters.flatMap((key, index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, ""],
    ]),
  ]);
  return (await git.text(["status", "--porcelain", "--ignore-submodules"], { env, maxBytes: 1 })) !== "";
}

function notARepository(folder: string, error: Error): string {
  return /not a git repository/i.test(error.message)
    ? `repo: ${folder} is not a git repository. Run "git init" and commit there, or name another with --repo.`
    : `repo: cannot read ${folder}. ${error.message}`;
}

function refuse(error: unknown, message: string): never {
  throw error instanceof GitError ? new UserError(message) : error;
}
