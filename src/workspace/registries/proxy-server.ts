import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { messageOf } from "../../errors.js";
import { hostAndPort } from "../../system/hosts.js";
import type { Authority } from "./authority.js";
import type { Feeds } from "./feeds.js";
import { forward } from "./forward.js";
import { hasLogin } from "./logins.js";
import { opensWithTls, type Sockets, splice } from "./sockets.js";
import { Refusal, type Upstream } from "./upstream.js";

interface Parts {
  upstream: Upstream;
  logins: Feeds["logins"];
  authority: Authority | undefined;
  sockets: Sockets;
}

class BadRequest extends Error {}

/** The gateway's near side. Returns what to call with each client's connection. */
export function proxyServer({ upstream, logins, authority, sockets }: Parts): (client: Socket) => void {
  /** The origin of each tunnel whose requests are read here. */
  const tunnels = new WeakMap<Socket, URL>();

  const server = createServer({ keepAliveTimeout: 0, requireHostHeader: false }, (incoming, outgoing) => {
    answer(incoming, outgoing).catch((error: unknown) => {
      if (outgoing.headersSent) return void outgoing.destroy();
      const { status, reason, text } = failure(error);
      outgoing.writeHead(status, reason, { "content-type": "text/plain" }).end(text);
    });
  });
  server.on("connect", ({ url = "" }: IncomingMessage, client: Socket, head: Buffer) => {
    if (head.length > 0) client.unshift(head);
    connect(url, client).catch((error: unknown) => {
      const { status, reason, text } = failure(error);
      const headers = `Content-Type: text/plain\r\nContent-Length: ${Buffer.byteLength(text)}\r\nConnection: close`;
      client.resume().end(`HTTP/1.1 ${status} ${reason}\r\n${headers}\r\n\r\n${text}`);
    });
  });

  async function answer(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    // A company's proxy would send its own credentials back in the answer.
    if (incoming.method === "TRACE") throw new BadRequest("TRACE is not passed on.");
    await forward(incoming, outgoing, targetOf(incoming, tunnels.get(incoming.socket)), upstream, logins);
  }

  async function connect(target: string, client: Socket): Promise<void> {
    if (tunnels.has(client) || !/^[^/?#@\\]+:\d+$/.test(target)) {
      throw new BadRequest("CONNECT takes host:port, outside any tunnel.");
    }
    const [secure, plain] = [parse(`https://${target}`), parse(`http://${target}`)];
    const route = await upstream.route(secure);
    const established = "HTTP/1.1 200 Connection Established\r\n\r\n";
    const passOn = (far: Socket): void => {
      upstream.reached.add(hostAndPort(secure));
      splice(client, far);
    };
    if (!hasLogin(logins, secure) && !hasLogin(logins, plain)) {
      const far = await upstream.tunnel(route);
      client.write(established);
      return passOn(far);
    }

    // Some clients tunnel plain HTTP too, so only the first bytes tell the scheme.
    client.write(established);
    const origin = (await opensWithTls(client)) ? secure : plain;
    if (!hasLogin(logins, origin)) return passOn(await upstream.tunnel(route));
    const inner = origin === secure ? await decrypt(client, origin) : client;
    tunnels.set(inner, origin);
    serve(inner);
  }

  async function decrypt(client: Socket, origin?: URL): Promise<Socket> {
    if (!authority) throw new BadRequest("The gateway takes plain HTTP.");
    const secureContext = await authority.contextFor(origin);
    const inner = new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: ["http/1.1"] });
    sockets.add(inner);
    return inner;
  }

  function serve(client: Socket): void {
    server.emit("connection", client);
    client.resume();
  }

  return (client) => {
    sockets.add(client);
    // A client that takes no proxy for loopback arrives as if this were the feed itself.
    opensWithTls(client)
      .then(async (isTls) => serve(isTls ? await decrypt(client) : client))
      .catch(() => client.destroy());
  };
}

function targetOf({ url = "", headers, socket }: IncomingMessage, tunnel: URL | undefined): URL {
  if (!url.startsWith("/")) {
    const named = parse(url);
    return tunnel ? parse(`${tunnel.origin}${named.pathname}${named.search}`) : named;
  }
  const scheme = socket instanceof TLSSocket ? "https" : "http";
  return parse(`${(tunnel ?? parse(`${scheme}://${headers.host ?? ""}`)).origin}${url}`);
}

function parse(url: string): URL {
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return new URL(url);
  throw new BadRequest("The request names no http or https host.");
}

/** The status line has the text too, since that is all that most clients show of a failed CONNECT. */
function failure(error: unknown): { status: number; reason: string; text: string } {
  const status = error instanceof Refusal ? 403 : error instanceof BadRequest ? 400 : 502;
  const detail = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  const text = status === 502 ? `Sixphase's gateway could not reach the host: ${detail}` : detail;
  return { status, reason: `${STATUS_CODES[status]}: ${text.replace(/[^ -~]+/g, " ")}`, text: `${text}\n` };
}
