import { LRUCache } from "lru-cache";
import { Git, type GitOptions } from "./git.js";

const MOST_BYTES = 32 * 1024 * 1024;

/** Remembers git's answers about objects, so that another run on a known commit starts no git to read it. */
export class ObjectCache {
  readonly #answers = new LRUCache<string, Buffer>({
    maxSize: MOST_BYTES,
    sizeCalculation: (answer, question) => answer.length + question.length,
  });

  /** Only for calls that name their objects by id, whose answers never change. */
  gitIn(repo: string): Git {
    return new RememberingGit(repo, this.#answers);
  }
}

class RememberingGit extends Git {
  constructor(
    private readonly repo: string,
    private readonly answers: LRUCache<string, Buffer>,
  ) {
    super(repo);
  }

  override async bytes(args: readonly string[], options?: GitOptions): Promise<Buffer> {
    const question = JSON.stringify([this.repo, args, options?.maxBytes]);
    const answer = this.answers.get(question) ?? (await super.bytes(args, options));
    this.answers.set(question, answer);
    return answer;
  }
}
