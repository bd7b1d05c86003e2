import ipaddr from "ipaddr.js";

/** Azure's platform address, which is reached like a private one though it looks public. */
const AZURE_FABRIC = "168.63.129.16";

/**
 * How a list has a URL's host, if it does. An entry is a host, with a port or without, or `*.domain`,
 * or `*`. Only an entry that names the host should let a private address through.
 */
export function matchHost(url: URL, allowed: readonly string[]): "named" | "wildcard" | undefined {
  const host = hostOf(url);
  const entries = allowed.map((entry) => entry.toLowerCase());
  if (entries.includes(host) || entries.includes(hostAndPort(url))) return "named";
  return entries.some((entry) => entry.startsWith("*") && host.endsWith(entry.slice(1)))
    ? "wildcard"
    : undefined;
}

export function hostAndPort(url: URL): string {
  return `${hostOf(url)}:${portOf(url)}`;
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}

/** As a resolver takes it: an IPv6 address has no brackets. */
export function bareHost(url: URL): string {
  return hostOf(url).replace(/^\[|\]$/g, "");
}

export function isPublic(address: string): boolean {
  const parsed = ipaddr.process(address);
  return parsed.range() === "unicast" && parsed.toString() !== AZURE_FABRIC;
}

export function isLoopback(url: URL): boolean {
  const host = bareHost(url);
  return host === "localhost" || (ipaddr.isValid(host) && ipaddr.process(host).range() === "loopback");
}

function hostOf(url: URL): string {
  return url.hostname.replace(/\.$/, "");
}
