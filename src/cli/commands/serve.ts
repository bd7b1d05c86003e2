import { join } from "node:path";
import { loadConfig } from "../../app.js";
import { readSettings } from "../../config/settings.js";
import { KEY_FILE, listen, storedKey } from "../../host/server.js";
import { LINK_MINUTES, SignInLink } from "../../host/sign-in.js";
import { FORGE_SECRET } from "../../jobs/forge/deliveries.js";
import { isWatcherId } from "../../jobs/ids.js";
import { canReachModel } from "../../models/providers.js";
import { load } from "../../system/lazy.js";
import { embed } from "../terminal/connection.js";
import { say } from "../terminal/terminal.js";

export async function serve({ port }: { port: number }): Promise<number> {
  const settings = readSettings(process.env);
  if (settings.repos.length === 0) settings.repos = [process.cwd()];
  const config = await loadConfig(settings.configFolder);
  for (const warning of config.warnings) say(warning);

  const { host } = await embed(settings);
  // A server loads everything now, so that no request waits for it.
  const [{ store, secrets, workspaces }] = await Promise.all([load(host.services), host.functions()]);
  const givenKey = process.env.SIXPHASE_KEY?.trim();
  const key = givenKey || (await storedKey(store.storage));
  if (!givenKey) secrets.learn({ kind: "the service's key", value: key });
  const link = new SignInLink(key);
  const url = await listen(host, port, key, link);
  settings.address = url;
  const { missing } = workspaces.sandbox;
  if (missing) say(missing);
  if (config.service.forge.repositories.length > 0 && !settings.env[FORGE_SECRET]?.trim())
    say(`${FORGE_SECRET} is not set, so the forges' webhooks will be refused.`);

  if (canReachModel(settings)) {
    for (const id of await host.engine.serve()) if (!isWatcherId(id)) say(`Carrying on with run ${id}`);
    host.queues.serve();
  } else {
    say("ANTHROPIC_API_KEY is not set to a usable key, so runs can be read but not started or carried on.");
  }
  await host.startTimers();
  say(`Repositories: ${String(settings.repos)}`);
  say(`Key: ${givenKey ? "SIXPHASE_KEY" : `in ${join(settings.home, KEY_FILE)}`}`);
  say(`Web page: ${link.at(url)} (signs one browser in, within ${LINK_MINUTES} minutes)`);
  say(`Listening on ${url}`);

  await new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
  say("Stopped. Unfinished runs carry on at the next start.");
  return 0;
}
