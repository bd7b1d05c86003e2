import { z } from "zod";
import { UserError } from "../errors.js";
import { suggest } from "./problems.js";
import { serverOf } from "./rules.js";
import type { Environment } from "./settings.js";
import { isPlainUrl, isSafeForTokens } from "./urls.js";
import type { Workflow } from "./workflows.js";

const SECRET_VARIABLE = /(TOKEN|KEY|SECRET|PASSWORD)$/i;

/** Two underscores end the server's part of a tool's name. */
const serverName = z.string().regex(/^[a-z\d]+([_-][a-z\d]+)*$/i);
const variableName = z.string().regex(/^[A-Za-z_]\w*$/);

// Such a variable is redacted wherever it turns up, never reaches a command, and is none of the service's own keys.
const secretSource = z
  .string()
  .regex(/^SIXPHASE_MCP_\w+$/, "must name the variable that holds the secret, starting with SIXPHASE_MCP_.");

const server = z
  .strictObject({
    command: z
      .string()
      .min(1)
      .optional()
      .describe(
        "The program of a stdio server. It starts in `SIXPHASE_CONFIG`, outside the sandbox, with `PATH`, the locale and the toolchains' variables and none of the service's keys.",
      ),
    args: z.array(z.coerce.string()).optional().describe("The program's arguments."),
    env: z
      .record(variableName, z.coerce.string())
      .optional()
      .describe(
        "Plain variables for the program. A name that ends in `TOKEN`, `KEY`, `SECRET` or `PASSWORD` is refused, since these are stored with every run.",
      ),
    env_from: z
      .record(variableName, secretSource)
      .optional()
      .describe(
        "The program's secrets, such as `{ GITHUB_TOKEN: SIXPHASE_MCP_GITHUB }`. Each value names a variable of the service's that starts with `SIXPHASE_MCP_`.",
      ),
    url: z
      .string()
      .refine(isPlainUrl, "must be an http or https URL with no user name or password.")
      .optional()
      .describe("The address of a Streamable HTTP server, in place of `command`."),
    token_env: secretSource
      .optional()
      .describe(
        "The variable that holds the bearer token for `url`, which must then be https or loopback. Its name starts with `SIXPHASE_MCP_`.",
      ),
    tools: z
      .array(z.string().min(1))
      .optional()
      .describe(
        "The tools to show, by the server's own names. The default is all of them. Their definitions may take 30% of `context_budget`.",
      ),
    timeout_seconds: z.number().positive().max(3600).default(60).describe("The time limit for each call."),
  })
  .superRefine((given, context) => {
    const refuse = (message: string, ...path: string[]): void =>
      context.addIssue({ code: "custom", path, message });
    const { command, url, token_env, env = {} } = given;
    if (!command === !url) return refuse('needs either "command" or "url".');
    for (const key of url ? (["args", "env", "env_from"] as const) : (["token_env"] as const)) {
      if (given[key]) refuse(`is only for a server with a "${url ? "command" : "url"}".`, key);
    }
    for (const name of Object.keys(env).filter((name) => SECRET_VARIABLE.test(name))) {
      refuse('would be stored with every run. Pass a secret with "env_from".', "env", name);
    }
    if (url && token_env && isPlainUrl(url) && !isSafeForTokens(new URL(url))) {
      refuse("must be https, since a token is sent to it.", "url");
    }
  });

/** How to reach a server. It names the variables that hold secrets, and never holds one. */
export type McpServer = z.infer<typeof server>;

export const mcpFileSchema = z.strictObject({
  servers: z
    .record(serverName, server, {
      error: ({ code }) =>
        code === "invalid_key"
          ? "use letters and digits, joined by single hyphens or underscores."
          : undefined,
    })
    .describe(
      "The servers by name, each with either a `command` or a `url`. A name has letters and digits, joined by single hyphens or underscores.",
    ),
});

/** The tools, or patterns for them, that a workflow's rules and hooks name. */
export function toolsNamedBy({ approvals, hooks }: Workflow): string[] {
  return [
    ...Object.values(approvals).flatMap((rules) => rules.map((rule) => rule.replace(/\(.*/s, ""))),
    ...Object.values(hooks).flatMap((list) => list.flatMap(({ tools = [] }) => tools)),
  ];
}

export function requireKnownServers(workflow: Workflow, servers: Record<string, McpServer>): void {
  const known = Object.keys(servers);
  const named = [
    ...(workflow.mcp_servers ?? []),
    ...toolsNamedBy(workflow).flatMap((tool) => serverOf(tool) ?? []),
  ];
  const unknown = named.find((name) => !name.includes("*") && !known.includes(name));
  if (!unknown) return;
  const advice = known.length > 0 ? suggest(unknown, known) : "Add it there.";
  throw new UserError(
    `workflows.yaml: the workflow "${workflow.name}" names the MCP server "${unknown}", which is not in mcp.yaml. ${advice}`,
  );
}

/** Refuses a server that would lack a secret, or whose entry has one written into it. */
export function requireSoundCredentials(
  name: string,
  server: McpServer,
  env: Environment,
  findSecrets: (text: string) => { kind: string }[],
): void {
  const { token_env, env_from = {} } = server;
  const unset = [token_env ?? [], Object.values(env_from)].flat().find((variable) => !env[variable]?.trim());
  if (unset) throw new UserError(describeUnset(name, unset), 503);

  const written = [server.command, server.url, server.args, Object.values(server.env ?? {})].flat();
  const [secret] = findSecrets(written.join("\n"));
  if (secret) {
    throw new UserError(
      `mcp.yaml: servers.${name} holds a secret (${secret.kind}), which would be stored with the run. Pass it with "env_from" or "token_env".`,
    );
  }
}

export function describeUnset(server: string, variable: string): string {
  return `The MCP server "${server}" needs ${variable}, which is not set. Set it where Sixphase runs.`;
}
