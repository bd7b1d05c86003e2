// The files that a run has written.

import { basename } from "node:path/posix";
import { UserError } from "../errors.js";
import { ownerOf } from "../runs/owner.js";
import type { Run } from "../runs/run.js";
import type { Workspaces } from "../workspace/checkouts/workspaces.js";
import { handle } from "./handler.js";
import type { RunFile } from "./replies.js";
import { Media } from "./route.js";
import { ROUTES } from "./routes.js";

export const listFiles = handle(ROUTES.listFiles, ["workspaces"], async ({ run }, { workspaces }) => ({
  files: await writtenBy(run, workspaces),
}));

export const getFile = handle(
  ROUTES.getFile,
  ["workspaces"],
  async ({ run, query: { path } }, { workspaces }) => {
    if (!(await writtenBy(run, workspaces)).some((file) => file.path === path))
      throw new UserError(`Run ${run.id} has written no file ${JSON.stringify(path)}.`, 404);
    const { tree } = run.progress.checkpoint;
    const name = encodeURIComponent(basename(path)).replace(/['()*]/g, "_");
    // A model wrote it, so a browser must never show it as one of the service's pages.
    return new Media(await workspaces.withHistory(ownerOf(run), (history) => history.read(tree, path)), {
      "content-type": "application/octet-stream",
      "content-disposition": `attachment; filename*=UTF-8''${name}`,
      "x-content-type-options": "nosniff",
    });
  },
);

/** Those that it added or changed. A symlink is no file. */
async function writtenBy(run: Run, workspaces: Workspaces): Promise<RunFile[]> {
  const { start, checkpoint } = run.progress;
  if (start.tree === checkpoint.tree) return [];
  return workspaces.withHistory(ownerOf(run), async (history) => {
    const changed = new Set((await history.changes(start.tree, checkpoint.tree)).map(({ path }) => path));
    return (await history.sizes(checkpoint.tree)).filter(({ path }) => changed.has(path));
  });
}
