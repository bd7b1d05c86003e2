import { join } from "node:path";
import { isLoopback } from "../../../system/hosts.js";
import { basic } from "../credentials.js";
import { askProgram, installFolder } from "../programs.js";
import type { Findings } from "./findings.js";

type Settings = Record<string, string>;

/** These change what is installed or what the lockfile says, and hold no secret. */
const CARRIED = [
  "omit-lockfile-registry-resolved",
  "replace-registry-host",
  "lockfile-version",
  "legacy-peer-deps",
  "strict-peer-deps",
  "strict-peer-dependencies",
  "auto-install-peers",
  "install-strategy",
  "install-links",
  "node-linker",
  "shamefully-hoist",
  "save-exact",
  "save-prefix",
  "engine-strict",
  "ignore-scripts",
  "before",
  "min-release-age",
  "minimum-release-age",
  "nodedir",
];

/** The `.npmrc` files, which npm, pnpm and Yarn classic all read. */
export async function readNpm(found: Findings): Promise<void> {
  const settings = await npmSettings(found);
  const kept: Settings = {};
  for (const [key, value] of Object.entries(settings)) {
    const isRegistry = /^(@[\w.~-]+:)?registry$/.test(key);
    // An old `.npmrc` has credentials with no host, which are for the default registry.
    const authorization = key === "registry" ? authorizationAt(settings, "") : undefined;
    const address = isRegistry ? found.feed(value, `npm's ${key}`, { authorization }) : undefined;
    if (address || CARRIED.includes(key)) kept[key] = address ?? value;
  }
  readLogins(found, settings, Object.values(kept));

  const { proxy, "https-proxy": https = proxy, noproxy, "no-proxy": except = noproxy } = settings;
  found.proxy("npm's settings", proxy ?? https, https, except);
  found.trust(settings.ca?.replaceAll("\\n", "\n") ?? "");
  await found.trustFile(settings.cafile);
  // A file and not variables, so that the repository's own `.npmrc` still comes first.
  if (Object.keys(kept).length > 0) found.files[".npmrc"] = (await import("ini")).stringify(kept);
}

export async function askNpm(found: Findings): Promise<void> {
  if (/^registry=/m.test(found.files[".npmrc"] ?? "")) return;
  const output = await askProgram(["npm", "config", "get", "registry"], found.env, (folder) => ({
    npm_config_cache: folder,
  }));
  const registry = /^https?:\/\/\S+$/m.exec(output)?.[0];
  if (!registry) return;
  const authorization = authorizationAt(await npmSettings(found), "");
  found.feed(registry, "npm's registry", { authorization });
}

/** Credentials are keyed by a URL with no scheme, and may be for a registry that only a repository names. */
function readLogins(found: Findings, settings: Settings, registries: string[]): void {
  for (const place of new Set(
    Object.keys(settings).flatMap((key) => /^\/\/.+(?=:\w+$)/.exec(key)?.[0] ?? []),
  )) {
    const authorization = authorizationAt(settings, `${place}:`);
    if (!authorization || !URL.canParse(`http:${place}`)) continue;
    const plain = new URL(`http:${place}`);
    const isUsed = (origin: string): boolean => registries.some((url) => `${url}/`.startsWith(`${origin}/`));
    const isSecure = isUsed(new URL(`https:${place}`).origin);
    const isPlain = isUsed(plain.origin);
    // A token goes out unencrypted only where the settings ask for that, or to this machine.
    if (isPlain || (!isSecure && isLoopback(plain)))
      found.feed(plain.href, "an npm registry", { authorization });
    if (isSecure || !isPlain) found.feed(`https:${place}`, "an npm registry", { authorization });
  }
}

function authorizationAt(settings: Settings, prefix: string): string | undefined {
  const [token, auth, user, password] = ["_authToken", "_auth", "username", "_password"].map(
    (key) => settings[`${prefix}${key}`],
  );
  if (token) return `Bearer ${token}`;
  if (auth) return `Basic ${auth}`;
  return user && password ? basic(user, Buffer.from(password, "base64").toString()) : undefined;
}

async function npmSettings(found: Findings): Promise<Settings> {
  const { env, home, configHome } = found;
  const variables: Settings = {};
  for (const [name, value] of Object.entries(env)) {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    if (!key || !value) continue;
    variables[key.startsWith("//") ? key : key.replace(/(?!^)_/g, "-").toLowerCase()] = value;
  }
  const user = await readNpmrc(found, variables.userconfig ?? join(home, ".npmrc"));
  const { globalconfig, prefix = env.PREFIX || (await installFolder("node", env)) } = {
    ...user,
    ...variables,
  };
  const global = globalconfig ?? (prefix && join(prefix, "etc/npmrc"));
  const pnpm = [join(configHome, "pnpm/rc"), join(home, "Library/Preferences/pnpm/rc")];
  const lower = await Promise.all(
    [...(global ? [global] : []), ...pnpm].map((path) => readNpmrc(found, path)),
  );
  return Object.assign({}, ...lower, user, variables);
}

async function readNpmrc(found: Findings, path: string): Promise<Settings> {
  const parsed = await found.read(found.fromHome(path), async (text) => (await import("ini")).parse(text));
  const settings: Settings = {};
  for (const [key, value] of Object.entries(parsed ?? {})) {
    if (value === null || (typeof value === "object" && !Array.isArray(value))) continue;
    if (value === false && /proxy$/.test(key)) continue;
    let isComplete = true;
    const expand = (text: string): string =>
      text.replace(/\$\{([^${}?]+)(\?)?\}/g, (_, name: string, optional?: string) => {
        if (found.env[name] === undefined && !optional) {
          isComplete = false;
          found.notice(`${path} uses ${name}, which is not set. Set it in Sixphase's environment.`);
        }
        return found.env[name] ?? "";
      });
    const [name, text] = [expand(key), expand(String(value))];
    if (isComplete) settings[name] = text;
  }
  return settings;
}
