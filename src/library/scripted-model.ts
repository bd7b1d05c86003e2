// A model that plays back a program's script, so that its agents can be tested with no key.

import type { MessageCreateParamsBase } from "@anthropic-ai/sdk/resources/messages";
import { z } from "zod";
import { parse } from "../config/problems.js";
import { messageOf } from "../errors.js";
import { type StreamedBlock, streamFrames } from "../models/message-stream.js";
import { type ModelView, viewOf } from "./model-view.js";

/** One iteration: the tools to call, or else the final answer. */
export interface ScriptedTurn {
  /** What it streams as its thought. */
  plan?: string;
  calls?: readonly (readonly [tool: string, input: object])[];
  /** An object is written as JSON. */
  answer?: string | object;
}

/**
 * A turn for each iteration, the same by workflow, or a function. Iterations go on counting through a conversation.
 * The function is asked in each phase of an iteration, so it should depend only on what it is given.
 */
export type Script =
  | readonly ScriptedTurn[]
  | Record<string, readonly ScriptedTurn[]>
  | ((view: ModelView) => ScriptedTurn | Promise<ScriptedTurn>);

const turnSchema = z
  .strictObject({
    plan: z.string().optional(),
    calls: z.array(z.tuple([z.string(), z.looseObject({})], "must be [tool, input].")).optional(),
    answer: z.union([z.string(), z.looseObject({})], "must be text or an object.").optional(),
  })
  .refine(
    ({ calls = [], answer }) => calls.length > 0 || answer !== undefined,
    'give "calls" or an "answer".',
  );

/** What the phases that no script covers are told. */
const STOCK_REPLIES: Record<string, string> = {
  critique: JSON.stringify({ verdict: "proceed", gaps: [] }),
  guardrail: JSON.stringify({ allow: true, reason: "The model is scripted." }),
};

export class ScriptedModel {
  /** What it was shown each time that it acted, oldest first. */
  readonly views: ModelView[] = [];

  constructor(private readonly script: Script) {}

  /** Answers a request as the Messages API would. */
  readonly fetch = async (_url: unknown, init?: RequestInit): Promise<Response> => {
    const body = String(init?.body);
    const request: MessageCreateParamsBase = JSON.parse(body);
    try {
      const content = await this.#reply(request, new Headers(init?.headers));
      const usage = {
        input_tokens: Math.ceil(body.length / 4),
        output_tokens: Math.ceil(JSON.stringify(content).length / 4),
      };
      const stop_reason = content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn";
      const frames = streamFrames({ model: request.model, content, stop_reason, usage });
      return new Response(frames.join(""), { headers: { "content-type": "text/event-stream" } });
    } catch (thrown) {
      // Any other failure would be waited out as an outage.
      const error = { type: "invalid_request_error", message: `The script failed. ${messageOf(thrown)}` };
      return Response.json({ type: "error", error }, { status: 400 });
    }
  };

  async #reply(request: MessageCreateParamsBase, headers: Headers): Promise<StreamedBlock[]> {
    const phase = headers.get("x-sixphase-phase") ?? "";
    if (phase !== "thinking" && phase !== "action")
      return [text(STOCK_REPLIES[phase] ?? "The run followed a script.")];

    const view = viewOf(request, headers);
    if (phase === "action") this.views.push(view);
    const { plan, calls = [], answer } = parse(turnSchema, await this.#turnFor(view));
    if (phase === "thinking") return [text(plan || "I will follow the script.")];
    return [
      ...(answer === undefined ? [] : [text(typeof answer === "string" ? answer : JSON.stringify(answer))]),
      ...calls.map(
        ([name, input], index): StreamedBlock => ({
          type: "tool_use",
          id: `toolu_${view.iteration}_${index}`,
          name,
          input,
        }),
      ),
    ];
  }

  async #turnFor(view: ModelView): Promise<ScriptedTurn> {
    const { script } = this;
    if (typeof script === "function") return script(view);
    const turn = (Array.isArray(script) ? script : Object(script)[view.workflow])?.[view.iteration - 1];
    if (turn) return turn;
    const last = view.results.at(-1);
    const hint = last?.is_error ? ` Its last call failed: ${last.output}` : "";
    throw new Error(`It has no turn ${view.iteration} for the workflow "${view.workflow}".${hint}`);
  }
}

export function scriptedModel(script: Script): ScriptedModel {
  return new ScriptedModel(script);
}

function text(words: string): StreamedBlock {
  return { type: "text", text: words };
}
