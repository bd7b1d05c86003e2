import { join } from "node:path";
import { passedVariables } from "../../sandbox/variables.js";
import { askProgram } from "../programs.js";
import type { Findings } from "./findings.js";
import { type Netrc, readNetrc } from "./netrc.js";

const CARRIED = ["GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE", "GOVCS"];

export async function readGo(found: Findings): Promise<void> {
  const { env, home, configHome, variables } = found;
  const base = process.platform === "darwin" ? join(home, "Library/Application Support") : configHome;
  const lines =
    env.GOENV === "off"
      ? []
      : await found.read(env.GOENV || join(base, "go/env"), (text) => [...text.matchAll(/^(\w+)=(.*)$/gm)]);
  const settings: Record<string, string> = {
    ...Object.fromEntries((lines ?? []).map((line) => line.slice(1))),
    ...Object.fromEntries(Object.entries(env).filter(([, value]) => value)),
  };
  const netrc = await readNetrc(found);
  Object.assign(variables, passedVariables(settings, CARRIED));
  if (settings.GOPROXY) variables.GOPROXY = recordProxies(found, settings.GOPROXY, netrc);
  if (settings.GOSUMDB) variables.GOSUMDB = recordChecksums(found, settings.GOSUMDB, netrc);
}

export async function askGo(found: Findings): Promise<void> {
  const { GOPROXY, GOSUMDB } = found.variables;
  if (GOPROXY && GOSUMDB) return;
  const output = await askProgram(["go", "env", "GOPROXY", "GOSUMDB"], found.env, (folder) => ({
    GOENV: "off",
    GOTOOLCHAIN: "local",
    // Go has no variable that turns telemetry off. With this it sees no consent to upload.
    TEST_TELEMETRY_DIR: folder,
  }));
  const [proxies, checksums] = output.split("\n").slice(-2);
  if (!GOPROXY && proxies) recordProxies(found, proxies, () => undefined);
  if (!GOSUMDB && checksums) recordChecksums(found, checksums, () => undefined);
}

/** A comma or a bar parts the entries, and each means something else to Go, so both are kept. */
function recordProxies(found: Findings, list: string, netrc: Netrc): string {
  return list.replace(/[^,|\s]+/g, (entry) =>
    ["direct", "off"].includes(entry) ? entry : (record(found, entry, "GOPROXY", netrc) ?? "off"),
  );
}

/** The value is `off`, or `name[+key] [url]`, where the name is the host unless there is a URL. */
function recordChecksums(found: Findings, value: string, netrc: Netrc): string {
  const [key = "", url] = value.trim().split(/\s+/);
  if (key === "off") return key;
  const address = record(found, url ?? key.replace(/\+.*/, ""), "GOSUMDB", netrc);
  return url && address ? `${key} ${address}` : key;
}

function record(found: Findings, entry: string, source: string, netrc: Netrc): string | undefined {
  const address = entry.includes(":/") ? entry : `https://${entry}`;
  return found.feed(address, source, { authorization: netrc(address) });
}
