import { z } from "zod";
import { findPricedModel } from "../../config/models.js";
import { readPrompt } from "../../config/prompts.js";
import { UserError } from "../../errors.js";
import { chargeFor } from "../../models/billing.js";
import { dailyCaps } from "../../models/caps.js";
import type { ModelClient } from "../../models/client.js";
import { costOf, worstCase } from "../../models/cost.js";
import { parseJsonReply, textOf, thinkingSummaryOf } from "../../models/reply.js";
import { briefRequest } from "../../models/request.js";
import { tagged } from "../../runs/markup.js";
import { hasRepository } from "../../runs/no-repository.js";
import { requireReady } from "../../runs/pin.js";
import { recordOf } from "../../runs/record.js";
import type { Run } from "../../runs/run.js";
import { firstTaskOf } from "../../runs/spec.js";
import { verdictOn } from "../../runs/verdict.js";
import { clip } from "../../text.js";
import type { JobServices } from "../services.js";
import { failureClassSchema, type Label, readLabel, saveLabel } from "./labels.js";
import { storyOf, type Told } from "./story.js";

type Services = Pick<JobServices, "settings" | "secrets" | "store" | "budgets" | "loadConfig"> & {
  model: ModelClient;
};

const replySchema = z.object({ reason: z.string(), events: z.array(z.number()), class: failureClassSchema });
const TRACE_CHARACTERS = 60_000;
const TIME_LIMIT_MS = 180_000;

/** Has a model say why a run failed. A run is labelled, and paid for, once. */
export function triage(run: Run, maxCostUsd: number, services: Services): Promise<Label> {
  const { storage } = services.store;
  if (verdictOn(recordOf(run)) !== "failed")
    throw new UserError(
      `Run ${run.id} did not fail through the agent's own work, so there is nothing to label.`,
      409,
    );
  return storage.exclusive(`triage/${run.id}`, async () => {
    const known = await readLabel(storage, run.id);
    if (known) return known;
    const label = await askForLabel(run, maxCostUsd, services);
    await saveLabel(storage, label);
    return label;
  });
}

async function askForLabel(run: Run, maxCostUsd: number, services: Services): Promise<Label> {
  const { settings, secrets, budgets } = services;
  const config = await services.loadConfig();
  requireReady(config, settings);
  const model = findPricedModel(config.service.report.model, "service.yaml: report.model", config.models);
  const request = briefRequest("triage", model, {
    system: readPrompt(config.folders, "triage"),
    question: secrets.redact(evidenceOf(run)),
    maxOutput: 2048,
    schema: replySchema,
  });
  const most = worstCase(model, request.inputAtMost, request.maxOutput);
  if (most > maxCostUsd)
    throw new UserError(
      `Labelling run ${run.id} could cost $${most.toFixed(2)}, which is over the cap. Raise --max-cost.`,
      402,
    );
  const funding = await budgets.fund(request, dailyCaps(config.service));
  if (funding.kind !== "funded") throw new UserError(funding.reason, 402);

  const options = {
    caller: { id: run.id, workflow: run.spec.workflow.name },
    signal: AbortSignal.timeout(TIME_LIMIT_MS),
    onText: () => {},
  };
  const funded = { ...request, maxOutput: funding.maxOutput };
  const response = await funding
    .secure()
    .then(() => services.model(funded, options))
    .catch((error) => funding.settle(0).then(() => Promise.reject(error)));
  const cost_usd = response.usage ? costOf(model, response.usage) : 0;
  await funding.settle(chargeFor(funded, response));
  if (response.kind !== "reply")
    throw new UserError(`Run ${run.id} could not be labelled. ${response.reason}`, 503);

  const reply = parseJsonReply(replySchema, textOf(response.message));
  const events = [...new Set(reply?.events)].filter((seq) => run.events[seq - 1]);
  const thinking = thinkingSummaryOf(response.message);
  const paidFor = { model: model.id, cost_usd, thinking_summary: thinking && secrets.redact(thinking) };
  const base = { run_id: run.id, source: "model-labelled", events, ...paidFor } as const;
  return reply && events.length > 0
    ? { ...base, class: reply.class, reason: clip(secrets.redact(reply.reason), 1000) }
    : { ...base, class: null, reason: "The model gave no class that cites an event of this run." };
}

function evidenceOf(run: Run): string {
  const { role, profile, workflow, tools, attachments = [] } = run.spec;
  const lines = storyOf(run).flatMap((event) => {
    const text = describe(event, run);
    const when = role.kind === "turn" && event.inherited ? " (an earlier turn)" : "";
    return text ? `[${event.seq}] ${event.type}${when}: ${clip(text, 1200)}` : [];
  });
  const own = tools.filter(({ name }) => workflow.tools?.includes(name));
  const material = {
    attachments: attachments
      .map(({ name, text = "(an image)" }) => `${name}: ${clip(text, 2000)}`)
      .join("\n"),
    checks: profile.checks.join("\n") || (hasRepository(run.spec) ? "(none)" : ""),
    tools: clip(own.map(({ name, description }) => `${name}: ${description}`).join("\n"), 4000),
    output_schema: clip(JSON.stringify(workflow.output_schema) ?? "", 4000),
    events: clip(lines.join("\n"), TRACE_CHARACTERS),
  };
  return [
    tagged("task", clip(firstTaskOf(run.spec), 8000)),
    ...Object.entries(material).flatMap(([kind, text]) => (text ? tagged("material", text, { kind }) : [])),
  ].join("\n\n");
}

function describe(event: Told, { progress }: Run): string {
  switch (event.type) {
    case "message":
    case "thought":
    case "reply":
    case "note":
      return event.text;
    case "critique":
      return [event.verdict, ...event.gaps].join("; ");
    case "tool_call":
      return `${event.tool} ${JSON.stringify(event.input)}`;
    case "tool_result":
      return `${event.is_error ? "ERROR " : ""}${event.output}`;
    case "verification":
      return event.passed ? "passed" : `failed. ${event.output}`;
    case "validation":
      return event.problem ? `the answer was rejected. ${event.problem}` : "the answer was accepted";
    case "finished":
      // A validator's refusal has the stop reason of failed checks.
      return event.stop_reason === "checks_failed" && progress.validation?.problem
        ? String(event.error)
        : `${event.stop_reason}. ${event.error}`;
  }
}
