import { unescape as percentDecode } from "node:querystring";
import type { Feeds } from "./feeds.js";

/** A user name this long is taken for a token, which some feeds want in that place. */
const TOKEN_LENGTH = 20;

export function basic(user: string, password: string): string {
  return `Basic ${base64(`${user}:${password}`)}`;
}

/** The Authorization header for the credentials in a URL. */
export function authorizationIn({ username, password }: URL): string | undefined {
  return username || password ? basic(percentDecode(username), percentDecode(password)) : undefined;
}

/** Every credential, in each form that a config file, a URL or a header would show it in. */
export function secretsOf({ logins, proxy }: Feeds): string[] {
  const proxies = [proxy.http, proxy.https].flatMap((url) => (url && URL.canParse(url) ? new URL(url) : []));
  const headers = [
    ...logins.map(({ authorization }) => authorization),
    ...proxies.flatMap((url) => authorizationIn(url) ?? []),
  ];
  return [...new Set([...headers.flatMap(secretsIn), ...proxies.map((url) => url.password)])].filter(Boolean);
}

function secretsIn(authorization: string): string[] {
  const value = authorization.replace(/^\w+ +/, "");
  if (!/^basic /i.test(authorization)) return forms(value);
  const pair = Buffer.from(value, "base64").toString();
  const [user = "", ...rest] = pair.split(":");
  const password = rest.join(":");
  return [value, pair, ...forms(password), ...(!password || user.length >= TOKEN_LENGTH ? forms(user) : [])];
}

function forms(secret: string): string[] {
  return [secret, encodeURIComponent(secret.toWellFormed()), base64(secret)];
}

function base64(text: string): string {
  return Buffer.from(text).toString("base64");
}
