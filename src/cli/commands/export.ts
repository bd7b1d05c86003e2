import { hasCode } from "../../errors.js";
import { finishedRuns, type Selection } from "../../jobs/evidence/selection.js";
import type { TrajectoryFormat } from "../../jobs/evidence/trajectory.js";
import type { RunPage } from "../../runs/record.js";
import { connect } from "../terminal/connection.js";
import { say } from "../terminal/terminal.js";
import { sayIfUnreadable } from "../terminal/unreadable.js";

export interface ExportOptions extends Selection {
  format: TrajectoryFormat;
  bare?: boolean;
}

/** Holds one run at a time, and waits for the reader to take it. */
export async function exportRuns({ format, bare, ...selection }: ExportOptions): Promise<number> {
  const { client } = await connect();
  let count = 0;
  const list = async ({ limit, from }: { limit: number; from?: string }): Promise<RunPage> => {
    const page = await client.list(limit, from);
    for (const reason of page.unreadable ?? []) say(reason);
    return page;
  };
  const conversations = new Set<string>();
  for await (const { id, trial, turn } of finishedRuns(list, selection)) {
    // Training on an evaluation's tasks would spoil it.
    if (trial?.kind === "evaluation") continue;
    // The newest turn comes first, and holds those before it.
    if (conversations.has(turn?.first ?? id)) continue;
    const trajectory = await client.trajectory(id, format).catch(sayIfUnreadable);
    if (!trajectory) continue;
    if (turn) conversations.add(turn.first);
    const { metadata, ...example } = trajectory;
    if (!(await write(bare ? example : { ...example, metadata }))) return 0;
    count++;
  }
  say(`Exported ${count} runs.`);
  return 0;
}

/** Resolves to false once the reader has gone, as `head` does. */
function write(example: object): Promise<boolean> {
  // JSON leaves these as they are, and a terminal or a line reader would act on them.
  const escaped = (character: string): string =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const line = JSON.stringify(example).replace(/[\u007f-\u009f\u2028\u2029]/g, escaped);
  return new Promise((resolve, reject) =>
    process.stdout.write(`${line}\n`, (error) =>
      error && !hasCode(error, "EPIPE") ? reject(error) : resolve(!error),
    ),
  );
}
