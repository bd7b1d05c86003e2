import { appliesTo, isOpenTo, RULED_AS, ruleOnCall } from "../../config/rules.js";
import type { Workflow } from "../../config/workflows.js";
import type { RunSpec } from "../../runs/spec.js";
import { protectedFiles } from "./protected-files.js";

type ReadLimits = Pick<RunSpec, "guardrails" | "workflow">;

/** Whether `read_file` would show a file without asking anyone. */
export function isFreelyReadable({ guardrails, workflow }: ReadLimits, path: string): boolean {
  return (
    !protectedFiles(guardrails)(path) &&
    ruleOnCall(workflow.approvals, RULED_AS.read, [path]).verdict === "allow"
  );
}

/**
 * Whether to keep a file or a folder from a command: it is protected, or a rule denies reading it. A rule that only
 * asks does not count, since a script could not do its work without the file, and there is no call to ask about.
 */
export function isWithheld({ guardrails, workflow }: ReadLimits, path: string): boolean {
  const { verdict } = ruleOnCall(workflow.approvals, RULED_AS.read, [path, `${path}/`]);
  return protectedFiles(guardrails)(path) || verdict === "deny";
}

/** Whether `list_files` would give a file's name without asking anyone. */
export function isFreelyListable({ guardrails, workflow }: ReadLimits, path: string): boolean {
  return !protectedFiles(guardrails)(path) && isOpenTo(RULED_AS.list, workflow.approvals, path);
}

export function hasReadHooks({ hooks }: Workflow): boolean {
  return hooks.before_tool.some((hook) => appliesTo(hook, RULED_AS.read));
}

/** A patch of the files `changed`, less the lines of those that one of the runs could not freely read. */
export function withoutWithheldText(
  patch: string,
  changed: readonly string[],
  specs: readonly ReadLimits[],
): string {
  const withheld = changed.filter((path) => !specs.every((spec) => isFreelyReadable(spec, path)));
  // Git quotes unusual names in a header, so each of those is taken for a withheld one if there is any such.
  const hasUnusual = withheld.some((path) => /[^ -~]|["\\]/.test(path));
  const withoutText = (file: string): string => {
    const [header = ""] = file.split("\n", 1);
    const isWithheld =
      (hasUnusual && header.includes('"')) ||
      withheld.some((path) => header.includes(` a/${path} `) || header.endsWith(` b/${path}`));
    return isWithheld ? `${header}\n(The operator's rules withhold this file's text.)\n` : file;
  };
  return patch
    .split(/(?<=\n)(?=diff --git )/)
    .map(withoutText)
    .join("");
}
