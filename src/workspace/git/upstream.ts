// A local clone's `origin`, for work that is asked to go there too.

import { join } from "node:path";
import { findRemote, providerAt, type Remote, type Remotes } from "../../config/remotes.js";
import type { Settings } from "../../config/settings.js";
import { withoutLogin } from "../../config/urls.js";
import { FieldError, UserError } from "../../errors.js";
import { inScratchFolder } from "../../system/files.js";
import { isBranchName, tipAt } from "./branch.js";
import { accessTo } from "./credentials.js";
import { Git, GitError, transportFor } from "./git.js";
import { isRemote, locate, type Source, type Upstream } from "./location.js";
import type { Tokens } from "./tokens.js";

/** How far a result is asked to go. */
export interface Delivery {
  push?: boolean;
  pull_request?: boolean;
}

export interface Access {
  settings: Pick<Settings, "repos" | "env">;
  tokens: Tokens;
}

export const USUAL_TOKENS = { github: "SIXPHASE_GITHUB_TOKEN", "azure-devops": "SIXPHASE_DEVOPS_TOKEN" };
const ORIGIN = "refs/remotes/origin/";

/** Where a branch is to be pushed, besides the source itself. All that would stop the push is found now, before any cost. */
export async function upstreamOf(
  source: Omit<Source, "tree">,
  asked: Delivery,
  remotes: Remotes,
  access: Access,
): Promise<Upstream | undefined> {
  const option = asked.pull_request ? "pull_request" : asked.push && "push";
  if (!option || source.remote?.publish) return undefined;
  if (source.kind === "url")
    throw new UserError(
      `${option}: turn publishing on for ${source.repo} under "remotes" in service.yaml, or use a local clone.`,
    );

  const git = new Git(source.repo);
  const given = await git.text(["config", "--get", "remote.origin.url"], { accept: [1] });
  if (!given)
    throw new UserError(
      `${option}: ${source.repo} has no remote named origin. Add one with "git remote add origin URL".`,
    );
  const pushed = await git.text(["config", "--get", "remote.origin.pushurl"], { accept: [1] });
  if (pushed && webAddressOf(withoutLogin(pushed)) !== webAddressOf(withoutLogin(given)))
    throw new UserError(
      `${option}: origin pushes to another place than it fetches from, so push the branch yourself.`,
    );
  const origin =
    isRemote(given) || /^(file:|\/)/.test(given) ? withoutLogin(given) : join(source.repo, given);
  const web = webAddressOf(origin);
  const remote = remoteToPublishTo(web, remotes, access.settings);
  if (asked.pull_request && !remote) throw new FieldError("pull_request", `${describeMissingToken(web)}`);

  const location = await locate(remote ? web : origin, access.settings.repos);
  const branch = await branchHolding(git, source);
  if (!branch)
    throw new UserError(
      `${option}: origin lacks commit ${source.commit.slice(0, 10)}, which would be published with the result. Push it first, or start from another --ref.`,
    );
  const upstream = {
    ...location,
    branch,
    remote: remote && { ...remote, publish: asked.pull_request === true },
  };
  await inScratch(upstream, access.tokens, (scratch) => tipAt(scratch, upstream.repo, branch)).catch(
    (error) => {
      throw error instanceof GitError
        ? new UserError(`${option}: could not reach ${upstream.repo}. ${error.message}`)
        : error;
    },
  );
  return upstream;
}

/**
 * How a push that someone has asked for reaches a URL. A service goes only by its operator's entries. At their own
 * terminal, a person who has no entry may use the usual variable, or else git's own credentials.
 */
export function remoteToPublishTo(
  url: string,
  remotes: Remotes,
  { repos, env }: Access["settings"],
): Remote | undefined {
  const remote = findRemote(remotes, url);
  if (remote?.publish) return remote;
  if (remote || (repos !== "any" && isRemote(url)))
    throw new UserError(`Publishing is off for ${url}. Turn it on under "remotes" in service.yaml.`, 403);
  const provider = /^https:/.test(url) ? providerAt(url) : undefined;
  return provider && env[USUAL_TOKENS[provider]]
    ? { token_env: USUAL_TOKENS[provider], publish: true, provider }
    : undefined;
}

/** Pushes from a copy, so that nothing in the user's repository, hook or config, is run. */
export function pushUpstream(
  folder: string,
  upstream: Upstream,
  branch: string,
  tokens: Tokens,
): Promise<void> {
  return inScratch(upstream, tokens, async (git, scratch) => {
    const clone = [
      "clone",
      "--quiet",
      "--bare",
      "--shared",
      "--template=",
      "--single-branch",
      "--branch",
      branch,
    ];
    await git.text([...clone, "--", folder, scratch], { env: transportFor("folder") });
    await git.text(["push", "--quiet", "--", upstream.repo, `refs/heads/${branch}`], {
      env: { GIT_DIR: scratch },
    });
  });
}

async function inScratch<T>(
  upstream: Upstream,
  tokens: Tokens,
  work: (git: Git, folder: string) => Promise<T>,
): Promise<T> {
  const env = await accessTo(upstream, tokens);
  return inScratchFolder((folder) => work(new Git(folder, env), folder));
}

/** The branch of origin that has the commit: the user's own if it does, or else the default one, or else any. */
async function branchHolding(
  git: Git,
  { commit, branch }: Omit<Source, "tree">,
): Promise<string | undefined> {
  const listing = await git.text([
    "for-each-ref",
    "--contains",
    commit,
    "--format=%(refname) %(symref)",
    ORIGIN,
  ]);
  const refs = listing.split("\n").map((line) => line.replaceAll(ORIGIN, "").trim().split(" "));
  const names = refs.flatMap(([name]) => (name && isBranchName(name) ? name : []));
  const usual = refs.find(([name]) => name === "HEAD")?.[1];
  return [branch, usual, "main", "master"].find((name) => name && names.includes(name)) ?? names[0];
}

/** A token works only over https, and so does a forge's API. */
function webAddressOf(origin: string): string {
  const [, host = "", path = ""] =
    /^(?:ssh:\/\/)?\w[\w.-]*@([\w.-]+)(?::\d+(?=\/))?[:/]\/?(.+)$/.exec(origin) ?? [];
  if (!host) return origin;
  const [, project, name] = /^v3\/([^/]+\/[^/]+)\/([^/]+)$/.exec(path) ?? [];
  const isAzure = name && ["ssh.dev.azure.com", "vs-ssh.visualstudio.com"].includes(host);
  return isAzure ? `https://dev.azure.com/${project}/_git/${name}` : `https://${host}/${path}`;
}

function describeMissingToken(url: string): string {
  const provider = /^https:/.test(url) ? providerAt(url) : undefined;
  return provider
    ? `set ${USUAL_TOKENS[provider]} to a token that may push to ${url} and open pull requests there.`
    : `${url} is on no forge that Sixphase knows. Name its provider under "remotes" in service.yaml, or use --push.`;
}
