import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { messageOf, UserError } from "../errors.js";
import { ifExists } from "../system/files.js";
import { parseLayers, parseYamlFile, type YamlFile } from "./yaml-file.js";

export const SKILL_FILE = "SKILL.md";

const LONGEST_DESCRIPTION = 1024;
const FRONT_MATTER = /^---[ \t]*\n(.*?\n)?---[ \t]*(?:\n|$)/s;
const SKILL_NAME = /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u;

/** Strict, since a skill whose limit is misspelt must not load without it. `true` grants nothing. */
const limitsSchema = z.strictObject({
  fs_read: z.boolean().optional().describe("`false` takes away reading."),
  fs_write: z
    .literal(["workspace", true, false])
    .optional()
    .describe("`false` takes away writing, which leaves the agent no way to mend a failing check."),
  shell_exec: z.literal([true, false, "sandbox"]).optional().describe("`false` takes away the shell."),
  net_access: z
    .boolean()
    .optional()
    .describe("`false` takes away the network, and `update_dependencies` with it."),
  packages: z.boolean().optional().describe("`false` takes away `update_dependencies`."),
  ask_user: z.boolean().optional().describe("`false` takes away `ask_user`."),
  mcp_servers: z.array(z.string()).optional().describe("The servers that stay usable."),
});
export type Limits = z.infer<typeof limitsSchema>;

/** Other programs have keys of their own, which are ignored. That includes `allowed-tools`, which would widen. */
export const frontMatterSchema = z.object({
  name: z
    .string()
    .optional()
    .describe("The skill's name, of up to 64 letters, digits and hyphens. The default is the folder's name."),
  description: z
    .string()
    .trim()
    .min(1, "is required.")
    .describe(`What the skill is for. The model is shown its first ${LONGEST_DESCRIPTION} characters.`),
  triggers: z
    .preprocess((value) => (typeof value === "string" ? [value] : value), z.array(z.string().trim().min(1)))
    .default([])
    .describe(
      "Phrases that load the skill at the start, if the task or a fork's message has one. They match whole words in any case, and their plurals.",
    ),
  permissions: limitsSchema
    .optional()
    .describe(
      "What the agent gives up once the skill is loaded, also in later forks and children. No value here grants anything.",
    ),
  "disable-model-invocation": z.boolean().default(false).describe("Lets only a trigger load the skill."),
});

export interface Skill {
  name: string;
  description: string;
  triggers: string[];
  permissions?: Limits;
  /** If not, only a trigger loads it. */
  isOffered: boolean;
  body: string;
  source: "config" | "repository";
  /** Absolute for the config, and from the root for the repository. */
  folder: string;
}

export interface FoundSkills {
  skills: Skill[];
  notices: string[];
}

/** Throws a `UserError` that names the file and line. */
export function parseSkill(content: Buffer, place: Pick<Skill, "source" | "folder">): Skill {
  const path = `${place.folder}/${SKILL_FILE}`;
  const text = new TextDecoder().decode(content).replace(/\r\n?/g, "\n");
  const [whole, yaml = ""] = text.match(FRONT_MATTER) ?? [];
  if (!whole) throw new UserError(`${path}: it must start with YAML between two "---" lines.`);

  const stated = parseLayers(frontMatterSchema, [readFrontMatter(path, yaml)]);
  const { name = place.folder.split("/").at(-1) ?? "", description, triggers, permissions } = stated;
  if (!SKILL_NAME.test(name)) throw new UserError(`${path}: name: use up to 64 letters, digits and hyphens.`);
  return {
    name,
    description: description.replace(/\s+/g, " ").slice(0, LONGEST_DESCRIPTION).toWellFormed(),
    triggers,
    permissions,
    isOffered: !stated["disable-model-invocation"],
    body: text.slice(whole.length).trim(),
    ...place,
  };
}

export function describeBrokenSkill(error: unknown): string {
  return `A skill was left out. ${messageOf(error)}`;
}

/** The skills in the config folders. One in a later folder replaces an earlier one of that name. */
export async function loadSkills(configFolders: readonly string[]): Promise<FoundSkills> {
  const skills = new Map<string, Skill>();
  const notices: string[] = [];
  for (const parent of configFolders.map((folder) => join(folder, "skills"))) {
    for (const name of ((await ifExists(readdir(parent))) ?? []).sort()) {
      const folder = join(parent, name);
      try {
        const content = await ifExists(readFile(join(folder, SKILL_FILE)));
        const skill = content && parseSkill(content, { source: "config", folder });
        if (skill) skills.set(skill.name, skill);
      } catch (error) {
        notices.push(describeBrokenSkill(error));
      }
    }
  }
  return { skills: [...skills.values()], notices };
}

/** Many published skills have a description with a bare ": " in it, which is not YAML but which other programs accept. */
function readFrontMatter(path: string, yaml: string): YamlFile {
  // The blank line stands for the opening "---", so that line numbers are the file's.
  const parse = (text: string): YamlFile => parseYamlFile(path, Buffer.from(`\n${text}`));
  try {
    return parse(yaml);
  } catch {
    return parse(yaml.replace(/(?<=^description: )[^"'|>\s].*/m, (value) => JSON.stringify(value)));
  }
}
