import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { proxyFor } from "../../src/workspace/registries/company-proxy.js";
import { openGateway } from "../../src/workspace/registries/gateway.js";
import { startCompanyProxy } from "../stand-in/company-proxy.js";
import { startRegistry } from "../stand-in/registry.js";
import { folderWith } from "../support/files.js";

const LOGIN = "Bearer dummy-token";
const NO_FEEDS = {
  hosts: [],
  logins: [],
  proxy: { except: [] },
  variables: {},
  files: {},
  folders: [],
  notices: [],
};

async function open(allowed, feeds = {}, { via = "port", env = {} } = {}) {
  const gateway = await openGateway({ feeds: { ...NO_FEEDS, ...feeds }, allowed, via, env });
  onTestFinished(gateway.close);
  return gateway;
}

/** A registry with a file at /file, and a gateway that signs in to it. */
async function signedIn({ tls, via, feeds } = {}) {
  const registry = await startRegistry({ authorization: LOGIN, tls });
  registry.serve("/file", "content");
  const logins = [{ prefix: registry.url, authorization: LOGIN }];
  const env = { NODE_EXTRA_CA_CERTS: registry.certificate };
  return { registry, gateway: await open([registry.host], { logins, ...feeds }, { via, env }) };
}

const dial = ({ socket, ports }) => (socket ? connect(socket) : connect(ports[0], "127.0.0.1"));
const trusted = ({ variables }) => readFileSync(variables.SSL_CERT_FILE);

