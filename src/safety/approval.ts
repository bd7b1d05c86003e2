import { posix } from "node:path";
import { hasNetwork } from "../config/narrowing.js";
import { type Ruling, ruleOnCall, ruleOnExternalCall, strictest } from "../config/rules.js";
import type { Approval, Question } from "../runs/events.js";
import { PLAN } from "../runs/pending.js";
import type { Run } from "../runs/run.js";
import { Suspension } from "../runs/suspension.js";
import type { Checkout } from "../workspace/checkouts/checkout.js";
import type { Call, ImpliedCall } from "./guards/call.js";
import { ruleOnCommand, ruleOnGrantedCommand } from "./guards/command-rules.js";
import { Denial } from "./guards/denial.js";
import { ruleOnImplied } from "./guards/implied.js";
import type { Secrets } from "./guards/secrets.js";

export interface ApprovalContext {
  run: Run;
  checkout: Checkout;
  /** Whether a sandbox really holds the commands. */
  isConfined(): Promise<boolean>;
}

/** Denies a call, suspends the run until a person has decided, or resolves to the calls that it implies. */
export async function approve(
  call: Call,
  findImplied: () => Promise<ImpliedCall[]>,
  context: ApprovalContext,
): Promise<ImpliedCall[]> {
  const { run, checkout } = context;
  const { tool, input, risks } = call;
  const own = await applyRules(call, context);
  // First, since working out the implied calls tells the model what is there.
  if (own.verdict === "deny") throw new Denial("approval", own.reason);
  const implied = await findImplied();
  const { approvals } = run.spec.workflow;
  const paths = implied.flatMap(({ kind, subject }) => (kind === "command" ? [] : subject));
  const ruling = strictest([
    own,
    ruleOnCall(approvals, tool, paths),
    ...implied.map((one) => ruleOnImplied(approvals, one)),
  ]);
  if (ruling.verdict === "deny") throw new Denial("approval", ruling.reason);

  // The person was shown every call that is left of this reply, so a refusal holds for those that write nothing too.
  if (risks.mutating || run.progress.approvals.has(planKey(run))) requireApprovedPlan(run);

  const sandbox = risks.runsCode ? checkout.sandbox : undefined;
  if (sandbox?.refusal) throw new Denial("approval", sandbox.refusal);
  const reason = sandbox?.missing || (ruling.verdict === "ask" && ruling.reason) || risks.alwaysAsks;
  if (!reason) return implied;
  const approval = answerTo(run, { about: call.key, tool, input, reason });
  if (approval.status !== "approved" && !risks.alwaysAsks) throw denialFor(approval);
  return implied;
}

/** For calls that are known only once the tool `by` has run. One question lists all that a rule asks about. */
export function approveImplied(
  calls: readonly ImpliedCall[],
  key: string,
  by: string,
  { run, secrets }: { run: Run; secrets: Secrets },
): void {
  const judged = calls.map((call) => ({
    // As the log has it.
    subject: secrets.redact(call.subject),
    field: call.kind === "command" ? "commands" : "paths",
    ruling: ruleOnImplied(run.spec.workflow.approvals, call),
  }));
  let open = judged.filter(({ ruling }) => ruling.verdict !== "allow");
  // The tool runs again after an answer, and may then touch something that the person never saw.
  for (let round = 1; ; round++) {
    const ruling = strictest(open.map(({ ruling }) => ruling));
    if (ruling.verdict === "allow") return;
    if (ruling.verdict === "deny") throw new Denial("approval", ruling.reason);

    const input: Record<string, string[]> = {};
    for (const { field, subject } of open) {
      input[field] ??= [];
      input[field].push(subject);
    }
    const about = round === 1 ? key : `${key}.${round}`;
    const approval = answerTo(run, { about, tool: by, input, reason: ruling.reason });
    if (approval.status !== "approved") throw denialFor(approval);
    const { paths = [], commands = [] } = approval.input as Record<string, string[]>;
    const approved = new Set([...paths, ...commands]);
    open = open.filter(({ subject }) => !approved.has(subject));
  }
}

/** Whether the run's next write will wait for a person. */
export function awaitsPlanReview({ spec, progress }: Run): boolean {
  if (!spec.workflow.plan_review) return false;
  return ![...progress.approvals.values()].some(({ tool, status }) => tool === PLAN && status === "approved");
}

/** A denial is a surprise, so the model plans again, and its next write asks again. */
function requireApprovedPlan(run: Run): void {
  const { toolUse, thought } = run.progress;
  if (!awaitsPlanReview(run)) return;
  const said = run.events.findLast((event) => event.type === "reply")?.text;
  const calls = toolUse.calls.slice(toolUse.results.length).map(({ tool, input }) => ({ tool, input }));
  const approval = answerTo(run, {
    about: planKey(run),
    tool: PLAN,
    input: { plan: [thought, said].filter(Boolean).join("\n\n"), calls },
    reason: "This workflow needs its plan approved before the first write.",
  });
  throw new Denial("approval", `The plan was not approved. ${describeRefusal(approval)}`);
}

function planKey({ progress }: Run): string {
  return `${progress.iteration}.plan`;
}

/** The recorded answer to a question. Each question is about one call, so no answer serves twice. */
export function answerTo(run: Run, question: Question): Approval {
  // With nobody to ask, a question has expired before it is put.
  if (run.plan.reach !== "attended")
    return { ...question, id: "", status: "expired", deadline: run.spec.created_at };
  const approval = run.progress.approvals.get(question.about);
  if (!approval || approval.status === "pending") throw new Suspension({ kind: "answer", question });
  return approval;
}

function denialFor(approval: Approval): Denial {
  return new Denial("approval", describeRefusal(approval), approval.status === "expired" || undefined);
}

export function describeRefusal({ id, status, answer }: Approval): string {
  if (!id) return "It needs a person's approval, and nobody attends this run.";
  if (status === "expired") return "Nobody approved it before the deadline.";
  return answer ? `A person denied it: ${answer}` : "A person denied it.";
}

async function applyRules(
  { tool, risks, path, subjects: named }: Call,
  context: ApprovalContext,
): Promise<Ruling> {
  const { run, checkout } = context;
  const { approvals } = run.spec.workflow;
  const subjects = [...named];
  if (risks.needsRule === "shell") {
    const rule = (await runsUnasked(context)) ? ruleOnGrantedCommand : ruleOnCommand;
    return rule(approvals, tool, subjects[0] ?? "");
  }
  if (risks.needsRule === "whole") return ruleOnExternalCall(approvals, tool, subjects[0] ?? "");

  if (path !== undefined) {
    // A rule about a file holds however the path is spelt, and through a symlink.
    const place = await checkout.resolve(path).catch(() => undefined);
    subjects.push(posix.normalize(path), ...(place ? [place.relative] : []));
  }
  return ruleOnCall(approvals, tool, subjects.length > 0 ? subjects : [""]);
}

/** Without a sandbox, or with a network, `shell_exec: sandbox` is the same as `true`. */
async function runsUnasked({ run: { workflow }, isConfined }: ApprovalContext): Promise<boolean> {
  return workflow.permissions.shell_exec === "sandbox" && !hasNetwork(workflow) && (await isConfined());
}
