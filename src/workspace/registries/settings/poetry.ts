import { join } from "node:path";
import { z } from "zod";
import { basic } from "../credentials.js";
import type { Findings } from "./findings.js";
import { readNetrc } from "./netrc.js";
import { readToml } from "./toml.js";

const configSchema = z.object({
  repositories: z.record(z.string(), z.object({ url: z.string() })).default({}),
});
const loginSchema = z.object({ username: z.string().optional(), password: z.string().optional() });
const authSchema = z.object({ "http-basic": z.record(z.string(), loginSchema).default({}) });

/**
 * Poetry takes its sources from the repository, and their logins by name. A login is used only where the
 * user's own settings say which host that name is, or a repository could send it anywhere.
 */
export async function readPoetry(found: Findings): Promise<void> {
  const { env, home, configHome } = found;
  const base = process.platform === "darwin" ? join(home, "Library/Application Support") : configHome;
  const folder = env.POETRY_CONFIG_DIR || join(base, "pypoetry");
  const config = await readToml(found, join(folder, "config.toml"), configSchema);
  const auth = await readToml(found, join(folder, "auth.toml"), authSchema);
  const netrc = await readNetrc(found);

  const addresses = new Map(
    Object.entries(config?.repositories ?? {}).map(([name, { url }]) => [upper(name), url]),
  );
  for (const [variable, url] of Object.entries(env)) {
    const name = /^POETRY_REPOSITORIES_(\w+)_URL$/.exec(variable)?.[1];
    if (name && url) addresses.set(name, url);
  }
  const logins = new Map(
    Object.entries(auth?.["http-basic"] ?? {}).map(([name, login]) => [upper(name), login]),
  );
  for (const [name, address] of addresses) {
    const user = env[`POETRY_HTTP_BASIC_${name}_USERNAME`] ?? logins.get(name)?.username;
    const password = env[`POETRY_HTTP_BASIC_${name}_PASSWORD`] ?? logins.get(name)?.password;
    if (user && password === undefined) {
      found.notice(
        `Poetry's keyring is not read. Set POETRY_HTTP_BASIC_${name}_PASSWORD in Sixphase's environment.`,
      );
    }
    const authorization = password === undefined ? netrc(address) : basic(user ?? "", password);
    found.feed(address, `Poetry's repository ${name}`, { authorization, wholeHost: true });
  }
}

function upper(name: string): string {
  return name.toUpperCase().replace(/\W/g, "_");
}
