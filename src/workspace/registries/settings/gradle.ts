import { join } from "node:path";
import type { Findings } from "./findings.js";
import { proxyAddress } from "./maven.js";

/** Only the proxy. Gradle's repositories are code, and get the logins that Maven's settings have for them. */
export async function readGradle(found: Findings): Promise<void> {
  const path = join(found.env.GRADLE_USER_HOME || join(found.home, ".gradle"), "gradle.properties");
  const lines = await found.read(path, (text) => [
    ...text.matchAll(/^[ \t]*systemProp\.([\w.]+)[ \t]*[=:](.*)$/gm),
  ]);
  const settings = Object.fromEntries(
    (lines ?? []).map(([, key = "", value = ""]) => [key, value.trim().replace(/\\(.)/g, "$1")]),
  );
  const [http, https] = Object.entries({ http: "80", https: "443" }).map(([scheme, usualPort]) => {
    const [host, port, user, password] = ["Host", "Port", "User", "Password"].map(
      (part) => settings[`${scheme}.proxy${part}`],
    );
    return host && proxyAddress(host, port || usualPort, user, password);
  });
  found.proxy(path, http, https, settings["http.nonProxyHosts"]);
}
