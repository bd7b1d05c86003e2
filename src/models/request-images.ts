import type { ContentBlockParam } from "@anthropic-ai/sdk/resources/messages";
import { LRUCache } from "lru-cache";
import type { ModelRequest } from "./request.js";

/** The bytes of an image that a caller has stored. */
export type LoadImage = (callerId: string, hash: string) => Promise<Buffer | undefined>;

const NOT_SHOWN = "[This image cannot be shown: the model's API does not accept it. It may be damaged.]";

/** Puts stored images into requests, apart from those that the API has refused. */
export class RequestImages {
  /** As base64, by hash. Every call of a conversation sends them again. */
  readonly #data = new LRUCache<string, string>({
    maxSize: 64 * 1024 * 1024,
    sizeCalculation: (data) => data.length,
  });
  readonly #refused = new LRUCache<string, true>({ max: 10_000 });

  constructor(private readonly loadImage: LoadImage) {}

  /** The hashes of the request's images that are worth sending, oldest first. */
  acceptable({ model, images = [] }: ModelRequest, callerId: string): string[] {
    return [...new Set(images)].filter((hash) => !this.#refused.get(`${callerId} ${model.id} ${hash}`));
  }

  markRefused({ model }: ModelRequest, callerId: string, hash: string): void {
    this.#refused.set(`${callerId} ${model.id} ${hash}`, true);
  }

  /** The request with the data of the images `shown`, and a note in place of each other one. */
  async fill(request: ModelRequest, callerId: string, shown: readonly string[]): Promise<ModelRequest> {
    const data = new Map(
      await Promise.all(shown.map(async (hash) => [hash, await this.#load(callerId, hash)] as const)),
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

  async #load(callerId: string, hash: string): Promise<string | undefined> {
    const data = this.#data.get(hash) ?? (await this.loadImage(callerId, hash))?.toString("base64");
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
