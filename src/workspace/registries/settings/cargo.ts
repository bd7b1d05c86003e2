import { join, resolve } from "node:path";
import { z } from "zod";
import type { Findings } from "./findings.js";
import { readToml, writeToml } from "./toml.js";

/** Cargo will not ask a private registry without some token. The gateway puts the real one in its place. */
const PLACEHOLDER = { token: "added-by-the-gateway", "credential-provider": "cargo:token" };

const text = z.string().optional();
const sourceSchema = z.object({
  "replace-with": text,
  registry: text,
  directory: text,
  "local-registry": text,
});
const configSchema = z.object({
  registries: z.record(z.string(), z.object({ index: text, token: text, protocol: text })).optional(),
  source: z.record(z.string(), sourceSchema).optional(),
  http: z.object({ proxy: text, cainfo: text }).optional(),
});
type Config = z.infer<typeof configSchema>;

export async function readCargo(found: Findings): Promise<void> {
  const { env } = found;
  const folder = env.CARGO_HOME || join(found.home, ".cargo");
  const read = async (name: string): Promise<Config> =>
    (await readToml(found, join(folder, name), configSchema)) ??
    (await readToml(found, join(folder, `${name}.toml`), configSchema)) ??
    {};
  const config = await read("config");
  const registries = recordRegistries(found, config, await read("credentials"));

  // Paths in the file start from the folder above its own.
  const located = (path: string | undefined): string | undefined => path && resolve(folder, "..", path);
  const sources = Object.entries(config.source ?? {}).map(([name, source]) => {
    const [registry, directory, local] = [
      source.registry,
      located(source.directory),
      located(source["local-registry"]),
    ].map((address) => address && record(found, address, `Cargo's source "${name}"`));
    return [
      name,
      { "replace-with": source["replace-with"], registry, directory, "local-registry": local },
    ] as const;
  });
  const source = Object.fromEntries(sources.filter(([, kept]) => Object.values(kept).some(Boolean)));
  if (Object.keys({ ...registries, ...source }).length > 0) {
    found.files[".cargo/config.toml"] = await writeToml({ registries, source });
  }

  const proxy = env.CARGO_HTTP_PROXY || config.http?.proxy;
  found.proxy("Cargo's settings", proxy, proxy, undefined);
  await found.trustFile(located(config.http?.cainfo));
}

function recordRegistries(found: Findings, config: Config, credentials: Config): Record<string, object> {
  const { env, variables } = found;
  const prefixOf = (name: string): string => `CARGO_REGISTRIES_${name.toUpperCase().replaceAll("-", "_")}`;
  const tokenFor = (prefix: string): string | undefined =>
    env[`${prefix}_TOKEN`] ||
    [credentials, config]
      .flatMap(({ registries = {} }) => Object.entries(registries))
      .find(([name, { token }]) => token && prefixOf(name) === prefix)?.[1].token;

  // These stay variables, since a variable's name does not say whether the registry's has a dash.
  for (const [variable, address] of Object.entries(env)) {
    const prefix = /^CARGO_REGISTRIES_\w+(?=_INDEX$)/.exec(variable)?.[0];
    const index = prefix && address && record(found, address, variable, tokenFor(prefix));
    if (!index) continue;
    variables[variable] = index;
    if (!tokenFor(prefix)) continue;
    variables[`${prefix}_TOKEN`] = PLACEHOLDER.token;
    variables[`${prefix}_CREDENTIAL_PROVIDER`] = PLACEHOLDER["credential-provider"];
  }

  const kept: Record<string, object> = {};
  for (const [name, { index: address, protocol }] of Object.entries(config.registries ?? {})) {
    if (variables[`${prefixOf(name)}_INDEX`]) continue;
    const token = tokenFor(prefixOf(name));
    const index = address && record(found, address, `Cargo's registry "${name}"`, token);
    if (index || protocol) kept[name] = { index, protocol, ...(index && token && PLACEHOLDER) };
  }
  return kept;
}

function record(found: Findings, address: string, source: string, token?: string): string | undefined {
  const kind = address.startsWith("sparse+") ? "sparse+" : "";
  // The token is the whole header, and is not for an index in git. Crates lie outside the index's folder.
  const options = kind ? { authorization: token, wholeHost: true } : {};
  const clean = found.feed(address.slice(kind.length), source, options);
  return clean && `${kind}${clean}`;
}
