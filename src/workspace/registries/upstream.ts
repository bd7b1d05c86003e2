import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { connect as connectTls, createSecureContext, type SecureContext } from "node:tls";
import { bareHost, hostAndPort, isPublic, matchHost, portOf } from "../../system/hosts.js";
import { proxyFor, proxyHeaders, proxyRefusal } from "./company-proxy.js";
import type { Feeds } from "./feeds.js";
import type { Sockets } from "./sockets.js";

/** The gateway will not go there. */
export class Refusal extends Error {}

/** The way to one origin that has been allowed. */
export interface Route {
  origin: URL;
  proxy: URL | undefined;
  /** The addresses that were checked, which are then the only ones connected to. */
  addresses: LookupAddress[] | undefined;
}

const CONNECT_TIMEOUT_MS = 30_000;
const SOCKETS_PER_ORIGIN = 64;

/** The gateway's far side: which hosts may be reached, and the connections to them. */
export class Upstream {
  readonly reached = new Set<string>();
  readonly refused = new Set<string>();
  readonly #routes = new Map<string, Promise<Route>>();
  readonly #agents = new Map<Route, Agent>();
  #trust: SecureContext | undefined;

  constructor(
    private readonly allowed: readonly string[] | "any",
    private readonly proxies: Feeds["proxy"],
    private readonly roots: readonly string[],
    private readonly sockets: Sockets,
  ) {}

  /** Rejects with a `Refusal` if the host is not allowed. */
  route({ origin }: URL): Promise<Route> {
    let route = this.#routes.get(origin);
    if (!route) {
      route = this.#vet(new URL(origin));
      this.#routes.set(origin, route);
      route.catch(() => this.#routes.delete(origin));
    }
    return route;
  }

  /** A connection to the origin, with nothing sent on it yet. */
  async tunnel({ origin, proxy, addresses }: Route): Promise<Socket> {
    if (!proxy) return this.#dial(origin, addresses);
    const path = hostAndPort(origin);
    const socket = await this.#toProxy(proxy);
    const headers = { host: path, connection: "keep-alive", ...proxyHeaders(proxy) };
    const asking = request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
    const [{ statusCode }, , head] = (await once(asking, "connect")) as [IncomingMessage, Socket, Buffer];
    if (statusCode !== 200) {
      socket.destroy();
      throw proxyRefusal(proxy, path, statusCode);
    }
    if (head.length > 0) socket.unshift(head);
    return socket;
  }

  /** Keeps connections alive for requests to the origin. Plain HTTP goes to the company's proxy, if any. */
  agent(route: Route): Agent {
    const known = this.#agents.get(route);
    if (known) return known;
    const agent = Object.assign(new Agent({ keepAlive: true, maxSockets: SOCKETS_PER_ORIGIN }), {
      createConnection: (_: unknown, done: (error: unknown, socket?: Socket) => void) => {
        this.#open(route).then((socket) => done(null, socket), done);
      },
    });
    this.#agents.set(route, agent);
    return agent;
  }

  async #vet(origin: URL): Promise<Route> {
    const match = this.allowed === "any" ? "named" : matchHost(origin, this.allowed);
    if (!match) throw this.#refuse(origin, "is not a package registry that this install may reach");
    const proxy = proxyFor(this.proxies, origin);
    if (match === "named") return { origin, proxy, addresses: undefined };

    const addresses = await lookup(bareHost(origin), { all: true }).catch((error: unknown) => {
      // Behind a company's proxy, outside names often resolve only there.
      if (proxy) return undefined;
      throw error;
    });
    if (addresses?.some(({ address }) => !isPublic(address))) {
      throw this.#refuse(origin, "is a private address, which a wildcard does not allow");
    }
    return { origin, proxy, addresses };
  }

  #refuse(origin: URL, reason: string): Refusal {
    const host = hostAndPort(origin);
    this.refused.add(host);
    return new Refusal(`${host} ${reason}. To allow it, add "${host}" to package_hosts.`);
  }

  async #open(route: Route): Promise<Socket> {
    if (route.origin.protocol === "https:") return this.#secure(await this.tunnel(route), route.origin);
    return route.proxy ? this.#toProxy(route.proxy) : this.tunnel(route);
  }

  async #toProxy(proxy: URL): Promise<Socket> {
    const socket = await this.#dial(proxy, undefined);
    return proxy.protocol === "https:" ? this.#secure(socket, proxy) : socket;
  }

  #dial(url: URL, addresses: LookupAddress[] | undefined): Promise<Socket> {
    const checked: LookupFunction | undefined =
      addresses && ((_host, _options, done) => done(null, addresses));
    const options = { host: bareHost(url), port: portOf(url), autoSelectFamily: true, noDelay: true };
    return this.#ready(connect({ ...options, lookup: checked }), "connect");
  }

  #secure(socket: Socket, url: URL): Promise<Socket> {
    this.#trust ??= createSecureContext({ ca: [...this.roots] });
    const host = bareHost(url);
    const options = { socket, host, secureContext: this.#trust, rejectUnauthorized: true };
    return this.#ready(
      connectTls({ ...options, servername: isIP(host) ? undefined : host }),
      "secureConnect",
    );
  }

  async #ready(socket: Socket, event: string): Promise<Socket> {
    this.sockets.add(socket);
    const timer = setTimeout(
      () => socket.destroy(new Error("The connection timed out.")),
      CONNECT_TIMEOUT_MS,
    );
    timer.unref();
    await once(socket, event).finally(() => clearTimeout(timer));
    return socket;
  }
}
