import { isAbsolute, join } from "node:path";
import { askProgram } from "../programs.js";
import type { Findings } from "./findings.js";
import { readNetrc } from "./netrc.js";

type Settings = Record<string, string>;

const FEEDS = ["index-url", "extra-index-url", "find-links"];
const CARRIED = ["no-index", "trusted-host", "pre", "prefer-binary", "only-binary", "no-binary"];

export async function readPip(found: Findings): Promise<void> {
  const settings = await pipSettings(found);
  const netrc = await readNetrc(found);
  for (const key of [...FEEDS, ...CARRIED]) {
    const words = (settings[key] ?? "").split(/\s+/).filter(Boolean);
    const kept = words.flatMap((word) => {
      const address = found.fromHome(word);
      // A relative path is in the repository, and means the same there.
      if (!FEEDS.includes(key) || (key === "find-links" && !isAbsolute(address) && !word.includes(":")))
        return word;
      // An index links to files in other folders.
      return found.feed(address, `pip's ${key}`, { authorization: netrc(address), wholeHost: true }) ?? [];
    });
    if (kept.length > 0) found.variables[variableFor(key)] = kept.join(" ");
  }
  found.proxy("pip's settings", settings.proxy, settings.proxy, undefined);
  await found.trustFile(settings.cert);
}

/** pip's help is the only place where it shows its default index. */
export async function askPip(found: Findings): Promise<void> {
  if (found.variables.PIP_INDEX_URL || found.variables.PIP_NO_INDEX) return;
  const help = await askProgram(["python3", "-m", "pip", "install", "--help"], found.env, () => ({
    COLUMNS: "1000",
    PIP_CONFIG_FILE: "/dev/null",
  }));
  const index = /--index-url .*?\(default:? (https?:\/\/[^\s)]+)/.exec(help)?.[1];
  if (index) found.feed(index, "pip's index");
}

async function pipSettings(found: Findings): Promise<Settings> {
  const { env, home, configHome } = found;
  const folders = [
    ...(env.XDG_CONFIG_DIRS || "/etc/xdg").split(":").map((folder) => join(folder, "pip")),
    "/etc",
    "/Library/Application Support/pip",
    join(home, ".pip"),
    join(configHome, "pip"),
    join(home, "Library/Application Support/pip"),
  ];
  const paths = [...folders.map((folder) => join(folder, "pip.conf")), env.PIP_CONFIG_FILE || []].flat();
  const files =
    env.PIP_CONFIG_FILE === "/dev/null"
      ? []
      : await Promise.all(paths.map((path) => found.read(path, parseConfig)));
  const variables = [...FEEDS, ...CARRIED, "proxy", "cert"].flatMap((key) => {
    const value = env[variableFor(key)];
    return value ? [{ [key]: value }] : [];
  });
  return Object.assign(
    {},
    ...files.map((file) => file?.get("global")),
    ...files.map((file) => file?.get("install")),
    ...variables,
  );
}

/** Python's dialect of INI, in which an indented line goes on with the value above and `#` can be in a value. */
function parseConfig(text: string): Map<string, Settings> {
  const sections = new Map<string, Settings>();
  let section: Settings | undefined;
  let last: { key: string; indent: number } | undefined;
  for (const line of text.split(/\r?\n/).filter((each) => /^\s*[^\s#;]/.test(each))) {
    const indent = line.search(/\S/);
    const header = /^\s*\[(.+)\]/.exec(line)?.[1];
    const [, key, value = ""] = /^\s*(?:--)?(.+?)\s*[=:](.*)$/.exec(line) ?? [];
    if (section && last && indent > last.indent) section[last.key] += ` ${line.trim()}`;
    else if (header) {
      [section, last] = [{}, undefined];
      sections.set(header, section);
    } else if (section && key) {
      last = { key: key.toLowerCase().replaceAll("_", "-"), indent };
      section[last.key] = value.trim();
    } else throw new Error("A line is neither a section nor a setting.");
  }
  return sections;
}

function variableFor(key: string): string {
  return `PIP_${key.toUpperCase().replaceAll("-", "_")}`;
}
