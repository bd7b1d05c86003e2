import {
  describeBrokenSkill,
  type FoundSkills,
  parseSkill,
  SKILL_FILE,
  type Skill,
} from "../../config/skills.js";
import { UserError } from "../../errors.js";
import type { EventOf, ListedSkill } from "../../runs/events.js";
import type { Run } from "../../runs/run.js";
import type { GuidanceBudget } from "./guidance-budget.js";
import type { GuidanceContext } from "./instructions.js";
import type { StartingFiles } from "./starting-files.js";

const SKILL_FOLDERS = [".agents/skills", ".claude/skills"];
const MOST_FROM_A_REPOSITORY = 200;
/** Characters of descriptions for each token of the context budget. */
const LIST_SHARE = 0.2;

/** Adds the repository's skills to the operator's. It cannot replace one of those, and so lift its limits. */
export async function findSkills(files: StartingFiles, configured: readonly Skill[]): Promise<FoundSkills> {
  const skills = new Map(configured.map((skill) => [skill.name, skill]));
  const notices: string[] = [];
  const folders = await skillFolders(files);
  if (folders.length > MOST_FROM_A_REPOSITORY)
    notices.push(`Only the first ${MOST_FROM_A_REPOSITORY} of the repository's skills were read.`);

  for (const folder of folders.slice(0, MOST_FROM_A_REPOSITORY)) {
    try {
      const skill = await readSkill(files, folder);
      const earlier = skills.get(skill.name);
      if (!earlier) skills.set(skill.name, skill);
      else if (earlier.source === "config" || earlier.body !== skill.body)
        notices.push(
          `The skill in ${folder} was left out: the ${earlier.source} already has a "${skill.name}".`,
        );
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      notices.push(describeBrokenSkill(error));
    }
  }
  return { skills: [...skills.values()], notices };
}

/** What the model chooses from. Descriptions are shortened if there are too many to fit. */
export function listSkills(skills: readonly Skill[], contextBudget: number): ListedSkill[] {
  const offered = skills.filter(({ isOffered }) => isOffered);
  const longest = Math.floor((contextBudget * LIST_SHARE) / offered.length);
  return offered.map(({ name, description, source, folder }) => ({
    name,
    description: description.slice(0, longest).toWellFormed(),
    ...(source === "repository" && { folder }),
  }));
}

/** A phrase counts as whole words, in any case and spacing, and in the plural. */
export function isTriggered({ triggers }: Skill, task: string): boolean {
  return triggers.some((phrase) => {
    const words = phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
    // Only Latin letters, since not every script puts spaces between words.
    const [before, after] = [/^[\p{sc=Latn}\d]/u.test(phrase), /[\p{sc=Latn}\d]$/u.test(phrase)];
    const pattern = `${before ? "(?<![\\p{sc=Latn}\\d])" : ""}${words}${after ? "(e?s)?(?![\\p{sc=Latn}\\d])" : ""}`;
    return new RegExp(pattern, "iu").test(task);
  });
}

export function isLoaded({ progress }: Run, name: string): boolean {
  return progress.guidance.some((given) => given.type === "skill" && given.name === name);
}

export function loadSkill(
  { name, body, source, folder, permissions }: Skill,
  by: EventOf<"skill">["by"],
  budget: GuidanceBudget,
  { secrets, emit }: GuidanceContext,
): void {
  const read = (file: string): string =>
    source === "config"
      ? `use_skill(${JSON.stringify({ name, file })})`
      : `read_file(${JSON.stringify({ path: `${folder}/${file}` })})`;
  const { text, cut } = budget.take(secrets.redact(body), read(SKILL_FILE));
  const notes = [
    `To read a file of this skill: ${read("FILE")}`,
    ...(permissions
      ? [`From now on, calls are also held to these permissions: ${JSON.stringify(permissions)}`]
      : []),
  ];
  emit({ type: "skill", name, source, by, permissions, text: [text, ...notes].join("\n\n"), cut });
  if (cut)
    emit({ type: "notice", text: `The skill "${name}" is too long, so the agent was given only its start.` });
}

export async function readSkill(files: StartingFiles, folder: string): Promise<Skill> {
  const path = `${folder}/${SKILL_FILE}`;
  const file = await files.resolve(path);
  if (!file || !files.has(file)) throw new UserError(`${path} links to no file in the repository.`);
  if (![path, file].every((name) => files.mayShow(name)))
    throw new UserError(`The agent may not read ${file}.`);
  return parseSkill(await files.read(file), { source: "repository", folder });
}

async function skillFolders(files: StartingFiles): Promise<string[]> {
  const folders = new Set<string>();
  for (const usual of SKILL_FOLDERS) {
    const parent = await files.resolve(usual);
    for (const name of parent ? files.namesIn(parent) : []) {
      const folder = await files.resolve(`${parent}/${name}`);
      if (folder && files.has(`${folder}/${SKILL_FILE}`)) folders.add(folder);
    }
  }
  return [...folders];
}
