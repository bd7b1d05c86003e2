import type { Remote } from "../../config/remotes.js";
import type { Environment } from "../../config/settings.js";
import { isSafeForTokens } from "../../config/urls.js";
import { UserError } from "../../errors.js";

/** Variables that authenticate git to this URL only, so that the token is in no argument, file or URL. */
export function gitCredentials(
  remote: Remote | undefined,
  url: string,
  env: Environment,
): Record<string, string> {
  if (!remote) return {};
  const { origin, pathname } = new URL(url);
  const scope = `http.${origin}${pathname}`;
  const settings = [
    // An empty value drops any header from the user's own config, since a server refuses two.
    [`${scope}.extraHeader`, ""],
    [`${scope}.extraHeader`, `Authorization: Basic ${basicCredentials(tokenFor(remote, url, env))}`],
    // After a redirect git would send the header to the new address.
    [`${scope}.followRedirects`, "false"],
    // A refused token should fail, and not fall back on whoever is signed in on this machine.
    ["credential.helper", ""],
  ];
  return Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(settings.length)],
    ...settings.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ]);
}

/** The remote's token, if it is safe to send to this URL. */
export function tokenFor({ token_env: name }: Remote, url: string, env: Environment): string {
  const { protocol, host } = new URL(url);
  if (!isSafeForTokens(new URL(url))) {
    throw new UserError(
      `remotes: ${name} is sent only over https, and not to ${protocol}//${host}. Use an https URL.`,
    );
  }
  const token = env[name]?.trim();
  if (!token) throw new UserError(`${name} is not set. Set it to an access token for ${host}.`);
  if (!/^[!-~]+$/.test(token)) {
    throw new UserError(`${name} holds a space or a character that no token has. Set it to the token alone.`);
  }
  return token;
}

/** GitHub wants this user name for an app's token, and Azure DevOps takes any. */
export function basicCredentials(token: string): string {
  return Buffer.from(`x-access-token:${token}`).toString("base64");
}
