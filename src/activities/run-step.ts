import type { Mark, StepCall, StepName, StepOutcome, StepReply } from "../loop/protocol.js";
import { isCalledOff, returnKey } from "../runs/child.js";
import { Progress } from "../runs/progress.js";
import type { Entry, Run } from "../runs/run.js";
import type { RunStore } from "../runs/store.js";
import { Suspension } from "../runs/suspension.js";
import { DamagedError, orDamage } from "../storage/damage.js";
import { WorkspaceError } from "../workspace/git/history.js";
import { HostStarting, HostUnavailable } from "../workspace/session/host.js";
import { replyForDamaged } from "./damaged-run.js";
import { retryLater } from "./delays.js";
import { ask, recordAnswer } from "./questions.js";
import { hasOnlyBriefCalls, runTools } from "./run-tools.js";
import { Step, type StepServices, stop } from "./step.js";

const BEFORE_PRECHECK: string[] = ["prepare", "runTools"] satisfies StepName[];
/** The steps that can follow these do nothing that cannot be repeated before they sync the log, so they need not wait for it. */
const SYNCED_MEANWHILE: string[] = ["think", "runTools"] satisfies StepName[];
const LONGEST_PROGRAM_WAIT_MS = 300_000;
const LONGEST_SANDBOX_WAIT_MS = 60_000;

type Work<Args> = (step: Step, args: Args) => Promise<StepOutcome>;

/** Makes an activity safe to deliver twice, even at the same time: the second delivery gets the first's result. */
export function runStep<Args>(
  services: StepServices,
  name: string,
  activity: Work<Args>,
  call: StepCall<Args>,
): Promise<StepReply> {
  const work = (): Promise<StepReply> => takeWithTools(services, name, activity, call);
  return services.store.storage.exclusive(`steps/${call.runId}`, work, {
    isSoonWantedAgain: name !== "finish",
  });
}

async function takeWithTools<Args>(
  services: StepServices,
  name: string,
  activity: Work<Args>,
  call: StepCall<Args>,
): Promise<StepReply> {
  const run = await orDamage(services.store.openAfter(call.runId, call.after));
  if (run instanceof DamagedError) return replyForDamaged(services.store, name, call, run);
  const reply = await take(services, run, name, activity, call);

  // Reading and editing files takes far less than an activity's trips through the queues.
  const { runId, iteration, toolStep } = call;
  if (!toolStep || reply.kind !== "done" || reply.value !== "tools") return reply;
  if (!run.has(toolStep.key) && !hasOnlyBriefCalls(run, services.tools)) return reply;
  const next = { runId, iteration, ...toolStep, attempt: 0, args: null };
  // If it throws, the orchestrator calls it as an activity of its own, and hears of the fault there.
  return {
    ...reply,
    toolStep: await take(services, run, "runTools", runTools, next).catch(() => undefined),
  };
}

async function take<Args>(
  services: StepServices,
  run: Run,
  name: string,
  activity: Work<Args>,
  call: StepCall<Args>,
): Promise<StepReply> {
  const attemptKey = `${call.key}#${call.attempt}`;
  let outcome = (run.resultOf(call.key) ?? run.resultOf(attemptKey)) as StepOutcome | undefined;

  // A run that has ended takes no more steps and waits for nothing, but may still have to finish clearing up.
  if (run.progress.finished && name !== "finish" && !run.has(call.key))
    outcome = stop(run.progress.finished.stop_reason);
  if (!outcome) {
    const cancellation = new AbortController();
    const step = new Step(services, run, call, cancellation.signal);
    const unwatch = name === "finish" ? undefined : await watchForCancel(services.store, run, cancellation);
    // Ending a run takes nothing of a program's.
    const lack = name !== "finish" && !cancellation.signal.aborted && services.lackOf(run.spec);
    outcome = await (lack
      ? waitForProgram(step, lack)
      : perform(step, () => activity(step, call.args))
    ).finally(unwatch);
    outcome = await keep(step, name, outcome, attemptKey);
  }
  // A history that has lost its end takes these steps again, and must be led the same way.
  return { ...outcome, ...run.metersAt(call.key) };
}

