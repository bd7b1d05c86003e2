import type { ContentBlockParam } from "@anthropic-ai/sdk/resources/messages";
import { LRUCache } from "lru-cache";
import type { RunStore } from "../runs/store.js";
import type { ModelRequest } from "./request.js";

const NOT_SHOWN = "[This image cannot be shown: the model's API does not accept it. It may be damaged.]";

/** Puts stored images into requests, apart from those that the API has refused. */
export class RequestImages {
  /** As base64, by hash. Every call of a run sends them again. */
  readonly #data = new LRUCache<string, string>({
    maxSize: 64 * 1024 * 1024,
    sizeCalculation: (data) => data.length,
  });
  readonly #refused = new LRUCache<string, true>({ max: 10_000 });

  constructor(private readonly store: RunStore) {}

  /** The hashes of the request's images that are worth sending, oldest first. */
  acceptable({ model, images = [] }: ModelRequest, runId: string): string[] {
    return [...new Set(images)].filter((hash) => !this.#refused.get(`${runId} ${model.id} ${hash}`));
  }

  markRefused({ model }: ModelRequest, runId: string, hash: string): void {
    this.#refused.set(`${runId} ${model.id} ${hash}`, true);
  }

  /** The request with the data of the images `shown`, and a note in place of each other one. */
  async fill(request: ModelRequest, runId: string, shown: readonly string[]): Promise<ModelRequest> {
    const data = new Map(
      await Promise.all(shown.map(async (hash) => [hash, await this.#load(runId, hash)] as const)),
    );
    const fill = (block: ContentBlockParam): ContentBlockParam => {
      if (block.type === "tool_result" && Array.isArray(block.content))
        return { ...block, content: (block.content as ContentBlockParam[]).map(fill) } as ContentBlockParam;
      if (block.type !== "image" || block.source.type !== "base64") return block;
      const found = data.get(block.source.data);
      return found
        ? { ...block, source: { ...block.source, data: found } }
        : { type: "text", text: NOT_SHOWN, cache_control: block.cache_control };
    };
    const messages = request.params.messages.map((message) =>
      message.role === "user" && Array.isArray(message.content)
        ? { ...message, content: message.content.map(fill) }
        : message,
    );
    return { ...request, params: { ...request.params, messages } };
  }

  async #load(runId: string, hash: string): Promise<string | undefined> {
    const data =
      this.#data.get(hash) ?? (await this.store.attachment(runId, `images/${hash}`))?.toString("base64");
    if (data) this.#data.set(hash, data);
    return data;
  }
}

/** What to leave out, in the order to try it: nothing, each image from the newest, then more and more of the newest. */
export function suspectsAmong(hashes: readonly string[]): string[][] {
  const newest = hashes.toReversed();
  return [
    [],
    ...newest.map((hash) => [hash]),
    ...newest.slice(1).map((_, index) => newest.slice(0, index + 2)),
  ];
}
