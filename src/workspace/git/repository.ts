import { readFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { findRemote } from "../../config/remotes.js";
import type { ServiceConfig } from "../../config/service.js";
import type { Settings } from "../../config/settings.js";
import { FieldError, UserError } from "../../errors.js";
import { inScratchFolder } from "../../system/files.js";
import { readCommitStyle } from "./authorship.js";
import { accessTo } from "./credentials.js";
import { Git, GitError } from "./git.js";
import { isInside, locate, requireAllowed, type Source } from "./location.js";
import { Tokens } from "./tokens.js";

/** The user's repository, or a passing copy of it, and where in it the ref leads. */
export interface Opened {
  git: Git;
  at: Omit<Source, "tree">;
  /** The subfolder that the user pointed at. */
  within: string;
  /** The first few paths with such changes. Slow to find out, so the caller can do its own work meanwhile. */
  uncommitted: Promise<string[]>;
}

export interface RemoteAccess extends Partial<Pick<ServiceConfig, "remotes" | "commits">> {
  tokens?: Tokens;
}

type Use<T> = (opened: Opened) => Promise<T>;

const FETCH_LIMIT_MS = 180_000;

/** `alsoFetched` are refspecs that a copy needs, and with them comes the history that it takes to compare them. */
export async function withRepository<T>(
  repo: string,
  ref: string,
  allowed: Settings["repos"],
  { alsoFetched = [], ...access }: RemoteAccess & { alsoFetched?: readonly string[] },
  use: Use<T>,
): Promise<T> {
  if (!/^[^-+\s:\p{Cc}][^\s:*\p{Cc}]*$/u.test(ref)) {
    throw new FieldError("ref", `${JSON.stringify(ref)} is not a branch, tag or commit.`);
  }
  const location = await locate(repo, allowed);
  return location.kind === "url"
    ? withUrl(location.repo, ref, alsoFetched, access, use)
    : withFolder(location.repo, ref, allowed, access, use);
}

/** The repository that a folder is in. */
export async function findRepository(
  folder: string,
  allowed: Settings["repos"],
): Promise<{ repo: string; isBare: boolean }> {
  const find = (...flags: string[]): Promise<string> =>
    new Git(folder).text(["rev-parse", "--absolute-git-dir", ...flags]);
  // A bare repository has no top level.
  const found = await find("--show-toplevel")
    .catch(() => find())
    .catch((error) => refuse(error, notARepository(folder, error)));
  const [gitFolder = "", repo = gitFolder] = found.split("\n");
  // Git looks upwards for a repository, and may have found one above the allowed folder.
  await requireAllowed({ kind: "folder", repo }, allowed);
  return { repo, isBare: repo === gitFolder };
}

async function withFolder<T>(
  folder: string,
  ref: string,
  allowed: Settings["repos"],
  access: RemoteAccess,
  use: Use<T>,
): Promise<T> {
  const { repo, isBare } = await findRepository(folder, allowed);
  const git = new Git(repo);
  // It only earns a notice, so it is not worth failing for.
  const uncommitted = isBare ? Promise.resolve([]) : uncommittedPaths(git).catch(() => []);
  const resolve = (...args: string[]): Promise<string> =>
    git.text(["rev-parse", "--quiet", "--verify", ...args], { accept: [1] });
  const [commit, name, commits] = await Promise.all([
    resolve(`${ref}^{commit}`),
    resolve("--symbolic-full-name", ref),
    readCommitStyle(git, access.commits),
  ]);
  if (!commit) {
    throw new UserError(
      ref === "HEAD"
        ? `repo: ${repo} has no commits yet. Commit the files that the agent should start from.`
        : `ref: ${repo} has no branch, tag or commit "${ref}".`,
    );
  }
  const within = isInside(repo, folder) ? relative(repo, folder) : "";
  const branch = name.match(/^refs\/heads\/(.+)/)?.[1];
  return use({ git, at: { repo, kind: "folder", ref, commit, branch, commits }, within, uncommitted });
}

async function withUrl<T>(
  url: string,
  ref: string,
  refspecs: readonly string[],
  access: RemoteAccess,
  use: Use<T>,
): Promise<T> {
  const remote = findRemote(access.remotes ?? {}, url);
  const env = await accessTo({ repo: url, kind: "url", remote }, access.tokens ?? new Tokens({}));
  return inScratchFolder(async (scratch) => {
    const git = new Git(scratch, env);
    const wanted = [...(refspecs.length > 0 ? [] : ["--depth=1"]), "--", url, ref, ...refspecs];
    await git.text(["init", "--quiet", "--bare", "--template="]);
    await git
      .text(["fetch", "--quiet", "--no-tags", ...wanted], { signal: AbortSignal.timeout(FETCH_LIMIT_MS) })
      .catch((error) =>
        refuse(
          error,
          `repo: could not fetch "${ref}" from ${url}. For a private repository, see "remotes" in service.yaml. ${error.message}`,
        ),
      );

    const commit = await git.text(["rev-parse", "FETCH_HEAD^{commit}"]);
    const branch = (await readFile(join(scratch, "FETCH_HEAD"), "utf8")).match(
      /^\w+\t[^\t]*\tbranch '(.+)' of /,
    )?.[1];
    const commits = await readCommitStyle(git, access.commits);
    return use({
      git,
      at: { repo: url, kind: "url", ref, commit, branch, remote, commits },
      within: "",
      uncommitted: Promise.resolve([]),
    });
  });
}

async function uncommittedPaths(git: Git): Promise<string[]> {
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
  const status = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules"];
  return (await git.list(status, { env, maxBytes: 4096 })).map((entry) => entry.slice("XY ".length));
}

function notARepository(folder: string, error: Error): string {
  return /not a git repository/i.test(error.message)
    ? `repo: ${folder} is not a git repository. Run "git init" and commit there, or name another with --repo. For a task that needs none, use "sixphase run --no-repo".`
    : `repo: cannot read ${folder}. ${error.message}`;
}

function refuse(error: unknown, message: string): never {
  throw error instanceof GitError ? new UserError(message) : error;
}
