// Serves one retrieval agent. As in a service, it is opened once and then asked many times.

import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const { openCatalog } = await import(process.env.CATALOG);
const { openAgent } = await import(process.env.AGENT);
const home = mkdtempSync(join(tmpdir(), "agent-"));
const agent = await openAgent(openCatalog(join(home, "catalog.db")), home);

export async function perform({ task, requests }, seen) {
  const startedAt = performance.now();
  seen.thoughts = "";
  const onThought = (text) => {
    if (text) seen.firstThoughtMs ??= performance.now() - startedAt;
    seen.thoughts += text;
  };
  seen.products = await agent.ask(task, onThought, requests);
}
