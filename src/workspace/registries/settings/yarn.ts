import { join } from "node:path";
import { z } from "zod";
import type { Findings } from "./findings.js";

const registrySchema = z.object({
  npmRegistryServer: z.string().optional(),
  npmAuthToken: z.string().optional(),
  npmAuthIdent: z.string().optional(),
});
type Registry = z.infer<typeof registrySchema>;

const berrySchema = registrySchema.extend({
  npmScopes: z.record(z.string(), registrySchema).default({}),
  npmRegistries: z.record(z.string(), registrySchema).default({}),
  unsafeHttpWhitelist: z.union([z.array(z.string()), z.string()]).optional(),
  nodeLinker: z.string().optional(),
  httpProxy: z.string().optional(),
  httpsProxy: z.string().optional(),
  httpsCaFilePath: z.string().optional(),
  caFilePath: z.string().optional(),
});
type Berry = z.infer<typeof berrySchema>;

export async function readYarn(found: Findings): Promise<void> {
  await readClassic(found);
  await readBerry(found);
}

/** Yarn classic takes its credentials from `.npmrc`, and may take its registries from here. */
async function readClassic(found: Findings): Promise<void> {
  const path = join(found.home, ".yarnrc");
  const lines = await found.read(path, (text) => [...text.matchAll(/^"?([^\s"#]+)"?[ \t]+"?([^"\r\n]*)/gm)]);
  const settings: Record<string, string> = Object.fromEntries((lines ?? []).map((line) => line.slice(1)));
  if (found.env.YARN_REGISTRY) settings.registry = found.env.YARN_REGISTRY;
  const kept = Object.entries(settings).flatMap(([key, value]) => {
    const address = /^(@[\w.~-]+:)?registry$/.test(key) && found.feed(value, `Yarn's ${key}`);
    return address ? `"${key}" ${JSON.stringify(address)}\n` : [];
  });
  if (kept.length > 0) found.files[".yarnrc"] = kept.join("");
  found.proxy(path, settings.proxy, settings["https-proxy"] ?? settings.proxy, undefined);
  await found.trustFile(settings.cafile);
}

async function readBerry(found: Findings): Promise<void> {
  const settings = await berrySettings(found);
  const byAddress = Object.entries(settings.npmRegistries);
  const record = (address: string | undefined, ...candidates: (Registry | undefined)[]): string | undefined =>
    address &&
    found.feed(address, "A registry in Yarn's settings", {
      authorization: candidates.map(authorizationOf).find(Boolean),
    });
  const entryFor = (address = ""): Registry | undefined =>
    byAddress.find(([key]) => withoutScheme(key) === withoutScheme(address))?.[1];

  const { npmRegistryServer: main, unsafeHttpWhitelist, nodeLinker } = settings;
  const scopes = Object.entries(settings.npmScopes).flatMap(([name, scope]) => {
    const address = scope.npmRegistryServer;
    // A scope with a token and no registry signs in to the main one, for its own packages.
    if (!address && main) record(`${main.replace(/\/$/, "")}/@${name}`, scope);
    const npmRegistryServer = record(address, scope, entryFor(address));
    return npmRegistryServer ? [[name, { npmRegistryServer }]] : [];
  });
  const kept = {
    npmRegistryServer: record(main, entryFor(main), settings),
    npmScopes: scopes.length > 0 ? Object.fromEntries(scopes) : undefined,
    unsafeHttpWhitelist:
      typeof unsafeHttpWhitelist === "string" ? unsafeHttpWhitelist.split(",") : unsafeHttpWhitelist,
    nodeLinker,
  };
  for (const [key, entry] of byAddress) record(key.replace(/^\/\//, "https://"), entry);

  found.proxy("Yarn's settings", settings.httpProxy, settings.httpsProxy, undefined);
  await found.trustFile(settings.httpsCaFilePath ?? settings.caFilePath);
  if (Object.values(kept).some(Boolean)) found.files[".yarnrc.yml"] = (await import("yaml")).stringify(kept);
}

async function berrySettings(found: Findings): Promise<Berry> {
  const { env, home } = found;
  const expand = (text: string): string =>
    text.replace(/\$\{(\w+)(?:(:?)-([^}]*))?\}/g, (_, name: string, colon = "", fallback = "") =>
      colon ? env[name] || fallback : (env[name] ?? fallback),
    );
  const file = await found.read(join(home, ".yarnrc.yml"), async (text) => {
    const revive = (_: unknown, value: unknown): unknown =>
      typeof value === "string" ? expand(value) : value;
    // As Yarn reads it: every value is text. A warning would print a line of the file.
    return berrySchema.parse(
      (await import("yaml")).parse(text, revive, { schema: "failsafe", logLevel: "error" }) ?? {},
    );
  });
  const variables = Object.keys(berrySchema.omit({ npmScopes: true, npmRegistries: true }).shape).flatMap(
    (key) => {
      const value = env[`YARN_${key.replace(/[A-Z]/g, "_$&").toUpperCase()}`];
      return value ? [[key, value]] : [];
    },
  );
  return berrySchema.parse({ ...file, ...Object.fromEntries(variables) });
}

function authorizationOf({ npmAuthToken: token, npmAuthIdent: ident }: Registry = {}): string | undefined {
  if (token) return `Bearer ${token}`;
  return ident && `Basic ${ident.includes(":") ? Buffer.from(ident).toString("base64") : ident}`;
}

function withoutScheme(address: string): string {
  return address.replace(/^https?:|\/$/g, "");
}
