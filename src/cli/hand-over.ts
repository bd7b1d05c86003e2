import { spawn } from "node:child_process";
import type { RunRecord } from "../runs/record.js";
import type { Connection } from "./connection.js";
import { say } from "./terminal.js";

/** A shadow must not keep the command from returning, so a process of its own runs it. */
export async function handOverShadow({ host }: Connection, { experiment }: RunRecord): Promise<void> {
  const id = experiment?.shadow_run_id;
  const store = await host?.services.store();
  if (!id || (await store?.record(id))?.status !== "queued") return;
  const command = [...process.argv.slice(1, 2), "resume", id];
  spawn(process.execPath, command, { detached: true, stdio: "ignore" })
    .on("error", () => say(`Start the shadow with: sixphase resume ${id}`))
    .unref();
  say(`Its shadow runs in the background, as ${id}.`);
}
