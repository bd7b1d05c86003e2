import { z } from "zod";
import { isPlainUrl, isUnder } from "./urls.js";

const WEB_URL = "must be an http or https URL with no user name, password or query.";

const remoteSchema = z.strictObject({
  // Variables named SIXPHASE_* never reach a command that the agent runs.
  token_env: z
    .string()
    .regex(
      /^SIXPHASE_\w*TOKEN\w*$/,
      "must name the variable that holds the token, starting with SIXPHASE_ and containing TOKEN, such as SIXPHASE_GITHUB_TOKEN.",
    ),
  publish: z.boolean().default(false),
  provider: z.enum(["github", "azure-devops"]).optional(),
  api_url: z.string().refine(isWebUrl, WEB_URL).optional(),
});

/** How to reach the repositories under one URL prefix. It names the token's variable and never holds the token. */
export type Remote = z.infer<typeof remoteSchema>;

export const remotesSchema = z.record(z.string(), remoteSchema).superRefine((remotes, context) => {
  for (const [prefix, { publish, provider }] of Object.entries(remotes)) {
    if (!isWebUrl(prefix)) {
      context.addIssue({ code: "custom", path: [prefix], message: `the prefix ${WEB_URL}` });
    } else if (publish && !provider && !providerAt(prefix)) {
      const message =
        "is required to publish, since the host does not tell. Choose from: github, azure-devops.";
      context.addIssue({ code: "custom", path: [prefix, "provider"], message });
    }
  }
});

export type Remotes = z.infer<typeof remotesSchema>;

/** The remote with the longest prefix that covers the URL, on whole path segments. */
export function findRemote(remotes: Remotes | undefined, url: string): Remote | undefined {
  if (!URL.canParse(url)) return undefined;
  const [longest] = Object.entries(remotes ?? {})
    .map(([prefix, remote]) => ({ prefix: withoutExtras(prefix), remote }))
    .filter(({ prefix }) => isUnder(prefix, withoutExtras(url)))
    .sort((a, b) => Number(isUnder(a.prefix, b.prefix)) - Number(isUnder(b.prefix, a.prefix)));
  if (!longest) return undefined;
  const provider = longest.remote.provider ?? providerAt(url);
  return provider ? { ...longest.remote, provider } : longest.remote;
}

function providerAt(url: string): Remote["provider"] {
  const { hostname } = new URL(url);
  if (hostname === "github.com" || hostname.endsWith(".ghe.com")) return "github";
  return hostname === "dev.azure.com" || hostname.endsWith(".visualstudio.com") ? "azure-devops" : undefined;
}

function withoutExtras(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

function isWebUrl(text: string): boolean {
  return isPlainUrl(text) && !new URL(text).search && !new URL(text).hash;
}
