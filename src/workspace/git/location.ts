import { realpath } from "node:fs/promises";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { CommitStyle } from "../../config/commits.js";
import type { Remote } from "../../config/remotes.js";
import type { Settings } from "../../config/settings.js";
import { isUnder } from "../../config/urls.js";
import { FieldError, type UserError } from "../../errors.js";
import { ifExists } from "../../system/files.js";

/** The commit that work starts from, and the repository that it is in. */
export interface Source {
  /** The real path of a folder, or a URL. Empty if there is none, and the commit is stored with its owner. */
  repo: string;
  kind: "folder" | "url" | "none";
  ref: string;
  commit: string;
  tree: string;
  /** The branch that the ref names, if it names one. A folder has none before format 7. */
  branch?: string;
  /** For a URL: how the operator says to reach it. */
  remote?: Remote;
  /** For a clone whose result is to go to its `origin` too. */
  upstream?: Upstream;
  commits?: CommitStyle;
  /** Other paths that commands must not see. */
  hidden?: string[];
}

/** `branch` is the one that a pull request is for. One is opened only if `remote.publish` is set. */
export type Upstream = Pick<Source, "repo" | "kind" | "branch" | "remote">;

export type Location = Pick<Source, "repo" | "kind">;

const SCP_FORM = /^(\w[\w.-]*@\w[\w.-]*):(?!:)\/?(.+)$/;

/** Says where a repository really is, if the service may work there. */
export async function locate(repo: string, allowed: Settings["repos"]): Promise<Location> {
  const location = await parse(repo);
  await requireAllowed(location, allowed);
  if (location.kind === "folder" && !(await ifExists(realpath(location.repo)))) {
    throw new FieldError("repo", `there is no folder ${location.repo}.`);
  }
  return location;
}

export async function requireAllowed(location: Location, allowed: Settings["repos"]): Promise<void> {
  if (allowed === "any") return;
  for (const entry of allowed) if (covers(await parse(entry), location)) return;
  throw new FieldError(
    "repo",
    `this service may not work on ${location.repo}. Add its folder or URL prefix to SIXPHASE_REPOS.`,
    403,
  );
}

export function isRemote(repo: string): boolean {
  return /^(?!file:)[a-z][\w+.-]*:(\/\/|:)/i.test(repo) || SCP_FORM.test(repo);
}

export function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== ".." && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

async function parse(repo: string): Promise<Location> {
  if (repo.startsWith("-") || /\p{Cc}/u.test(repo)) throw notALocation(repo);
  if (isRemote(repo)) return { kind: "url", repo: normaliseUrl(repo) };
  if (repo.startsWith("file:") && !/^file:\/\/\/(?!.*%2f)/i.test(repo)) throw notALocation(repo);
  const path = repo.startsWith("file:") ? fileURLToPath(repo) : resolve(repo);
  return { kind: "folder", repo: (await ifExists(realpath(path))) ?? path };
}

/** The result is what gets both checked and handed to git, so the two cannot read it differently. */
function normaliseUrl(repo: string): string {
  const text = repo.replace(SCP_FORM, "ssh://$1/$2");
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !["https:", "http:", "ssh:"].includes(url.protocol)) throw notALocation(repo);
  if (url.password)
    throw new FieldError("repo", "take the password out of the URL, since the URL is stored and shown.");
  // Some hosts take a token as the user name, and others put the organisation there.
  if (url.protocol !== "ssh:") url.username = "";
  if (url.search || url.hash || /%(2f|5c|2e)/i.test(url.pathname) || /^-|^%/.test(url.username || url.host)) {
    throw notALocation(repo);
  }
  // In the short form a path is relative to the remote home folder, so it cannot become an ssh:// URL.
  if (SCP_FORM.test(repo) && repo.split(/[:/]/).includes("..")) throw notALocation(repo);
  return SCP_FORM.test(repo) ? repo : url.href;
}

function covers(prefix: Location, location: Location): boolean {
  if (prefix.kind !== location.kind) return false;
  return (prefix.kind === "folder" ? isInside : isUnder)(prefix.repo, location.repo);
}

function notALocation(repo: string): UserError {
  return new FieldError(
    "repo",
    `${JSON.stringify(repo)} is neither a folder nor a plain https, http or ssh URL.`,
  );
}
