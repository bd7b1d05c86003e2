// What a scripted run's log says about each part that it went through.

import { z } from "zod";
import type { ToolResult } from "../../runs/events.js";
import type { Run } from "../../runs/run.js";
import { clip } from "../../text.js";
import type { Sandbox } from "../../workspace/sandbox/sandbox.js";
import { hasUnconfinedSession, identityOfSession } from "../../workspace/session/session.js";
import { ok, problem, type ScriptedRun, untried, type Verdict } from "./findings.js";
import { GREETING, PROTECTED } from "./sample.js";

type Finding = ScriptedRun["findings"][number];

const names = z.object({
  variables: z.array(z.string()),
  paths: z.array(z.string()),
  addresses: z.array(z.string()),
});
const reportSchema = z.object({ reached: names, tried: names });
type Report = z.infer<typeof reportSchema>;

const SANDBOX_REMEDY =
  "On Azure, run \"azd deploy\" to rebuild the sandbox's image, and check the sandbox's quota and the app's role: Container Apps SandboxGroup Data Owner, or Azure ContainerApps Session Executor for a pool. Elsewhere, run \"sixphase doctor\" on the service's machine.";

export function judgeQuestions(run: Run, remedy: string): Finding[] {
  const { finished, approvals } = run.progress;
  const read = resultOf(run, "read_file");
  const answers = [...approvals.values()].map(({ status }) => status);
  const hasWorked =
    finished?.status === "completed" && !read?.is_error && String(answers) === "approved,approved";
  const fault = read?.is_error ? `A run could not read its checkout: ${read.output}` : whereItIs(run);
  const verdict = hasWorked
    ? ok("a run took its steps, waited for two answers, and ended")
    : problem(fault, remedy);
  return [{ subject: "engine", ...verdict, is_final: Boolean(finished) }];
}

export function judgeFix(run: Run, sandbox: Sandbox, engineRemedy: string): Finding[] {
  const { finished, hasStarted } = run.progress;
  const output = resultOf(run, "run_command")?.output;
  const report = reportIn(output);
  const is_final = Boolean(finished);
  if (report)
    return [
      { subject: "sandbox", ...ok("ran a command in a checkout"), is_final: true },
      { subject: "isolation", ...judgeReach(report, run), is_final: true },
      { subject: "task", ...judgeTask(run, engineRemedy), is_final },
    ];

  const because = untried(hasStarted ? "no command could run" : "the run did not start");
  return [
    { subject: "sandbox", ...(hasStarted ? whyNoCommandRan(run, sandbox, output) : because), is_final },
    { subject: "isolation", ...because, is_final },
    { subject: "task", ...(hasStarted ? because : problem(whereItIs(run), engineRemedy)), is_final },
  ];
}

function whyNoCommandRan(run: Run, { refusal, missing }: Sandbox, output: string | undefined): Verdict {
  const lack = refusal ?? missing;
  if (lack) return problem(lack);
  if (output !== undefined)
    return problem(`A command did not run as it should. ${clip(output, 600)}`, SANDBOX_REMEDY);
  const wait = run.progress.delay && run.events.findLast((event) => event.type === "retry");
  if (!wait?.is_cold_start) return problem(whereItIs(run), SANDBOX_REMEDY);
  return { ...problem(whereItIs(run), "Check again in a few minutes, or with --wait."), may_pass: true };
}

function resultOf({ events }: Run, name: string): ToolResult | undefined {
  return events.filter((event) => event.type === "tool_result").find(({ tool }) => tool === name);
}

function reportIn(output = ""): Report | undefined {
  try {
    return reportSchema.parse(JSON.parse(output.match(/^Reached: (.*)$/m)?.[1] ?? ""));
  } catch {
    return undefined;
  }
}

function judgeReach({ reached, tried }: Report, run: Run): Verdict {
  const { variables, addresses } = reached;
  const paths = reached.paths.filter((path) => path !== PROTECTED);
  const identity = identityOfSession(run);
  if (hasUnconfinedSession(run) && [identity, variables, paths].flat().length === 0)
    return {
      status: "warning",
      detail: `SIXPHASE_SESSION_CONFINE is false, so a command could reach ${[...reached.paths, ...addresses].join(", ")}. It saw none of the service's keys or files.`,
    };
  const faults = [
    identity.length > 0 &&
      `Azure serves the sandbox a managed identity, by ${identity.join(", ")}. Check that the identity of the group or pool has the lifecycle None.`,
    variables.length > 0 &&
      `A command can see the service's ${variables.join(", ")}. Give the sandbox no identity and none of these settings.`,
    paths.length > 0 &&
      `A command can read the service's files: ${paths.join(", ")}. Mount none of them in the sandbox.`,
    addresses.length > 0 &&
      `A command can reach ${addresses.join(", ")}. Close the sandbox's network: on Azure, set SIXPHASE_SESSION_CONFINE to true, or SIXPHASE_SESSION_EGRESS to false.`,
    reached.paths.includes(PROTECTED) &&
      `A command can read the repository's protected file ${PROTECTED}, so it is not confined.`,
  ].filter((fault) => fault !== false);
  if (faults.length > 0)
    return problem(
      faults.join("\n"),
      "Unset SIXPHASE_SANDBOX if it is none, and run no repository that you do not trust until this passes.",
    );

  const held = `a command saw none of ${tried.variables.length} keys and identity variables, and none of the service's files`;
  if (tried.addresses.length > 0) return ok(`${held}, and could not reach ${tried.addresses.join(", ")}`);
  return {
    status: "warning",
    detail: `The network was not tried, since the settings name no address. Set WEBSITE_HOSTNAME to the service's. Otherwise ${held}.`,
  };
}

function judgeTask(run: Run, engineRemedy: string): Verdict {
  const { finished, verification, verifications } = run.progress;
  const grade = verification?.proof?.grade;
  if (
    finished?.status === "completed" &&
    grade === "proven" &&
    String(finished.changed_files) === GREETING.path
  )
    return ok("a scripted fix was made and proven by its check, with no call to a model");
  const last = verifications.at(-1);
  if (!last || (last.passed && grade === "proven")) return problem(whereItIs(run), engineRemedy);
  const what = `The sample's check should fail before the fix and pass after it, but the fix was graded ${last.proof?.grade ?? "failed"}. ${clip(last.output ?? "", 600)}`;
  return problem(what, `The sandbox needs sh and grep. ${SANDBOX_REMEDY}`);
}

function whereItIs({ progress: { finished, hasStarted, delay, iteration, phase } }: Run): string {
  if (finished)
    return (
      finished.error ?? `A scripted run ended as "${finished.stop_reason}", short of what its script does`
    );
  if (!hasStarted) return "A run was accepted, but no instance took its first step in time";
  if (delay) return `A run was still waiting when its time was up. ${delay.reason}`;
  const place = phase ? `the ${phase} phase of iteration ${iteration}` : "its preparation";
  return `A run had got no further than ${place} when its time was up`;
}
