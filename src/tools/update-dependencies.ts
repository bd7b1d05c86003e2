import { z } from "zod";
import { canInstall } from "../config/narrowing.js";
import { describeInstall, installUntrusted } from "../environments/install.js";
import { hostsOfOrigin } from "../environments/origin.js";
import { readyAsItIs } from "../environments/ready.js";
import { hasRepository } from "../runs/no-repository.js";
import { originOf } from "../runs/owner.js";
import { callsOfUpdates } from "../safety/guards/installs.js";
import { allFiles, changedPaths } from "../workspace/commands/command-changes.js";
import { inSequence } from "../workspace/recipes/profile.js";
import { isUpdated, owns } from "../workspace/recipes/recipe.js";
import type { Project } from "../workspace/toolchains/toolchain.js";
import { type CommandOutcome, keepingChanges, someOf, withheldFiles } from "./keep-changes.js";
import { defineTool, type ToolContext, ToolError } from "./tool.js";

export default defineTool({
  name: "update_dependencies",
  description:
    "Brings the lockfiles and the installed packages in line with the manifests, and keeps the lockfiles. To add, " +
    "upgrade or remove a package, edit the manifest and then call this. Never edit a lockfile yourself. If you do " +
    'not know the newest version, ask for it, such as with "latest". Then write in a range from the version that ' +
    "the result shows, and call this again.",
  input: z.strictObject({}),
  reference: {
    needs: "`permissions.packages` with `permissions.fs_write`, and a repository",
    notes:
      "The install reaches only package registries and `package_hosts`, unless the workflow has the network. Any change other than to a lockfile is discarded.",
  },
  traits: { scheduling: "alone", mutating: true, runsCode: true, installs: true },
  permitted: canInstall,
  isOfUse: hasRepository,
  implies: async (_input, context) => callsOfUpdates(await projectsToUpdate(context)),

  async run(_input, context, call) {
    const { run, checkout } = context;
    const output = await keepingChanges(call, context, () => update(context));
    const recipe = await checkout.recipe(run.progress.profile, await checkout.stagedTree());
    // After a wait for a person, this may be another machine.
    if (!call.held) await checkout.markUpdated(recipe);
    return output;
  },
});

async function update(context: ToolContext): Promise<CommandOutcome> {
  const { checkout } = context;
  const command = inSequence((await projectsToUpdate(context)).flatMap(({ update }) => update ?? []));
  const { recipe } = await readyAsItIs(context);
  const hosts = await hostsOfOrigin(context);
  const hide = await withheldFiles(await allFiles(checkout), context);
  await checkout.markChanging();
  const install = await installUntrusted(context, recipe, [command], hosts, { purpose: "update", hide });
  const report = describeInstall(install);
  if (install.exitCode !== 0) return { text: `No file was changed. ${report}`, failed: true, paths: [] };

  const changed = (await changedPaths(checkout)).paths;
  const paths = changed.filter(isUpdated);
  const dropped = changed.filter((path) => !isUpdated(path));
  const notes = [
    paths.length > 0
      ? `Updated: ${someOf(paths)}`
      : "The packages are installed, and no lockfile needed a change.",
    dropped.length > 0 && `Its changes to other files were discarded: ${someOf(dropped)}`,
    report,
  ];
  return { text: notes.filter(Boolean).join("\n"), failed: false, paths };
}

/** Those whose manifests have changed, or else all. */
async function projectsToUpdate({ run, checkout }: ToolContext): Promise<Project[]> {
  const { profile, checkpoint } = run.progress;
  const projects = (await checkout.recipe(profile, checkpoint.tree)).projects.filter(({ update }) => update);
  if (projects.length === 0) {
    throw new ToolError(
      "There is no manifest here whose packages Sixphase can install. Write one first, such as package.json.",
    );
  }
  const changes = await checkout.history.changes(originOf(run).tree, checkpoint.tree);
  const isEdited = (project: Project): boolean => changes.some(({ path }) => owns(project, path));
  return projects.some(isEdited) ? projects.filter(isEdited) : projects;
}
