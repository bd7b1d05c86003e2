import type { LookupAddress } from "node:dns";
import { once } from "node:events";
import { get as getHttp, type IncomingMessage } from "node:http";
import { get as getHttps } from "node:https";
import type { LookupFunction } from "node:net";
import { z } from "zod";
import { webUrl } from "../config/service.js";
import { messageOf } from "../errors.js";
import { Denial } from "../safety/guards/denial.js";
import { vetUrl } from "../safety/guards/network.js";
import { defineTool, type ToolContext, ToolError } from "./tool.js";

const MOST_REDIRECTS = 5;
const MOST_BYTES = 2 * 1024 * 1024;
const TIME_LIMIT_MS = 30_000;
const TEXT_TYPES = /^$|^text\/|json|xml|javascript|yaml/i;

export default defineTool({
  name: "fetch_url",
  description:
    "Gets a text document over HTTP or HTTPS. Only hosts that the operator has listed can be reached.",
  input: z.strictObject({
    url: webUrl.max(4000),
  }),
  reference: {
    needs: "`permissions.net_access`",
    matches: "The URL",
    notes: `It follows up to ${MOST_REDIRECTS} redirects, and holds each to \`allowed_hosts\`. It reads at most ${MOST_BYTES / 2 ** 20} MiB, for ${TIME_LIMIT_MS / 1000} seconds. A URL that holds a secret is refused.`,
    input: { url: "The document's address." },
  },
  traits: { scheduling: "parallel" },
  permitted: ({ permissions }) => permissions.net_access,
  subjects: ({ url }) => [url, new URL(url).href],

  async run({ url }, context) {
    if (context.secrets.find(url).length > 0) throw new Denial("validation", "The URL holds a secret.");
    const deadline = AbortSignal.timeout(TIME_LIMIT_MS);
    try {
      return {
        text: await follow(new URL(url), { ...context, signal: AbortSignal.any([context.signal, deadline]) }),
      };
    } catch (error) {
      if (error instanceof Denial || error instanceof ToolError || context.signal.aborted) throw error;
      throw new ToolError(
        `Could not fetch ${url}: ${deadline.aborted ? "it took too long" : messageOf(error)}`,
      );
    }
  },
});

async function follow(first: URL, { run, signal }: ToolContext): Promise<string> {
  let url = first;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const response = await get(url, await vetUrl(url, run.spec.workflow.allowed_hosts), signal);
    const { statusCode = 0, headers } = response;
    try {
      if (statusCode >= 300 && statusCode < 400 && headers.location) url = new URL(headers.location, url);
      else if (statusCode >= 400) throw new ToolError(`${url} answered ${statusCode}.`);
      else if (!TEXT_TYPES.test(headers["content-type"] ?? "")) throw new ToolError(`${url} is not text.`);
      else return await readText(response);
    } finally {
      response.destroy();
    }
  }
  throw new ToolError(`${first} redirects more than ${MOST_REDIRECTS} times.`);
}

/** Connects to the addresses that were vetted. A second lookup could give another answer. */
async function get(url: URL, addresses: LookupAddress[], signal: AbortSignal): Promise<IncomingMessage> {
  const lookup: LookupFunction = (_host, { all }, callback) =>
    process.nextTick(callback, null, all ? addresses : addresses[0]?.address, addresses[0]?.family);
  const options = { lookup, signal, agent: false, headers: { "user-agent": "sixphase" } };
  const request = (url.protocol === "https:" ? getHttps : getHttp)(url, options);
  request.on("error", () => {}); // After the headers, a failure also ends the response, which reports it.
  const [response] = await once(request, "response");
  return response;
}

async function readText(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MOST_BYTES) break;
  }
  const text = Buffer.concat(chunks).toString("utf8", 0, MOST_BYTES);
  return size > MOST_BYTES
    ? `${text}\n[The document goes on beyond the 2 MB that were read.]`
    : text || "The document is empty.";
}
