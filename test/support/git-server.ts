import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll } from "vitest";
import { folderWith, git } from "./files.js";

/** Git's smart HTTP on loopback, which demands the token to fetch and to push. Call it at the top of a test file. */
export async function startGitServer({ token }) {
  const root = folderWith();
  const requests = [];
  const lfs = new Map();
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers });
    if (passwordIn(request.headers) !== token) {
      return response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
    }
    if (request.url.includes(".git/info/lfs/")) return answerLfs(lfs, request, response);
    try {
      const { Status = "200", body, ...headers } = await askBackend(root, request);
      response.writeHead(Number.parseInt(Status, 10), headers).end(body);
    } catch {
      response.destroy(); // The client went away.
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterAll(() => server.close().closeAllConnections());

  const url = `http://127.0.0.1:${server.address().port}`;
  const bare = (repoUrl) => join(root, decodeURIComponent(new URL(repoUrl).pathname));
  return {
    url,
    requests,
    /** LFS content, by its oid. */
    lfs,
    /** The folder behind a hosted URL. */
    bare,
    /** Serves a bare clone of the repository under a URL path, and returns its URL. */
    host(repo, path) {
      const repoUrl = new URL(path, url).href;
      git(root, "clone", "-q", "--bare", repo, bare(repoUrl));
      return repoUrl;
    },
  };
}

export function passwordIn({ authorization = "" }) {
  const encoded = /^Basic (.+)$/i.exec(authorization)?.[1] ?? "";
  return /:(.*)/s.exec(Buffer.from(encoded, "base64").toString())?.[1];
}

async function answerLfs(lfs, request, response) {
  const here = `http://${request.headers.host}${request.url}`;
  if (request.method === "GET") return response.end(lfs.get(here.split("/").at(-1)));
  const objects = JSON.parse(await buffer(request)).objects.map((object) => ({
    ...object,
    actions: { download: { href: new URL(object.oid, here).href } },
  }));
  response.setHeader("content-type", "application/vnd.git-lfs+json").end(JSON.stringify({ objects }));
}

async function askBackend(root, request) {
  const input = await buffer(request);
  const { pathname, search } = new URL(request.url, "http://localhost");
  const backend = spawn("git", ["http-backend"], {
    stdio: ["pipe", "pipe", "ignore"],
    env: {
      PATH: process.env.PATH,
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "token", // Without a user the backend refuses pushes.
      REQUEST_METHOD: request.method,
      PATH_INFO: decodeURIComponent(pathname),
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers["content-type"],
      CONTENT_LENGTH: String(input.length),
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
      GIT_PROTOCOL: request.headers["git-protocol"],
    },
  });
  backend.stdin.on("error", () => {}).end(input);
  const output = await buffer(backend.stdout);
  const end = output.indexOf("\r\n\r\n");
  const headers = output.subarray(0, end).toString().split("\r\n");
  return { ...Object.fromEntries(headers.map((line) => line.split(": "))), body: output.subarray(end + 4) };
}
