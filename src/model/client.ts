import Anthropic from "@anthropic-ai/sdk";
import type { Message, RawContentBlockDelta } from "@anthropic-ai/sdk/resources/messages";
import type { Settings } from "../config/settings.js";
import type { Usage } from "../runs/events.js";
import type { RunSpec } from "../runs/spec.js";
import { BYTES_PER_TOKEN } from "../runs/transcript.js";
import { classifyFailure, type Failure } from "./failure.js";
import type { ModelRequest } from "./request.js";

/** A reply that broke off has still been billed. The API counts output only at the end, so `usage` lacks it. */
export type ModelResponse = ({ kind: "reply"; message: Message } | Failure) & {
  usage?: Usage;
  /** An estimate of the output tokens that arrived before the break. */
  uncounted?: number;
};

export interface CallOptions {
  spec: RunSpec;
  signal: AbortSignal;
  onText(text: string): void;
}

export type ModelClient = (request: ModelRequest, options: CallOptions) => Promise<ModelResponse>;

/** Why no call could succeed with these settings. The SDK would report each as a connection error, to be waited out. */
export function findSettingsProblem({ apiKey, baseUrl }: Settings): string | undefined {
  if (!apiKey) {
    return 'ANTHROPIC_API_KEY is not set. Set it to a key from the Claude Console, or try "sixphase demo", which needs none.';
  }
  if (/[^!-~]/.test(apiKey))
    return "ANTHROPIC_API_KEY holds a space or a character that no key has. Copy it again.";
  if (baseUrl && !(/^https?:\/\//.test(baseUrl) && URL.canParse(baseUrl))) {
    return "ANTHROPIC_BASE_URL is not an http or https URL. Correct it or unset it.";
  }
  return undefined;
}

/** The SDK's timeout ends when the headers arrive, so a stream that goes quiet needs one of its own. */
const SILENCE_LIMIT_MS = 10 * 60_000;

export function createModelClient(settings: Settings): ModelClient {
  const problem = findSettingsProblem(settings);
  if (problem) return async () => ({ kind: "fatal", reason: problem });
  const { apiKey, baseUrl } = settings;
  // Retries wait on durable timers instead, where they hold no worker and survive a restart.
  const anthropic = new Anthropic({
    apiKey,
    authToken: null,
    baseURL: baseUrl,
    maxRetries: 0,
    openTelemetry: false,
  });

  return async ({ phase, model, params, maxOutput }, { spec, signal, onText }) => {
    const headers = {
      "x-sixphase-run": spec.id,
      "x-sixphase-workflow": spec.workflow.name,
      "x-sixphase-phase": phase,
    };
    const stream = anthropic.messages.stream(
      { ...params, model: model.id, max_tokens: maxOutput },
      { headers, signal },
    );
    const silence = setTimeout(() => stream.abort(), SILENCE_LIMIT_MS);
    let usage: Usage | undefined;
    let uncounted = 0;
    stream.on("text", onText).on("streamEvent", (event, snapshot) => {
      if (event.type === "content_block_delta") uncounted += bytesIn(event.delta) / BYTES_PER_TOKEN;
      if (event.type === "message_delta") uncounted = 0;
      silence.refresh();
      usage = usageOf(snapshot);
    });
    try {
      const message = await stream.finalMessage();
      if (message.stop_reason === null)
        return { kind: "outage", reason: "The reply broke off.", usage, uncounted };
      return { kind: "reply", message, usage };
    } catch (error) {
      return { ...classifyFailure(error, model.id), usage, uncounted };
    } finally {
      clearTimeout(silence);
    }
  };
}

function usageOf({ usage }: Message): Usage {
  return {
    input_tokens: usage.input_tokens ?? 0,
    output_tokens: usage.output_tokens ?? 0,
    cache_creation_input_tokens: usage.cache_creation_input_tokens ?? 0,
    cache_read_input_tokens: usage.cache_read_input_tokens ?? 0,
  };
}

function bytesIn(delta: RawContentBlockDelta): number {
  if (delta.type === "text_delta") return Buffer.byteLength(delta.text);
  if (delta.type === "thinking_delta") return Buffer.byteLength(delta.thinking);
  return delta.type === "input_json_delta" ? Buffer.byteLength(delta.partial_json) : 0;
}