async function send(socket, path, { method = "GET", headers = {}, body } = {}) {
  const [response] = await once(
    request({ createConnection: () => socket, path, method, headers }).end(body),
    "response",
  );
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

async function tunnel(gateway, path) {
  const asking = request({ createConnection: () => dial(gateway), method: "CONNECT", path }).end();
  const [{ statusCode, statusMessage }, socket] = await once(asking, "connect");
  return { status: statusCode, reason: statusMessage, socket };
}

/** As a client of a proxy does it. The path is sent as it is written. */
async function get(gateway, url, options = {}) {
  if (url.startsWith("http:")) return send(dial(gateway), url, options);
  const { host, hostname, origin } = new URL(url);
  const { socket } = await tunnel(gateway, host);
  const secure = connectTls({ socket, host: hostname, ca: options.ca ?? trusted(gateway) });
  return send(secure, url.slice(origin.length), { ...options, headers: { host, ...options.headers } });
}

describe("hosts", () => {
  test("an allowed host is reached, and another port of it is refused with the remedy", async () => {
    const [registry, other] = [await startRegistry(), await startRegistry()];
    registry.serve("/file", "content");
    const gateway = await open([registry.host]);
    expect(await get(gateway, `${registry.url}file`)).toMatchObject({ status: 200, body: "content" });
    const remedy = expect.stringContaining(`add "${other.host}" to package_hosts`);
    expect(await get(gateway, other.url)).toMatchObject({ status: 403, body: remedy });
    expect(await tunnel(gateway, other.host)).toMatchObject({ status: 403, reason: remedy });
    expect(other.connections()).toBe(0);
    expect([[...gateway.reached], [...gateway.refused]]).toEqual([[registry.host], [other.host]]);
  });

  test("a wildcard lets no private address through, and 'any' does", async () => {
    const registry = await startRegistry();
    const gateway = await open(["*"]);
    for (const host of [registry.host, `localhost:${registry.port}`]) {
      expect(await get(gateway, `http://${host}/`)).toMatchObject({
        status: 403,
        body: expect.stringMatching(/private address/),
      });
      expect((await tunnel(gateway, host)).status).toBe(403);
    }
    expect(registry.connections()).toBe(0);
    expect((await get(await open("any"), registry.url)).status).toBe(404);
  });

  test("a host with no login is tunnelled untouched", async () => {
    const registry = await startRegistry({ tls: true });
    const gateway = await open([registry.host]);
    expect((await get(gateway, registry.url, { ca: readFileSync(registry.certificate) })).status).toBe(404);
    expect(readdirSync(gateway.folder)).toEqual([]);
  });

  test.each([false, true])(
    "over a socket, a request with no proxy is judged by its Host (TLS: %s)",
    async (tls) => {
      const { registry, gateway } = await signedIn({ tls, via: "socket" });
      const other = await startRegistry();
      expect(gateway.ports.slice(1)).toEqual([registry.port]);
      const direct = () =>
        tls ? connectTls({ socket: dial(gateway), host: "127.0.0.1", ca: trusted(gateway) }) : dial(gateway);
      expect((await send(direct(), "/file", { headers: { host: registry.host } })).body).toBe("content");
      expect((await send(direct(), "/file", { headers: { host: other.host } })).status).toBe(403);
    },
  );
});

describe.each([false, true])("logins (TLS: %s)", (tls) => {
  test("reads are signed in, in place of the client's own header, and writes are not", async () => {
    const { registry, gateway } = await signedIn({ tls });
    const status = async (method, body) =>
      (await get(gateway, `${registry.url}file`, { method, body, headers: { authorization: "mine" } }))
        .status;
    expect([await status("GET"), await status("HEAD")]).toEqual([200, 200]);
    expect([await status("PUT", "{}"), await status("POST", "{}"), await status("DELETE")]).toEqual([
      401, 401, 401,
    ]);
  });

  test("a signed-in read cannot name another method, and brings back no session", async () => {
    const { registry, gateway } = await signedIn({ tls });
    registry.serve("/session", (_, response) => response.writeHead(200, { "set-cookie": "id=1" }).end());
    const { headers } = await get(gateway, `${registry.url}session`, {
      headers: { "x-http-method-override": "PUT" },
    });
    expect(headers).not.toHaveProperty("set-cookie");
    expect(registry.requests[0].headers).not.toHaveProperty("x-http-method-override");
  });

  test.each([
    ["team/a", "team"],
    ["team/inner/a", "inner"],
    ["team/inner/../a", "team"],
    ["team/../a", undefined],
    ["team/%2e%2e/a", undefined],
    ["team/..%2fa", undefined],
    ["team/..;/a", undefined],
    ["teammate/a", undefined],
  ])("/%s gets the login %s", async (path, expected) => {
    const registry = await startRegistry({ tls });
    const logins = [
      { prefix: `${registry.url}team`, authorization: "team" },
      { prefix: `${registry.url}team/inner/`, authorization: "inner" },
    ];
    const gateway = await open([registry.host], { logins }, { env: { SSL_CERT_FILE: registry.certificate } });
    await get(gateway, `${registry.url}${path}`);
    expect(registry.requests.map(({ authorization }) => authorization)).toEqual([expected]);
  });

  test("a redirect to another host carries no login", async () => {
    const [registry, other] = [await startRegistry({ tls }), await startRegistry()];
    registry.serve("/moved", (_, response) => response.writeHead(302, { location: other.url }).end());
    const logins = [{ prefix: registry.url, authorization: LOGIN }];
    const gateway = await open("any", { logins }, { env: { SSL_CERT_FILE: registry.certificate } });
    await get(gateway, (await get(gateway, `${registry.url}moved`)).headers.location);
    expect(other.requests).toMatchObject([{ authorization: undefined }]);
  });

  test("a request in a tunnel goes to the tunnel's host, whatever it names", async () => {
    const { registry, gateway } = await signedIn({ tls });
    const other = await startRegistry();
    for (const path of ["/file", `${other.url}file`]) {
      const { socket } = await tunnel(gateway, registry.host);
      const inner = tls ? connectTls({ socket, host: "127.0.0.1", ca: trusted(gateway) }) : socket;
      expect((await send(inner, path, { headers: { host: other.host } })).body).toBe("content");
    }
    expect(other.connections()).toBe(0);
  });

  test("hundreds of downloads at once share a few connections to the feed", {
    tags: "exhaustive",
  }, async () => {
    const { registry, gateway } = await signedIn({ tls });
    const content = "x".repeat(100_000);
    registry.serve("/big", content);
    const ca =
      tls && readFileSync(gateway.variables.SSL_CERT_FILE, "utf8").match(/^.*?END CERTIFICATE-----/s)[0];
    const answers = await Promise.all(
      Array.from({ length: 300 }, () => get(gateway, `${registry.url}big`, { ca })),
    );
    expect(answers.filter(({ body }) => body !== content)).toEqual([]);
    expect(registry.connections()).toBeLessThan(150);
  });
});

describe("certificates", () => {
  test("no login is sent to a feed whose certificate is not trusted", async () => {
    const registry = await startRegistry({ tls: true });
    const gateway = await open([registry.host], { logins: [{ prefix: registry.url, authorization: LOGIN }] });
    expect(await get(gateway, registry.url)).toMatchObject({
      status: 502,
      body: expect.stringMatching(/certificate/),
    });
    expect(registry.requests).toEqual([]);
  });

  test("the folder has the machine's roots and no key, even if a CA file had one", async () => {
    const registry = await startRegistry({ tls: true });
    const [cert, key] = [registry.certificate, registry.certificate.replace("cert.pem", "key.pem")].map(
      (path) => readFileSync(path, "utf8"),
    );
    const env = { SSL_CERT_FILE: join(folderWith({ "both.pem": cert + key }), "both.pem") };
    const { folder } = await open([], { logins: [{ prefix: registry.url, authorization: LOGIN }] }, { env });
    const all = readdirSync(folder)
      .map((name) => readFileSync(join(folder, name), "utf8"))
      .join();
    expect(all).toContain(cert.trim());
    expect(all.match(/BEGIN CERTIFICATE/g).length).toBeGreaterThan(50);
    expect(all).not.toContain("PRIVATE KEY");
  });
});

describe("a company's proxy", () => {
  test.each([false, true])(
    "is signed in to, even for loopback, unless the host is excepted (TLS: %s)",
    async (tls) => {
      for (const except of [[], ["127.0.0.1"]]) {
        const { url, requests } = await startCompanyProxy();
        const { registry, gateway } = await signedIn({
          tls,
          feeds: { proxy: { http: url, https: url, except } },
        });
        expect((await get(gateway, `${registry.url}file`)).body).toBe("content");
        expect(requests.map(({ host }) => host)).toEqual(except.length > 0 ? [] : [registry.host]);
        expect(JSON.stringify(gateway.variables)).not.toContain("employee");
      }
    },
  );

  test("that refuses the password is named, and the password is not", async () => {
    const [proxy, registry] = [await startCompanyProxy(), await startRegistry()];
    const url = `http://employee:wrong-password@${proxy.host}`;
    const gateway = await open("any", { proxy: { http: url, https: url, except: [] } });
    const answers = [(await get(gateway, registry.url)).body, (await tunnel(gateway, registry.host)).reason];
    for (const answer of answers) {
      expect(answer).toContain(`The proxy at ${proxy.host} answered 407`);
      expect(answer).not.toContain("wrong-password");
    }
    expect((await get(gateway, registry.url, { method: "TRACE" })).status).toBe(400);
  });

  test.each([
    ["*", "a.example.com", true],
    ["example.com", "a.example.com", true],
    [".example.com", "example.com", true],
    ["*.example.com", "a.example.com", true],
    ["example.com", "notexample.com", false],
    ["example.com:8443", "example.com", false],
    ["example.com:443", "example.com", true],
    ["127.0.0.0/8", "127.0.0.2", true],
    ["127.0.0.0/8", "[::1]", false],
    ["127.*", "127.0.0.2", true],
    ["::1", "[::1]", true],
  ])("the exception %s covers %s: %s", (entry, host, isCovered) => {
    const proxy = { https: "http://proxy.example.com", except: [entry] };
    expect(proxyFor(proxy, new URL(`https://${host}`)) === undefined).toBe(isCovered);
  });
});

describe("connections", () => {
  test("bad requests and broken connections leave the gateway working", async () => {
    const { registry, gateway } = await signedIn({ tls: true });
    const opening = `CONNECT ${registry.host} HTTP/1.1\r\n\r\n`;
    const requests = [
      "",
      "nonsense\r\n\r\n",
      "\x16junk",
      "GET / HTTP/1.0\r\n\r\n",
      "CONNECT : HTTP/1.1\r\n\r\n",
      opening,
      `${opening}\x16junk junk`,
    ];
    for (const bytes of requests) {
      const ended = dial(gateway).on("error", () => {});
      await new Promise((resolve) => ended.end(bytes).resume().once("close", resolve));
      const reset = dial(gateway).on("error", () => {});
      await once(reset, "connect");
      reset.write(bytes, () => reset.resetAndDestroy());
    }
    registry.serve("/cut", (_, response) => response.write("half", () => response.destroy()));
    await expect(get(gateway, `${registry.url}cut`)).rejects.toThrow();
    registry.serve("/drop", (incoming) => incoming.socket.destroy());
    expect((await get(gateway, `${registry.url}drop`)).status).toBe(502);
    expect((await get(gateway, `${registry.url}file`)).body).toBe("content");
  });

  test("a read is sent again if the feed had closed the idle connection", async () => {
    const { registry, gateway } = await signedIn();
    await get(gateway, `${registry.url}file`);
    registry.serve("/once", (incoming, response) =>
      registry.connections() === 1 ? incoming.socket.destroy() : response.end("again"),
    );
    expect((await get(gateway, `${registry.url}once`)).body).toBe("again");
  });

  test("closing ends open tunnels and removes the folder", async () => {
    const registry = await startRegistry();
    const gateway = await open([registry.host], {}, { via: "socket" });
    const { socket } = await tunnel(gateway, registry.host);
    await Promise.all([once(socket.resume(), "close"), gateway.close()]);
    expect(existsSync(gateway.folder)).toBe(false);
  });

  test("a gateway that is left open does not keep the process alive", async () => {
    const script = `
      const { openGateway } = await import("${new URL("../../dist/src/workspace/registries/gateway.js", import.meta.url)}");
      const { folder } = await openGateway({ feeds: ${JSON.stringify(NO_FEEDS)}, allowed: [], via: "port", env: {} });
      (await import("node:fs")).rmSync(folder, { recursive: true });`;
    await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], { timeout: 60_000 });
  });
});
