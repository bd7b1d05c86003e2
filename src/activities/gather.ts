import { isUtf8 } from "node:buffer";
import { basename } from "node:path";
import { BYTES_PER_TOKEN } from "../models/cost.js";
import { tagged } from "../runs/markup.js";
import { hasRepository } from "../runs/no-repository.js";
import type { Run } from "../runs/run.js";
import { isFreelyListable, isFreelyReadable } from "../safety/guards/readable.js";
import { clip } from "../text.js";
import type { History } from "../workspace/git/history.js";
import type { Step } from "./step.js";

const BUDGET_SHARE = 0.5;
const MOST_FILES = 200;
const MOST_WORDS = 24;

interface File {
  path: string;
  size: number;
}

/** For a single-shot run, which cannot look for itself: the files most likely to matter, as many as fit. */
export async function gatherContext(step: Step): Promise<void> {
  const { run } = step;
  if (run.spec.workflow.mode !== "single_shot") return;
  await step.once("context", async () => {
    const history = await step.history();
    // Attachments have been shown already.
    const files =
      run.workflow.permissions.fs_read && hasRepository(run.spec) ? await readableFiles(run, history) : [];
    const scores = await relevance(files, run, history);
    files.sort((a, b) => (scores.get(b.path) ?? 0) - (scores.get(a.path) ?? 0) || a.size - b.size);

    let room = run.spec.workflow.context_budget * BUDGET_SHARE * BYTES_PER_TOKEN;
    const shown = new Map<string, string>();
    for (const { path, size } of files.slice(0, MOST_FILES)) {
      const bytes = size + path.length < room && (await history.read(run.progress.checkpoint.tree, path));
      if (!bytes || bytes.includes(0) || !isUtf8(bytes)) continue;
      shown.set(path, tagged("material", `${path}:\n\n${bytes}`, { kind: "file" }));
      room -= size + path.length;
    }
    const others = files
      .flatMap(({ path }) => (shown.has(path) || !isFreelyListable(run.spec, path) ? [] : path))
      .join("\n");
    const rest = others ? [tagged("material", clip(others, 4000), { kind: "files not shown" })] : [];
    step.emit({ type: "context", files: [...shown.keys()], text: [...shown.values(), ...rest].join("\n\n") });
  });
}

/** Those that `read_file` would have read without asking. */
async function readableFiles({ spec, progress }: Run, history: History): Promise<File[]> {
  return (await history.sizes(progress.checkpoint.tree)).filter(({ path }) => isFreelyReadable(spec, path));
}

/** Files that the task names come first, then the spec, then those that have the task's rarer words. */
async function relevance(
  files: readonly File[],
  { spec, progress }: Run,
  history: History,
): Promise<Map<string, number>> {
  const { tree } = progress.checkpoint;
  const scores = new Map(
    files.map(({ path }) => [
      path,
      spec.task.includes(basename(path)) ? 200 : spec.profile.spec.includes(path) ? 100 : 0,
    ]),
  );
  const words = [...new Set(spec.task.match(/[\p{L}_][\p{L}\d_]{3,60}/gu))].sort(
    (a, b) => b.length - a.length,
  );
  for (const word of words.slice(0, MOST_WORDS)) {
    const hits = await history.git.list(["grep", "-l", "-z", "-I", "-F", "-i", "-e", word, tree], {
      accept: [1],
    });
    for (const path of hits.map((hit) => hit.slice(tree.length + 1)))
      scores.set(path, (scores.get(path) ?? 0) + 1 / hits.length);
  }
  return scores;
}
