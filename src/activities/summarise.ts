import type { Ending } from "../loop/protocol.js";
import { textOf } from "../models/reply.js";
import { briefRequest } from "../models/request.js";
import { digest } from "../runs/digest.js";
import { tagged } from "../runs/markup.js";
import { ownerOf } from "../runs/owner.js";
import type { Run } from "../runs/run.js";
import { findBrokenRule } from "../safety/prompt.js";
import { clip } from "../text.js";
import { askModel } from "./ask-model.js";
import { asSubject } from "./commit-message.js";
import { describeWithheld } from "./screen-output.js";
import type { Step } from "./step.js";

/** After any other ending the user, the cap or the API has said that there are to be no more calls. */
const WORTH_A_CALL: Ending["stop_reason"][] = [
  "answered",
  "max_iterations",
  "stuck",
  "blocked",
  "checks_failed",
];

const SUBJECT_LINE = /^[ *_]*Subject[*_]*:[ *_]*(.*)$/im;
const SUBJECTS_SHOWN = 15;

export interface Account {
  /** The `reasoning_summary`: three to five sentences, which are all that other agents learn of the trace. */
  summary: string;
  /** For the commit, in the repository's own style. */
  subject?: string;
}

export async function summarise(step: Step, ending: Ending): Promise<Account> {
  const { spec, plan, progress, events } = step.run;
  const facts = statePlainly(step.run, ending);
  if (!plan.hasModel || spec.workflow.mode === "single_shot" || !WORTH_A_CALL.includes(ending.stop_reason))
    return { summary: facts };

  const question = [
    tagged("task", clip(spec.task, 4000)),
    tagged("material", clip(digest(events).join("\n"), 12_000), { kind: "steps" }),
    tagged("material", clip(progress.thought, 2000), { kind: "last plan" }),
    tagged("material", clip(progress.answer ?? "(none)", 4000), { kind: "answer" }),
    ...(ending.stop_reason === "blocked"
      ? [tagged("material", ending.error ?? "", { kind: "why it was blocked" })]
      : []),
    facts,
    ...(await askForSubject(step)),
  ].join("\n\n");
  const brief = { system: spec.prompts.summary, question, maxOutput: 1024 };
  const asked = await askModel(step, spec.models.compaction, (model) =>
    briefRequest("summary", model, brief),
  );
  const text = asked.kind === "reply" && asked.message.stop_reason === "end_turn" && textOf(asked.message);
  if (!text) return { summary: facts };
  const broken = findBrokenRule(spec.guardrails.output.rules, text);
  if (broken) {
    step.emit({ type: "notice", text: describeWithheld("The model's summary", broken) });
    return { summary: facts };
  }
  const account = text.replace(SUBJECT_LINE, "").trim();
  const sentences = [...new Intl.Segmenter("en", { granularity: "sentence" }).segment(account)];
  const summary = sentences
    .slice(0, 5)
    .map(({ segment }) => segment)
    .join("")
    .trim();
  return { summary: summary || facts, subject: asSubject(SUBJECT_LINE.exec(text)?.[1] ?? "") };
}

async function askForSubject({ run, services, signal }: Step): Promise<string[]> {
  const { spec, plan, progress } = run;
  // A run that was pinned before format 7 has no such cue.
  const cue: string | undefined = spec.prompts.cues.subject;
  if (!cue || plan.result.to !== "branch" || progress.isUnchanged) return [];
  const byPeople = ["--no-merges", "--invert-grep", "--grep=^Sixphase-", "--no-show-signature"];
  // The examples are not worth failing for. If the repository is out of reach, making the branch will say so.
  const examples = await services.workspaces
    .startingObjects(ownerOf(run), signal)
    .then(({ git }) =>
      git.text(["log", `-${SUBJECTS_SHOWN}`, ...byPeople, "--format=%s", spec.source.commit, "--"]),
    )
    .catch(() => "");
  return [
    tagged("material", clip(services.secrets.redact(examples), 2000), { kind: "recent commit subjects" }),
    cue,
  ];
}

function statePlainly({ progress, events }: Run, ending: Ending): string {
  const calls = events.filter((event) => event.type === "tool_result").length;
  const last = progress.verifications.at(-1);
  return [
    `The run ended as "${ending.stop_reason}" in iteration ${progress.iteration}, after ${calls} tool calls.`,
    progress.isUnchanged ? "It changed no files." : "It changed files.",
    last?.tree === progress.checkpoint.tree
      ? `The checks ${last.passed ? "passed" : "failed"} on the final files.`
      : "Sixphase ran no checks on the final files.",
    ...(progress.validated === null
      ? []
      : [`The program's validator ${progress.validated ? "accepted the" : "accepted no"} answer.`]),
  ].join(" ");
}
