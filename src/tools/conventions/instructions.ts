import { posix } from "node:path";
import type { EventBody, InstructionFile } from "../../runs/events.js";
import type { Run } from "../../runs/run.js";
import type { Secrets } from "../../safety/guards/secrets.js";
import type { Objects } from "../../workspace/git/history.js";
import type { GuidanceBudget } from "./guidance-budget.js";
import { readAtStart, type StartingFiles } from "./starting-files.js";

/** A folder's instructions are in the first of these that it has. */
const NAMES = ["AGENTS.md", "CLAUDE.md"];
const MOST_BYTES = 32 * 1024;

export interface GuidanceContext {
  run: Run;
  secrets: Secrets;
  emit(event: EventBody): void;
}

/** Outer folders come first. */
export async function findInstructions(
  files: StartingFiles,
): Promise<{ found: InstructionFile[]; notices: string[] }> {
  const candidates = files.paths.filter((path) => NAMES.includes(posix.basename(path)));
  const folders = [...new Set(candidates.map((path) => posix.dirname(path)))].sort(
    (a, b) => a.length - b.length,
  );
  const found: InstructionFile[] = [];
  const notices: string[] = [];
  for (const folder of folders) {
    for (const path of NAMES.map((name) => posix.join(folder, name)).filter((path) => files.has(path))) {
      const file = await files.resolve(path);
      if (!file || !files.has(file))
        notices.push(`${path} was left out: it links to no file in the repository.`);
      else if (![path, file].every((name) => files.mayShow(name)))
        notices.push(`${path} was left out: the agent may not read ${file}.`);
      else {
        found.push({ path, file });
        break;
      }
    }
  }
  return { found, notices };
}

/** Gives the agent the instructions that cover any of `paths`, unless it has them. */
export async function giveInstructions(
  available: readonly InstructionFile[],
  paths: readonly string[],
  budget: GuidanceBudget,
  { run, history, secrets, emit }: GuidanceContext & { history: Objects },
): Promise<void> {
  for (const { path, file } of available) {
    const folder = path.slice(0, path.lastIndexOf("/") + 1);
    const isGiven = run.progress.guidance.some(
      (given) => given.type === "instructions" && given.path === path,
    );
    if (isGiven || !paths.some((touched) => `${touched}/`.startsWith(folder))) continue;

    const whole = new TextDecoder().decode(await readAtStart(history, run.spec, file));
    const fitted = budget.take(
      secrets.redact(whole.trim()),
      `read_file(${JSON.stringify({ path })})`,
      MOST_BYTES,
    );
    emit({ type: "instructions", path, ...fitted });
    if (fitted.cut)
      emit({ type: "notice", text: `${path} is too long, so the agent was given only its start.` });
  }
}
