import { z } from "zod";
import type { Remote } from "../../config/remotes.js";
import type { Environment } from "../../config/settings.js";
import { UserError } from "../../errors.js";
import { tokenFor } from "../git/credentials.js";
import { connect, type Forge } from "./forge.js";

const repositorySchema = z.object({ default_branch: z.string() });
const pullSchema = z.object({ number: z.int(), html_url: z.url(), head: z.object({ ref: z.string() }) });

export function gitHub(remote: Remote, repo: URL, env: Environment): Forge {
  const [, owner, name] = /\/([^/]+)\/([^/]+?)(?:\.git)?\/*$/.exec(repo.pathname) ?? [];
  if (!owner || !name) {
    throw new UserError(
      `repo: ${repo.origin}${repo.pathname} is not a GitHub URL, which ends in /OWNER/NAME.`,
    );
  }
  const url = `${(remote.api_url ?? apiOf(repo)).replace(/\/+$/, "")}/repos/${owner}/${name}`;
  const token = tokenFor(remote, url, env);
  const call = connect({
    name: "GitHub",
    url,
    token,
    headers: {
      accept: "application/vnd.github+json",
      authorization: `Bearer ${token}`,
      "x-github-api-version": "2022-11-28",
    },
    tokenAdvice: `Check that ${remote.token_env} has not expired, and may write to this repository's pull requests.`,
  });

  return {
    limits: { title: 256, body: 65_536 },
    defaultBranch: async () => (await call("GET", "", repositorySchema)).default_branch,
    async findOpen(head) {
      const query = new URLSearchParams({ state: "open", head: `${owner}:${head}` });
      const pulls = await call("GET", `/pulls?${query}`, z.array(pullSchema));
      // GitHub ignores a filter that it cannot read, and another person's pull request must not be rewritten.
      const pull = pulls.find((candidate) => candidate.head.ref === head);
      return pull && { id: pull.number, url: pull.html_url };
    },
    async create(request) {
      const pull = await call("POST", "/pulls", pullSchema, request);
      return { id: pull.number, url: pull.html_url };
    },
    async update(id, wording) {
      await call("PATCH", `/pulls/${id}`, pullSchema, wording);
    },
    isDuplicate: ({ status, message }) => status === 422 && message.includes("already exists"),
  };
}

/** GitHub's cloud has a host for its API, and an Enterprise Server has a path. */
function apiOf({ hostname, origin }: URL): string {
  return hostname === "github.com" || hostname.endsWith(".ghe.com")
    ? `https://api.${hostname}`
    : `${origin}/api/v3`;
}
