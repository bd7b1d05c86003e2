import { readdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { passedVariables } from "../../sandbox/variables.js";
import { basic } from "../credentials.js";
import { askProgram } from "../programs.js";
import type { Findings } from "./findings.js";
import { type Element, element, parseXml, select, writeXml } from "./xml.js";

const USER_FILE = ".nuget/NuGet/NuGet.Config";
/** NuGet adds this to the user's file, which it first creates with its default source. */
const ADDED_FILE = ".nuget/NuGet/config/sixphase.config";

interface ConfigFile {
  path: string;
  root: Element;
}

/** An item of a section, and the file that it came from. */
type Item = Element & { key: string; value: string; path: string };

export async function readNuget(found: Findings): Promise<void> {
  Object.assign(found.variables, passedVariables(found.env, ["NUGET_CERT_REVOCATION_MODE"]));
  const files = await configFiles(found);
  if (files.length === 0) return;
  const section = (name: string): Item[] => merge(found, files, name);
  const disabled = section("disabledPackageSources").map(({ key }) => key.toLowerCase());
  const credentials = section("packageSourceCredentials");

  const carry = ({ key, value, path, attributes }: Item): Element[] => {
    const address = value.includes("://") ? value : resolve(dirname(path), value);
    // A v3 feed's index.json names resources that lie in other folders.
    const options = { authorization: authorizationFor(found, key, credentials), wholeHost: true };
    const clean = value && found.feed(address, `The source "${key}" in ${path}`, options);
    const flags = passedVariables(attributes, ["protocolVersion", "allowInsecureConnections"]);
    return clean ? [element("add", [], { key, value: clean, ...flags })] : [];
  };
  const sources = section("packageSources").filter(({ key }) => !disabled.includes(key.toLowerCase()));
  const mapping = section("packageSourceMapping").map((source) => {
    const patterns = select(source, "package").map(({ attributes }) =>
      passedVariables(attributes, ["pattern"]),
    );
    return element(
      "packageSource",
      patterns.map((pattern) => element("package", [], pattern)),
      { key: source.key },
    );
  });

  const isWhole = files.some(({ path }) => path === userFile(found));
  found.files[isWhole ? USER_FILE : ADDED_FILE] = await writeXml(
    element("configuration", [
      element("packageSources", [element("clear"), ...sources.flatMap(carry)]),
      element("fallbackPackageFolders", section("fallbackPackageFolders").flatMap(carry)),
      element("packageSourceMapping", mapping),
    ]),
  );
  const config = Object.fromEntries(section("config").map(({ key, value }) => [key, value]));
  found.proxy("NuGet.Config", config.http_proxy, config.http_proxy, config.no_proxy);
}

/** Only a user with no config file gets NuGet's default source. */
export async function askDotnet(found: Findings): Promise<void> {
  if (USER_FILE in found.files) return;
  const output = await askProgram(
    ["dotnet", "nuget", "list", "source", "--format", "short"],
    found.env,
    (folder) => ({
      DOTNET_CLI_HOME: folder,
      DOTNET_NOLOGO: "1",
      DOTNET_GENERATE_ASPNET_CERTIFICATE: "false",
      DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: "1",
    }),
  );
  for (const [address] of output.matchAll(/(?<=^E\w* +)https?:\/\/\S+/gm))
    found.feed(address, "NuGet's source");
}

function userFile({ env, home }: Findings): string {
  return join(env.DOTNET_CLI_HOME || home, USER_FILE);
}

/** From the lowest precedence to the highest. */
async function configFiles(found: Findings): Promise<ConfigFile[]> {
  const shared = process.platform === "darwin" ? "/Library/Application Support" : "/etc/opt";
  const machine = join(found.env.NUGET_COMMON_APPLICATION_DATA || shared, "NuGet/Config");
  const paths = [];
  for (const folder of [machine, join(dirname(userFile(found)), "config")]) {
    const names = await readdir(folder).catch(() => []);
    paths.push(
      ...names
        .filter((name) => /\.config$/i.test(name))
        .sort()
        .map((name) => join(folder, name)),
    );
  }
  const files = [];
  for (const path of [...paths, userFile(found)]) {
    const root = await found.read(path, parseXml);
    if (root) files.push({ path, root });
  }
  return files;
}

function merge(found: Findings, files: ConfigFile[], section: string): Item[] {
  const items = new Map<string, Item>();
  for (const { path, root } of files) {
    for (const item of select(root, section).flatMap(({ children }) => children)) {
      // Credentials are named by their element, in which a space is written `_x0020_`.
      const named = item.name.replace(/_x([\da-f]{4})_/gi, (_, code) =>
        String.fromCharCode(Number(`0x${code}`)),
      );
      const { key = named, value = "" } = item.attributes;
      if (item.name === "clear") items.clear();
      else items.set(key.toLowerCase(), { ...item, key, value: expand(found, value), path });
    }
  }
  return [...items.values()];
}

function authorizationFor(found: Findings, source: string, credentials: Item[]): string | undefined {
  const variable = found.env[`NuGetPackageSourceCredentials_${source}`]?.trim() ?? "";
  const [, user, password] =
    /^Username=(.*?);\s*Password=(.*?)(;\s*ValidAuthenticationTypes=.*)?$/i.exec(variable) ?? [];
  if (password) return basic(user ?? "", password);

  const entry = credentials.find(({ key }) => key.toLowerCase() === source.toLowerCase());
  if (!entry) return undefined;
  const { username = "", cleartextpassword } = Object.fromEntries(
    entry.children.map(({ attributes: { key = "", value = "" } }) => [
      key.toLowerCase(),
      expand(found, value),
    ]),
  );
  if (cleartextpassword && !/^%\w+%$/.test(cleartextpassword)) return basic(username, cleartextpassword);
  found.notice(
    `The password for "${source}" in ${entry.path} is encrypted or names a variable that is not set. ` +
      `Set ClearTextPassword there, or NuGetPackageSourceCredentials_${source} in Sixphase's environment.`,
  );
  return undefined;
}

function expand({ env }: Findings, text: string): string {
  return text.replace(/%(\w+)%/g, (whole, name: string) => env[name] ?? whole);
}
