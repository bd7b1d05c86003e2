import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { afterAll } from "vitest";

const stops = [];
afterAll(() => {
  for (const stop of stops) stop();
});

/**
 * A proxy on loopback that demands Basic credentials, which `url` has in it. Like a company's, it alone
 * knows the outside names: every host is 127.0.0.1 to it. `requests` has those that it let through.
 */
export async function startCompanyProxy({ user = "employee", password = "dummy proxy/p@ssword" } = {}) {
  const expected = `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
  const requests = [];

  const server = createServer((incoming, outgoing) => {
    const { "proxy-authorization": given, ...headers } = incoming.headers;
    if (given !== expected) return outgoing.writeHead(407, { "proxy-authenticate": "Basic" }).end();
    if (!incoming.url.startsWith("http://")) return outgoing.writeHead(400).end();
    const { method } = incoming;
    const { host, port, pathname, search } = new URL(incoming.url);
    requests.push({ method, host });
    const options = { host: "127.0.0.1", port, method, path: pathname + search, headers };
    const onward = request(options, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  server.on("connect", ({ url, headers }, client) => {
    client.on("error", () => client.destroy());
    if (headers["proxy-authorization"] !== expected) {
      return client.end("HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic\r\n\r\n");
    }
    requests.push({ method: "CONNECT", host: url });
    const far = connect(Number(url.split(":").at(-1)), "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(far).pipe(client);
    });
    far.on("error", () => client.destroy());
    client.on("close", () => far.destroy());
  });
  server.on("connection", (socket) => stops.push(() => socket.destroy()));
  stops.push(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");

  const host = `127.0.0.1:${server.address().port}`;
  return { url: `http://${user}:${encodeURIComponent(password)}@${host}`, host, user, password, requests };
}
