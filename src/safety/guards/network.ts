import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { bareHost, isPublic, matchHost } from "../../system/hosts.js";
import { Denial } from "./denial.js";

type Resolver = (host: string) => Promise<LookupAddress[]>;

/**
 * Resolves to the addresses that a URL may be fetched from. An entry in `allowed` is a host, with a
 * port or without, or `*.domain`, or `*`. Only an entry that names the host lets a private address through.
 */
export async function vetUrl(
  url: URL,
  allowed: readonly string[],
  resolve: Resolver = (host) => lookup(host, { all: true }),
): Promise<LookupAddress[]> {
  if (!["http:", "https:"].includes(url.protocol) || url.username || url.password) {
    throw new Denial("validation", "Only http and https URLs with no credentials can be fetched.");
  }
  const match = matchHost(url, allowed);
  if (!match) {
    throw new Denial(
      "validation",
      `${url.host} is not in this workflow's allowed_hosts (${allowed.join(", ") || "none"}).`,
    );
  }

  const addresses = await resolve(bareHost(url));
  if (match !== "named" && addresses.some(({ address }) => !isPublic(address))) {
    throw new Denial(
      "validation",
      `${url.host} is a private address, and allowed_hosts does not list it by name.`,
    );
  }
  return addresses;
}
