import type { Settings } from "../config/settings.js";
import { messageOf } from "../errors.js";
import { type MessagesApi, routeTo } from "./providers.js";
import type { ModelRequest } from "./request.js";
import { type LoadImage, RequestImages, suspectsAmong } from "./request-images.js";
import { type Listeners, type ModelResponse, readStream } from "./stream.js";

export type { ModelResponse };

export interface CallOptions extends Listeners {
  /** Named in the request's headers, so that a gateway can tell its spending apart. */
  caller: { id: string; workflow: string; iteration?: number };
  signal: AbortSignal;
}

export type ModelClient = (request: ModelRequest, options: CallOptions) => Promise<ModelResponse>;

export function createModelClient(settings: Settings, loadImage: LoadImage): ModelClient {
  const send = createSender(settings);
  const images = new RequestImages(loadImage);

  return async (request, options) => {
    if (!request.images?.length) return send(request, options);
    const { id } = options.caller;
    const all = images.acceptable(request, id);
    let response: ModelResponse | undefined;
    // The API may not say which image it refuses, and a refusal costs nothing, so they are left out in turn.
    for (const leftOut of suspectsAmong(all)) {
      const shown = all.filter((hash) => !leftOut.includes(hash));
      const filled = await images.fill(request, id, shown).catch(messageOf);
      if (typeof filled === "string")
        return { kind: "outage", reason: `An image could not be loaded: ${filled}` };
      response = await send(filled, options);
      if (response.kind === "reply") for (const hash of leftOut) images.markRefused(request, id, hash);
      if (response.kind !== "bad_image") break;
    }
    return response as ModelResponse;
  };
}

function createSender(settings: Settings): ModelClient {
  const connections: Record<string, Promise<MessagesApi>> = {};

  return async ({ phase, model, params, maxOutput }, { caller, signal, ...listeners }) => {
    const { provider, name } = routeTo(model);
    const problem = provider.findProblem(settings);
    if (problem) return { kind: "fatal", reason: problem };
    const connection = connections[provider.name] ?? provider.connect(settings);
    connections[provider.name] = connection;
    const messages = await connection;
    const headers = {
      "x-sixphase-run": caller.id,
      "x-sixphase-workflow": caller.workflow,
      "x-sixphase-phase": phase,
      "x-sixphase-iteration": caller.iteration?.toString(),
    };
    const stream = messages.stream({ ...params, model: name, max_tokens: maxOutput }, { headers, signal });
    return readStream(stream, { provider, name, settings, signal }, listeners);
  };
}
