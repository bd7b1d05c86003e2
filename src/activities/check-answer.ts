// What an answer must get past when a program is to read it.

import { messageOf } from "../errors.js";
import type { StepOutcome } from "../loop/protocol.js";
import {
  type AnswerCheck,
  type AnswerContext,
  callsIn,
  messagesIn,
  previousOutputIn,
} from "../runs/answer-check.js";
import type { EventOf } from "../runs/events.js";
import { parseOutput, readOutput } from "../runs/output.js";
import { unlessAborted } from "../system/time-limit.js";
import { clip } from "../text.js";
import { done, type Step, stop } from "./step.js";

type Verdict = Pick<EventOf<"validation">, "problem" | "output">;

const MOST_TRIES = 3;
const LONGEST_PROBLEM = 8000;

/** An answer goes back until it fits the workflow's JSON Schema, unless that only stands for a program's own. */
export function wrongShape(step: Step): StepOutcome<"blocked"> | undefined {
  const { spec, progress } = step.run;
  const schema = checkOf(step)?.schema ? undefined : spec.workflow.output_schema;
  const output = schema && readOutput(schema, progress.answer ?? "");
  if (!output || output.ok) return undefined;
  if (timesSentBack(step, "output") + 1 >= MOST_TRIES)
    return stop("stuck", `The answer keeps missing the workflow's output_schema. ${output.problem}`);
  if (isLastIteration(step))
    return stop("max_iterations", `The last answer misses the workflow's output_schema. ${output.problem}`);
  const cue = spec.prompts.cues.bad_output;
  step.emit({ type: "note", about: "output", text: `${cue}\n${output.problem}\n${JSON.stringify(schema)}` });
  return done("blocked");
}

/** The same for the program's own schema and validator. */
export async function rejectedByProgram(step: Step): Promise<StepOutcome<"failed"> | undefined> {
  const { run, services, signal } = step;
  const { command_timeout_seconds } = run.spec.workflow;
  const check = checkOf(step);
  if (!check) return undefined;
  const verdict = await unlessAborted(signal, command_timeout_seconds, (own) =>
    judge(step, check, own),
  ).catch((error): Verdict => {
    signal.throwIfAborted();
    return { problem: messageOf(error) };
  });
  if (verdict.problem === undefined) return void step.emit({ type: "validation", ...verdict });

  const problem = clip(
    services.secrets.redact(verdict.problem.trim() || "It gave no reason."),
    LONGEST_PROBLEM,
  );
  step.emit({ type: "validation", problem });
  const earlier = run.events.filter(
    (event) => event.type === "validation" && !event.inherited && event.problem,
  );
  if (earlier.length + 1 < MOST_TRIES && !isLastIteration(step)) return done("failed");
  return stop("checks_failed", `The program did not accept the answer. ${problem}`);
}

function checkOf({ run, services }: Step): AnswerCheck | undefined {
  const { name, answer_check } = run.spec.workflow;
  return answer_check && services.answerChecks.get(name);
}

async function judge(step: Step, { schema, validate }: AnswerCheck, signal: AbortSignal): Promise<Verdict> {
  const { spec, progress } = step.run;
  const answer = progress.answer ?? "";
  const { output_schema } = spec.workflow;
  const read = schema
    ? await parseOutput(schema, answer)
    : output_schema && readOutput(output_schema, answer);
  if (read && !read.ok) return { problem: read.problem };

  const output = read?.value;
  // A copy, so that what is stored is what the validator was shown.
  const verdict = await validate?.(structuredClone(output) ?? answer, contextOf(step, signal));
  if (verdict === undefined || verdict === true) return { output };
  return { problem: typeof verdict === "string" ? verdict : "" };
}

function contextOf(step: Step, signal: AbortSignal): AnswerContext {
  const { id, spec, events, progress } = step.run;
  const file = async (path: string): Promise<Buffer | undefined> => {
    const history = await step.history();
    const { tree } = progress.checkpoint;
    return (await history.files(tree)).includes(path) ? history.read(tree, path) : undefined;
  };
  return {
    signal,
    run_id: id,
    task: spec.task,
    messages: messagesIn(spec, events),
    previous: previousOutputIn(events),
    calls: callsIn(events),
    file,
  };
}

export function isLastIteration({ run: { spec, progress } }: Step): boolean {
  return progress.iteration >= spec.workflow.max_iterations;
}

export function timesSentBack({ run }: Step, about: EventOf<"note">["about"]): number {
  return run.events.filter((event) => event.type === "note" && !event.inherited && event.about === about)
    .length;
}
