import { join } from "node:path";
import { basic } from "../credentials.js";
import type { Findings } from "./findings.js";

/** The Authorization header for an address, if there is one. */
export type Netrc = (address: string) => string | undefined;

/** `.netrc` also has logins for hosts that are no feeds, so it is only ever asked about a feed. */
export async function readNetrc(found: Findings): Promise<Netrc> {
  const machines = await found.read(found.env.NETRC || join(found.home, ".netrc"), parseNetrc);
  return (address) => {
    if (!URL.canParse(address)) return undefined;
    const { host, hostname } = new URL(address);
    const entry = machines?.get(host) ?? machines?.get(hostname);
    return entry?.password ? basic(entry.login ?? "", entry.password) : undefined;
  };
}

function parseNetrc(text: string): Map<string, Record<string, string>> {
  const entries = text.replace(/^\s*macdef\b.*(\r?\n.*\S.*)*/gm, "").replace(/^\s*#.*/gm, "");
  const words = [...entries.matchAll(/"((?:[^"\\]|\\.)*)"|\S+/g)].map(
    ([word, quoted]) => quoted?.replace(/\\(.)/g, "$1") ?? word,
  );
  const machines = new Map<string, Record<string, string>>();
  let entry: Record<string, string> = {};
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === "machine" || word === "default") entry = {};
    if (word === "machine") {
      const name = words.shift()?.toLowerCase() ?? "";
      if (!machines.has(name)) machines.set(name, entry);
    } else if (["login", "password", "account"].includes(word)) entry[word] = words.shift() ?? "";
  }
  return machines;
}
