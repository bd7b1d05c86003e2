import { toolsNamedBy } from "../../config/mcp.js";
import { suggest } from "../../config/problems.js";
import { mcpToolName, serverOf } from "../../config/rules.js";
import { messageOf } from "../../errors.js";
import { BYTES_PER_TOKEN } from "../../models/cost.js";
import type { EventBody, McpTool } from "../../runs/events.js";
import type { Run } from "../../runs/run.js";
import { clip } from "../../text.js";
import { McpFailure } from "./failure.js";
import { compileInput } from "./input-schema.js";
import type { McpServers } from "./servers.js";

const LONGEST_DESCRIPTION = 2000;
/** Of the context budget. Every request repeats the definitions. */
const LARGEST_SHARE = 0.3;
/** The Messages API refuses a whole request for one name outside these. */
const TOOL_NAME = /^[\w-]{1,128}$/;
const PROPERTY_NAME = /^[\w.-]{1,64}$/;

interface Context {
  run: Run;
  mcp: McpServers;
  /** Marks the servers' processes as the run's. */
  tag: Record<string, string>;
  signal: AbortSignal;
  emit(event: EventBody): void;
}

/** Asks each server for its tools. The run keeps this list, whatever a server says later. */
export async function listMcpTools(servers: readonly string[], context: Context): Promise<McpTool[]> {
  const tools: McpTool[] = [];
  for (const server of servers) tools.push(...(await toolsOf(server, context)));
  const tokens = Math.ceil(Buffer.byteLength(JSON.stringify(tools)) / BYTES_PER_TOKEN);
  if (tokens > context.run.spec.workflow.context_budget * LARGEST_SHARE) {
    throw new McpFailure(
      `The MCP tools take about ${tokens} tokens, over ${LARGEST_SHARE * 100}% of the context budget. List fewer under "tools".`,
    );
  }
  return tools;
}

async function toolsOf(server: string, { run, tag, mcp, signal, emit }: Context): Promise<McpTool[]> {
  const { spec } = run;
  const all = await mcp.use(spec, server, { tag, signal }, (connection) => connection.listTools(signal));
  const own = all.map(({ name }) => name);
  const wanted = spec.mcp_servers?.[server]?.tools ?? own;
  const warnOfUnknown = (names: readonly string[], known: readonly string[]): void => {
    for (const name of new Set(names.filter((name) => !known.includes(name))))
      emit({
        type: "notice",
        text: `The MCP server "${server}" has no tool "${name}". ${suggest(name, known)}`,
      });
  };
  warnOfUnknown(wanted, own);
  // A rule for a misspelt tool would deny nothing, and nobody would notice.
  warnOfUnknown(
    toolsNamedBy(spec.workflow).filter((name) => serverOf(name) === server && !name.includes("*")),
    own.map((name) => mcpToolName(server, name)),
  );

  const tools: McpTool[] = [];
  for (const { name, description = "", inputSchema, execution } of all.filter(({ name }) =>
    wanted.includes(name),
  )) {
    const tool = {
      name: mcpToolName(server, name),
      server,
      own_name: name,
      description: clip(description, LONGEST_DESCRIPTION),
      input_schema: inputSchema as McpTool["input_schema"],
    };
    const problem =
      execution?.taskSupport === "required" ? "it runs only as a task" : await findProblem(tool, tools);
    if (problem)
      emit({ type: "notice", text: `The tool "${name}" of "${server}" was left out: ${problem}.` });
    else tools.push(tool);
  }
  return tools;
}

async function findProblem(
  { name, input_schema }: McpTool,
  others: readonly McpTool[],
): Promise<string | undefined> {
  if (!TOOL_NAME.test(name)) return "its name is too long";
  if (others.some((other) => other.name === name)) return `another is also called ${name}`;
  const property = Object.keys(input_schema.properties ?? {}).find((key) => !PROPERTY_NAME.test(key));
  if (property !== undefined) return `the model's API does not accept a parameter called "${property}"`;
  return compileInput(input_schema).then(
    () => undefined,
    (error) => `its input schema cannot be checked (${messageOf(error)})`,
  );
}
