import { join } from "node:path";
import { z } from "zod";
import { passedVariables } from "../../sandbox/variables.js";
import { basic } from "../credentials.js";
import type { Findings } from "./findings.js";
import { readNetrc } from "./netrc.js";
import { readToml, writeToml } from "./toml.js";

const FEED_VARIABLES = [
  "UV_DEFAULT_INDEX",
  "UV_INDEX",
  "UV_INDEX_URL",
  "UV_EXTRA_INDEX_URL",
  "UV_FIND_LINKS",
];
const CARRIED_VARIABLES = ["UV_INDEX_STRATEGY", "UV_EXCLUDE_NEWER", "UV_INSECURE_HOST"];

const indexSchema = z.object({
  name: z.string().optional(),
  url: z.string(),
  default: z.boolean().optional(),
  explicit: z.boolean().optional(),
  format: z.string().optional(),
});
const sharedSchema = z.object({
  "index-url": z.string().optional(),
  "extra-index-url": z.array(z.string()).optional(),
  "find-links": z.array(z.string()).optional(),
  "no-index": z.boolean().optional(),
  "index-strategy": z.string().optional(),
  "exclude-newer": z.string().optional(),
});
const settingsSchema = sharedSchema.extend({
  index: z.array(indexSchema).optional(),
  "allow-insecure-host": z.array(z.string()).optional(),
  pip: sharedSchema.optional(),
});
type Shared = z.infer<typeof sharedSchema>;

export async function readUv(found: Findings): Promise<void> {
  const { env, variables } = found;
  const netrc = await readNetrc(found);
  const record = (address: string, name = ""): string | undefined => {
    const prefix = `UV_INDEX_${name.toUpperCase().replace(/\W/g, "_")}`;
    const [user, password] = [env[`${prefix}_USERNAME`], env[`${prefix}_PASSWORD`]];
    const authorization = user || password ? basic(user ?? "", password ?? "") : netrc(address);
    return found.feed(address, "An index in uv's settings", { authorization, wholeHost: true });
  };

  Object.assign(variables, passedVariables(env, CARRIED_VARIABLES));
  for (const variable of FEED_VARIABLES) {
    const separator = variable === "UV_FIND_LINKS" ? "," : " ";
    const kept = (env[variable] ?? "")
      .split(separator)
      .filter(Boolean)
      .flatMap((entry) => {
        const [, name, address = entry] = /^([\w.-]+)=(.*)/.exec(entry) ?? [];
        const clean = record(address, name);
        return clean ? `${name ? `${name}=` : ""}${clean}` : [];
      });
    if (kept.length > 0) variables[variable] = kept.join(separator);
  }

  const paths = env.UV_CONFIG_FILE
    ? [env.UV_CONFIG_FILE]
    : ["/etc/uv/uv.toml", join(found.configHome, "uv/uv.toml")];
  const [machine, user] = await Promise.all(paths.map((path) => readToml(found, path, settingsSchema)));
  if (!machine && !user) return;
  const cleaned = <T extends Shared>(settings: T): T => ({
    ...settings,
    "index-url": settings["index-url"] && record(settings["index-url"]),
    "extra-index-url": settings["extra-index-url"]?.flatMap((address) => record(address) ?? []),
    "find-links": settings["find-links"]?.flatMap((address) => record(address) ?? []),
  });
  const settings = { ...machine, ...user };
  const index = [...(user?.index ?? []), ...(machine?.index ?? [])].flatMap((entry) => {
    const url = record(entry.url, entry.name);
    return url ? { ...entry, url } : [];
  });
  found.files[".config/uv/uv.toml"] = await writeToml({
    ...cleaned(settings),
    index: index.length > 0 ? index : undefined,
    pip: settings.pip && cleaned(settings.pip),
  });
}
