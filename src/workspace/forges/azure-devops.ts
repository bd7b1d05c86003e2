import { z } from "zod";
import type { Remote } from "../../config/remotes.js";
import type { Environment } from "../../config/settings.js";
import { UserError } from "../../errors.js";
import { basicCredentials, tokenFor } from "../git/credentials.js";
import { connect, type Forge, type PullRequest } from "./forge.js";

const VERSION = "api-version=7.1";
const HEADS = "refs/heads/";

const repositorySchema = z.object({ defaultBranch: z.string().optional() });
const pullSchema = z.object({
  pullRequestId: z.int(),
  sourceRefName: z.string(),
  forkSource: z.unknown().optional(),
});

export function azureDevOps(remote: Remote, repo: URL, env: Environment): Forge {
  const [, above, name] = /^(.*)\/_git\/([^/]+?)(?:\.git)?\/*$/.exec(repo.pathname) ?? [];
  if (above === undefined || !name) {
    throw new UserError(
      `repo: ${repo.origin}${repo.pathname} is not an Azure DevOps URL, which ends in /PROJECT/_git/NAME.`,
    );
  }
  // A clone URL may leave out a project that is named like its repository, but the API needs it.
  const organisation = repo.hostname.endsWith(".visualstudio.com")
    ? /^(\/DefaultCollection)?$/i
    : /^\/[^/]+$/;
  const project = organisation.test(above) ? `${above}/${name}` : above;
  const url = `${(remote.api_url ?? repo.origin).replace(/\/+$/, "")}${project}/_apis/git/repositories/${name}`;
  const token = tokenFor(remote, url, env);
  const call = connect({
    name: "Azure DevOps",
    url,
    token,
    headers: { accept: "application/json", authorization: `Basic ${basicCredentials(token)}` },
    tokenAdvice: `Check that ${remote.token_env} has not expired, and has the scope Code (Read & write).`,
  });
  // The `url` in a reply is the API's, which a person cannot open.
  const withPage = ({ pullRequestId: id }: z.infer<typeof pullSchema>): PullRequest => ({
    id,
    url: `${repo.origin}${project}/_git/${name}/pullrequest/${id}`,
  });

  return {
    limits: { title: 400, body: 4000 },
    async defaultBranch() {
      return (await call("GET", `?${VERSION}`, repositorySchema)).defaultBranch?.replace(HEADS, "");
    },
    async findOpen(head) {
      const query = new URLSearchParams({
        "searchCriteria.status": "active",
        "searchCriteria.sourceRefName": HEADS + head,
      });
      const { value } = await call(
        "GET",
        `/pullrequests?${query}&${VERSION}`,
        z.object({ value: z.array(pullSchema) }),
      );
      const pull = value.find(
        ({ sourceRefName, forkSource }) => sourceRefName === HEADS + head && !forkSource,
      );
      return pull && withPage(pull);
    },
    async create({ head, base, title, body, draft }) {
      const request = {
        sourceRefName: HEADS + head,
        targetRefName: HEADS + base,
        title,
        description: body,
        isDraft: draft,
      };
      return withPage(await call("POST", `/pullrequests?${VERSION}`, pullSchema, request));
    },
    async update(id, { title, body }) {
      await call("PATCH", `/pullrequests/${id}?${VERSION}`, pullSchema, { title, description: body });
    },
    isDuplicate: ({ status }) => status === 409,
  };
}
