import type { Remote } from "../../config/remotes.js";
import { FieldError } from "../../errors.js";

export interface GitHubAddress {
  /** The API's root, with no slash at its end. */
  api: string;
  owner: string;
  repo: string;
}

export function gitHubAddress({ api_url }: Remote, url: URL): GitHubAddress {
  const [, owner, repo] = /\/([^/]+)\/([^/]+?)(?:\.git)?\/*$/.exec(url.pathname) ?? [];
  if (!owner || !repo)
    throw new FieldError(
      "repo",
      `${url.origin}${url.pathname} is not a GitHub URL, which ends in /OWNER/NAME.`,
    );
  return { api: (api_url ?? apiOf(url)).replace(/\/+$/, ""), owner, repo };
}

/** GitHub's cloud has a host for its API, and an Enterprise Server has a path. */
function apiOf({ hostname, origin }: URL): string {
  return hostname === "github.com" || hostname.endsWith(".ghe.com")
    ? `https://api.${hostname}`
    : `${origin}/api/v3`;
}
