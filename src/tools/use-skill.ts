import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { z } from "zod";
import { suggest } from "../config/problems.js";
import type { Skill } from "../config/skills.js";
import { Denial } from "../safety/guards/denial.js";
import { protectedFiles } from "../safety/guards/protected-files.js";
import { ifExists } from "../system/files.js";
import { OutOfBounds, resolveInside } from "../workspace/commands/boundary.js";
import { GuidanceBudget } from "./conventions/guidance-budget.js";
import { isLoaded, loadSkill, readSkill } from "./conventions/skills.js";
import { StartingFiles } from "./conventions/starting-files.js";
import { defineTool, type ToolContext, ToolError } from "./tool.js";

const MOST_BYTES = 2 * 1024 * 1024;

export default defineTool({
  name: "use_skill",
  description:
    "Loads one of the listed skills for the rest of the run. A skill may take away some of your tools.",
  input: z.strictObject({
    name: z.string().min(1),
    file: z.string().min(1).optional().describe("A file or folder of the skill to read, once it is loaded."),
  }),
  reference: {
    needs: "`skills`",
    matches: "The skill's name",
    notes: `It reads the files of the operator's skills, of up to ${MOST_BYTES / 2 ** 20} MiB each. Those of a repository's skill are read with \`read_file\`.`,
    input: { name: "The skill's name." },
  },
  traits: { scheduling: "alone" },
  permitted: ({ skills = false }) => skills,
  subjects: ({ name }) => [name],

  async run({ name, file }, context) {
    const { run } = context;
    const skill = await findSkill(name, context);
    // The file comes first, so that a call which fails has loaded nothing.
    const content = file && (await readOwnFile(skill, file, context));
    if (isLoaded(run, name)) return { text: content ?? `The skill "${name}" is already loaded.` };
    loadSkill(skill, "agent", new GuidanceBudget(run), context);
    return { text: content ?? `The skill "${name}" is loaded, and follows these results.` };
  },
});

async function findSkill(name: string, { run, checkout }: ToolContext): Promise<Skill> {
  const listed = run.progress.conventions?.skills ?? [];
  const entry = listed.find((skill) => skill.name === name);
  if (entry?.folder) return readSkill(await StartingFiles.of(checkout.history, run.spec), entry.folder);
  const configured = run.spec.skills?.find((skill) => skill.name === name);
  if (configured && (entry || isLoaded(run, name))) return configured;
  const names = listed.map((skill) => skill.name);
  throw new ToolError(`There is no skill "${name}". ${suggest(name, names)}`);
}

async function readOwnFile(
  { name, source, folder }: Skill,
  file: string,
  { run }: ToolContext,
): Promise<string> {
  // That way the rules about the repository's files hold for these too.
  if (source === "repository") throw new ToolError(`This skill's files are in ${folder}. Use read_file.`);
  const root = await ifExists(realpath(folder));
  if (!root) throw new ToolError(`The files of the skill "${name}" are no longer in the operator's config.`);
  const { absolute, relative } = await resolveInside(root, file).catch((error) => {
    throw error instanceof OutOfBounds
      ? new Denial("validation", `${file} is outside the skill's folder.`)
      : error;
  });
  const isProtected = protectedFiles(run.spec.guardrails);
  if (isProtected(relative))
    throw new Denial("validation", `${file} is a protected file, which may hold secrets.`);

  const info = await ifExists(stat(absolute));
  if (!info) throw new ToolError(`The skill "${name}" has no ${file}. To list its files, read ".".`);
  if (info.isDirectory()) {
    const entries = await readdir(absolute, { withFileTypes: true });
    const names = entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : ""));
    return (
      names
        .filter((entry) => !isProtected(entry))
        .sort()
        .join("\n") || "The folder is empty."
    );
  }
  const bytes = info.isFile() && info.size <= MOST_BYTES ? await readFile(absolute) : undefined;
  if (!bytes || bytes.includes(0)) throw new ToolError(`${file} is not a text file of at most 2 MB.`);
  return bytes.toString() || "The file is empty.";
}
