import { unescape as percentDecode } from "node:querystring";
import type { Feeds } from "./feeds.js";

type Logins = Feeds["logins"];

export function hasLogin(logins: Logins, origin: URL): boolean {
  return logins.some(({ prefix }) => new URL(prefix).origin === origin.origin);
}

/** The Authorization header of the longest prefix that a URL lies under. Of two alike, the first wins. */
export function loginFor(logins: Logins, url: URL): string | undefined {
  // `URL` has resolved the plain dot segments. A server may also read `..%2f` or `..;` as one.
  if (/(^|[/\\])\.\.([/\\;]|$)/.test(percentDecode(percentDecode(url.pathname)))) return undefined;
  const target = asFolder(url);
  return logins
    .map(({ prefix, authorization }) => ({ folder: asFolder(new URL(prefix)), authorization }))
    .filter(({ folder }) => target.startsWith(folder))
    .sort((one, other) => other.folder.length - one.folder.length)[0]?.authorization;
}

function asFolder({ origin, pathname }: URL): string {
  return `${origin}${percentDecode(pathname)}`.replace(/\/?$/, "/");
}
