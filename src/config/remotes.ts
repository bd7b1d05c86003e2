import { z } from "zod";
import { isPlainUrl, isUnder } from "./urls.js";

const WEB_URL = "must be an http or https URL with no user name, password or query.";

// Variables named SIXPHASE_* never reach a command that the agent runs, and these words have them redacted.
const variableFor = (what: string, word: string, example: string): z.ZodString =>
  z
    .string()
    .regex(
      new RegExp(`^SIXPHASE_\\w*${word}\\w*$`),
      `must name the variable that holds the ${what}, starting with SIXPHASE_ and containing ${word}, such as ${example}.`,
    );

const remoteSchema = z.strictObject({
  token_env: variableFor("token", "TOKEN", "SIXPHASE_GITHUB_TOKEN")
    .optional()
    .describe(
      "The variable that holds the token, which is required unless there is an `app`. Its name starts with `SIXPHASE_` and contains `TOKEN`, which keeps it from commands and has it redacted.",
    ),
  app: z
    .strictObject({
      id: z
        .union([z.int().positive(), z.string().min(1)], "must be the App's id or its client id.")
        .describe("The App's id or its client id."),
      private_key_env: variableFor("private key", "KEY", "SIXPHASE_GITHUB_APP_KEY").describe(
        "The variable that holds the App's private key as PEM, with real line breaks or `\\n`. Its name starts with `SIXPHASE_` and contains `KEY`.",
      ),
    })
    .optional()
    .describe(
      "A GitHub App, in place of `token_env`. Each token that Sixphase gets with it is for one repository, and lasts an hour.",
    ),
  publish: z
    .boolean()
    .default(false)
    .describe("Pushes each branch and opens a pull request. Without it, the repository is only read."),
  provider: z
    .enum(["github", "azure-devops"])
    .optional()
    .describe("The kind of forge, where the host does not tell."),
  api_url: z
    .string()
    .refine(isWebUrl, WEB_URL)
    .optional()
    .describe("The address of the forge's API, where the host does not tell."),
});

/** How to reach the repositories under one URL prefix. It names the token's variable and never holds the token. */
export type Remote = z.infer<typeof remoteSchema>;

export const remotesSchema = z.record(z.string(), remoteSchema).superRefine((remotes, context) => {
  for (const [prefix, remote] of Object.entries(remotes)) {
    const refuse = (message: string, ...key: string[]): void =>
      context.addIssue({ code: "custom", path: [prefix, ...key], message });
    if (!isWebUrl(prefix)) {
      refuse(`the prefix ${WEB_URL}`);
      continue;
    }
    const provider = remote.provider ?? providerAt(prefix);
    if (remote.publish && !provider)
      refuse(
        "is required to publish, since the host does not tell. Choose from: github, azure-devops.",
        "provider",
      );
    if (!remote.token_env && !remote.app) refuse("is required, unless there is an app.", "token_env");
    if (remote.token_env && remote.app) refuse("takes the place of token_env, so leave one out.", "app");
    if (remote.app && provider !== "github") refuse("is only for the provider github.", "app");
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

export function providerAt(url: string): Remote["provider"] {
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
