import { posix } from "node:path";
import { isBranchName, shortName } from "../../workspace/git/branch.js";
import { quote } from "../../workspace/toolchains/shell.js";
import { type BatchSpec, repoAsGiven } from "./batch.js";
import type { BatchRecord, RepeatRequest } from "./record.js";

type Steps = BatchRecord["next"];

/** What a person can do about a batch as it stands. Each has a command for a terminal, and data for any other client. */
export function nextSteps(record: BatchRecord, spec: BatchSpec): Steps {
  return record.status === "running"
    ? whileRunning(record)
    : [...toCarryOn(record, spec), ...toTakeTheWork(record, spec)];
}

function whileRunning({ id, preparation, features, sweep, needs_resume }: BatchRecord): Steps {
  const runs = [...preparation, ...features].flatMap((feature) =>
    feature.current_run ? { name: feature.id, ...feature.current_run } : [],
  );
  const answers = [...runs, ...(sweep ? [{ name: "the sweep", ...sweep }] : [])].flatMap((run) =>
    run.pending_approvals.map(({ id: approval, tool }) => ({
      ...(tool === "ask_user"
        ? { purpose: `Answer ${run.name}`, command: `sixphase send ${run.id} "…"` }
        : { purpose: `Let ${run.name} go on`, command: `sixphase approve ${run.id} ${approval}` }),
      action: { kind: "answer", run_id: run.id } as const,
    })),
  );
  return [
    ...(needs_resume
      ? [{ purpose: "Resume it", command: `sixphase resume ${id}`, action: { kind: "resume" } } as const]
      : []),
    ...answers,
    { purpose: "Follow the batch", command: `sixphase watch ${id}`, action: { kind: "watch" } },
  ];
}

function toCarryOn({ status, preparation, features, audit }: BatchRecord, spec: BatchSpec): Steps {
  const request = requestFor(spec);
  const again = commandFor(request, spec);
  const hasFailures = [...preparation, ...features].some((feature) => feature.status === "failed");
  const isUnfinished =
    [...preparation, ...features].some((feature) => feature.status === "pending") &&
    !preparation.some((one) => one.status === "failed");
  const isUnaudited = audit.some(({ findings }) => findings === null);
  const steps: Steps = [];
  if (isUnfinished || isUnaudited || (status !== "completed" && !hasFailures))
    steps.push({ purpose: "Carry on", command: again, action: { kind: "carry_on", request } });
  if (hasFailures)
    steps.push({
      purpose: "Try what failed again, or first edit it",
      command: `${again} --retry`,
      action: { kind: "retry", request: { ...request, retry: true } },
    });
  return steps;
}

function toTakeTheWork(
  { branch, pull_request }: BatchRecord,
  { source, follows, began_unborn, from_spec }: BatchSpec,
): Steps {
  if (!branch) return [];
  const prune = `sixphase prune --branches --repo ${quote(source.repo)}`;
  if (source.kind === "url")
    return [
      {
        purpose: `Once ${pull_request ?? branch} is merged, tidy up`,
        command: prune,
        action: { kind: "tidy" },
      },
    ];
  const git = `git -C ${quote(source.repo)}`;
  // Git refuses to merge over a file that it has not been shown, even one that is the same.
  const add = from_spec?.is_uncommitted ? `${git} add --ignore-errors -- ${quote(from_spec.file)}; ` : "";
  const into = follows?.startsWith("refs/heads/") ? shortName(follows) : null;
  const goTo = into && !began_unborn ? `${git} switch ${quote(into)} && ` : "";
  const command = `${add}${goTo}${git} merge ${branch} && ${prune}`;
  return [{ purpose: "Take the work", command, action: { kind: "merge", into } }];
}

/** What starts another batch with the options of this one. */
function requestFor(spec: BatchSpec): RepeatRequest {
  const { source, follows, only, from_spec, coder, limits } = spec;
  const repo = repoAsGiven(spec);
  const within = source.kind === "folder" ? (spec.profile.detection?.within ?? "") : "";
  const opensPull = source.upstream?.remote?.publish === true;
  return {
    repo,
    ref: isBranchName(follows) && !spec.began_unborn ? shortName(follows) : undefined,
    spec: from_spec && posix.relative(`/${within}`, `/${from_spec.file}`),
    workflow: coder.workflow.name === limits.workflow || !limits.workflow ? undefined : coder.workflow.name,
    only,
    unattended: spec.is_unattended,
    known_failures: spec.known_failures,
    require: limits.require,
    push: (source.upstream && !opensPull) || undefined,
    pull_request: opensPull || undefined,
    max_cost_usd: limits.max_cost_usd,
  };
}

function commandFor(request: RepeatRequest, { from_spec }: BatchSpec): string {
  const valued = (flag: string, value: string | undefined): string[] => (value ? [flag, value] : []);
  const words = [
    valued("--repo", request.repo),
    valued("--ref", request.ref),
    // The CLI looks in the working folder first, which is most likely the repository's root.
    valued("--spec", from_spec?.file),
    valued("--workflow", request.workflow),
    (request.only ?? []).flatMap((id) => ["--only", id]),
    request.unattended ? ["--unattended"] : [],
    request.known_failures ? ["--known-failures"] : [],
    valued("--require", request.require),
    request.push ? ["--push"] : [],
    request.pull_request ? ["--pull-request"] : [],
    ["--max-cost", String(request.max_cost_usd)],
  ];
  return `sixphase features ${words.flat().map(quote).join(" ")}`;
}