/** Resolves to the outcome as it is stored. */
async function keep(
  step: Step,
  name: string,
  outcome: StepOutcome,
  attemptKey: string,
): Promise<StepOutcome> {
  const { run, call, services } = step;
  const isDone = outcome.kind === "done";
  const hasNoMessages =
    isDone && BEFORE_PRECHECK.includes(name) && !(await services.store.isWrittenTo(run.id));
  const key = isDone || outcome.kind === "stop" ? call.key : attemptKey;
  const isLazy = isDone && SYNCED_MEANWHILE.includes(name);
  await step.save(key, hasNoMessages ? { ...outcome, hasNoMessages } : outcome, { isLazy });
  if (isLazy) run.startSync();
  if (outcome.kind === "ask" || outcome.kind === "delegate") await services.store.markStep(run.id, key);
  // It may wait for days. If this fails the block stays held, which is safe.
  if (key === attemptKey) await services.budgets.returnBlock(run).catch(() => {});
  return run.resultOf(key) as StepOutcome;
}

async function perform(step: Step, activity: () => Promise<StepOutcome>): Promise<StepOutcome> {
  const { run, call, signal, services } = step;
  if (call.returned) await recordReturn(step, call.returned);
  if (signal.aborted) return stop("cancelled");
  if (call.marks.length > 0 && !run.progress.finished) {
    const events = call.marks.map((mark) => eventFor(mark, run));
    await run.append({ key: `${call.key}:begin`, iteration: call.iteration, events }, { isLazy: true });
  }
  try {
    if (call.answer) await recordAnswer(step, call.answer);
    await services.workspaces.takeOver(run.id);
    return await activity();
  } catch (error) {
    if (error instanceof Suspension) {
      const { until } = error;
      // Even after a cancel, since only its own orchestration can bring the child to an end.
      if (until.kind === "child") return { kind: "delegate", runId: until.runId, policy: until.policy };
      if (!signal.aborted) return ask(step, until.question);
    }
    if (error instanceof HostUnavailable && !signal.aborted) return waitForSandbox(step, error);
    services.workspaces.markInterrupted(run.id);
    if (signal.aborted) return stop("cancelled");
    if (error instanceof WorkspaceError || error instanceof DamagedError)
      return stop("workspace_error", error.message);
    throw error;
  }
}

function eventFor(mark: Mark, run: Run): Entry["events"][number] {
  const { iteration } = mark;
  return "phase" in mark
    ? { type: "phase", phase: mark.phase, iteration }
    : { type: "note", text: run.spec.prompts.cues[mark.cue], iteration };
}

/** The cancel may have been received by another process or machine, so the store is the only way to hear of it. */
async function watchForCancel(store: RunStore, run: Run, cancellation: AbortController): Promise<() => void> {
  const look = async (): Promise<void> => {
    if (await isCalledOff(store, run)) cancellation.abort();
  };
  await look();
  const timer = setInterval(() => look().catch(() => {}), store.storage.pollMs); // The next look tries again.
  return () => clearInterval(timer);
}

/** Charges the child's spending to its parent, even one that has been cancelled meanwhile. */
async function recordReturn(step: Step, childId: string): Promise<void> {
  if (step.run.has(returnKey(childId))) return;
  const child = await orDamage(step.services.store.open(childId));
  if (child instanceof DamagedError) step.emit({ type: "notice", text: child.message });
  // What a damaged child spent is not known, and it may have spent all that was left.
  const { cost, spent, usage, unconfirmed } =
    child instanceof DamagedError ? allThatIsLeft(step.run) : child.progress;
  step.emit({
    type: "delegation_ended",
    run_id: childId,
    cost_usd: cost,
    priced_usd: spent,
    usage,
    unconfirmed,
  });
  await step.save(returnKey(childId));
}

function allThatIsLeft({ spec, progress }: Run): Progress {
  const child = new Progress(spec);
  const usd = Math.max(0, spec.workflow.max_cost_usd - progress.spent - progress.unconfirmed.usd);
  child.holds.push({ usd, tokens: 0 });
  return child;
}

/** A host with no sandbox to give is no fault of the run's, so it waits, holding no worker, for as long as that takes. */
function waitForSandbox(step: Step, error: HostUnavailable): Promise<StepOutcome<never>> {
  const { message, retryAfterMs } = error;
  const is_cold_start = error instanceof HostStarting || undefined;
  const wait = Math.min(Math.max(retryAfterMs ?? 0, 1000 * 2 ** step.call.attempt), LONGEST_SANDBOX_WAIT_MS);
  // Spread out, so that the runs which were turned away together do not come back together.
  return retryLater(step, message, Math.ceil(wait * (1 + Math.random() / 4)), { is_cold_start });
}

/** On Azure any instance may be handed any step, so this one leaves it for another, or for the next deployment. */
function waitForProgram(step: Step, lack: string): Promise<StepOutcome<never>> {
  return retryLater(
    step,
    `The run ${lack}`,
    Math.min(1000 * 2 ** step.call.attempt, LONGEST_PROGRAM_WAIT_MS),
  );
}
