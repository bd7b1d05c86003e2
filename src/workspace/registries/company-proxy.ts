import ipaddr from "ipaddr.js";
import { bareHost, portOf } from "../../system/hosts.js";
import { authorizationIn } from "./credentials.js";
import type { Feeds } from "./feeds.js";

/** The company's proxy for a URL, unless there is none or the host goes round it. */
export function proxyFor({ http, https, except }: Feeds["proxy"], url: URL): URL | undefined {
  const proxy = url.protocol === "https:" ? https : http;
  return proxy && !except.some((entry) => isExcepted(url, entry)) ? new URL(proxy) : undefined;
}

export function proxyHeaders(proxy: URL): Record<string, string> {
  const authorization = authorizationIn(proxy);
  return authorization ? { "proxy-authorization": authorization } : {};
}

export function proxyRefusal(proxy: URL, target: string, status: number | undefined): Error {
  const advice =
    status === 407
      ? "Check the user name and password in the proxy's URL. Only Basic sign-in is supported."
      : "If the host should go round the proxy, add it to NO_PROXY.";
  return new Error(`The proxy at ${proxy.host} answered ${status} for ${target}. ${advice}`);
}

/** An entry is a domain or an address with an optional port, a CIDR range, or a pattern with `*`. */
function isExcepted(url: URL, entry: string): boolean {
  const host = bareHost(url);
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    const address = ipaddr.isValid(host) ? ipaddr.process(host) : undefined;
    return address?.kind() === range[0].kind() && address.match(range);
  }
  const [, name = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && Number(port) !== portOf(url)) return false;
  const pattern = name
    .replace(/^\*?\.|^\[|\]$/g, "")
    .replace(/[^\w*]/g, "\\$&")
    .replaceAll("*", ".*");
  return new RegExp(`(^|\\.)${pattern}$`, "i").test(host);
}
