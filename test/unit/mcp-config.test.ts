import { expect, test } from "vitest";
import { loadConfig } from "../../src/app.js";
import { folderWith } from "../support/files.js";

const server = (entry) => ({ "mcp.yaml": `servers:\n  docs: ${entry}` });
const defaults = (entry) => ({ ...server("{ command: a }"), "workflows.yaml": `defaults: ${entry}` });

test.each([
  [server("{}"), /mcp.yaml:2: servers.docs: needs either "command" or "url"/],
  [server("{ command: a, url: 'http://localhost' }"), /needs either/],
  [server("{ command: a, token_env: SIXPHASE_MCP_A }"), /token_env: is only for a server with a "url"/],
  [server("{ command: a, env: { API_KEY: b } }"), /API_KEY: would be stored/],
  [server("{ command: a, env_from: { A: ANTHROPIC_API_KEY } }"), /starting with SIXPHASE_MCP_/],
  [server("{ url: 'http://example.com', token_env: SIXPHASE_MCP_A }"), /must be https/],
  [server("{ url: 'https://a:b@example.com' }"), /no user name or password/],
  [{ "mcp.yaml": "servers:\n  a__b: { command: a }" }, /a__b: .*single hyphens or underscores/],
  [defaults("{ mcp_servers: [dosc] }"), /"dosc", which is not in mcp.yaml.*docs/],
  [defaults("{ approvals: { deny: [mcp__doc__write] } }"), /Did you mean "docs"/],
  [defaults("{ approvals: { deny: [mcp__docs] } }"), /Write "mcp__SERVER__TOOL"/],
])("%j is refused", async (files, message) => {
  await expect(loadConfig(folderWith(files))).rejects.toThrow(message);
});
