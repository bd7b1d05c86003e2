import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { gzipSync } from "node:zlib";
import { afterAll } from "vitest";
import { loopbackCertificate } from "../support/certificate.js";

const servers = [];
afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
});

/** A gzipped tar archive of files by their path. One that starts with `#!` can be run. */
export function tarball(files) {
  const blocks = Object.entries(files).flatMap(([path, content]) => {
    const body = Buffer.from(content);
    const header = Buffer.alloc(512);
    const octal = (value, at, width) => header.write(value.toString(8).padStart(width - 1, "0"), at);
    if (Buffer.byteLength(path) > 100) throw new Error(`${path} is too long for a tar header.`);
    header.write(path);
    octal(body.subarray(0, 2).toString() === "#!" ? 0o755 : 0o644, 100, 8);
    octal(0, 108, 8);
    octal(0, 116, 8);
    octal(body.length, 124, 12);
    octal(1_000_000_000, 136, 12);
    header.write("        0", 148);
    header.write("ustar\u000000", 257);
    octal(
      header.reduce((sum, byte) => sum + byte),
      148,
      8,
    );
    return [header, body, Buffer.alloc(-body.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

/**
 * A read-only npm registry on loopback, whose `url` ends in a slash. It demands `token` as a bearer token,
 * or else exactly `authorization`. With `tls`, `certificate` is the path of the certificate to trust.
 * With a `hostname`, it can be found only through the stand-in for a company's proxy.
 */
export async function startRegistry({
  token,
  authorization = token && `Bearer ${token}`,
  tls,
  hostname,
} = {}) {
  const paths = new Map();
  const packages = new Map();
  const requests = [];

  function answer(request, response) {
    const { method, url: path, headers } = request;
    const seen = { method, path, headers, authorization: headers.authorization, status: 0 };
    requests.push(seen);
    response.once("close", () => Object.assign(seen, { status: response.statusCode }));
    const send = (status, body, more = {}) => {
      seen.status = status;
      response.writeHead(status, { "content-length": Buffer.byteLength(body), ...more }).end(body);
    };
    const refuse = (status, error, more = {}) =>
      send(status, JSON.stringify({ error }), { "content-type": "application/json", ...more });

    if (!path.startsWith("/") || headers["proxy-authorization"]) return refuse(400, "This is not a proxy.");
    if (headers.host !== host) return refuse(421, `This is ${host}.`);
    if (authorization && headers.authorization !== authorization) {
      return refuse(401, "Sign in.", { "www-authenticate": 'Basic realm="registry"' });
    }
    const served = paths.get(path.split("?")[0].replace(/%2f/gi, "/").replaceAll("%40", "@"));
    if (typeof served?.body === "function") return served.body(request, response);
    if (method !== "GET" && method !== "HEAD") return refuse(405, "This registry is read-only.");
    return served ? send(200, served.body, { "content-type": served.type }) : refuse(404, "Not found");
  }

  const { cert, key } = tls ? loopbackCertificate(hostname) : {};
  const server = tls
    ? createTlsServer({ cert: readFileSync(cert), key: readFileSync(key) }, answer)
    : createServer(answer);
  servers.push(server);
  let connections = 0;
  server.on("connection", () => connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const host = `${hostname ?? "127.0.0.1"}:${port}`;
  const url = `${tls ? "https" : "http"}://${host}/`;

  /** Serves a body at a path, or hands its requests to a function. */
  const serve = (path, body, type = "application/octet-stream") => void paths.set(path, { body, type });

  /** The version published last is `latest`. */
  function publish(name, version, { files = {}, ...fields } = {}) {
    const manifest = { name, version, ...fields };
    const contents = Object.entries({ "package.json": JSON.stringify(manifest), ...files });
    const archive = tarball(Object.fromEntries(contents.map(([path, text]) => [`package/${path}`, text])));
    const path = `${name}/-/${name.split("/").at(-1)}-${version}.tgz`;
    const dist = {
      tarball: `${url}${path}`,
      shasum: createHash("sha1").update(archive).digest("hex"),
      integrity: `sha512-${createHash("sha512").update(archive).digest("base64")}`,
    };
    const hasInstallScript = ["preinstall", "install", "postinstall"].some((hook) => fields.scripts?.[hook]);
    const entry = { ...manifest, dist, ...(hasInstallScript && { hasInstallScript }) };
    const versions = { ...packages.get(name), [version]: entry };
    packages.set(name, versions);
    const time = Object.fromEntries(Object.keys(versions).map((each) => [each, "2020-01-01T00:00:00.000Z"]));
    const document = { name, "dist-tags": { latest: version }, versions, time };
    serve(`/${path}`, archive);
    serve(`/${name}/${version}`, JSON.stringify(entry), "application/json");
    serve(`/${name}`, JSON.stringify(document), "application/json");
  }

  return { url, host, port, certificate: cert, publish, serve, requests, connections: () => connections };
}
