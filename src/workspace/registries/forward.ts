import { type IncomingHttpHeaders, type IncomingMessage, request, type ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { hasCode } from "../../errors.js";
import { hostAndPort } from "../../system/hosts.js";
import { proxyHeaders, proxyRefusal } from "./company-proxy.js";
import type { Feeds } from "./feeds.js";
import { loginFor } from "./logins.js";
import type { Upstream } from "./upstream.js";

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect)$/;
/** With these, a server might take a signed-in read for another method or another path. */
const OVERRIDES = /^x-(http-method(-override)?|method-override|original-ur[il]|rewrite-url)$/;
/** A session that the login opened is as good as the login. */
const SESSION = /^(set-cookie2?|authorization|authentication-info)$/;

/** Passes one request on and its answer back. A redirect is the client's to follow, and is judged afresh. */
export async function forward(
  incoming: IncomingMessage,
  outgoing: ServerResponse,
  url: URL,
  upstream: Upstream,
  logins: Feeds["logins"],
): Promise<void> {
  const route = await upstream.route(url);
  const { method } = incoming;
  // Only reads are signed in, so that an install script cannot publish.
  const isRead = method === "GET" || method === "HEAD";
  const login = isRead ? loginFor(logins, url) : undefined;
  const proxy = url.protocol === "http:" ? route.proxy : undefined;
  const path = `${proxy ? url.origin : ""}${url.pathname}${url.search}`;
  const headers = {
    ...without(incoming.headers, HOP_BY_HOP, !!login && OVERRIDES, isRead && /^content-length$/),
    ...(!isRead && incoming.headers["transfer-encoding"] && { "transfer-encoding": "chunked" }),
    ...(login && { authorization: login }),
    ...(proxy && proxyHeaders(proxy)),
    host: url.host,
  };

  const send = (): Promise<IncomingMessage> =>
    new Promise((resolve, reject) => {
      let isAnswered = false;
      const sending = request({ agent: upstream.agent(route), method, path, headers }, (answer) => {
        isAnswered = true;
        resolve(answer);
      });
      sending.on("error", (error) => {
        // The server may close an idle connection just as it is used again.
        const isStale = sending.reusedSocket && !isAnswered && hasCode(error, "ECONNRESET", "EPIPE");
        if (isRead && isStale && !incoming.socket.destroyed) resolve(send());
        else reject(error);
      });
      outgoing.once("close", () => outgoing.writableFinished || sending.destroy());
      if (isRead) sending.end();
      else incoming.pipe(sending);
    });

  const answer = await send();
  if (proxy && answer.statusCode === 407) {
    answer.resume();
    throw proxyRefusal(proxy, hostAndPort(url), 407);
  }
  upstream.reached.add(hostAndPort(url));
  outgoing.writeHead(answer.statusCode ?? 502, without(answer.headers, HOP_BY_HOP, !!login && SESSION));
  await pipeline(answer, outgoing);
}

function without(headers: IncomingHttpHeaders, ...names: (RegExp | false)[]): IncomingHttpHeaders {
  return Object.fromEntries(
    Object.entries(headers).filter(
      ([name]) => !names.some((pattern) => pattern !== false && pattern.test(name)),
    ),
  );
}
