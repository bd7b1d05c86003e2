import { join } from "node:path";
import { z } from "zod";
import { UserError } from "../errors.js";
import { check, describeProblem } from "./problems.js";
import { isPromptText, type Workflow } from "./workflows.js";
import { readConfigFile } from "./yaml-file.js";

export const cuesSchema = z.strictObject({
  plan_min: z.string(),
  plan_low: z.string(),
  plan_full: z.string(),
  act: z.string(),
  revise: z.string(),
  remarks: z.string(),
  surprise: z.string(),
  stuck: z.string(),
  wrap_up: z.string(),
  cut_off: z.string(),
  unusable: z.string(),
  baseline: z.string(),
  checks_failed: z.string(),
  known_failures: z.string(),
  unproven: z.string(),
  unproven_with_failures: z.string(),
  weakened: z.string(),
  compacted: z.string(),
  finish_blocked: z.string(),
  bad_citations: z.string(),
  output_shape: z.string(),
  bad_output: z.string(),
  rejected_answer: z.string(),
  conflicts: z.string(),
  work_lost: z.string(),
  forked: z.string(),
  revising: z.string(),
  branch_moved: z.string(),
  subject: z.string(),
  single_shot: z.string(),
  single_shot_answer: z.string(),
  instructions: z.string(),
  skills: z.string(),
  skill: z.string(),
});
export type Cue = keyof z.infer<typeof cuesSchema>;

/** `More` are the cues that the loop itself never gives. */
export interface Prompts<More extends string = never> {
  system: string;
  critique: string;
  compaction: string;
  summary: string;
  guardrail: string;
  cues: Record<Cue | More, string>;
}

/** The shipped prompts for general work, which would make no sense to a run that has no repository. */
const ABOUT_A_REPOSITORY = ["coder", "researcher"];

interface PromptSource<More extends string> {
  folders: readonly string[];
  cuesSchema: z.ZodType<Prompts<More>["cues"]>;
}

/** Reads a workflow's prompts from the config folders. A file in a later folder replaces an earlier one. */
export function loadPrompts<More extends string>(
  source: PromptSource<More>,
  workflow: Pick<Workflow, "name" | "prompt">,
  hasRepository = true,
): Prompts<More> {
  const latest = (name: string): string =>
    readPrompt(source.folders, name, `The workflow "${workflow.name}"`);
  const job = !hasRepository && ABOUT_A_REPOSITORY.includes(workflow.prompt) ? "assistant" : workflow.prompt;
  const here = (name: string, otherwise: string): string =>
    [name, ...(hasRepository ? [] : [otherwise])].map(latest).join("\n\n");
  return {
    system: [here("system", "no-repository"), latest("turns"), isPromptText(job) ? job : latest(job)].join(
      "\n\n",
    ),
    critique: here("critique", "no-repository-review"),
    compaction: latest("compaction"),
    summary: here("summary", "no-repository-review"),
    guardrail: latest("guardrail"),
    cues: loadCues(source),
  };
}

export function loadCues<More extends string>({
  folders,
  cuesSchema,
}: PromptSource<More>): Prompts<More>["cues"] {
  const cues = check(cuesSchema, readCues(folders));
  if (!cues.ok) throw new UserError(`prompts/cues.md: ${describeProblem(cues.problem)}`);
  return cues.value;
}

export function readCues(folders: readonly string[]): Record<string, string> {
  return Object.fromEntries(versionsOf(folders, "cues").flatMap(sections));
}

export function readPrompt(folders: readonly string[], name: string, user = "Sixphase"): string {
  const text = versionsOf(folders, name).at(-1);
  if (text) return text;
  throw new UserError(
    `${user} needs prompts/${name}.md, which is missing or empty. Add it to SIXPHASE_CONFIG.`,
  );
}

function versionsOf(folders: readonly string[], name: string): string[] {
  return folders.flatMap(
    (folder) =>
      readConfigFile(join(folder, "prompts", `${name}.md`))
        ?.toString()
        .trim() ?? [],
  );
}

function sections(markdown: string): [string, string][] {
  return markdown
    .split(/^## +/m)
    .slice(1)
    .map((section) => {
      const [heading = "", ...body] = section.split("\n");
      return [heading.trim(), body.join("\n").trim()];
    });
}
