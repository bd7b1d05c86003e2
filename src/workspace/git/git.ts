import { spawn } from "node:child_process";
import { hasCode, UserError } from "../../errors.js";
import type { Location } from "./location.js";

export interface GitOptions {
  input?: Buffer | string;
  env?: Record<string, string>;
  /** Exit codes that are an answer rather than a failure. */
  accept?: number[];
  /** Stop reading, and keep what has come, after this many bytes. */
  maxBytes?: number;
  signal?: AbortSignal;
}

export class GitError extends Error {}

/** Nothing in a repository's config or hooks may run as part of our own calls. */
const NO_PROGRAMS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.alternateRefsCommand=true",
  "http.followRedirects=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "commit.gpgSign=false",
  "submodule.recurse=false",
  "fetch.recurseSubmodules=false",
].flatMap((setting) => ["-c", setting]);

/** By default git syncs no loose object and no ref. That will do only for our own copies, which all have a GIT_DIR. */
const SYNCED = ["-c", "core.fsync=all"];

/** What git needs to reach a remote in the way that the user's own git does. */
const INHERITED =
  /^(PATH|HOME|XDG_CONFIG_HOME|TMPDIR|SSH_AUTH_SOCK|GIT_(SSH|SSL|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)).*|SSL_CERT_.*|(https?|all|no)_proxy)$/i;

/** Leaves out the user's git config, whose filters and line-ending rules would make results differ by machine. */
export const WITHOUT_USER_CONFIG = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_ATTR_NOSYSTEM: "1",
  XDG_CONFIG_HOME: "/dev/null",
};

/** Lets a call use the one transport that its repository needs. None of these is a helper program. */
export function transportFor(kind: Location["kind"]): Record<string, string> {
  return { GIT_ALLOW_PROTOCOL: { folder: "file", url: "http:https:ssh", none: "none" }[kind] };
}

export const AUTHOR = { name: "Sixphase", email: "sixphase@localhost" };

/** Makes a commit the same on any machine. */
export function signedAt(date: string): Record<string, string> {
  const identity = { NAME: AUTHOR.name, EMAIL: AUTHOR.email, DATE: date };
  return Object.fromEntries(
    Object.entries(identity).flatMap(([field, value]) => [
      [`GIT_AUTHOR_${field}`, value],
      [`GIT_COMMITTER_${field}`, value],
    ]),
  );
}

export class Git {
  constructor(
    private readonly cwd: string,
    private readonly env: Record<string, string> = {},
  ) {}

  /** The same git, each of whose calls waits for `prepare` first. */
  after(prepare: () => Promise<void>): Git {
    const git = new Git(this.cwd, this.env);
    git.bytes = (args, options) => prepare().then(() => this.bytes(args, options));
    return git;
  }

  /** The same git, each of whose calls gets the variables that `more` resolves to then. */
  with(more: () => Promise<Record<string, string>>): Git {
    const git = new Git(this.cwd, this.env);
    git.bytes = async (args, options) =>
      this.bytes(args, { ...options, env: { ...(await more()), ...options?.env } });
    return git;
  }

  async text(args: readonly string[], options?: GitOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().trim();
  }

  /** For commands given `-z`. */
  async list(args: readonly string[], options?: GitOptions): Promise<string[]> {
    return (await this.bytes(args, options)).toString().split("\0").filter(Boolean);
  }

  bytes(args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
    const { input, accept = [], maxBytes = Number.POSITIVE_INFINITY, signal } = options;
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
      LC_ALL: "C",
      GIT_TERMINAL_PROMPT: "0",
      GIT_OPTIONAL_LOCKS: "0",
      GIT_LITERAL_PATHSPECS: "1",
      GIT_NO_REPLACE_OBJECTS: "1",
      // A partial clone fetches on any read, with programs that its config names. Calls that must fetch say so.
      GIT_ALLOW_PROTOCOL: "",
      ...this.env,
      ...options.env,
    };
    const settings = "GIT_DIR" in env ? NO_PROGRAMS : [...NO_PROGRAMS, ...SYNCED];
    return new Promise((resolve, reject) => {
      // Detached, so that Ctrl-C at the terminal does not look like a failure of git.
      const child = spawn("git", ["-C", this.cwd, ...settings, ...args], { env, signal, detached: true });
      const output: Buffer[] = [];
      let size = 0;
      let complaint = "";
      child.stdout.on("data", (chunk: Buffer) => {
        output.push(chunk);
        size += chunk.length;
        if (size > maxBytes) child.kill();
      });
      child.stderr.on("data", (chunk: Buffer) => {
        complaint = (complaint + chunk).slice(-2000);
      });
      child.stdin.on("error", () => {}).end(input); // If git exits early, its exit code says why.
      child.on("error", (error) =>
        reject(
          hasCode(error, "ENOENT") ? new UserError("git was not found on PATH. Install it.", 503) : error,
        ),
      );
      child.on("close", (code) => {
        if (code === 0 || size > maxBytes || accept.includes(code ?? -1)) resolve(Buffer.concat(output));
        else reject(new GitError(`git ${args[0]} failed: ${complaint.trim() || `exit code ${code}`}`));
      });
    });
  }
}
