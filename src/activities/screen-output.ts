import { jsonIn } from "../models/reply.js";
import type { Run } from "../runs/run.js";
import { type Block, findBrokenRule } from "../safety/prompt.js";
import { block } from "./screen.js";
import type { Step } from "./step.js";

/** The output rule that the run's answer breaks, as the model wrote it or as it is stored with its secrets redacted. */
export function ruleBrokenByAnswer(run: Run): Block | undefined {
  const { rules } = run.spec.guardrails.output;
  const { answer } = run.progress;
  if (answer === null) return undefined;
  const written = [latestWords(run), answer];
  // Whoever reads an answer that is JSON sees its strings, without their escapes.
  const texts = [...written, ...written.flatMap(jsonIn).flatMap(stringsIn)];
  return texts.map((text) => findBrokenRule(rules, text)).find(Boolean);
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.entries(value).flat().flatMap(stringsIn) : [];
}

/** A run can end with an answer that phase 6 never saw: a single shot whose edit failed, or any run that is cancelled. */
export async function withholdBrokenAnswer(step: Step): Promise<void> {
  const broken = ruleBrokenByAnswer(step.run);
  if (!broken) return;
  block(step, "The answer", broken);
  step.emit({ type: "notice", text: describeWithheld("The answer", broken) });
  await step.save();
}

export function describeWithheld(what: string, { rule, reason }: Block): string {
  return `${what} is withheld, because it breaks the guardrail "${rule}". ${reason}`;
}

/** All the text of the latest reply, which a pause may have split. A note may have come back as thinking instead. */
function latestWords({ events, transcript }: Run): string {
  const iteration = events.findLast(({ type }) => type === "reply")?.iteration;
  const turns = transcript.turns.filter((turn) => turn.iteration === iteration);
  const untilReply = turns.slice(0, turns.findLastIndex(({ role }) => role === "assistant") + 1);
  const blocks = untilReply
    .slice(untilReply.findLastIndex(({ role }) => role === "user") + 1)
    .map(({ block }) => block);
  const text = blocks.flatMap((one) => (one.type === "text" ? one.text : []));
  const notes = blocks.flatMap((one) => (one.type === "thinking" ? one.thinking : []));
  return (text.length > 0 ? text : notes).join("\n\n");
}
