import type { StepOutcome } from "../loop/protocol.js";
import type { Checkpoint } from "../runs/events.js";
import { answerTo, describeRefusal } from "../safety/approval.js";
import { type HookContext, runHooks } from "../safety/hook.js";
import { mayAddPackages } from "../safety/installs.js";
import { canWrite } from "../tools/tool.js";
import type { Checkout } from "../workspace/checkout.js";
import type { CommandContext, Shell } from "../workspace/environments/context.js";
import { ensureSetUp, readyToVerify, type SetupFailure } from "../workspace/environments/ready.js";
import { WorkspaceError } from "../workspace/history.js";
import { adoptConventions } from "./conventions.js";
import { gatherContext } from "./gather.js";
import { screenInput } from "./screen.js";
import { applySeed } from "./seed.js";
import { type Activity, done, type Step, stop } from "./step.js";

/** Screens the task and runs `setup` before the loop starts, so that a run which cannot work costs nothing. */
export const prepare: Activity<"prepare"> = async (step) => {
  const { spec } = step.run;
  if (spec.notices.length > 0)
    await step.once("notices", async () => {
      for (const text of spec.notices) step.emit({ type: "notice", text });
    });
  const stopped = await takeInput(step);
  if (stopped) return stopped;
  await applySeed(step);
  const { setup, detection } = spec.profile;
  // Without a setup or a hook, the first tool call makes the checkout, and the first thought need not wait for it.
  if (setup || (detection?.checks && detection.isTentative))
    await ensureSetUp(commandContext(step, await openCheckout(step)));
  requireChecksCanRun(step);

  const details = { task: spec.task, repo: spec.source.repo };
  const objection =
    spec.workflow.hooks.run_start.length > 0 &&
    (await runHooks("run_start", details, hookContext(step, await openCheckout(step))));
  if (objection) {
    step.emit({ type: "denied", layer: "hook", reason: objection });
    return stop("guardrail", `The run_start hook blocked the run: ${objection}`);
  }
  await adoptConventions(step);
  await gatherContext(step);
  return done(null);
};

async function takeInput(step: Step): Promise<StepOutcome<never> | undefined> {
  const { task, fork } = step.run.spec;
  // A task that got as far as an iteration has been screened.
  const stopped =
    (fork?.iteration ? undefined : await screenInput(step, "The task", "task", task)) ??
    (fork?.message ? await screenInput(step, "The message", "fork", fork.message) : undefined);
  if (stopped || !fork) return stopped;
  await step.once("fork", async () => {
    step.emit({ type: "forked", run_id: fork.run_id });
    if (fork.message) step.emit({ type: "message", text: fork.message });
  });
  return undefined;
}

export function requireChecksCanRun({ run, services }: Step): void {
  const { spec, progress } = run;
  const { checks, e2e } = progress.profile;
  const { refusal } = services.workspaces.sandbox;
  if (refusal && checks.length > 0 && canWrite(spec.workflow)) throw new WorkspaceError(refusal);
  if (spec.batch && spec.profile.checks.length > 0 && checks.length === 0 && !e2e)
    throw new WorkspaceError(
      `No check can run here, so nothing could show that a feature works. ${progress.notices.at(-1)}`,
    );
}

/** Any step may be the first on this machine, and have to build the checkout. */
export async function openCheckout(step: Step): Promise<Checkout> {
  const { run, services, signal } = step;
  const command = run.spec.profile.setup;
  // One answer covers the setup of the starting commit on any machine. A later one is part of a call or of the checks.
  const refusal = command && refusalToRunUnconfined(step, "setup", "setup", [command]);
  if (refusal) throw new WorkspaceError(`The setup command was not approved. ${refusal}`);
  const checkout = await services.workspaces.open(run, signal);
  // Hooks and reads see what setup installs. A session costs money, so it waits until there is a command to run.
  if (command && !checkout.session) await ensureSetUp(commandContext(step, checkout));
  return checkout;
}

/** A shell whose checks say something about exactly the files of a checkpoint. Default: the latest. */
export async function openToVerify(step: Step, at?: Checkpoint): Promise<Shell | SetupFailure> {
  return readyToVerify(commandContext(step, await openCheckout(step)), at);
}

export function commandContext(step: Step, checkout: Checkout): CommandContext {
  const { seed, grades } = step.run.spec;
  return {
    ...hookContext(step, checkout),
    secrets: step.services.secrets,
    // A change that is being judged has met the rules in the run that made it.
    mayAddPackages: (projects) => Boolean(seed ?? grades) || mayAddPackages(step.run, projects),
  };
}

/** With no sandbox, even the commands that Sixphase runs itself wait for a person. Says why, if they refuse. */
export function refusalToRunUnconfined(
  step: Step,
  about: string,
  tool: string,
  commands: readonly string[],
): string | undefined {
  const { missing } = step.services.workspaces.sandbox;
  if (!missing) return undefined;
  const approval = answerTo(step.run, {
    about,
    tool,
    input: { command: commands.join("\n") },
    reason: missing,
  });
  if (approval.status === "approved") return undefined;
  step.emit({ type: "denied", tool, layer: "approval", reason: describeRefusal(approval) });
  return describeRefusal(approval);
}

export function hookContext(step: Step, checkout: Checkout): HookContext {
  return { run: step.run, checkout, signal: step.signal, emit: (event) => step.emit(event) };
}
