import type { Model } from "../config/models.js";
import type { Settings } from "../config/settings.js";
import { UserError } from "../errors.js";
import { classifyFailure } from "./failure.js";
import { routeTo } from "./providers.js";

const TIME_LIMIT_MS = 15_000;

/** Has the API count a word's tokens, which is free. Rejects if the key or the model is refused, and else resolves to any doubt. */
export async function tryModel(model: Model, settings: Settings): Promise<string | undefined> {
  const { provider, name } = routeTo(model);
  try {
    const api = await provider.connect(settings);
    await api.countTokens(
      { model: name, messages: [{ role: "user", content: "Hello" }] },
      { timeout: TIME_LIMIT_MS },
    );
    return undefined;
  } catch (error) {
    const { kind, reason } = classifyFailure(error, provider, name);
    if (kind === "outage")
      throw new UserError(
        `${provider.name} could not be reached: ${reason} Check the network, and the base URL if one is set.`,
      );
    // A proxy may serve messages and nothing else.
    const lacksRoute = Object(error).status === 404 && !/model|deployment/i.test(Object(error).message);
    if (lacksRoute)
      return `${model.id} could not be tried, since this endpoint does not count tokens. Check the base URL, or try a run.`;
    throw new UserError(reason);
  }
}
