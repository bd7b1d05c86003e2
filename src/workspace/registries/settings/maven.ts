import { join } from "node:path";
import { basic } from "../credentials.js";
import { installFolder } from "../programs.js";
import type { Findings } from "./findings.js";
import { type Element, element, parseXml, select, writeXml } from "./xml.js";

/** What is carried over, apart from URLs. A profile's properties are not, since they often hold secrets. */
const POLICY = ["enabled", "updatePolicy", "checksumPolicy"];
const CARRIED = new Set([
  ...["mirrors", "mirror", "id", "mirrorOf", "mirrorOfLayouts", "layout", "blocked"],
  ...[
    "profiles",
    "profile",
    "activation",
    "activeByDefault",
    "jdk",
    "property",
    "os",
    "family",
    "arch",
    "name",
    "value",
  ],
  ...[
    "repositories",
    "repository",
    "pluginRepositories",
    "pluginRepository",
    "releases",
    "snapshots",
    ...POLICY,
  ],
  ...["activeProfiles", "activeProfile"],
]);

export async function readMaven(found: Findings): Promise<void> {
  const { env, home } = found;
  const install = env.MAVEN_HOME || env.M2_HOME || (await installFolder("mvn", env));
  const paths = [join(home, ".m2/settings.xml"), ...(install ? [join(install, "conf/settings.xml")] : [])];
  const roots = await Promise.all(paths.map((path) => found.read(path, parseXml)));
  // Of two entries with one id, the user's wins over the installation's.
  const all = (path: string): Element[] =>
    roots
      .flatMap((root) => (root ? select(root, path) : []))
      .filter(
        (entry, at, list) => !idOf(entry) || list.findIndex((other) => idOf(other) === idOf(entry)) === at,
      );

  let hasFeed = false;
  const carry = (entry: Element): Element[] => {
    if (!CARRIED.has(entry.name)) return [];
    const children = entry.children.flatMap(carry);
    const address = textAt(found, entry, "url");
    if (!address) return [element(entry.name, entry.children.length > 0 ? children : entry.text)];
    // A blocked mirror needs a URL, which is never used.
    if (textAt(found, entry, "blocked") === "true") {
      return [element(entry.name, [...children, element("url", "http://0.0.0.0/")])];
    }
    const server = all("servers/server").find((each) => idOf(each) === idOf(entry));
    const authorization = server && authorizationOf(found, server);
    const url = found.feed(address, `Maven's ${entry.name} "${idOf(entry)}"`, { authorization });
    hasFeed ||= url !== undefined;
    return url ? [element(entry.name, [...children, element("url", url)])] : [];
  };
  const sections = [
    element("mirrors", all("mirrors/mirror")),
    element("profiles", all("profiles/profile")),
    element("activeProfiles", all("activeProfiles/activeProfile")),
  ].flatMap(carry);
  if (hasFeed) found.files[".m2/settings.xml"] = await writeXml(element("settings", sections));
  recordProxy(found, all("proxies/proxy"));
}

function recordProxy(found: Findings, proxies: Element[]): void {
  const active = proxies.filter((proxy) => textAt(found, proxy, "active") !== "false");
  const [http, https = http] = ["http", "https"].map((scheme) =>
    active.find((proxy) => (textAt(found, proxy, "protocol") || "http") === scheme),
  );
  if (!https) return;
  const addressOf = (proxy: Element): string => {
    const at = (name: string): string => textAt(found, proxy, name);
    return proxyAddress(at("host"), at("port") || "8080", at("username"), passwordOf(found, proxy));
  };
  found.proxy(
    "Maven's settings",
    http && addressOf(http),
    addressOf(https),
    textAt(found, https, "nonProxyHosts"),
  );
}

export function proxyAddress(host: string, port: string, user = "", password = ""): string {
  return `http://${user && `${encodeURIComponent(user)}:${encodeURIComponent(password)}@`}${host}:${port}`;
}

function authorizationOf(found: Findings, server: Element): string | undefined {
  const headers = select(server, "configuration/httpHeaders/property");
  const header = headers.find((each) => textAt(found, each, "name").toLowerCase() === "authorization");
  if (header) return textAt(found, header, "value");
  const password = passwordOf(found, server);
  if (password) return basic(textAt(found, server, "username"), password);
  if (headers.length > 0) {
    found.notice(
      `Maven's server "${idOf(server)}" signs in with a header other than Authorization. Give it a username and password.`,
    );
  }
  return undefined;
}

function passwordOf(found: Findings, entry: Element): string {
  const password = textAt(found, entry, "password");
  if (!/\{.+\}/.test(password)) return password;
  found.notice(
    `The password for Maven's ${entry.name} "${idOf(entry)}" is encrypted or names a variable that is not set. ` +
      `Write it as \${env.NAME}, and set NAME in Sixphase's environment.`,
  );
  return "";
}

function idOf(entry: Element): string | undefined {
  return select(entry, "id")[0]?.text;
}

function textAt({ env, home }: Findings, entry: Element, name: string): string {
  return (select(entry, name)[0]?.text ?? "").replace(
    /\$\{(?:env\.(\w+)|user\.home)\}/g,
    (whole, variable?: string) => (variable ? (env[variable] ?? whole) : home),
  );
}
