import { chargeFor, holdFor, uncountedOf } from "../models/billing.js";
import type { Funding } from "../models/budgets.js";
import type { ModelResponse } from "../models/client.js";
import { costOf } from "../models/cost.js";
import { thinkingSummaryOf } from "../models/reply.js";
import type { ModelRequest } from "../models/request.js";
import { isCalledOff } from "../runs/child.js";
import { LiveText } from "../safety/guards/live-text.js";
import { watchForStall } from "./delays.js";
import type { Step } from "./step.js";

type Funded = Funding & { kind: "funded" };

const UNCOUNTED =
  "The model's endpoint reports no usage, so each of its calls counts against the caps at its worst case.";

/** Calls the model if the call's worst case fits every cap, and counts against them whatever it may have cost. */
export async function payForCall(
  step: Step,
  request: ModelRequest,
): Promise<ModelResponse | Exclude<Funding, Funded> | { kind: "cancelled" }> {
  const { run, services } = step;
  // The caps go by the log, so it must have the step's earlier call.
  if (step.hasUnsavedCall) await step.save();
  const { spent, usage, unconfirmed } = run.progress;
  const allowance = { ...run.spec.workflow, spent, usage, unconfirmed, payer: run };
  const funding = await services.budgets.fund(request, run.plan.caps, allowance);
  if (funding.kind !== "funded") return funding;

  const funded = { ...request, maxOutput: funding.maxOutput };
  let mayBeBilled = false;
  try {
    await secure(step, funded, funding);
    // The step's signal comes from polling, and the last step has none. Neither may buy a call after a cancel.
    if (await isCalledOff(services.store, run)) return { kind: "cancelled" };
    const startedAt = performance.now();
    const response = await call(step, funded, () => {
      mayBeBilled = true;
    });
    mayBeBilled = true;
    await account(step, funded, response, { funding, startedAt });
    return response;
  } finally {
    // The client reports a request's failure as a response, so one that throws before any text has sent nothing.
    if (!mayBeBilled) await giveBack(step, funding);
  }
}

/** If the process dies during the call, these lines are all that says it may have been billed. */
async function secure({ run, call }: Step, request: ModelRequest, funding: Funded): Promise<void> {
  const hold = holdFor(request);
  const charge = { id: funding.id, usd: null, assumed: request.model.price ? undefined : funding.worstCase };
  const writes = [
    run.append({ iteration: call.iteration, events: [], hold, charge, block: funding.block }),
    funding.secure(),
  ];
  // Both end before a failure is passed on, so that `giveBack` sees what the log has.
  await Promise.allSettled(writes);
  await Promise.all(writes);
}

async function giveBack({ run, call }: Step, { id, settle }: Funded): Promise<void> {
  await settle(0).catch(() => {}); // The run's next call, or its end, reconciles the ledgers with its log.
  if (run.charges.byId.has(id))
    await run.append({ iteration: call.iteration, events: [], released: true, charge: { id, usd: 0 } });
}

async function call(step: Step, request: ModelRequest, onHeard: () => void): Promise<ModelResponse> {
  const { run, signal, services } = step;
  const live = new LiveText(services.secrets, (text) =>
    run.live.emit("delta", { type: "delta", phase: request.phase, iteration: step.call.iteration, text }),
  );
  const onText = (text: string): void => {
    onHeard();
    live.add(text);
  };
  const caller = { id: run.id, workflow: run.spec.workflow.name, iteration: step.call.iteration };
  const stall = watchForStall(step, request.model.id);
  const response = await services
    .model(request, { caller, signal, onText, onProgress: stall.heard })
    .finally(stall.stop);
  live.end();
  return response;
}

async function account(
  step: Step,
  request: ModelRequest,
  response: ModelResponse,
  { funding, startedAt }: { funding: Funded; startedAt: number },
): Promise<void> {
  const { phase, model, fallback } = request;
  const { usage } = response;
  const cost_usd = usage ? costOf(model, usage) : 0;
  const message = response.kind === "reply" ? response.message : undefined;
  if (message && response.mayBeBilled && !step.run.progress.notices.includes(UNCOUNTED))
    step.emit({ type: "notice", text: UNCOUNTED });
  if (usage) {
    step.emit({
      type: "model_call",
      phase,
      model: model.id,
      stop_reason: message?.stop_reason ?? null,
      usage,
      cost_usd,
      duration_ms: Math.round(performance.now() - startedAt),
      thinking_summary: message && thinkingSummaryOf(message),
      thinking_tokens: message?.usage?.output_tokens_details?.thinking_tokens,
      fallback,
    });
  }
  const usd = chargeFor(request, response);
  const lost = uncountedOf(request, response);
  step.releaseHold({ id: funding.id, usd }, lost.tokens > 0 ? lost : undefined);
  // If this fails the worst case stays on the ledger for now, which is safe, and better than losing the reply.
  await funding.settle(usd).catch(() => {});
}
