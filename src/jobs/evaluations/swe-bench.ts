import { basename, extname, resolve } from "node:path";
import { z } from "zod";
import { check, describeProblem } from "../../config/problems.js";
import { UserError } from "../../errors.js";
import { isRemote } from "../../workspace/git/location.js";
import { readSuiteFile } from "./read-suite.js";
import type { StartEvaluation, Task } from "./suite.js";

export interface SweBenchOptions {
  /** The URL or folder under which `owner/name` is found. */
  repos?: string;
  setup?: string;
  /** Takes tests' names as arguments, and exits with 0 if they all pass. Without it nothing is graded. */
  testCommand?: string;
}

/** The published data sets hold each list as JSON inside a string. */
const testNames = z.preprocess(
  (value) => (typeof value === "string" ? (jsonIn(value || "[]") ?? value) : value),
  z.array(z.string(), "must be a list of tests' names.").default([]),
);

const instanceSchema = z.object({
  instance_id: z.string(),
  repo: z.string().regex(/^\w[\w.-]*\/(?!\.+$)[\w.-]+$/, 'must be "owner/name".'),
  base_commit: z.string(),
  problem_statement: z.string(),
  patch: z.string().nullish(),
  test_patch: z.string().nullish(),
  FAIL_TO_PASS: testNames,
  PASS_TO_PASS: testNames,
});
type Instance = z.infer<typeof instanceSchema>;

const LISTS = ".sixphase-tests";

export async function readSweBench(argument: string, options: SweBenchOptions): Promise<StartEvaluation> {
  const path = resolve(argument);
  const lines = new TextDecoder().decode(await readSuiteFile(path)).split("\n");
  const tasks = lines.flatMap((line, index) => {
    if (!line.trim()) return [];
    const row = jsonIn(line);
    const result = check(instanceSchema, row);
    if (result.ok) return taskOf(result.value, options);
    const problem = row === undefined ? "not valid JSON." : describeProblem(result.problem);
    throw new UserError(`${argument}:${index + 1}: ${problem}`);
  });
  return { name: basename(path, extname(path)), tasks, hide: [path] };
}

function taskOf(
  instance: Instance,
  { repos = "https://github.com", setup, testCommand }: SweBenchOptions,
): Task {
  return {
    id: instance.instance_id,
    task: instance.problem_statement,
    repo: isRemote(repos) ? `${repos.replace(/\/+$/, "")}/${instance.repo}` : resolve(repos, instance.repo),
    ref: instance.base_commit,
    setup,
    // A detected test command would fail for want of the project's packages, whatever the agent did.
    checks: [],
    ...(testCommand && isGradable(instance) && grading(instance, testCommand)),
  };
}

/**
 * Only tests that already pass can show that the machine is fit to run the rest. And the data sets cut
 * some names at their first space, as in `test_pack[a`, which no runner will find.
 */
function isGradable({ FAIL_TO_PASS, PASS_TO_PASS }: Instance): boolean {
  const isCut = (name: string): boolean => name.lastIndexOf("[") > name.lastIndexOf("]");
  return FAIL_TO_PASS.length > 0 && PASS_TO_PASS.length > 0 && !FAIL_TO_PASS.some(isCut);
}

/** The names go through files: there can be thousands, and they are no shell's to read. */
function grading(
  { patch, test_patch, FAIL_TO_PASS, PASS_TO_PASS }: Instance,
  command: string,
): Partial<Task> {
  const run = (list: string): string => `xargs -0 ${command} < ${LISTS}/${list}`;
  return {
    hidden_patch: test_patch || undefined,
    hidden_files: {
      [`${LISTS}/all`]: [...FAIL_TO_PASS, ...PASS_TO_PASS].join("\0"),
      [`${LISTS}/passing`]: PASS_TO_PASS.join("\0"),
    },
    hidden_checks: [{ command: run("all") }],
    control: run("passing"),
    // Some projects' own code looks like tests, as django/test does. The reference fix shows where.
    may_change: [...(patch ?? "").matchAll(/^\+\+\+ b\/(.+)$/gm)].map(([, path = ""]) => path.trimEnd()),
  };
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
