// Microsoft's own library drops the paging token of builds, hides a 404, and puts no time limit on a whole request.

import { z } from "zod";
import { messageOf } from "../../../errors.js";
import { basicCredentials } from "../../git/credentials.js";
import { ForgeError } from "../forge.js";

const VERSION = "7.1";
const TIMEOUT_MS = 30_000;
const USUAL_WAIT_MS = 60_000;
const MOST_JSON_BYTES = 64 * 2 ** 20;

/** The scope that a token needs for each area of the API. */
const SCOPES: Record<string, string> = {
  git: "Code (Read & write)",
  wit: "Work Items (Read & write)",
  build: "Build (Read)",
  identities: "Identity (Read)",
  accesscontrollists: "Security (Manage)",
};

const complaintSchema = z.object({ message: z.string() });

export interface Request {
  method?: "POST" | "PATCH";
  url: string;
  query?: Record<string, string>;
  body?: object;
  accept?: string;
  /** What to check if the request itself is refused. */
  advice?: string;
}

export class Connection {
  constructor(
    private readonly token: () => Promise<string>,
    private readonly tokenName: string,
  ) {}

  async json<T>(request: Request, schema: z.ZodType<T>): Promise<T> {
    return (await this.jsonWithHeaders(request, schema)).reply;
  }

  async jsonWithHeaders<T>(request: Request, schema: z.ZodType<T>): Promise<{ reply: T; headers: Headers }> {
    const { json, headers, status } = await this.send(request, async (response) => ({
      json: await jsonIn(response),
      headers: response.headers,
      status: response.status,
    }));
    const parsed = schema.safeParse(json);
    if (parsed.success) return { reply: parsed.data, headers };
    const field = parsed.error.issues[0]?.path.join(".");
    const what = `answered in an unexpected form${field ? `, at ${field}` : ""}`;
    throw new ForgeError(
      `${nameOf(request)} ${what}. Check the remote's provider and api_url.`,
      true,
      status,
    );
  }

  /** `read` gets only a reply that succeeded, and its time counts towards the timeout. */
  async send<T>(request: Request, read: (response: Response) => Promise<T>): Promise<T> {
    const { method, url, query, body, accept = "application/json" } = request;
    const token = await this.token();
    const explain = (what: string, advice: string): string => {
      // A proxy may quote the request in its reply. The cut comes second, or it could leave half a token.
      const safe = what.replaceAll(basicCredentials(token), "[token]").replaceAll(token, "[token]");
      return `${nameOf(request)} ${safe.slice(0, 600)}. ${advice}`;
    };

    let response: Response;
    let complaint: string | undefined;
    try {
      response = await fetch(`${url}?${new URLSearchParams({ "api-version": VERSION, ...query })}`, {
        method,
        headers: {
          accept,
          authorization: `Basic ${basicCredentials(token)}`,
          "user-agent": "sixphase",
          ...(body && { "content-type": "application/json" }),
        },
        body: body && JSON.stringify(body),
        redirect: "manual",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      if ([200, 201, 204].includes(response.status)) return await read(response);
      complaint = complaintSchema.safeParse(await jsonIn(response)).data?.message.replace(/\.$/, "");
    } catch (error) {
      const cause = messageOf((error instanceof Error && error.cause) || error);
      const message = explain(`got no answer: ${cause}`, "Check the network and the remote's api_url.");
      throw new ForgeError(message, false);
    }

    const { status } = response;
    const what = `answered ${status}${complaint ? `: ${complaint}` : ""}`;
    const waitMs = waitAfter(response);
    if (waitMs !== undefined || status >= 500 || status === 408)
      throw new ForgeError(explain(what, "Try again later."), false, status, waitMs);
    throw new ForgeError(explain(what, this.adviceFor(request, status)), true, status);
  }

  private adviceFor({ url, advice }: Request, status: number): string {
    const scope = SCOPES[/\/_apis\/(\w+)/.exec(url)?.[1] ?? ""];
    const tokenAdvice = `Check that ${this.tokenName} has not expired, and has the scope ${scope}.`;
    // A bad token can be met with the sign-in page, as a 203 or a 302.
    if ([203, 302, 401, 403].includes(status)) return tokenAdvice;
    if (status === 404) return `Check the repository's URL and the remote's api_url. ${tokenAdvice}`;
    if (status < 400) return "Redirects are not followed. If the repository has moved, use its new URL.";
    return advice ?? `Check that the server has version ${VERSION} of the API.`;
  }
}

export async function unlessGone<T>(reply: Promise<T>): Promise<T | undefined> {
  try {
    return await reply;
  } catch (error) {
    if (error instanceof ForgeError && error.status === 404) return undefined;
    throw error;
  }
}

/** Undefined as soon as there are more than `most`. The rest is not downloaded. */
export async function bytesIn({ body }: Response, most: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > most) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ""));
  } catch {
    return undefined;
  }
}

export function nameOf({ method, url }: Request): string {
  return `Azure DevOps: ${method ?? "GET"} ${url}`;
}

async function jsonIn(response: Response): Promise<unknown> {
  return parseJson((await bytesIn(response, MOST_JSON_BYTES))?.toString() ?? "");
}

/** Undefined unless the refusal is for a rate limit. */
function waitAfter({ status, headers }: Response): number | undefined {
  const retryAfter = headers.get("retry-after") ?? "";
  const saysSo = retryAfter !== "" || headers.get("x-ratelimit-remaining") === "0";
  if (status !== 429 && !(saysSo && (status === 403 || status === 503))) return undefined;
  const waits = [
    Number(retryAfter) * 1000,
    Date.parse(retryAfter) - Date.now(),
    Number(headers.get("x-ratelimit-reset")) * 1000 - Date.now(),
  ];
  return Math.ceil(waits.find((wait) => Number.isFinite(wait) && wait > 0) ?? USUAL_WAIT_MS);
}
