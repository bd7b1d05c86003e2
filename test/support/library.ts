import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll } from "vitest";
import { createSixphase, scriptedModel } from "../../dist/src/index.js";
import { folderWith } from "./files.js";
import { launch, PROJECT } from "./process.js";

export { createSixphase, defineTool, scriptedModel } from "../../dist/src/index.js";

/** Unsets whatever the developer's own environment could bring into a test. */
export const CLEAN = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => /^(ANTHROPIC|SIXPHASE|OTEL|LANGFUSE|APPLICATIONINSIGHTS)_/.test(name))
    .map((name) => [name, undefined]),
);

const opened = [];
afterAll(() => Promise.all(opened.map((app) => app.close())));

/** An app in this process, with a scripted model unless `script` is null. It also has its `model`, `home` and `logged` lines. */
export async function appWith(script, { home = folderWith(), env, ...options } = {}) {
  const model = script === null ? undefined : scriptedModel(script);
  const logged = [];
  const log = (line) => logged.push(line);
  const app = await createSixphase({ home, model, log, env: { ...CLEAN, ...env }, ...options });
  opened.push(app);
  return Object.assign(app, { model, home, logged });
}

/** Runs a program in a process of its own. `body` has the package's exports, `z`, and `home`. */
export function startProgram(body, home, env = {}) {
  const source = `
    import { z } from "zod";
    import { createSixphase, defineTool, scriptedModel } from "${pathToFileURL(join(PROJECT, "dist/src/index.js"))}";
    const home = ${JSON.stringify(home)};
    ${body}`;
  return launch(process.execPath, ["--input-type=module", "-e", source], {
    cwd: PROJECT,
    env: { PATH: process.env.PATH, HOME: folderWith(), ...env },
  });
}

export async function eventsOf(app, id, type) {
  const events = [];
  for await (const event of app.client.events(id)) if (event.type === type) events.push(event);
  return events;
}
